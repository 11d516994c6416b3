//! FFT2D and RFFT2D, as the plain sums that define them.

use std::f64::consts::PI;

use super::dot_product::magnitudes;
use super::window::MAX_KERNEL;
use crate::ops::prelude::*;

const POWER_OF_TWO: Rule = Rule::error_if("power_of_two");
const INPUT_REAL: Argument = arg("input_real", "in_out_t").dims(&["N", "H", "W"]);

const TRANSFORM: Operator = Operator {
    kind: Kind::Fft,
    outputs: &[arg("output_real", "in_out_t"), arg("output_imag", "in_out_t")],
    types: &[row(&[FP32], EXT_FFT)],
    rules: &[&[POWER_OF_TWO, MAX_KERNEL]],
    check,
    require: |node| {
        let ([_, h, w], level) = (node.dims(0)?, node.level);
        let most = level.max().kernel;
        ensure!(
            MAX_KERNEL,
            h.max(w) <= most,
            "the size is {h} by {w}; level {level} allows {most}"
        );
        Ok(())
    },
    eval,
    accuracy: |node| {
        let ks = node.inputs.len() * node.shape(0)?[1..].iter().product::<usize>();
        Ok(Accuracy::DotProduct { ks, acc_type: DType::Fp32, has_bias: false })
    },
    bounds: Some(eval),
    ..Operator::DEFAULT
};

pub(crate) static FFT2D: Operator = Operator {
    inputs: &[INPUT_REAL, arg("input_imag", "in_out_t").dims(&["N", "H", "W"])],
    ..TRANSFORM
};

pub(crate) static RFFT2D: Operator = Operator { inputs: &[INPUT_REAL], ..TRANSFORM };

fn check(node: &Operands) -> Inferred {
    let [n, h, w] = node.dims(0)?;
    ensure!(
        POWER_OF_TWO,
        h.count_ones() == 1 && w.count_ones() == 1,
        "the size is {h} by {w}, not two powers of two"
    );
    // The transform of real values is symmetric, so half of it is enough.
    let shape = vec![n, h, if node.inputs.len() == 1 { w / 2 + 1 } else { w }];
    Ok(vec![shape.clone(), shape])
}

/// In a bound, no weight counts for less than the least normal value.
const LEAST_WEIGHT: f64 = f32::MIN_POSITIVE as f64;

/// The cosine and sine of each angle that occurs, in steps of one `period`th of a turn.
///
/// The angle is kept in fp64: rounding it to fp32 would only add error.
pub(crate) fn coefficients(period: usize, inverse: bool, mode: Mode) -> Vec<[f64; 2]> {
    let (sign, format) = (if inverse { -1.0 } else { 1.0 }, mode.format(DType::Fp32));
    let of_step = |step| {
        let angle = sign * 2.0 * PI * (step as f64 / period as f64);
        let pair = [pxfm::f_cos(angle), pxfm::f_sin(angle)];
        pair.map(|x| if mode == Mode::Bounds { x.abs().max(LEAST_WEIGHT) } else { format.round(x) })
    };
    (0..2 * period).map(of_step).collect()
}

fn eval(call: &mut Call) -> Evaluated {
    // A large transform has billions of steps, so each way of rounding gets a loop of its own.
    match call.mode {
        Mode::Native => transform(call, |x| f64::from(x as f32)),
        _ => transform(call, |x| x),
    }
}

fn transform(call: &mut Call, round: impl Fn(f64) -> f64) -> Evaluated {
    let (height, width) = (call.shape(0)?[1], call.shape(0)?[2]);
    let (is_real, is_bound) = (call.inputs.len() == 1, call.mode == Mode::Bounds);
    let (len, progress) = (call.value(0)?.len(), call.progress());
    let mut inputs = vec![0.0; call.inputs.len() * len];
    for (input, values) in inputs.chunks_mut(len).enumerate() {
        call.value(input)?.decode_at(0, values);
    }
    if is_bound {
        magnitudes(&mut inputs, DType::Fp32, call.attributes.local_bound);
    }
    let (input_real, input_imag) = inputs.split_at(len);
    let period = height.max(width);
    let coefficients = coefficients(period, call.attributes.inverse && !is_real, call.mode);
    let (step_y, step_x) = (period / height, period / width);
    let (add, mul) = (|a: f64, b: f64| round(a + b), |a: f64, b: f64| round(a * b));

    let shape = call.output_shape(0)?;
    let [mut output_real, mut output_imag] =
        [(); 2].map(|()| Vec::with_capacity(shape.iter().product()));
    for (n, oy, ox) in ndarray::indices([shape[0], shape[1], shape[2]]) {
        let (mut sum_real, mut sum_imag) = (0.0, 0.0);
        for iy in 0..height {
            progress.advance(width)?;
            for ix in 0..width {
                let offset = (n * height + iy) * width + ix;
                let (ay, ax) = ((iy * oy) & (height - 1), (ix * ox) & (width - 1));
                let [cos, sin] = coefficients[ay * step_y + ax * step_x];
                let real = input_real[offset];
                let minus_real = if is_bound { real } else { -real };
                if !is_real {
                    let imag = input_imag[offset];
                    sum_real = add(sum_real, add(mul(real, cos), mul(imag, sin)));
                    sum_imag = add(sum_imag, add(mul(minus_real, sin), mul(imag, cos)));
                    continue;
                }
                sum_real = add(sum_real, mul(real, cos));
                // At a whole number of half turns on both axes, the sine is exactly zero.
                if (2 * ay) & (height - 1) != 0 || (2 * ax) & (width - 1) != 0 {
                    sum_imag = add(sum_imag, mul(minus_real, sin));
                } else if is_bound {
                    sum_imag += real * LEAST_WEIGHT;
                }
            }
        }
        output_real.push(sum_real);
        output_imag.push(sum_imag);
    }
    Ok(vec![call.output(0, &output_real)?, call.output(1, &output_imag)?])
}
