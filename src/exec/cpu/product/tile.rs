//! Filling one tile of a product: the sums, their corrections, and the bias.

use std::cell::RefCell;
use std::mem::swap;

use bytemuck::{cast_slice, cast_slice_mut};

use super::Product;
use super::micro::StridedSteps;
use super::pack::{PANEL_COLUMNS, Panel};
use super::problem::Layout;
use crate::exec::cpu::chain::operation::Real;
use crate::exec::cpu::chain::{Sink, TILE_ROWS, Tile};
use crate::exec::cpu::lanes::Lane;
use crate::exec::cpu::memory::AlignedBytes;
use crate::exec::cpu::regions::Piece;
use crate::exec::cpu::simd::{Isa, Simd, with_simd};
use crate::exec::cpu::transpose::gather;
use crate::tensor::{BLOCK_SIZE, DType, Tensor};

/// A row of sums that are zero, in any lanes.
const ZEROS: [u64; PANEL_COLUMNS] = [0; PANEL_COLUMNS];

/// What every tile of a run reads, besides its panel.
pub(super) struct TileInputs<'a> {
    pub input: &'a [u8],
    pub bias: &'a [u8],
    /// Of the input and the weights.
    pub scales: Option<(&'a Tensor, &'a Tensor)>,
}

/// The sums of one tile.
struct Sums<'a> {
    tile: Tile<'a>,
    panel: Panel,
    packed: &'a [u8],
    /// For each row, in bytes of the input.
    origins: &'a [usize],
    runs: &'a [StridedSteps],
    /// The first tap of each run, and the one after its last.
    taps: &'a [[usize; 2]],
}

/// The most bytes that [`RUNS`] takes per tap. A growing `Vec` may reserve twice its length.
pub(super) const BYTES_PER_TAP: usize = 2 * size_of::<(StridedSteps, [usize; 2])>();

thread_local! {
    /// Room for a piece's runs and their taps.
    static RUNS: RefCell<(Vec<StridedSteps>, Vec<[usize; 2]>)> = const { RefCell::new((vec![], vec![])) };
}

impl Product {
    /// Emits a piece's rows for each of these panels, which come with their packed bytes.
    ///
    /// # Safety
    /// No other thread may be emitting these rows of these panels.
    pub(super) unsafe fn emit(
        &self,
        piece: &Piece,
        panels: &mut dyn Iterator<Item = (Panel, &[u8])>,
        operands: &TileInputs,
        sink: &Sink,
    ) {
        let (regions, position_bytes, steps) =
            (&self.problem.regions, self.position_bytes, self.tap_steps);
        let (mut rows, mut origins, mut matrix) = ([0; TILE_ROWS], [0; TILE_ROWS], None);
        let (rows, origins) = (&mut rows[..piece.rows], &mut origins[..piece.rows]);
        RUNS.with_borrow_mut(|(runs, taps)| {
            runs.clear();
            taps.clear();
            regions.taps(piece, |t| {
                let input = t.input * position_bytes;
                runs.push(StridedSteps { input, step: t.kernel * steps, steps: t.count * steps });
                taps.push([t.kernel, t.kernel + t.count]);
            });
            for (panel, packed) in panels {
                if matrix.replace(panel.matrix) != Some(panel.matrix) {
                    let [inputs, outputs, _] = regions.sizes();
                    let first = self.problem.matrices.source(0, panel.matrix) * inputs;
                    regions.rows(piece, rows, origins);
                    rows.iter_mut().for_each(|row| *row += panel.matrix * outputs);
                    origins.iter_mut().for_each(|at| *at = (first + *at) * position_bytes);
                }
                let tile = Tile { rows, column: panel.column, columns: panel.columns };
                let sums = Sums { tile, panel, packed, origins, runs, taps };
                // SAFETY: the caller has exclusive access to these rows and columns.
                unsafe {
                    sink.emit(&tile, &mut |to, [spare, _]| self.fill(&sums, operands, to, spare))
                };
            }
        });
    }

    fn fill(
        &self,
        sums: &Sums,
        operands: &TileInputs,
        to: &mut AlignedBytes,
        spare: &mut AlignedBytes,
    ) -> bool {
        let (&Sums { ref tile, panel, packed, origins, runs, .. }, isa) =
            (sums, self.resources.isa);
        let (width, is_wide) = (self.format.total().width(), self.format.total() == Lane::F64);
        let bias = &operands.bias[panel.column * width..][..panel.pitch() * width];
        let input = match self.problem.layout {
            Layout::Depthwise => &operands.input[panel.column * self.format.lanes[0].width()..],
            _ => operands.input,
        };
        let multiply = |addend: &[u8], to: &mut [u8]| {
            self.multiply(panel, packed, input, origins, runs, addend, to);
        };
        if let Some(scales) = operands.scales {
            let sum_blocks =
                if is_wide { Self::sum_blocks::<f64> } else { Self::sum_blocks::<f32> };
            sum_blocks(self, sums, input, scales, to, spare);
            (if is_wide { add_to_rows::<f64> } else { add_to_rows::<f32> })(isa, tile, bias, to);
        } else if let Some(most) = self.format.part_steps {
            self.sum_parts(sums, input, most, cast_slice(bias), cast_slice_mut(to), spare);
        } else if let Some(round) = &self.rounding {
            // The sum is rounded to the output's type, and again once it has its bias.
            multiply(cast_slice(&ZEROS), to);
            round(tile, &[to], spare);
            add_to_rows::<f32>(isa, tile, bias, spare);
            round(tile, &[spare], to);
        } else if self.format.has_late_zero_point() {
            self.correct_bias(sums, bias, spare);
            multiply(spare, to);
        } else {
            multiply(bias, to);
        }
        if is_wide && self.declared_type == DType::Int48 {
            let lanes = cast_slice_mut::<_, f64>(to)[..tile.lanes()].iter();
            lanes.zip(cast_slice_mut(spare)).for_each(|(&sum, to): (_, &mut i64)| *to = sum as i64);
            swap(to, spare);
        }
        true
    }

