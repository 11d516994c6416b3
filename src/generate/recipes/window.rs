//! The convolutions and pools.

use super::sums::{Factor, long_sum};
use crate::generate::aim::{Aim, WINDOW_VARIANTS};
use crate::generate::maker::Maker;
use crate::generate::values::Domain;
use crate::ops::Level;
use crate::ops::spec::{Dims, Filter, Kind};
use crate::tensor::element_count;

/// The window along one spatial axis.
#[derive(Clone, Copy)]
struct Axis {
    kernel: i64,
    stride: i64,
    dilation: i64,
    pad: [i64; 2],
}

const STILL: Axis = Axis { kernel: 1, stride: 1, dilation: 1, pad: [0, 0] };

fn has_filter(m: &Maker, filter: Filter) -> bool {
    m.op.kind() == Kind::Convolution(filter)
}

/// The input's shape, and a window for each of its spatial axes.
fn geometry(m: &mut Maker) -> Option<(Vec<usize>, Vec<Axis>)> {
    let Dims::Named([_batch, spatial @ .., _channels]) = m.op.operator().inputs[0].dims else {
        return None;
    };
    let spatial = spatial.len();
    let is_per_channel = m.op.kind().is_pool() || has_filter(m, Filter::Depthwise);
    let long = long_sum(m.named("acc_type").or(m.named("out_t")).unwrap_or(m.dtype()));
    let (batches, [height, width], channels) = match m.aim {
        Aim::Least | Aim::Long => (1, [1, 1], 1),
        Aim::Limit | Aim::Beyond => (1, [1, 1], 2),
        Aim::Tail => (1, [3, m.dice.pick(&[9, 13, 17])], m.size()),
        Aim::Large if m.unit() > 1 => (1, [47, 45], 32),
        Aim::Large => (1, [131, 129], 4),
        Aim::Sum if is_per_channel => (1, [long / 64 + 1, 65], 3),
        Aim::Sum => (1, [2, 2], long),
        Aim::Set if is_per_channel => (1, [14, 15], 11),
        Aim::Set => (1, [14, 15], 3),
        Aim::Special if m.op.kind().is_pool() => (1, [5, 6], 64),
        _ => (m.dice.size(1..=2), [m.dice.size(5..=9), m.dice.size(5..=9)], m.size()),
    };
    let depth =
        if matches!(m.aim, Aim::Plain | Aim::Special | Aim::Folded | Aim::Dynamic) { 4 } else { 1 };
    let sizes = &[depth, height, width][3 - spatial..];
    let mut shape =
        m.given_or(spatial + 2..=spatial + 2, [&[batches], sizes, &[channels]].concat())?;
    let mut axes = vec![STILL; spatial];
    if let Some(most) = m.limit(Level::EightK.max().kernel as usize) {
        let axis = m.dice.below(spatial);
        (shape[axis + 1], axes[axis]) = at_limit(m, most as i64);
        return Some((shape, axes));
    }
    for (axis, &size) in axes.iter_mut().zip(&shape[1..]) {
        *axis = match m.aim {
            Aim::Least | Aim::Long => STILL,
            Aim::Sum if is_per_channel => Axis { kernel: (size as i64 - 1).max(1), ..STILL },
            Aim::Sum => STILL,
            Aim::Large => Axis { kernel: 2, pad: [1, 0], ..STILL },
            Aim::Set if size > 1 => Axis { kernel: m.dice.int(2..=3), ..STILL },
            Aim::Set => STILL,
            Aim::Tail if m.variant == 2 && size > 1 => Axis { kernel: 3, pad: [1, 1], ..STILL },
            Aim::Plain if m.variant % WINDOW_VARIANTS >= 4 && size > 1 => {
                common_axis(m, size as i64)
            }
            _ => any_axis(m, size as i64),
        };
    }
    Some((shape, axes))
}

/// The size of an axis and its window, whose kernel, stride or padding is `most`.
fn at_limit(m: &Maker, most: i64) -> (usize, Axis) {
    let (is_pool, is_transposed) = (m.op.kind().is_pool(), has_filter(m, Filter::Transposed));
    let (size, axis) = match m.variant % 3 {
        0 if is_transposed => (2, Axis { kernel: most, ..STILL }),
        0 if is_pool => (most + 2, Axis { kernel: most, ..STILL }),
        0 => (most / 2 + 6, Axis { kernel: 2, dilation: (most + 1) / 2, ..STILL }),
        1 if is_transposed => (2, Axis { stride: most, ..STILL }),
        1 => (2 * most + 1, Axis { stride: most, ..STILL }),
        _ if is_pool => (3, Axis { kernel: most, pad: [most - 1, 0], ..STILL }),
        _ => (3, Axis { pad: [most, 1], ..STILL }),
    };
    (size as usize, axis)
}

