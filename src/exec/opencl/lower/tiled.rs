//! When the tiled kernel applies, and how it is configured.

use super::epilogue::Root;
use super::node::{Lowered, Node};
use super::parameters::Parameters;
use super::product::Product;
use super::spatial::window_argument;
use super::tile::{Arithmetic, Problem};
use crate::exec::opencl::driver::Feature;
use crate::exec::opencl::launch::{
    Divisor, Launch, Work, common_lanes, sources, whole_type, words,
};
use crate::ops::tensor::dot_product::Source;
use crate::tensor::DType;

/// Below this many multiplications the general kernel is as fast, and quicker to build.
const LEAST_WORK: usize = 1 << 18;

/// The zero points, if sums in any order and with any padding give the reference's result.
fn exact_zero_points(node: &Node, product: &Product) -> Option<[i64; 2]> {
    let zero_points = product.constant_zero_points(node)?;
    match product.conv.acc_type {
        DType::Int32 => {
            let largest: i64 = zero_points.iter().map(|zp| 128 + zp.abs()).product();
            (largest * product.depth() as i64 <= i32::MAX.into()).then_some(zero_points)
        }
        DType::Fp32 if !node.abilities.has(Feature::Rounding) => None,
        // Floats are summed in order.
        DType::Fp32 => product.can_multiply_padding(node).then_some(zero_points),
        _ => None,
    }
}

/// How one factor is read.
struct Fetch {
    /// The elements that are read at once, and their bytes.
    piece: usize,
    bytes: usize,
    /// Whether it can be copied to local memory without passing through registers.
    is_copied: bool,
}

impl Fetch {
    /// For a factor that comes in runs of `length` neighbours.
    fn new(node: &Node, source: Source, length: usize) -> Self {
        let (dtype, abilities) = (node.dtype(source.values()), node.abilities);
        let piece = common_lanes(if dtype.is_float() { 4 } else { 16 }, [length]);
        let bytes = piece * dtype.width();
        let is_ready =
            !dtype.is_float() || dtype == DType::Fp32 && abilities.has(Feature::Denormals);
        let is_copied = is_ready && bytes >= 4 && abilities.has(Feature::TensorCores);
        Self { piece, bytes, is_copied }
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
    // Its loops make several times as many turns as the general kernel's.
    if node.check_loop(8 * depth).is_err() {
        return Ok(None);
    }
    let Some([input_zp, weight_zp]) = exact_zero_points(node, product) else { return Ok(None) };
    let arithmetic = Arithmetic::of(conv.acc_type, node.abilities);
    let input = Fetch::new(node, conv.input, conv.input_channels);
    let weight = Fetch::new(node, conv.weight, depth);
    let is_copied = input.is_copied && weight.is_copied;
    let problem = Problem { batches, rows, columns, depth, arithmetic, is_copied };
    let Some(tiling) = problem.tiling(node.abilities) else { return Ok(None) };

    let (tile, on_tensor_cores) = (tiling.tile, arithmetic == Arithmetic::TensorCores);
    let body = if on_tensor_cores {
        sources!("accumulator", "window", "tile_layout", "tile_fetch", "tile_nvidia", "tiled")
    } else {
        sources!("accumulator", "window", "tile_layout", "tile_fetch", "tile_portable", "tiled")
    };
    // Their products need neither all of fp32's precision nor all of its range.
    let is_narrow = |source: Source| {
        matches!(node.dtype(source.values()), DType::Fp16 | DType::Fp8E4M3 | DType::Fp8E5M2)
    };
    let (down, across) = (rows.div_ceil(tile.height()), columns.div_ceil(tile.width()));
    let sizes = words![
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
    let mut parameters = Parameters::default();
    let fillers = [input_zp, weight_zp].map(|zp| [zp as u8; 16]);
    let fillers = parameters.constant("uint4", fillers.as_flattened());
    let work = Work::Groups {
        count: batches * down * across,
        size: tile.group_size(),
        local_bytes: tiling.local_bytes(),
    };
    let launch = product
        .typed(node, Launch::new("tiled", body, work))
        .define("WARPS_DOWN", tile.warps_down)
        .define("WARPS_ACROSS", tile.warps_across)
        .define("ROWS", tile.rows)
        .define("COLUMNS", tile.columns)
        .define("CHUNKS", tiling.chunks)
        .flag("IS_PADDED", tiling.is_padded)
        .define("STAGES", tiling.stages)
        .define("FILLERS", fillers)
        .define("INPUT_PIECE", input.piece)
        .define("WEIGHT_PIECE", weight.piece)
        .define("in_piece_t", whole_type(input.bytes))
        .define("weight_piece_t", whole_type(weight.bytes))
        .flag("COPIES_INPUTS", input.is_copied)
        .flag("COPIES_WEIGHTS", weight.is_copied)
        .flag("IS_POINTWISE", product.is_pointwise())
        .flag("ON_TENSOR_CORES", on_tensor_cores)
        .flag("HAS_EXACT_PRODUCTS", is_narrow(conv.input) && is_narrow(conv.weight))
        .flag("HAS_INPUT_ZP", on_tensor_cores && input_zp != 0)
        .flag("HAS_WEIGHT_ZP", on_tensor_cores && weight_zp != 0)
        .with(product.factors.clone())
        .with([window_argument(&conv.window.axes)?, sizes]);
    let lanes = common_lanes(tile.columns, [columns]);
    Ok(Some(Root { lanes, parameters, ..launch.into() }))
}
