//! The least and the greatest value that each integer tensor can have in a run that breaks no rule.
//!
//! A quantised graph widens int8 values to int32 before it adds or multiplies them. Knowing that
//! they stay small, a kernel need not check for overflow, and can rescale them more cheaply.

use super::context::KernelContext;
use crate::graph::{GraphNode, ValueId};
use crate::numeric::scale::apply_scale;
use crate::ops::spec::Kind;
use crate::ops::{Op, RoundingMode};
use crate::tensor::DType;

/// A constant with more elements is not searched for its range.
const MOST_SEARCHED: usize = 1 << 12;

#[derive(Clone, Copy)]
pub(super) struct ValueRange {
    pub least: i64,
    pub most: i64,
}

impl ValueRange {
    pub const INT32: Self = Self { least: i32::MIN as i64, most: i32::MAX as i64 };

    /// The range of `f`, which must only rise or only fall.
    pub fn map(self, f: impl Fn(i64) -> i64) -> Self {
        Self::spanning([f(self.least), f(self.most)])
    }

    /// The range of `f`, which must only rise or only fall along each operand.
    pub fn combine(self, other: Self, f: impl Fn(i64, i64) -> i64) -> Self {
        let [low, high] = [other.least, other.most].map(|b| self.map(|a| f(a, b)));
        Self::spanning([low.least, low.most, high.least, high.most])
    }

    /// Whether every value is a signed integer of this many bits.
    pub fn fits(self, bits: i64) -> bool {
        -1 << (bits - 1) <= self.least && self.most < 1 << (bits - 1)
    }

    fn spanning(values: impl IntoIterator<Item = i64>) -> Self {
        let empty = Self { least: i64::MAX, most: i64::MIN };
        let take = |range: Self, x| Self { least: range.least.min(x), most: range.most.max(x) };
        values.into_iter().fold(empty, take)
    }
}

impl KernelContext<'_> {
    /// The range of a value that is held in int32 lanes.
    pub fn range(&self, id: ValueId) -> ValueRange {
        let searched = self.constant(id).filter(|c| (1..=MOST_SEARCHED).contains(&c.len()));
        let (least, most) = self.dtype(id).int_range().into_inner();
        let known = searched.map(|constant| ValueRange::spanning(constant.to_vec()));
        known.or(self.ranges[id.index()]).unwrap_or(ValueRange { least, most })
    }
}

/// Fills in the ranges of the block's int32 values.
pub(super) fn find_ranges(context: &mut KernelContext) {
    for (_, node) in context.block.computed_nodes() {
        if let &[output] = &node.outputs[..]
            && context.dtype(output) == DType::Int32
            && !node.touches_variable(context.block)
            && node.inputs.first().is_some_and(|&id| context.dtype(id).bits() <= 32)
        {
            context.ranges[output.index()] = of_node(context, node).filter(|range| range.fits(32));
        }
    }
}

fn of_node(context: &KernelContext, node: &GraphNode) -> Option<ValueRange> {
    let range = |input: usize| context.range(node.inputs[input]);
    let scalar = |input: usize| {
        let constant = context.constant(node.inputs[input]).filter(|tensor| tensor.len() == 1);
        constant.map(|tensor| tensor.at::<i64>(0))
    };
    match node.op {
        Op::Add => Some(range(0).combine(range(1), |a, b| a + b)),
        Op::Sub => Some(range(0).combine(range(1), |a, b| a - b)),
        Op::Mul if scalar(2)? == 0 => Some(range(0).combine(range(1), |a, b| a * b)),
        // A result lies between two int16 entries, and has 7 more bits.
        Op::Table => Some(ValueRange { least: -1 << 22, most: (1 << 22) - 1 }),
        Op::Rescale if !node.attributes.input_unsigned => {
            let is_double = match node.attributes.rounding_mode? {
                RoundingMode::Single => false,
                RoundingMode::Double => true,
                RoundingMode::Inexact => return None,
            };
            let (multiplier, shift, input_zp) = (scalar(1)?, scalar(2)?, scalar(3)?);
            let centred = range(0).map(|x| x - input_zp);
            let is_legal = multiplier >= 0 && (2..=62).contains(&shift) && scalar(4)? == 0;
            (is_legal && centred.fits(32))
                .then(|| centred.map(|x| apply_scale(x, multiplier, shift, is_double)))
        }
        op if op.kind() == Kind::Reshape => Some(range(0)),
        _ => None,
    }
}
