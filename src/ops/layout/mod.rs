//! Data layout operators. They move elements without reading them, so every bit is kept.

pub(crate) mod concat;
pub(crate) mod pad;
pub(crate) mod reshape;
pub(crate) mod reverse;
pub(crate) mod slice;
pub(crate) mod tile;
pub(crate) mod transpose;

use super::elementwise::OUTPUT;
use super::prelude::*;

/// A list of sizes has the wrong length for the input's rank.
const ONE_PER_AXIS: Rule = Rule::error_if("entries_match_rank");

const INPUT: Argument = arg("input1", "in_out_t").min_rank(1);
const ANY_FLOAT: TypeRow = row(&[FP8 | FP16 | BF16 | FP32], PRO_FP);
const TYPES: &[TypeRow] = &[
    row(&[BOOL], PRO_ANY),
    row(&[I8 | I16 | I32], PRO_INT),
    ANY_FLOAT,
    INT64,
    draft(&[BS32], PRO_FP),
];

const LAYOUT: Operator = Operator {
    kind: Kind::Copy,
    inputs: &[INPUT],
    outputs: OUTPUT,
    types: TYPES,
    ..Operator::DEFAULT
};

/// The entries of a `shape_t` input that has `per_axis` of them for each axis of the first input.
fn entries(node: &Operands, input: usize, name: &str, per_axis: usize) -> Checked<Vec<Dim>> {
    check_length(node, name, node.shape(input)?[0], per_axis)?;
    node.entries(input)
}

fn check_length(node: &Operands, name: &str, length: usize, per_axis: usize) -> Checked {
    let rank = node.inputs[0].shape.rank().ok_or(Stop::Unknown)?;
    let needed = rank * per_axis;
    ensure!(
        ONE_PER_AXIS,
        length == needed,
        "{name} has {length} entries, but rank {rank} needs {needed}"
    );
    Ok(())
}

/// The part of an axis with `size` elements from `start` on.
fn part(start: Dim, size: usize) -> ndarray::Slice {
    (start as usize..start as usize + size).into()
}
