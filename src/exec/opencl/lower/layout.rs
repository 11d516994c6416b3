//! The data layout operators. All but PAD are copies of boxes of elements.

use super::{Lowered, Node};
use crate::exec::opencl::launch::{
    Argument, Divisor, Launch, SMALL, Words, Work, common_lanes, sources, whole_type, words,
};
use crate::ops::Op;
use crate::ops::shared::axis;

/// An axis of a box, with its strides in the source and in the target.
#[derive(Clone, Copy, Debug)]
struct Axis {
    size: usize,
    from: isize,
    to: isize,
}

const UNIT_AXIS: Axis = Axis { size: 1, from: 0, to: 0 };

/// The kernels' `Box`: elements to be copied.
#[derive(Clone, Debug)]
pub(super) struct Region {
    /// From the innermost out.
    axes: Vec<Axis>,
    /// The offsets of the first element.
    from: usize,
    to: usize,
}

/// The row-major strides of a shape.
pub(super) fn strides(shape: &[usize]) -> Vec<isize> {
    let mut strides = vec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis] as isize;
    }
    strides
}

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

impl Words for &Region {
    fn append_to(self, words: &mut Vec<u32>) {
        words.extend([self.from as u32, self.to as u32]);
        for axis in (0..self.rank()).map(|i| self.axes.get(i).unwrap_or(&UNIT_AXIS)) {
            Divisor(axis.size).append_to(words);
            words.extend([axis.from as u32, axis.to as u32]);
        }
    }
}

impl Region {
    /// The box of this shape at the start of two tensors. Axes that are one in both are joined.
    fn new(shape: &[usize], from: &[isize], to: &[isize]) -> Self {
        let mut axes: Vec<Axis> = Vec::new();
        for i in (0..shape.len()).rev().filter(|&i| shape[i] != 1) {
            let continues = |inner: &&mut Axis| {
                [from[i], to[i]] == [inner.from, inner.to].map(|step| step * inner.size as isize)
            };
            match axes.last_mut().filter(continues) {
                Some(inner) => inner.size *= shape[i],
                None => axes.push(Axis { size: shape[i], from: from[i], to: to[i] }),
            }
        }
        Self { axes, from: 0, to: 0 }
    }

    /// The box that fills a target of this shape, from a source with these strides.
    pub fn filling(shape: &[usize], from: &[isize]) -> Self {
        Self::new(shape, from, &strides(shape))
    }

    fn rank(&self) -> usize {
        built_rank(self.axes.len(), self.count())
    }

    fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.size).product()
    }

    /// The launch that copies these elements, which are `width` bytes each.
    pub fn copy(&self, width: usize, source: Argument, target: Argument) -> Launch {
        let is_long = |axis: &Axis| axis.size >= 16 && self.count() >= SMALL;
        let x = self.axes.iter().position(|axis| axis.from == 1 && is_long(axis));
        let y = self.axes.iter().position(|axis| axis.to == 1 && is_long(axis));
        let (mut launch, lanes) = match x.zip(y) {
            Some((x, y)) if x != y => self.transposing(width, x, y),
            _ => self.straight(width),
        };
        launch.arguments.splice(..0, [source, target]);
        moving(launch, width, lanes)
    }

    fn straight(&self, width: usize) -> (Launch, usize) {
        let (inner, outer) = self.axes.split_first().unwrap_or((&UNIT_AXIS, &[]));
        let (count, is_small) = (self.count(), self.count() < SMALL);
        let widest = if is_small { 1 } else { common_lanes(16 / width, [inner.size]) };
        // How many neighbours are contiguous and aligned on one side.
        let lanes_of = |start: usize, stride: fn(&Axis) -> isize| {
            let steps = outer.iter().map(|axis| stride(axis).unsigned_abs()).chain([start]);
            if stride(inner) == 1 { common_lanes(widest, steps) } else { 1 }
        };
        let lanes = lanes_of(self.to, |axis| axis.to);
        let turns = if is_small { 1 } else { (16 / (lanes * width)).min(8) };
        let work = Work::Items((count / lanes).div_ceil(turns));
        let launch = Launch::new("copy", sources!("strides", "copy"), work)
            .define("RANK", self.rank())
            .define("TURNS", turns)
            .flag("READS_WHOLE", lanes_of(self.from, |axis| axis.from) >= lanes)
            .with([words![self], words![count]]);
        (launch, lanes)
    }

    /// For a source that is contiguous along the axis `x`, and a target that is along `y`.
    fn transposing(&self, width: usize, x: usize, y: usize) -> (Launch, usize) {
        let mut others = self.clone();
        others.axes.remove(x.max(y));
        others.axes.remove(x.min(y));
        let (x, y) = (self.axes[x], self.axes[y]);
        let steps = others.axes.iter().flat_map(|axis| [axis.from, axis.to]).chain([x.to, y.from]);
        let sizes = steps.map(isize::unsigned_abs).chain([x.size, y.size, self.from, self.to]);
        let lanes = common_lanes((16 / width).min(8), sizes);
        let [across, down] = [x, y].map(|axis| axis.size.div_ceil(16 * lanes));
        let tiles = across * down * others.count();
        let plane = words![Divisor(across), Divisor(down), x.size, y.size, y.from, x.to, tiles];
        let work = Work::Items(256 * tiles);
        let launch = Launch::new("transpose", sources!("strides", "transpose"), work)
            .define("RANK", others.rank())
            .with([words![&others], plane]);
        (launch, lanes)
    }
}

/// The offset of the element with these coordinates.
fn offset(coordinates: impl Iterator<Item = i128>, strides: &[isize]) -> usize {
    coordinates.zip(strides).map(|(at, &stride)| at as usize * stride as usize).sum()
}

fn copy_input(node: &Node, input: usize, region: &Region) -> Launch {
    region.copy(node.out_type().width(), node.input(input), node.output(0))
}

/// REVERSE, SLICE, TILE and TRANSPOSE, which read their input with other strides.
pub(super) fn rearrange(node: &Node) -> Lowered<Vec<Launch>> {
    let (input, output) = (node.shape(0)?, node.output_shape(0)?);
    let mut from = strides(input);
    let region = match node.op {
        Op::Reverse => {
            let axis = axis(node)?;
            let last = (input[axis] - 1) * from[axis] as usize;
            from[axis] = -from[axis];
            Region { from: last, ..Region::filling(output, &from) }
        }
        Op::Slice => {
            let start = offset(node.entries(1)?.into_iter(), &from);
            Region { from: start, ..Region::filling(output, &from) }
        }
        Op::Tile => {
            let axes = input.iter().zip(output);
            let shape: Vec<_> = axes.flat_map(|(&size, &tiled)| [tiled / size, size]).collect();
            Region::filling(&shape, &from.iter().flat_map(|&step| [0, step]).collect::<Vec<_>>())
        }
        _ => {
            let perms = node.attributes.perms.iter();
            Region::filling(output, &perms.map(|&axis| from[axis as usize]).collect::<Vec<_>>())
        }
    };
    Ok(vec![copy_input(node, 0, &region)])
}

pub(super) fn concat(node: &Node) -> Lowered<Vec<Launch>> {
    let (axis, to) = (axis(node)?, strides(node.output_shape(0)?));
    let (mut launches, mut start) = (Vec::new(), 0);
    for input in 0..node.inputs.len() {
        let shape = node.shape(input)?;
        let region = Region { to: start, ..Region::new(shape, &strides(shape), &to) };
        launches.push(copy_input(node, input, &region));
        start += shape[axis] * to[axis] as usize;
    }
    Ok(launches)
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
