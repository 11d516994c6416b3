//! CAST.

use super::code::Code;
use super::elementwise::Action;
use super::estimates::SHIFTER;
use super::operation::{checked, unary};
use crate::exec::cpu::simd::Isa;
use crate::ops::spec::Operands;
use crate::tensor::DType;

pub(super) fn actions(isa: Isa, node: &Operands) -> Option<Vec<Action>> {
    let (from, to) = (node.dtype(0), node.outputs[0].dtype);
    if node.attributes.input_unsigned {
        return None;
    }
    let rounded = |first: Option<_>| first.into_iter().chain(Action::rounding(isa, to)).collect();
    let conversion = match (from.is_float(), to.is_float()) {
        (true, true) => None,
        (false, true) if from == DType::Int32 && to != DType::Fp32 => {
            Some(unary(isa, |x: i32| rounded_to_odd(x) as f32))
        }
        (false, true) => return Some(rounded(Some(Action::Code(Code::ToFloat)))),
        (false, false) if to == DType::Bool => Some(unary(isa, |x: i32| i32::from(x != 0))),
        (false, false) if to.bits() > from.bits() => None,
        (false, false) => {
            let unused = 32 - to.bits();
            Some(unary(isa, move |x: i32| x << unused >> unused))
        }
        (true, false) if to == DType::Bool => Some(unary(isa, |x: f32| i32::from(x != 0.0))),
        (true, false) => {
            let (min, max) = (*to.int_range().start() as f64, *to.int_range().end() as f64);
            Some(checked(isa, move |x: f32, _| {
                let value = f64::from(x);
                let value = if value > min { value } else { min };
                let value = if value < max { value } else { max };
                ((value + SHIFTER).to_bits() as i32, x.is_nan())
            }))
        }
    };
    Some(rounded(conversion.map(Action::Pass)))
}

/// A value that fp32 has, and that rounds to the same fp16 or bf16 as `x`. Bit 8 of a large value
/// is set if any bit below it was, so that it cannot become a tie.
#[inline(always)]
fn rounded_to_odd(x: i32) -> i32 {
    let odd = x & !0xff | i32::from(x & 0xff != 0) << 8;
    if x.unsigned_abs() < 1 << 24 { x } else { odd }
}
