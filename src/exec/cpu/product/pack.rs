//! Packing the weights in the order in which the micro-kernel reads them.
//!
//! Columns are split into panels, each as wide as a tile, and those into strips, each as wide as
//! the micro-kernel. A strip has, for each step of the sum, a unit for each of its columns.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Product;
use super::arithmetic::Sum;
use super::micro::{Addends, Destination, StridedSteps, Strip, Walk};
use super::problem::Layout;
use crate::exec::cpu::lanes::{Reader, Rows};
use crate::exec::cpu::memory::AlignedBytes;
use crate::exec::cpu::simd::{Isa, MAX_LANES, Simd, with_simd};
use crate::exec::cpu::transpose::{joined, transpose};

pub(super) const PANEL_COLUMNS: usize = 64;
/// How many steps of a strip are widened at a time, so that they stay in the cache.
const BATCH_STEPS: usize = 128;

/// Some columns of the weights for one matrix of the output.
#[derive(Clone, Copy)]
pub(super) struct Panel {
    pub matrix: usize,
    pub column: usize,
    pub columns: usize,
}

impl Panel {
    /// The columns, with those that fill the last vector of a tile's row.
    pub fn pitch(&self) -> usize {
        self.columns.next_multiple_of(MAX_LANES)
    }
}

impl Product {
    pub(super) fn panel_count(&self) -> usize {
        self.problem.matrices.count * self.problem.columns.div_ceil(PANEL_COLUMNS)
    }

    pub(super) fn panel(&self, number: usize) -> Panel {
        let across = self.problem.columns.div_ceil(PANEL_COLUMNS);
        let (matrix, column) = (number / across, number % across * PANEL_COLUMNS);
        Panel { matrix, column, columns: PANEL_COLUMNS.min(self.problem.columns - column) }
    }

    /// The bytes reserved for each panel. With a late zero point, `taps + 1` rows of prefix sums
    /// follow its strips: row `t` is the sum over the first `t` taps for an input of zero points.
    /// If the weights are split, the strips of their high bytes follow those of their low bytes.
    pub(super) fn panel_bytes(&self) -> usize {
        let sums = if self.format.has_late_zero_point() { self.taps + 1 } else { 0 };
        let halves = if self.format.splits_weights { 2 } else { 1 };
        (halves * self.steps() + sums) * self.panel(0).pitch() * self.format.unit()
    }

    /// The first column within the panel, and the width in columns and in vectors, of each strip.
    pub(super) fn strips(&self, panel: Panel) -> impl Iterator<Item = (usize, usize, usize)> {
        let (per_vector, most, mut next) = (self.vector_columns, self.strip_vectors, 0);
        // Integer passes check their padding too, so that must be computed.
        let end = if self.format.sum == Sum::Fp32 { panel.columns } else { panel.pitch() };
        std::iter::from_fn(move || {
            let left = (end + per_vector - 1 - next) >> per_vector.ilog2();
            let (first, vectors) = (next, most.min(1 << left.checked_ilog2()?));
            next += vectors * per_vector;
            Some((first, vectors * per_vector, vectors))
        })
    }

    pub(super) fn pack(&self, weights: &Reader, input_zp: i32, panel: Panel, to: &mut [u8]) {
        let column_bytes = self.steps() * self.format.unit();
        let (strips, rest) = to.split_at_mut(panel.pitch() * column_bytes);
        for (first, width, _) in self.strips(panel) {
            let strip = &mut strips[first * column_bytes..][..width * column_bytes];
            let columns = width.min(panel.columns.saturating_sub(first));
            if columns < width {
                strip.fill(0);
            }
            let part = Panel { column: panel.column + first, columns, ..panel };
            match (self.problem.layout, self.format.unit()) {
                _ if columns == 0 => {}
                (Layout::ByColumn, 4) => self.pack_columns::<u32>(weights, part, width, strip),
                (Layout::ByColumn, _) => self.pack_columns::<u64>(weights, part, width, strip),
                _ => self.pack_rows(weights, part, width, strip),
            }
        }
        if self.format.has_late_zero_point() {
            self.sum_zero_points(input_zp as i8, panel, strips, rest);
        }
        if self.format.splits_weights {
            let weights = cast_slice_mut::<_, i16>(strips).iter_mut();
            for (low, high) in weights.zip(cast_slice_mut::<_, i16>(rest)) {
                (*low, *high) = (*low & 0xff, *low >> 8);
            }
        }
    }

    /// The offset of a matrix of weights.
    fn matrix_start(&self, panel: Panel) -> usize {
        let problem = &self.problem;
        problem.matrices.source(1, panel.matrix) * problem.columns * self.taps * problem.depth()
    }

