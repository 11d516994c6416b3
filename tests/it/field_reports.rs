//! Inputs on which real TOSA back ends have given wrong results, with the specification's.

use tosa_oracle::DType::{Bf16, Bool, Fp8E4M3, Fp16, Fp32, Int8, Int16, Int32};
use tosa_oracle::{Attributes, DType, GraphBuilder, Op, RoundingMode, Tensor};

use crate::common::{eval, floats, ints, rule, run, shape, zero};

fn none() -> Attributes {
    Attributes::new()
}

#[track_caller]
fn expect(op: Op, attributes: Attributes, operands: &[Tensor], expected: &Tensor) {
    assert_eq!(&eval(op, attributes, operands, expected.dtype()).unwrap(), expected);
}

fn one(dtype: DType, value: i64) -> Tensor {
    ints(dtype, &[1], &[value])
}

fn conv(acc_type: DType) -> Attributes {
    none().pad([0; 4]).stride([1; 2]).dilation([1; 2]).acc_type(acc_type)
}

#[test]
fn rescale_extends_unsigned_zero_points_with_zeros() {
    let single = none().scale32(true).rounding_mode(RoundingMode::Single);
    let operands = |x, input_zp, output_zp| {
        [
            one(Int8, x),
            one(Int32, 1 << 30),
            one(Int8, 30),
            one(Int8, input_zp),
            one(Int8, output_zp),
        ]
    };
    expect(
        Op::Rescale,
        single.clone().input_unsigned(true),
        &operands(200 - 256, -128, 0),
        &one(Int8, 72),
    );
    expect(Op::Rescale, single.output_unsigned(true), &operands(5, 0, -128), &one(Int8, 133 - 256));
}

#[test]
fn rescale_rounds_twice_when_asked() {
    let operands = [one(Int32, 1), one(Int32, 1 << 30), one(Int8, 32), zero(Int32), zero(Int8)];
    for (mode, expected) in [(RoundingMode::Double, 1), (RoundingMode::Single, 0)] {
        expect(
            Op::Rescale,
            none().scale32(true).rounding_mode(mode),
            &operands,
            &one(Int8, expected),
        );
    }
}

#[test]
fn shifts_round() {
    expect(Op::Mul, none(), &[one(Int32, 3), one(Int32, 1), one(Int8, 1)], &one(Int32, 2));
    let by_zero = [one(Int32, -170), one(Int32, 0)];
    expect(Op::ArithmeticRightShift, none().round(true), &by_zero, &one(Int32, -170));
}

#[test]
fn a_shift_past_the_width_is_the_fault_of_the_graph() {
    let result = eval(Op::ArithmeticRightShift, none(), &[one(Int16, 10), one(Int16, 53)], Int16);
    assert_eq!(rule(result), "arithmetic_right_shift.shift_in_range");
}

#[test]
fn table_is_indexed_from_the_least_input() {
    let x = ints(Int8, &[4], &[-128, -1, 0, 127]);
    let table = ints(Int8, &[256], &(-128..128).collect::<Vec<_>>());
    expect(Op::Table, none(), &[x.clone(), table], &x);
}

#[test]
fn casts() {
    let cast = |x: Tensor, expected: Tensor| expect(Op::Cast, none(), &[x], &expected);
    cast(floats(Fp32, &[3], &[1.5, 2.5, -1.5]), ints(Int8, &[3], &[2, 2, -2]));
    cast(ints(Int32, &[2], &[10, 256]), ints(Bool, &[2], &[1, 1]));
    cast(one(Bool, 1), one(Int32, 1));
    cast(floats(Fp32, &[1], &[70000.0]), Tensor::new(Fp16, &[1], vec![0x7c00_u16]).unwrap());
    cast(floats(Fp32, &[1], &[1000.0]), Tensor::new(Fp8E4M3, &[1], vec![0x7f_u8]).unwrap());
    cast(floats(Fp32, &[1], &[f32::MAX.into()]), one(Int32, 2_147_483_647));
}

#[test]
fn argmax_takes_the_first_nan() {
    let x = floats(Fp32, &[1, 3], &[1.0, f64::NAN, f64::NAN]);
    expect(Op::ArgMax, none().axis(1), &[x], &one(Int32, 1));
}

