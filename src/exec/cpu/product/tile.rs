//! Filling one tile of a product: the sums, their corrections, and the bias.

use std::mem::swap;

use bytemuck::{cast_slice, cast_slice_mut};

use super::Product;
use super::micro::{Addends, StridedSteps};
use super::pack::{PANEL_COLUMNS, Panel};
use crate::exec::cpu::chain::Tile;
use crate::exec::cpu::chain::operation::Real;
use crate::exec::cpu::lanes::Lane;
use crate::exec::cpu::memory::AlignedBytes;
use crate::exec::cpu::simd::{Isa, with_simd};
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
pub(super) struct Sums<'a> {
    pub tile: Tile<'a>,
    pub panel: Panel,
    pub packed: &'a [u8],
    /// From the panel's first channel on, if the product is depthwise.
    pub input: &'a [u8],
    /// For each row, in bytes of the input.
    pub origins: &'a [usize],
    pub runs: &'a [StridedSteps],
    /// With the bias, in the lanes of a whole sum.
    pub addends: Addends<'a>,
}

impl Product {
    pub(super) fn fill(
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
