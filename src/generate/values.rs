//! The elements of operands: ordinary ones, and those at which back ends go wrong.

use std::ops::RangeInclusive;

use super::rng::Random;
use crate::numeric::{FloatFormat, exp2};
use crate::ops::spec::types::Combination;
use crate::tensor::{DType, Tensor, element_count};

/// The ordinary values of an operand: `ints` if it has an integer type, and otherwise `floats`.
#[derive(Clone, Debug)]
pub(super) struct Domain {
    /// Narrowed to the type's own range.
    pub ints: RangeInclusive<i64>,
    pub floats: Floats,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Floats {
    /// Of either sign, with a binary exponent between these two.
    Signed(i32, i32),
    /// Likewise, above zero.
    Positive(i32, i32),
    /// Whole numbers between these two, whose sums are the same in any order.
    Whole(i64, i64),
}

impl Domain {
    pub const ANY: Self = Self { ints: i64::MIN..=i64::MAX, floats: Floats::Signed(-3, 4) };

    pub const fn ints(ints: RangeInclusive<i64>) -> Self {
        Self { ints, floats: Self::ANY.floats }
    }

    /// The integers whose magnitude is below `2^bits`.
    pub const fn bits(bits: u32) -> Self {
        let most = i64::MAX >> (63 - bits);
        Self::ints(-most..=most)
    }

    pub const fn or(self, floats: Floats) -> Self {
        Self { floats, ..self }
    }

    /// The least and the greatest integer.
    pub fn limits(&self, dtype: DType) -> (i64, i64) {
        let (least, most) = match dtype {
            DType::Bool => (0, 1),
            // TOSA's int4 is symmetric.
            DType::Int4 => (-7, 7),
            _ => dtype.int_range().into_inner(),
        };
        (least.max(*self.ints.start()), most.min(*self.ints.end()))
    }
}

/// An element of any type: no one Rust type holds both an int64 and an fp32.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Scalar {
    Int(i64),
    Float(f64),
}

impl Scalar {
    pub fn int(self) -> i64 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i64,
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

/// The tensor whose element at each offset is `element` of it, rounded to the type.
pub(super) fn tensor(
    dtype: DType,
    shape: &[usize],
    element: &mut dyn FnMut(usize) -> Scalar,
) -> Tensor {
    let numbers = (0..element_count(shape)).map(element);
    if dtype.is_float() {
        let values: Vec<f64> = numbers.map(Scalar::float).collect();
        Tensor::from_f64(dtype, shape, &values).expect("block-scaled shapes have whole blocks")
    } else {
        Tensor::narrowed(dtype, shape, &numbers.map(Scalar::int).collect::<Vec<_>>())
    }
}

/// A tensor of rank 1.
pub(super) fn list(dtype: DType, entries: &[i64]) -> Tensor {
    tensor(dtype, &[entries.len()], &mut |i| Scalar::Int(entries[i]))
}

/// The special values of a type within a domain, the most troublesome first.
pub(super) fn specials(dtype: DType, domain: &Domain) -> Vec<Scalar> {
    if let Some(format) = dtype.float_format() {
        return special_floats(dtype, format).into_iter().map(Scalar::Float).collect();
    }
    let (least, most) = domain.limits(dtype);
    let mut values = vec![least, most, 0, 1, -1, 2, -2, 3, least.saturating_add(1), most - 1];
    for power in [7, 8, 15, 16, 24, 31, 32].map(|bits| 1_i64 << bits) {
        values.extend([power - 1, power + 1, power, -power]);
    }
    let mut seen = std::collections::HashSet::new();
    values.retain(|&value| (least..=most).contains(&value) && seen.insert(value));
    values.into_iter().map(Scalar::Int).collect()
}

fn special_floats(dtype: DType, format: &FloatFormat) -> Vec<f64> {
    let (most, normal) = (format.normal_max, format.normal_min());
    if dtype == DType::Fp8UE8M0 {
        return vec![most, normal, 1.0];
    }
    let mut magnitudes = vec![0.0, most, 1.0, normal, format.ulp(normal), 0.5, 1.5, 2.5];
    magnitudes.extend([1.0 + format.ulp(1.0), format.ulp(1.0) / 2.0]);
    // In a block-scaled type, one NaN or infinity would wipe out the other values of its block.
    let is_plain = dtype.block_values().is_none();
    let infinity = (is_plain && format.has_infinity()).then_some(f64::INFINITY);
    let signed = infinity.into_iter().chain(magnitudes).flat_map(|x| [-x, x]);
    (is_plain && format.has_nan()).then_some(f64::NAN).into_iter().chain(signed).collect()
}

impl Random {
    /// An ordinary value. Half of the wide integers are spread evenly over the magnitudes.
    pub fn number(&mut self, dtype: DType, domain: &Domain) -> Scalar {
        if !dtype.is_float() {
            let (least, most) = domain.limits(dtype);
            let value = self.int(least..=most);
            let is_spread = dtype.bits() > 8 && self.one_in(2);
            let shift =
                if is_spread { self.below((value.unsigned_abs() | 1).ilog2() as usize) } else { 0 };
            return Scalar::Int((value >> shift).clamp(least, most));
        }
        let mut magnitude = |least: i32, most: i32| {
            (1.0 + self.fraction()) * exp2(self.int(least.into()..=most.into()) as i32)
        };
        Scalar::Float(match domain.floats {
            _ if dtype == DType::Fp8UE8M0 => exp2(self.int(-2..=2) as i32),
            Floats::Signed(least, most) => magnitude(least, most) * self.pick(&[-1.0, 1.0]),
            Floats::Positive(least, most) => magnitude(least, most),
            Floats::Whole(least, most) => self.int(least..=most) as f64,
        })
    }

