//! The passes that compute each elementwise operator.
//!
//! fp16 and bf16 are computed in fp32 and then rounded. That is the correctly rounded result of
//! the basic operations, since fp32 has more than twice their precision.

use super::operation::{self, Operation, Real, binary, checked, rounding, unary};
use super::{rescale, rows_and_columns, transcendental};
use crate::exec::cpu::context::KernelContext;
use crate::exec::cpu::lanes::Lane;
use crate::exec::cpu::simd::{Isa, Simd, with_simd};
use crate::graph::{GraphNode, ValueId};
use crate::ops::activation::smooth::sigmoid_f32;
use crate::ops::spec::Operands;
use crate::ops::{Attributes, Mode, NanMode, Op};
use crate::tensor::DType;

/// How to compute a node.
pub(in crate::exec::cpu) struct ElementwiseNode {
    /// The operands of the first operation. If it has only one, that is given twice.
    pub(super) operands: [ValueId; 2],
    /// The passes, in order. Each after the first reads the result of the one before.
    pub(super) operations: Vec<Operation>,
    pub(super) is_per_channel: bool,
}

impl ElementwiseNode {
    pub fn of(context: &KernelContext, node: &GraphNode) -> Option<Self> {
        let (input, output) = (*node.inputs.first()?, node.outputs[0]);
        let (isa, lane, dtype) =
            (context.resources.isa, context.lane(input)?, context.dtype(output));
        let (operands, mut elementwise) = (context.operands(node), Self::reading([input; 2]));
        context.lane(output)?;
        match node.op {
            Op::Reshape => {
                let extent = |id| rows_and_columns(context.shape(id));
                return (extent(input) == extent(output) && operands.value(1).is_ok())
                    .then_some(elementwise);
            }
            Op::Rescale => {
                elementwise.operations = rescale::operations(isa, &operands)?;
                elementwise.is_per_channel = node.attributes.per_channel;
            }
            Op::Table => elementwise.operations.push(table(isa, &operands)?),
            Op::Cast if context.mode() == Mode::Native => {
                elementwise.operations = cast(isa, &operands)?
            }
            Op::Maximum | Op::Minimum => {
                let (is_max, nan_mode) = (node.op == Op::Maximum, node.attributes.nan_mode);
                elementwise.operands[1] = node.inputs[1];
                elementwise.operations.push(operation::extremum(isa, lane, is_max, nan_mode));
            }
            Op::Clamp => elementwise.operations.push(match lane {
                Lane::F32 => clamp::<f32>(isa, &node.attributes),
                Lane::F64 => clamp::<f64>(isa, &node.attributes),
                _ => {
                    let (min, max) =
                        (node.attributes.min_val as i32, node.attributes.max_val as i32);
                    unary(isa, move |x: i32| x.max(min).min(max))
                }
            }),
            Op::Add | Op::Sub | Op::Mul => {
                elementwise = arithmetic(context, node, lane)?;
                elementwise.operations.extend(rounding(isa, dtype));
            }
            Op::Abs | Op::Negate | Op::Reciprocal | Op::Rsqrt => {
                (1..node.inputs.len()).try_for_each(|i| operands.value(i).ok().map(drop))?;
                elementwise.operations.push(match lane {
                    Lane::F32 => algebraic::<f32>(isa, node.op),
                    Lane::F64 => algebraic::<f64>(isa, node.op),
                    _ => return None,
                });
                elementwise.operations.extend(rounding(isa, dtype));
            }
            op if dtype == DType::Fp32 => {
                elementwise.operations.push(transcendental_fp32(isa, op)?)
            }
            _ => return None,
        }
        Some(elementwise)
    }

    fn reading(operands: [ValueId; 2]) -> Self {
        Self { operands, operations: Vec::new(), is_per_channel: false }
    }
}

