//! The comparisons and SELECT.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::operation::{Operation, binary, holds_outside_padding};
use crate::exec::cpu::lanes::Lane;
use crate::exec::cpu::simd::{Isa, with_simd};
use crate::ops::Op;
use crate::tensor::{NAN_32, NAN_64};

pub(super) fn compare(isa: Isa, lane: Lane, op: Op) -> Operation {
    fn of<T: Pod + PartialOrd>(isa: Isa, op: Op) -> Operation {
        let (if_greater, if_equal) = (op != Op::Equal, op != Op::Greater);
        binary(isa, move |a: T, b| i32::from((a > b) & if_greater | (a == b) & if_equal))
    }
    match lane {
        Lane::F32 => of::<f32>(isa, op),
        Lane::F64 => of::<f64>(isa, op),
        _ => of::<i32>(isa, op),
    }
}

/// SELECT only moves values, so a NaN keeps its payload. A chain stores every NaN as the canonical
/// one, so it leaves the choice of any other to `eval`.
pub(super) fn select(isa: Isa, lane: Lane) -> Operation {
    if lane == Lane::F64 {
        return choose(isa, |x: f64| x.is_nan() & (x.to_bits() != NAN_64));
    }
    let is_float = lane == Lane::F32;
    choose(isa, move |x: u32| is_float & f32::from_bits(x).is_nan() & (x != NAN_32))
}

fn choose<T: Pod>(isa: Isa, declines: impl Fn(T) -> bool + Send + Sync + 'static) -> Operation {
    Box::new(move |tile, operands, to| {
        holds_outside_padding(tile, &mut |lanes| {
            let conditions = &cast_slice::<_, i32>(operands[0])[lanes.clone()];
            let [a, b] = [1, 2].map(|i| &cast_slice::<_, T>(operands[i])[lanes.clone()]);
            let (to, declines) = (&mut cast_slice_mut::<_, T>(to)[lanes], &declines);
            with_simd!(isa, _ => {
                let mut is_declined = false;
                for (((to, &condition), &a), &b) in to.iter_mut().zip(conditions).zip(a).zip(b) {
                    let chosen = std::hint::select_unpredictable(condition != 0, a, b);
                    *to = chosen;
                    is_declined |= declines(chosen);
                }
                !is_declined
            })
        })
    })
}