    /// A tensor of special values, in which each column (position on the last axis) draws from a
    /// short list of its own. The first columns each have one special value, the next pair each
    /// with the most troublesome one, and the rest mix values at random. So a reduction or a pool
    /// over the other axes meets every case.
    pub fn palettes(&mut self, dtype: DType, shape: &[usize], domain: &Domain) -> Tensor {
        let all = specials(dtype, domain);
        let columns = *shape.last().unwrap_or(&1);
        let palette = |column: usize| match column / all.len() {
            0 => vec![all[column]],
            1 => vec![all[0], all[column % all.len()]],
            _ => vec![self.pick(&all), self.pick(&all), self.number(dtype, domain)],
        };
        let palettes: Vec<_> = (0..columns).map(palette).collect();
        tensor(dtype, shape, &mut |i| self.pick(&palettes[i % columns]))
    }

    /// Every value of a type of up to 16 bits. For a wider one, the special values and then a
    /// sample of all magnitudes, many of them at or beside a tie of some narrower type.
    pub fn sweep(&mut self, dtype: DType, domain: &Domain) -> Vec<Scalar> {
        const SAMPLE: usize = 4000;
        let mut values = specials(dtype, domain);
        match (dtype.float_format(), dtype.bits()) {
            (Some(format), bits @ ..=16) => {
                values.extend((0..1 << bits).map(|code| Scalar::Float(format.decode(code))));
            }
            (Some(_), _) => values.extend((0..SAMPLE).map(|i| {
                let exponent = if i % 4 == 0 { self.int(-149..=127) } else { self.int(-26..=33) };
                let fraction = self.near_tie(24) as f64 * self.pick(&[-1.0, 1.0]);
                Scalar::Float(fraction * exp2(exponent as i32 - 23))
            })),
            (None, ..=16) => {
                let (least, most) = domain.limits(dtype);
                values.extend((least..=most).map(Scalar::Int));
            }
            (None, bits) => values.extend((0..SAMPLE).map(|_| {
                let ((least, most), width) =
                    (domain.limits(dtype), self.size(2..=bits as usize - 1));
                Scalar::Int((self.near_tie(width) * self.pick(&[-1, 1])).clamp(least, most))
            })),
        }
        values
    }

    /// A number of `width` bits that ends in a 1 and then zeros, so is a tie when rounded at that
    /// bit, or a neighbour of such a number.
    fn near_tie(&mut self, width: usize) -> i64 {
        let value = (self.bits() | 1 << 63) >> (64 - width);
        let zeros = self.below(width);
        ((value >> zeros | 1) << zeros) as i64 - self.pick(&[0, 0, 1, -i64::from(zeros > 0)])
    }
}

/// Whether a tensor has more distinct values than saturation alone would give it.
pub(super) fn is_varied(tensor: &Tensor, types: &Combination) -> bool {
    let has_bool = types.contains(&Some(DType::Bool)) || tensor.dtype() == DType::Bool;
    let needed = if has_bool { 2 } else { 3 }.min(tensor.len().div_ceil(4));
    let mut seen: Vec<&[u8]> = Vec::new();
    for element in tensor.bytes().chunks(tensor.dtype().width()) {
        if seen.len() < needed && !seen.contains(&element) {
            seen.push(element);
        }
    }
    seen.len() >= needed
}
