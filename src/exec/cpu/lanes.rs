//! Moving elements between tensors and the types in which kernels compute.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::half::{decode_bf16, decode_fp16, encode_bf16, encode_fp16};
use super::memory::Disjoint;
use super::simd::{Isa, with_simd};
use crate::tensor::{Class, DType, NAN_32, NAN_64, Tensor, Wide, by_width};

/// A type in which kernels hold values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lane {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Lane {
    /// The lanes for elementwise work on a type, if there are any.
    pub fn of(dtype: DType) -> Option<Self> {
        match (dtype, dtype.class()) {
            (DType::Fp64, _) => Some(Self::F64),
            (_, Class::Float(_)) => Some(Self::F32),
            (DType::Int48, _) => Some(Self::I64),
            (DType::Bool | DType::Int8 | DType::Int16 | DType::Int32, _) => Some(Self::I32),
            _ => None,
        }
    }

    /// The tensor type that has the same layout in memory as these lanes.
    pub fn dtype(self) -> DType {
        match self {
            Self::I8 => DType::Int8,
            Self::I16 => DType::Int16,
            Self::I32 => DType::Int32,
            Self::I64 => DType::Int48,
            Self::F32 => DType::Fp32,
            Self::F64 => DType::Fp64,
        }
    }

    pub fn width(self) -> usize {
        self.dtype().width()
    }
}

/// Rows of equal length that lie anywhere in a tensor, and `pitch` lanes apart in a kernel's buffer.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    /// The offset of each row's first element in the tensor.
    pub starts: &'a [usize],
    pub len: usize,
    pub pitch: usize,
}

/// A tensor as a source of lanes.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    dtype: DType,
    bytes: &'a [u8],
    lane: Lane,
    /// Subtracted from 8-bit integers.
    zero_point: i32,
}

impl<'a> Reader<'a> {
    /// Integers must fit in the lanes, and floats are rounded to them.
    pub fn new(tensor: &'a Tensor, lane: Lane, zero_point: i32) -> Self {
        Self { dtype: tensor.dtype(), bytes: tensor.bytes(), lane, zero_point }
    }

    /// The tensor's own bytes, if they need no conversion to be read as lanes.
    pub fn in_place(&self) -> Option<&'a [u8]> {
        let stored = if self.dtype == DType::Int4 { DType::Int8 } else { self.dtype };
        (stored == self.lane.dtype() && self.zero_point == 0).then_some(self.bytes)
    }

    pub fn lane(&self) -> Lane {
        self.lane
    }

    /// Writes `len` neighbouring elements to the start of `to`.
    pub fn read_run(&self, isa: Isa, start: usize, len: usize, to: &mut [u8]) {
        self.read(isa, Rows { starts: &[start], len, pitch: len }, to);
    }

    /// Writes the elements at `base` plus each of `offsets` to the start of `to`.
    pub fn gather(&self, isa: Isa, base: usize, offsets: &[usize], to: &mut [u8]) {
        const BATCH: usize = 128;
        let pick = |offsets: &[usize], to: &mut [u8]| {
            by_width!(self.dtype, T => {
                let (from, to): (&[T], &mut [T]) = (&cast_slice(self.bytes)[base..], cast_slice_mut(to));
                to.iter_mut().zip(offsets).for_each(|(to, &offset)| *to = from[offset]);
            });
        };
        if self.in_place().is_some() {
            return pick(offsets, to);
        }
        let mut stored = [0_u64; BATCH];
        for (offsets, to) in offsets.chunks(BATCH).zip(to.chunks_mut(BATCH * self.lane.width())) {
            pick(offsets, cast_slice_mut(&mut stored));
            Reader { bytes: cast_slice(&stored), ..*self }.read_run(isa, 0, offsets.len(), to);
        }
    }

    /// Fills `to` with neighbouring rows of `len` elements from offset `start` on.
    pub fn read_padded(&self, isa: Isa, start: usize, len: usize, pitch: usize, to: &mut [u8]) {
        const BATCH: usize = 64;
        let width = self.lane.width();
        if len == pitch {
            return self.read_run(isa, start, to.len() / width, to);
        }
        // The colours of an image, for an int8 convolution.
        if let (Some(bytes), [1, 3, 4]) = (self.in_place(), [width, len, pitch]) {
            let (from, to) = (bytes[start..].as_chunks().0, to.as_chunks_mut().0);
            return with_simd!(isa, _ => for (to, &[a, b, c]) in to.iter_mut().zip(from) {
                *to = [a, b, c, 0];
            });
        }
        for (batch, to) in to.chunks_mut(BATCH * pitch * width).enumerate() {
            let starts: [_; BATCH] = std::array::from_fn(|i| start + (batch * BATCH + i) * len);
            self.read(isa, Rows { starts: &starts[..to.len() / (pitch * width)], len, pitch }, to);
        }
    }

    /// Writes `rows` to the start of `to`, with zeros between them.
    pub fn read(&self, isa: Isa, rows: Rows, to: &mut [u8]) {
        let to = &mut to[..rows.starts.len() * rows.pitch * self.lane.width()];
        if rows.len < rows.pitch {
            to.fill(0);
        }
        let (from, zero_point) = (self.bytes, self.zero_point);
        let centred = move |x: i8| i32::from(x) - zero_point;
        match (self.dtype, self.lane) {
            (DType::Int4 | DType::Int8, Lane::I8) => widen(isa, from, rows, to, |x: i8| x),
            (DType::Int4 | DType::Int8, Lane::I16) => {
                widen(isa, from, rows, to, move |x| centred(x) as i16);
            }
            (DType::Bool | DType::Int8, Lane::I32) => widen(isa, from, rows, to, centred),
            (DType::Int8, Lane::F64) => widen(isa, from, rows, to, move |x| f64::from(centred(x))),
            (DType::Int16, Lane::I16) => widen(isa, from, rows, to, |x: i16| x),
            (DType::Int16, Lane::I32) => widen(isa, from, rows, to, |x: i16| i32::from(x)),
            (DType::Int32, Lane::I32) | (DType::Fp32, Lane::F32) => {
                widen(isa, from, rows, to, |x: u32| x);
            }
            (DType::Int48, Lane::I64) | (DType::Fp64, Lane::F64) => {
                widen(isa, from, rows, to, |x: u64| x);
            }
            (DType::Fp16, Lane::F32) => widen(isa, from, rows, to, decode_fp16),
            (DType::Bf16, Lane::F32) => widen(isa, from, rows, to, decode_bf16),
            (DType::Fp32, Lane::F64) => widen(isa, from, rows, to, |x: f32| f64::from(x)),
            _ => self.decode(rows, to),
        }
    }

    /// [`read`](Self::read) into floats, for the rarer types.
    fn decode(&self, rows: Rows, to: &mut [u8]) {
        let (mut values, width) = ([0.0; 256], self.lane.width());
        for (&start, to) in rows.starts.iter().zip(to.chunks_mut(rows.pitch * width)) {
            for (i, to) in to[..rows.len * width].chunks_mut(values.len() * width).enumerate() {
                let from = &self.bytes[(start + i * values.len()) * self.dtype.width()..];
                let values = &mut values[..to.len() / width];
                f64::decode(self.dtype, from, values);
                f64::encode(self.lane.dtype(), values, to);
            }
        }
    }
}

