//! Convolutions and matrix products. Both become a [`Product`], which gets the tiled kernel where
//! that is exact and worth it, and the general one elsewhere.

use super::epilogue::Root;
use super::layout::{Region, strides};
use super::spatial::window_argument;
use super::{Lowered, Node, tiled};
use crate::exec::opencl::launch::{Argument, Divisor, Launch, MAX_ELEMENTS, Work, sources, words};
use crate::ops::Op;
use crate::ops::tensor::conv::Convolution;
use crate::ops::tensor::dot_product::Source;
use crate::ops::tensor::matmul::matrices;
use crate::ops::tensor::window::Window;
use crate::tensor::element_count;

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

    fn lower(self, node: &Node) -> Lowered<Root> {
        let root = match tiled::lower(node, &self)? {
            Some(root) => root,
            None => self.general(node)?.into(),
        };
        Ok(Root { before: self.before, ..root })
    }

    fn general(&self, node: &Node) -> Lowered<Launch> {
        let (conv, count) = (&self.conv, node.count()?);
        let (inputs, outputs) = (conv.input_channels, conv.output_channels);
        let (depth, sharing, output_stride, tap_stride) = if conv.is_depthwise {
            (1, outputs / inputs, 1, outputs)
        } else {
            (inputs, outputs, self.depth(), inputs)
        };
        let layout = words![
            count,
            Divisor(outputs),
            inputs,
            depth,
            Divisor(sharing),
            Divisor(conv.window.batches as usize / self.batches),
            outputs * output_stride,
            output_stride,
            tap_stride,
            self.bias_stride(node)?,
        ];
        let extra = |source| match source {
            Source::ZeroPoint { zero_point, .. } => node.input(zero_point),
            Source::Scaled { values } => node.input(values + 1),
        };
        let ([input, weight], work) = (self.factors.clone(), Work::Items(count));
        let body = sources!("accumulator", "window", "dot_product");
        Ok(self
            .typed(node, Launch::new("dot_product", body, work))
            .flag("IS_TRANSPOSED", conv.window.is_transposed)
            .flag("IS_SCALED", matches!(conv.input, Source::Scaled { .. }))
            .with([input, extra(conv.input), weight, extra(conv.weight)])
            .with(self.bias(node))
            .with([window_argument(&conv.window.axes)?, layout]))
    }
}

pub(super) fn convolution(node: &Node) -> Lowered<Root> {
    let conv = match node.op {
        Op::Conv2dBlockScaled => Convolution::block_scaled(node),
        Op::DepthwiseConv2d => Convolution::depthwise(node),
        Op::TransposeConv2d => Convolution::transposed(node),
        _ => Convolution::dense(node),
    }?;
    let factors = [conv.input, conv.weight].map(|source| node.input(source.values()));
    Product { conv, factors, before: Vec::new(), has_bias: true, batches: 1 }.lower(node)
}

pub(super) fn matmul(node: &Node) -> Lowered<Root> {
    let [input, weight] = match node.op {
        Op::MatMulTBlockScaled => [0, 2].map(|values| Source::Scaled { values }),
        _ => [0, 1].map(|values| Source::ZeroPoint { values, zero_point: values + 2 }),
    };
    let (batch, [rows, columns]) = matrices(node.output_shape(0)?);
    let is_shared = element_count(matrices(node.shape(weight.values())?).0) == 1;
    let weight_batch = if is_shared { &[] } else { batch };

    let mut before = Vec::new();
    let factors = [
        arranged(node, input.values(), batch, false, &mut before)?,
        arranged(node, weight.values(), weight_batch, node.op == Op::MatMul, &mut before)?,
    ];
    let images = element_count(batch) * rows;
    let conv = Convolution {
        window: Window { batches: images as i128, axes: Vec::new(), is_transposed: false },
        input_channels: matrices(node.shape(0)?).1[1],
        output_channels: columns,
        is_depthwise: false,
        input,
        weight,
        bias: 0,
        acc_type: node.out_type(),
        local_bound: true,
    };
    let batches = element_count(weight_batch);
    Product { conv, factors, before, has_bias: false, batches }.lower(node)
}

/// An input's matrices, broadcast to the axes `batch` and transposed if asked. Where that takes a
/// copy, it is added to `launches`.
fn arranged(
    node: &Node,
    input: usize,
    batch: &[usize],
    transposes: bool,
    launches: &mut Vec<Launch>,
) -> Lowered<Argument> {
    let own = node.shape(input)?;
    let mut shape = [batch, &matrices(own).1].concat();
    let (rank, count) = (shape.len(), element_count(&shape));
    if count == element_count(own) && !transposes {
        return Ok(node.input(input));
    }
    if count >= MAX_ELEMENTS {
        return Err("a broadcast operand has 2^31 elements or more".into());
    }
    let mut from = vec![0; rank];
    for ((from, &size), stride) in
        from.iter_mut().rev().zip(own.iter().rev()).zip(strides(own).iter().rev())
    {
        *from = if size == 1 { 0 } else { *stride };
    }
    if transposes {
        shape.swap(rank - 2, rank - 1);
        from.swap(rank - 2, rank - 1);
    }
    let width = node.dtype(input).width();
    let copy = Argument::Scratch { id: input, bytes: count * width };
    launches.push(Region::filling(&shape, &from).copy(width, node.input(input), copy.clone()));
    Ok(copy)
}
