//! How each elementwise operator is computed.
//!
//! fp16 and bf16 are computed in fp32 and then rounded. That is the correctly rounded result of
//! the basic operations, since fp32 has more than twice their precision.

use super::code::{Arithmetic, Code};
use super::operation::{self, Operation, Real, binary, checked, rounding, unary};
use super::{cast, integer, logic, rescale, rows_and_columns, table, transcendental};
use crate::exec::cpu::context::KernelContext;
use crate::exec::cpu::lanes::Lane;
use crate::exec::cpu::ranges::ValueRange;
use crate::exec::cpu::simd::Isa;
use crate::graph::{GraphNode, ValueId};
use crate::ops::spec::{Elementwise, Kind};
use crate::ops::{Attributes, Mode, NanMode, Op};
use crate::tensor::{DType, element_count};

/// A part of a node's work.
pub(super) enum Action {
    /// These two share a sweep with their neighbours. The first has one operand, and the second two.
    Code(Code),
    Combine(Arithmetic),
    /// It has a pass over the tile to itself.
    Pass(Operation),
}

impl Action {
    /// What rounds lanes to `dtype`, if they need that.
    pub fn rounding(isa: Isa, dtype: DType) -> Option<Self> {
        if dtype == DType::Fp16 {
            return Some(Self::Code(Code::RoundToFp16));
        }
        rounding(isa, dtype).map(Self::Pass)
    }
}

/// How to compute a node.
pub(in crate::exec::cpu) struct ElementwiseNode {
    /// The operands of the first action.
    pub operands: Vec<ValueId>,
    /// In order. Each after the first reads the result of the one before.
    pub(super) actions: Vec<Action>,
    pub(super) is_per_channel: bool,
}

impl ElementwiseNode {
    pub fn of(context: &KernelContext, node: &GraphNode) -> Option<Self> {
        let (input, output) = (*node.inputs.first()?, node.outputs[0]);
        let (isa, lane, dtype) =
            (context.resources.isa, context.lane(input)?, context.dtype(output));
        let (kind, operands, output_lane) =
            (node.op.kind(), context.operands(node), context.lane(output)?);
        let count = match kind {
            Kind::Elementwise(Elementwise::Select) => 3,
            _ if kind.is_pairwise() => 2,
            _ => 1,
        };
        // The other inputs are parameters, such as zero points.
        (count..node.inputs.len()).try_for_each(|i| operands.value(i).ok().map(drop))?;
        let passes = |passes: Vec<Operation>| passes.into_iter().map(Action::Pass).collect();
        let rounded = |first| [first].into_iter().chain(Action::rounding(isa, dtype));
        let actions = match node.op {
            Op::Reshape => {
                let extent = |id| rows_and_columns(context.shape(id));
                (extent(input) == extent(output)).then(Vec::new)?
            }
            Op::Rescale => {
                let range =
                    if lane == Lane::I32 { context.range(input) } else { ValueRange::INT32 };
                rescale::actions(isa, &operands, range)?
            }
            Op::Table => table::actions(isa, &operands)?,
            Op::Cast if context.mode() == Mode::Native => cast::actions(isa, &operands)?,
            Op::Select => passes(vec![logic::select(isa, output_lane)]),
            Op::Equal | Op::Greater | Op::GreaterEqual => {
                passes(vec![logic::compare(isa, lane, node.op)])
            }
            Op::Maximum | Op::Minimum => {
                let (is_max, nan_mode) = (node.op == Op::Maximum, node.attributes.nan_mode);
                passes(vec![operation::extremum(isa, lane, is_max, nan_mode)])
            }
            Op::Clamp => vec![clamp(isa, lane, &node.attributes)],
            Op::Add | Op::Sub | Op::Mul => rounded(arithmetic(context, node, lane)?).collect(),
            op if lane == Lane::I32 => passes(vec![integer::operation(isa, op, &operands)?]),
            Op::Abs if lane == Lane::F32 => {
                vec![Action::Code(Code::Bits { keep: i32::MAX, flip: 0 })]
            }
            Op::Negate if lane == Lane::F32 => {
                vec![Action::Code(Code::Bits { keep: -1, flip: i32::MIN })]
            }
            Op::Abs | Op::Negate | Op::Reciprocal | Op::Rsqrt | Op::Floor | Op::Ceil => {
                let pass = if lane == Lane::F32 { algebraic::<f32> } else { algebraic::<f64> };
                rounded(Action::Pass(pass(isa, node.op))).collect()
            }
            Op::Pow => rounded(Action::Pass(transcendental::power(isa, dtype))).collect(),
            op => {
                let len = element_count(context.shape(output));
                passes(transcendental::operations(isa, op, dtype, len)?)
            }
        };
        let is_per_channel = node.op == Op::Rescale && node.attributes.per_channel;
        Some(Self { operands: node.inputs[..count].to_vec(), actions, is_per_channel })
    }
}