    /// Packs a strip of `width` from weights in which each column is contiguous.
    fn pack_columns<U: Pod>(&self, weights: &Reader, part: Panel, width: usize, to: &mut [u8]) {
        let (isa, steps, group) = (self.resources.isa, self.steps(), self.format.group());
        let (depth, to): (_, &mut [U]) = (self.problem.depth(), cast_slice_mut(to));
        let start = self.matrix_start(part) + part.column * self.taps * depth;
        let transpose = |from: &[U], stride: usize, to: &mut [U]| {
            transpose(isa, from, stride, part.columns, to, width);
        };
        if !depth.is_multiple_of(group) {
            let mut padded = AlignedBytes::zeroed(part.columns * steps * size_of::<U>());
            weights.read_padded(isa, start, depth, depth.next_multiple_of(group), &mut padded);
            return transpose(cast_slice(&padded), steps, to);
        }
        let in_place = weights.in_place().and_then(|bytes| bytemuck::try_cast_slice(bytes).ok());
        let spare = if in_place.is_some() { 0 } else { part.columns * BATCH_STEPS.min(steps) };
        let mut widened = vec![U::zeroed(); spare];
        for (batch, to) in to.chunks_mut(BATCH_STEPS * width).enumerate() {
            let (first, count) = (start / group + batch * BATCH_STEPS, to.len() / width);
            if let Some(units) = in_place {
                transpose(&units[first..], steps, to);
            } else {
                let starts: [_; PANEL_COLUMNS] =
                    std::array::from_fn(|c| (first + c * steps) * group);
                let len = count * group;
                let rows = Rows { starts: &starts[..part.columns], len, pitch: len };
                weights.read(isa, rows, cast_slice_mut(&mut widened));
                transpose(&widened, count, to);
            }
        }
    }

    /// Packs a strip of `width` from weights in which columns lie side by side.
    fn pack_rows(&self, weights: &Reader, part: Panel, width: usize, to: &mut [u8]) {
        let (isa, group, unit) = (self.resources.isa, self.format.group(), self.format.unit());
        let (start, columns) = (self.matrix_start(part) + part.column, self.problem.columns);
        // The rows of weights in a step: a depthwise one has a single tap, and zeros beside it.
        let per_step = if self.problem.layout == Layout::Depthwise { 1 } else { group };
        let row_bytes = width * unit / per_step;
        let mut offsets = (0..self.taps * self.problem.depth()).map(|row| start + row * columns);
        let batch_bytes = to.len().min(BATCH_STEPS * width * unit);
        let (mut starts, mut widened) =
            (vec![], AlignedBytes::zeroed(if group == 1 { 0 } else { batch_bytes }));
        for to in to.chunks_mut(batch_bytes) {
            starts.clear();
            starts.extend(offsets.by_ref().take(to.len() / (width * unit) * per_step));
            let rows = Rows { starts: &starts, len: part.columns, pitch: width * group / per_step };
            if group == 1 {
                weights.read(isa, rows, to);
                continue;
            }
            widened[starts.len() * row_bytes..].fill(0);
            weights.read(isa, rows, &mut widened);
            let steps = widened.chunks(width * unit).zip(to.chunks_mut(width * unit));
            with_simd!(isa, s => for (rows, to) in steps {
                if group == 2 { join_rows::<_, u16>(s, rows, to) } else { join_rows::<_, u8>(s, rows, to) }
            });
        }
    }

    /// Fills the prefix sums by running the micro-kernel on an input that is all `zero_point`. So
    /// they include any offset that `splat_bytes` adds to the input, and subtracting them cancels it.
    fn sum_zero_points(&self, zero_point: i8, panel: Panel, strips: &[u8], sums: &mut [u8]) {
        let (unit, steps) = (self.format.unit(), self.tap_steps);
        let (input, row) =
            (vec![zero_point as u8; (steps * unit).max(panel.pitch())], panel.pitch() * unit);
        sums[..row].fill(0);
        for tap in 0..self.taps {
            let (before, after) = sums[tap * row..].split_at_mut(row);
            let runs = [StridedSteps { input: 0, step: tap * steps, steps }];
            let addends = Addends { columns: before, ..Addends::default() };
            self.fill_tile(panel, strips, &input, &self.walk(&[0], &runs), &addends, after);
        }
    }

    pub(super) fn walk<'a>(&self, origins: &'a [usize], runs: &'a [StridedSteps]) -> Walk<'a> {
        let is_depthwise = self.problem.layout == Layout::Depthwise;
        Walk::new(
            origins,
            runs,
            if is_depthwise { self.position_bytes } else { self.format.unit() },
        )
    }

    /// Writes a tile of sums, for the rows of `input` that `walk` has.
    pub(super) fn fill_tile(
        &self,
        panel: Panel,
        strips: &[u8],
        input: &[u8],
        walk: &Walk,
        addends: &Addends,
        to: &mut [u8],
    ) {
        // SAFETY: the destination is not the output.
        unsafe { self.multiply(panel, strips, input, walk, addends, Destination::Tile(to)) };
    }

    /// # Safety
    /// If `to` is the output, no other thread may be using its rows of the panel.
    pub(super) unsafe fn multiply(
        &self,
        panel: Panel,
        strips: &[u8],
        input: &[u8],
        walk: &Walk,
        addends: &Addends,
        mut to: Destination,
    ) {
        let (unit, is_depthwise) = (self.format.unit(), self.problem.layout == Layout::Depthwise);
        let column_input = if is_depthwise { self.format.lanes[0].width() } else { 0 };
        for (first, _, vectors) in self.strips(panel) {
            let strip = Strip {
                sum: self.format.sum,
                is_depthwise,
                input: &input[first * column_input..],
                walk,
                weights: &strips[first * self.steps() * unit..],
                vectors,
                start: first * unit,
                pitch: panel.pitch() * unit,
                addends,
            };
            // SAFETY: the caller's promise.
            unsafe { strip.multiply(self.isa, &mut to) };
        }
    }
}

/// Makes units of as many rows as fit in one, each with one element of every row.
#[inline(always)]
fn join_rows<S: Simd, T: Pod>(s: S, rows: &[u8], to: &mut [u8]) {
    let (rows, width): (&[T], _) = (cast_slice(rows), to.len() / 4);
    for column in (0..width).step_by(S::LANES) {
        s.store(&mut to[4 * column..], joined(s, &rows[column..], width));
    }
}