#[test]
fn reduce_max_does_not_subtract() {
    expect(Op::ReduceMax, none(), &[ints(Int32, &[2], &[-2_147_483_648, 1])], &one(Int32, 1));
}

#[test]
fn clamp_to_the_finite_range_still_clamps() {
    let max = f64::from(f32::MAX);
    let x = floats(Fp32, &[1], &[f64::NEG_INFINITY]);
    expect(Op::Clamp, none().min_val(-max).max_val(max), &[x], &floats(Fp32, &[1], &[-max]));
}

#[test]
fn an_average_counts_the_zeros_of_pad_but_not_its_own_padding() {
    let pixel = |value| floats(Fp32, &[1, 1, 1, 1], &[value]);
    let pool = none().kernel([1, 2]).stride([1, 1]).acc_type(Fp32);
    expect(
        Op::AvgPool2d,
        pool.clone().pad([0, 0, 0, 1]),
        &[pixel(4.0), zero(Fp32), zero(Fp32)],
        &pixel(4.0),
    );

    let mut b = GraphBuilder::new();
    let (x, z) = (b.input("x", Fp32, [1, 1, 1, 1]), b.constant("z", zero(Fp32)));
    let padding = b.shape("padding", &[0, 0, 0, 0, 0, 1, 0, 0]);
    let padded = b.op(Op::Pad, none(), &[x, padding, z], "padded", Fp32);
    let y = b.op(Op::AvgPool2d, pool.pad([0; 4]), &[padded, z, z], "y", Fp32);
    b.output(y);
    assert_eq!(run(&b.build().unwrap(), &[pixel(4.0)]).unwrap(), [pixel(2.0)]);
}

#[test]
fn conv3d_windows_may_start_in_the_padding() {
    let attributes =
        none().pad([0, 0, 0, 0, 1, 0]).stride([1; 3]).dilation([1, 1, 2]).acc_type(Int32);
    let (x, weight) =
        (ints(Int8, &[1, 1, 1, 3, 1], &[1, 2, 3]), ints(Int8, &[1, 1, 1, 2, 1], &[10, 1]));
    let operands = [x, weight, zero(Int32), zero(Int8), zero(Int8)];
    expect(Op::Conv3d, attributes, &operands, &ints(Int32, &[1, 1, 1, 2, 1], &[2, 13]));
}

#[test]
fn a_single_bias_is_for_every_channel() {
    let (x, weight) = (ints(Int8, &[1, 1, 1, 2], &[1, 2]), ints(Int8, &[1, 1, 2, 1], &[1, 1]));
    let operands = [x, weight, one(Int32, 7), zero(Int8), zero(Int8)];
    expect(Op::DepthwiseConv2d, conv(Int32), &operands, &ints(Int32, &[1, 1, 1, 2], &[8, 9]));
}

#[test]
fn sums_are_kept_in_the_accumulator_type() {
    let ones = |dtype, shape: &[usize]| floats(dtype, shape, &vec![1.0; shape.iter().product()]);
    expect(Op::ReduceSum, none(), &[ones(Bf16, &[512])], &floats(Bf16, &[1], &[512.0]));
    expect(Op::ReduceSum, none(), &[ones(Fp16, &[5120])], &floats(Fp16, &[1], &[2048.0]));
    let row = ones(Fp16, &[1, 1, 1, 4096]);
    let operands = [row.clone(), row, zero(Fp16), zero(Fp16), zero(Fp16)];
    expect(Op::Conv2d, conv(Fp32), &operands, &floats(Fp16, &[1, 1, 1, 1], &[4096.0]));
    expect(Op::Conv2d, conv(Fp16), &operands, &floats(Fp16, &[1, 1, 1, 1], &[2048.0]));
}

#[test]
fn log_does_not_undo_an_overflow_of_exp() {
    let mut b = GraphBuilder::new();
    let x = b.input("x", Fp32, [1]);
    let exp = b.op(Op::Exp, none(), &[x], "exp", Fp32);
    let y = b.op(Op::Log, none(), &[exp], "y", Fp32);
    b.output(y);
    let outputs = run(&b.build().unwrap(), &[floats(Fp32, &[1], &[100.0])]).unwrap();
    assert_eq!(outputs, [floats(Fp32, &[1], &[f64::INFINITY])]);
}

