//! Behaviour that the comparison with Arm's tools settled, each with the value that it must give.

use tosa_oracle::DType::{Bf16, Fp8E4M3, Fp16, Fp32, Int8, Int32, Shape};
use tosa_oracle::{
    Attributes, DType, Graph, GraphBuilder, Mode, Op, Options, Result, Tensor, Version, bounds,
};

use crate::common::{eval, floats, ints, rule, run, run_with, shape, single, zero};

fn product(op: Op, version: Version, a: &[usize], b: &[usize], output: &[usize]) -> Result<Graph> {
    let mut builder = GraphBuilder::new();
    builder.set_version(version);
    let (a, b) = (builder.input("a", Int8, a), builder.input("b", Int8, b));
    let (zp, y) = (builder.constant("zp", zero(Int8)), builder.tensor("y", Int32, output));
    builder.node(op, Attributes::new(), &[a, b, zp, zp], &[y]);
    builder.output(y);
    builder.build()
}

fn counting(shape: &[usize]) -> Tensor {
    ints(Int8, shape, &(1..=shape.iter().product::<usize>() as i64).collect::<Vec<_>>())
}

#[test]
fn the_drafts_matrix_products_broadcast_their_batches() {
    // Rows (1 2) and (3 4), each by the columns (1 2), (3 4) and (5 6).
    let expected = ints(Int32, &[2, 3, 1, 1], &[5, 11, 17, 11, 25, 39]);
    let a = [2, 1, 1, 2];
    for (op, b) in [(Op::MatMul, [3, 2, 1]), (Op::MatMulT, [3, 1, 2])] {
        let graph = product(op, Version::V1_1, &a, &b, expected.shape()).unwrap();
        assert_eq!(run(&graph, &[counting(&a), counting(&b)]).unwrap()[0], expected);
        assert_eq!(graph.requirements().version, Version::V1_1);
    }
    let plain = product(Op::MatMul, Version::V1_1, &[2, 2], &[2, 1], &[2, 1]).unwrap();
    let outputs = run(&plain, &[counting(&[2, 2]), counting(&[2, 1])]).unwrap();
    assert_eq!(outputs[0], ints(Int32, &[2, 1], &[5, 11]));
}

#[test]
fn the_stamp_chooses_which_shapes_matmul_takes() {
    let broken = |version, a: &[usize], b: &[usize]| {
        let graph = product(Op::MatMul, version, a, b, &[2, 1, 1]);
        rule(graph.and_then(|graph| run(&graph, &[counting(a), counting(b)])))
    };
    assert_eq!(broken(Version::V1_0, &[2, 1, 2], &[2, 1]), "matmul.input_rank");
    assert_eq!(broken(Version::V1_0, &[2, 1, 2], &[1, 2, 1]), "matmul.input_shape");
    assert_eq!(broken(Version::V1_1, &[2, 1, 2], &[3, 2, 1]), "matmul.batch_broadcastable");
    assert_eq!(broken(Version::V1_1, &[2, 1, 2], &[3, 1]), "matmul.input_shape");
    let old_form = product(Op::MatMul, Version::V1_1, &[2, 1, 2], &[2, 2, 1], &[2, 1, 1]).unwrap();
    assert_eq!(old_form.requirements().version, Version::V1_0);
}

#[test]
fn a_convolution_can_accumulate_in_bf16() {
    // bf16 has 8 bits, so each 1 that is added to 256 is lost.
    let operands = [
        floats(Fp8E4M3, &[1, 1, 1, 3], &[256.0, 1.0, 1.0]),
        floats(Bf16, &[1, 1, 1, 3], &[1.0; 3]),
        zero(Bf16),
        zero(Fp8E4M3),
        zero(Bf16),
    ];
    let attributes = Attributes::new().pad([0; 4]).stride([1; 2]).dilation([1; 2]).acc_type(Bf16);
    let output = eval(Op::Conv2d, attributes, &operands, Bf16).unwrap();
    assert_eq!(output, floats(Bf16, &[1, 1, 1, 1], &[256.0]));
}

#[test]
fn a_16_bit_matmul_rounds_each_product() {
    // (1 + 2^-10)^2 rounds to 1 + 2^-9 and cancels. Arm's model keeps the 2^-20 that is left.
    let (x, square) = (1.0 + 2f64.powi(-10), 1.0 + 2f64.powi(-9));
    let operands = [
        floats(Fp16, &[1, 1, 2], &[-square, x]),
        floats(Fp16, &[1, 2, 1], &[1.0, x]),
        zero(Fp16),
        zero(Fp16),
    ];
    let output = eval(Op::MatMul, Attributes::new(), &operands, Fp16).unwrap();
    assert_eq!(output, floats(Fp16, &[1, 1, 1], &[0.0]));
}

