//! Changing a test's inputs and constants while its graph stays valid.
//!
//! Some axes can only shrink together, such as the channels of a convolution's input and of its
//! weights. We call them *tied*. Operators do not declare their ties, so we crop a set of axes and
//! see whether the graph still validates, which needs no run of the implementation. Each axis is
//! tied to the smallest set of others that keeps the graph valid.

use ndarray::Slice;

use super::TestGraph;
use crate::exec::Options;
use crate::graph::{Block, Graph, ValueId};
use crate::tensor::{DType, Shape, Tensor, by_width};

/// If more than this many other axes have an axis's size, there are too many subsets to try. The
/// axis is then cropped only by itself, or together with all of them.
const MOST_COMBINED: usize = 10;
/// Under a window of stride `s`, an axis can only shrink by a multiple of `s`. Strides up to this
/// one are tried, since few are larger.
const MOST_STRIDE: usize = 8;

/// An axis of an input or constant or, for a `shape_t`, one of its entries.
#[derive(Clone, Copy, Debug, PartialEq)]
struct OperandAxis {
    value: ValueId,
    axis: usize,
}

/// Axes of one size, which can only shrink together.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct TiedAxes {
    axes: Vec<OperandAxis>,
    pub size: usize,
    /// A smaller size that is known to be valid.
    pub valid_size: usize,
}

impl TestGraph {
    /// The inputs and constants, with their elements.
    pub(super) fn leaves(&self) -> impl Iterator<Item = (ValueId, &Tensor)> {
        let main = self.graph.main();
        let constants =
            main.nodes.iter().filter(|node| !main.is_computed(node)).flat_map(|node| &node.outputs);
        let constants = constants.filter_map(|&id| Some((id, main[id].constant()?)));
        main.inputs.iter().copied().zip(&self.inputs).chain(constants)
    }

    /// The test after `change_block` is applied to its main block and `change_leaf` to each input
    /// and constant, with every shape inferred again. `None` if the result is not valid.
    pub(super) fn changed(
        &self,
        options: &Options,
        change_block: impl FnOnce(&mut Block),
        change_leaf: impl Fn(ValueId, &Tensor) -> Option<Tensor>,
    ) -> Option<Self> {
        let mut blocks = self.graph.clone().into_blocks();
        let mut inputs = self.inputs.clone();
        let main = &mut blocks[0];
        for id in self.graph.main().computed_nodes().flat_map(|(_, node)| &node.outputs) {
            let value = &mut main.values[id.index()];
            if value.variable.is_none() && value.dtype != DType::Shape {
                value.shape = Shape::Unranked;
            }
        }
        for (id, old) in self.leaves() {
            let new = change_leaf(id, old)?;
            let value = &mut main.values[id.index()];
            value.shape = new.shape().into();
            match main.inputs.iter().position(|&input| input == id) {
                Some(position) => inputs[position] = new,
                None => value.data = Some(new),
            }
        }
        change_block(main);
        let changed =
            Self::resolved(Graph::link(self.graph.version(), blocks).ok()?, inputs, options)
                .ok()?;
        changed.graph.check_static().is_ok().then_some(changed)
    }

    /// The test with only `len` elements, from `start` on, along the tied axes.
    pub(super) fn cropped(
        &self,
        tie: &TiedAxes,
        start: usize,
        len: usize,
        options: &Options,
    ) -> Option<Self> {
        let crop_leaf = |id, tensor: &Tensor| {
            let mut own = tie.axes.iter().filter(|axis| axis.value == id);
            own.try_fold(tensor.clone(), |tensor, axis| crop(&tensor, axis.axis, start, len))
        };
        self.changed(options, |_| (), crop_leaf)
    }

    /// The sets of axes that can shrink, the longest first.
    pub(super) fn ties(&self, options: &Options) -> Vec<TiedAxes> {
        let mut axes: Vec<(usize, OperandAxis)> = Vec::new();
        for (value, tensor) in self.leaves() {
            let sizes = match tensor.dtype() {
                DType::Shape => {
                    tensor.to_vec::<i64>().into_iter().map(|size| size.max(0) as usize).collect()
                }
                _ => tensor.shape().to_vec(),
            };
            axes.extend(
                sizes
                    .into_iter()
                    .enumerate()
                    .map(|(axis, size)| (size, OperandAxis { value, axis })),
            );
        }
        axes.retain(|&(size, _)| size > 1);
        axes.sort_by_key(|&(size, _)| size);
        let mut ties = Vec::new();
        while let Some((size, first)) = axes.pop() {
            let others: Vec<OperandAxis> =
                axes.iter().filter(|other| other.0 == size).map(|other| other.1).collect();
            if let Some(tie) = self.tie(first, &others, size, options) {
                axes.retain(|(_, axis)| !tie.axes.contains(axis));
                ties.push(tie);
            }
        }
        ties
    }

    fn tie(
        &self,
        first: OperandAxis,
        others: &[OperandAxis],
        size: usize,
        options: &Options,
    ) -> Option<TiedAxes> {
        let mut subsets: Vec<Vec<OperandAxis>> = if others.len() <= MOST_COMBINED {
            let subset = |bits: usize| {
                (0..others.len()).filter(|i| bits >> i & 1 == 1).map(|i| others[i]).collect()
            };
            (0..1 << others.len()).map(subset).collect()
        } else {
            vec![Vec::new(), others.to_vec()]
        };
        subsets.sort_by_key(Vec::len);
        // Try sizes just below the current one. Size 1 comes last: broadcasting often makes it
        // valid for one axis alone, which would hide the tie.
        let mut sizes = (1..=MOST_STRIDE)
            .chain([crate::tensor::BLOCK_SIZE])
            .filter_map(|less| size.checked_sub(less))
            .filter(|&size| size > 0);
        sizes.find_map(|valid_size| {
            let mut ties = subsets.iter().map(|subset| TiedAxes {
                axes: [&[first], &subset[..]].concat(),
                size,
                valid_size,
            });
            ties.find(|tie| self.cropped(tie, 0, valid_size, options).is_some())
        })
    }
}

fn crop(tensor: &Tensor, axis: usize, start: usize, len: usize) -> Option<Tensor> {
    let dtype = tensor.dtype();
    if dtype == DType::Shape {
        let mut entries = tensor.to_vec::<i64>();
        entries[axis] = len as i64;
        return Some(Tensor::narrowed(dtype, tensor.shape(), &entries));
    }
    let cropped = by_width!(dtype, T => {
        Tensor::from_view(dtype, tensor.array::<T>().slice_axis(ndarray::Axis(axis), Slice::from(start..start + len)))
    });
    // Blocks must stay whole.
    Tensor::from_buffer(dtype, cropped.shape(), cropped.buffer().clone()).ok()
}