/// The windows that networks have most, and that back ends give kernels of their own.
fn common_axis(m: &Maker, size: i64) -> Axis {
    match (m.variant % WINDOW_VARIANTS, m.op.kind().is_pool()) {
        (4, false) => STILL,
        (4, true) => Axis { kernel: 2, stride: 2, pad: [0, size % 2], ..STILL },
        (5, false) => Axis { stride: 2, pad: [1, size % 2], ..STILL },
        (5, true) => Axis { kernel: size, ..STILL },
        _ => Axis { kernel: 3, stride: 2, pad: [size % 2, 1], ..STILL },
    }
}

/// Any window that fits an axis of this size.
fn any_axis(m: &mut Maker, size: i64) -> Axis {
    // In a random graph, that leaves room for a compiler to merge the PAD before it.
    let is_bare = m.shape.is_some() && m.variant % WINDOW_VARIANTS < 2;
    let (is_pool, is_transposed, dice) =
        (m.op.kind().is_pool(), has_filter(m, Filter::Transposed), &mut *m.dice);
    loop {
        let (kernel, stride) = (dice.pick(&[1, 2, 2, 3, 3, 3, 4, 5]), dice.pick(&[1, 1, 2, 2, 3]));
        let dilation = if is_pool || is_transposed { 1 } else { dice.pick(&[1, 1, 2, 3]) };
        let pads = match (is_pool, is_transposed) {
            (true, _) => 0..=kernel - 1,
            (_, true) => 1 - kernel..=2,
            _ => 0..=3,
        };
        let pad = if is_bare { [0, 0] } else { [dice.int(pads.clone()), dice.int(pads)] };
        let travel = size - 1 + pad[0] + pad[1] - (kernel - 1) * dilation;
        let fits = match is_transposed {
            true => (size - 1) * stride + pad[0] + pad[1] + kernel > 0,
            false => travel >= 0 && travel % stride == 0,
        };
        if fits {
            return Axis { kernel, stride, dilation, pad };
        }
    }
}

fn set_geometry(m: &mut Maker, axes: &[Axis], names: &[&str]) {
    for &name in names {
        let entries = axes.iter().flat_map(|axis| match name {
            "kernel" => vec![axis.kernel],
            "stride" => vec![axis.stride],
            "dilation" => vec![axis.dilation],
            _ => axis.pad.to_vec(),
        });
        m.geometry(name, &entries.collect::<Vec<_>>());
    }
}

fn kernel(axes: &[Axis]) -> Vec<usize> {
    axes.iter().map(|axis| axis.kernel as usize).collect()
}

pub(super) fn max_pool(m: &mut Maker) -> Option<()> {
    let (shape, axes) = geometry(m)?;
    m.choose_nan_mode();
    m.operand(&shape, &Domain::ANY);
    set_geometry(m, &axes, &["kernel", "stride", "pad"]);
    Some(())
}

pub(super) fn avg_pool(m: &mut Maker) -> Option<()> {
    let (shape, axes) = geometry(m)?;
    let kernel = kernel(&axes);
    Factor { ks: element_count(&kernel), kernel, ..Factor::new(0, Domain::ANY) }.add(m, &shape);
    (0..2).for_each(|_| m.zero_point());
    set_geometry(m, &axes, &["kernel", "stride", "pad"]);
    Some(())
}

pub(super) fn convolution(m: &mut Maker) -> Option<()> {
    let (shape, axes) = geometry(m)?;
    let (kernel, channels) = (kernel(&axes), shape[shape.len() - 1]);
    let (weights, outputs, ks) = if has_filter(m, Filter::Depthwise) {
        let multiplier =
            if m.aim == Aim::Least || m.aim == Aim::Large { 1 } else { m.cycle(&[2, 1, 3]) };
        (
            [&kernel[..], &[channels, multiplier]].concat(),
            channels * multiplier,
            element_count(&kernel),
        )
    } else {
        let outputs = match m.aim {
            Aim::Long => (1 << 18) + 3,
            Aim::Large => 4,
            Aim::Set => 7,
            _ => m.size(),
        };
        (
            [&[outputs], &kernel[..], &[channels]].concat(),
            outputs,
            element_count(&kernel) * channels,
        )
    };
    let has_one_bias = m.aim == Aim::Long || m.aim == Aim::Plain && m.variant % 4 == 3;
    // A NaN or an infinity would make the bound of the whole tensor infinite.
    m.sketch.attributes.local_bound = m.is_special() || m.dice.one_in(2);
    let out_bits = m.named("out_t")?.bits();
    let bias = Domain::bits(if m.is_special() { out_bits - 2 } else { out_bits / 2 });
    Factor { ks, kernel, ..Factor::new(0, Domain::ANY) }.add(m, &shape);
    Factor { ks, ..Factor::new(1, Domain::ANY) }.add(m, &weights);
    Factor { ks, ..Factor::new(2, bias) }.add(m, &[if has_one_bias { 1 } else { outputs }]);
    if !has_filter(m, Filter::BlockScaled) {
        (0..2).for_each(|_| m.zero_point());
    }
    let is_transposed = has_filter(m, Filter::Transposed);
    set_geometry(
        m,
        &axes,
        if is_transposed { &["out_pad", "stride"] } else { &["pad", "stride", "dilation"] },
    );
    Some(())
}
