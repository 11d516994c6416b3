//! The passes that compute each elementwise operator.
//!
//! fp16 and bf16 are computed in fp32 and then rounded. That is the correctly rounded result of
//! the basic operations, since fp32 has more than twice their precision.

use super::operation::{self, Operation, Real, binary, checked, rounding, unary};
use super::{cast, integer, logic, rescale, rows_and_columns, table, transcendental};
use crate::exec::cpu::context::KernelContext;
use crate::exec::cpu::lanes::Lane;
use crate::exec::cpu::simd::Isa;
use crate::graph::{GraphNode, ValueId};
use crate::ops::spec::{Elementwise, Kind};
use crate::ops::{Attributes, Mode, NanMode, Op};
use crate::tensor::element_count;

/// How to compute a node.
pub(in crate::exec::cpu) struct ElementwiseNode {
    /// The operands of the first operation.
    pub(super) operands: Vec<ValueId>,
    /// The passes, in order. Each after the first reads the result of the one before.
    pub(super) operations: Vec<Operation>,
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
        let mut data = node.inputs[..count].to_vec();
        let rounded = |pass| [pass].into_iter().chain(rounding(isa, dtype)).collect();
        let operations = match node.op {
            Op::Reshape => {
                let extent = |id| rows_and_columns(context.shape(id));
                (extent(input) == extent(output)).then(Vec::new)?
            }
            Op::Rescale => rescale::operations(isa, &operands)?,
            Op::Table => table::operations(isa, &operands)?,
            Op::Cast if context.mode() == Mode::Native => cast::operations(isa, &operands)?,
            Op::Select => vec![logic::select(isa, output_lane)],
            Op::Equal | Op::Greater | Op::GreaterEqual => vec![logic::compare(isa, lane, node.op)],
            Op::Maximum | Op::Minimum => {
                let (is_max, nan_mode) = (node.op == Op::Maximum, node.attributes.nan_mode);
                vec![operation::extremum(isa, lane, is_max, nan_mode)]
            }
            Op::Clamp => vec![match lane {
                Lane::F32 => clamp::<f32>(isa, &node.attributes),
                Lane::F64 => clamp::<f64>(isa, &node.attributes),
                _ => {
                    let (min, max) =
                        (node.attributes.min_val as i32, node.attributes.max_val as i32);
                    unary(isa, move |x: i32| x.max(min).min(max))
                }
            }],
            Op::Add | Op::Sub | Op::Mul => rounded(arithmetic(context, node, lane, &mut data)?),
            op if lane == Lane::I32 => vec![integer::operation(isa, op, &operands)?],
            Op::Abs | Op::Negate | Op::Reciprocal | Op::Rsqrt | Op::Floor | Op::Ceil => {
                rounded(match lane {
                    Lane::F32 => algebraic::<f32>(isa, node.op),
                    _ => algebraic::<f64>(isa, node.op),
                })
            }
            Op::Pow => rounded(transcendental::power(isa, dtype)),
            op => transcendental::operations(isa, op, dtype, element_count(context.shape(output)))?,
        };
        let is_per_channel = node.op == Op::Rescale && node.attributes.per_channel;
        Some(Self { operands: data, operations, is_per_channel })
    }
}

/// ADD, SUB or MUL. A constant scalar leaves `data` and becomes part of the pass, to save loading it.
fn arithmetic(
    context: &KernelContext,
    node: &GraphNode,
    lane: Lane,
    data: &mut Vec<ValueId>,
) -> Option<Operation> {
    let isa = context.resources.isa;
    let shift: i64 = if node.op == Op::Mul { context.operands(node).scalar(2).ok()? } else { 0 };
    let scalar = context.constant(data[1]).filter(|b| b.len() == 1).map(|b| b.at::<f64>(0));
    let (operation, count) = match (node.op, lane, scalar) {
        (Op::Add, Lane::F32, Some(b)) => (with_scalar(isa, b as f32, |a, b| a + b), 1),
        (Op::Mul, Lane::F32, Some(b)) => (with_scalar(isa, b as f32, |a, b| a * b), 1),
        (Op::Mul, Lane::I32, Some(b)) if shift == 0 => {
            (with_scalar(isa, b as i32, i32::wrapping_mul), 1)
        }
        (Op::Add, ..) => (operation::add(isa, lane), 2),
        (Op::Sub, Lane::F32, _) => (binary(isa, |a: f32, b| a - b), 2),
        (Op::Sub, Lane::F64, _) => (binary(isa, |a: f64, b| a - b), 2),
        (Op::Sub, ..) => (checked(isa, subtract), 2),
        (_, Lane::F32 | Lane::F64, _) => (operation::multiply_floats(isa, lane), 2),
        _ if shift == 0 => (binary(isa, i32::wrapping_mul), 2),
        _ => (checked(isa, move |a, b| multiply_and_shift(a, b, shift)), 2),
    };
    data.truncate(count);
    Some(operation)
}

fn with_scalar<T: bytemuck::Pod + Send + Sync>(
    isa: Isa,
    b: T,
    f: impl Fn(T, T) -> T + Send + Sync + 'static,
) -> Operation {
    unary(isa, move |a| f(a, b))
}

#[inline(always)]
fn subtract(a: i32, b: i32) -> (i32, bool) {
    let difference = a.wrapping_sub(b);
    (difference, (a ^ b) & (a ^ difference) < 0)
}

#[inline(always)]
fn multiply_and_shift(a: i32, b: i32, shift: i64) -> (i32, bool) {
    // Rounds by adding 1 before the last step of the shift, so that the sum cannot overflow.
    let rounded = (((i64::from(a) * i64::from(b)) >> (shift - 1)) + 1) >> 1;
    (rounded as i32, i64::from(rounded as i32) != rounded)
}

fn clamp<T: Real>(isa: Isa, attributes: &Attributes) -> Operation {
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
