//! RESCALE, on 32-bit lanes where it can be.
//!
//! With `scale32`, a value must fit in `shift` bits. So if the shift is below 32, the value can be
//! moved left by `32 - shift` and the shift made 32. Every result then comes from the upper half of
//! the 64-bit product. That cannot overflow, so the only check is that the move loses no bits.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Tile;
use super::operation::{Operation, checked, unary};
use crate::exec::cpu::simd::{Isa, MAX_LANES, Simd, with_simd};
use crate::numeric::scale::apply_scale;
use crate::ops::RoundingMode;
use crate::ops::conversion::rescale::{output_range, zero_point};
use crate::ops::spec::Operands;
use crate::tensor::DType;

/// What is the same for every channel.
#[derive(Clone, Copy)]
struct CommonConstants {
    input_zp: i32,
    output_zp: i32,
    min: i32,
    max: i32,
}

/// The constants for [`MAX_LANES`] neighbouring channels.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Scales {
    multiplier: [i32; MAX_LANES],
    /// The left shift of the value, and the right shift of the product's upper half.
    left: [i32; MAX_LANES],
    right: [i32; MAX_LANES],
    /// What rounding adds to the upper half of the product, and in units of 2^30 to the lower.
    round_high: [i32; MAX_LANES],
    round_low: [i32; MAX_LANES],
    /// All ones where DOUBLE_ROUND moves the lower half by another 2^30, away from zero.
    doubles: [i32; MAX_LANES],
}

pub(super) fn operations(isa: Isa, node: &Operands) -> Option<Vec<Operation>> {
    let (attributes, in_type) = (node.attributes, node.dtype(0));
    let double_round = match attributes.rounding_mode? {
        RoundingMode::Single => false,
        RoundingMode::Double => true,
        RoundingMode::Inexact => return None,
    };
    let (multipliers, shifts) = (node.value(1).ok()?.to_vec(), node.value(2).ok()?.to_vec());
    let channels: Vec<(i64, i64)> = multipliers.into_iter().zip(shifts).collect();
    let (min, max) = output_range(node);
    let ends = CommonConstants {
        input_zp: zero_point(node, 3, attributes.input_unsigned).ok()? as i32,
        output_zp: zero_point(node, 4, attributes.output_unsigned).ok()? as i32,
        min: min as i32,
        max: max as i32,
    };
    let mut operations = Vec::new();
    if attributes.input_unsigned {
        let mask = in_type.zero_extend(-1) as i32;
        operations.push(unary(isa, move |x: i32| x & mask));
    }
    if attributes.scale32 {
        let exact = as_left_shift(isa, &channels, ends);
        operations.push(exact.unwrap_or_else(|| scale_32(isa, &channels, double_round, ends)));
    } else {
        operations.extend((in_type != DType::Int48).then(|| unary(isa, |x: i32| i64::from(x))));
        operations.push(scale_16(isa, &channels, ends));
    }
    if attributes.output_unsigned {
        // Whatever reads the result takes its bits as signed.
        let unused = 32 - node.outputs[0].dtype.bits();
        operations.push(unary(isa, move |x: i32| x << unused >> unused));
    }
    Some(operations)
}

/// The pass for a per-tensor scale of 2^n with n >= 0, which converters use to widen operands.
fn as_left_shift(isa: Isa, channels: &[(i64, i64)], ends: CommonConstants) -> Option<Operation> {
    let &[(multiplier, shift)] = channels else { return None };
    let left = i64::from(multiplier.checked_ilog2()?) - shift;
    let CommonConstants { input_zp, output_zp, min, max } = ends;
    (multiplier.count_ones() == 1 && left >= 0).then(|| {
        let (left, half) = (left as u32, 1_i32 << (shift - 1));
        checked(isa, move |x: i32, _| {
            let value = x.wrapping_sub(input_zp);
            let scaled = (value << left).wrapping_add(output_zp);
            (scaled.max(min).min(max), value.wrapping_add(half) as u32 >= 2 * half as u32)
        })
    })
}

