//! Graphs for seeing how time and memory grow.

use anyhow::{Result, bail};
use tosa_oracle::{Attributes, DType, Graph, GraphBuilder, Op, Tensor, ValueId};

const FP32: DType = DType::Fp32;

pub fn make(kind: &str, size: usize) -> Result<Graph> {
    let mut builder = GraphBuilder::new();
    let output = match kind {
        "batch" => convolutions(&mut builder, [size, 56, 56, 64], 3, 4)?,
        "nodes" => small_nodes(&mut builder, size)?,
        // Each layer has 64 MiB of weights.
        "constants" => convolutions(&mut builder, [1, 1, 1, 4096], 1, size.div_ceil(64 << 20))?,
        _ => bail!("the kinds are batch, nodes and constants"),
    };
    builder.output(output);
    Ok(builder.build()?)
}

fn filled(
    builder: &mut GraphBuilder,
    name: String,
    shape: &[usize],
    value: f32,
) -> Result<ValueId> {
    Ok(builder.constant(name, Tensor::new(FP32, shape, vec![value; shape.iter().product()])?))
}

/// Layers that each keep the input's shape.
fn convolutions(
    builder: &mut GraphBuilder,
    shape: [usize; 4],
    kernel: usize,
    layers: usize,
) -> Result<ValueId> {
    let (channels, mut x) = (shape[3], builder.input("x", FP32, shape));
    let zero = filled(builder, "zero".into(), &[1], 0.0)?;
    let window = Attributes::new().pad([kernel as i32 / 2; 4]).stride([1; 2]).dilation([1; 2]);
    for layer in 0..layers {
        let mean = 1.0 / (kernel * kernel * channels + layer) as f32;
        let weights =
            filled(builder, format!("w{layer}"), &[channels, kernel, kernel, channels], mean)?;
        let (attributes, name) = (window.clone().acc_type(FP32), format!("y{layer}"));
        x = builder.op(Op::Conv2d, attributes, &[x, weights, zero, zero, zero], name, FP32);
    }
    Ok(x)
}

/// A line of nodes, some of which can be fused and some not.
fn small_nodes(builder: &mut GraphBuilder, nodes: usize) -> Result<ValueId> {
    let (mut x, one) =
        (builder.input("x", FP32, [8, 8]), filled(builder, "one".into(), &[1, 8], 1.0)?);
    for node in 0..nodes {
        let (op, inputs) = match node % 4 {
            0 => (Op::Add, vec![x, one]),
            1 => (Op::Abs, vec![x]),
            2 => (Op::Transpose, vec![x]),
            _ => (Op::Floor, vec![x]),
        };
        x = builder.op(op, Attributes::new().perms([1, 0]), &inputs, format!("y{node}"), FP32);
    }
    Ok(x)
}
