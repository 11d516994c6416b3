//! TABLE.

use std::sync::Arc;

use super::code::Code;
use super::elementwise::Action;
use super::operation::{Operation, checked};
use crate::exec::cpu::simd::{Isa, Simd, with_simd};
use crate::ops::spec::Operands;
use crate::tensor::DType;

/// The intervals between the entries of an int16 table.
const INTERVALS: usize = 512;

pub(super) fn actions(isa: Isa, node: &Operands) -> Option<Vec<Action>> {
    let table = node.value(1).ok()?;
    if table.dtype() == DType::Int8 {
        let entries: &[i8] = table.as_slice()?;
        let by_low_byte = std::array::from_fn(|byte| entries[byte ^ 128]);
        return Some(vec![Action::Code(Code::LookUp(Arc::new(by_low_byte)))]);
    }
    Some(int16(isa, table.as_slice()?).into_iter().map(Action::Pass).collect())
}

fn int16(isa: Isa, entries: &[i16]) -> Vec<Operation> {
    /// Each result is `(128 - fraction) * base + fraction * next`: one dot product of 16-bit pairs.
    #[inline(always)]
    fn interpolate<S: Simd>(s: S, table: &[i16; INTERVALS + 1], from: &[u8], to: &mut [u8]) {
        for (from, to) in from.chunks_exact(4 * S::LANES).zip(to.chunks_exact_mut(4 * S::LANES)) {
            let x = s.load(from);
            let pair = s.neighbours(table, s.add(s.shift_right(x, s.splat(7)), s.splat(256)));
            let fraction = s.and(x, s.splat(0x7f));
            let factors = s.or(s.shift_left(fraction, s.splat(16)), s.sub(s.splat(128), fraction));
            s.store(to, s.dot_i16(s.splat(0), pair, factors));
        }
    }
    let table: [i16; INTERVALS + 1] = std::array::from_fn(|i| entries[i]);
    let slope = |i: usize| i32::from(entries[i + 1]) - i32::from(entries[i]);
    // A slope that is too steep breaks a rule only if it is used, as at the pole of a reciprocal.
    // Any value from the first such interval to the last is left to `eval`.
    let mut steep = (0..INTERVALS).filter(|&i| i16::try_from(slope(i)).is_err());
    let check = steep.next().map(|first| {
        let [first, last] = [first, steep.next_back().unwrap_or(first)].map(|i| i as i32 - 256);
        checked(isa, move |x: i32, _| (x, (first <= x >> 7) & (x >> 7 <= last)))
    });
    let look_up: Operation = Box::new(move |tile, operands, to| {
        let (table, to) = (&table, &mut to[..4 * tile.lanes()]);
        with_simd!(isa, simd => interpolate(simd, table, operands[0], to));
        true
    });
    check.into_iter().chain([look_up]).collect()
}
