//! `test` and `merge`, with back ends that behave and ones that do not.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tosa_oracle::DType::{Bf16, Fp32, Int8, Int32};
use tosa_oracle::{Attributes, Op, Tensor};

use crate::command::{DROP_IN, ORACLE, Ran, Sandbox};
use crate::common::{floats, ints, single};

pub fn add_test(sandbox: &Sandbox, folder: &str, op: Op, x: Tensor, more: Value) {
    let graph = single(op, Attributes::new(), std::slice::from_ref(&x), x.dtype());
    sandbox.test(&format!("suite/{folder}"), &graph, &[x], more);
}

/// A suite of one valid test, whose result is `[1, 2]`.
pub fn one_test() -> Sandbox {
    let sandbox = Sandbox::new();
    add_test(&sandbox, "int/abs", Op::Abs, ints(Int32, &[2], &[-1, 2]), Value::Null);
    sandbox
}

pub fn add_negative_test(sandbox: &Sandbox) {
    add_test(
        sandbox,
        "negative",
        Op::Abs,
        ints(Int8, &[1], &[1]),
        json!({ "expected_failure": true }),
    );
}

/// Three valid tests and a negative one.
pub fn four_tests() -> Sandbox {
    let sandbox = one_test();
    add_test(&sandbox, "fp/exp", Op::Exp, floats(Fp32, &[2], &[0.5, 3.0]), Value::Null);
    add_test(&sandbox, "fp/exp_bf16", Op::Exp, floats(Bf16, &[2], &[0.5, 3.0]), Value::Null);
    add_negative_test(&sandbox);
    sandbox
}

/// The arguments for a back end that is this shell script, in which `$dir` is the scratch folder
/// and `model` runs the test rightly.
pub fn backend(sandbox: &Sandbox, script: &str) -> &'static str {
    let preamble =
        format!("desc=$1; dir=${{1%/*}}; model() {{ '{DROP_IN}' --test_desc \"$desc\"; }}");
    sandbox.write("backend.sh", format!("{preamble}\n{script}\n"));
    "--backend 'sh backend.sh {desc}'"
}

pub fn test_with(sandbox: &Sandbox, script: &str, more: &str) -> Ran {
    sandbox.oracle(&format!("test suite --json {} {more}", backend(sandbox, script)))
}

/// Passed, failed, skipped, unpredictable and inconclusive.
pub fn counts(report: &Value) -> [u64; 5] {
    ["passed", "failed", "skipped", "unpredictable", "inconclusive"]
        .map(|key| report[key].as_u64().unwrap())
}

pub fn names(report: &Value) -> Vec<&str> {
    report["tests"].as_array().unwrap().iter().map(|test| test["name"].as_str().unwrap()).collect()
}

/// Waits for something that another process does.
#[track_caller]
pub fn eventually(holds: impl Fn() -> bool) {
    let polls = std::iter::repeat_with(|| std::thread::sleep(Duration::from_millis(10)));
    assert!(polls.take(6000).any(|()| holds()));
}

pub fn has_ended(pid: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
    stat.ok().is_none_or(|stat| stat.contains(") Z "))
}