fn scale_32(
    isa: Isa,
    channels: &[(i64, i64)],
    double_round: bool,
    ends: CommonConstants,
) -> Operation {
    let mut groups = vec![Scales::default(); channels.len().div_ceil(MAX_LANES)];
    for (g, group) in groups.iter_mut().enumerate() {
        for lane in 0..MAX_LANES {
            let (multiplier, shift) = channels[(g * MAX_LANES + lane).min(channels.len() - 1)];
            group.multiplier[lane] = multiplier as i32;
            group.left[lane] = (32 - shift).max(0) as i32;
            group.right[lane] = (shift - 32).max(0) as i32;
            group.round_high[lane] = if shift > 32 { 1 << (shift - 33) } else { 0 };
            group.round_low[lane] = if shift > 32 { 0 } else { 2 };
            group.doubles[lane] = -i32::from(double_round && shift > 31);
        }
    }
    let is_uniform = channels.len() == 1;
    let needs_low = double_round || channels.iter().any(|&(_, shift)| shift <= 32);
    Box::new(move |tile, operands, to| {
        let (groups, pitch) = if is_uniform {
            (&groups[..], MAX_LANES)
        } else {
            (&groups[tile.column / MAX_LANES..][..tile.pitch() / MAX_LANES], tile.pitch())
        };
        let (from, to) =
            (&cast_slice(operands[0])[..tile.lanes()], &mut cast_slice_mut(to)[..tile.lanes()]);
        if needs_low {
            with_simd!(isa, simd => scale_rows::<_, true>(simd, groups, ends, pitch, from, to))
        } else {
            with_simd!(isa, simd => scale_rows::<_, false>(simd, groups, ends, pitch, from, to))
        }
    })
}

/// Scales rows of `pitch` lanes. Without `LOW`, the product's lower half must not matter.
#[inline(always)]
fn scale_rows<S: Simd, const LOW: bool>(
    s: S,
    groups: &[Scales],
    ends: CommonConstants,
    pitch: usize,
    from: &[i32],
    to: &mut [i32],
) -> bool {
    let (input_zp, output_zp) = (s.splat(ends.input_zp), s.splat(ends.output_zp));
    let (min, max, mut lost) = (s.splat(ends.min), s.splat(ends.max), s.splat(0));
    for column in (0..pitch).step_by(S::LANES) {
        let (group, lane) = (&groups[column / MAX_LANES], column % MAX_LANES);
        let multiplier = s.load(&group.multiplier[lane..]);
        let (left, right) = (s.load(&group.left[lane..]), s.load(&group.right[lane..]));
        let (round_high, round_low) =
            (s.load(&group.round_high[lane..]), s.load(&group.round_low[lane..]));
        let doubles = s.load(&group.doubles[lane..]);
        let mut at = column;
        while at + S::LANES <= from.len() {
            let (mut value, mut round) = (s.sub(s.load(&from[at..]), input_zp), round_high);
            if LOW {
                let moved = s.shift_left(value, left);
                lost = s.or(lost, s.xor(s.shift_right(moved, left), value));
                value = moved;
                let sign = s.or(s.shift_right(value, s.splat(31)), s.splat(1));
                let low = s.shift_right_unsigned(s.mul_low(value, multiplier), s.splat(30));
                let low = s.add(low, s.add(round_low, s.and(sign, doubles)));
                round = s.add(round, s.shift_right(low, s.splat(2)));
            }
            let scaled = s.shift_right(s.add(s.mul_high(value, multiplier), round), right);
            s.store(&mut to[at..], s.min(s.max(s.add(scaled, output_zp), min), max));
            at += pitch;
        }
    }
    let mut lanes = [0; MAX_LANES];
    s.store(&mut lanes, lost);
    lanes == [0; MAX_LANES]
}

/// The pass from 64-bit lanes, for 16-bit multipliers.
fn scale_16(isa: Isa, channels: &[(i64, i64)], ends: CommonConstants) -> Operation {
    #[inline(always)]
    fn row(scales: [&[i64]; 2], ends: CommonConstants, from: &[i64], to: &mut [i32]) -> bool {
        let mut overflows = false;
        for (((to, &x), &multiplier), &shift) in
            to.iter_mut().zip(from).zip(scales[0]).zip(scales[1])
        {
            let scaled = apply_scale(x - i64::from(ends.input_zp), multiplier, shift, false);
            let moved = scaled + i64::from(ends.output_zp);
            overflows |= (i64::from(scaled as i32) != scaled) | (i64::from(moved as i32) != moved);
            *to = (moved as i32).max(ends.min).min(ends.max);
        }
        !overflows
    }
    let is_uniform = channels.len() == 1;
    let len = if is_uniform { 8 * MAX_LANES } else { channels.len().next_multiple_of(MAX_LANES) };
    let padded = (0..len).map(|c| channels[c.min(channels.len() - 1)]);
    let (multipliers, shifts): (Vec<i64>, Vec<i64>) = padded.unzip();
    Box::new(move |tile: &Tile, operands, to| {
        let (column, pitch) = if is_uniform { (0, len) } else { (tile.column, tile.pitch()) };
        let scales = [&multipliers[column..], &shifts[column..]];
        let (from, to): (&[i64], &mut [i32]) = (cast_slice(operands[0]), cast_slice_mut(to));
        let rows = from.chunks(pitch).zip(to[..tile.lanes()].chunks_mut(pitch));
        with_simd!(isa, _ => {
            let mut holds = true;
            for (from, to) in rows {
                holds &= row(scales, ends, from, to);
            }
            holds
        })
    })
}
