//! Files that release 0.1.0 wrote: every later one must read them, and keep writing their keys.

use std::path::Path;

use serde_json::{Value, json};
use tosa_oracle::DType::Int32;
use tosa_oracle::Graph;

use crate::command::Sandbox;
use crate::common::ints;
use crate::test_command::backend;

/// A sandbox that starts as a copy of `tests/data/stored`.
fn stored() -> Sandbox {
    let (sandbox, source) =
        (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/stored"));
    for file in sandbox.files(source.to_str().unwrap()) {
        sandbox.write(&file, std::fs::read(source.join(&file)).unwrap());
    }
    sandbox
}

pub fn read(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.text(file)).unwrap()
}

/// Asserts that `new` says all that `old` does. It may have more keys, and other values under
/// those that are `free`.
#[track_caller]
fn assert_keeps(old: &Value, new: &Value, free: &[&str]) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, old) in old {
                let new = new.get(key).unwrap_or_else(|| panic!("the key {key} is gone"));
                if free.contains(&key.as_str()) {
                    assert_eq!(std::mem::discriminant(new), std::mem::discriminant(old), "{key}");
                } else {
                    assert_keeps(old, new, free);
                }
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_keeps(old, new, free));
        }
        _ => assert_eq!(new, old),
    }
}

/// Asserts that the same file in the folder `new` [keeps](assert_keeps) what a stored one says.
#[track_caller]
fn assert_rewritten(sandbox: &Sandbox, file: &str, free: &[&str]) {
    assert_keeps(&read(sandbox, file), &read(sandbox, &format!("new/{file}")), free);
}

#[test]
fn a_generated_suite() {
    const TEST: &str = "suite/elementwise_unary/clz/clz_int32_plain0";
    let sandbox = stored();
    assert_eq!(sandbox.oracle("test suite --json").exits(0).json()["passed"], 2);
    sandbox.oracle(&format!("run {TEST}")).exits(0);
    let [actual, expected] =
        ["", "expected-"].map(|kind| sandbox.tensor(&format!("{TEST}/{kind}result-1.npy"), Int32));
    assert_eq!(actual, expected);

    sandbox.oracle("generate -o new/suite --op CLZ --extension none --expected").exits(0);
    assert_rewritten(&sandbox, "suite/manifest.json", &["generator", "tests"]);
    assert_rewritten(&sandbox, "suite/coverage.json", &["int32", "clz.supported_types"]);
    assert_rewritten(&sandbox, &format!("{TEST}/desc.json"), &["shape", "output_shapes"]);
}

#[test]
fn a_graph_in_both_forms() {
    let sandbox = stored();
    let graph = Graph::read(sandbox.path("counter.tosa")).unwrap();
    assert_eq!(Graph::read(sandbox.path("counter.json")).unwrap(), graph);
    assert_keeps(&read(&sandbox, "counter.json"), &crate::graph_files::to_json(&graph), &[]);
}

#[test]
fn the_state_of_variables() {
    let sandbox = stored();
    sandbox.oracle("run counter.tosa -i exposed/input-0.npy --state state").exits(0);
    assert_eq!(sandbox.files("state"), ["total_0.npy"]);
    assert_eq!(sandbox.tensor("state/total_0.npy", Int32), ints(Int32, &[2], &[-6, 8]));
}

#[test]
fn a_dump_with_its_index() {
    let sandbox = stored();
    sandbox.oracle("run exposed --dump new/dump").exits(0);
    assert_rewritten(&sandbox, "dump/index.json", &[]);
    for (file, values) in [("0000_x", [-3, 4]), ("0001_size", [3, 4]), ("0002_y", [0, 8])] {
        for folder in ["dump", "new/dump"] {
            assert_eq!(
                sandbox.tensor(&format!("{folder}/{file}.npy"), Int32),
                ints(Int32, &[2], &values)
            );
        }
    }
}

#[test]
fn an_exposed_test_and_the_verdict_on_its_outputs() {
    let sandbox = stored();
    let verdict = sandbox.oracle("verify exposed --outputs wrong --json").exits(1).json();
    assert_keeps(&read(&sandbox, "verdict.json"), &verdict, &[]);
    sandbox.oracle("diagnose exposed --expose -o new").exits(0);
    assert_rewritten(&sandbox, "exposed/desc.json", &[]);
}

#[test]
fn a_diagnosis_with_its_reproducer() {
    let sandbox = stored();
    sandbox.oracle("run diagnosis/reproducer -o out").exits(0);
    assert_eq!(sandbox.tensor("out/output-0.npy", Int32), ints(Int32, &[2], &[3, 4]));
    sandbox.oracle("diagnose exposed --outputs wrong -o new/diagnosis").exits(1);
    assert_rewritten(&sandbox, "diagnosis/report.json", &["summary", "notes", "reproducer"]);
    assert_rewritten(&sandbox, "diagnosis/reproducer/desc.json", &[]);
}

