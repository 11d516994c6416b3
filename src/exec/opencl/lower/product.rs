//! Convolutions and matrix products, in the one form that their kernels take.

use super::epilogue::Root;
use super::node::{Lowered, Node};
use crate::exec::opencl::launch::{Argument, Launch};
use crate::ops::tensor::conv::Convolution;
use crate::ops::tensor::dot_product::Source;
use crate::ops::tensor::window::WindowAxis;
use crate::tensor::Tensor;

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
    /// Whether the weights have a row for each output channel, and not a column.
    pub has_weight_rows: bool,
}

impl Product {
    /// The number of products in each sum, padding included.
    pub fn depth(&self) -> usize {
        self.conv.window.kernel_size() * self.conv.input_channels
    }

    /// Whether each row of the input's matrix is one pixel, and each pixel one row.
    pub fn is_pointwise(&self) -> bool {
        let Convolution { window, is_depthwise, .. } = &self.conv;
        let is_plain =
            |axis: &WindowAxis| axis.kernel == 1 && axis.stride == 1 && axis.pad == [0; 2];
        !is_depthwise && !window.is_transposed && window.axes.iter().all(is_plain)
    }

    /// Whether padding may be read as the zero point. That adds nothing to a sum, unless its weight
    /// is not finite as an fp32.
    pub fn can_multiply_padding(&self, node: &Node) -> bool {
        let is_finite = |weights: &Tensor| match weights.as_slice::<f32>() {
            Some(floats) => floats.iter().all(|x| x.is_finite()),
            None => weights.to_vec::<f64>().iter().all(|&x| (x as f32).is_finite()),
        };
        !self.conv.acc_type.is_float()
            || self.conv.window.axes.iter().all(|axis| axis.pad == [0; 2])
            || node.value(self.conv.weight.values()).is_ok_and(is_finite)
    }

    /// The positions of the zero points among the node's inputs, unless it has scales instead.
    pub fn zero_points(&self) -> Option<[usize; 2]> {
        let zero_point = |source| match source {
            Source::ZeroPoint { zero_point, .. } => Some(zero_point),
            Source::Scaled { .. } => None,
        };
        Some([zero_point(self.conv.input)?, zero_point(self.conv.weight)?])
    }

    /// The zero points' values, unless they are known only at run time. Those of floats are 0.
    pub fn constant_zero_points(&self, node: &Node) -> Option<[i64; 2]> {
        let is_float = self.conv.acc_type.is_float();
        let value = |position| if is_float { Some(0) } else { node.scalar(position).ok() };
        let [input, weight] = self.zero_points()?.map(value);
        Some([input?, weight?])
    }

    /// The distance between the biases of neighbouring channels.
    pub fn bias_stride(&self, node: &Node) -> Lowered<usize> {
        Ok(usize::from(self.has_bias && node.shape(self.conv.bias)?[0] > 1))
    }

    /// Adds what the kernels define.
    pub fn typed(&self, node: &Node, launch: Launch) -> Launch {
        launch
            .typed("in", node.dtype(self.conv.input.values()))
            .typed("weight", node.dtype(self.conv.weight.values()))
            .typed("acc", self.conv.acc_type)
            .typed("out", node.out_type())
            .flag("HAS_BIAS", self.has_bias)
    }

    /// Gives a kernel the launches before it and, if there is a bias, the pointer `BIAS`.
    pub fn add_to(self, node: &Node, mut root: Root) -> Root {
        if self.has_bias {
            root.launch = root.launch.define("BIAS", root.parameters.pointer(node, self.conv.bias));
        }
        Root { before: self.before, ..root }
    }
}
