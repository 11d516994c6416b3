//! The convolutions and pools.

use super::sums::{Factor, long_sum};
use crate::generate::layers::{Padding, Window};
use crate::generate::maker::NodeMaker;
use crate::generate::purpose::{Purpose, WINDOW_VARIANTS};
use crate::generate::values::Domain;
use crate::ops::Level;
use crate::ops::spec::{Dims, Filter, Kind};
use crate::tensor::element_count;

/// The window along one spatial axis.
#[derive(Clone, Copy)]
struct AxisChoice {
    kernel: i64,
    stride: i64,
    dilation: i64,
    pad: [i64; 2],
}

const POINTWISE: AxisChoice = AxisChoice { kernel: 1, stride: 1, dilation: 1, pad: [0, 0] };

fn has_filter(maker: &NodeMaker, filter: Filter) -> bool {
    maker.op.kind() == Kind::Convolution(filter)
}

/// The input's shape, and a window for each of its spatial axes.
fn geometry(maker: &mut NodeMaker) -> Option<(Vec<usize>, Vec<AxisChoice>)> {
    let Dims::Named([_batch, spatial @ .., _channels]) = maker.op.operator().inputs[0].dims else {
        return None;
    };
    let spatial = spatial.len();
    if let Some(window) = maker.window() {
        return layer_geometry(maker, window, spatial);
    }
    let is_per_channel = maker.op.kind().is_pool() || has_filter(maker, Filter::Depthwise);
    let long = long_sum(maker.named("acc_type").or(maker.named("out_t")).unwrap_or(maker.dtype()));
    let (batches, [height, width], channels) = match maker.purpose {
        Purpose::Least | Purpose::Long => (1, [1, 1], 1),
        Purpose::Limit | Purpose::Beyond => (1, [1, 1], 2),
        Purpose::Tail => (1, [3, maker.rng.pick(&[9, 13, 17])], maker.size()),
        Purpose::Large if maker.unit() > 1 => (1, [47, 45], 32),
        Purpose::Large => (1, [131, 129], 4),
        Purpose::Sum if is_per_channel => (1, [long / 64 + 1, 65], 3),
        Purpose::Sum => (1, [2, 2], long),
        Purpose::Set if is_per_channel => (1, [14, 15], 11),
        Purpose::Set => (1, [14, 15], 3),
        Purpose::Special if maker.op.kind().is_pool() => (1, [5, 6], 64),
        _ => (maker.rng.size(1..=2), [maker.rng.size(5..=9), maker.rng.size(5..=9)], maker.size()),
    };
    let depth = if matches!(
        maker.purpose,
        Purpose::Plain | Purpose::Special | Purpose::Folded | Purpose::Dynamic
    ) {
        4
    } else {
        1
    };
    let sizes = &[depth, height, width][3 - spatial..];
    let mut shape =
        maker.given_or(spatial + 2..=spatial + 2, [&[batches], sizes, &[channels]].concat())?;
    let mut axes = vec![POINTWISE; spatial];
    if let Some(most) = maker.limit(Level::EightK.max().kernel as usize) {
        let axis = maker.rng.below(spatial);
        (shape[axis + 1], axes[axis]) = at_limit(maker, most as i64);
        return Some((shape, axes));
    }
    for (axis, &size) in axes.iter_mut().zip(&shape[1..]) {
        *axis = match maker.purpose {
            Purpose::Least | Purpose::Long => POINTWISE,
            Purpose::Sum if is_per_channel => {
                AxisChoice { kernel: (size as i64 - 1).max(1), ..POINTWISE }
            }
            Purpose::Sum => POINTWISE,
            Purpose::Large => AxisChoice { kernel: 2, pad: [1, 0], ..POINTWISE },
            Purpose::Set if size > 1 => AxisChoice { kernel: maker.rng.int(2..=3), ..POINTWISE },
            Purpose::Set => POINTWISE,
            Purpose::Tail if maker.variant == 2 && size > 1 => {
                AxisChoice { kernel: 3, pad: [1, 1], ..POINTWISE }
            }
            Purpose::Plain if maker.variant % WINDOW_VARIANTS >= 4 && size > 1 => {
                common_axis(maker, size as i64)
            }
            _ => any_axis(maker, size as i64),
        };
    }
    Some((shape, axes))
}

