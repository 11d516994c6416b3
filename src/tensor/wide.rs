//! Elements as numbers. Operators compute on `i64` and `f64`, which hold every narrower value,
//! so each is written once and not once for each type.

use std::sync::OnceLock;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ndarray::ArrayD;

use super::storage::check_count;
use super::{Class, DType, Tensor, index_of};
use crate::error::{Error, Result};

/// The canonical NaNs. Hosts differ in the sign and payload of those that they compute.
pub(crate) const NAN_32: u32 = 0x7fc0_0000;
pub(crate) const NAN_64: u64 = 0x7ff8 << 48;

/// `i64` or `f64`: a type that elements widen to, and narrow from.
pub(crate) trait Wide: Copy + Default + PartialOrd + std::fmt::Display {
    /// Widens stored elements. Block-scaled values are multiplied by their scales.
    fn decode(dtype: DType, stored: &[u8], values: &mut [Self]);

    /// Narrows to a type that is not block-scaled. Integers keep their low bits, floats are
    /// rounded to the nearest, and NaNs become canonical.
    fn encode(dtype: DType, values: &[Self], stored: &mut [u8]);
}

#[inline]
fn convert<A: Copy, B>(from: &[A], to: &mut [B], f: impl Fn(A) -> B) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = f(from);
    }
}

#[inline]
fn read<S: Pod, W>(stored: &[u8], values: &mut [W], f: impl Fn(S) -> W) {
    convert(cast_slice(stored), values, f);
}

#[inline]
fn write<W: Copy, S: Pod>(values: &[W], stored: &mut [u8], f: impl Fn(W) -> S) {
    convert(values, cast_slice_mut(stored), f);
}

fn decode_ints<W>(dtype: DType, stored: &[u8], values: &mut [W], f: impl Fn(i64) -> W) {
    match dtype.width() {
        1 => read(stored, values, |x: i8| f(x.into())),
        2 => read(stored, values, |x: i16| f(x.into())),
        4 => read(stored, values, |x: i32| f(x.into())),
        _ => read(stored, values, f),
    }
}

/// The value of each code of a float that is stored in one byte.
fn byte_values(dtype: DType) -> &'static [f64; 256] {
    static TABLES: [OnceLock<[f64; 256]>; DType::ALL.len()] = [const { OnceLock::new() }; _];
    let format = dtype.float_format().expect("the type is a float");
    TABLES[dtype as usize].get_or_init(|| std::array::from_fn(|code| format.decode(code as u32)))
}

fn decode_floats<W>(dtype: DType, stored: &[u8], values: &mut [W], f: impl Fn(f64) -> W) {
    let Some(format) = dtype.float_format() else {
        return decode_ints(dtype, stored, values, |x| f(x as f64));
    };
    match (dtype.class(), dtype.width()) {
        (Class::Block(value_type), 2) => {
            let (of_value, of_scale) = (byte_values(value_type), byte_values(DType::Fp8UE8M0));
            read(stored, values, |[value, scale]: [u8; 2]| {
                f(of_value[usize::from(value)] * of_scale[usize::from(scale)])
            });
        }
        (Class::Block(_), _) => read(stored, values, |[value, scale]: [f64; 2]| f(value * scale)),
        (_, 1) => {
            let of_code = byte_values(dtype);
            read(stored, values, |code: u8| f(of_code[usize::from(code)]));
        }
        (_, 2) => read(stored, values, |code: u16| f(format.decode(code.into()))),
        (_, 4) => read(stored, values, |x: f32| f(x.into())),
        _ => read(stored, values, f),
    }
}

fn encode_ints<W: Copy>(dtype: DType, values: &[W], stored: &mut [u8], f: impl Fn(W) -> i64) {
    match dtype.width() {
        1 if dtype == DType::Bool => write(values, stored, |x| u8::from(f(x) != 0)),
        1 => write(values, stored, |x| f(x) as i8),
        2 => write(values, stored, |x| f(x) as i16),
        4 => write(values, stored, |x| f(x) as i32),
        _ => write(values, stored, f),
    }
}

fn encode_floats<W: Copy>(dtype: DType, values: &[W], stored: &mut [u8], f: impl Fn(W) -> f64) {
    debug_assert!(dtype.block_values().is_none());
    let Some(format) = dtype.float_format() else {
        return encode_ints(dtype, values, stored, |x| f(x) as i64);
    };
    match dtype.width() {
        1 => write(values, stored, |x| format.encode(f(x)) as u8),
        2 => write(values, stored, |x| format.encode(f(x)) as u16),
        4 => {
            write(values, stored, |x| if f(x).is_nan() { NAN_32 } else { (f(x) as f32).to_bits() })
        }
        _ => write(values, stored, |x| if f(x).is_nan() { NAN_64 } else { f(x).to_bits() }),
    }
}

impl Wide for i64 {
    fn decode(dtype: DType, stored: &[u8], values: &mut [Self]) {
        if dtype.is_float() {
            decode_floats(dtype, stored, values, |x| x as i64);
        } else {
            decode_ints(dtype, stored, values, |x| x);
        }
    }

    fn encode(dtype: DType, values: &[Self], stored: &mut [u8]) {
        if dtype.is_float() {
            encode_floats(dtype, values, stored, |x| x as f64);
        } else {
            encode_ints(dtype, values, stored, |x| x);
        }
    }
}

