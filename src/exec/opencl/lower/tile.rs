//! Choosing the tiled kernel's division of work, which `tile_layout.cl` describes.

use crate::exec::opencl::driver::{Abilities, Feature};
use crate::tensor::DType;

const MOST_STAGES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tile {
    pub warps_down: usize,
    pub warps_across: usize,
    /// The sums of each work-item.
    pub rows: usize,
    pub columns: usize,
}

const fn tile([warps_down, warps_across]: [usize; 2], [rows, columns]: [usize; 2]) -> Tile {
    Tile { warps_down, warps_across, rows, columns }
}

/// For devices that allow few work-items in a group, and for those on which a program for each
/// size would take far longer to build than it could save.
const PLAIN: Tile = tile([2, 1], [2, 8]);

/// From the largest down. A still larger one would have room for only two stages in 48 KiB.
const TENSOR_TILES: &[Tile] = &[
    tile([2, 2], [8, 8]),
    tile([2, 2], [4, 8]),
    tile([4, 1], [2, 8]),
    tile([2, 2], [2, 4]),
    tile([2, 2], [2, 2]),
];

/// The largest needs about 160 registers, so more than four warps would leave room for only one
/// group on a compute unit of NVIDIA's.
const PORTABLE_TILES: &[Tile] = &[
    tile([2, 2], [8, 8]),
    tile([2, 2], [4, 8]),
    tile([2, 2], [4, 4]),
    tile([2, 2], [2, 4]),
    tile([2, 2], [2, 2]),
    tile([2, 2], [1, 2]),
];

#[cfg(test)]
pub(crate) const MOST_TILES: usize = PORTABLE_TILES.len();

impl Tile {
    pub fn height(self) -> usize {
        8 * self.rows * self.warps_down
    }

    pub fn width(self) -> usize {
        4 * self.columns * self.warps_across
    }

    pub fn group_size(self) -> usize {
        32 * self.warps_down * self.warps_across
    }
}

/// How the sums are made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arithmetic {
    TensorCores,
    Integers,
    Floats,
    /// On a device that flushes denormals.
    RepairedFloats,
}

impl Arithmetic {
    pub fn of(acc_type: DType, abilities: &Abilities) -> Self {
        match acc_type.is_float() {
            false if abilities.has(Feature::TensorCores) => Self::TensorCores,
            false => Self::Integers,
            true if abilities.has(Feature::Denormals) => Self::Floats,
            true => Self::RepairedFloats,
        }
    }

    /// A smaller tile is taken unless there are this many for each 100 compute units.
    fn least_load(self) -> usize {
        if self == Self::TensorCores { 140 } else { 280 }
    }

    fn tiles(self) -> &'static [Tile] {
        match self {
            Self::TensorCores => TENSOR_TILES,
            Self::Integers | Self::Floats => PORTABLE_TILES,
            // The code for each sum is long.
            Self::RepairedFloats => &PORTABLE_TILES[2..],
        }
    }
}

/// A tile, with the length of its lines and the number that local memory holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tiling {
    pub tile: Tile,
    pub chunks: usize,
    pub is_padded: bool,
    pub stages: usize,
}

impl Tiling {
    pub fn local_bytes(self) -> usize {
        self.stages
            * (self.chunks + usize::from(self.is_padded))
            * 16
            * (self.tile.height() + self.tile.width())
    }
}

/// A product of `batches` matrices of `rows` by `depth`, and as many of `depth` by `columns`.
pub(super) struct Problem {
    pub batches: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub arithmetic: Arithmetic,
    /// Whether both factors are copied asynchronously, so that more than two stages are of use.
    pub is_copied: bool,
}

impl Problem {
    /// The largest tile that the device can run, is mostly used, and leaves no compute unit idle;
    /// or else the smallest.
    pub fn tiling(&self, abilities: &Abilities) -> Option<Tiling> {
        let tiles = match abilities.only_tile {
            Some(position) => self.arithmetic.tiles().get(position..=position).unwrap_or_default(),
            None if abilities.is_gpu => self.arithmetic.tiles(),
            None => &[],
        };
        let mut possible = tiles.iter().filter_map(|&tile| self.fitted(tile, abilities));
        let suits = |&Tiling { tile, .. }: &Tiling| {
            let down = self.rows.div_ceil(tile.height());
            let across = self.columns.div_ceil(tile.width());
            let covered = down * tile.height() * across * tile.width();
            let load = 100 * self.batches * down * across;
            load >= self.arithmetic.least_load() * abilities.compute_units
                && 3 * covered <= 4 * self.rows * self.columns
        };
        let chosen = possible.clone().find(suits).or(possible.next_back());
        chosen.or_else(|| self.fitted(PLAIN, abilities))
    }

    /// The longest lines that are mostly used and fit the device, and as many stages as then fit.
    fn fitted(&self, tile: Tile, abilities: &Abilities) -> Option<Tiling> {
        if tile.group_size() > abilities.max_group_size || !abilities.has(Feature::LocalMemory) {
            return None;
        }
        let is_float = matches!(self.arithmetic, Arithmetic::Floats | Arithmetic::RepairedFloats);
        let needed = self.depth.div_ceil(if is_float { 4 } else { 16 });
        let tiling = |chunks, stages| {
            let is_padded = chunks > 4 && self.arithmetic != Arithmetic::TensorCores;
            Tiling { tile, chunks, is_padded, stages }
        };
        let fits = |tiling: &Tiling| tiling.local_bytes() <= abilities.local_room();
        // Every work-item fetches a chunk of both factors.
        let fewest = (tile.group_size() / tile.height().min(tile.width())).max(4);
        let suits = |&chunks: &usize| {
            abilities.is_gpu
                && chunks > fewest
                && 4 * needed.next_multiple_of(chunks) <= 5 * needed
                && fits(&tiling(chunks, 3))
        };
        let chunks = [16, 8].into_iter().find(suits).unwrap_or(fewest);
        let most = if self.is_copied { MOST_STAGES } else { 2 };
        (2..=most).rev().map(|stages| tiling(chunks, stages)).find(fits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_fetches_every_tile_in_whole_turns() {
        let abilities = Abilities::for_tests(&[]);
        for &tile in TENSOR_TILES.iter().chain(PORTABLE_TILES).chain([&PLAIN]) {
            for (depth, is_copied) in [(1, false), (32, true), (64, false), (4096, true)] {
                let arithmetic = Arithmetic::Floats;
                let problem =
                    Problem { batches: 1, rows: 1, columns: 1, depth, arithmetic, is_copied };
                let fetched = tile.group_size() / problem.fitted(tile, &abilities).unwrap().chunks;
                let rests = [tile.height() % fetched, tile.width() % fetched, fetched % 8];
                assert_eq!(rests, [0; 3], "{tile:?} for {depth}");
            }
        }
    }
}