#[test]
fn a_right_implementation_passes_and_nothing_is_left_behind() {
    let sandbox = four_tests();
    let before = sandbox.files("suite");
    assert_eq!(
        counts(&sandbox.oracle("test suite --json --executor reference").exits(0).json()),
        [4, 0, 0, 0, 0]
    );
    assert_eq!(
        counts(&test_with(&sandbox, "model", "-j 3 --memory 1").exits(0).json()),
        [4, 0, 0, 0, 0]
    );
    assert_eq!(sandbox.files("suite"), before);
    assert_eq!(std::fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_back_end_gets_binary_files_and_the_other_keys() {
    let sandbox = one_test();
    let graph = tosa_oracle::Graph::read(sandbox.path("suite/int/abs/graph.tosa")).unwrap();
    let more = json!({ "tosa_file": "graph.json", "ifm_file": ["../abs/input-0.npy"], "vendor": { "mode": 3 } });
    sandbox.test("suite/json/t", &graph, &[], more);
    graph.write(sandbox.path("suite/json/t/graph.json")).unwrap();
    sandbox.write("suite/json/abs/input-0.json", r#"{"type": "int32", "data": [-1, 2]}"#);
    test_with(&sandbox, "cp -r \"$dir\" seen; model", "--name json").exits(0);
    assert_eq!(sandbox.files("seen"), ["desc.json", "input-0.npy", "test.tosa"]);
    assert_eq!(&std::fs::read(sandbox.path("seen/test.tosa")).unwrap()[4..8], b"TOSA");
    assert_eq!(
        serde_json::from_str::<Value>(&sandbox.text("seen/desc.json")).unwrap()["vendor"]["mode"],
        3
    );
}

#[test]
fn each_misbehaviour_fails_the_test_with_its_reason() {
    let sandbox = one_test();
    ints(Int32, &[2], &[1, 3]).write_npy(sandbox.path("wrong.npy")).unwrap();
    ints(Int32, &[1, 2], &[1, 2]).write_npy(sandbox.path("shape.npy")).unwrap();
    ints(Int8, &[2], &[1, 2]).write_npy(sandbox.path("type.npy")).unwrap();
    let output = "\"$dir\"/output-0.npy";
    for (script, flags, reason) in [
        ("sleep 600".to_owned(), "--timeout 0.2", "timed out"),
        ("exec >&- 2>&-; sleep 600".to_owned(), "--timeout 0.2", "timed out"),
        ("kill -SEGV $$".to_owned(), "", "SIGSEGV"),
        ("exit 9".to_owned(), "", "exited with code 9"),
        ("exit 1".to_owned(), "", "(exit code 1), on a valid graph"),
        ("exit 2".to_owned(), "", "(exit code 2), on a valid graph"),
        ("yes".to_owned(), "--max-output 1M", "flooded its output"),
        ("true".to_owned(), "", "did not write output-0.npy"),
        (format!("head -c -3 wrong.npy > {output}"), "", "cut short"),
        (format!("mkfifo {output}"), "", "not a regular file"),
        (format!("cp shape.npy {output}"), "", "shape [1, 2], but [2] is needed"),
        (format!("cp type.npy {output}"), "", "holds int8"),
        (format!("cp wrong.npy {output}"), "", "[1]"),
    ] {
        let report = test_with(&sandbox, &script, flags).exits(1).says(reason).json();
        assert_eq!(counts(&report), [0, 1, 0, 0, 0], "{script}");
    }
    assert!(sandbox.files("tmp").is_empty());
}

#[test]
fn children_that_are_left_fail_the_test_and_are_ended() {
    for child in ["sleep 600", "sleep 600 >&- 2>&-", "setsid sleep 600"] {
        let sandbox = one_test();
        test_with(&sandbox, &format!("{child} &\necho $! > pid; model"), "")
            .exits(1)
            .says("left child processes");
        eventually(|| has_ended(&sandbox.text("pid")));
    }
}

#[test]
fn the_run_goes_on_after_a_failure_and_the_failures_can_be_repeated() {
    let sandbox = four_tests();
    let crashes_on_bf16 = "grep -q V2 \"$dir\"/input-0.npy && kill -ABRT $$; model";
    let report = test_with(&sandbox, crashes_on_bf16, "--report first.json").exits(1).json();
    assert_eq!(counts(&report), [3, 1, 0, 0, 0]);
    let repeat =
        report["tests"][1]["repeat"].as_str().unwrap().strip_prefix("tosa-oracle ").unwrap();
    sandbox.oracle(repeat).exits(1).says("SIGABRT");

    let again =
        test_with(&sandbox, "model", "--rerun first.json --report second.json").exits(0).json();
    assert_eq!(names(&again), ["fp/exp_bf16"]);
    assert_eq!(
        counts(&sandbox.oracle("merge first.json second.json --json").exits(0).json()),
        [4, 0, 0, 0, 0]
    );
}

#[test]
fn a_refusal_counts_only_from_a_back_end_that_can_run_a_valid_graph() {
    let sandbox = Sandbox::new();
    add_negative_test(&sandbox);
    assert_eq!(counts(&test_with(&sandbox, "model", "").exits(0).json()), [1, 0, 0, 0, 0]);
    test_with(&sandbox, "exit 2", "").exits(1).says("ran no valid graph");
    test_with(&sandbox, "exit 0", "").exits(1).says("(exit code 0), on an illegal graph");
}

#[test]
fn unpredictable_inputs_give_no_verdict_whatever_the_back_end_does() {
    let sandbox = Sandbox::new();
    add_test(&sandbox, "t", Op::Abs, ints(Int32, &[1], &[i32::MIN.into()]), Value::Null);
    assert_eq!(counts(&sandbox.oracle("test suite --json").exits(4).json()), [0, 0, 0, 1, 0]);
    for script in ["model", "exit 0", "kill -SEGV $$"] {
        assert_eq!(
            counts(&test_with(&sandbox, script, "").exits(4).says("abs.no_overflow").json()),
            [0, 0, 0, 1, 0]
        );
    }
}

#[test]
fn broken_tests_are_reported_and_counted() {
    let sandbox = one_test();
    sandbox.write("suite/syntax/desc.json", "{");
    sandbox.write("suite/no_graph/desc.json", r#"{"tosa_file": "gone.tosa"}"#);
    add_test(
        &sandbox,
        "not_illegal",
        Op::Abs,
        ints(Int32, &[1], &[1]),
        json!({ "expected_failure": true }),
    );
    add_test(&sandbox, "not_valid", Op::Abs, ints(Int8, &[1], &[1]), Value::Null);
    let ran = sandbox
        .oracle("test suite --json")
        .exits(1)
        .says("not a test descriptor")
        .says("gone.tosa");
    assert_eq!(
        (counts(&ran.json()), ran.stderr.matches("broken test").count()),
        ([1, 4, 0, 0, 0], 4)
    );
}

#[test]
fn a_run_in_which_no_test_runs_exits_with_3() {
    let sandbox = one_test();
    sandbox.oracle("test tmp").exits(3).says("no tests were found");
    sandbox.oracle("test suite --op conv2d").exits(3).says("none of the 1 tests");
    sandbox
        .oracle("test suite --backend 'no-such-program {desc}'")
        .exits(3)
        .says("cannot be started");
    sandbox.oracle("test suite --backend true").exits(3).says("needs {desc}");
    assert_eq!(counts(&test_with(&sandbox, "exit 77", "").exits(3).json()), [0, 0, 1, 0, 0]);
}

#[test]
fn filters_choose_by_operator_profile_extension_and_name() {
    let sandbox = four_tests();
    for (filter, expected) in [
        ("--op exp", vec!["fp/exp", "fp/exp_bf16"]),
        ("--profile int --name /", vec!["int/abs"]),
        ("--extension bf16", vec!["fp/exp_bf16"]),
        ("--op EXP --extension none", vec!["fp/exp"]),
        ("--name neg --name abs", vec!["int/abs", "negative"]),
    ] {
        assert_eq!(
            names(&sandbox.oracle(&format!("test suite --json {filter}")).exits(0).json()),
            expected,
            "{filter}"
        );
    }
}

#[test]
fn shards_divide_a_suite_and_their_reports_merge() {
    let sandbox = Sandbox::new();
    for i in 0..24 {
        add_test(&sandbox, &format!("t{i}"), Op::Abs, ints(Int32, &[1], &[i]), Value::Null);
    }
    let shard = |k| {
        sandbox
            .oracle(&format!("test suite --json --shard {k}/3 --report {k}.json"))
            .exits(0)
            .json()
    };
    let shards = [1, 2, 3].map(shard);
    assert_eq!(shards.iter().map(|report| names(report).len()).sum::<usize>(), 24);
    let merged = sandbox.oracle("merge 1.json 2.json 3.json --json").exits(0).json();
    assert_eq!((counts(&merged), &merged["format_version"]), ([24, 0, 0, 0, 0], &json!(1)));
    sandbox.oracle("merge 1.json 3.json").exits(3).says("2/3");

    std::fs::remove_dir_all(sandbox.path("suite").join(names(&shards[0])[0])).unwrap();
    assert_eq!(names(&shard(2)), names(&shards[1]));
}

#[test]
fn ctrl_c_ends_the_back_end_and_writes_the_report_so_far() {
    let sandbox = four_tests();
    let hangs_on_bf16 = "if grep -q V2 \"$dir\"/input-0.npy; then sleep 600 & echo $! > new; mv new pid; wait; fi; model";
    let arguments =
        format!("test suite -j 1 --report report.json {}", backend(&sandbox, hangs_on_bf16));
    let mut command = sandbox.command(ORACLE);
    let child = command
        .args(shlex::split(&arguments).unwrap())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually(|| sandbox.path("pid").exists());
    sandbox.run("sh", &format!("-c 'kill -INT {}'", child.id())).exits(0);
    Ran::from(child.wait_with_output().unwrap()).exits(3).says("interrupted");
    let report: Value = serde_json::from_str(&sandbox.text("report.json")).unwrap();
    assert_eq!((names(&report), &report["interrupted"]), (vec!["fp/exp"], &json!(true)));
    eventually(|| has_ended(&sandbox.text("pid")));
    assert!(sandbox.files("tmp").is_empty());
}

#[test]
fn names_and_output_stay_text_in_the_reports() {
    let sandbox = Sandbox::new();
    add_test(&sandbox, "<b x=\"&\">", Op::Abs, ints(Int32, &[1], &[1]), Value::Null);
    let ran = test_with(
        &sandbox,
        r"printf '<script>\033[31m]]>\377'; exit 9",
        "--junit r.xml --html r.html",
    )
    .exits(1);
    assert!(!ran.stderr.contains('\x1b'));
    for page in [sandbox.text("r.xml"), sandbox.text("r.html")] {
        assert!(
            page.contains("&lt;b x=&quot;&amp;&quot;&gt;")
                && page.contains(r"&lt;script&gt;\u{1b}[31m]]&gt;")
        );
        assert!(!page.contains("<b ") && !page.contains("<script"));
    }
    assert!(sandbox.text("r.xml").contains(r#"tests="1" failures="1""#));
}
