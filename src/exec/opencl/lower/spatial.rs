//! Operators on images, other than convolutions: the pools, RESIZE and the FFTs.

use super::epilogue::Root;
use super::node::{Lowered, Node};
use crate::exec::opencl::launch::{
    Argument, Divisor, Launch, MAX_ELEMENTS, SMALL, Words, Work, common_lanes, sources, words,
};
use crate::ops::image::{Sample, resize_type, samples};
use crate::ops::spec::{Dim, Kind};
use crate::ops::tensor::fft::coefficients;
use crate::ops::tensor::window::{Window, WindowAxis};
use crate::ops::{Mode, ResizeMode};
use crate::tensor::DType;

/// The kernels' `Window`, which has three axes however many of these there are.
pub(super) fn window_argument(axes: &[WindowAxis]) -> Lowered<Argument> {
    let unit = WindowAxis { input: 1, output: 1, kernel: 1, stride: 1, dilation: 1, pad: [0; 2] };
    let mut words = Vec::new();
    for axis in std::iter::repeat_n(&unit, 3 - axes.len()).chain(axes) {
        let WindowAxis { input, output, kernel, stride, dilation, pad: [before, after] } = *axis;
        if input.max(output) + kernel * dilation + before.abs() + after.abs() >= MAX_ELEMENTS as Dim
        {
            return Err("its window reaches over 2^31 positions or more".into());
        }
        [output, kernel].into_iter().for_each(|n| Divisor(n as usize).append_to(&mut words));
        [input, stride, dilation, before].into_iter().for_each(|n| n.append_to(&mut words));
    }
    Ok(Argument::Words(words))
}

pub(super) fn pool(node: &Node) -> Lowered<Root> {
    let (dtype, channels, count) = (node.dtype(0), node.shape(0)?[3], node.count()?);
    let is_average = node.op.kind() == Kind::AveragePool;
    let acc_type = if is_average {
        node.attributes.acc_type.unwrap_or(DType::Int32)
    } else {
        node.compared_type()
    };
    let window = Window::of_pool(node)?;
    node.check_loop(window.kernel_size())?;
    let window = window_argument(&window.axes)?;
    let launch = Launch::new("pool", sources!("accumulator", "window", "pool"), Work::Items(count))
        .typed("acc", acc_type)
        .typed("out", dtype)
        .flag("IS_AVERAGE", is_average)
        .flag("PROPAGATE", node.propagates_nans())
        .with((0..if is_average { 3 } else { 1 }).map(|input| node.input(input)))
        .with([window, words![Divisor(channels)], words![count]]);
    Ok(Root { lanes: if count < SMALL { 1 } else { common_lanes(4, [channels]) }, ..launch.into() })
}

pub(super) fn resize(node: &Node) -> Lowered<Root> {
    let (input, output, count) = (node.shape(0)?, node.output_shape(0)?, node.count()?);
    let (acc_type, is_nearest) =
        (resize_type(node.dtype(0)), node.attributes.mode == Some(ResizeMode::Nearest));
    let entry = |sample: Sample| {
        let inputs = if is_nearest { [sample.nearest(); 2] } else { sample.inputs };
        let rest = sample.unit - sample.distance;
        let rest = acc_type.float_format().map_or(rest, |format| format.round(rest));
        [inputs.map(|i| i as u32), [rest, sample.distance].map(|w| (w as f32).to_bits())].concat()
    };
    let table = |axis| -> Lowered<Argument> {
        Ok(Argument::Table(
            samples(node, Mode::Native, axis)?.into_iter().flat_map(entry).collect(),
        ))
    };
    let [rows, columns, channels] = [1, 2, 3].map(|axis| Divisor(output[axis]));
    let launch = Launch::new("resize", sources!("accumulator", "resize"), Work::Items(count))
        .typed("in", node.dtype(0))
        .typed("acc", acc_type)
        .typed("out", node.out_type())
        .flag("IS_NEAREST", is_nearest)
        .with([node.input(0), table(0)?, table(1)?])
        .with([words![count, input[1], input[2], rows, columns, channels]]);
    Ok(launch.into())
}

pub(super) fn fft(node: &Node) -> Lowered<Vec<Launch>> {
    let (input, output, count) = (node.shape(0)?, node.output_shape(0)?, node.count()?);
    node.check_loop(input[1] * input[2])?;
    let is_real = node.inputs.len() == 1;
    let pairs =
        coefficients(input[1].max(input[2]), node.attributes.inverse && !is_real, Mode::Native);
    let table = pairs.into_iter().flatten().map(|x| (x as f32).to_bits()).collect();
    let launch = Launch::new("fft", sources!("fft"), Work::Items(count))
        .flag("IS_REAL", is_real)
        .with((0..node.inputs.len()).map(|input| node.input(input)))
        .with([Argument::Table(table), words![Divisor(output[1])], words![Divisor(output[2])]])
        .with([words![input[2]], words![count], node.output(0), node.output(1)]);
    Ok(vec![launch])
}