/// ADD, SUB or MUL.
fn arithmetic(context: &KernelContext, node: &GraphNode, lane: Lane) -> Option<Action> {
    let isa = context.resources.isa;
    let shift: i64 = if node.op == Op::Mul { context.operands(node).scalar(2).ok()? } else { 0 };
    let cannot_overflow = || context.ranges[node.outputs[0].index()].is_some();
    Some(match (node.op, lane) {
        (Op::Add, Lane::F32) => Action::Combine(Arithmetic::AddFloats),
        (Op::Sub, Lane::F32) => Action::Combine(Arithmetic::SubtractFloats),
        (_, Lane::F32) => Action::Combine(Arithmetic::MultiplyFloats),
        (Op::Add, Lane::F64) => Action::Pass(operation::add(isa, lane)),
        (Op::Sub, Lane::F64) => Action::Pass(binary(isa, |a: f64, b| a - b)),
        (_, Lane::F64) => Action::Pass(operation::multiply_floats(isa, lane)),
        (Op::Add, _) if cannot_overflow() => Action::Combine(Arithmetic::Add),
        (Op::Add, _) => Action::Combine(Arithmetic::CheckedAdd),
        (Op::Sub, _) if cannot_overflow() => Action::Combine(Arithmetic::Subtract),
        (Op::Sub, _) => Action::Combine(Arithmetic::CheckedSubtract),
        _ if shift == 0 => Action::Combine(Arithmetic::Multiply),
        _ => Action::Pass(checked(isa, move |a, b| multiply_and_shift(a, b, shift))),
    })
}

#[inline(always)]
fn multiply_and_shift(a: i32, b: i32, shift: i64) -> (i32, bool) {
    // Rounds by adding 1 before the last step of the shift, so that the sum cannot overflow.
    let rounded = (((i64::from(a) * i64::from(b)) >> (shift - 1)) + 1) >> 1;
    (rounded as i32, i64::from(rounded as i32) != rounded)
}

fn clamp(isa: Isa, lane: Lane, attributes: &Attributes) -> Action {
    let (min, max) = (attributes.min_val, attributes.max_val);
    match (lane, attributes.nan_mode) {
        (Lane::F32, NanMode::Propagate) => {
            Action::Code(Code::ClampFloats { min: min as f32, max: max as f32 })
        }
        (Lane::F32, _) => Action::Pass(clamp_floats::<f32>(isa, attributes)),
        (Lane::F64, _) => Action::Pass(clamp_floats::<f64>(isa, attributes)),
        _ => Action::Code(Code::Clamp { min: min as i32, max: max as i32 }),
    }
}

fn clamp_floats<T: Real>(isa: Isa, attributes: &Attributes) -> Operation {
    let (min, max) = (T::nearest(attributes.min_val), T::nearest(attributes.max_val));
    // The bounds are not NaN, so one comparison each is enough. Ties give `x` and `max`.
    if attributes.nan_mode == NanMode::Propagate {
        unary(isa, move |x: T| {
            let x = if x < min { min } else { x };
            if x >= max { max } else { x }
        })
    } else {
        unary(isa, move |x: T| {
            let x = if x >= min { x } else { min };
            if x < max { x } else { max }
        })
    }
}

fn algebraic<T: Real>(isa: Isa, op: Op) -> Operation {
    let one = T::nearest(1.0);
    match op {
        Op::Abs => unary(isa, T::abs),
        Op::Negate => unary(isa, |x: T| -x),
        Op::Floor => unary(isa, T::floor),
        Op::Ceil => unary(isa, |x: T| -(-x).floor()),
        Op::Reciprocal => unary(isa, move |x: T| one / x),
        _ => unary(isa, move |x: T| one / x.sqrt()),
    }
}
