//! How two tensors with the same elements may order them differently, as NCHW and NHWC do.

use crate::tensor::{Tensor, by_width};

/// Tensors of higher rank, not counting axes of size 1, are only ever taken to have one order.
const MOST_AXES: usize = 5;

/// One tensor is the other reshaped to `shape`, transposed by `perms`, and reshaped again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Layout {
    pub shape: Vec<usize>,
    pub perms: Vec<usize>,
}

impl Layout {
    /// The ways in which a tensor of shape `from` can become one of shape `to`. The first is the guess
    /// where no data tells.
    pub fn all(from: &[usize], to: &[usize]) -> Vec<Self> {
        let count: usize = from.iter().product();
        if count != to.iter().product::<usize>() {
            return Vec::new();
        }
        let mut layouts = vec![Self { shape: vec![count], perms: vec![0] }];
        let backwards = Self::transposing(to, from).map(|layout| layout.inverse());
        for layout in Self::transposing(from, to).chain(backwards).map(Self::merged) {
            if !layouts.contains(&layout) && layout.perms.len() > 1 {
                layouts.push(layout);
            }
        }
        layouts.sort_by_key(|layout| layout.perms.len());
        let likeliest = Self::transposition(from, to);
        layouts.sort_by_key(|layout| Some(layout) != likeliest.as_ref());
        layouts
    }

    /// The simplest way that needs no reshaping but of axes of size 1, if there is one.
    fn transposition(from: &[usize], to: &[usize]) -> Option<Self> {
        let exact = Self::transposing(from, to).filter(|layout| layout.result() == squeezed(to));
        exact.map(Self::merged).min_by_key(|layout| layout.perms.len())
    }

    /// The transpositions of `from` after which `to` only splits axes, or only joins them.
    fn transposing(from: &[usize], to: &[usize]) -> impl Iterator<Item = Self> {
        let (shape, wanted) = (squeezed(from), boundaries(&squeezed(to)));
        let all = if shape.len() <= MOST_AXES { permutations(shape.len()) } else { Vec::new() };
        all.into_iter().map(move |perms| Self { shape: shape.clone(), perms }).filter(
            move |layout| {
                let given = boundaries(&layout.result());
                given.iter().all(|end| wanted.contains(end))
                    || wanted.iter().all(|end| given.contains(end))
            },
        )
    }

    fn result(&self) -> Vec<usize> {
        self.perms.iter().map(|&axis| self.shape[axis]).collect()
    }

    pub fn inverse(&self) -> Self {
        let mut perms: Vec<usize> = (0..self.perms.len()).collect();
        perms.sort_by_key(|&axis| self.perms[axis]);
        Self { shape: self.result(), perms }
    }

    /// The same, with axes that stay side by side made one.
    fn merged(mut self) -> Self {
        while let Some(at) = self.perms.windows(2).position(|pair| pair[0] + 1 == pair[1]) {
            let axis = self.perms.remove(at + 1);
            self.shape[axis - 1] *= self.shape.remove(axis);
            self.perms.iter_mut().filter(|later| **later > axis).for_each(|later| *later -= 1);
        }
        self
    }

    pub fn is_reshape(&self) -> bool {
        self.perms.len() <= 1
    }

    /// Where the element at this offset of the result comes from.
    pub fn source_of(&self, mut offset: usize) -> usize {
        let mut source = 0;
        for &axis in self.perms.iter().rev() {
            source += offset % self.shape[axis] * self.shape[axis + 1..].iter().product::<usize>();
            offset /= self.shape[axis];
        }
        source
    }

    pub fn apply(&self, tensor: &Tensor, to: &[usize]) -> Tensor {
        if self.is_reshape() {
            return tensor.reshaped(to);
        }
        // A block's scale is shared along the last axis, which is about to move.
        let is_blocks = tensor.dtype().block_values().is_some();
        let tensor = if is_blocks { tensor.converted(crate::DType::Fp32) } else { tensor.clone() };
        let (dtype, from) = (tensor.dtype(), tensor.reshaped(&self.shape));
        by_width!(dtype, T => Tensor::from_view(dtype, from.array::<T>().permuted_axes(&self.perms[..])))
            .reshaped(to)
    }
}

fn squeezed(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&size| size != 1).collect()
}

/// The number of elements in the first axis, in the first two, and so on.
fn boundaries(shape: &[usize]) -> Vec<usize> {
    (1..=shape.len()).map(|axes| shape[..axes].iter().product()).collect()
}

/// The identity comes first.
fn permutations(count: usize) -> Vec<Vec<usize>> {
    (0..count).fold(vec![Vec::new()], |shorter, new| {
        let inserted = |perms: &Vec<usize>, at| [&perms[..at], &[new], &perms[at..]].concat();
        shorter
            .iter()
            .flat_map(|perms| (0..=new).rev().map(move |at| inserted(perms, at)))
            .collect()
    })
}
