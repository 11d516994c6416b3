//! `--transform`.

use serde_json::{Value, json};
use tosa_oracle::DType::Int32;

use crate::command::Sandbox;
use crate::common::ints;
use crate::test_command::{counts, four_tests};

/// A test of `(x + x) + (x + x)`, whose first sum is written twice.
fn sums() -> Sandbox {
    let sandbox = Sandbox::new();
    let types = "(tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>";
    let text = format!(
        "func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {{
           %a = tosa.add %x, %x : {types}
           %b = tosa.add %x, %x : {types}
           %y = tosa.add %a, %b : {types}
           return %y : tensor<2xi32>
         }}"
    );
    let graph = tosa_oracle::Graph::from_mlir(&text, None).unwrap();
    sandbox.test("suite/sums", &graph, &[ints(Int32, &[2], &[1, 1 << 20])], Value::Null);
    sandbox
}

fn run(sandbox: &Sandbox, script: &str, code: i32) -> Value {
    sandbox.write("pass.sh", script);
    sandbox.oracle("test suite --json --transform 'sh pass.sh {mlir}'").exits(code).json()
}

#[test]
fn a_copy_passes_and_changes_nothing() {
    let sandbox = four_tests();
    for transform in ["cat {mlir}", "cat {tosa}", "cp {tosa} {out}", "sed s/%x/%other/g {mlir}"] {
        let report =
            sandbox.oracle(&format!("test suite --json --transform '{transform}'")).exits(0).json();
        assert_eq!(
            (counts(&report), &report["changed"]),
            ([3, 0, 1, 0, 0], &json!(0)),
            "{transform}"
        );
    }
    assert_eq!(sandbox.oracle("test suite --json").json().get("changed"), None);
}

#[test]
fn a_change_that_keeps_the_meaning_passes_and_is_counted() {
    let report = run(&sums(), "sed -e '/%b = /d' -e 's/%b/%a/' $1", 0);
    assert_eq!((counts(&report), &report["changed"]), ([1, 0, 0, 0, 0], &json!(1)));
}

#[test]
fn each_way_to_fail_is_a_cause_of_its_own() {
    let sandbox = sums();
    for (script, kind, words) in [
        ("sed 's/%y = tosa.add/%y = tosa.sub/' $1", "wrong", "wrong values"),
        ("true", "illegal", "gave nothing"),
        ("echo nonsense", "illegal", "not a graph"),
        ("sed s/tosa.add/tosa.pow/ $1", "illegal", "illegal graph [pow.supported_types]"),
        (
            "sed 's/%y = tosa.add/%y = tosa.logical_left_shift/' $1",
            "illegal",
            "unpredictable graph",
        ),
        ("sed s/2xi32/3xi32/g $1", "illegal", "changed the graph's inputs or outputs"),
        ("echo 'error: no' >&2; exit 1", "refused", "error no"),
        ("kill -ABRT $$", "crash", "SIGABRT"),
        ("yes", "crash", "flooded"),
    ] {
        let cause = &run(&sandbox, script, 1)["causes"][0];
        assert_eq!(cause["kind"], kind, "{script}");
        assert!(cause["message"].as_str().unwrap().contains(words), "{script}: {cause}");
    }
}

#[test]
fn diagnose_finds_the_node_that_a_transform_gets_wrong() {
    let arguments =
        "diagnose suite/sums -o out --json --transform 'sed s/tosa.add/tosa.sub/ {mlir}'";
    let found = sums().oracle(arguments).exits(1).json();
    assert_eq!((&found["fault"]["op"], &found["fault"]["output"]), (&json!("ADD"), &json!("a")));
}

#[test]
fn a_transform_needs_a_graph_to_read() {
    sums().oracle("test suite --transform 'cp a {out}'").exits(3).says("needs {mlir} or {tosa}");
}
