//! When `depthwise.cl` applies, and how it is configured.

use super::epilogue::Root;
use super::node::{Lowered, Node};
use super::product::Product;
use super::spatial::window_argument;
use crate::exec::opencl::driver::Feature;
use crate::exec::opencl::launch::{Divisor, Launch, SMALL, Work, common_lanes, sources, words};

/// The kernel has code for each tap.
const MOST_TAPS: usize = 49;

/// A work-item makes a strip of this many pixels, if each compute unit still gets `BUSY` work-items.
const STRIP: usize = 4;
const BUSY: usize = 512;

pub(super) fn lower(node: &Node, product: &Product) -> Lowered<Option<Root>> {
    let (conv, count) = (&product.conv, node.count()?);
    let channels = conv.output_channels;
    let zero_points = product.constant_zero_points(node);
    let (Some([input_zp, weight_zp]), [y, x]) = (zero_points, &conv.window.axes[..]) else {
        return Ok(None);
    };
    let taps = conv.window.kernel_size();
    if !conv.is_depthwise || channels != conv.input_channels || taps > MOST_TAPS || count < SMALL {
        return Ok(None);
    }
    // Emulated arithmetic for every tap would take very long to build.
    let is_native = [Feature::Rounding, Feature::Denormals].map(|f| node.abilities.has(f));
    if conv.acc_type.is_float() && is_native != [true; 2] {
        return Ok(None);
    }
    let (lanes, width) = (common_lanes(4, [channels]), x.output as usize);
    let has_strips = width >= STRIP
        && x.dilation == 1
        && x.stride < x.kernel
        && count / lanes / STRIP >= BUSY * node.abilities.compute_units;
    let pixels = if has_strips { STRIP } else { 1 };
    let strips = width.div_ceil(pixels);
    let items = count / width * strips;

    let body = sources!("accumulator", "window", "depthwise");
    let launch = product
        .typed(node, Launch::new("depthwise", body, Work::Items(items)))
        .define("TAPS_Y", y.kernel)
        .define("TAPS_X", x.kernel)
        .define("PIXELS", pixels)
        .define("STRIDE", if has_strips { x.stride } else { 0 })
        .flag("SKIPS_PADDING", !product.can_multiply_padding(node));
    let bias_stride = product.bias_stride(node)?;
    let sizes = words![items, Divisor(channels), Divisor(strips), bias_stride, input_zp, weight_zp];
    let launch =
        launch.with(product.factors.clone()).with([window_argument(&conv.window.axes)?, sizes]);
    let lane_types = vec![
        ("in_lanes_t", node.dtype(conv.input.values())),
        ("weight_lanes_t", node.dtype(conv.weight.values())),
    ];
    Ok(Some(Root { lanes, lane_types, ..launch.into() }))
}
