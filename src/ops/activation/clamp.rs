//! CLAMP.

use crate::ops::elementwise::{UNARY, map};
use crate::ops::prelude::*;
use crate::ops::shared::{apply_max, apply_min};

const BOUNDS_NOT_NAN: Rule = Rule::error_if("bounds_not_nan");
const BOUNDS_IN_TYPE: Rule = Rule::error_if("bounds_in_type");
const BOUNDS_ORDERED: Rule = Rule::error_if("bounds_ordered");

pub(crate) static CLAMP: Operator = Operator {
    kind: Kind::Elementwise(Elementwise::Activation),
    inputs: &[arg("input", "in_out_t")],
    types: &[row(&[I8], PRO_INT), row(&[I16], EXT_INT16), FLOATS],
    rules: &[&[BOUNDS_NOT_NAN, BOUNDS_IN_TYPE, BOUNDS_ORDERED]],
    check,
    eval: |call| {
        let &Attributes { min_val, max_val, nan_mode, .. } = call.attributes;
        map(call, |[x]| apply_min(apply_max(x, min_val, nan_mode), max_val, nan_mode))
    },
    accuracy: |_| Ok(Accuracy::Extremum),
    ..UNARY
};

fn check(node: &Operands) -> Inferred {
    let (dtype, &Attributes { min_val, max_val, .. }) = (node.dtype(0), node.attributes);
    for (name, bound) in [("min_val", min_val), ("max_val", max_val)] {
        ensure!(BOUNDS_NOT_NAN, !bound.is_nan(), "{name} is NaN");
        let stored: f64 = Tensor::narrowed(dtype, &[], &[bound]).at(0);
        ensure!(BOUNDS_IN_TYPE, stored == bound, "{name} is {bound}, which is no {dtype} value");
    }
    ensure!(BOUNDS_ORDERED, min_val <= max_val, "min_val {min_val} is above max_val {max_val}");
    Ok(vec![dims(node.shape(0)?)])
}
