//! The other things that can be under test: workers, transforms and compilers.

mod transforms;
mod workers;

use serde_json::{Value, json};

use crate::test_command::{backend, counts, four_tests, one_test, test_with};

#[test]
fn the_descriptor_states_each_outputs_type_and_shape() {
    let sandbox = one_test();
    let flag = backend(&sandbox, "cp $desc seen.json; model");
    for command in ["test suite", "diagnose suite/int/abs -o out"] {
        sandbox.oracle(&format!("{command} {flag}")).exits(0);
        let seen: Value = serde_json::from_str(&sandbox.text("seen.json")).unwrap();
        let details = json!({ "output_types": ["INT32"], "output_shapes": [[2]] });
        assert_eq!(seen["test_details"], details, "{command}");
    }
}

#[test]
fn a_compiler_is_judged_on_what_it_accepts_and_refuses() {
    let sandbox = four_tests();
    // The negative test's ABS is of int8.
    for (script, passed, failed) in [
        ("! grep -q xi8 $dir/test.mlir", 4, 0),
        ("true", 3, 1),
        ("grep -q xi32 $dir/test.mlir", 2, 2),
    ] {
        backend(&sandbox, script);
        let ran =
            sandbox.oracle("test suite --json --compile-only --backend 'sh backend.sh {mlir}'");
        assert_eq!(counts(&ran.exits(failed.min(1) as i32).json()), [passed, failed, 0, 0, 0]);
    }
    // Without the flag, the outputs are missed.
    test_with(&sandbox, "true", "").exits(1).says("did not write");
    sandbox.oracle("diagnose suite/int/abs -o out --compile-only --backend 'true {tosa}'").exits(0);
    sandbox.oracle("test suite --compile-only").exits(3);
}

#[test]
fn a_back_ends_own_braces_stay() {
    let sandbox = one_test();
    backend(&sandbox, "[ \"$2\" = '{out}' ] && model");
    sandbox.oracle("test suite --backend 'sh backend.sh {desc} {out}'").exits(0);
}

#[test]
fn an_adapter_that_cannot_be_found_is_an_error() {
    let sandbox = one_test();
    sandbox.write("python", "#!/bin/sh\necho 'No module named tosa_oracle' >&2\n");
    sandbox.run("chmod", "+x python");
    let mut command = sandbox.command(crate::command::ORACLE);
    command.args(["test", "suite", "--adapter", "iree"]).env("TOSA_ORACLE_PYTHON", "./python");
    let ran = crate::command::Ran::from(command.output().unwrap());
    ran.exits(3).says("pip install 'tosa-oracle[iree]'");
}
