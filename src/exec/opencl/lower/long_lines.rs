//! When `long_lines.cl` applies, and how it is configured: for reductions and searches, and for
//! products of a matrix and a vector.

use super::epilogue::Root;
use super::node::{Lowered, Node};
use super::product::Product;
use crate::exec::opencl::driver::{Abilities, Feature};
use crate::exec::opencl::launch::{
    Divisor, Launch, Work, common_lanes, sources, whole_type, words,
};
use crate::tensor::DType;

/// Shorter lines, and fewer elements in all, are as fast with a work-item for each line.
const LEAST_LENGTH: usize = 32;
const LEAST_ELEMENTS: usize = 1 << 13;

/// With this many lines side by side for each compute unit, that keeps the memory busy too.
const PLENTY: usize = 2048;

/// With fewer lines than this for each compute unit, a group takes fewer of them.
const FEW_LINES: usize = 32;

const GROUP_SIZE: usize = 128;

/// What each work-item reads before it waits.
const BYTES_IN_FLIGHT: usize = 64;

/// No sum of this many products of 8-bit integers overflows, whatever their zero points.
const SAFE_DEPTH: usize = i32::MAX as usize / (255 * 255);

/// The lines of a tensor along one axis.
pub(super) struct Lines {
    pub count: usize,
    pub length: usize,
    /// The distance between two elements of a line.
    pub inner: usize,
    /// The bytes of an element, or of its factor if that is wider.
    pub width: usize,
    pub acc_type: DType,
    /// Whether neighbouring terms may be combined first.
    pub is_associative: bool,
}

impl Lines {
    /// The kernel, still without its types, its way to combine and its arguments, and the number of
    /// elements that it reads at once.
    pub fn launch(&self, abilities: &Abilities) -> Option<(Launch, usize)> {
        let &Self { count, length, inner, width, .. } = self;
        let is_along = inner == 1;
        if length < LEAST_LENGTH
            || count * length < LEAST_ELEMENTS
            || !is_along && count >= PLENTY * abilities.compute_units
        {
            return None;
        }
        let term_bytes = if self.acc_type.width() == 8 { 8 } else { 4 };
        let vector = match (is_along, self.is_associative) {
            (true, true) => common_lanes(16 / width, [length]),
            (true, false) => common_lanes(16 / term_bytes, [length]),
            (false, _) => common_lanes(16 / term_bytes, [inner]),
        };
        let folds = self.is_associative && (!is_along || vector > 1);
        // Local memory must take the terms, which may be wider than the elements.
        let read_width = if folds { width } else { term_bytes };
        let turns = (BYTES_IN_FLIGHT / (vector * read_width)).min(16);
        let size = GROUP_SIZE;
        // Few lines make many groups, but lines that are short would leave most work-items idle.
        let fills = |lines: usize| 2 * length >= size / lines * turns * vector;
        let lines = match is_along {
            true if fills(8) && count < FEW_LINES * abilities.compute_units => 8,
            true if !fills(16) => 32,
            _ => 16,
        };
        let run = if is_along { vector } else { turns };
        let terms = size * turns * vector / if folds { run } else { 1 };
        let local_bytes = 2 * (terms + 4 * lines) * term_bytes;
        if !abilities.has(Feature::LocalMemory)
            || size > abilities.max_group_size
            || local_bytes > abilities.local_room()
        {
            return None;
        }
        let work = Work::Groups { count: count.div_ceil(lines), size, local_bytes };
        let launch =
            Launch::new("long_lines", sources!("accumulator", "combine", "long_lines"), work)
                .define("GROUP_SIZE", size)
                .define("LINES", lines)
                .define("TURNS", turns)
                .define("VECTOR", vector)
                .flag("IS_ALONG", is_along)
                .flag("FOLDS", folds);
        Some((launch, vector))
    }
}

/// The kernel for a product that has one row or one column.
pub(super) fn vector_product(node: &Node, product: &Product) -> Lowered<Option<Root>> {
    let (conv, count, depth) = (&product.conv, node.count()?, product.depth());
    let Some(zero_points) = product.zero_points().filter(|_| product.is_pointwise()) else {
        return Ok(None);
    };
    let columns = conv.output_channels;
    // The positions of the matrix and of the vector among the two factors.
    let ([matrix, vector], inner) = match (count / columns / product.batches, columns) {
        (_, 1) => ([0, 1], 1),
        (1, _) => ([1, 0], if product.has_weight_rows { 1 } else { columns }),
        _ => return Ok(None),
    };
    let types = [conv.input, conv.weight].map(|source| node.dtype(source.values()));
    let lines = Lines {
        count,
        length: depth,
        inner,
        width: types[0].width().max(types[1].width()),
        acc_type: conv.acc_type,
        is_associative: conv.acc_type == DType::Int32 && depth <= SAFE_DEPTH,
    };
    let Some((launch, lanes)) = lines.launch(node.abilities) else { return Ok(None) };
    let biases = if product.bias_stride(node)? == 0 { 1 } else { columns };
    let factor = |i: usize| [product.factors[i].clone(), node.input(zero_points[i])];
    let launch = launch
        .typed("in", types[matrix])
        .typed("weight", types[vector])
        .typed("acc", conv.acc_type)
        .typed("out", node.out_type())
        .define("in_vector_t", whole_type(lanes * types[matrix].width()))
        .define(
            "weight_vector_t",
            whole_type(if inner == 1 { lanes } else { 1 } * types[vector].width()),
        )
        .define(
            "COMBINED",
            if lines.is_associative { "acc + value" } else { "plus(acc, value, ok)" },
        )
        .define("START", 0)
        .flag("IS_PRODUCT", true)
        .flag("HAS_BIAS", product.has_bias)
        .with([matrix, vector].into_iter().flat_map(factor))
        .with([words![
            count,
            depth,
            Divisor(inner),
            Divisor(count / product.batches),
            Divisor(biases)
        ]]);
    Ok(Some(launch.into()))
}
