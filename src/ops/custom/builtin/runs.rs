//! Making an output from runs of neighbouring elements of the inputs.

use super::output_shape;
use crate::ops::custom::{CustomNode, OpenClKernel, Workers};
use crate::tensor::{DType, Tensor, by_width};

/// The workers of `eval`: the calling thread alone.
pub(super) struct OneThread;

impl Workers for OneThread {
    fn fill(
        &self,
        dtype: DType,
        shape: &[usize],
        fill: &(dyn Fn(usize, &mut [u8]) + Sync),
    ) -> Tensor {
        Tensor::filled(dtype, shape, |bytes| fill(0, bytes))
    }
}

/// The output that consists of runs of `len` elements. `source` gives, for the position of each,
/// the input that it comes from and its position among that input's runs.
pub(super) fn assemble<'a>(
    node: &CustomNode,
    workers: &dyn Workers,
    len: usize,
    source: impl Fn(usize) -> (&'a Tensor, usize) + Sync,
) -> Vec<Tensor> {
    let (dtype, shape) = (node.output_type(0), output_shape(node));
    let width = dtype.width();
    if len == 1 {
        // The elements are strided, and too small to be worth a call of `memcpy` each.
        return vec![by_width!(dtype, T => workers.fill(dtype, shape, &|start, part| {
            for (element, position) in bytemuck::cast_slice_mut::<u8, T>(part).iter_mut().zip(start..) {
                let (input, offset) = source(position);
                *element = input.elements()[offset];
            }
        }))];
    }
    vec![workers.fill(dtype, shape, &|mut offset, mut part| {
        // A part may begin and end inside a run.
        while !part.is_empty() {
            let ((input, run), skipped) = (source(offset / len), offset % len);
            let (head, rest) = part.split_at_mut(((len - skipped) * width).min(part.len()));
            head.copy_from_slice(&input.bytes()[(run * len + skipped) * width..][..head.len()]);
            (offset, part) = (offset + len - skipped, rest);
        }
    })]
}

/// How a device moves runs: in the widest words, up to 16 bytes, that divide one.
pub(super) struct Words {
    pub bytes: usize,
    pub per_run: usize,
}

impl Words {
    pub fn of_runs(dtype: DType, len: usize) -> Self {
        let bytes = 1 << ((len * dtype.width()) | 16).trailing_zeros();
        Self { bytes, per_run: len * dtype.width() / bytes }
    }

    /// A kernel in whose source `word_t` is such a word.
    pub fn kernel(&self, name: &'static str, source: &'static str, items: usize) -> OpenClKernel {
        OpenClKernel::new(name, source, items).built_in(1).define("WORD_BYTES", self.bytes as i64)
    }
}

/// The text of a file in `kernels/`, after that which they all share.
macro_rules! source {
    ($file:literal) => {
        concat!(include_str!("kernels/words.cl"), include_str!(concat!("kernels/", $file)))
    };
}
pub(super) use source;

/// Sizes as a kernel takes them. No tensor on a device has 2^31 elements.
pub(super) fn sizes<const N: usize>(sizes: [usize; N]) -> [u32; N] {
    sizes.map(|size| size as u32)
}
