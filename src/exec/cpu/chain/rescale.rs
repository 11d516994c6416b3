//! RESCALE, on 32-bit lanes where it can be.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Tile;
use super::code::Code;
use super::elementwise::Action;
use super::operation::{Operation, holds_outside_padding, unary};
use super::scaling::Scaling;
use crate::exec::cpu::ranges::ValueRange;
use crate::exec::cpu::simd::{Isa, MAX_LANES, with_simd};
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

/// `range` is that of the input, taken as signed.
pub(super) fn actions(isa: Isa, node: &Operands, mut range: ValueRange) -> Option<Vec<Action>> {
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
    let mut actions = Vec::new();
    if attributes.input_unsigned {
        range = ValueRange { least: 0, most: in_type.zero_extend(-1) };
        actions.push(Action::Pass(unary(isa, move |x: i32| x & range.most as i32)));
    }
    if attributes.scale32 {
        let centred = range.map(|x| x - i64::from(ends.input_zp));
        let mut codes = vec![Code::Shift { offset: -ends.input_zp, left: 0 }];
        match as_left_shift(&channels, centred, ends.output_zp) {
            Some(shift) => codes.extend(shift),
            None => codes.extend(scale_32(&channels, double_round, centred, ends.output_zp)),
        }
        let is_narrow = node.outputs[0].dtype != DType::Int32;
        codes.extend(is_narrow.then_some(Code::Clamp { min: ends.min, max: ends.max }));
        actions.extend(codes.into_iter().map(Action::Code));
    } else {
        let widen = (in_type != DType::Int48).then(|| unary(isa, |x: i32| i64::from(x)));
        actions.extend(widen.into_iter().chain([scale_16(isa, &channels, ends)]).map(Action::Pass));
    }
    if attributes.output_unsigned {
        // Whatever reads the result takes its bits as signed.
        let unused = 32 - node.outputs[0].dtype.bits();
        actions.push(Action::Pass(unary(isa, move |x: i32| x << unused >> unused)));
    }
    Some(actions)
}

/// The `n` of a per-tensor scale of 2^n with n >= 0, which converters use to widen operands.
pub(in crate::exec::cpu) fn left_shift(multiplier: i64, shift: i64) -> Option<i32> {
    let left = i64::from(multiplier.checked_ilog2()?) - shift;
    (multiplier.count_ones() == 1 && left >= 0).then_some(left as i32)
}

/// The codes for a scale that is a [`left_shift`] of values in `range`.
fn as_left_shift(channels: &[(i64, i64)], range: ValueRange, output_zp: i32) -> Option<Vec<Code>> {
    let &[(multiplier, shift)] = channels else { return None };
    let left = left_shift(multiplier, shift)?;
    let check = (!range.fits(shift)).then_some(Code::RequireBits(shift as i32));
    let shifts = [Code::Shift { offset: 0, left }, Code::Shift { offset: output_zp, left: 0 }];
    Some(check.into_iter().chain(shifts).collect())
}

/// The codes that scale values in `range`, and add the output's zero point.
fn scale_32(
    channels: &[(i64, i64)],
    double_round: bool,
    range: ValueRange,
    output_zp: i32,
) -> [Code; 3] {
    let shifts = || channels.iter().map(|&(_, shift)| shift);
    let (least, most) = (shifts().fold(62, i64::min), shifts().fold(2, i64::max));
    // Small values can be moved left, without a check, until every shift is at least 33.
    let lift = (33 - least).max(0);
    let is_simple = !(double_round && most > 31) && range.fits(32 - lift) && most + lift <= 62;
    let lift = if is_simple { lift } else { 0 };
    // The zero point is added with the rounding, if the sum cannot overflow.
    let is_early = (i64::from(output_zp).abs() + 1) << (most + lift - 32).max(0) < 1 << 30;
    let (early_zp, late_zp) = if is_early { (output_zp, 0) } else { (0, output_zp) };
    let scale = if is_simple {
        let lifted: Vec<_> = channels.iter().map(|&(m, shift)| (m, shift + lift)).collect();
        Code::Scale(Scaling::new(&lifted, early_zp))
    } else {
        Code::ScaleFully(Scaling::full(channels, early_zp, double_round))
    };
    [Code::Shift { offset: 0, left: lift as i32 }, scale, Code::Shift { offset: late_zp, left: 0 }]
}

/// The pass from 64-bit lanes, for 16-bit multipliers.
fn scale_16(isa: Isa, channels: &[(i64, i64)], ends: CommonConstants) -> Operation {
    #[inline(always)]
    fn row(scales: [&[i64]; 2], ends: CommonConstants, from: &[i64], to: &mut [i32]) -> bool {
        // A value fits in int32 if it has no higher bit once this has been added.
        const HALF: i64 = 1 << 31;
        let mut bits = 0;
        for (((to, &x), &multiplier), &shift) in
            to.iter_mut().zip(from).zip(scales[0]).zip(scales[1])
        {
            let scaled = apply_scale(x - i64::from(ends.input_zp), multiplier, shift, false);
            let moved = scaled + i64::from(ends.output_zp);
            bits |= (scaled + HALF) | (moved + HALF);
            *to = (moved as i32).max(ends.min).min(ends.max);
        }
        bits >> 32 == 0
    }
    let is_uniform = channels.len() == 1;
    let len = if is_uniform { 8 * MAX_LANES } else { channels.len().next_multiple_of(MAX_LANES) };
    let padded = (0..len).map(|c| channels[c.min(channels.len() - 1)]);
    let (multipliers, shifts): (Vec<i64>, Vec<i64>) = padded.unzip();
    Box::new(move |tile: &Tile, operands, to| {
        let (column, pitch) = if is_uniform { (0, len) } else { (tile.column, tile.pitch()) };
        let scales = [&multipliers[column..], &shifts[column..]];
        let (from, to): (&[i64], &mut [i32]) = (cast_slice(operands[0]), cast_slice_mut(to));
        holds_outside_padding(tile, &mut |lanes| {
            let rows = from[lanes.start..].chunks(pitch).zip(to[lanes].chunks_mut(pitch));
            with_simd!(isa, _ => {
                let mut holds = true;
                for (from, to) in rows {
                    holds &= row(scales, ends, from, to);
                }
                holds
            })
        })
    })
}