/// The geometry of a network's layer.
fn layer_geometry(
    maker: &NodeMaker,
    window: Window,
    spatial: usize,
) -> Option<(Vec<usize>, Vec<AxisChoice>)> {
    let [batches, height, width, channels] = window.input;
    let depth = if maker.purpose == Purpose::Tall { 1 } else { height };
    let chosen = [&[batches], &[depth, height, width][3 - spatial..], &[channels]].concat();
    let shape = maker.given_or(spatial + 2..=spatial + 2, chosen)?;
    let kernels = &[window.kernel[0], window.kernel[1], window.kernel[1]][..spatial];
    let axis = |(&size, &kernel): (&usize, &i64)| {
        let size = size as i64;
        let kernel = if kernel == 0 { size } else { kernel };
        if (size, kernel) == (1, 1) {
            return POINTWISE;
        }
        let Window { stride, dilation, padding, .. } = window;
        let span = (kernel - 1) * dilation + 1;
        let needed = if has_filter(maker, Filter::Transposed) {
            span - stride
        } else {
            ((size - 1) / stride * stride + span - size).max(0)
        };
        let before = match padding {
            Padding::Valid => return AxisChoice { kernel, stride, dilation, pad: [0, 0] },
            Padding::Same => needed / 2,
            Padding::Centred => (needed + 1) / 2,
            Padding::Causal => needed,
        };
        // A transposed convolution crops its output where another would pad its input.
        let sign = if has_filter(maker, Filter::Transposed) { -1 } else { 1 };
        AxisChoice { kernel, stride, dilation, pad: [sign * before, sign * (needed - before)] }
    };
    let axes = shape[1..].iter().zip(kernels).map(axis).collect();
    Some((shape, axes))
}

/// The size of an axis and a window on it, with the kernel, the stride or the padding at `most`.
fn at_limit(maker: &NodeMaker, most: i64) -> (usize, AxisChoice) {
    let is_pool = maker.op.kind().is_pool();
    let is_transposed = has_filter(maker, Filter::Transposed);
    let (size, axis) = match maker.variant % 3 {
        0 if is_transposed => (2, AxisChoice { kernel: most, ..POINTWISE }),
        0 if is_pool => (most + 2, AxisChoice { kernel: most, ..POINTWISE }),
        0 => (most / 2 + 6, AxisChoice { kernel: 2, dilation: (most + 1) / 2, ..POINTWISE }),
        1 if is_transposed => (2, AxisChoice { stride: most, ..POINTWISE }),
        1 => (2 * most + 1, AxisChoice { stride: most, ..POINTWISE }),
        _ if is_pool => (3, AxisChoice { kernel: most, pad: [most - 1, 0], ..POINTWISE }),
        _ => (3, AxisChoice { pad: [most, 1], ..POINTWISE }),
    };
    (size as usize, axis)
}

/// The windows that are most common in networks, for which back ends often have special kernels.
fn common_axis(maker: &NodeMaker, size: i64) -> AxisChoice {
    match (maker.variant % WINDOW_VARIANTS, maker.op.kind().is_pool()) {
        (4, false) => POINTWISE,
        (4, true) => AxisChoice { kernel: 2, stride: 2, pad: [0, size % 2], ..POINTWISE },
        (5, false) => AxisChoice { stride: 2, pad: [1, size % 2], ..POINTWISE },
        (5, true) => AxisChoice { kernel: size, ..POINTWISE },
        _ => AxisChoice { kernel: 3, stride: 2, pad: [size % 2, 1], ..POINTWISE },
    }
}

/// Any window that fits an axis of this size.
fn any_axis(maker: &mut NodeMaker, size: i64) -> AxisChoice {
    // In a random graph, some windows have no padding, so that a compiler can merge a PAD into
    // them.
    let is_unpadded = maker.shape.is_some() && maker.variant % WINDOW_VARIANTS < 2;
    let is_pool = maker.op.kind().is_pool();
    let is_transposed = has_filter(maker, Filter::Transposed);
    let rng = &mut *maker.rng;
    loop {
        let kernel = rng.pick(&[1, 2, 2, 3, 3, 3, 4, 5]);
        let stride = rng.pick(&[1, 1, 2, 2, 3]);
        let dilation = if is_pool || is_transposed { 1 } else { rng.pick(&[1, 1, 2, 3]) };
        let pads = match (is_pool, is_transposed) {
            (true, _) => 0..=kernel - 1,
            (_, true) => 1 - kernel..=2,
            _ => 0..=3,
        };
        let pad = if is_unpadded { [0, 0] } else { [rng.int(pads.clone()), rng.int(pads)] };
        let travel = size - 1 + pad[0] + pad[1] - (kernel - 1) * dilation;
        let fits = match is_transposed {
            true => (size - 1) * stride + pad[0] + pad[1] + kernel > 0,
            false => travel >= 0 && travel % stride == 0,
        };
        if fits {
            return AxisChoice { kernel, stride, dilation, pad };
        }
    }
}

