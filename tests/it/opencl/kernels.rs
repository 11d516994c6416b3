//! Every kernel, on sizes that fill no work-group or tile evenly.

use tosa_oracle::DType::*;
use tosa_oracle::{Attributes, DType, NanMode, Op, ResizeMode, RoundingMode, Tensor, ValueId};

use super::{Case, opencl};
use crate::common::{floats, ints};

const SPECIAL: [f64; 9] =
    [0.0, -0.0, 1.0, -2.5, 1e-40, 3e38, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

pub(super) fn window(pad: [i32; 4], stride: [i32; 2], acc_type: DType) -> Attributes {
    Attributes::new().pad(pad).stride(stride).dilation([1, 1]).acc_type(acc_type)
}

/// A convolution of `x` with random weights of this shape and type.
pub(super) fn convolve(
    case: &mut Case,
    (op, attributes): (Op, Attributes),
    x: ValueId,
    weight: Tensor,
    to: DType,
) -> ValueId {
    let (from, weight_type) = (case.dtype(x), weight.dtype());
    let channels = if op == Op::DepthwiseConv2d { 1 } else { weight.shape()[0] };
    let (weight, bias) =
        (case.constant(weight), case.constant(case.random(to, &[channels], -99..99)));
    let input_zp = case.scalar(from, if from == Int8 { -7 } else { 0 });
    let weight_zp = case.scalar(weight_type, if weight_type == Int8 { 3 } else { 0 });
    case.op_with(op, attributes, &[x, weight, bias, input_zp, weight_zp], to)
}

#[test]
fn integer_operators_with_every_kind_of_broadcast() {
    let mut case = Case::default();
    let mut y = case.random_input(Int32, &[3, 5, 7, 80], -9999..9999);
    for (op, shape, range) in [
        (Op::Add, [3, 5, 7, 80], -9999..9999),
        (Op::LogicalLeftShift, [1, 1, 1, 80], 0..12),
        (Op::IntDiv, [3, 1, 7, 1], 1..9),
        (Op::BitwiseXor, [1, 5, 1, 80], -9999..9999),
        (Op::ArithmeticRightShift, [1, 1, 1, 1], 2..3),
        (Op::Sub, [3, 5, 7, 1], -9999..9999),
    ] {
        let other = case.random_input(Int32, &shape, range);
        y = case.op_with(op, Attributes::new().round(true), &[y, other], Int32);
    }
    let (factor, shift) = (case.random_input(Int32, &[1, 1, 7, 80], -99..99), case.scalar(Int8, 9));
    let y = case.op(Op::Mul, &[y, factor, shift]);
    let y = case.rescale(y, 45, RoundingMode::Double, Int16);
    let table = case.constant(case.random(Int16, &[513], -9999..9999));
    let y = case.op_with(Op::Table, Attributes::new(), &[y, table], Int32);
    let y = case.rescale(y, 33, RoundingMode::Inexact, Int32);
    let y = case.cast(y, Bf16);
    case.assert_valid(&[y]);
}

#[test]
fn floats_keep_signed_zeros_and_denormals_and_have_one_nan() {
    let mut case = Case::default();
    let [a, b] = [[9, 1], [1, 9]].map(|shape| case.input(floats(Fp32, &shape, &SPECIAL)));
    let ignoring = Attributes::new().nan_mode(NanMode::Ignore);
    let (larger, smaller) =
        (case.op(Op::Maximum, &[a, b]), case.op_with(Op::Minimum, ignoring, &[a, b], Fp32));
    let (c, shift) = (case.random_input(Fp32, &[9, 9], -2..2), case.scalar(Int8, 0));
    let product = case.op(Op::Mul, &[c, b, shift]);
    let unfused = case.op(Op::Add, &[product, a]);
    let root = case.op(Op::Rsqrt, &[unfused]);
    case.assert_valid(&[larger, smaller, root]);
}

#[test]
fn small_floats_round_as_the_reference_does() {
    let mut case = Case::default();
    // Every code whose low bits decide a rounding to 8 bits, and its neighbour.
    let codes: Vec<u16> = (0..=u16::MAX).filter(|code| code % 64 < 2).collect();
    let x = case.input(Tensor::new(Fp16, &[codes.len()], codes).unwrap());
    let outputs = [(Fp8E4M3, Bf16), (Fp8E5M2, Fp16), (BlockFp4E2M1, Fp32)].map(|(narrow, wide)| {
        let narrow = case.cast(x, narrow);
        case.cast(narrow, wide)
    });
    case.assert_valid(&outputs);
}

#[test]
fn transcendentals_are_within_one_place_of_the_reference() {
    let Some(opencl) = opencl() else { return };
    let mut case = Case::default();
    let x = case.random_input(Fp32, &[500], -9..9);
    let outputs = [Op::Erf, Op::Sigmoid, Op::Sin].map(|op| case.op(op, &[x]));
    let options = tosa_oracle::Options::default().with_executor(opencl.with_check(true));
    tosa_oracle::Session::new(case.graph(&outputs), options).unwrap().run(&case.inputs).unwrap();
}

#[test]
fn a_quantised_residual_block_in_tiles() {
    let mut case = Case::default();
    let x = case.random_input(Int8, &[2, 13, 11, 3], -128..128);
    let (stem, weight) =
        (window([1; 4], [1, 1], Int32), case.random(Int8, &[48, 3, 3, 3], -128..128));
    let y = convolve(&mut case, (Op::Conv2d, stem), x, weight, Int32);
    let y = case.rescale(y, 39, RoundingMode::Single, Int8);
    let pool = window([1; 4], [2, 2], Int32).kernel([3, 3]);
    let y = case.op_with(Op::MaxPool2d, pool, &[y], Int8);

    let skipped = case.rescale(y, 20, RoundingMode::Single, Int32);
    let dilated = window([2, 2, 0, 1], [1, 1], Int32).dilation([2, 1]);
    let weight = case.random(Int8, &[48, 3, 2, 48], -128..128);
    let y = convolve(&mut case, (Op::Conv2d, dilated), y, weight, Int32);
    let y = case.op(Op::Add, &[y, skipped]);
    case.assert_valid(&[y]);
}

#[test]
fn float_tiles_sum_in_order() {
    let mut case = Case::default();
    let a = case.random_input(Fp32, &[2, 1, 37, 52], -9..9);
    let (b, zero) = (case.random_input(Fp32, &[2, 52, 35], -9..9), case.scalar(Fp32, 0));
    let y = case.op(Op::MatMul, &[a, b, zero, zero]);
    case.assert_valid(&[y]);
}

#[test]
fn padding_is_not_multiplied_by_an_infinite_weight() {
    let mut case = Case::default();
    let x = case.random_input(Fp32, &[1, 16, 16, 8], 1..9);
    let mut weights = vec![0.5; 16 * 3 * 3 * 8];
    weights[0] = f64::INFINITY;
    let (padded, weight) = (window([1; 4], [1, 1], Fp32), floats(Fp32, &[16, 3, 3, 8], &weights));
    let y = convolve(&mut case, (Op::Conv2d, padded), x, weight, Fp32);
    case.assert_valid(&[y]);
}

#[test]
fn the_other_convolutions() {
    let mut case = Case::default();
    let (x, weight) = (
        case.random_input(Int16, &[2, 4, 5, 3], -9999..9999),
        case.random(Int8, &[2, 3, 3, 2], -99..99),
    );
    let depthwise = (Op::DepthwiseConv2d, window([1, 0, 1, 1], [1, 2], Int48));
    let depthwise = convolve(&mut case, depthwise, x, weight, Int48);

    let (x, weight) =
        (case.random_input(Fp16, &[2, 4, 5, 3], -9..9), case.random(Fp16, &[4, 3, 2, 3], -9..9));
    let spread = Attributes::new().out_pad([-1, 2, 1, 0]).stride([2, 3]).acc_type(Fp16);
    let transposed = convolve(&mut case, (Op::TransposeConv2d, spread), x, weight, Fp16);

    let operands = [
        (Fp6E2M3, [2, 3, 64]),
        (Fp8UE8M0, [2, 3, 2]),
        (Fp6E2M3, [1, 5, 64]),
        (Fp8UE8M0, [1, 5, 2]),
    ];
    let operands = operands.map(|(dtype, shape)| case.random_input(dtype, &shape, 1..7));
    let scaled =
        case.op_with(Op::MatMulTBlockScaled, Attributes::new().block_size(32), &operands, Fp32);
    case.assert_valid(&[depthwise, transposed, scaled]);
}

#[test]
fn pools_reductions_and_images() {
    let mut case = Case::default();
    let (x, zero_point) =
        (case.random_input(Int8, &[2, 32, 17, 16], -128..128), case.scalar(Int8, -9));
    let pool = window([1, 0, 2, 0], [1, 2], Int32).kernel([2, 3]);
    let average = case.op_with(Op::AvgPool2d, pool, &[x, zero_point, zero_point], Int8);

    let x = case.random_input(Bf16, &[2, 5, 4, 3], -9..9);
    let sum = case.op_with(Op::ReduceSum, Attributes::new().axis(1), &[x], Bf16);
    let [scale, offset, border] = [&[3, 2, 7, 3][..], &[-1, 0], &[1, 0]].map(|e| case.shape(e));
    let bilinear = Attributes::new().mode(ResizeMode::Bilinear);
    let resized = case.op_with(Op::Resize, bilinear, &[x, scale, offset, border], Bf16);

    let special = case.input(floats(Fp32, &[3, 3], &SPECIAL));
    let found = case.op_with(Op::ArgMax, Attributes::new().axis(0), &[special], Int32);

    let signal = case.random_input(Fp32, &[2, 4, 8], -9..9);
    let spectrum = ["real", "imag"].map(|name| case.builder.tensor(name, Fp32, [2, 4, 5]));
    case.builder.node(Op::Rfft2d, Attributes::new(), &[signal], &spectrum);
    case.assert_valid(&[average, sum, resized, found, spectrum[0], spectrum[1]]);
}

#[test]
fn long_lines_and_a_depthwise_window() {
    let mut case = Case::default();
    let x = case.random_input(Fp32, &[9, 1040], -9..9);
    let sums = case.op_with(Op::ReduceSum, Attributes::new().axis(1), &[x], Fp32);

    let [a, b] =
        [[2, 1, 131], [2, 131, 36]].map(|shape| case.random_input(Int8, &shape, -128..128));
    let zero_point = case.scalar(Int8, 5);
    let row = case.op_with(Op::MatMul, Attributes::new(), &[a, b, zero_point, zero_point], Int32);

    let x = case.random_input(Int8, &[1, 23, 19, 20], -128..128);
    let (padded, weight) =
        (window([1, 0, 1, 1], [1, 1], Int32), case.random(Int8, &[2, 3, 20, 1], -128..128));
    let depthwise = convolve(&mut case, (Op::DepthwiseConv2d, padded), x, weight, Int32);
    case.assert_valid(&[sums, row, depthwise]);
}

#[test]
fn data_layout() {
    let mut case = Case::default();
    let (none, x) = (Attributes::new, case.random_input(Int16, &[3, 40, 136], -9999..9999));
    let y = case.op_with(Op::Transpose, none().perms([2, 0, 1]), &[x], Int16);
    let y = case.op_with(Op::Reverse, none().axis(2), &[y], Int16);
    let (padding, value) = (case.shape(&[1, 0, 0, 2, 2, 6]), case.scalar(Int16, 77));
    let padded = case.op(Op::Pad, &[y, padding, value]);
    let [start, size, multiples] = [[130, 1, 1], [7, 3, 5], [2, 1, 3]].map(|e| case.shape(&e));
    let part = case.op(Op::Slice, &[padded, start, size]);
    let tiled = case.op(Op::Tile, &[part, multiples]);
    let joined = case.op_with(Op::Concat, none().axis(1), &[tiled, tiled], Int16);
    let bytes = case.random_input(Int8, &[136, 72], -128..128);
    let turned = case.op_with(Op::Transpose, none().perms([1, 0]), &[bytes], Int8);
    case.assert_valid(&[padded, joined, turned]);
}

#[test]
fn gather_and_scatter() {
    let mut case = Case::default();
    let values = case.random_input(Int8, &[2, 5, 3], -128..128);
    let [taken, placed] =
        [[4, 0, 4, 1, 2, 3], [0, 4, 2, 4, 3, 0]].map(|i| case.input(ints(Int32, &[2, 3], &i)));
    let rows = case.op(Op::Gather, &[values, taken]);
    let y = case.op(Op::Scatter, &[values, placed, rows]);
    case.assert_valid(&[y]);
}

#[test]
fn no_index_reaches_outside_a_buffer() {
    for index in [5, -1, i32::MAX.into(), i32::MIN.into()] {
        let mut case = Case::default();
        let (values, rows) =
            (case.random_input(Int8, &[1, 5, 3], 0..9), case.random_input(Int8, &[1, 2, 3], 0..9));
        let indices = case.input(ints(Int32, &[1, 2], &[0, index]));
        let scattered = case.op(Op::Scatter, &[values, indices, rows]);
        let gathered = case.op(Op::Gather, &[scattered, indices]);
        case.assert_breaks(&[gathered], "scatter.index_in_range");
    }
}

#[test]
fn many_narrow_lanes_go_with_wide_scalar_and_broadcast_operands() {
    let mut case = Case::default();
    let x = case.random_input(Int8, &[256, 32], -128..128);
    let per_channel = case.rescale(x, 31, RoundingMode::Single, Int8);
    let scale = [case.scalar(Int32, 1 << 30), case.scalar(Int8, 31), case.scalar(Int8, 3)];
    let attributes = Attributes::new().scale32(true).rounding_mode(RoundingMode::Single);
    let per_tensor =
        case.op_with(Op::Rescale, attributes, &[x, scale[0], scale[1], scale[2], scale[2]], Int8);
    case.assert_valid(&[per_channel, per_tensor]);
}
