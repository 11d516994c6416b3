//! Convolutions, matrix products, pools and reductions, some with elementwise nodes after them.

use tosa_oracle::DType::*;
use tosa_oracle::{Attributes, DType, Op, ValueId};

use super::chains::{extend, nan_mode};
use super::{Dice, check};
use crate::common::zero;

/// The input, the weights, the output and the accumulator. Depthwise convolutions have the first 9.
const CONVOLUTIONS: [[DType; 4]; 15] = [
    [Int8, Int8, Int32, Int32],
    [Int8, Int8, Int32, Int32],
    [Int8, Int4, Int32, Int32],
    [Int16, Int8, Int48, Int48],
    [Fp32, Fp32, Fp32, Fp32],
    [Fp16, Fp16, Fp16, Fp16],
    [Fp16, Fp16, Fp16, Fp32],
    [Bf16, Bf16, Bf16, Fp32],
    [Fp8E5M2, Fp8E5M2, Fp16, Fp16],
    [Fp32, Fp32, Fp32, Fp32],
    [Fp8E4M3, Fp16, Fp16, Bf16],
    [Bf16, Bf16, Bf16, Bf16],
    [Fp16, Fp32, Fp32, Fp32],
    [BlockFp4E2M1, BlockFp8E4M3, Fp16, Fp32],
    [BlockMxInt8, Bf16, Fp32, Fp32],
];

/// Window attributes, and the sizes of the input and the kernel along the spatial axes.
fn geometry(dice: &mut Dice, op: Op) -> (Attributes, Vec<usize>, Vec<usize>) {
    let (mut attributes, mut sizes, mut kernels) = (Attributes::new(), vec![], vec![]);
    let is_pool = [Op::MaxPool2d, Op::AvgPool2d].contains(&op);
    for _ in 0..if op == Op::Conv3d { 3 } else { 2 } {
        let kernel = dice.pick(&[1, 1, 2, 3, 3, 5]);
        let has_gaps = op == Op::TransposeConv2d && dice.one_in(4);
        let stride = if has_gaps { dice.int(6, 12) } else { dice.pick(&[1, 1, 2, 3]) };
        let dilation = if is_pool { 1 } else { dice.pick(&[1, 1, 1, 2, 4]) };
        let mut size = dice.int(1, if op == Op::Conv3d || has_gaps { 4 } else { 10 });
        let pad = match op {
            Op::TransposeConv2d => [dice.int(1 - kernel, 2), dice.int(0, 2)],
            _ => [(); 2].map(|()| dice.int(0, if is_pool { kernel - 1 } else { 2 })),
        };
        let travel = |size| size - 1 + pad[0] + pad[1] - (kernel - 1) * dilation;
        while op != Op::TransposeConv2d && (travel(size) < 0 || travel(size) % stride != 0) {
            size += 1;
        }
        attributes.kernel.push(kernel as i32);
        attributes.stride.push(stride as i32);
        attributes.dilation.push(dilation as i32);
        attributes.pad.extend(pad.map(|pad| pad as i32));
        sizes.push(size as usize);
        kernels.push(kernel as usize);
    }
    attributes.out_pad = attributes.pad.clone();
    (attributes, sizes, kernels)
}

/// Adds a node whose last operands are zero points for its first two. Some of those are known only
/// at run time, and a few of them are illegal.
fn product(dice: &mut Dice, op: Op, attributes: Attributes, operands: &[ValueId], output: DType) {
    let types = [0, 1].map(|i| dice.type_and_shape(operands[i]).0);
    let types = types.map(|dtype| dtype.block_values().map_or(dtype, |_| Fp32));
    // The builder derives a shape only with constants.
    let mut trial = dice.builder.clone();
    let zeros = types.map(|dtype| trial.constant("", zero(dtype)));
    let y = trial.op(op, attributes.clone(), &[operands, &zeros].concat(), "", output);
    let zero_points = types.map(|dtype| match dice.size(0, 19) {
        0 => dice.input(dtype, &[1]),
        1..4 if dtype == Int8 => dice.input(dtype, &[1]),
        1..4 => dice.given(zero(dtype)),
        _ => dice.zero_point(dtype),
    });
    let y = dice.builder.tensor("product", output, trial.value(y).shape.clone());
    dice.builder.node(op, attributes, &[operands, &zero_points].concat(), &[y]);
    dice.last = Some(y);
    follow(dice, y);
}

