//! Filling one tile of a product: the sums, their corrections, and the bias.

use std::cell::RefCell;
use std::mem::swap;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::Product;
use super::arithmetic::Sum;
use super::micro::{Addends, BLOCK_ROWS, Destination, StridedSteps};
use super::pack::{PANEL_COLUMNS, Panel};
use super::problem::Layout;
use crate::exec::cpu::chain::operation::Real;
use crate::exec::cpu::chain::{Fill, Sink, TILE_LANES, Tile};
use crate::exec::cpu::lanes::Lane;
use crate::exec::cpu::memory::AlignedBytes;
use crate::exec::cpu::regions::Piece;
use crate::exec::cpu::simd::{Isa, with_simd};
use crate::exec::cpu::sum::sum_narrow;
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
    pub zero_points: [i32; 2],
}

/// The sums of one tile.
struct Sums<'a> {
    tile: Tile<'a>,
    panel: Panel,
    packed: &'a [u8],
    /// From the panel's first channel on, if the product is depthwise.
    input: &'a [u8],
    /// For each row, in bytes of the input.
    origins: &'a [usize],
    runs: &'a [StridedSteps],
    /// With the bias, in the lanes of a whole sum.
    addends: Addends<'a>,
}

/// What a thread works out for each piece.
#[derive(Default)]
struct Lists {
    runs: Vec<StridedSteps>,
    /// With a late zero point, the first tap of each run and the one after its last.
    taps: Vec<[usize; 2]>,
    /// For each row: its number in the output, its origin, and what the weights' zero point adds.
    rows: Vec<usize>,
    origins: Vec<usize>,
    row_addends: Vec<i32>,
}

/// The most bytes that [`Lists`] take per tap. A growing `Vec` may reserve twice its length.
pub(super) const BYTES_PER_TAP: usize = 2 * size_of::<(StridedSteps, [usize; 2])>();

thread_local! {
    static LISTS: RefCell<Lists> = RefCell::default();
}

impl Product {
    /// Emits a piece's rows for each of these panels, which come with their packed bytes.
    ///
    /// # Safety
    /// No other thread may be emitting these rows of these panels.
    pub(super) unsafe fn emit<'a>(
        &self,
        piece: &Piece,
        panels: impl Iterator<Item = (Panel, &'a [u8])>,
        operands: &TileInputs,
        sink: &Sink,
    ) {
        let skips_tiles = sink.has_ending() && self.has_plain_sums(operands);
        let mut panels = panels.peekable();
        LISTS.with_borrow_mut(|lists| {
            self.list_taps(piece, lists);
            while let Some(&(Panel { matrix, .. }, _)) = panels.peek() {
                self.list_rows(piece, matrix, operands, lists);
                let panels = std::iter::from_fn(|| panels.next_if(|next| next.0.matrix == matrix));
                // SAFETY: the caller has exclusive access to these rows and columns.
                unsafe {
                    if skips_tiles {
                        self.emit_directly(lists, panels, operands, sink);
                    } else if piece.rows == 1 && self.has_plain_sums(operands) {
                        self.emit_row(lists, panels, operands, sink);
                    } else {
                        self.emit_tiles(lists, panels, operands, sink);
                    }
                }
            }
        });
    }

    /// Whether the micro-kernel's sums are the node's results, in int32 or fp32.
    fn has_plain_sums(&self, operands: &TileInputs) -> bool {
        matches!(self.format.sum, Sum::Int8 | Sum::Int16 | Sum::Fp32)
            && self.format.part_steps.is_none()
            && self.rounding.is_none()
            && operands.scales.is_none()
    }

    fn list_taps(&self, piece: &Piece, Lists { runs, taps, .. }: &mut Lists) {
        runs.clear();
        taps.clear();
        self.problem.regions.taps(piece, |t| {
            let (input, steps) = (t.input * self.position_bytes, self.tap_steps);
            runs.push(StridedSteps { input, step: t.kernel * steps, steps: t.count * steps });
            match taps.last_mut() {
                _ if !self.format.has_late_zero_point() => {}
                Some([_, end]) if *end == t.kernel => *end += t.count,
                _ => taps.push([t.kernel, t.kernel + t.count]),
            }
        });
    }

