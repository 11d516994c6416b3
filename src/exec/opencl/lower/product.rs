//! Convolutions and matrix products, in the one form that their kernels take.

use super::node::{Lowered, Node};
use crate::exec::opencl::launch::{Argument, Launch};
use crate::ops::tensor::conv::Convolution;

/// A convolution, with one set of weights for each of several batches of images. A matrix product
/// is one whose images are the rows of A, of one pixel each.
pub(super) struct Product {
    pub conv: Convolution,
    /// Where the values of the input and of the weights are.
    pub factors: [Argument; 2],
    /// The launches that put them there.
    pub before: Vec<Launch>,
    pub has_bias: bool,
    /// The number of sets of weights.
    pub batches: usize,
}

impl Product {
    /// The number of products in each sum, padding included.
    pub fn depth(&self) -> usize {
        self.conv.window.kernel_size() * self.conv.input_channels
    }

    /// The distance between the biases of neighbouring channels.
    pub fn bias_stride(&self, node: &Node) -> Lowered<usize> {
        Ok(usize::from(self.has_bias && node.shape(self.conv.bias)?[0] > 1))
    }

    /// Adds what both kernels define.
    pub fn typed(&self, node: &Node, launch: Launch) -> Launch {
        launch
            .typed("in", node.dtype(self.conv.input.values()))
            .typed("weight", node.dtype(self.conv.weight.values()))
            .typed("acc", self.conv.acc_type)
            .typed("out", node.out_type())
            .flag("HAS_BIAS", self.has_bias)
    }

    pub fn bias(&self, node: &Node) -> Option<Argument> {
        self.has_bias.then(|| node.input(self.conv.bias))
    }
}