fn depth(dice: &mut Dice, types: &[DType]) -> usize {
    let has_blocks = types.iter().any(|dtype| dtype.block_values().is_some());
    if has_blocks { 32 * dice.size(1, 2) } else { dice.pick(&[1, 2, 3, 4, 7, 8, 20]) }
}

fn convolution(dice: &mut Dice, op: Op) {
    let is_depthwise = op == Op::DepthwiseConv2d;
    let [input, weight, output, acc] =
        dice.pick(&CONVOLUTIONS[..if is_depthwise { 9 } else { 15 }]);
    let (attributes, sizes, kernel) = geometry(dice, op);
    let (mut channels, mut outputs) = (depth(dice, &[input, weight]), dice.channels());
    let weight_shape = if is_depthwise {
        let multiplier = dice.pick(&[1, 1, 3]);
        (channels, outputs) = (outputs, outputs * multiplier);
        [&kernel[..], &[channels, multiplier]].concat()
    } else {
        [&[outputs], &kernel[..], &[channels]].concat()
    };
    let (batches, biases) = (dice.size(1, 2), dice.pick(&[1, outputs, outputs]));
    let operands = [
        dice.input(input, &[&[batches], &sizes[..], &[channels]].concat()),
        dice.operand(weight, &weight_shape),
        dice.operand(output, &[biases]),
    ];
    let attributes = attributes.acc_type(acc).local_bound(dice.one_in(2));
    product(dice, op, attributes, &operands, output);
}

/// Adds a few elementwise nodes after `y`, or none.
pub fn follow(dice: &mut Dice, y: ValueId) {
    let nodes = dice.pick(&[0, 0, 1, 4]);
    extend(dice, y, nodes);
}

#[test]
fn conv2d() {
    check(150, |dice| convolution(dice, Op::Conv2d));
}

#[test]
fn conv3d() {
    check(25, |dice| convolution(dice, Op::Conv3d));
}

#[test]
fn depthwise_conv2d() {
    check(100, |dice| convolution(dice, Op::DepthwiseConv2d));
}

#[test]
fn transpose_conv2d() {
    check(50, |dice| convolution(dice, Op::TransposeConv2d));
}

#[test]
fn matrix_products() {
    check(150, |dice| {
        let op = dice.pick(&[Op::MatMul, Op::MatMulT]);
        let [a, b, output] = match dice.size(0, 6) {
            0 | 1 => [Int8, Int8, Int32],
            2 => [Int16, Int16, Int48],
            3 => [Fp32; 3],
            4 => [Fp16, Fp16, dice.pick(&[Fp16, Fp32])],
            5 if op == Op::MatMulT => [BlockFp6E2M3, Fp16, Bf16],
            _ => [Fp8E4M3, Fp8E5M2, Fp32],
        };
        let (height, width) = match dice.size(0, 5) {
            0 => (1, dice.channels() * dice.size(1, 3)),
            1 => (dice.channels(), 1),
            2 => (dice.size(2, 5), dice.pick(&[2, 3, 4, 9, 20])),
            _ => (dice.size(1, 40), dice.channels()),
        };
        let depth = depth(dice, &[a, b]) * dice.pick(&[1, 1, 3, 29]);
        let mut batch = || [dice.pick(&[1, 2]), dice.pick(&[1, 1, 3])];
        let b_matrix = if op == Op::MatMul { [depth, width] } else { [width, depth] };
        let shapes = [[batch(), [height, depth]].concat(), [batch(), b_matrix].concat()];
        let operands = [dice.operand(a, &shapes[0]), dice.operand(b, &shapes[1])];
        product(dice, op, Attributes::new(), &operands, output);
    });
}