/// ADD, SUB or MUL. A constant scalar becomes part of the pass, to save loading it.
fn arithmetic(context: &KernelContext, node: &GraphNode, lane: Lane) -> Option<ElementwiseNode> {
    let (isa, [a, b]) = (context.resources.isa, [node.inputs[0], node.inputs[1]]);
    let shift: i64 = if node.op == Op::Mul { context.operands(node).scalar(2).ok()? } else { 0 };
    let scalar = context.constant(b).filter(|b| b.len() == 1).map(|b| b.at::<f64>(0));
    let (operation, second) = match (node.op, lane, scalar) {
        (Op::Add, Lane::F32, Some(b)) => (with_scalar(isa, b as f32, |a, b| a + b), a),
        (Op::Mul, Lane::F32, Some(b)) => (with_scalar(isa, b as f32, |a, b| a * b), a),
        (Op::Mul, Lane::I32, Some(b)) if shift == 0 => {
            (with_scalar(isa, b as i32, i32::wrapping_mul), a)
        }
        (Op::Add, ..) => (operation::add(isa, lane), b),
        (Op::Sub, Lane::F32, _) => (binary(isa, |a: f32, b| a - b), b),
        (Op::Sub, Lane::F64, _) => (binary(isa, |a: f64, b| a - b), b),
        (Op::Sub, ..) => (checked(isa, subtract), b),
        (_, Lane::F32, _) => (binary(isa, |a: f32, b| a * b), b),
        (_, Lane::F64, _) => (binary(isa, |a: f64, b| a * b), b),
        _ if shift == 0 => (binary(isa, i32::wrapping_mul), b),
        _ => (checked(isa, move |a, b| multiply_and_shift(a, b, shift)), b),
    };
    Some(ElementwiseNode { operations: vec![operation], ..ElementwiseNode::reading([a, second]) })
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
        Op::Reciprocal => unary(isa, move |x: T| one / x),
        _ => unary(isa, move |x: T| one / x.sqrt()),
    }
}

fn transcendental_fp32(isa: Isa, op: Op) -> Option<Operation> {
    use transcendental::{erf, exp, rounded, sigmoid, tanh};
    Some(match op {
        Op::Exp => rounded(isa, exp, pxfm::f_expf),
        Op::Erf => rounded(isa, erf, pxfm::f_erff),
        Op::Sigmoid => rounded(isa, sigmoid, sigmoid_f32),
        Op::Tanh => rounded(isa, tanh, pxfm::f_tanhf),
        _ => return None,
    })
}

fn table(isa: Isa, node: &Operands) -> Option<Operation> {
    #[inline(always)]
    fn look_up<S: Simd>(simd: S, table: &[i8; 256], from: &[u8], to: &mut [u8]) {
        for (from, to) in from.chunks_exact(4 * S::LANES).zip(to.chunks_exact_mut(4 * S::LANES)) {
            simd.store(to, simd.look_up(table, simd.load(from)));
        }
    }
    let entries = node.value(1).ok()?.as_slice::<i8>()?;
    let by_low_byte: [i8; 256] = std::array::from_fn(|byte| entries[byte ^ 128]);
    Some(Box::new(move |tile, [from, _], to| {
        let (table, to) = (&by_low_byte, &mut to[..4 * tile.lanes()]);
        with_simd!(isa, simd => look_up(simd, table, from, to));
        true
    }))
}

fn cast(isa: Isa, node: &Operands) -> Option<Vec<Operation>> {
    let (from, to) = (node.dtype(0), node.outputs[0].dtype);
    // From int32 to a narrow float, a step through fp32 would round twice.
    let rounds_twice = from == DType::Int32 && to.is_float() && to != DType::Fp32;
    if node.attributes.input_unsigned || rounds_twice {
        return None;
    }
    let conversion = match (from.is_float(), to.is_float()) {
        (true, true) => None,
        (false, true) => Some(unary(isa, |x: i32| x as f32)),
        (false, false) => {
            let unused = 32 - to.bits();
            Some(unary(isa, move |x: i32| x << unused >> unused))
        }
        (true, false) => {
            let (min, max) = to.int_range().into_inner();
            let saturate =
                move |x: f32| (x.round_ties_even() as i32).max(min as i32).min(max as i32);
            Some(checked(isa, move |x: f32, _| (saturate(x), x.is_nan())))
        }
    };
    Some(conversion.into_iter().chain(rounding(isa, to)).collect())
}
