//! Limits of memory and time, and inputs that fit a graph or nearly do.

mod inputs;
mod interrupts;
#[cfg(target_os = "linux")]
mod memory;
mod sessions;
mod strict;

use tosa_oracle::{Attributes, DType, Graph, GraphBuilder, Op, Tensor, Version};

use crate::common::zero;

/// A tensor of ones or, for a float, of one small value.
fn filled(dtype: DType, shape: &[usize]) -> Tensor {
    let len = shape.iter().product();
    let tensor = match dtype.width() {
        1 => Tensor::new(dtype, shape, vec![1_u8; len]),
        2 => Tensor::new(dtype, shape, vec![0x2001_u16; len]),
        _ if dtype.is_float() => Tensor::new(dtype, shape, vec![0.5_f32; len]),
        _ => Tensor::new(dtype, shape, vec![1_u32; len]),
    };
    tensor.unwrap()
}

/// A graph of one node, with its inputs.
struct Node {
    graph: Graph,
    inputs: Vec<Tensor>,
}

impl Node {
    fn new(
        op: Op,
        attributes: Attributes,
        inputs: &[Tensor],
        constants: &[Tensor],
        to: DType,
    ) -> Self {
        let (mut builder, mut ids) = (GraphBuilder::new(), Vec::new());
        builder.set_version(Version::V1_1);
        for (i, input) in inputs.iter().enumerate() {
            ids.push(builder.input(format!("x{i}"), input.dtype(), input.shape()));
        }
        for (i, constant) in constants.iter().enumerate() {
            ids.push(builder.constant(format!("c{i}"), constant.clone()));
        }
        let y = builder.op(op, attributes, &ids, "y", to);
        builder.output(y);
        Self { graph: builder.build().unwrap(), inputs: inputs.to_vec() }
    }

    fn matmul(a: Tensor, b: Tensor) -> Self {
        let (zp, to) = (zero(a.dtype()), sum_type(a.dtype()));
        Self::new(Op::MatMul, Attributes::new(), &[a, b], &[zp.clone(), zp], to)
    }

    fn max_pool(input: Tensor, kernel: i32, pad: i32) -> Self {
        let (window, to) =
            (Attributes::new().kernel([kernel; 2]).stride([1; 2]).pad([pad; 4]), input.dtype());
        Self::new(Op::MaxPool2d, window, &[input], &[], to)
    }

    fn convolution(op: Op, input: Tensor, weight: Tensor, stride: i32) -> Self {
        let (zp, to) = (zero(input.dtype()), sum_type(input.dtype()));
        let window = Attributes::new().stride([stride; 2]).acc_type(to);
        let window = match op {
            Op::TransposeConv2d => window.out_pad([0; 4]),
            _ => window.pad([0; 4]).dilation([1; 2]),
        };
        Self::new(op, window, &[input, weight], &[zero(to), zp.clone(), zp], to)
    }

    fn rfft(size: usize) -> Self {
        let mut builder = GraphBuilder::new();
        let x = builder.input("x", DType::Fp32, [1, size, size]);
        let outputs =
            ["real", "imag"].map(|name| builder.tensor(name, DType::Fp32, [1, size, size / 2 + 1]));
        builder.node(Op::Rfft2d, Attributes::new(), &[x], &outputs);
        outputs.into_iter().for_each(|id| builder.output(id));
        Self {
            graph: builder.build().unwrap(),
            inputs: vec![filled(DType::Fp32, &[1, size, size])],
        }
    }
}

fn sum_type(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::Int32 }
}