/// Stores lanes that hold values of `dtype`. NaNs become canonical.
///
/// # Safety
/// No other thread may be using these rows of `to`.
pub(super) unsafe fn write(isa: Isa, dtype: DType, from: &[u8], rows: Rows, to: &Disjoint) {
    let f32_bits = |x: f32| if x.is_nan() { NAN_32 } else { x.to_bits() };
    let f64_bits = |x: f64| if x.is_nan() { NAN_64 } else { x.to_bits() };
    // SAFETY: the caller has exclusive access to the rows.
    unsafe {
        match (dtype, dtype.float_format()) {
            (DType::Bool | DType::Int8, _) => narrow(isa, from, rows, to, |x: i32| x as i8),
            (DType::Int16, _) => narrow(isa, from, rows, to, |x: i32| x as i16),
            (DType::Int32, _) => narrow(isa, from, rows, to, |x: i32| x),
            (DType::Fp16, _) => narrow(isa, from, rows, to, encode_fp16),
            (DType::Bf16, _) => narrow(isa, from, rows, to, encode_bf16),
            (DType::Fp32, _) => narrow(isa, from, rows, to, f32_bits),
            (DType::Fp64, _) => narrow(isa, from, rows, to, f64_bits),
            (_, Some(format)) => {
                narrow(isa, from, rows, to, |x: f32| format.encode(x.into()) as u8)
            }
            (_, None) => narrow(isa, from, rows, to, |x: i64| x),
        }
    }
}

fn widen<A: Pod, B: Pod>(isa: Isa, from: &[u8], rows: Rows, to: &mut [u8], f: impl Fn(A) -> B) {
    let (from, to): (&[A], &mut [B]) = (cast_slice(from), cast_slice_mut(to));
    with_simd!(isa, _ => {
        for (row, &start) in rows.starts.iter().enumerate() {
            convert(&from[start..][..rows.len], &mut to[row * rows.pitch..][..rows.len], &f);
        }
    });
}

/// # Safety
/// As for [`write`].
unsafe fn narrow<A: Pod, B: Pod>(
    isa: Isa,
    from: &[u8],
    rows: Rows,
    to: &Disjoint,
    f: impl Fn(A) -> B,
) {
    let from: &[A] = cast_slice(from);
    with_simd!(isa, _ => {
        for (row, &start) in rows.starts.iter().enumerate() {
            // SAFETY: the caller has exclusive access to the rows.
            let to = unsafe { to.part(start, rows.len) };
            convert(&from[row * rows.pitch..][..rows.len], to, &f);
        }
    });
}

/// Converts a row in small fixed groups. Most rows are too short for the compiler's unrolled loop.
#[inline(always)]
fn convert<A: Pod, B: Pod>(from: &[A], to: &mut [B], f: &impl Fn(A) -> B) {
    let (from, to) = convert_groups::<16, _, _>(from, to, f);
    let (from, to) = convert_groups::<8, _, _>(from, to, f);
    convert_groups::<1, _, _>(from, to, f);
}

/// Converts whole groups of `N`, and returns what is left.
#[inline(always)]
fn convert_groups<'a, const N: usize, A: Pod, B: Pod>(
    from: &'a [A],
    to: &'a mut [B],
    f: &impl Fn(A) -> B,
) -> (&'a [A], &'a mut [B]) {
    let ((groups, rest), (targets, remaining)) = (from.as_chunks::<N>(), to.as_chunks_mut::<N>());
    for (&group, target) in groups.iter().zip(targets) {
        let mut converted = [B::zeroed(); N];
        for i in 0..N {
            converted[i] = f(group[i]);
        }
        *target = converted;
        // Keeps the compiler from vectorising across groups, with gathers, instead of within them.
        std::hint::black_box(());
    }
    (rest, remaining)
}
