//! The micro-kernel: a few rows of sums for a strip of columns, held in registers.
//!
//! Each lane is one output, and adds its products one after another. So every sum has the
//! pseudocode's order. The multiply and the add are never fused, so each of them rounds.

use crate::exec::cpu::lanes::Lane;
use crate::exec::cpu::simd::{Isa, Simd, match_simd};

/// The most rows that are summed at once.
pub(super) const BLOCK_ROWS: usize = 6;

/// The arithmetic of a sum of products.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sum {
    /// int32, from four int8 pairs at a time. In a depthwise sum, from one int8 input and an
    /// int16 weight.
    Int8,
    /// int32, from two int16 pairs at a time.
    Int16,
    Fp16,
    Bf16,
    Fp32,
    Fp64,
}

impl Sum {
    /// The lane type of the sums. One step reads a *unit* of each operand, as wide as this lane.
    pub fn lane(self) -> Lane {
        match self {
            Self::Int8 | Self::Int16 => Lane::I32,
            Self::Fp16 | Self::Bf16 | Self::Fp32 => Lane::F32,
            Self::Fp64 => Lane::F64,
        }
    }

    /// The most vectors in a strip: two for fp64, and where each step's rounding needs registers.
    pub fn strip_vectors(self, isa: Isa) -> usize {
        if matches!(self, Self::Fp16 | Self::Bf16 | Self::Fp64) {
            2
        } else {
            isa.facts().strip_vectors
        }
    }
}

/// Steps of a sum whose operands are evenly spaced.
#[derive(Clone, Copy)]
pub(super) struct StridedSteps {
    /// In bytes from the row's origin.
    pub input: usize,
    /// The first step's number among all those of the strip.
    pub step: usize,
    pub steps: usize,
}

/// The sums of one strip.
#[derive(Clone, Copy)]
pub(super) struct Strip<'a> {
    pub sum: Sum,
    /// Whether each column reads its own input channel, instead of all reading the same input.
    pub is_depthwise: bool,
    pub input: &'a [u8],
    /// Where each row's input starts, in bytes.
    pub origins: &'a [usize],
    /// The bytes from one step's input to the next.
    pub input_step: usize,
    pub runs: &'a [StridedSteps],
    /// For each step, `vectors` vectors of units.
    pub weights: &'a [u8],
    pub vectors: usize,
    /// Added to each row last, without rounding to a narrow type.
    pub addend: &'a [u8],
}

