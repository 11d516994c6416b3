//! A back end that differs from the reference only as the specification allows: its fp32 sums go
//! backwards, and each product is fused with the addition that reads it.

use tosa_oracle::Tensor;

use super::prelude::*;

pub const VARIATION: Fault = fault(
    "other_order_and_fused",
    &[Conv2d, DepthwiseConv2d, MatMul, ReduceSum, Add, Sub],
    |n| n.attributes.acc_type.unwrap_or(n.out_type()) == Fp32 || n.follows(Mul) && n.is_float(),
    |n| match n.op {
        Conv2d | DepthwiseConv2d => convolve(n),
        MatMul => multiply(n),
        ReduceSum => n.lines(|line| backwards(0.0, line.iter().map(|&x| (x, 1.0)))),
        _ => fuse(n),
    },
);

fn backwards(start: f64, terms: impl DoubleEndedIterator<Item = (f64, f64)>) -> f64 {
    terms.rfold(start as f32, |sum, (a, b)| (a as f32).mul_add(b as f32, sum)).into()
}

fn convolve(n: &Site) -> Option<Tensor> {
    let [x, weights, bias] = [0, 1, 2].map(|input| n.elements(input));
    let (shape, a, is_dense) = (n.shape(0), &n.attributes, n.op == Conv2d);
    let (kernel, depth, channels) = (&n.shape(1)[usize::from(is_dense)..], shape[3], n.channels());
    n.each(|i| {
        let o = coordinates(n.out_shape(), i);
        let read = |axis: usize, tap: usize| {
            let place = o[1 + axis] * a.stride[axis] as usize + tap * a.dilation[axis] as usize;
            place.checked_sub(a.pad[2 * axis] as usize).filter(|&place| place < shape[1 + axis])
        };
        (0..kernel[0] * kernel[1]).rfold(bias[o[3] % bias.len()], |sum, tap| {
            let Some((row, column)) = read(0, tap / kernel[1]).zip(read(1, tap % kernel[1])) else {
                return sum;
            };
            let pixel = &x[((o[0] * shape[1] + row) * shape[2] + column) * depth..][..depth];
            if is_dense {
                let weights = &weights[(o[3] * kernel[0] * kernel[1] + tap) * depth..][..depth];
                backwards(sum, pixel.iter().copied().zip(weights.iter().copied()))
            } else {
                let term = (pixel[o[3] * depth / channels], weights[tap * channels + o[3]]);
                backwards(sum, [term].into_iter())
            }
        })
    })
}

fn multiply(n: &Site) -> Option<Tensor> {
    let (&[batches, rows, depth], &[other_batches, _, columns]) = (n.shape(0), n.shape(1)) else {
        return None;
    };
    let (a, b) = (n.elements(0), n.elements(1));
    let sum = |i: usize| {
        let (row, column) = (i / columns, i / columns / rows * depth * columns + i % columns);
        backwards(0.0, (0..depth).map(|k| (a[row * depth + k], b[column + k * columns])))
    };
    (batches == other_batches).then(|| n.each(sum))?
}

fn fuse(n: &Site) -> Option<Tensor> {
    let product = n.previous().filter(|product| product.op == Mul)?;
    let (a, b, c) = (product.broadcast(0)?, product.broadcast(1)?, n.broadcast(1)?);
    let sign = if n.op == Sub { -1.0 } else { 1.0 };
    let sum = |i: usize| (a[i] as f32).mul_add(b[i] as f32, sign * c[i] as f32).into();
    (product.out_shape() == n.out_shape()).then(|| n.each(sum))?
}
