//! A `desc.json` is opened, each tensor of its `meta.data_gen` is made, and an output is judged by
//! each rule of its `meta.compliance`.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use serde_json::Value;
use tosa_oracle::{Attributes, DType, GraphBuilder, Op, Shape, TestCase, judge};
use tosa_oracle_fuzz::{changed_json, describe, mutate_with, scratch_file, small_options, tensor};

mutate_with!(changed_json, 2);

fuzz_target!(|bytes: &[u8]| -> Corpus {
    let Ok(test) = TestCase::open(scratch_file("desc.json", bytes)).inspect_err(describe) else {
        return Corpus::Keep;
    };
    let descriptor: Value = serde_json::from_slice(bytes).unwrap_or_default();
    // Nothing outside the scratch folder is read.
    if descriptor["ifm_file"].to_string().contains(['/', '\\']) {
        return Corpus::Reject;
    }
    let entries = |section: &str| descriptor["meta"][section]["tensors"].as_object();
    for (name, entry) in entries("data_gen").into_iter().flatten() {
        let mut builder = GraphBuilder::new();
        builder.input(name, type_of(entry), Shape::Unranked);
        drop(test.inputs(&builder.build().unwrap(), &small_options()).inspect_err(describe));
    }
    for (name, entry) in entries("compliance").into_iter().flatten() {
        judge_by(name, entry, &descriptor["meta"]["compliance"], bytes);
    }
    Corpus::Keep
});

fn type_of(entry: &Value) -> DType {
    let dtype = entry["data_type"].as_str().and_then(DType::from_name);
    dtype.filter(|dtype| *dtype != DType::BlockFp64).unwrap_or(DType::Fp32)
}

/// Judges elements made of `bytes`, as the output of an operator that has bounds and of one that
/// takes every type. The latter's graph has the scales that the entry names too.
fn judge_by(name: &str, entry: &Value, compliance: &Value, bytes: &[u8]) -> Option<()> {
    let mut noise = bytes.iter().cycle().scan(0_u8, |sum, &byte| {
        *sum = sum.rotate_left(3).wrapping_add(byte);
        Some(*sum)
    });
    let output = (name, type_of(entry), [1, 32]);
    let scales = entry["scale_tensor_name"].as_str().map(|name| (name, DType::Fp8UE8M0, [1, 1]));
    for (op, scales) in [(Op::ReduceSum, None), (Op::Identity, scales)] {
        let (mut builder, mut inputs, mut outputs) = (GraphBuilder::new(), Vec::new(), Vec::new());
        for (name, dtype, shape) in [output].into_iter().chain(scales) {
            let x = builder.input(format!("{name} in"), dtype, shape);
            let y = builder.op(op, Attributes::new(), &[x], name, dtype);
            builder.output(y);
            inputs.push(tensor(dtype, &shape, &mut noise)?);
            outputs.push(tensor(dtype, &shape, &mut noise)?);
        }
        let graph = builder.build().ok()?;
        for outputs in [&outputs, &inputs] {
            match judge(&graph, &inputs, outputs, Some(compliance), &small_options()) {
                Ok(judgement) => drop(judgement.to_string()),
                Err(error) => describe(&error),
            }
        }
    }
    Some(())
}
