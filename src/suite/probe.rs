//! Tiny valid tests, to tell a back end that refuses illegal graphs from one that refuses all.

use std::path::Path;

use super::TestCase;
use crate::error::Result;
use crate::format::Descriptor;
use crate::graph::GraphBuilder;
use crate::ops::{Attributes, Op};
use crate::tensor::{DType, Tensor};

/// Between them, something for a back end of either profile, or of 8-bit data alone.
pub(super) const PROBES: [(Op, DType); 3] =
    [(Op::Add, DType::Int32), (Op::Add, DType::Fp32), (Op::Reverse, DType::Int8)];

/// Writes one of the [`PROBES`] into `folder`.
pub(super) fn write((op, dtype): (Op, DType), folder: &Path) -> Result<TestCase> {
    let mut builder = GraphBuilder::new();
    let x = builder.input("x", dtype, [4]);
    let y = builder.op(op, Attributes::new(), &vec![x; op.operator().inputs.len()], "y", dtype);
    builder.output(y);
    let descriptor = Descriptor {
        tosa_file: "test.tosa".into(),
        ifm_name: vec!["x".into()],
        ifm_file: vec!["x.npy".into()],
        ofm_name: vec!["y".into()],
        ofm_file: vec!["y.npy".into()],
        ..Descriptor::default()
    };
    builder.build()?.write(folder.join(&descriptor.tosa_file))?;
    Tensor::narrowed(dtype, &[4], &[1_i64, 2, 3, -4])
        .write_npy(folder.join(&descriptor.ifm_file[0]))?;
    Ok(TestCase::new(folder.to_owned(), descriptor))
}
