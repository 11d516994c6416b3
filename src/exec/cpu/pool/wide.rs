//! Pools with many channels. A tile's rows are pixels, and its columns are channels.

use super::Pool;
use super::in_place::Stretch;
use crate::exec::cpu::chain::{Fill, Producer, Sink, TILE_LANES, TILE_ROWS, Tile};
use crate::exec::cpu::regions::Pieces;
use crate::exec::cpu::simd::MAX_LANES;
use crate::tensor::Tensor;

/// The most columns in a tile, so that even a global pool has tasks for several threads.
const MOST_COLUMNS: usize = 512;

struct Wide {
    pool: Pool,
    pieces: Pieces,
}

pub(super) fn producer(pool: Pool) -> Box<dyn Producer> {
    let width = pool.channels.next_multiple_of(MAX_LANES).min(MOST_COLUMNS);
    Box::new(Wide { pieces: pool.regions.pieces(TILE_LANES / width, 1), pool })
}

impl Producer for Wide {
    fn run(&self, inputs: &[&Tensor], sink: &Sink) -> Option<()> {
        let Pool { ref resources, ref regions, channels, ref accumulator } = self.pool;
        let (reader, interrupt) = (accumulator.reader(inputs[0]), sink.interrupt);
        let (across, [_, outputs, taps]) = (channels.div_ceil(MOST_COLUMNS), regions.sizes());
        let work = (outputs * channels.div_ceil(MAX_LANES)).saturating_mul(taps).saturating_mul(4);
        resources.threads.for_each_until(interrupt, self.pieces.tasks * across, work, &|task| {
            let column = task % across * MOST_COLUMNS;
            let columns = MOST_COLUMNS.min(channels - column);
            let (mut rows, mut origins) = ([0; TILE_ROWS], [0; TILE_ROWS]);
            regions.visit(&self.pieces, task / across, interrupt, |piece| {
                regions.rows(piece, &mut rows, &mut origins);
                let tile = Tile { rows: &rows[..piece.rows], column, columns };
                let origins = Tile { rows: &origins[..piece.rows], ..tile };
                let read = |tap: usize, to: &mut [u8]| {
                    let start = |origin| (origin + tap) * channels + column;
                    origins.in_tensor(start, |rows| reader.read(resources.isa, rows, to));
                };
                let fill: &mut Fill = &mut |results, spare| {
                    if !accumulator.reads_in_place() {
                        return self
                            .pool
                            .accumulate(piece, &tile, interrupt, &read, results, spare);
                    }
                    let stretch =
                        |(lanes, origin)| Stretch { lanes, origin: origin * channels + column };
                    let stretches: Vec<_> =
                        tile.row_lanes().zip(origins.rows).map(stretch).collect();
                    let input = (inputs[0], &stretches[..]);
                    self.pool
                        .accumulate_in_place(piece, &tile, interrupt, input, results, spare[0]);
                    true
                };
                // SAFETY: the pieces cover each row once, and each task has columns of its own.
                unsafe { sink.emit(&tile, fill) };
            });
        });
        Some(())
    }

    fn columns(&self) -> usize {
        self.pool.channels
    }

    fn working_bytes(&self) -> u64 {
        self.pieces.bytes() as u64
    }
}