#[test]
fn a_convolution_can_have_262144_channels() {
    let weights: Vec<i64> = (0..1 << 18).map(|oc| oc % 255 - 127).collect();
    let expected: Vec<i64> = weights.iter().map(|weight| 3 * weight).collect();
    let (x, weight) = (ints(Int8, &[1; 4], &[3]), ints(Int8, &[1 << 18, 1, 1, 1], &weights));
    let operands = [x, weight, zero(Int32), zero(Int8), zero(Int8)];
    expect(Op::Conv2d, conv(Int32), &operands, &ints(Int32, &[1, 1, 1, 1 << 18], &expected));
}

#[test]
fn an_early_tensor_can_be_read_late() {
    let mut b = GraphBuilder::new();
    let x = b.input("x", Int32, [2]);
    let early = b.op(Op::Add, none(), &[x, x], "early", Int32);
    let later =
        (0..8).fold(early, |last, i| b.op(Op::Add, none(), &[last, x], format!("t{i}"), Int32));
    let y = b.op(Op::Sub, none(), &[later, early], "y", Int32);
    b.output(y);
    let outputs = run(&b.build().unwrap(), &[ints(Int32, &[2], &[1, -3])]).unwrap();
    assert_eq!(outputs, [ints(Int32, &[2], &[8, -24])]);
}

#[test]
fn fft_angles_are_reduced_modulo_the_period() {
    // An impulse at the last of W positions has the spectrum exp(2 pi i k / W).
    const WIDTH: usize = 1024;
    let mut b = GraphBuilder::new();
    let x = b.input("x", Fp32, [1, 1, WIDTH]);
    let outputs = ["real", "imag"].map(|name| b.tensor(name, Fp32, [1, 1, WIDTH / 2 + 1]));
    b.node(Op::Rfft2d, none(), &[x], &outputs);
    outputs.iter().for_each(|&output| b.output(output));
    let mut impulse = vec![0.0; WIDTH];
    impulse[WIDTH - 1] = 1.0;
    let spectrum = run(&b.build().unwrap(), &[floats(Fp32, &[1, 1, WIDTH], &impulse)]).unwrap();
    let (real, imag) = (spectrum[0].to_f64(), spectrum[1].to_f64());
    for k in 0..=WIDTH / 2 {
        let (sin, cos) = (std::f64::consts::TAU * k as f64 / WIDTH as f64).sin_cos();
        assert!((real[[0, 0, k]] - cos).abs() < 6e-8 && (imag[[0, 0, k]] - sin).abs() < 6e-8);
    }
}

#[test]
fn select_broadcasts_all_three_operands() {
    let operands =
        [ints(Bool, &[1, 1], &[1]), ints(Int32, &[1, 1], &[7]), ints(Int32, &[1, 2], &[1, 2])];
    expect(Op::Select, none(), &operands, &ints(Int32, &[1, 2], &[7, 7]));
}

#[test]
fn an_accumulator_that_overflows_is_unpredictable() {
    let row = ints(Int8, &[1, 1, 1, 8], &[127; 8]);
    let operands = [row.clone(), row, one(Int32, 2_147_483_647), zero(Int8), zero(Int8)];
    assert_eq!(rule(eval(Op::Conv2d, conv(Int32), &operands, Int32)), "conv2d.no_overflow");
}

#[test]
fn tile_repeats_whole_axes() {
    let operands = [ints(Int8, &[1, 2], &[1, 2]), shape(&[2, 2])];
    expect(Op::Tile, none(), &operands, &ints(Int8, &[2, 4], &[1, 2, 1, 2, 1, 2, 1, 2]));
}

#[test]
fn sigmoid_of_a_large_negative_value_is_zero() {
    for dtype in [Fp16, Bf16, Fp32] {
        let x = floats(dtype, &[4], &[-120.0, -752.0, -60000.0, 60000.0]);
        expect(Op::Sigmoid, none(), &[x], &floats(dtype, &[4], &[0.0, 0.0, 0.0, 1.0]));
    }
}