/// Weights that are packed in several slabs, and in several groups of panels.
#[test]
fn large_weights() {
    check(3, |dice| {
        let operands = [
            dice.input(Fp32, &[1, 2, 2100]),
            dice.operand(Fp32, &[1, 600, 2100]),
            dice.zero_point(Fp32),
            dice.zero_point(Fp32),
        ];
        dice.op(Op::MatMulT, Attributes::new(), &operands, Fp32);
    });
}

#[test]
fn products_with_separate_scales() {
    check(40, |dice| {
        let (dtype, blocks, outputs) =
            (dice.pick(&[Fp4E2M1, Fp8E5M2]), dice.size(1, 2), dice.channels());
        let scaled = |dice: &mut Dice, outer: &[usize]| {
            let len = outer.iter().product::<usize>() * blocks;
            let codes =
                (0..len).map(|_| dice.pick(&[0_u8, 60, 120, 126, 127, 128, 131, 131])).collect();
            let scales = tosa_oracle::Tensor::new(Fp8UE8M0, &[outer, &[blocks]].concat(), codes);
            [dice.operand(dtype, &[outer, &[32 * blocks]].concat()), dice.constant(scales.unwrap())]
        };
        let attributes = Attributes::new().block_size(32);
        if dice.one_in(2) {
            let b_batches = dice.size(1, 2);
            let operands = [scaled(dice, &[2, 9]), scaled(dice, &[b_batches, outputs])].concat();
            dice.op(Op::MatMulTBlockScaled, attributes, &operands, Fp32);
            return;
        }
        let (window, sizes, kernel) = geometry(dice, Op::Conv2d);
        let mut operands = [
            scaled(dice, &[1, sizes[0], sizes[1]]),
            scaled(dice, &[outputs, kernel[0], kernel[1]]),
        ]
        .concat();
        operands.push(dice.operand(Fp32, &[outputs]));
        for list in [window.pad, window.stride, window.dilation] {
            operands.push(dice.entries(&list.iter().map(|&n| n as usize).collect::<Vec<_>>()));
        }
        dice.op(Op::Conv2dBlockScaled, attributes, &operands, Fp32);
    });
}

#[test]
fn pools() {
    check(150, |dice| {
        let op = dice.pick(&[Op::MaxPool2d, Op::AvgPool2d]);
        let [dtype, acc] = dice.pick(&[
            [Int8, Int32],
            [Int16, Int32],
            [Fp8E4M3, Fp16],
            [Fp16, Fp16],
            [Fp16, Fp32],
            [Bf16, Fp32],
            [Fp32, Fp32],
        ]);
        let (attributes, sizes, _) = geometry(dice, op);
        let mut shape = [dice.size(1, 2), sizes[0], sizes[1], dice.channels() * dice.size(1, 4)];
        if dice.one_in(2) {
            shape[2] += attributes.stride[1] as usize * dice.size(0, 50);
            shape[3] = dice.pick(&[1, 1, 2, 3, 15]);
        }
        let mut operands = vec![dice.input(dtype, &shape)];
        if op == Op::AvgPool2d {
            operands.extend([dice.zero_point(dtype), dice.zero_point(dtype)]);
        }
        let attributes = attributes.acc_type(acc).nan_mode(nan_mode(dice));
        let y = dice.op(op, attributes, &operands, dtype);
        follow(dice, y);
    });
}

#[test]
fn reductions() {
    check(250, |dice| {
        let op = dice.pick(&[Op::ReduceSum, Op::ReduceMax, Op::ReduceMin]);
        let narrow = if op == Op::ReduceSum { Int32 } else { Int8 };
        let dtype = dice.pick(&[narrow, Int32, Fp16, Bf16, Fp32, Fp32]);
        let shape = [dice.size(1, 3), dice.size(1, 20), dice.channels() * dice.pick(&[1, 1, 9])];
        let attributes = Attributes::new().axis(dice.pick(&[0, 1, 2, 2])).nan_mode(nan_mode(dice));
        let x = dice.input(dtype, &shape);
        let y = dice.op(op, attributes, &[x], dtype);
        follow(dice, y);
    });
}
