//! Pools with fewer channels than a vector has lanes. The lanes hold several pixels without gaps.

use std::sync::atomic::{AtomicBool, Ordering};

use super::Pool;
use super::in_place::Stretch;
use crate::exec::cpu::chain::{Tile, with_registers};
use crate::exec::cpu::context::Kernel;
use crate::exec::cpu::lanes::{self, Rows};
use crate::exec::cpu::memory::Disjoint;
use crate::exec::cpu::regions::{Piece, Pieces};
use crate::exec::cpu::scattered::{Runs, Scattered};
use crate::exec::cpu::simd::MAX_LANES;
use crate::exec::interrupt::Interrupt;
use crate::tensor::{DType, Tensor, element_count};

const MOST_LANES: usize = 1024;
/// The lanes for windows that are far apart. Each then keeps a line of the cache for itself.
const DISTANT_LANES: usize = 64;

struct Narrow {
    pool: Pool,
    pieces: Pieces,
    dtype: DType,
    shape: Vec<usize>,
}

pub(super) fn kernel(pool: Pool, dtype: DType, shape: &[usize]) -> Box<dyn Kernel> {
    let are_distant = pool.regions.input_step() * pool.channels > MAX_LANES;
    let lanes = if are_distant { DISTANT_LANES } else { MOST_LANES };
    let pieces = pool.regions.pieces(lanes / pool.channels, 1);
    Box::new(Narrow { pool, pieces, dtype, shape: shape.to_vec() })
}

impl Kernel for Narrow {
    fn run(&self, inputs: &[&Tensor], interrupt: &Interrupt) -> Option<Vec<Tensor>> {
        let Pool { resources, regions, .. } = &self.pool;
        let len = element_count(&self.shape);
        let mut block = resources.memory.block(len * self.dtype.width());
        let (output, is_broken) = (Disjoint::new(&mut block), AtomicBool::new(false));
        let work = len.saturating_mul(regions.sizes()[2]).saturating_mul(2);
        resources.threads.for_each_until(interrupt, self.pieces.tasks, work, &|task| {
            regions.visit(&self.pieces, task, interrupt, |piece| {
                // SAFETY: the pieces cover each output once.
                if !unsafe { self.compute(piece, inputs[0], interrupt, &output) } {
                    is_broken.store(true, Ordering::Relaxed);
                }
            });
        });
        (!is_broken.into_inner()).then(|| vec![block.into_tensor(self.dtype, &self.shape)])
    }

    fn working_bytes(&self) -> u64 {
        self.pieces.bytes() as u64
    }
}

impl Narrow {
    /// Stores a piece's outputs, and tells whether every rule held.
    ///
    /// # Safety
    /// No other thread may be using those outputs.
    unsafe fn compute(
        &self,
        piece: &Piece,
        input: &Tensor,
        interrupt: &Interrupt,
        output: &Disjoint,
    ) -> bool {
        let Pool { ref resources, ref regions, channels, ref accumulator } = self.pool;
        let reader = &accumulator.reader(input);
        let (isa, step) = (resources.isa, regions.input_step() * channels);
        // Each line of the piece in the input, and each part of it that has no gaps in the output.
        let (mut origins, mut parts) = (Vec::new(), Vec::<(usize, usize)>::new());
        regions.lines(piece, |first, origin, count| {
            origins.push(Runs { start: origin * channels, count, step, len: channels });
            match parts.last_mut() {
                Some((start, len)) if *start + *len == first * channels => *len += count * channels,
                _ => parts.push((first * channels, count * channels)),
            }
        });
        let tile = Tile { rows: &[0], column: 0, columns: piece.rows * channels };
        with_registers(3, |registers| {
            let [results, values, spare, ..] = registers else { unreachable!() };
            let holds = if tile.columns < MAX_LANES {
                let starts = origins
                    .iter()
                    .flat_map(|runs| (0..runs.count).map(|i| runs.start + i * runs.step));
                let starts: Vec<usize> = starts.collect();
                let spare = [values, spare];
                self.pool.accumulate_singly(piece, &starts, interrupt, reader, results, spare)
            } else if step == channels && accumulator.reads_in_place() {
                let mut end = 0;
                let stretch = |runs: &Runs| {
                    let start = end;
                    end = start + runs.count * channels;
                    Stretch { lanes: start..end, origin: runs.start }
                };
                let stretches: Vec<_> = origins.iter().map(stretch).collect();
                self.pool.accumulate_in_place(
                    piece,
                    &tile,
                    interrupt,
                    (input, &stretches),
                    results,
                    spare,
                );
                true
            } else {
                let origins = Scattered::new(&origins);
                let read =
                    |tap: usize, to: &mut [u8]| origins.read(isa, reader, tap * channels, to);
                self.pool.accumulate(piece, &tile, interrupt, &read, results, [values, spare])
            };
            let mut results = &results[..];
            for (start, len) in parts {
                let rows = Rows { starts: &[start], len, pitch: len };
                // SAFETY: the caller has exclusive access to the piece's outputs.
                unsafe { lanes::write(isa, self.dtype, results, rows, output) };
                results = &results[len * reader.lane().width()..];
            }
            holds
        })
    }
}