#[test]
fn two_negative_sizes_have_a_quotient() {
    let divide = |op, a, b| eval(op, Attributes::new(), &[shape(&[a]), shape(&[b])], Shape);
    assert_eq!(divide(Op::DivFloorShape, -7, -2).unwrap(), shape(&[3]));
    assert_eq!(divide(Op::DivCeilShape, -7, -2).unwrap(), shape(&[4]));
    assert_eq!(rule(divide(Op::DivCeilShape, -7, 2)), "div_ceil_shape.input_not_negative");
    assert_eq!(rule(divide(Op::DivFloorShape, 7, -2)), "div_floor_shape.divisor_positive");
    assert_eq!(rule(divide(Op::ModShape, -7, -2)), "mod_shape.input_not_negative");
}

#[test]
fn a_block_with_a_nan_has_the_codes_of_arms_model() {
    let mut values = [1.0; 32];
    values[5] = f64::NAN;
    let input = [floats(Fp16, &[32], &values)];
    for (dtype, code) in [
        (DType::BlockFp4E2M1, 6),
        (DType::BlockFp6E2M3, 24),
        (DType::BlockFp6E3M2, 28),
        (DType::BlockMxInt8, 127),
        (DType::BlockFp8E4M3, 127),
    ] {
        let output = eval(Op::Cast, Attributes::new(), &input, dtype).unwrap();
        let (values, scales) = output.values_and_scales().unwrap();
        assert_eq!((values.bytes(), scales.bytes()), (&[code; 32][..], &[0xff][..]), "{dtype}");
    }
}

#[test]
fn transcendentals_follow_the_hosts_library_over_the_whole_range() {
    // Every bf16 is also an fp32, and together they have each sign and exponent.
    let codes = Tensor::new(Bf16, &[1 << 16], (0..=u16::MAX).collect()).unwrap();
    let xs: Vec<f64> = codes.to_f64().into_iter().collect();
    let host = |op, x: f64| match op {
        Op::Sigmoid => Some(1.0 / (1.0 + (-x).exp())),
        Op::Tanh => Some(x.tanh()),
        Op::Exp => Some(x.exp()),
        Op::Log => Some(x.ln()),
        Op::Sin => Some(x.sin()),
        Op::Cos => Some(x.cos()),
        // The standard library has no erf, but its two ends are simple.
        _ if x.abs() < 1e-9 => Some(x * std::f64::consts::FRAC_2_SQRT_PI),
        _ => (x.abs() > 6.0).then_some(x.signum()),
    };
    let modes = [(Mode::Precise, 1e-14, 1e-300), (Mode::Native, 2e-7, 2e-45)];
    for op in [Op::Sigmoid, Op::Tanh, Op::Erf, Op::Exp, Op::Log, Op::Sin, Op::Cos] {
        for (mode, relative, absolute) in modes {
            let input = [floats(Fp32, &[xs.len()], &xs)];
            let graph = single(op, Attributes::new(), &input, Fp32);
            let outputs = run_with(&graph, &input, &Options::default().with_mode(mode)).unwrap();
            for (&x, ours) in xs.iter().zip(outputs[0].to_f64()) {
                let Some(exact) = host(op, x) else { continue };
                let expected = if mode == Mode::Native { f64::from(exact as f32) } else { exact };
                let is_close =
                    (ours - expected).abs() <= relative * ours.abs().min(expected.abs()) + absolute;
                let is_same = ours == expected || ours.is_nan() && expected.is_nan();
                assert!(is_close || is_same, "{op}({x:e}) is {ours:e} in {mode:?}, not {exact:e}");
            }
        }
    }
}

#[test]
fn a_bound_takes_block_scaled_values_at_their_size() {
    // Neither the quarters nor the zeros may be raised to fp4's least normal value, which is 1.
    let factor = floats(DType::BlockFp4E2M1, &[1, 1, 64], &[-0.25, 0.0].repeat(32));
    let (values, scales) = factor.values_and_scales().unwrap();
    for (op, operands) in [
        (Op::MatMulT, [factor.clone(), factor, zero(Fp32), zero(Fp32)]),
        (Op::MatMulTBlockScaled, [values.clone(), scales.clone(), values, scales]),
    ] {
        let graph = single(op, Attributes::new().block_size(32), &operands, Fp32);
        let bound = bounds(&graph, &operands[..1], &Options::default()).unwrap().remove(0);
        assert_eq!(bound, Some(floats(DType::Fp64, &[1, 1, 1], &[2.0])), "{op}");
    }
}

#[test]
fn the_bound_of_an_fft_takes_one_maximum_over_both_parts() {
    let mut builder = GraphBuilder::new();
    let inputs = ["real", "imag"].map(|name| builder.input(name, Fp32, [1, 32, 32]));
    let outputs = ["y0", "y1"].map(|name| builder.tensor(name, Fp32, [1, 32, 32]));
    builder.node(Op::Fft2d, Attributes::new(), &inputs, &outputs);
    builder.output(outputs[0]);
    let parts = [1.0, 4.0].map(|value| floats(Fp32, &[1, 32, 32], &[value; 1024]));
    let bound = bounds(&builder.build().unwrap(), &parts, &Options::default()).unwrap().remove(0);
    assert_eq!(bound.unwrap().to_f64()[[0, 0, 0]], 4096.0);
}
