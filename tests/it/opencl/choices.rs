//! Each choice that the lowering makes, on both sides of its threshold. Most results are finished
//! with scalar, per-channel, broadcast and whole operands, since those narrow the lanes.
//!
//! Every case needs a program of its own. On a CPU, where that takes about a second, only a sample
//! is run unless `TOSA_ORACLE_TEST_ALL_CHOICES` is set.

use std::fmt::Debug;

use tosa_oracle::DType::*;
use tosa_oracle::{Attributes, DType, NanMode, Op, RoundingMode, ValueId};

use super::kernels::{convolve, window};
use super::{Case, opencl};
use crate::common::{floats, ints};

/// On a CPU, the first of each this many cases is run.
const SAMPLED: usize = 25;

/// Requires the reference's bits for the output that `build` makes of each variant.
#[track_caller]
fn check<T: Copy + Debug>(
    variants: impl IntoIterator<Item = T>,
    build: impl Fn(&mut Case, T) -> ValueId,
) {
    let Some(opencl) = opencl() else { return };
    let runs_all =
        opencl.device().is_gpu || std::env::var_os("TOSA_ORACLE_TEST_ALL_CHOICES").is_some();
    for variant in variants.into_iter().step_by(if runs_all { 1 } else { SAMPLED }) {
        println!("{variant:?}");
        let mut case = Case::default();
        let output = build(&mut case, variant);
        assert_eq!(case.compare(&opencl, &[output]), None);
    }
}

fn pairs<A: Copy, B: Copy>(first: &[A], second: &[B]) -> Vec<(A, B)> {
    first.iter().flat_map(|&a| second.iter().map(move |&b| (a, b))).collect()
}

fn sum_type(dtype: DType) -> DType {
    match dtype {
        Int8 => Int32,
        Int16 => Int48,
        _ => Fp32,
    }
}

fn data(case: &mut Case, dtype: DType, shape: &[usize]) -> ValueId {
    case.random_input(dtype, shape, if dtype.is_float() { -3..3 } else { -128..128 })
}

/// `x`, combined with an operand of each kind.
fn finished(case: &mut Case, mut x: ValueId) -> ValueId {
    x = match case.dtype(x) {
        Int32 => case.rescale(x, 39, RoundingMode::Single, Int8),
        Int48 => return x,
        _ => x,
    };
    let (dtype, whole) = (case.dtype(x), case.builder.value(x).shape.as_static().unwrap().to_vec());
    let last = whole.len() - 1;
    let keeps: [&dyn Fn(usize) -> bool; 4] =
        [&|_| false, &|axis| axis == last, &|axis| axis != last, &|_| true];
    for keeps in keeps {
        let sizes =
            whole.iter().enumerate().map(|(axis, &size)| if keeps(axis) { size } else { 1 });
        let other = data(case, dtype, &sizes.collect::<Vec<_>>());
        x = case.op(if dtype.is_float() { Op::Sub } else { Op::BitwiseXor }, &[x, other]);
    }
    x
}

#[test]
fn elementwise_lanes() {
    let shapes = [[256, 32], [255, 32], [1024, 8], [1366, 6], [8192, 1], [249, 33]];
    check(pairs(&shapes, &[Int8, Int32, Fp16, Fp32]), |case, (shape, dtype)| {
        let mut x = data(case, dtype, &shape);
        if dtype == Int8 {
            x = case.rescale(x, 31, RoundingMode::Double, Int8);
        }
        finished(case, x)
    });
}

#[test]
fn the_longest_fusion() {
    check([13, 12], |case, length| {
        let x = data(case, Int32, &[64, 128]);
        (0..length).fold(x, |y, _| case.op(Op::Add, &[y, x]))
    });
}

#[test]
fn tiles_and_their_pieces() {
    // The input's channels and the output's. The last two lie around the least work for tiles.
    let channels = [[24, 20], [3, 64], [6, 33], [4, 50], [32, 16], [8, 33], [8, 34]];
    check(pairs(&channels, &[Int8, Fp32, Fp16]), |case, ([inputs, outputs], dtype)| {
        let side = if inputs == 8 { 10 } else { 14 };
        let x = data(case, dtype, &[1, side, side + 1, inputs]);
        let weight = case.random(dtype, &[outputs, 3, 3, inputs], -3..3);
        let padded = (Op::Conv2d, window([1; 4], [1, 1], sum_type(dtype)));
        let y = convolve(case, padded, x, weight, if dtype == Int8 { Int32 } else { dtype });
        finished(case, y)
    });
}

