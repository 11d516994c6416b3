//! A lack of disk or memory here is never the back end's failure.

use serde_json::Value;
use tosa_oracle::DType::Int32;
use tosa_oracle::Op;

use super::{not_run, read, six_tests};
use crate::command::{ORACLE, Ran, Sandbox};
use crate::common::{ints, shape, single};
use crate::test_command::{add_test, backend, counts, test_with};

/// Adds two tests of 400 KB: one for its input, and one for its output.
fn with_large_tests() -> Sandbox {
    let sandbox = six_tests();
    let large = ints(Int32, &[100_000], &[1; 100_000]);
    add_test(&sandbox, "large_input", Op::Abs, large, Value::Null);
    let operands = [ints(Int32, &[1], &[1]), shape(&[100_000])];
    let graph = single(Op::Tile, Default::default(), &operands, Int32);
    sandbox.test("suite/large_output", &graph, &operands[..1], Value::Null);
    sandbox
}

/// Runs the command after `setup` in a shell.
fn oracle_after(sandbox: &Sandbox, setup: &str, arguments: &str) -> Ran {
    sandbox.run("sh", &format!("-c '{setup}; exec \"$@\"' sh '{ORACLE}' {arguments}"))
}

#[test]
fn a_test_that_the_disk_has_no_room_for_is_not_run() {
    let sandbox = with_large_tests();
    let flag = backend(&sandbox, "model");
    let arguments = format!("test suite {flag} --report r.json");
    oracle_after(&sandbox, "ulimit -f 128", &arguments).exits(3).says("scratch folder");
    let report = read(&sandbox, "r.json");
    assert_eq!(counts(&report), [6, 0, 0, 0, 0]);
    assert_eq!(not_run(&report), ["large_input", "large_output"]);
    assert_eq!(test_with(&sandbox, "model", "--resume r.json").exits(0).json()["passed"], 8);

    let arguments = format!("diagnose suite/large_output {flag} -o out");
    oracle_after(&sandbox, "ulimit -f 128", &arguments).exits(3).says("scratch folder");
}

#[test]
fn a_scratch_folder_that_is_missing_or_full_fails_no_test() {
    let sandbox = six_tests();
    let full = "echo 'cc: /tmp/a.o: No space left on device'; exit 9";
    assert_eq!(not_run(&test_with(&sandbox, full, "").exits(3).json()).len(), 6);
    std::fs::remove_dir(sandbox.path("tmp")).unwrap();
    assert_eq!(not_run(&test_with(&sandbox, "model", "").exits(3).says("TMPDIR").json()).len(), 6);
}

#[test]
fn a_test_that_needs_too_much_memory_is_refused_by_name() {
    let sandbox = with_large_tests();
    let ran = sandbox.oracle("test suite --max-memory 100K --report r.json --junit r.xml");
    ran.exits(3).says("NOT RUN large_input").says("NOT RUN large_output");
    assert_eq!(counts(&read(&sandbox, "r.json")), [6, 0, 0, 0, 0]);
    assert!(sandbox.text("r.xml").contains(r#"errors="2""#));
    sandbox.oracle("merge r.json").exits(3);
    sandbox.oracle("diagnose suite/large_input --max-memory 100K -o out").exits(3);
}

#[test]
fn a_back_end_that_dies_of_our_signal_has_not_failed() {
    let sandbox = six_tests();
    let report =
        test_with(&sandbox, "kill -TERM $PPID; sleep 0.01; kill -TERM $$", "-j 1").exits(3).json();
    assert_eq!((counts(&report), not_run(&report).len()), ([0; 5], 6));
}
