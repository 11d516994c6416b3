//! The operators that only integers and Booleans have, and their ABS and NEGATE.
//!
//! A lane holds a narrower integer sign-extended, and a Boolean as 0 or 1.

use super::estimates::SHIFTER;
use super::operation::{Operation, binary, checked, unary};
use crate::exec::cpu::simd::Isa;
use crate::ops::Op;
use crate::ops::spec::Operands;

pub(super) fn operation(isa: Isa, op: Op, node: &Operands) -> Option<Operation> {
    let dtype = node.dtype(0);
    let (bits, unused) = (dtype.bits(), 32 - dtype.bits());
    Some(match op {
        Op::BitwiseAnd | Op::LogicalAnd => binary(isa, |a: i32, b| a & b),
        Op::BitwiseOr | Op::LogicalOr => binary(isa, |a: i32, b| a | b),
        Op::BitwiseXor | Op::LogicalXor => binary(isa, |a: i32, b| a ^ b),
        Op::BitwiseNot | Op::LogicalNot => {
            let flipped = if op == Op::LogicalNot { 1 } else { -1 };
            unary(isa, move |x: i32| x ^ flipped)
        }
        Op::Clz => unary(isa, u32::leading_zeros),
        Op::LogicalLeftShift => shift(isa, bits, move |x, count| {
            x.wrapping_shl(count).wrapping_shl(unused).wrapping_shr(unused)
        }),
        Op::LogicalRightShift => shift(isa, bits, move |x, count| {
            ((x as u32).wrapping_shl(unused).wrapping_shr(count) as i32).wrapping_shr(unused)
        }),
        Op::ArithmeticRightShift => {
            let round = i32::from(node.attributes.round);
            // The last bit that is shifted out is bit `count` of twice the value.
            shift(isa, bits, move |x, count| {
                x.wrapping_shr(count).wrapping_add((x << 1).wrapping_shr(count) & round)
            })
        }
        Op::IntDiv => checked(isa, divide),
        Op::Abs => checked(isa, |x: i32, _| (x.wrapping_abs(), x == i32::MIN)),
        Op::Negate => {
            let zero_points = (node.scalar::<i64>(1).ok()? + node.scalar::<i64>(2).ok()?) as i32;
            let (min, max) = (*dtype.int_range().start() as i32, *dtype.int_range().end() as i32);
            checked(isa, move |x: i32, _| {
                (zero_points.wrapping_sub(x).max(min).min(max), x == i32::MIN)
            })
        }
        _ => return None,
    })
}

/// The pass for a shift, whose count must be less than `bits`.
fn shift(isa: Isa, bits: u32, f: impl Fn(i32, u32) -> i32 + Send + Sync + 'static) -> Operation {
    checked(isa, move |x: i32, count| (f(x, count as u32), count as u32 >= bits))
}

/// Divides in fp64, which vectors can. A quotient that is no integer is at least `1 / a` of itself
/// away from one, so rounding it to 53 bits does not change its whole part.
#[inline(always)]
fn divide(a: i32, b: i32) -> (i32, bool) {
    let quotient = (f64::from(a) / f64::from(b)).trunc();
    ((quotient + SHIFTER).to_bits() as i32, (b == 0) | (a == i32::MIN) & (b == -1))
}