/// MATMUL of `[batches, rows, depth]` by `[batches, depth, columns]`.
fn matmul(case: &mut Case, dtype: DType, sizes: [usize; 4], b_is_constant: bool) -> ValueId {
    let [batches, rows, depth, columns] = sizes;
    let a = data(case, dtype, &[batches, rows, depth]);
    let b = case.random(dtype, &[batches, depth, columns], -99..99);
    let b = if b_is_constant { case.constant(b) } else { case.input(b) };
    let [a_zp, b_zp] = [-7, 3].map(|zp| case.scalar(dtype, if dtype == Int8 { zp } else { 0 }));
    let y = case.op_with(Op::MatMul, Attributes::new(), &[a, b, a_zp, b_zp], sum_type(dtype));
    finished(case, y)
}

#[test]
fn matrices_that_are_constant_or_not() {
    let sizes = [[2, 40, 80, 48], [1, 64, 64, 64], [1, 64, 63, 64], [1, 33, 1030, 18]];
    check(
        pairs(&pairs(&sizes, &[Fp32, Int8]), &[true, false]),
        |case, ((sizes, dtype), is_constant)| matmul(case, dtype, sizes, is_constant),
    );
}

#[test]
fn products_with_a_vector() {
    let sizes = [
        [3, 1, 301, 36],
        [3, 37, 528, 1],
        [1, 1, 250, 33],
        [1, 33, 249, 1],
        [1, 1, 32, 256],
        [1, 1, 31, 512],
        [1, 1, 32, 255],
    ];
    check(pairs(&sizes, &[Int8, Fp32, Int16]), |case, (sizes, dtype)| {
        matmul(case, dtype, sizes, false)
    });
}

#[test]
fn fully_connected_layers_and_the_longest_sum_in_any_order() {
    let variants = [(Fp32, [300, 30]), (Int8, [304, 30]), (Int8, [33_025, 2]), (Int8, [33_026, 2])];
    check(variants, |case, (dtype, [inputs, outputs])| {
        let x = data(case, dtype, &[1, 1, 1, inputs]);
        let weight = case.random(dtype, &[outputs, 1, 1, inputs], -99..99);
        let pointwise = (Op::Conv2d, window([0; 4], [1, 1], sum_type(dtype)));
        let y = convolve(case, pointwise, x, weight, sum_type(dtype));
        finished(case, y)
    });
}

#[test]
fn depthwise_windows_and_strips() {
    // The input, the weights, and the stride and dilation along a row. The large inputs give any
    // device enough work for strips of pixels.
    let variants = [
        ([2, 61, 63, 160], [3, 3, 1], [1, 1]),
        ([2, 61, 127, 160], [3, 5, 1], [2, 1]),
        ([1, 16, 16, 32], [3, 3, 1], [1, 2]),
        ([1, 16, 16, 31], [3, 3, 1], [1, 1]),
        ([1, 16, 16, 34], [7, 7, 1], [1, 1]),
        ([1, 16, 16, 34], [7, 9, 1], [1, 1]),
        ([1, 16, 16, 32], [3, 3, 2], [1, 1]),
    ];
    check(pairs(&variants, &[Int8, Fp32]), |case, ((shape, taps, [stride, dilation]), dtype)| {
        let x = data(case, dtype, &shape);
        let weight = case.random(dtype, &[taps[0], taps[1], shape[3], taps[2]], -99..99);
        let [y, x_pad] = [taps[0] as i32 / 2, taps[1] as i32 / 2 * dilation];
        let padded = window([y, y, x_pad, x_pad], [1, stride], sum_type(dtype));
        let depthwise = (Op::DepthwiseConv2d, padded.dilation([1, dilation]));
        let y = convolve(case, depthwise, x, weight, sum_type(dtype));
        finished(case, y)
    });
}