    fn list_rows(&self, piece: &Piece, matrix: usize, operands: &TileInputs, lists: &mut Lists) {
        let Lists { rows, origins, row_addends, .. } = lists;
        let [inputs, outputs, _] = self.problem.regions.sizes();
        let first = self.problem.matrices.source(0, matrix) * inputs;
        rows.resize(piece.rows, 0);
        origins.resize(piece.rows, 0);
        self.problem.regions.rows(piece, rows, origins);
        rows.iter_mut().for_each(|row| *row += matrix * outputs);
        origins.iter_mut().for_each(|at| *at = (first + *at) * self.position_bytes);
        row_addends.clear();
        let [input_zp, weight_zp] = operands.zero_points;
        if self.format.has_late_weight_zero_point && weight_zp != 0 {
            let (channels, input) = (self.problem.channels, cast_slice(operands.input));
            row_addends.resize(piece.rows, 0);
            let rows = row_addends.iter_mut().zip(&*origins);
            with_simd!(self.resources.isa, simd => for (addend, &origin) in rows {
                let sum = sum_narrow::<_, i8>(simd, &input[origin..][..channels]);
                *addend = (channels as i32 * input_zp - sum).wrapping_mul(weight_zp);
            });
        }
    }

    /// The sums of some of the listed rows.
    #[inline(always)]
    fn sums<'a>(
        &self,
        lists: &'a Lists,
        rows: Range<usize>,
        (panel, packed): (Panel, &'a [u8]),
        operands: &'a TileInputs,
    ) -> Sums<'a> {
        let width = self.format.total().width();
        let addends = Addends {
            columns: &operands.bias[panel.column * width..][..panel.pitch() * width],
            rows: lists.row_addends.get(rows.clone()).unwrap_or_default(),
            taps: &lists.taps,
            prefix_sums: &packed[self.steps() * panel.pitch() * self.format.unit()..],
        };
        let input = match self.problem.layout {
            Layout::Depthwise => &operands.input[panel.column * self.format.lanes[0].width()..],
            _ => operands.input,
        };
        let (column, columns) = (panel.column, panel.columns);
        let tile = Tile { rows: &lists.rows[rows.clone()], column, columns };
        Sums {
            tile,
            panel,
            packed,
            input,
            origins: &lists.origins[rows],
            runs: &lists.runs,
            addends,
        }
    }

    /// # Safety
    /// As for [`emit`](Self::emit).
    unsafe fn emit_directly<'a>(
        &self,
        lists: &mut Lists,
        panels: impl Iterator<Item = (Panel, &'a [u8])>,
        operands: &TileInputs,
        sink: &Sink,
    ) {
        lists.rows.iter_mut().for_each(|row| *row *= self.problem.columns);
        let (walk, rows) = (self.walk(&lists.origins, &lists.runs), sink.output_rows(&lists.rows));
        for panel in panels {
            let Sums { panel, packed, input, addends, .. } =
                self.sums(lists, 0..lists.rows.len(), panel, operands);
            let to = Destination::Output { rows, column: panel.column };
            // SAFETY: the caller's promise.
            unsafe { self.multiply(panel, packed, input, &walk, &addends, to) };
        }
    }

    /// Emits a single row, in tiles that span many panels.
    ///
    /// # Safety
    /// As for [`emit`](Self::emit).
    unsafe fn emit_row<'a>(
        &self,
        lists: &Lists,
        panels: impl Iterator<Item = (Panel, &'a [u8])>,
        operands: &TileInputs,
        sink: &Sink,
    ) {
        let (walk, panels) = (self.walk(&lists.origins, &lists.runs), Vec::from_iter(panels));
        for panels in panels.chunks(TILE_LANES / PANEL_COLUMNS) {
            let (column, columns) = (panels[0].0.column, panels.iter().map(|p| p.0.columns).sum());
            let fill: &mut Fill = &mut |to, _| {
                for (&panel, to) in panels.iter().zip(to.chunks_mut(4 * PANEL_COLUMNS)) {
                    let sums = self.sums(lists, 0..1, panel, operands);
                    self.fill_tile(sums.panel, sums.packed, sums.input, &walk, &sums.addends, to);
                }
                true
            };
            // SAFETY: the caller's promise.
            unsafe { sink.emit(&Tile { rows: &lists.rows, column, columns }, fill) };
        }
    }

    /// # Safety
    /// As for [`emit`](Self::emit).
    unsafe fn emit_tiles<'a>(
        &self,
        lists: &Lists,
        panels: impl Iterator<Item = (Panel, &'a [u8])>,
        operands: &TileInputs,
        sink: &Sink,
    ) {
        let count = lists.rows.len();
        for panel in panels {
            let most = TILE_LANES / panel.0.pitch() / BLOCK_ROWS * BLOCK_ROWS;
            let height = count.div_ceil(count.div_ceil(most)).next_multiple_of(BLOCK_ROWS);
            for first in (0..count).step_by(height) {
                let sums = self.sums(lists, first..count.min(first + height), panel, operands);
                let fill: &mut Fill = &mut |to, [spare, _]| self.fill(&sums, operands, to, spare);
                // SAFETY: the caller's promise.
                unsafe { sink.emit(&sums.tile, fill) };
            }
        }
    }

    fn fill(
        &self,
        sums: &Sums,
        operands: &TileInputs,
        to: &mut AlignedBytes,
        spare: &mut AlignedBytes,
    ) -> bool {
        let (tile, bias, isa) = (&sums.tile, sums.addends.columns, self.resources.isa);
        let is_wide = self.format.total() == Lane::F64;
        if let Some(scales) = operands.scales {
            let sum_blocks =
                if is_wide { Self::sum_blocks::<f64> } else { Self::sum_blocks::<f32> };
            sum_blocks(self, sums, scales, to, spare);
            (if is_wide { add_to_rows::<f64> } else { add_to_rows::<f32> })(isa, tile, bias, to);
        } else if let Some(most) = self.format.part_steps {
            self.sum_parts(sums, most, cast_slice(bias), cast_slice_mut(to), spare);
        } else if let Some(round) = &self.rounding {
            // The sum is rounded to the output's type, and again once it has its bias.
            self.sum_runs(sums, sums.packed, sums.runs, to);
            round(tile, &[to], spare);
            add_to_rows::<f32>(isa, tile, bias, spare);
            round(tile, &[spare], to);
        } else {
            let walk = self.walk(sums.origins, sums.runs);
            self.fill_tile(sums.panel, sums.packed, sums.input, &walk, &sums.addends, to);
        }
        if is_wide && self.declared_type == DType::Int48 {
            let lanes = cast_slice_mut::<_, f64>(to)[..tile.lanes()].iter();
            lanes.zip(cast_slice_mut(spare)).for_each(|(&sum, to): (_, &mut i64)| *to = sum as i64);
            swap(to, spare);
        }
        true
    }

    /// Writes a tile with the sums of only these runs of `strips`, and nothing added to them.
    fn sum_runs(&self, sums: &Sums, strips: &[u8], runs: &[StridedSteps], to: &mut [u8]) {
        let addends = Addends { columns: cast_slice(&ZEROS), ..Addends::default() };
        self.fill_tile(
            sums.panel,
            strips,
            sums.input,
            &self.walk(sums.origins, runs),
            &addends,
            to,
        );
    }

    /// Sums at most `most` steps at a time in int32, and adds each such part to the int48 totals.
    fn sum_parts(
        &self,
        sums: &Sums,
        most: usize,
        bias: &[i64],
        totals: &mut [i64],
        spare: &mut [u8],
    ) {
        let (&Sums { panel, packed, .. }, isa) = (sums, self.resources.isa);
        let totals = &mut totals[..sums.tile.lanes()];
        totals.chunks_exact_mut(bias.len()).for_each(|row| row.copy_from_slice(bias));
        let mut add = |part: &[StridedSteps]| {
            for half in 0..=usize::from(self.format.splits_weights) {
                let strips = &packed[half * self.steps() * panel.pitch() * self.format.unit()..];
                self.sum_runs(sums, strips, part, spare);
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
            self.sum_runs(sums, packed, &runs, spare);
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
