//! CONST and IDENTITY.

use super::elementwise::UNARY;
use super::prelude::*;

const TYPES: &[TypeRow] = &[
    row(&[BOOL | I8 | I16 | I32], PRO_ANY),
    row(&[I4], EXT_INT4),
    row(&[I48], EXT_INT16),
    row(&[FP8 | FP16 | BF16 | FP32], PRO_FP),
    INT64,
    draft(&[BS32], PRO_FP),
    // The parts of a block-scaled tensor can be constants, but cannot pass through IDENTITY.
    draft(&[UE8M0 | FP4E2M1 | FP6E2M3 | FP6E3M2 | MXINT8], PRO_FP),
];

/// An operator whose output the file holds.
pub(crate) const CONSTANT: Operator = Operator {
    kind: Kind::Constant,
    spared: &[super::signature::OUTPUT_SHAPE],
    check: |node| node.declared_shapes(),
    eval: |call| Ok(vec![call.outputs[0].value.ok_or(Stop::Unknown)?.clone()]),
    ..Operator::DEFAULT
};

pub(crate) static CONST: Operator = Operator {
    outputs: &[arg("output", "out_t")],
    type_names: &["out_t"],
    types: TYPES,
    accuracy: |_| Ok(Accuracy::ExactUnlessFlushed),
    ..CONSTANT
};

pub(crate) static IDENTITY: Operator = Operator {
    kind: Kind::Identity,
    types: TYPES.split_at(TYPES.len() - 1).0,
    accuracy: |_| Ok(Accuracy::ExactUnlessFlushed),
    ..UNARY
};