fn set_geometry(maker: &mut NodeMaker, axes: &[AxisChoice], names: &[&str]) {
    for &name in names {
        let entries = axes.iter().flat_map(|axis| match name {
            "kernel" => vec![axis.kernel],
            "stride" => vec![axis.stride],
            "dilation" => vec![axis.dilation],
            _ => axis.pad.to_vec(),
        });
        maker.geometry(name, &entries.collect::<Vec<_>>());
    }
}

fn kernel(axes: &[AxisChoice]) -> Vec<usize> {
    axes.iter().map(|axis| axis.kernel as usize).collect()
}

pub(super) fn max_pool(maker: &mut NodeMaker) -> Option<()> {
    let (shape, axes) = geometry(maker)?;
    maker.choose_nan_mode();
    maker.operand(&shape, &Domain::ANY);
    set_geometry(maker, &axes, &["kernel", "stride", "pad"]);
    Some(())
}

pub(super) fn avg_pool(maker: &mut NodeMaker) -> Option<()> {
    let (shape, axes) = geometry(maker)?;
    let kernel = kernel(&axes);
    Factor { ks: element_count(&kernel), kernel, ..Factor::new(0, Domain::ANY) }.add(maker, &shape);
    (0..2).for_each(|_| maker.zero_point());
    set_geometry(maker, &axes, &["kernel", "stride", "pad"]);
    Some(())
}

pub(super) fn convolution(maker: &mut NodeMaker) -> Option<()> {
    let (shape, axes) = geometry(maker)?;
    let kernel = kernel(&axes);
    let channels = shape[shape.len() - 1];
    let (weights, outputs, ks) = if has_filter(maker, Filter::Depthwise) {
        let multiplier = match (maker.window(), maker.purpose) {
            (Some(window), _) => window.outputs,
            (_, Purpose::Least | Purpose::Large) => 1,
            _ => maker.cycle(&[2, 1, 3]),
        };
        (
            [&kernel[..], &[channels, multiplier]].concat(),
            channels * multiplier,
            element_count(&kernel),
        )
    } else {
        let outputs = match maker.purpose {
            Purpose::Long => (1 << 18) + 3,
            Purpose::Large => 4,
            Purpose::Set => 7,
            Purpose::Layer | Purpose::Tall => maker.window()?.outputs,
            _ => maker.size(),
        };
        (
            [&[outputs], &kernel[..], &[channels]].concat(),
            outputs,
            element_count(&kernel) * channels,
        )
    };
    let has_one_bias =
        maker.purpose == Purpose::Long || maker.purpose == Purpose::Plain && maker.variant % 4 == 3;
    // Special data needs a local bound. A NaN or an infinity would ruin the global one for every
    // element.
    maker.node.attributes.local_bound = maker.is_special() || maker.rng.one_in(2);
    let out_bits = maker.named("out_t")?.bits();
    let bias = Domain::bits(if maker.is_special() { out_bits - 2 } else { out_bits / 2 });
    // A layer that had no bias gets one of zeros when it is lowered.
    let has_no_bias = maker.purpose == Purpose::Layer && maker.variant % 5 == 4;
    Factor { ks, kernel, ..Factor::new(0, Domain::ANY) }.add(maker, &shape);
    Factor { ks, ..Factor::new(1, Domain::ANY) }.add(maker, &weights);
    if has_no_bias {
        maker.entries(&vec![0; outputs]);
    } else {
        Factor { ks, ..Factor::new(2, bias) }.add(maker, &[if has_one_bias { 1 } else { outputs }]);
    }
    if !has_filter(maker, Filter::BlockScaled) {
        (0..2).for_each(|_| maker.zero_point());
    }
    let is_transposed = has_filter(maker, Filter::Transposed);
    set_geometry(
        maker,
        &axes,
        if is_transposed { &["out_pad", "stride"] } else { &["pad", "stride", "dilation"] },
    );
    Some(())
}