#[test]
fn a_test_report_and_its_junit_form() {
    let sandbox = stored();
    sandbox.oracle("merge report.json --report new/report.json --junit new/junit.xml").exits(1);
    assert_rewritten(&sandbox, "report.json", &["seconds"]);
    assert_eq!(sandbox.text("new/junit.xml"), sandbox.text("junit.xml"));
    let again = sandbox.oracle("test suite exposed --rerun report.json --json").exits(0).json();
    assert_eq!((&again["passed"], &again["tests"][0]["name"]), (&json!(1), &json!("exposed")));
    assert_eq!(again["format_version"], 1);

    sandbox.write("later.json", json!({"format_version": 2}).to_string());
    sandbox.oracle("merge later.json").exits(3).says("needs a newer tosa-oracle");
}

#[test]
fn an_interrupted_report_that_does_not_list_its_tests() {
    let sandbox = stored();
    let test = format!("test suite exposed --json {}", backend(&sandbox, "echo >> runs; model"));
    sandbox.oracle("merge interrupted.json").exits(3).says("interrupted");
    sandbox.oracle(&format!("{test} --rerun interrupted.json --report again.json")).exits(0);
    let merged = sandbox.oracle("merge interrupted.json again.json --json").exits(0).json();
    let resumed = sandbox.oracle(&format!("{test} --resume interrupted.json")).exits(0).json();
    assert_eq!((&merged["passed"], &resumed["passed"]), (&json!(3), &json!(3)));
    assert_eq!(sandbox.text("runs").lines().count(), 3 + 2);
}

#[test]
fn the_reports_of_killed_runs() {
    let sandbox = stored();
    let flags = "--report new/unfinished/killed.json --junit new/killed.xml";
    sandbox.oracle(&format!("merge unfinished/killed.json {flags}")).exits(3);
    assert_rewritten(&sandbox, "unfinished/killed.json", &["seconds"]);
    assert_eq!(sandbox.text("new/killed.xml"), sandbox.text("unfinished/killed.xml"));

    // The stored digests are still those of the files: the test that had passed is not run again.
    let flag = backend(&sandbox, "echo >> runs; model");
    sandbox.oracle(&format!("test suite exposed --resume unfinished/killed.json {flag}")).exits(0);
    assert_eq!(sandbox.text("runs").lines().count(), 2);
    let parts = |file| read(&sandbox, file)["parts"].clone();
    assert_eq!(parts("unfinished/killed.json"), parts("new/unfinished/killed.json"));

    sandbox.oracle(&format!("diagnose exposed -o new {}", backend(&sandbox, "kill -KILL $PPID")));
    let [old, new] = ["unfinished/diagnosis.json", "new/report.json"].map(|f| read(&sandbox, f));
    assert_keeps(&old, &new, &["summary", "notes"]);
}

#[test]
fn a_test_and_a_reproducer_in_mlir() {
    let sandbox = stored();
    sandbox.oracle("run mlir/clz_int32_plain0 -o out").exits(0);
    let expected = sandbox.tensor("mlir/clz_int32_plain0/expected-result-1.npy", Int32);
    assert_eq!(sandbox.tensor("out/result-1.npy", Int32), expected);
    sandbox.oracle("run mlir/reproducer.mlir -o out").exits(0);
    assert_eq!(sandbox.tensor("out/size.npy", Int32), ints(Int32, &[2], &[3, 4]));
}

#[test]
fn a_campaign() {
    const PASS: &str = "--transform 'sed s/tosa.maximum/tosa.minimum/ {mlir}'";
    let sandbox = stored();
    sandbox.oracle(&format!("test campaign/reproducers {PASS}")).exits(1);
    sandbox.oracle("merge campaign -o new/campaign").exits(1);
    assert_rewritten(&sandbox, "campaign/campaign.json", &[]);

    // It adds to its ten tests, and knows their cause.
    let fuzz =
        format!("fuzz -o campaign {PASS} --only-ops maximum --profile int --tests 11 --json");
    let report = sandbox.oracle(&fuzz).exits(1).json();
    assert_eq!(report["causes"].as_array().unwrap().len(), 1);
    assert!(report["failures"].as_u64() >= Some(8) && report["tests"] == 11);
}

#[test]
fn a_baseline() {
    let sandbox = stored();
    let flag = backend(&sandbox, "if grep -q result-1 $desc; then exit 70; fi; model");
    let test = format!("test suite exposed --baseline known.txt --json {flag}");
    assert_eq!(sandbox.oracle(&test).exits(0).json()["known"], 2);
}

#[test]
fn raw_and_hex_tensors() {
    let sandbox = stored();
    sandbox.oracle("verify exposed --outputs raw --format bin").exits(0);
    sandbox.oracle("run exposed -o new --format hex").exits(0);
    assert_eq!(sandbox.text("new/output-1.hex"), sandbox.text("raw/output-1.hex"));
}
