//! No rerun, resumption or merge turns a failed or incomplete run green.

use serde_json::{Value, json};
use tosa_oracle::DType::{Fp32, Int32};
use tosa_oracle::{Attributes, GraphBuilder, Op};

use super::{not_run, read, six_tests};
use crate::command::{Ran, Sandbox};
use crate::common::{floats, ints};
use crate::test_command::{
    add_negative_test, add_test, backend, counts, eventually, has_ended, names, test_with,
};

/// A back end that counts its runs, and in the Nth runs the script `on-N` first.
const SCRIPTED: &str = "echo >> runs; n=$(wc -l < runs); [ -e on-$n ] && . ./on-$n; model";

fn test(sandbox: &Sandbox, flags: &str) -> Ran {
    test_with(sandbox, SCRIPTED, &format!("-j 1 {flags}"))
}

/// Has the back end send us this signal in its third run, and never end.
fn signal_in_third_run(sandbox: &Sandbox, signal: &str) {
    sandbox.write("on-3", format!("kill -{signal} $PPID; sleep 600"));
}

/// Rewrites a report without the keys that release 0.1.0 did not have.
fn as_released(sandbox: &Sandbox, file: &str) {
    let mut report = read(sandbox, file);
    for key in ["settings", "lists_all_tests", "parts", "not_run"] {
        report.as_object_mut().unwrap().remove(key).unwrap();
    }
    for test in report["tests"].as_array_mut().unwrap() {
        test.as_object_mut().unwrap().remove("digest").unwrap();
    }
    sandbox.write(file, report.to_string());
}

#[test]
fn tests_of_one_name_from_two_seeds_are_two_tests() {
    let sandbox = Sandbox::new();
    sandbox.write("on-1", "exit 5");
    for (seed, code) in [(1, 1), (2, 0)] {
        sandbox.oracle(&format!("generate -o suite --graphs 1 --seed {seed} --force")).exits(0);
        test(&sandbox, &format!("--report {seed}.json")).exits(code);
    }
    let merged = sandbox.oracle("merge 1.json 2.json --json").exits(1).json();
    assert_eq!(counts(&merged), [1, 1, 0, 0, 0]);

    let again = test(&sandbox, "--rerun 1.json").exits(3).json();
    assert_eq!(not_run(&again), ["graphs/graph_000000"]);
    test(&sandbox, "--resume 1.json --report resumed.json").exits(1);
}

#[test]
fn old_reports_tell_tests_apart_by_their_paths() {
    let sandbox = Sandbox::new();
    let flag = backend(&sandbox, SCRIPTED);
    sandbox.write("on-1", "exit 5");
    for (seed, code) in [(1, 1), (2, 0)] {
        sandbox.oracle(&format!("generate -o s{seed} --graphs 1 --seed {seed}")).exits(0);
        sandbox.oracle(&format!("test s{seed} {flag} --report {seed}.json")).exits(code);
        as_released(&sandbox, &format!("{seed}.json"));
    }
    sandbox.oracle("merge 1.json 2.json").exits(1);
    sandbox.oracle(&format!("test s2 {flag} --rerun 1.json")).exits(3);
    sandbox.oracle(&format!("test ./s1 {flag} --rerun 1.json --report again.json")).exits(0);
    assert_eq!(sandbox.oracle("merge 1.json again.json --json").exits(0).json()["passed"], 1);
}

#[test]
fn a_test_stays_the_same_wherever_its_suite_lies() {
    let sandbox = six_tests();
    sandbox.write("on-2", "exit 5");
    test(&sandbox, "--report first.json").exits(1);
    std::fs::rename(sandbox.path("suite"), sandbox.path("moved")).unwrap();
    let flag = backend(&sandbox, SCRIPTED);
    sandbox.oracle(&format!("test moved {flag} --rerun first.json --report again.json")).exits(0);
    assert_eq!(sandbox.oracle("merge first.json again.json --json").exits(0).json()["passed"], 6);
}

