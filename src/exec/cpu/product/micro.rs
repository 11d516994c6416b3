//! The micro-kernel: a few rows of sums for a strip of columns, held in registers.
//!
//! Each lane is one output, and adds its products one after another. So every sum has the
//! pseudocode's order.
#![allow(clippy::needless_range_loop, reason = "indices that unroll keep vectors in registers")]

use super::arithmetic::{Arithmetic, Bf16, Fp16, Fp32, Fp64, Int8, Int16, Sum};
use crate::exec::cpu::chain::OutputRows;
use crate::exec::cpu::memory::{CACHE_LINE, prefetch};
use crate::exec::cpu::simd::{Isa, Simd, match_simd};

/// The most rows that are summed at once.
pub(super) const BLOCK_ROWS: usize = 6;

/// Steps of a sum whose operands are evenly spaced.
#[derive(Clone, Copy)]
pub(super) struct StridedSteps {
    /// In bytes from the row's origin.
    pub input: usize,
    /// The first step's number among all those of the strip.
    pub step: usize,
    pub steps: usize,
}

/// Rows whose sums take the same steps.
#[derive(Clone, Copy)]
pub(super) struct Walk<'a> {
    /// Where each row's input starts, in bytes.
    origins: &'a [usize],
    runs: &'a [StridedSteps],
    /// The bytes from one step's input to the next.
    input_step: usize,
    /// No step's input starts later than this, and every step's number is below `steps`.
    last_input: Option<usize>,
    steps: usize,
}

impl<'a> Walk<'a> {
    pub fn new(origins: &'a [usize], runs: &'a [StridedSteps], input_step: usize) -> Self {
        let last_origin = origins.iter().fold(0, |last, &origin| origin.max(last));
        let last_input = runs.iter().map(|run| run.input + (run.steps - 1) * input_step).max();
        let steps = runs.iter().fold(0, |end, run| end.max(run.step + run.steps));
        Self { origins, runs, input_step, last_input: last_input.map(|at| last_origin + at), steps }
    }
}

/// What is added to the sums of a strip, without rounding to a narrow type. A float's is added last.
#[derive(Clone, Copy, Default)]
pub(super) struct Addends<'a> {
    /// A lane for each column of the panel.
    pub columns: &'a [u8],
    /// For integers: empty, or a value for each row.
    pub rows: &'a [i32],
    /// For integers: the ranges of taps whose share of the input's zero point is subtracted, and the
    /// panel's [prefix sums](super::Product::panel_bytes) of those shares.
    pub taps: &'a [[usize; 2]],
    pub prefix_sums: &'a [u8],
}

/// Where sums go.
pub(super) enum Destination<'a> {
    /// In rows as long as the panel's.
    Tile(&'a mut [u8]),
    /// Only for the sums that are [tuned](Arithmetic::IS_TUNED). The panel starts at `column`.
    Output { rows: OutputRows<'a>, column: usize },
}

/// The sums of one strip.
#[derive(Clone, Copy)]
pub(super) struct Strip<'a> {
    pub sum: Sum,
    /// Whether each column reads its own input channel, instead of all reading the same input.
    pub is_depthwise: bool,
    pub input: &'a [u8],
    pub walk: &'a Walk<'a>,
    /// For each step, `vectors` vectors of units.
    pub weights: &'a [u8],
    pub vectors: usize,
    /// Where the strip starts in a row of the panel, and the length of that row, in bytes of sums.
    pub start: usize,
    pub pitch: usize,
    pub addends: &'a Addends<'a>,
}

