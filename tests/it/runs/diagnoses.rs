//! `diagnose` with back ends that are flaky, have several faults, or are elsewhere.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::read;
use crate::command::{Ran, Sandbox};
use crate::diagnose::with_network;
use crate::test_command::{backend, eventually, has_ended};

/// Before a back end's script: `n` counts its runs, and `has` looks for a name in the graph.
const PREAMBLE: &str = "echo >> runs; n=$(wc -l < runs); has() { grep -q $1 \"$dir\"/test.tosa; }";

fn diagnose(sandbox: &Sandbox, script: &str) -> Ran {
    sandbox.write("runs", "");
    let flag = backend(sandbox, &format!("{PREAMBLE}\n{script}\nmodel"));
    sandbox.oracle(&format!("diagnose net -o out --json {flag}"))
}

fn repeat(sandbox: &Sandbox, report: &Value) -> Ran {
    sandbox.oracle(report["repeat"].as_str().unwrap().strip_prefix("tosa-oracle ").unwrap())
}

#[test]
fn one_crash_names_no_node_and_leaves_no_old_reproducer() {
    let sandbox = with_network();
    for (script, code, verdict) in [("[ $n = 1 ] && exit 5", 4, "inconclusive"), ("", 0, "pass")] {
        diagnose(&sandbox, "has w4_0 && exit 5").exits(1);
        sandbox.oracle("run out/reproducer").exits(0);
        let report = diagnose(&sandbox, script).exits(code).json();
        assert_eq!((&report["verdict"], &report["fault"]), (&json!(verdict), &Value::Null));
        assert!(!sandbox.path("out/reproducer").exists());
    }
}

#[test]
fn a_reproducer_that_is_being_diagnosed_stays() {
    let sandbox = with_network();
    diagnose(&sandbox, "has w4_0 && exit 5").exits(1);
    let files = sandbox.files("out");
    sandbox.oracle("diagnose out/reproducer -o out").exits(0);
    assert_eq!(sandbox.files("out"), files);
}

#[test]
fn a_reproducer_that_passes_is_withdrawn() {
    let sandbox = with_network();
    let runs = diagnose(&sandbox, "has w4_0 && exit 5").exits(1).json()["backend_runs"].clone();
    let report =
        diagnose(&sandbox, &format!("has w4_0 && [ $n != {runs} ] && exit 5")).exits(1).json();
    assert_eq!((&report["fault"], &report["reproducer"]), (&Value::Null, &Value::Null));
    assert_eq!(sandbox.files("out"), ["report.html", "report.json"]);
}

#[test]
fn shrinking_keeps_the_crash_that_it_started_from() {
    let sandbox = with_network();
    // The size and the path are other ones in each run.
    let detail = "$(wc -c < \"$dir\"/test.tosa) bytes in $dir";
    for (first, second, shown) in [
        (format!("echo \"bad stride: {detail}\"; exit 5"), "echo no tiling; exit 5", "bad stride"),
        ("echo a.cc:12: assertion; exit 5".into(), "echo a.cc:99: assertion; exit 5", "a.cc:12"),
        ("echo stride; echo failed; exit 5".into(), "echo tile; echo failed; exit 5", "stride"),
        ("kill -SEGV $$".into(), "kill -ABRT $$", "SIGSEGV"),
    ] {
        let script = format!("if has w4_0; then {first}; elif has w1_0; then {second}; fi");
        let report = diagnose(&sandbox, &script).exits(1).json();
        assert_eq!(report["fault"]["nodes"].as_array().unwrap().len(), 1, "{first}");
        assert_eq!(report["fault"]["output"], "conv4", "{first}");
        repeat(&sandbox, &report).exits(1).says(shown);
    }
}

#[test]
fn a_killed_diagnosis_keeps_its_verdict_and_ends_its_back_end() {
    let sandbox = with_network();
    diagnose(&sandbox, "").exits(0);
    for (run, verdict) in [(1, "inconclusive"), (5, "fail")] {
        let kill = "sleep 600 & echo $! $$ > pids; kill -KILL $PPID; wait";
        let script = format!("if [ $n = {run} ]; then {kill}; fi; has w4_0 && exit 5");
        assert_eq!(diagnose(&sandbox, &script).code, None);
        let report = read(&sandbox, "out/report.json");
        assert_eq!((&report["verdict"], &report["finished"]), (&json!(verdict), &json!(false)));
        eventually(|| sandbox.text("pids").split_whitespace().all(has_ended));
    }
}

#[test]
fn outputs_from_before_the_exposure_do_not_count() {
    let sandbox = with_network();
    sandbox.oracle("diagnose net -o out --expose").exits(0);
    sandbox.oracle("run out/exposed").exits(0);
    sandbox.oracle("run out/exposed -o dump").exits(0);
    sandbox.oracle("diagnose net -o out --outputs out/exposed").exits(0);
    // Files are stamped by a clock that may tick too slowly for this test.
    for file in sandbox.files("dump") {
        let file = File::open(sandbox.path("dump").join(file)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(1)).unwrap();
    }
    sandbox.oracle("diagnose net -o out --expose").exits(0);
    for folder in ["out/exposed", "dump"] {
        let ran = sandbox.oracle(&format!("diagnose net -o out --outputs {folder} --json"));
        assert_eq!(ran.exits(4).json()["verdict"], "inconclusive");
    }
    sandbox.run("sh", "-c 'mv dump/* out/exposed'").exits(0);
    sandbox.oracle("diagnose net -o out --outputs out/exposed").exits(4);
}

#[test]
fn an_exposed_test_carries_its_inputs() {
    let sandbox = with_network();
    sandbox.oracle("diagnose net -o out --expose --random-inputs 5").exits(0);
    sandbox.oracle("run out/exposed").exits(0);
    sandbox.oracle("run out/exposed -o dump").exits(0);
    for arguments in [
        "net -o out --outputs dump",
        "net -o elsewhere --outputs out/exposed",
        "net/graph.tosa -o out --outputs dump",
        "net -o out --outputs dump --random-inputs 5",
    ] {
        sandbox.oracle(&format!("diagnose {arguments}")).exits(0);
    }
    let ran = sandbox.oracle("diagnose net -o out --outputs dump --random-inputs 6");
    ran.exits(3).says("was exposed with other inputs");
    sandbox.oracle("generate -o other --graphs 1").exits(0);
    let ran = sandbox.oracle("diagnose other/graphs/graph_000000 -o out --outputs dump");
    ran.exits(3).says("was not exposed from this graph");
}
