//! What the elementwise operators share: their arguments, broadcasting, and the loop.

use super::prelude::*;
use crate::tensor::Wide;

pub(crate) const SAME_RANK: Rule = Rule::error_if("same_rank");
pub(crate) const BROADCAST: Rule = Rule::error_if("broadcastable");
pub(crate) const BROADCAST_RULES: &[Rule] = &[SAME_RANK, BROADCAST];

pub(crate) const OUTPUT: &[Argument] = &[arg("output", "in_out_t")];

/// An operator with one input, and an output of the same type and shape.
pub(crate) const UNARY: Operator = Operator {
    kind: Kind::Elementwise(Elementwise::Unary),
    inputs: &[arg("input1", "in_out_t")],
    outputs: OUTPUT,
    ..Operator::DEFAULT
};

/// An operator with two inputs that are broadcast, and an output of their type.
pub(crate) const BINARY: Operator = Operator {
    kind: Kind::Elementwise(Elementwise::Binary),
    inputs: &[arg("input1", "in_out_t"), arg("input2", "in_out_t")],
    rules: &[BROADCAST_RULES],
    check: broadcast_shape::<2>,
    ..UNARY
};

/// `broadcast_shape` of the first `N` inputs.
pub(crate) fn broadcast_shape<const N: usize>(node: &Operands) -> Inferred {
    let mut shape = node.shape(0)?.to_vec();
    for input in 1..N {
        let other = node.shape(input)?;
        ensure!(
            SAME_RANK,
            shape.len() == other.len(),
            "shapes {shape:?} and {other:?} differ in rank"
        );
        let fit = shape.iter().zip(other).all(|(&a, &b)| a == b || a == 1 || b == 1);
        ensure!(BROADCAST, fit, "shapes {shape:?} and {other:?} cannot be broadcast together");
        for (dim, &other) in shape.iter_mut().zip(other).filter(|(dim, _)| **dim == 1) {
            *dim = other;
        }
    }
    Ok(vec![dims(&shape)])
}

/// The output whose elements are `f` of the first `N` inputs' elements.
pub(crate) fn map<const N: usize, A: Wide, R: Wide>(
    call: &Call,
    f: impl Fn([A; N]) -> R,
) -> Evaluated {
    try_map(call, |values| Ok(f(values)))
}

/// [`map`] for a function with `REQUIRE`s.
pub(crate) fn try_map<const N: usize, A: Wide, R: Wide>(
    call: &Call,
    f: impl Fn([A; N]) -> Checked<R>,
) -> Evaluated {
    try_map_at(call, |_, values| f(values))
}

/// [`try_map`] for a function that also takes the element's row-major offset.
pub(crate) fn try_map_at<const N: usize, A: Wide, R: Wide>(
    call: &Call,
    f: impl Fn(usize, [A; N]) -> Checked<R>,
) -> Evaluated {
    let shape = call.output_shape(0)?;
    map_chunks(call, &|start, inputs: &[Vec<A>; N], results: &mut [R]| {
        let inputs = inputs.each_ref().map(|values| &values[..results.len()]);
        for (i, result) in results.iter_mut().enumerate() {
            let values = std::array::from_fn(|input| inputs[input][i]);
            *result = f(start + i, values).map_err(|stop| stop.at(shape, start + i))?;
        }
        Ok(())
    })
}

/// Fills the results that start at an offset, from the inputs' values there.
type ChunkFn<'a, const N: usize, A, R> = dyn Fn(usize, &[Vec<A>; N], &mut [R]) -> Checked + 'a;

/// Widens a chunk at a time, so that no whole tensor is ever held as `f64` or `i64`.
fn map_chunks<const N: usize, A: Wide, R: Wide>(call: &Call, f: &ChunkFn<N, A, R>) -> Evaluated {
    const CHUNK: usize = 512;
    let (dtype, shape) = (call.output_type(0), call.output_shape(0)?);
    let inputs: Vec<Tensor> =
        (0..N).map(|i| Ok(call.value(i)?.broadcast(shape))).collect::<Checked<_>>()?;
    let chunk = CHUNK.min(inputs[0].len());
    let mut values: [Vec<A>; N] = std::array::from_fn(|_| vec![A::default(); chunk]);
    let mut results = vec![R::default(); chunk];
    let progress = call.progress();
    let output = Tensor::try_filled::<Stop>(dtype, shape, |stored| {
        for (i, stored) in stored.chunks_mut(CHUNK * dtype.width()).enumerate() {
            progress.advance(CHUNK)?;
            for (input, values) in inputs.iter().zip(&mut values) {
                input.decode_at(i * CHUNK, values);
            }
            let results = &mut results[..stored.len() / dtype.width()];
            f(i * CHUNK, &values, results)?;
            R::encode(dtype, results, stored);
        }
        Ok(())
    })?;
    Ok(vec![output])
}

/// A correctly rounded function, given in single and double precision.
///
/// An fp32 result comes from `single`, since rounding `double`'s would round twice. For the
/// 16-bit types that second rounding is harmless: no input comes near enough to a tie.
pub(crate) fn map_rounded(
    call: &Call,
    single: fn(f32) -> f32,
    double: fn(f64) -> f64,
) -> Evaluated {
    if call.output_type(0) == DType::Fp32 {
        map(call, |[x]: [f64; 1]| f64::from(single(x as f32)))
    } else {
        map(call, |[x]| double(x))
    }
}

/// The `err_base` of the bounds that derive from EXP's.
pub(crate) fn exp_err_base(dtype: DType) -> f64 {
    if dtype == DType::Fp32 { 3.0 } else { 1.0 }
}
