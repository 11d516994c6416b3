//! A box of elements that moves from an input to the output. The executors' copy kernels work from
//! these, while each operator's `eval` has a way of its own, against which they are checked.

use super::Dim;
use crate::tensor::element_count;

/// An axis of a box, with its strides in the source and in the target, in elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CopyAxis {
    pub size: usize,
    pub from: isize,
    pub to: isize,
}

#[derive(Clone, Debug)]
pub(crate) struct StridedCopy {
    /// The source's position among the node's inputs.
    pub input: usize,
    /// The offsets of the box's first element in the source and in the target.
    pub from: usize,
    pub to: usize,
    /// From the outermost in. None has size 1, and those that are contiguous on both sides are joined.
    pub axes: Vec<CopyAxis>,
}

impl StridedCopy {
    /// The box of this shape at the start of the first input and of the target, which have these
    /// strides. No two of its elements may have one place in the target.
    pub fn new(shape: &[usize], from: &[isize], to: &[isize]) -> Self {
        let mut axes: Vec<CopyAxis> = Vec::new();
        for i in (0..shape.len()).filter(|&i| shape[i] != 1) {
            let axis = CopyAxis { size: shape[i], from: from[i], to: to[i] };
            let steps = [axis.from, axis.to].map(|stride| stride * axis.size as isize);
            match axes.last_mut().filter(|outer| [outer.from, outer.to] == steps) {
                Some(outer) => *outer = CopyAxis { size: outer.size * axis.size, ..axis },
                None => axes.push(axis),
            }
        }
        Self { input: 0, from: 0, to: 0, axes }
    }

    /// The box that fills a target of this shape, from a source with these strides.
    pub fn filling(shape: &[usize], from: &[isize]) -> Self {
        Self::new(shape, from, &strides(shape))
    }

    pub fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.size).product()
    }
}

/// The row-major strides of a shape.
pub(crate) fn strides(shape: &[usize]) -> Vec<isize> {
    (0..shape.len()).map(|axis| element_count(&shape[axis + 1..]) as isize).collect()
}

/// The offset of the element with these coordinates.
pub(crate) fn offset_of(coordinates: impl IntoIterator<Item = Dim>, strides: &[isize]) -> usize {
    coordinates.into_iter().zip(strides).map(|(at, &stride)| at as usize * stride as usize).sum()
}
