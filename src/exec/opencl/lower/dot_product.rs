//! Convolutions and matrix products. Both become a [`Product`], which gets a tuned kernel where
//! one is exact and worth it, and the general one elsewhere.

use super::epilogue::Root;
use super::node::{Lowered, NO_KERNEL, Node};
use super::product::Product;
use super::spatial::window_argument;
use super::{depthwise, layout, long_lines, tiled};
use crate::exec::opencl::launch::{Argument, Divisor, Launch, MAX_ELEMENTS, Work, sources, words};
use crate::ops::spec::{Kind, StridedCopy, strides};
use crate::ops::tensor::conv::Convolution;
use crate::ops::tensor::dot_product::Source;
use crate::ops::tensor::matmul::{self, matrices};
use crate::ops::tensor::window::Window;
use crate::tensor::element_count;

pub(super) fn lower(node: &Node) -> Lowered<Root> {
    let described = |keeps_layout| match node.op.kind() {
        Kind::Convolution(filter) => Ok(convolution(node, Convolution::of(filter, node)?)),
        Kind::MatMul { is_transposed, has_scales } => {
            matmul(node, matmul::sources(has_scales), is_transposed, keeps_layout)
        }
        _ => Err(NO_KERNEL.into()),
    };
    // Only this kernel reads B in either layout.
    let as_stored = described(true)?;
    let conv = &as_stored.conv;
    node.check_loop(if conv.is_depthwise { conv.window.kernel_size() } else { as_stored.depth() })?;
    if let Some(root) = long_lines::vector_product(node, &as_stored)? {
        return Ok(as_stored.add_to(node, root));
    }
    let product = described(false)?;
    let tuned = if product.conv.is_depthwise { depthwise::lower } else { tiled::lower };
    let root = match tuned(node, &product)? {
        Some(root) => root,
        None => general(node, &product)?.into(),
    };
    Ok(product.add_to(node, root))
}

fn convolution(node: &Node, conv: Convolution) -> Product {
    let factors = [conv.input, conv.weight].map(|source| node.input(source.values()));
    Product { conv, factors, before: Vec::new(), has_bias: true, batches: 1, has_weight_rows: true }
}

/// Unless it `keeps_layout`, B is given a row for each column of the output.
fn matmul(
    node: &Node,
    [input, weight]: [Source; 2],
    is_transposed: bool,
    keeps_layout: bool,
) -> Lowered<Product> {
    let has_weight_rows = is_transposed || !keeps_layout;
    let (batch, [rows, columns]) = matrices(node.output_shape(0)?);
    let is_shared = element_count(matrices(node.shape(weight.values())?).0) == 1;
    let weight_batch = if is_shared { &[] } else { batch };

    let mut before = Vec::new();
    let factors = [
        arranged(node, input.values(), batch, false, &mut before)?,
        arranged(
            node,
            weight.values(),
            weight_batch,
            has_weight_rows != is_transposed,
            &mut before,
        )?,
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
    Ok(Product { conv, factors, before, has_bias: false, batches, has_weight_rows })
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
    let mut launch =
        layout::copy(&StridedCopy::filling(&shape, &from), width, node.input(input), copy.clone());
    // A broadcast is not kept, since it may be far larger than the graph's constants.
    launch.runs_once = node.value(input).is_ok() && count == element_count(own);
    launches.push(launch);
    Ok(copy)
}

/// The kernel for any product.
fn general(node: &Node, product: &Product) -> Lowered<Launch> {
    let (conv, count) = (&product.conv, node.count()?);
    let (inputs, outputs) = (conv.input_channels, conv.output_channels);
    let (depth, sharing, output_stride, tap_stride) = if conv.is_depthwise {
        (1, outputs / inputs, 1, outputs)
    } else {
        (inputs, outputs, product.depth(), inputs)
    };
    let layout = words![
        count,
        Divisor(outputs),
        inputs,
        depth,
        Divisor(sharing),
        Divisor(conv.window.batches as usize / product.batches),
        outputs * output_stride,
        output_stride,
        tap_stride,
        product.bias_stride(node)?,
    ];
    let extra = |source| match source {
        Source::ZeroPoint { zero_point, .. } => node.input(zero_point),
        Source::Scaled { values } => node.input(values + 1),
    };
    let ([input, weight], work) = (product.factors.clone(), Work::Items(count));
    let body = sources!("accumulator", "window", "dot_product");
    Ok(product
        .typed(node, Launch::new("dot_product", body, work))
        .flag("IS_TRANSPOSED", conv.window.is_transposed)
        .flag("IS_SCALED", matches!(conv.input, Source::Scaled { .. }))
        .with([input, extra(conv.input), weight, extra(conv.weight)])
        .with([window_argument(&conv.window.axes)?, layout]))
}
