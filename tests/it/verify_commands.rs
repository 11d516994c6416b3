//! `tosa-oracle verify` and `tosa-oracle-verify`.

use serde_json::{Value, json};
use tosa_oracle::DType::*;
use tosa_oracle::{Attributes, DType, GraphBuilder, Op, Tensor};

use crate::command::{DROP_IN, Sandbox};
use crate::common::{floats, ints, single};

const VERIFIER: &str = env!("CARGO_BIN_EXE_tosa-oracle-verify");

fn fp16(values: &[f64]) -> Tensor {
    floats(Fp16, &[values.len()], values)
}

fn put(sandbox: &Sandbox, file: &str, tensor: &Tensor) {
    sandbox.write(file, "");
    tensor.write_npy(sandbox.path(file)).unwrap();
}

/// The test `t`, of one operator, with this `meta.compliance.tensors`.
fn test_of(op: Op, input: Tensor, output: DType, tensors: Value) -> Sandbox {
    let (sandbox, inputs) = (Sandbox::new(), [input]);
    let graph = single(op, Attributes::new(), &inputs, output);
    sandbox.test("t", &graph, &inputs, json!({"meta": {"compliance": {"tensors": tensors}}}));
    sandbox
}

#[test]
fn verify_uses_the_descriptors_rule_unless_told_otherwise() {
    let sandbox = test_of(Op::Reciprocal, fp16(&[1.0]), Fp16, json!({"y": {"mode": "EXACT"}}));
    put(&sandbox, "out/output-0.npy", &fp16(&[1.001]));
    let report = sandbox.oracle("verify t --outputs out --json").exits(1).json();
    let output = &report["outputs"][0];
    assert_eq!((&report["verdict"], &output["rule"]), (&json!("fail"), &json!("exact")));
    assert_eq!(output["worst"]["actual"], 1.0009765625);
    let ran = sandbox.oracle("verify t --outputs out --derive-rules").exits(0);
    assert!(ran.stdout.starts_with("pass: RECIPROCAL 'y'  [1 ulp]"), "{ran:?}");
}

#[test]
fn verify_fails_a_wrong_shape_but_cannot_judge_a_missing_or_damaged_file() {
    let sandbox = test_of(Op::Abs, fp16(&[1.0]), Fp16, json!({}));
    let verify = || sandbox.oracle("verify t --outputs out");
    verify().exits(3).says("output-0.npy");
    sandbox.write("out/output-0.npy", "text");
    verify().exits(3).says("not a .npy file");
    put(&sandbox, "out/output-0.npy", &fp16(&[1.0, 1.0]));
    assert!(verify().exits(1).stdout.contains("it has shape [2], but [1] is needed"));
}

#[test]
fn verify_has_no_verdict_on_an_unpredictable_result_with_or_without_files() {
    let sandbox = test_of(Op::Cast, fp16(&[f64::NAN]), Int8, json!({}));
    sandbox.oracle("verify t --outputs out").exits(4).says("cast.integer_from_nan");
    put(&sandbox, "out/output-0.npy", &ints(Int8, &[1], &[0]));
    let report = sandbox.oracle("verify t --outputs out --json").exits(4).json();
    assert_eq!(report["verdict"], "unpredictable");
}

#[test]
fn an_intermediate_tensor_turns_inconclusive_into_a_verdict() {
    let mut builder = GraphBuilder::new();
    let x = builder.input("x", Fp16, [1]);
    let half = builder.op(Op::Reciprocal, Attributes::new(), &[x], "half", Fp16);
    let y = builder.op(Op::Abs, Attributes::new(), &[half], "y", Fp16);
    builder.output(y);
    let sandbox = Sandbox::new();
    sandbox.test("t", &builder.build().unwrap(), &[fp16(&[2.0])], json!({}));
    put(&sandbox, "out/output-0.npy", &fp16(&[0.5005]));
    put(&sandbox, "out/half.npy", &fp16(&[0.5005]));
    sandbox.oracle("verify t --outputs out").exits(4);
    sandbox.oracle("verify t --outputs out --tensor half").exits(0);
}

const FILES: &str =
    "--test_desc t/desc.json --imp_result_file y.npy --ref_result_file t/output-0.npy";

#[test]
fn the_stand_in_has_arms_exit_codes() {
    let info = json!({"base_bound": 1});
    let entry =
        json!({"mode": "ABS_ERROR", "data_type": "FP16", "shape": [1], "abs_error_info": info});
    let sandbox = test_of(Op::Exp, fp16(&[1.0]), Fp16, json!({"y": entry}));
    sandbox.run(DROP_IN, "--test_desc t/desc.json --precise_mode 1").exits(0);
    let verify = |more: &str| sandbox.run(VERIFIER, &format!("{FILES} {more}"));
    let bounds = "--bnd_result_file=t/bounds_output-0.npy";
    verify(bounds).exits(1).says("y.npy");
    put(&sandbox, "y.npy", &fp16(&[1395.0 / 512.0]));
    assert_eq!(verify(bounds).exits(0).stdout, "Test results: Pass - compliant\n");
    verify("").exits(2).says("needs bounds");
    verify("--ofm_name z").exits(1).says("says nothing of 'z'");
    verify("--unknown").exits(1);
    put(&sandbox, "y.npy", &fp16(&[1396.0 / 512.0]));
    verify(bounds).exits(2).says("1 of 1 elements are wrong").says("'y'");
    put(&sandbox, "y.npy", &floats(Fp32, &[1], &[1395.0 / 512.0]));
    verify(bounds).exits(2).says("float32");
}

#[test]
fn the_stand_in_takes_scales_after_a_comma() {
    let ulp = json!({"ulp": 1.0});
    let tensors = json!({
        "y": {"mode": "ULP", "data_type": "FP4E2M1", "shape": [32], "ulp_info": ulp, "scale_tensor_name": "s"},
        "s": {"mode": "ULP", "data_type": "FP8UE8M0", "shape": [1], "ulp_info": ulp},
    });
    let sandbox = test_of(Op::Cast, fp16(&[16.0; 32]), BlockFp4E2M1, tensors);
    sandbox.run(DROP_IN, "--test_desc t/desc.json --precise_mode 1").exits(0);
    let scales =
        "--imp_result_file y.npy,s.npy --ref_result_file t/output-0.npy,t/output-0_scale.npy";
    for (value, scale, code) in [(4.0, 4.0, 0), (2.0, 8.0, 0), (4.0, 8.0, 2), (1.0, 16.0, 2)] {
        put(&sandbox, "y.npy", &floats(Fp4E2M1, &[32], &[value; 32]));
        put(&sandbox, "s.npy", &floats(Fp8UE8M0, &[1], &[scale]));
        sandbox.run(VERIFIER, &format!("--test_desc t/desc.json {scales}")).exits(code);
    }
    sandbox.run(VERIFIER, FILES).exits(1).says("needs two files");
}
