//! Making, joining, cutting and comparing shapes.

use super::{MAX_LENGTH, SAME_LENGTH, SHAPE, TWO_SHAPES, common_length, shape_output};
use crate::ops::data_nodes::CONSTANT;
use crate::ops::layout::concat::NOT_EMPTY;
use crate::ops::layout::slice::{RANGE_RULES, check_range};
use crate::ops::prelude::*;
use crate::ops::shared::{AXIS, axis};
use crate::ops::signature::{DIMENSION_POSITIVE, MAX_SIZE};

const HAS_ENTRIES: Rule = Rule::error_if("inputs_have_entries");
const EQUAL: Rule = Rule::error_if("shapes_equal");

pub(crate) static CONST_SHAPE: Operator =
    Operator { outputs: SHAPE.outputs, type_names: &[], types: &[row(&[], PRO_ANY)], ..CONSTANT };

pub(crate) static DIM: Operator = Operator {
    inputs: &[arg("input1", "in_t").min_rank(1)],
    type_names: &["in_t"],
    types: &[
        draft(&[BOOL | I64], EXT_SHAPE),
        draft(&[I8 | I16 | I32], PRO_INT | EXT_SHAPE),
        draft(&[MX | FP16 | BF16 | FP32 | UE8M0 | BS32], PRO_FP | EXT_SHAPE),
    ],
    rules: &[&[AXIS]],
    check: |node| axis(node).map(|_| vec![vec![1]]),
    eval: |call| shape_output(call, &[call.shape(0)?[axis(call)?] as Dim]),
    ..SHAPE
};

pub(crate) static CONCAT_SHAPE: Operator = Operator {
    inputs: &[Argument { is_list: true, ..shape_arg("input") }],
    rules: &[&[NOT_EMPTY, HAS_ENTRIES, MAX_LENGTH]],
    check: |node| {
        ensure!(NOT_EMPTY, !node.inputs.is_empty(), "there is nothing to join");
        let mut total = 0;
        for input in 0..node.inputs.len() {
            let [length] = node.dims(input)?;
            ensure!(HAS_ENTRIES, length > 0, "input {input} is the shape of a scalar");
            total += length;
        }
        Ok(vec![vec![total]])
    },
    eval: |call| {
        let parts = (0..call.inputs.len()).map(|input| call.entries(input));
        shape_output(call, &parts.collect::<Checked<Vec<_>>>()?.concat())
    },
    ..SHAPE
};

const POSITION: Argument =
    typed("start", ArgumentType::Fixed(DType::Int32)).dims(&["1"]).constant();

pub(crate) static SLICE_SHAPE: Operator = Operator {
    inputs: &[shape_arg("input"), POSITION, Argument { name: "size", ..POSITION }],
    rules: &[RANGE_RULES, &[MAX_LENGTH]],
    spared: &[DIMENSION_POSITIVE, MAX_SIZE],
    check: |node| {
        let size = node.entries(2)?;
        check_range(node.shape(0)?, &node.entries(1)?, &size)?;
        Ok(vec![size])
    },
    eval: |call| {
        let start = call.scalar::<i64>(1)? as usize;
        shape_output(call, &call.entries(0)?[start..][..call.output_shape(0)?[0]])
    },
    ..SHAPE
};

pub(crate) static ASSERT_EQUAL_SHAPE: Operator = Operator {
    inputs: TWO_SHAPES,
    outputs: &[],
    rules: &[&[SAME_LENGTH, EQUAL, MAX_LENGTH]],
    check: |node| {
        common_length(node)?;
        let (first, second) = (node.entries(0)?, node.entries(1)?);
        let broadcasts = |a, b| node.attributes.allow_broadcast && (a == 1 || b == 1);
        let equal = first.iter().zip(&second).all(|(&a, &b)| a == b || broadcasts(a, b));
        ensure!(EQUAL, equal, "the sizes are {first:?} and {second:?}");
        Ok(Vec::new())
    },
    eval: |_| Ok(Vec::new()),
    ..SHAPE
};
