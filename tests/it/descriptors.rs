//! `desc.json` as people and Windows save it.

use serde_json::{Value, json};
use tosa_oracle::DType::Int32;
use tosa_oracle::{Attributes, Op};

use crate::command::Sandbox;
use crate::common::{ints, single};

/// The test `t`, which takes the ABS of -3.
fn with_test(more: Value) -> Sandbox {
    let (sandbox, x) = (Sandbox::new(), [ints(Int32, &[1], &[-3])]);
    sandbox.test("t", &single(Op::Abs, Attributes::new(), &x, Int32), &x, more);
    sandbox
}

#[test]
fn one_saved_on_windows_gives_the_same_result() {
    let sandbox =
        with_test(json!({"ifm_file": ["..\\t\\input-0.npy"], "ofm_file": ["sub\\y.npy"]}));
    let text = format!("\u{feff}{}\r\n", sandbox.text("t/desc.json"));
    let utf_16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (folder, bytes) in [("a", text.into_bytes()), ("b", utf_16)] {
        sandbox.write("t/desc.json", bytes);
        sandbox.oracle(&format!("run t -o {folder}")).exits(0);
        assert_eq!(sandbox.tensor(&format!("{folder}/sub/y.npy"), Int32), ints(Int32, &[1], &[3]));
    }
}

#[test]
fn a_misspelt_input_is_shown() {
    with_test(json!({"ifm_name": ["x "]})).oracle("run t").exits(3).says("ifm_name has 'x '");
}

#[test]
fn one_that_cannot_be_read_names_the_cause() {
    let sandbox = with_test(json!({"ifm_file": ["\u{1b}[2J.npy"]}));
    sandbox.oracle("run t").exits(3).says("\\u{1b}[2J.npy");
    for (bytes, cause) in [
        (&b""[..], "desc.json: the file is empty"),
        (b"{\"tosa_file\": \"caf\xe9.tosa\"}", "desc.json: the file is not UTF-8 text"),
        (b"// mine\n{}", "line 1 column 1: strict JSON is needed, without comments"),
        (br#"{"tosa_file": "a", "tosa_file": "b"}"#, "duplicate field `tosa_file`"),
    ] {
        sandbox.write("t/desc.json", bytes);
        sandbox.oracle("run t").exits(3).says(cause);
    }
}

#[test]
fn a_misspelt_key_gets_a_warning_but_a_note_does_not() {
    let lazy = |key: &str| {
        let entry = json!({
            "generator": "PSEUDO_RANDOM", "data_type": "INT32", "shape": [1], "op": "ABS",
            "input_pos": 0, "pseudo_random_info": {"rng_seed": 1, key: ["-5", "-5"], "note": ""},
        });
        json!({"ifm_file": ["lazy.npy"], "meta": {"data_gen": {"tensors": {"x": entry}}}, "tag": 1})
    };
    let sandbox = with_test(lazy("range"));
    assert_eq!(sandbox.oracle("run t").exits(0).stderr, "");
    assert_eq!(sandbox.tensor("t/output-0.npy", Int32), ints(Int32, &[1], &[5]));

    let rule = json!({"mode": "ULP", "ulp_info": {"ulp": 1, "ulp_lowr": 0}});
    for (more, meant) in [
        (lazy("rnage"), "range"),
        (json!({"expected_faliure": true}), "expected_failure"),
        (json!({"meta": {"Compliance": {}}}), "compliance"),
        (json!({"meta": {"compliance": {"tensors": {"y": rule}}}}), "ulp_lower"),
    ] {
        let sandbox = with_test(more);
        sandbox.oracle("run t").exits(0);
        let ran = sandbox.oracle("verify t --outputs t").exits(0);
        let ran = ran.says("warning: ").says(&format!("'{meant}' is missing"));
        assert_eq!(ran.stderr.matches("is missing").count(), 1);
    }
}