    /// Writes the bias, minus what the input's zero point adds at the tile's taps. Intermediate
    /// values may wrap, since the result is known to fit.
    fn correct_bias(&self, sums: &Sums, bias: &[u8], to: &mut [u8]) {
        #[inline(always)]
        fn subtract<S: Simd>(s: S, sums: &Sums, bias: &[i32], before: &[i32], to: &mut [i32]) {
            for column in (0..bias.len()).step_by(S::LANES) {
                let mut addend = s.load(&bias[column..]);
                for &[first, end] in sums.taps {
                    addend = s.add(addend, s.load(&before[first * bias.len() + column..]));
                    addend = s.sub(addend, s.load(&before[end * bias.len() + column..]));
                }
                s.store(&mut to[column..], addend);
            }
        }
        let (bias, to) = (cast_slice(bias), cast_slice_mut(to));
        let before = cast_slice(&sums.packed[self.steps() * sums.panel.pitch() * 4..]);
        with_simd!(self.resources.isa, simd => subtract(simd, sums, bias, before, to));
    }

    /// Sums at most `most` steps at a time in int32, and adds each such part to the int48 totals.
    fn sum_parts(
        &self,
        sums: &Sums,
        input: &[u8],
        most: usize,
        bias: &[i64],
        totals: &mut [i64],
        spare: &mut [u8],
    ) {
        let (&Sums { panel, packed, origins, .. }, isa) = (sums, self.resources.isa);
        let totals = &mut totals[..sums.tile.lanes()];
        totals.chunks_exact_mut(bias.len()).for_each(|row| row.copy_from_slice(bias));
        let mut add = |part: &[StridedSteps]| {
            for half in 0..=usize::from(self.format.splits_weights) {
                let strips = &packed[half * self.steps() * panel.pitch() * self.format.unit()..];
                self.multiply(panel, strips, input, origins, part, cast_slice(&ZEROS), spare);
                let (lanes, shift) =
                    (totals.iter_mut().zip(cast_slice::<_, i32>(spare)), 8 * half as u32);
                with_simd!(isa, _ => for (total, &sum) in lanes {
                    *total = total.wrapping_add(i64::from(sum).wrapping_shl(shift));
                });
            }
        };
        let (mut part, mut room) = (Vec::with_capacity(sums.runs.len()), most);
        for mut run in sums.runs.iter().copied() {
            while run.steps > room {
                part.extend((room > 0).then_some(StridedSteps { steps: room, ..run }));
                add(&part);
                let input = run.input + room * self.format.unit();
                run = StridedSteps { input, step: run.step + room, steps: run.steps - room };
                part.clear();
                room = most;
            }
            part.push(run);
            room -= run.steps;
        }
        add(&part);
    }

    /// Sums each block by itself, and adds it times its two scales.
    fn sum_blocks<T: Real + crate::tensor::Element>(
        &self,
        sums: &Sums,
        input: &[u8],
        scales: (&Tensor, &Tensor),
        to: &mut [u8],
        spare: &mut [u8],
    ) {
        let &Sums { panel, packed, origins, .. } = sums;
        let (input_scales, weight_scales) = (scales.0.elements::<T>(), scales.1.elements::<T>());
        let (blocks, block_bytes) = (self.steps() / BLOCK_SIZE, BLOCK_SIZE * size_of::<T>());
        let first =
            self.problem.matrices.source(1, panel.matrix) * self.problem.columns + panel.column;
        let (totals, pitch) = (&mut cast_slice_mut(to)[..sums.tile.lanes()], panel.pitch());
        totals.fill(T::zeroed());
        let mut column_scales = [T::zeroed(); PANEL_COLUMNS];
        for (run, block) in
            sums.runs.iter().flat_map(|r| (0..r.steps / BLOCK_SIZE).map(move |b| (r, b)))
        {
            let (at, step) = (run.input + block * block_bytes, run.step + block * BLOCK_SIZE);
            let runs = [StridedSteps { input: at, step, steps: BLOCK_SIZE }];
            self.multiply(panel, packed, input, origins, &runs, cast_slice(&ZEROS), spare);
            let scales = &weight_scales[first * blocks + step / BLOCK_SIZE..];
            gather(scales, blocks, &mut column_scales[..panel.columns]);
            let rows = totals.chunks_mut(pitch).zip(cast_slice::<_, T>(spare).chunks(pitch));
            let column_scales = &column_scales;
            with_simd!(self.resources.isa, _ => {
                for ((totals, block_sums), origin) in rows.zip(origins) {
                    let row_scale = input_scales[(origin + at) / block_bytes];
                    for ((total, &sum), &scale) in totals.iter_mut().zip(block_sums).zip(column_scales) {
                        *total = *total + sum * (row_scale * scale);
                    }
                }
            });
        }
    }
}

fn add_to_rows<T: Real>(isa: Isa, tile: &Tile, addend: &[u8], to: &mut [u8]) {
    let (addend, to): (&[T], &mut [T]) =
        (cast_slice(addend), &mut cast_slice_mut(to)[..tile.lanes()]);
    with_simd!(isa, _ => {
        for row in to.chunks_exact_mut(addend.len()) {
            for (sum, &addend) in row.iter_mut().zip(addend) {
                *sum = *sum + addend;
            }
        }
    });
}
