//! RESIZE and the FFTs.

use tosa_oracle::DType::*;
use tosa_oracle::{Attributes, Op, ResizeMode};

use super::check;
use super::windows::follow;
use crate::common::shape;

#[test]
fn resizes() {
    check(100, |dice| {
        let mode = dice.pick(&[ResizeMode::Nearest, ResizeMode::Bilinear, ResizeMode::Bilinear]);
        let dtype = dice.pick(&[Int8, Int8, Int16, Fp8E4M3, Fp16, Bf16, Fp32, Fp32]);
        let output = match dtype {
            Int8 if mode == ResizeMode::Bilinear => Int32,
            Int16 if mode == ResizeMode::Bilinear => Int48,
            _ => dtype,
        };
        let (mut sizes, [mut scale, mut offsets, mut borders]) = (vec![], [vec![], vec![], vec![]]);
        let (channels, long_axis) = (dice.channels(), dice.size(0, 1));
        for axis in 0..2 {
            let size = dice.int(1, if axis == long_axis { 8 + 200 / channels as i64 } else { 3 });
            let any = dice.int(1, 2048);
            let n = dice.pick(&[1, 2, 4, 7, 2048, any]);
            let d = dice.int((n + 3) / 4, 2 * n).min(2048);
            let offset = dice.int(-n, 0);
            let travel = (size - 1) * n - offset;
            let past = (-travel).rem_euclid(d);
            sizes.push(size as usize);
            scale.extend([n, d]);
            offsets.push(offset);
            borders.push(if past < n { past } else { past - d });
        }
        let batches = dice.size(1, 2);
        let x = dice.input(dtype, &[batches, sizes[0], sizes[1], channels]);
        let [scale, offsets, borders] = [scale, offsets, borders].map(|e| dice.constant(shape(&e)));
        let attributes = Attributes::new().mode(mode);
        let y = dice.op(Op::Resize, attributes, &[x, scale, offsets, borders], output);
        follow(dice, y);
    });
}

#[test]
fn ffts() {
    check(30, |dice| {
        let [height, width] =
            dice.pick(&[[1, 1], [1, 64], [2, 32], [8, 8], [16, 4], [64, 1], [4, 2]]);
        let batches = dice.pick(&[1, 3]);
        let is_real = dice.one_in(2);
        let inputs: Vec<_> = (0..if is_real { 1 } else { 2 })
            .map(|_| dice.input(Fp32, &[batches, height, width]))
            .collect();
        let shape = [batches, height, if is_real { width / 2 + 1 } else { width }];
        let outputs = ["real", "imag"].map(|name| dice.builder.tensor(name, Fp32, shape));
        let attributes = Attributes::new().inverse(!is_real && dice.one_in(2));
        dice.builder.node(
            if is_real { Op::Rfft2d } else { Op::Fft2d },
            attributes,
            &inputs,
            &outputs,
        );
        dice.builder.output(outputs[0]);
        dice.last = Some(outputs[1]);
    });
}