impl Wide for f64 {
    fn decode(dtype: DType, stored: &[u8], values: &mut [Self]) {
        decode_floats(dtype, stored, values, |x| x);
    }

    fn encode(dtype: DType, values: &[Self], stored: &mut [u8]) {
        encode_floats(dtype, values, stored, |x| x);
    }
}

impl Tensor {
    /// A tensor of the values of `dtype` that are nearest to `values`. For a block-scaled type,
    /// the scales are chosen as CAST chooses them.
    ///
    /// # Errors
    /// [`Error::Input`] if the number of values is wrong, or `dtype` is no floating-point type.
    pub fn from_f64(dtype: DType, shape: &[usize], values: &[f64]) -> Result<Self> {
        check_count(shape, values.len())?;
        match dtype.class() {
            Class::Float(_) => Ok(Self::narrowed(dtype, shape, values)),
            Class::Block(value_type) => {
                let wide = Self::narrowed(DType::Fp64, shape, values);
                let (values, scales) = wide.split_into_blocks(value_type)?;
                Self::block_scaled(&values.converted(value_type), &scales.converted(dtype.scales()))
            }
            _ => Err(Error::Input(format!("{dtype} is no floating-point type"))),
        }
    }

    /// A tensor of integers, Booleans or shape entries.
    ///
    /// # Errors
    /// [`Error::Input`] if the number of values is wrong, or one is not of the type.
    pub fn from_i64(dtype: DType, shape: &[usize], values: &[i64]) -> Result<Self> {
        check_count(shape, values.len())?;
        let range = match dtype.class() {
            Class::Bool => 0..=1,
            Class::Int => dtype.int_range(),
            _ => return Err(Error::Input(format!("{dtype} is no integer type"))),
        };
        if let Some(offset) = values.iter().position(|value| !range.contains(value)) {
            let (value, index) = (values[offset], index_of(shape, offset));
            return Err(Error::Input(format!("{value} at {index:?} is no {dtype} value")));
        }
        Ok(Self::narrowed(dtype, shape, values))
    }

    /// The values as `f64`, which is exact but for the largest 64-bit integers.
    pub fn to_f64(&self) -> ArrayD<f64> {
        self.widened()
    }

    /// The values as `i64`. Floats are truncated.
    pub fn to_i64(&self) -> ArrayD<i64> {
        self.widened()
    }

    /// Whether no element is a NaN or an infinity.
    pub(crate) fn is_finite(&self) -> bool {
        !self.dtype().is_float() || self.to_vec::<f64>().iter().all(|x| x.is_finite())
    }

    pub(crate) fn widened<W: Wide>(&self) -> ArrayD<W> {
        ArrayD::from_shape_vec(self.shape(), self.to_vec()).expect("a tensor fills its shape")
    }

    /// The values in row-major order.
    pub(crate) fn to_vec<W: Wide>(&self) -> Vec<W> {
        super::memory::expect(self.len() * size_of::<W>());
        let mut values = vec![W::default(); self.len()];
        self.decode_at(0, &mut values);
        values
    }

    /// Fills `values` with those from `offset` on.
    pub(crate) fn decode_at<W: Wide>(&self, offset: usize, values: &mut [W]) {
        W::decode(self.dtype(), &self.bytes()[offset * self.dtype().width()..], values);
    }

    /// The value at `offset` in row-major order.
    pub(crate) fn at<W: Wide>(&self, offset: usize) -> W {
        let mut value = [W::default()];
        self.decode_at(offset, &mut value);
        value[0]
    }

    pub(crate) fn narrowed<W: Wide>(dtype: DType, shape: &[usize], values: &[W]) -> Self {
        Self::filled(dtype, shape, |stored| W::encode(dtype, values, stored))
    }

    /// The nearest values in a floating-point type that is not block-scaled.
    pub(crate) fn converted(&self, dtype: DType) -> Self {
        if self.dtype() == dtype { self.clone() } else { self.mapped(dtype, |value| value) }
    }

    /// `f` of each value, [narrowed](Wide::encode) to a type that is not block-scaled.
    pub(crate) fn mapped(&self, dtype: DType, f: impl Fn(f64) -> f64) -> Self {
        const CHUNK: usize = 1024;
        let mut values = vec![0.0_f64; CHUNK.min(self.len())];
        Self::filled(dtype, self.shape(), |stored| {
            for (i, stored) in stored.chunks_mut(CHUNK * dtype.width()).enumerate() {
                self.decode_at(i * CHUNK, &mut values);
                values.iter_mut().for_each(|value| *value = f(*value));
                f64::encode(dtype, &values, stored);
            }
        })
    }

    /// The tensor of type `dtype` that [`to_precise`](Self::to_precise) made this from.
    pub(crate) fn restored(&self, dtype: DType) -> Result<Self> {
        match self.values_and_scales().zip(dtype.block_values()) {
            Some(((values, scales), value_type)) => {
                Self::block_scaled(&values.converted(value_type), &scales.converted(dtype.scales()))
            }
            None => Ok(self.converted(dtype)),
        }
    }

    /// The same values in the type that precise mode uses for them.
    pub(crate) fn to_precise(&self) -> Self {
        if self.dtype() == self.dtype().precise() {
            return self.clone();
        }
        match self.values_and_scales() {
            Some((values, scales)) => {
                Self::join_blocks(DType::BlockFp64, &values.to_precise(), &scales.to_precise())
            }
            None => self.converted(self.dtype().precise()),
        }
    }
}
