//! When the tiled kernel applies, and with what tiles.

use super::epilogue::Root;
use super::node::{Lowered, Node};
use super::product::Product;
use super::spatial::window_argument;
use crate::exec::opencl::driver::Abilities;
use crate::exec::opencl::launch::{Divisor, Launch, Work, common_lanes, sources, words};
use crate::ops::tensor::dot_product::Source;
use crate::tensor::DType;

/// Below this many multiplications the general kernel is as fast, and quicker to build.
const LEAST_WORK: usize = 1 << 18;

/// The division of work that `tile_layout.cl` describes.
#[derive(Clone, Copy, Debug)]
struct Tile {
    warps_down: usize,
    warps_across: usize,
    /// For each work-item.
    rows: usize,
}

/// From the largest down.
const TILES: [Tile; 5] = [
    Tile { warps_down: 2, warps_across: 4, rows: 8 },
    Tile { warps_down: 2, warps_across: 2, rows: 8 },
    Tile { warps_down: 2, warps_across: 2, rows: 4 },
    Tile { warps_down: 4, warps_across: 1, rows: 2 },
    Tile { warps_down: 2, warps_across: 1, rows: 2 },
];

impl Tile {
    fn height(self) -> usize {
        8 * self.rows * self.warps_down
    }

    fn width(self) -> usize {
        32 * self.warps_across
    }

    fn group_size(self) -> usize {
        32 * self.warps_down * self.warps_across
    }

    /// The largest that the device can run, is mostly used, and leaves no compute unit idle; or
    /// else the smallest.
    fn choose(abilities: &Abilities, batches: usize, rows: usize, columns: usize) -> Option<Self> {
        // On a CPU, building a program for each size would take far longer than it could save.
        let sizes = if abilities.is_gpu { &TILES[..] } else { &TILES[TILES.len() - 1..] };
        let mut possible = sizes.iter().copied().filter(|tile| {
            tile.group_size() <= abilities.max_group_size
                && 128 * (tile.height() + tile.width()) <= abilities.local_memory
        });
        let suits = |tile: &Self| {
            let (down, across) = (rows.div_ceil(tile.height()), columns.div_ceil(tile.width()));
            let covered = down * tile.height() * across * tile.width();
            batches * down * across >= abilities.compute_units && 3 * covered <= 4 * rows * columns
        };
        possible.clone().find(suits).or(possible.next_back())
    }
}

/// The zero points, if sums in any order and with any padding give the reference's result.
fn exact_zero_points(node: &Node, product: &Product) -> Option<[i64; 2]> {
    let conv = &product.conv;
    let zero_point = |source| match source {
        Source::ZeroPoint { zero_point, .. } => Some(zero_point),
        Source::Scaled { .. } => None,
    };
    let positions = [zero_point(conv.input)?, zero_point(conv.weight)?];
    match conv.acc_type {
        DType::Int32 => {
            let [input, weight] = positions.map(|position| node.scalar::<i64>(position).ok());
            let zero_points = [input?, weight?];
            let largest: i64 = zero_points.iter().map(|zp| 128 + zp.abs()).product();
            (largest * product.depth() as i64 <= i32::MAX.into()).then_some(zero_points)
        }
        // Floats are summed in order. Padding adds a zero, unless its weight is not finite.
        DType::Fp32 if conv.window.axes.iter().any(|axis| axis.pad != [0; 2]) => {
            let weights = node.value(conv.weight.values()).ok()?.to_vec::<f64>();
            weights.iter().all(|&weight| (weight as f32).is_finite()).then_some([0; 2])
        }
        DType::Fp32 => Some([0; 2]),
        _ => None,
    }
}

pub(super) fn lower(node: &Node, product: &Product) -> Lowered<Option<Root>> {
    let (conv, batches, depth) = (&product.conv, product.batches, product.depth());
    let (count, columns) = (node.count()?, conv.output_channels);
    let rows = count / columns / batches;
    let is_dense = !conv.is_depthwise && !conv.window.is_transposed && conv.window.axes.len() <= 2;
    if !is_dense || count.saturating_mul(depth) < LEAST_WORK {
        return Ok(None);
    }
    let tile = Tile::choose(node.abilities, batches, rows, columns);
    let Some((tile, [input_zp, weight_zp])) = tile.zip(exact_zero_points(node, product)) else {
        return Ok(None);
    };

    let on_tensor_cores = conv.acc_type == DType::Int32 && node.abilities.has_tensor_cores;
    let body = if on_tensor_cores {
        sources!("accumulator", "window", "tile_layout", "tile_nvidia", "tiled")
    } else {
        sources!("accumulator", "window", "tile_layout", "tile_portable", "tiled")
    };
    // Whether 16 bytes can be taken as they are, from runs of `length` neighbours.
    let in_chunks = |source: Source, length: usize| {
        let dtype = node.dtype(source.values());
        (dtype == DType::Fp32 || !dtype.is_float()) && (length * dtype.width()).is_multiple_of(16)
    };
    let (down, across) = (rows.div_ceil(tile.height()), columns.div_ceil(tile.width()));
    let tiling = words![
        Divisor(across),
        Divisor(down),
        rows,
        columns,
        depth,
        Divisor(conv.input_channels),
        columns * depth,
        product.bias_stride(node)?,
        input_zp,
        weight_zp,
    ];
    let work = Work::Groups { count: batches * down * across, size: tile.group_size() };
    let launch = product
        .typed(node, Launch::new("tiled", body, work))
        .define("WARPS_DOWN", tile.warps_down)
        .define("WARPS_ACROSS", tile.warps_across)
        .define("ROWS", tile.rows)
        .flag("INPUT_IN_CHUNKS", in_chunks(conv.input, conv.input_channels))
        .flag("WEIGHT_IN_CHUNKS", in_chunks(conv.weight, depth))
        .flag("HAS_INPUT_ZP", on_tensor_cores && input_zp != 0)
        .flag("HAS_WEIGHT_ZP", on_tensor_cores && weight_zp != 0)
        .with(product.factors.clone())
        .with(product.bias(node))
        .with([window_argument(&conv.window.axes)?, tiling]);
    Ok(Some(Root { lanes: common_lanes(8, [columns]), ..launch.into() }))
}
