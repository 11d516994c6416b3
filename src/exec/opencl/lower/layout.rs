//! Strided copies, and PAD.

use std::iter::repeat;

use super::node::{Lowered, Node};
use crate::exec::opencl::launch::{
    Argument, Divisor, Launch, SMALL, Words, Work, common_lanes, sources, whole_type, words,
};
use crate::ops::spec::{CopyAxis, StridedCopy};

const UNIT_AXIS: CopyAxis = CopyAxis { size: 1, from: 0, to: 0 };

/// The number of axes that a kernel is built for. Small tensors share a program.
fn built_rank(rank: usize, count: usize) -> usize {
    rank.max(1).next_multiple_of(if count < SMALL { 4 } else { 1 })
}

/// Defines the types for moving elements of `width` bytes, `lanes` at a time.
fn moving(launch: Launch, width: usize, lanes: usize) -> Launch {
    launch
        .define("LANES", lanes)
        .define("element_t", whole_type(width))
        .define("whole_t", whole_type(width * lanes))
}

/// The kernels' `Box`, whose axes go from the innermost out.
impl Words for &StridedCopy {
    fn append_to(self, words: &mut Vec<u32>) {
        words.extend([self.from as u32, self.to as u32]);
        for axis in self.axes.iter().rev().chain(repeat(&UNIT_AXIS)).take(rank(self)) {
            Divisor(axis.size).append_to(words);
            words.extend([axis.from as u32, axis.to as u32]);
        }
    }
}

fn rank(copy: &StridedCopy) -> usize {
    built_rank(copy.axes.len(), copy.count())
}

pub(super) fn copies(node: &Node) -> Lowered<Vec<Launch>> {
    let (copies, width) = ((node.op.operator().copies)(node)?, node.out_type().width());
    Ok(copies
        .iter()
        .map(|each| copy(each, width, node.input(each.input), node.output(0)))
        .collect())
}

/// The launch that copies elements of `width` bytes.
pub(super) fn copy(copy: &StridedCopy, width: usize, source: Argument, target: Argument) -> Launch {
    let is_long = |axis: &CopyAxis| axis.size >= 16 && copy.count() >= SMALL;
    let x = copy.axes.iter().rposition(|axis| axis.from == 1 && is_long(axis));
    let y = copy.axes.iter().rposition(|axis| axis.to == 1 && is_long(axis));
    let (mut launch, lanes) = match x.zip(y) {
        Some((x, y)) if x != y => transposing(copy, width, x, y),
        _ => straight(copy, width),
    };
    launch.arguments.splice(..0, [source, target]);
    moving(launch, width, lanes)
}

fn straight(copy: &StridedCopy, width: usize) -> (Launch, usize) {
    let (inner, outer) = copy.axes.split_last().unwrap_or((&UNIT_AXIS, &[]));
    let (count, is_small) = (copy.count(), copy.count() < SMALL);
    let widest = if is_small { 1 } else { common_lanes(16 / width, [inner.size]) };
    // How many neighbours are contiguous and aligned on one side.
    let lanes_of = |start: usize, stride: fn(&CopyAxis) -> isize| {
        let steps = outer.iter().map(|axis| stride(axis).unsigned_abs()).chain([start]);
        if stride(inner) == 1 { common_lanes(widest, steps) } else { 1 }
    };
    let lanes = lanes_of(copy.to, |axis| axis.to);
    let turns = if is_small { 1 } else { (16 / (lanes * width)).min(8) };
    let work = Work::Items((count / lanes).div_ceil(turns));
    let launch = Launch::new("copy", sources!("strides", "copy"), work)
        .define("RANK", rank(copy))
        .define("TURNS", turns)
        .flag("READS_WHOLE", lanes_of(copy.from, |axis| axis.from) >= lanes)
        .with([words![copy], words![count]]);
    (launch, lanes)
}

/// For a source that is contiguous along the axis `x`, and a target that is along `y`.
fn transposing(copy: &StridedCopy, width: usize, x: usize, y: usize) -> (Launch, usize) {
    let mut others = copy.clone();
    others.axes.remove(x.max(y));
    others.axes.remove(x.min(y));
    let (x, y) = (copy.axes[x], copy.axes[y]);
    let steps = others.axes.iter().flat_map(|axis| [axis.from, axis.to]).chain([x.to, y.from]);
    let sizes = steps.map(isize::unsigned_abs).chain([x.size, y.size, copy.from, copy.to]);
    let lanes = common_lanes((16 / width).min(8), sizes);
    let [across, down] = [x, y].map(|axis| axis.size.div_ceil(16 * lanes));
    let tiles = across * down * others.count();
    let plane = words![Divisor(across), Divisor(down), x.size, y.size, y.from, x.to, tiles];
    let work = Work::Items(256 * tiles);
    let launch = Launch::new("transpose", sources!("strides", "transpose"), work)
        .define("RANK", rank(&others))
        .with([words![&others], plane]);
    (launch, lanes)
}

pub(super) fn pad(node: &Node) -> Lowered<Vec<Launch>> {
    let (input, output, padding) = (node.shape(0)?, node.output_shape(0)?, node.entries(1)?);
    // From the innermost out: the size, the padding before, and the input's size.
    let mut axes = vec![[1, 0, 1]];
    for i in (0..input.len()).rev() {
        let axis = [output[i], padding[2 * i] as usize, input[i]];
        match axes.last_mut() {
            Some(inner) if inner[0] == inner[2] => *inner = axis.map(|size| size * inner[0]),
            _ => axes.push(axis),
        }
    }
    let (width, count) = (node.out_type().width(), node.count()?);
    let lanes = if count < SMALL { 1 } else { common_lanes(16 / width, [count]) };
    let run = common_lanes(lanes, axes[0]);
    axes.resize(built_rank(axes.len(), count), [1, 0, 1]);
    let mut padding = Vec::new();
    for &[size, before, kept] in &axes {
        Divisor(size).append_to(&mut padding);
        padding.extend([before as u32, kept as u32]);
    }
    let launch = Launch::new("pad", sources!("pad"), Work::Items(count / lanes))
        .define("RANK", axes.len())
        .define("RUN", run)
        .define("run_t", whole_type(width * run))
        .with([node.input(0), node.input(2), Argument::Words(padding)])
        .with([words![count], node.output(0)]);
    Ok(vec![moving(launch, width, lanes)])
}