impl Strip<'_> {
    /// Writes the rows of sums `pitch` bytes apart.
    pub fn multiply(&self, isa: Isa, to: &mut [u8], pitch: usize) {
        match_simd!(isa, simd => self.multiply_with(simd, to, pitch));
    }

    fn multiply_with<S: Simd>(&self, simd: S, to: &mut [u8], pitch: usize) {
        match (self.sum, self.is_depthwise) {
            (Sum::Int8, false) if S::HAS_DOT_I8 => self.rows::<S, Int8, false>(simd, to, pitch),
            (Sum::Int8, _) => self.rows::<S, Int16, true>(simd, to, pitch),
            (Sum::Int16, _) => self.rows::<S, Int16, false>(simd, to, pitch),
            (Sum::Fp16, false) => self.rows::<S, Fp16, false>(simd, to, pitch),
            (Sum::Fp16, true) => self.rows::<S, Fp16, true>(simd, to, pitch),
            (Sum::Bf16, _) => self.rows::<S, Bf16, false>(simd, to, pitch),
            (Sum::Fp32, false) => self.rows::<S, Fp32, false>(simd, to, pitch),
            (Sum::Fp32, true) => self.rows::<S, Fp32, true>(simd, to, pitch),
            (Sum::Fp64, false) => self.rows::<S, Fp64, false>(simd, to, pitch),
            (Sum::Fp64, true) => self.rows::<S, Fp64, true>(simd, to, pitch),
        }
    }

    /// Splits the rows into blocks of about equal height.
    fn rows<S: Simd, A: Arithmetic, const DEPTHWISE: bool>(
        &self,
        s: S,
        to: &mut [u8],
        pitch: usize,
    ) {
        let (mut row, rows) = (0, self.origins.len());
        let strip_bytes = self.vectors * 4 * S::LANES;
        let read = if DEPTHWISE { strip_bytes / A::UNIT * A::DEPTHWISE_INPUT } else { A::UNIT };
        let last_origin = self.origins.iter().fold(0, |last, &origin| origin.max(last));
        for run in self.runs {
            let last = last_origin + run.input + (run.steps - 1) * self.input_step;
            assert!(last + read <= self.input.len());
            assert!((run.step + run.steps) * strip_bytes <= self.weights.len());
        }
        let most = if A::IS_TUNED && S::IS_TUNED { BLOCK_ROWS } else { 4 };
        while row < rows {
            let left = rows - row;
            let height = if left > 2 * most {
                most
            } else if left > most {
                left.div_ceil(2)
            } else {
                left
            };
            let (origins, to) = (&self.origins[row..][..height], &mut to[row * pitch..]);
            // SAFETY: the reads of every row were checked above.
            unsafe {
                match self.vectors {
                    1 => self.block::<S, A, DEPTHWISE, 1>(s, origins, to, pitch),
                    2 => self.block::<S, A, DEPTHWISE, 2>(s, origins, to, pitch),
                    4 if const { A::IS_TUNED && S::STRIP_VECTORS == 4 } => {
                        self.block::<S, A, DEPTHWISE, 4>(s, origins, to, pitch);
                    }
                    _ => unreachable!("no strip has this width"),
                }
            }
            row += height;
        }
    }

    /// # Safety
    /// As for [`Self::kernel`].
    #[inline(always)]
    unsafe fn block<S: Simd, A: Arithmetic, const DEPTHWISE: bool, const VECTORS: usize>(
        &self,
        s: S,
        origins: &[usize],
        to: &mut [u8],
        pitch: usize,
    ) {
        macro_rules! kernel {
            ($rows:literal) => {
                s.enable(
                    #[inline(always)]
                    // SAFETY: the caller's promise is the same.
                    move || unsafe {
                        self.kernel::<S, A, DEPTHWISE, $rows, VECTORS>(s, origins, to, pitch)
                    },
                )
            };
        }
        match origins.len() {
            1 => kernel!(1),
            5 if const { A::IS_TUNED && S::IS_TUNED } => kernel!(5),
            6 if const { A::IS_TUNED && S::IS_TUNED } => kernel!(6),
            _ => kernel!(4),
        }
    }

    /// Sums `ROWS` rows, and stores those that `origins` has.
    ///
    /// # Safety
    /// Every run must lie within the weights and, from each of `origins`, within the input.
    #[inline(always)]
    unsafe fn kernel<
        S: Simd,
        A: Arithmetic,
        const DEPTHWISE: bool,
        const ROWS: usize,
        const VECTORS: usize,
    >(
        &self,
        s: S,
        origins: &[usize],
        to: &mut [u8],
        pitch: usize,
    ) {
        let (bytes, input_step) = (4 * S::LANES, if DEPTHWISE { self.input_step } else { A::UNIT });
        let mut rows = [self.input.as_ptr(); ROWS];
        for (r, row) in rows.iter_mut().enumerate() {
            *row = row.wrapping_add(origins[r.min(origins.len() - 1)]);
        }
        let mut sums = [[s.splat(0); VECTORS]; ROWS];
        for run in self.runs {
            let mut weights =
                self.weights.as_ptr().cast::<[S::Vector; VECTORS]>().wrapping_add(run.step);
            let mut at = run.input;
            for _ in 0..run.steps {
                // SAFETY: the caller has checked the runs, and any bits make a vector.
                unsafe {
                    let w = weights.read_unaligned();
                    for r in 0..ROWS {
                        let input = rows[r].add(at);
                        for v in 0..VECTORS {
                            let x = if DEPTHWISE {
                                A::columns(s, input, v)
                            } else {
                                A::splat(s, input)
                            };
                            sums[r][v] = A::step(s, sums[r][v], x, w[v]);
                        }
                    }
                }
                (weights, at) = (weights.wrapping_add(1), at + input_step);
            }
        }
        let addend = &self.addend[..VECTORS * bytes];
        for r in 0..ROWS {
            if r < origins.len() {
                let to = &mut to[r * pitch..][..VECTORS * bytes];
                for v in 0..VECTORS {
                    s.store(
                        &mut to[v * bytes..],
                        A::add(s, sums[r][v], s.load(&addend[v * bytes..])),
                    );
                }
            }
        }
    }
}