#[test]
fn a_failed_test_that_is_gone_is_not_forgotten() {
    let sandbox = six_tests();
    sandbox.write("on-1", "exit 5");
    sandbox.write("on-2", "exit 5");
    test(&sandbox, "--report first.json").exits(1);
    std::fs::remove_dir_all(sandbox.path("suite/t0")).unwrap();
    let again = test(&sandbox, "--rerun first.json --report again.json").exits(3).json();
    assert_eq!((names(&again), not_run(&again)), (vec!["t1"], vec!["t0"]));
    assert_eq!(sandbox.oracle("merge first.json again.json --json").exits(1).json()["failed"], 1);
}

#[test]
fn every_format_shows_what_an_interrupt_left_undone() {
    let sandbox = six_tests();
    // Twice, as `timeout` does.
    sandbox.write("on-3", "kill -INT $PPID; sleep 0.005; kill -INT $PPID; sleep 600");
    let flags =
        format!("-j 1 --report r.json --junit r.xml --html r.html {}", backend(&sandbox, SCRIPTED));
    let printed = sandbox.oracle(&format!("test suite {flags}")).exits(3).stdout;
    assert!(printed.contains("NOT RUN t5") && !printed.contains("passes"), "{printed}");
    assert_eq!(not_run(&read(&sandbox, "r.json")), ["t2", "t3", "t4", "t5"]);
    assert!(sandbox.text("r.xml").contains(r#"tests="6" failures="0" errors="4" skipped="0""#));
    let page = sandbox.text("r.html");
    assert!(page.contains("4 not run") && page.contains("t5") && !page.contains("passes"));
}

#[test]
fn a_partial_report_is_completed_by_a_rerun_or_a_whole_run() {
    let sandbox = six_tests();
    sandbox.write("on-1", "exit 5");
    signal_in_third_run(&sandbox, "TERM");
    test(&sandbox, "--report partial.json").exits(3);
    let again = test(&sandbox, "--rerun partial.json --report again.json").exits(0).json();
    assert_eq!(names(&again), ["t0", "t2", "t3", "t4", "t5"]);
    test(&sandbox, "--report whole.json").exits(0);
    test(&sandbox, "--name t0 --report one.json").exits(0);
    for (reports, code) in [
        ("partial.json again.json", 0),
        ("partial.json whole.json", 0),
        ("whole.json partial.json", 1),
        ("partial.json one.json", 3),
    ] {
        let merged = sandbox.oracle(&format!("merge {reports} --json")).exits(code).json();
        assert_eq!(merged["interrupted"], code == 3, "{reports}");
    }
}

#[test]
fn an_old_partial_report_does_not_say_what_it_lacks() {
    let sandbox = six_tests();
    sandbox.write("on-1", "exit 5");
    signal_in_third_run(&sandbox, "INT");
    test(&sandbox, "--report partial.json").exits(3);
    test(&sandbox, "--report whole.json").exits(0);
    test(&sandbox, "--name t0 --name t1 --report two.json").exits(0);
    ["partial.json", "whole.json", "two.json"].iter().for_each(|file| as_released(&sandbox, file));
    sandbox.oracle("merge partial.json whole.json").exits(0);
    sandbox.oracle("merge partial.json two.json --junit r.xml").exits(3);
    assert!(sandbox.text("r.xml").contains(r#"errors="1""#));
    assert_eq!(test(&sandbox, "--rerun partial.json").exits(0).json()["passed"], 6);
    assert_eq!(counts(&test(&sandbox, "--resume partial.json").exits(1).json()), [5, 1, 0, 0, 0]);
}

#[test]
fn a_killed_run_keeps_its_results_and_ends_its_back_end() {
    let sandbox = six_tests();
    sandbox.write("on-2", "exit 5");
    let children = "env -i sleep 600 & echo $! > pids; setsid sleep 600 & echo $! $$ >> pids";
    sandbox.write("on-3", format!("{children}; sleep 0.1; kill -KILL $PPID; sleep 600"));
    assert_eq!(test(&sandbox, "--report r.json --junit r.xml").code, None);
    eventually(|| sandbox.text("pids").split_whitespace().all(has_ended));
    eventually(|| sandbox.files("tmp").is_empty());
    assert_eq!(names(&read(&sandbox, "r.json")), ["t0", "t1"]);
    assert!(sandbox.text("r.xml").contains(r#"failures="1" errors="4""#));

    sandbox.oracle("test suite --resume r.json").exits(3).says("cannot be resumed");
    test(&sandbox, "--resume r.json --level none").exits(3).says("cannot be resumed");
    let flag = backend(&sandbox, SCRIPTED);
    sandbox.oracle(&format!("test --resume r.json {flag}")).exits(1);
    assert_eq!(counts(&read(&sandbox, "r.json")), [5, 1, 0, 0, 0]);
    // Resuming a finished run repeats its verdict, and runs nothing.
    test(&sandbox, "--resume r.json").exits(1);
    assert_eq!(sandbox.text("runs").lines().count(), 3 + 4);
}

#[test]
fn a_resumption_does_not_trust_the_pass_of_a_test_that_has_changed() {
    let sandbox = six_tests();
    signal_in_third_run(&sandbox, "KILL");
    test(&sandbox, "--report r.json");
    ints(Int32, &[1], &[i32::MIN.into()]).write_npy(sandbox.path("suite/t0/input-0.npy")).unwrap();
    assert_eq!(counts(&test(&sandbox, "--resume r.json").exits(4).json()), [5, 0, 0, 1, 0]);
}

#[test]
fn a_kill_does_not_spare_refusals_their_confirmation() {
    let sandbox = Sandbox::new();
    add_negative_test(&sandbox);
    let script = "echo >> runs; [ $(wc -l < runs) = 2 ] && kill -KILL $PPID; exit 2";
    assert_eq!(test_with(&sandbox, script, "--report r.json").code, None);
    sandbox.oracle("merge r.json").exits(3);
    test_with(&sandbox, script, "--resume r.json").exits(1).says("ran no valid graph");
}

#[test]
fn refusals_from_before_an_interrupt_are_kept_and_confirmed_later() {
    let sandbox = six_tests();
    add_negative_test(&sandbox);
    // It refuses the illegal graph, and supports no other.
    let script = "echo >> runs; n=$(wc -l < runs); [ $n = 2 ] && kill -INT $PPID && sleep 600\n\
                  grep -q 'expected_failure' \"$desc\" && exit 2; exit 77";
    let partial = test_with(&sandbox, script, "-j 1 --report r.json").exits(3).json();
    assert_eq!(names(&partial), ["negative"]);
    for flag in ["--rerun", "--resume"] {
        test_with(&sandbox, script, &format!("{flag} r.json")).exits(1).says("ran no valid graph");
    }
}

#[test]
fn only_shards_of_one_choice_complete_each_other() {
    let sandbox = six_tests();
    for i in 6..24 {
        add_test(&sandbox, &format!("t{i}"), Op::Abs, ints(Int32, &[1], &[i]), Value::Null);
    }
    for (file, flags) in
        [("a", "--shard 1/2"), ("b", "--shard 2/2 --name t1"), ("whole", ""), ("few", "--name t2")]
    {
        sandbox.oracle(&format!("test suite {flags} --report {file}.json")).exits(0);
    }
    sandbox.oracle("merge a.json b.json --junit r.xml").exits(3).says("shards");
    assert!(sandbox.text("r.xml").contains(r#"errors="1""#));
    sandbox.oracle("merge a.json few.json").exits(3);
    sandbox.oracle("merge a.json whole.json").exits(0);
}

#[test]
fn a_report_never_replaces_an_input_and_follows_a_link() {
    let sandbox = six_tests();
    std::os::unix::fs::symlink("suite/t1/graph.tosa", sandbox.path("to-input")).unwrap();
    sandbox.oracle("test suite --report first.json").exits(0);
    for arguments in [
        "test suite --report suite/t0/desc.json",
        "test suite --name t1 --junit suite/t0/input-0.npy",
        "test suite --html to-input",
        "test suite --resume first.json --junit first.json",
        "merge first.json --html first.json",
        "merge first.json --report suite/t0/desc.json",
    ] {
        sandbox.oracle(arguments).exits(3).says("it is an input");
    }
    std::os::unix::fs::symlink("kept/tonight.json", sandbox.path("latest.json")).unwrap();
    sandbox.oracle("test suite --report latest.json").exits(0);
    assert!(sandbox.path("latest.json").is_symlink());
    assert_eq!(read(&sandbox, "kept/tonight.json")["passed"], 6);
}

#[test]
fn one_profile_does_not_choose_a_graph_that_needs_both() {
    let sandbox = Sandbox::new();
    let mut b = GraphBuilder::new();
    let (i, f) = (b.input("i", Int32, [1]), b.input("f", Fp32, [1]));
    let zeros = b.op(Op::Clz, Attributes::new(), &[i], "zeros", Int32);
    let power = b.op(Op::Exp, Attributes::new(), &[f], "power", Fp32);
    b.output(zeros);
    b.output(power);
    let both =
        json!({"test_requirements": {"profiles_supported": ["tosa-pro-int", "tosa-pro-fp"]}});
    let (graph, inputs) =
        (b.build().unwrap(), [ints(Int32, &[1], &[1]), floats(Fp32, &[1], &[1.0])]);
    sandbox.test("suite/described", &graph, &inputs, both.clone());
    sandbox.test("suite/undescribed", &graph, &inputs, Value::Null);
    add_test(&sandbox, "either", Op::Identity, inputs[0].clone(), both);
    for (profiles, count) in [("int", 1), ("fp", 1), ("int,fp", 3)] {
        let ran = sandbox.oracle(&format!("test suite --json --profile {profiles}"));
        assert_eq!(ran.exits(0).json()["passed"], count, "{profiles}");
    }
}

#[test]
fn a_filtered_rerun_does_not_replace_the_report_of_other_failures() {
    let sandbox = six_tests();
    sandbox.write("on-1", "exit 5");
    sandbox.write("on-2", "exit 5");
    test(&sandbox, "--report r.json").exits(1);
    test(&sandbox, "--rerun r.json --report r.json --name t0").exits(3);
    assert_eq!(read(&sandbox, "r.json")["failed"], 2);
    test(&sandbox, "--rerun r.json --report r.json").exits(0);
}

#[test]
fn a_skip_does_not_clear_a_failure() {
    let sandbox = six_tests();
    sandbox.write("on-1", "exit 5");
    sandbox.write("on-2", "exit 5");
    test(&sandbox, "--report first.json").exits(1);
    for run in [7, 9] {
        sandbox.write(&format!("on-{run}"), "exit 77");
    }
    assert_eq!(counts(&test(&sandbox, "--rerun first.json").exits(4).json()), [1, 0, 0, 0, 1]);
    test(&sandbox, "--report second.json").exits(0);
    let merged = sandbox.oracle("merge first.json second.json --json").exits(1).json();
    assert_eq!(counts(&merged), [5, 1, 0, 0, 0]);
}

#[test]
fn every_folder_name_and_operator_that_is_asked_for_must_have_a_test() {
    let sandbox = six_tests();
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.oracle("test suite empty").exits(3).says("no tests were found in empty");
    sandbox.oracle("test suite --op ABS --op ADD").exits(3).says("no test of ADD");
    sandbox.oracle("test suite --name t1 --name t9").exits(3).says("contains 't9'");
    sandbox.oracle("test suite suite/t1").exits(0);
}
