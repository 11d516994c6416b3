//! The reductions.

use ndarray::{ArrayD, ArrayView1, Axis};

use super::binary::bitwise::LOGICAL_TYPES;
use super::elementwise::OUTPUT;
use super::prelude::*;
use super::shared::{AXIS, OVERFLOW, apply_max, apply_min, axis, by_class, fitting};
use super::tensor::dot_product::magnitudes;
use crate::tensor::Wide;

pub(super) const REDUCTION: Operator = Operator {
    kind: Kind::Reduction(Combiner::Other),
    inputs: &[arg("input", "in_out_t").min_rank(1)],
    outputs: OUTPUT,
    rules: &[&[AXIS]],
    check: |node| {
        let mut shape = dims(node.shape(0)?);
        shape[axis(node)?] = 1;
        Ok(vec![shape])
    },
    ..Operator::DEFAULT
};

/// The output that has `f` of each line of `input` along the axis.
pub(crate) fn reduce<A: Wide, R: Wide>(
    call: &Call,
    input: &ArrayD<A>,
    f: impl Fn(ArrayView1<A>) -> Checked<R>,
) -> Evaluated {
    let shape = call.output_shape(0)?;
    let lines = input.lanes(Axis(axis(call)?)).into_iter().enumerate();
    let progress = call.progress();
    let results = lines.map(|(offset, line)| {
        progress.advance(line.len())?;
        f(line).map_err(|stop| stop.at(shape, offset))
    });
    Ok(vec![call.output(0, &results.collect::<Checked<Vec<R>>>()?)?])
}

/// Combines each line from its first element on, which the operators' initial values leave as it is.
pub(super) fn fold<W: Wide>(call: &Call, f: impl Fn(W, W) -> W) -> Evaluated {
    reduce(call, &call.value(0)?.widened(), |line| {
        Ok(line.iter().copied().reduce(&f).unwrap_or_default())
    })
}

pub(crate) static REDUCE_ALL: Operator = Operator {
    kind: Kind::Reduction(Combiner::All),
    types: LOGICAL_TYPES,
    eval: |call| fold(call, |a: i64, b| a & b),
    ..REDUCTION
};

pub(crate) static REDUCE_ANY: Operator = Operator {
    kind: Kind::Reduction(Combiner::Any),
    types: LOGICAL_TYPES,
    eval: |call| fold(call, |a: i64, b| a | b),
    ..REDUCTION
};

const EXTREMUM: Operator = Operator {
    types: &[row(&[I8 | I16 | I32], PRO_INT), FLOATS, INT64],
    accuracy: |_| Ok(Accuracy::Extremum),
    ..REDUCTION
};

pub(crate) static REDUCE_MAX: Operator = Operator {
    kind: Kind::Reduction(Combiner::Max),
    eval: |call| by_class!(call, W => fold(call, |a: W, b| apply_max(a, b, call.attributes.nan_mode))),
    ..EXTREMUM
};

pub(crate) static REDUCE_MIN: Operator = Operator {
    kind: Kind::Reduction(Combiner::Min),
    eval: |call| by_class!(call, W => fold(call, |a: W, b| apply_min(a, b, call.attributes.nan_mode))),
    ..EXTREMUM
};

pub(crate) static REDUCE_PRODUCT: Operator = Operator {
    kind: Kind::Reduction(Combiner::Product),
    types: &[FLOATS],
    eval: |call| {
        let format = call.mode.format(call.dtype(0));
        fold(call, |acc: f64, value| format.round(acc * value))
    },
    accuracy: |node| Ok(Accuracy::ReduceProduct { n: node.shape(0)?[axis(node)?] }),
    // The largest partial product that any order of the factors can reach.
    bounds: Some(|call| {
        reduce(call, &call.value(0)?.to_f64(), |line| {
            Ok(line.iter().map(|x| apply_max(x.abs(), 1.0, NanMode::Propagate)).product::<f64>())
        })
    }),
    ..REDUCTION
};

pub(crate) static REDUCE_SUM: Operator = Operator {
    kind: Kind::Reduction(Combiner::Sum),
    type_names: &["in_out_t", "acc_t"],
    types: &[
        row(&[I32, I32], PRO_INT),
        row(&[FP16, FP16], PRO_FP),
        row(&[BF16 | FP32, FP32], PRO_FP),
        draft(&[I64, I64], PRO_ANY),
    ],
    rules: &[&[AXIS, OVERFLOW]],
    eval: sum,
    accuracy: |node| {
        let (ks, acc_type) = (node.shape(0)?[axis(node)?], sum_acc_type(node.dtype(0)));
        Ok(Accuracy::DotProduct { ks, acc_type, has_bias: false })
    },
    bounds: Some(sum),
    ..REDUCTION
};

pub(crate) fn sum_acc_type(dtype: DType) -> DType {
    if dtype == DType::Bf16 { DType::Fp32 } else { dtype }
}

fn sum(call: &mut Call) -> Evaluated {
    let dtype = call.dtype(0);
    if !dtype.is_float() {
        return reduce(call, &call.value(0)?.to_i64(), |line| {
            line.iter().try_fold(0, |acc, &value| {
                fitting(i128::from(acc) + i128::from(value), dtype, format_args!("{acc} + {value}"))
            })
        });
    }
    let mut input = call.value(0)?.to_f64();
    if let (Mode::Bounds, Some(values)) = (call.mode, input.as_slice_mut()) {
        magnitudes(values, dtype, true);
    }
    let format = call.mode.format(sum_acc_type(dtype));
    reduce(call, &input, |line| Ok(line.iter().fold(0.0, |acc, value| format.round(acc + value))))
}