impl Strip<'_> {
    /// # Safety
    /// If `to` is the output, no other thread may be using the strip's elements of it.
    pub unsafe fn multiply(&self, isa: Isa, to: &mut Destination) {
        // SAFETY: the caller's promise.
        match_simd!(isa, simd => unsafe { self.multiply_with(simd, to) });
    }

    /// # Safety
    /// As for [`multiply`](Self::multiply).
    unsafe fn multiply_with<S: Simd>(&self, s: S, to: &mut Destination) {
        macro_rules! rows {
            ($arithmetic:ty, $depthwise:literal) => {
                match self.vectors {
                    1 => rows!($arithmetic, $depthwise, 1),
                    2 => rows!($arithmetic, $depthwise, 2),
                    4 if const { <$arithmetic>::IS_TUNED && S::STRIP_VECTORS == 4 } => {
                        rows!($arithmetic, $depthwise, 4)
                    }
                    _ => unreachable!("no strip has this width"),
                }
            };
            ($arithmetic:ty, $depthwise:literal, $vectors:literal) => {
                s.enable(
                    #[inline(always)]
                    // SAFETY: the caller's promise.
                    move || unsafe { self.rows::<S, $arithmetic, $depthwise, $vectors>(s, to) },
                )
            };
        }
        match (self.sum, self.is_depthwise) {
            (Sum::Int8, false) if const { S::HAS_DOT_I8 } => rows!(Int8, false),
            (Sum::Int8, _) => rows!(Int16, true),
            (Sum::Int16, _) => rows!(Int16, false),
            (Sum::Fp16, false) => rows!(Fp16, false),
            (Sum::Fp16, true) => rows!(Fp16, true),
            (Sum::Bf16, _) => rows!(Bf16, false),
            (Sum::Fp32, false) => rows!(Fp32, false),
            (Sum::Fp32, true) => rows!(Fp32, true),
            (Sum::Fp64, false) => rows!(Fp64, false),
            (Sum::Fp64, true) => rows!(Fp64, true),
        }
    }

    /// Splits the rows into blocks of about equal height.
    ///
    /// # Safety
    /// As for [`multiply`](Self::multiply).
    #[inline(always)]
    unsafe fn rows<S: Simd, A: Arithmetic, const DEPTHWISE: bool, const V: usize>(
        &self,
        s: S,
        to: &mut Destination,
    ) {
        let (walk, bytes) = (self.walk, 4 * S::LANES);
        let read = if DEPTHWISE { V * bytes / A::UNIT * A::DEPTHWISE_INPUT } else { A::UNIT };
        assert!(walk.last_input.is_none_or(|last| last + read <= self.input.len()));
        assert!(walk.steps * V * bytes <= self.weights.len());
        // This keeps it in memory, which leaves the registers to the sums.
        let addend = self.addend::<S, A, V>(s);
        let addend = std::hint::black_box(&addend);
        let (mut row, rows) = (0, walk.origins.len());
        let most = if A::IS_TUNED && S::IS_TUNED { BLOCK_ROWS } else { 4 };
        macro_rules! block {
            ($height:literal) => {
                // SAFETY: the reads of every row were checked above. The rest is the caller's promise.
                unsafe { self.block::<S, A, DEPTHWISE, $height, V>(s, row, addend, to) }
            };
        }
        while row < rows {
            let left = rows - row;
            let height = if left > 2 * most {
                most
            } else if left > most {
                left.div_ceil(2)
            } else {
                left
            };
            match height {
                6 if const { A::IS_TUNED && S::IS_TUNED } => block!(6),
                5 if const { A::IS_TUNED && S::IS_TUNED } => block!(5),
                1 => block!(1),
                _ => block!(4),
            }
            row += height;
        }
    }

    /// What is added to every row. An integer may wrap, since the whole sum is known to fit.
    #[inline(always)]
    fn addend<S: Simd, A: Arithmetic, const V: usize>(&self, s: S) -> [S::Vector; V] {
        let (addends, bytes) = (self.addends, 4 * S::LANES);
        let mut vectors = [s.splat(0); V];
        let columns = &addends.columns[self.start..][..V * bytes];
        for v in 0..V {
            vectors[v] = s.load(&columns[v * bytes..]);
        }
        for &[first, end] in if A::HAS_INT32_SUMS { addends.taps } else { &[] } {
            let before = &addends.prefix_sums[first * self.pitch + self.start..][..V * bytes];
            let after = &addends.prefix_sums[end * self.pitch + self.start..][..V * bytes];
            for v in 0..V {
                let share = s.sub(s.load(&after[v * bytes..]), s.load(&before[v * bytes..]));
                vectors[v] = s.sub(vectors[v], share);
            }
        }
        vectors
    }

    /// Sums `R` rows from `first` on. If fewer than four are left, the last is repeated.
    ///
    /// # Safety
    /// As for [`multiply`](Self::multiply). The walk must lie within the input and the weights.
    #[inline(always)]
    unsafe fn block<
        S: Simd,
        A: Arithmetic,
        const DEPTHWISE: bool,
        const R: usize,
        const V: usize,
    >(
        &self,
        s: S,
        first: usize,
        addend: &[S::Vector; V],
        to: &mut Destination,
    ) {
        let Walk { origins, runs, input_step, .. } = *self.walk;
        let input_step = if DEPTHWISE { input_step } else { A::UNIT };
        let (mut rows, mut inputs) = ([0; R], [self.input.as_ptr(); R]);
        for r in 0..R {
            rows[r] = if R == 4 { (first + r).min(origins.len() - 1) } else { first + r };
            inputs[r] = inputs[r].wrapping_add(origins[rows[r]]);
        }
        let mut sums = [if A::HAS_INT32_SUMS { *addend } else { [s.splat(0); V] }; R];
        if A::HAS_INT32_SUMS && !DEPTHWISE && !self.addends.rows.is_empty() {
            for r in 0..R {
                let value = s.splat(self.addends.rows[rows[r]]);
                for v in 0..V {
                    sums[r][v] = s.add(sums[r][v], value);
                }
            }
        }
        // Each block of rows fetches a quarter of the weights that follow these.
        let next_strip = self.walk.steps * V * 4 * S::LANES + first / BLOCK_ROWS % 4 * CACHE_LINE;
        for run in runs {
            let mut weights = self.weights.as_ptr().cast::<[S::Vector; V]>().wrapping_add(run.step);
            let mut at = run.input;
            for _ in 0..run.steps {
                // SAFETY: the caller has checked the runs, and any bits make a vector.
                unsafe {
                    let w = weights.read_unaligned();
                    if R > 1 && V == 4 && !DEPTHWISE {
                        prefetch(weights.cast::<u8>().wrapping_add(next_strip));
                    }
                    for r in 0..R {
                        if DEPTHWISE {
                            for v in 0..V {
                                let x = A::columns(s, inputs[r].add(at), v);
                                sums[r][v] = A::step(s, sums[r][v], x, w[v]);
                            }
                        } else {
                            A::step_row(s, &mut sums[r], inputs[r], at, &w);
                        }
                    }
                }
                (weights, at) = (weights.wrapping_add(1), at + input_step);
            }
        }
        for r in 0..if A::HAS_INT32_SUMS { 0 } else { R } {
            for v in 0..V {
                sums[r][v] = A::add(s, sums[r][v], addend[v]);
            }
        }
        match to {
            Destination::Tile(tile) => {
                for r in 0..R {
                    let to = &mut tile[rows[r] * self.pitch + self.start..][..V * 4 * S::LANES];
                    for v in 0..V {
                        s.store(&mut to[v * 4 * S::LANES..], sums[r][v]);
                    }
                }
            }
            // SAFETY: the caller has exclusive access to the strip's elements.
            Destination::Output { rows: output, column } => unsafe {
                let column = *column + self.start / A::UNIT;
                match const { (A::IS_TUNED, A::HAS_INT32_SUMS) } {
                    (true, true) => output.store::<S, true, R, V>(s, rows, column, sums),
                    (true, false) => output.store::<S, false, R, V>(s, rows, column, sums),
                    (false, _) => unreachable!("these sums go to tiles"),
                }
            },
        }
    }
}
