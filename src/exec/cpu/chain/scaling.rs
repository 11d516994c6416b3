//! Multiplying int32 lanes by a 32-bit multiplier, with a rounding shift.
//!
//! A value must fit in `shift` bits. So if the shift is below 32, the value can be moved left by
//! `32 - shift` and the shift made 32. Every result then comes from the upper half of the 64-bit
//! product. That cannot overflow, so the only check is that the move loses no bits. With a shift of
//! 33 or more and no DOUBLE_ROUND, even the rounding needs only the upper half.
#![allow(clippy::needless_range_loop, reason = "indices that unroll keep vectors in registers")]

use std::sync::Arc;

use bytemuck::cast_slice_mut;

use super::sweep::LINE_VECTORS;
use crate::exec::cpu::memory::AlignedBytes;
use crate::exec::cpu::simd::{MAX_LANES, Simd, unrolled};

/// The constants of a RESCALE: for each [`Part`] that it needs, a row with a lane for each channel.
/// If all channels have the same, a row is as long as the longest block of a sweep.
#[derive(Clone)]
pub(super) struct Scaling {
    rows: Arc<AlignedBytes>,
    row_len: usize,
    is_per_channel: bool,
}

#[derive(Clone, Copy)]
enum Part {
    Multiplier,
    /// What is added to the upper half of the product, and how far that is then shifted right.
    RoundHigh,
    Right,
    /// How far the value is shifted left. Only [`Scaling::apply_fully`] needs this and the rest.
    Left,
    /// What rounding adds to the lower half, in units of 2^30.
    RoundLow,
    /// All ones where DOUBLE_ROUND moves the lower half by another 2^30, away from zero.
    Doubles,
}

impl Scaling {
    /// For [`apply`](Self::apply). `channels` has the multipliers, and shifts of 33 or more. The
    /// `addend` is added to each result, and must fit in 30 bits when it is not yet shifted right.
    pub fn new(channels: &[(i64, i64)], addend: i32) -> Self {
        Self::with_parts::<3>(channels, |multiplier, shift| upper_parts(multiplier, shift, addend))
    }

    /// For [`apply_fully`](Self::apply_fully), with any shifts.
    pub fn full(channels: &[(i64, i64)], addend: i32, double_round: bool) -> Self {
        Self::with_parts::<6>(channels, |multiplier, shift| {
            let [multiplier, round_high, right] = upper_parts(multiplier, shift, addend);
            let (left, round_low) = ((32 - shift).max(0), if shift > 32 { 0 } else { 2 });
            [multiplier, round_high, right, left, round_low, -i32::from(double_round && shift > 31)]
        })
    }

    fn with_parts<const N: usize>(
        channels: &[(i64, i64)],
        parts_of: impl Fn(i32, i32) -> [i32; N],
    ) -> Self {
        let is_per_channel = channels.len() > 1;
        let row_len = match is_per_channel {
            true => channels.len().next_multiple_of(MAX_LANES),
            false => LINE_VECTORS * MAX_LANES,
        };
        let mut rows = AlignedBytes::zeroed(4 * N * row_len);
        let lanes: &mut [i32] = cast_slice_mut(&mut rows);
        for (channel, &(multiplier, shift)) in channels.iter().enumerate() {
            for (part, value) in parts_of(multiplier as i32, shift as i32).into_iter().enumerate() {
                lanes[part * row_len + channel] = value;
            }
        }
        for row in lanes.chunks_mut(row_len) {
            let last = row[channels.len() - 1];
            row[channels.len()..].fill(last);
        }
        Self { rows: Arc::new(rows), row_len, is_per_channel }
    }

    pub fn is_per_channel(&self) -> bool {
        self.is_per_channel
    }

    /// The bytes of a part for `V` vectors from `channel` on.
    #[inline(always)]
    fn part<S: Simd, const V: usize>(&self, part: Part, channel: usize) -> &[u8] {
        let first = part as usize * self.row_len + if self.is_per_channel { channel } else { 0 };
        &self.rows[4 * first..][..4 * V * S::LANES]
    }

    /// Scales rows of vectors, the first of which starts at `channel`.
    #[inline(always)]
    pub fn apply<S: Simd, const R: usize, const V: usize>(
        &self,
        s: S,
        channel: usize,
        values: &mut [[S::Vector; V]; R],
    ) {
        let multipliers = self.part::<S, V>(Part::Multiplier, channel);
        let rounds = self.part::<S, V>(Part::RoundHigh, channel);
        let rights = self.part::<S, V>(Part::Right, channel);
        unrolled!(for v in 0..V {
            let at = 4 * v * S::LANES;
            let (multiplier, round, right) =
                (s.load(&multipliers[at..]), s.load(&rounds[at..]), s.load(&rights[at..]));
            for r in 0..R {
                let high = s.mul_high(values[r][v], multiplier);
                values[r][v] = s.shift_right(s.add(high, round), right);
            }
        });
    }

    /// Like [`apply`](Self::apply). Returns the bits that were lost, which break a rule.
    #[inline(always)]
    pub fn apply_fully<S: Simd, const R: usize, const V: usize>(
        &self,
        s: S,
        channel: usize,
        values: &mut [[S::Vector; V]; R],
    ) -> S::Vector {
        let mut lost = s.splat(0);
        unrolled!(for v in 0..V {
            let channel = channel + v * S::LANES;
            let multiplier = s.load(self.part::<S, 1>(Part::Multiplier, channel));
            let round_high = s.load(self.part::<S, 1>(Part::RoundHigh, channel));
            let right = s.load(self.part::<S, 1>(Part::Right, channel));
            let left = s.load(self.part::<S, 1>(Part::Left, channel));
            let round_low = s.load(self.part::<S, 1>(Part::RoundLow, channel));
            let doubles = s.load(self.part::<S, 1>(Part::Doubles, channel));
            unrolled!(for r in 0..R {
                let value = s.shift_left(values[r][v], left);
                lost = s.or(lost, s.xor(s.shift_right(value, left), values[r][v]));
                let sign = s.or(s.shift_right(value, s.splat(31)), s.splat(1));
                let low = s.shift_right_unsigned(s.mul_low(value, multiplier), s.splat(30));
                let low = s.add(low, s.add(round_low, s.and(sign, doubles)));
                let round = s.add(round_high, s.shift_right(low, s.splat(2)));
                values[r][v] = s.shift_right(s.add(s.mul_high(value, multiplier), round), right);
            });
        });
        lost
    }
}

fn upper_parts(multiplier: i32, shift: i32, addend: i32) -> [i32; 3] {
    let right = (shift - 32).max(0);
    [multiplier, (1 << right >> 1) + (addend << right), right]
}
