//! Every expected code here, and in `arm_samples.json`, was printed by the generator library of
//! tosa-tools 2026.11.0. `conformance/` compares whole suites.

use serde_json::{Value, json};

use super::generate;
use crate::error::{Error, Result};
use crate::tensor::{DType, Tensor};

fn make(entry: &Value) -> Result<Tensor> {
    Ok(generate(&json!({"tensors": {"t": entry}}), "t", 1 << 20)?.expect("t is described"))
}

/// `entry` with some keys replaced.
fn with(entry: &Value, changes: &Value) -> Value {
    let mut entry = entry.clone();
    entry.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    entry
}

fn codes(tensor: &Tensor) -> String {
    let hex = |element: &[u8]| element.iter().rev().map(|b| format!("{b:02x}")).collect::<String>();
    tensor.bytes().chunks(tensor.dtype().width()).map(hex).collect::<Vec<_>>().join(" ")
}

fn random_entry() -> Value {
    json!({"generator": "PSEUDO_RANDOM", "data_type": "FP32", "shape": [2, 32], "op": "TILE", "input_pos": 0})
}

fn range(low: &str, high: &str) -> Value {
    json!({"pseudo_random_info": {"rng_seed": 12_345_678_901_234_567_890_u64, "range": [low, high]}})
}

#[test]
fn every_generator_gives_the_codes_of_arms_library() {
    let samples: Vec<Value> = serde_json::from_str(include_str!("arm_samples.json")).unwrap();
    assert!(!samples.is_empty());
    for sample in samples {
        assert_eq!(codes(&make(&sample["entry"]).unwrap()), sample["codes"], "{}", sample["entry"]);
    }
}

#[test]
fn set_3_follows_arms_exp_where_that_is_misrounded() {
    let info = json!({"s": 3, "ks": 3000, "acc_type": "FP32", "axis": 0});
    let changes = json!({"generator": "DOT_PRODUCT", "op": "REDUCE_SUM", "shape": [3000], "dot_product_info": info});
    let tensor = make(&with(&random_entry(), &changes)).unwrap();
    // A correctly rounded exp gives one less in each.
    assert_eq!([873, 2856].map(|i| tensor.elements::<u32>()[i]), [0x3e5c_1ed6, 0x4045_90b1]);
}

#[test]
fn a_block_scaled_tensor_takes_each_part_from_its_own_entry() {
    let kind = json!({"data_type": "FP4E2M1", "block_scaled_type": "BS32_FP8UE8M0_FP4E2M1"});
    let values = with(&with(&random_entry(), &kind), &range("-100", "100"));
    let scales = with(&values, &json!({"data_type": "FP8UE8M0", "shape": [2, 1]}));
    for (scales, expected) in
        [(scales.clone(), "83 83"), (with(&scales, &range("-1", "1")), "7d 7d")]
    {
        let data_gen = json!({"tensors": {"t": values, "t_scale": scales}});
        let tensor = generate(&data_gen, "t", 1 << 20).unwrap().unwrap();
        assert_eq!(tensor.dtype(), DType::BlockFp4E2M1);
        let (values, scales) = tensor.values_and_scales().unwrap();
        assert!(codes(&values).starts_with("04 09 01 0d 04 05 01 0f"));
        assert_eq!(codes(&scales), expected);
    }
}

#[test]
fn a_scalar_of_type_shape_is_the_empty_shape() {
    let changes = json!({"generator": "FIXED_DATA", "data_type": "SHAPE", "shape": [], "fixed_data_info": {"data": [0.0]}});
    assert_eq!(make(&with(&random_entry(), &changes)).unwrap().shape(), [0]);
}

#[test]
fn a_tensor_that_is_not_described_is_none() {
    for data_gen in [json!({"tensors": {"u": 1}}), json!({}), json!(null), json!({"tensors": 3})] {
        assert!(generate(&data_gen, "t", 1).unwrap().is_none());
    }
}

#[test]
fn a_malformed_entry_is_refused_with_its_cause() {
    let dot = |op: &str, info: Value| json!({"generator": "DOT_PRODUCT", "op": op, "dot_product_info": info});
    let scatter = json!({"op": "SCATTER", "input_pos": 1, "data_type": "INT32"});
    for (changes, cause) in [
        (json!({"generator": "DICE"}), "unknown variant `DICE`"),
        (json!({"data_type": "FP64"}), "unknown type 'FP64'"),
        (json!({"shape": [2, -1]}), "invalid value: integer `-1`"),
        (json!({"shape": [2, 0]}), "[2, 0] has no elements"),
        (range("0", "1e39"), "'1e39' in the range is no finite fp32"),
        (with(&scatter, &range("0", "ten")), "'ten' in the range is no 64-bit integer"),
        (with(&scatter, &range("0", "30")), "0 to 30 has no 32 distinct indices"),
        (with(&scatter, &json!({"shape": [4]})), "[4] are no matrix"),
        (json!({"generator": "FIXED_DATA"}), "fixed_data_info is missing"),
        (
            json!({"generator": "FIXED_DATA", "fixed_data_info": {"data": []}}),
            "0 values do not fill",
        ),
        (json!({"generator": "FULL_RANGE"}), "FULL_RANGE makes no fp32 data"),
        (json!({"generator": "SPECIAL", "op": "ADD", "input_pos": 2}), "for input 2 of 'ADD'"),
        (json!({"block_scaled_type": "BS32_FP8UE8M0_FP8E4M3"}), "its scales are not described"),
        (dot("MATMUL", json!({"s": 6, "ks": 1, "out_type": "FP32"})), "no set 6"),
        (dot("MATMUL", json!({"s": 1, "ks": 1})), "out_type is missing"),
        (dot("MATMUL", json!({"s": 1, "ks": 1, "out_type": "INT32"})), "makes no int32 data"),
        (dot("CONV2D", json!({"s": 1, "ks": 1, "out_type": "FP32"})), "input 0 of shape [2, 32]"),
        (dot("REDUCE_SUM", json!({"s": 1, "ks": 1, "out_type": "FP32", "axis": 2})), "and axis 2"),
    ] {
        let error = make(&with(&random_entry(), &changes)).unwrap_err();
        let message = error.to_string();
        assert!(matches!(error, Error::Format(_)), "{message}");
        assert!(message.starts_with("data_gen of 't': ") && message.contains(cause), "{message}");
    }
}

#[test]
fn an_absurd_entry_is_refused_before_any_work() {
    let huge = u64::MAX;
    for changes in [
        json!({"shape": [1 << 18, 2]}),
        json!({"shape": [huge, huge, huge]}),
        json!({"op": "SCATTER", "input_pos": 1, "data_type": "INT64"}),
    ] {
        let result = make(&with(&random_entry(), &changes));
        assert!(matches!(result, Err(Error::Limit(_))), "{changes}");
    }
}