#[test]
fn depthwise_padding_is_not_multiplied_by_an_infinite_weight() {
    let mut case = Case::default();
    let x = case.random_input(Fp32, &[1, 16, 16, 32], 1..9);
    let mut weights = vec![0.5; 3 * 3 * 32];
    weights[0] = f64::INFINITY;
    let depthwise = (Op::DepthwiseConv2d, window([1; 4], [1, 1], Fp32));
    let y = convolve(&mut case, depthwise, x, floats(Fp32, &[3, 3, 32, 1], &weights), Fp32);
    case.assert_valid(&[y]);
}

#[test]
fn lines_of_reductions() {
    let shapes = [
        [9, 1040, 1],
        [3, 301, 12],
        [67, 130, 1],
        [2, 257, 17],
        [256, 32, 1],
        [255, 32, 1],
        [300, 31, 1],
        [4300, 260, 1],
    ];
    let operators = [
        (Op::ReduceSum, Fp32),
        (Op::ReduceSum, Int32),
        (Op::ReduceSum, Fp16),
        (Op::ReduceSum, Int64),
        (Op::ReduceMin, Int8),
        (Op::ReduceMax, Bf16),
        (Op::ArgMax, Int8),
    ];
    check(pairs(&shapes, &operators), |case, (shape, (op, dtype))| {
        let (x, to) = (data(case, dtype, &shape), if op == Op::ArgMax { Int32 } else { dtype });
        let y = case.op_with(op, Attributes::new().axis(1), &[x], to);
        if to.is_float() { finished(case, y) } else { y }
    });
}

#[test]
fn long_lines_keep_the_order_of_zeros_and_nans() {
    let operators = [Op::ReduceMax, Op::ReduceMin, Op::ArgMax, Op::ReduceProduct];
    let modes = pairs(&operators, &[NanMode::Ignore, NanMode::Propagate]);
    check(pairs(&modes, &[0, 1]), |case, ((op, mode), axis)| {
        let picks = case.random(Int32, &[132, 68], 0..300).to_i64();
        let special = |&pick: &i64| match pick {
            0 => f64::NAN,
            _ if pick % 2 == 0 => 0.0,
            _ => -0.0,
        };
        let x =
            case.input(floats(Fp32, &[132, 68], &picks.iter().map(special).collect::<Vec<_>>()));
        let to = if op == Op::ArgMax { Int32 } else { Fp32 };
        case.op_with(op, Attributes::new().axis(axis).nan_mode(mode), &[x], to)
    });
}

#[test]
fn a_partial_sum_that_overflows_in_a_long_line_is_noticed() {
    let (mut case, mut values) = (Case::default(), vec![0; 9 * 1040]);
    values[5000..5003].copy_from_slice(&[i32::MAX.into(), 1, -1]);
    let x = case.input(ints(Int32, &[9, 1040], &values));
    let y = case.op_with(Op::ReduceSum, Attributes::new().axis(1), &[x], Int32);
    case.assert_breaks(&[y], "reduce_sum.no_overflow");
}

#[test]
fn lanes_of_pools_and_copies() {
    let shapes = [[2, 16, 16, 16], [2, 16, 17, 15], [2, 16, 16, 18], [1, 16, 31, 16]];
    let operators = [Op::MaxPool2d, Op::Transpose, Op::Pad, Op::Reverse];
    check(pairs(&pairs(&shapes, &operators), &[Int8, Fp32]), |case, ((shape, op), dtype)| {
        let (x, none) = (data(case, dtype, &shape), Attributes::new());
        match op {
            Op::Transpose => case.op_with(op, none.perms([0, 3, 1, 2]), &[x], dtype),
            Op::Reverse => case.op_with(op, none.axis(2), &[x], dtype),
            Op::Pad => {
                let (padding, value) =
                    (case.shape(&[0, 0, 0, 0, 0, 1, 0, 0]), case.scalar(dtype, 7));
                case.op(op, &[x, padding, value])
            }
            _ => {
                let y = case.op_with(op, window([1; 4], [1, 1], dtype).kernel([3, 3]), &[x], dtype);
                finished(case, y)
            }
        }
    });
}