/// A [`Sum`] as code.
trait Arithmetic {
    const UNIT: usize = 4;
    /// The bytes of one column's input in a depthwise sum.
    const DEPTHWISE_INPUT: usize = Self::UNIT;
    /// Whether this type is common enough in networks to compile a kernel for every block shape.
    const IS_TUNED: bool = false;
    const HAS_INT32_SUMS: bool = false;

    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector;

    #[inline(always)]
    fn add<S: Simd>(s: S, a: S::Vector, b: S::Vector) -> S::Vector {
        if Self::HAS_INT32_SUMS { s.add(a, b) } else { s.add_f32(a, b) }
    }

    /// The unit at `input`, in every lane.
    ///
    /// # Safety
    /// The unit must be readable.
    #[inline(always)]
    unsafe fn splat<S: Simd>(s: S, input: *const u8) -> S::Vector {
        // SAFETY: the caller's promise.
        unsafe {
            match Self::UNIT {
                4 => s.splat(input.cast::<i32>().read_unaligned()),
                _ => s.splat_i64(input.cast::<i64>().read_unaligned()),
            }
        }
    }

    /// The inputs of the columns in vector `v` of a depthwise strip.
    ///
    /// # Safety
    /// Those inputs must be readable.
    #[inline(always)]
    unsafe fn columns<S: Simd>(s: S, input: *const u8, v: usize) -> S::Vector {
        // SAFETY: the caller's promise; any bits make a vector.
        unsafe {
            match Self::DEPTHWISE_INPUT {
                1 => {
                    s.widen_i8(std::slice::from_raw_parts(input.add(v * S::LANES).cast(), S::LANES))
                }
                _ => input.cast::<S::Vector>().add(v).read_unaligned(),
            }
        }
    }
}

struct Int8;

impl Arithmetic for Int8 {
    const HAS_INT32_SUMS: bool = true;
    const IS_TUNED: bool = true;

    #[inline(always)]
    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector {
        s.dot_i8(sum, input, weight)
    }
}

/// In a depthwise sum each weight's upper 16 bits are zero, so those of the input do not matter.
struct Int16;

impl Arithmetic for Int16 {
    const HAS_INT32_SUMS: bool = true;
    const DEPTHWISE_INPUT: usize = 1;
    const IS_TUNED: bool = true;

    #[inline(always)]
    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector {
        s.dot_i16(sum, input, weight)
    }
}

struct Fp16;

impl Arithmetic for Fp16 {
    #[inline(always)]
    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector {
        s.round_fp16(s.add_f32(sum, s.round_fp16(s.mul_f32(input, weight))))
    }
}

struct Bf16;

impl Bf16 {
    /// Rounds to bf16. NaNs survive, since those computed from bf16 values have a zero lower half.
    #[inline(always)]
    fn round<S: Simd>(s: S, x: S::Vector) -> S::Vector {
        let odd = s.and(s.shift_right(x, s.splat(16)), s.splat(1));
        s.and(s.add(s.add(x, s.splat(0x7fff)), odd), s.splat(!0xffff))
    }
}

impl Arithmetic for Bf16 {
    #[inline(always)]
    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector {
        Self::round(s, s.add_f32(sum, Self::round(s, s.mul_f32(input, weight))))
    }
}

struct Fp32;

impl Arithmetic for Fp32 {
    const IS_TUNED: bool = true;

    #[inline(always)]
    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector {
        s.add_f32(sum, s.mul_f32(input, weight))
    }
}

struct Fp64;

impl Arithmetic for Fp64 {
    const UNIT: usize = 8;

    #[inline(always)]
    fn step<S: Simd>(s: S, sum: S::Vector, input: S::Vector, weight: S::Vector) -> S::Vector {
        s.add_f64(sum, s.mul_f64(input, weight))
    }

    #[inline(always)]
    fn add<S: Simd>(s: S, a: S::Vector, b: S::Vector) -> S::Vector {
        s.add_f64(a, b)
    }
}
