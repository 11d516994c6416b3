//! ARGMAX and ARGMIN.

use crate::ops::prelude::*;
use crate::ops::reduction::reduce;
use crate::ops::shared::{AXIS, axis, by_class, is_nan};
use crate::tensor::Wide;

const INDEX_FITS: Rule = Rule::require("index_fits_output");
const ANY_FLOAT: TypeSet = FP8 | FP16 | BF16 | FP32;

const SEARCH: Operator = Operator {
    inputs: &[arg("input", "in_t").min_rank(1)],
    outputs: &[arg("output", "out_t")],
    type_names: &["in_t", "out_t"],
    rules: &[&[AXIS, INDEX_FITS]],
    check: |node| {
        let mut shape = dims(node.shape(0)?);
        shape.remove(axis(node)?);
        Ok(vec![shape])
    },
    accuracy: |_| Ok(Accuracy::ExactUnlessFlushed),
    ..Operator::DEFAULT
};

pub(crate) static ARGMAX: Operator = Operator {
    kind: Kind::Search(Extreme::Max),
    types: &[
        row(&[I8, I32], PRO_INT),
        row(&[I16, I32], EXT_INT16),
        row(&[ANY_FLOAT, I32], PRO_FP),
        draft(&[I8 | I16 | I32 | I64, I64], PRO_ANY),
        draft(&[ANY_FLOAT, I64], PRO_FP),
    ],
    eval: |call| by_class!(call, W => search(call, |value: W, best| value > best)),
    ..SEARCH
};

pub(crate) static ARGMIN: Operator = Operator {
    kind: Kind::Search(Extreme::Min),
    types: &[
        draft(&[I8, I32], PRO_INT | EXT_ARGMIN),
        draft(&[I16, I32], PRO_INT | EXT_INT16 | EXT_ARGMIN),
        draft(&[I8 | I16 | I32 | I64, I64], PRO_ANY | EXT_ARGMIN),
        draft(&[ANY_FLOAT, I32 | I64], PRO_FP | EXT_ARGMIN),
    ],
    eval: |call| by_class!(call, W => search(call, |value: W, best| value < best)),
    ..SEARCH
};

/// The index of the first best value in each line. A NaN beats every number when it propagates,
/// and loses to every number when it is ignored.
fn search<W: Wide>(call: &Call, beats: impl Fn(W, W) -> bool) -> Evaluated {
    let (nan_wins, out_type) =
        (call.attributes.nan_mode == NanMode::Propagate, call.output_type(0));
    reduce(call, &call.value(0)?.widened(), |line| {
        let mut best = (0, line[0]);
        for (index, &value) in (0_i64..).zip(line) {
            let better = match (is_nan(value), is_nan(best.1)) {
                (false, false) => beats(value, best.1),
                (true, false) => nan_wins,
                (false, true) => !nan_wins,
                (true, true) => false,
            };
            if better {
                best = (index, value);
            }
        }
        let index = best.0;
        ensure!(
            INDEX_FITS,
            out_type.int_range().contains(&index),
            "index {index} does not fit {out_type}"
        );
        Ok(index)
    })
}
