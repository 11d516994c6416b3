//! Computing a piece of a product's rows: straight into the output, or else a tile at a time.

use std::cell::RefCell;
use std::ops::Range;

use bytemuck::cast_slice;

use super::Product;
use super::arithmetic::Sum;
use super::micro::{Addends, BLOCK_ROWS, Destination, StridedSteps};
use super::pack::{PANEL_COLUMNS, Panel};
use super::problem::Layout;
use super::tile::{Sums, TileInputs};
use crate::exec::cpu::chain::{Fill, Sink, TILE_LANES, Tile};
use crate::exec::cpu::regions::Piece;
use crate::exec::cpu::simd::{Isa, with_simd};
use crate::exec::cpu::sum::sum_narrow;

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
}
