//! MAX_POOL2D and MAX_POOL2D_ADAPTIVE, and what the average pools share with them.

use super::window::{ATTRIBUTE_RULES, POOL_RULES, Window};
use crate::ops::elementwise::OUTPUT;
use crate::ops::prelude::*;
use crate::ops::shared::apply_max;
use crate::tensor::Wide;

/// How many results are stored at a time.
const CHUNK: usize = 512;

pub(super) const INPUT: Argument = arg("input", "in_out_t").dims(&["N", "IH", "IW", "C"]);
pub(super) const KERNEL: Argument = shape_arg("kernel").dims(&["2"]);
pub(super) const STRIDE: Argument = shape_arg("stride").dims(&["2"]);
pub(super) const PAD: Argument = shape_arg("pad").dims(&["4"]);

pub(super) const POOL: Operator = Operator {
    outputs: OUTPUT,
    check: pooled_shape,
    require: |node| Window::of_pool(node)?.require_level(node.level),
    ..Operator::DEFAULT
};

const MAX_POOL: Operator =
    Operator { kind: Kind::MaxPool, eval, accuracy: |_| Ok(Accuracy::Extremum), ..POOL };

pub(crate) static MAX_POOL2D: Operator = Operator {
    inputs: &[INPUT],
    types: &[row(&[I8], PRO_INT), row(&[I16], EXT_INT16), row(&[FP8], PRO_FP), FLOATS],
    rules: &[ATTRIBUTE_RULES, POOL_RULES],
    ..MAX_POOL
};

pub(crate) static MAX_POOL2D_ADAPTIVE: Operator = Operator {
    inputs: &[INPUT, KERNEL, STRIDE, PAD],
    types: &[
        draft(&[I8], PRO_INT),
        draft(&[I16], EXT_INT16),
        draft(&[FP8 | FP16 | BF16 | FP32], PRO_FP),
    ],
    rules: &[POOL_RULES],
    ..MAX_POOL
};

pub(super) fn pooled_shape(node: &Operands) -> Inferred {
    let [.., channels] = node.dims::<4>(0)?;
    Ok(vec![Window::of_pool(node)?.output_shape(channels)])
}

/// The output that has `f` of the values in each window, channel by channel, padding left out.
pub(super) fn pool(call: &Call, input: &[f64], f: impl Fn(&[f64]) -> Checked<f64>) -> Evaluated {
    let (channels, shape) = (call.shape(0)?[3], call.output_shape(0)?);
    let (dtype, window, progress) = (call.output_type(0), Window::of_pool(call)?, call.progress());
    // Padding can make the output far larger than the input, so it is never held as `f64`.
    let output = Tensor::try_filled(dtype, shape, |stored| {
        let (mut results, mut done, mut values) = (Vec::new(), 0, Vec::new());
        window.walk(false, |taps| {
            for c in 0..channels {
                progress.advance(taps.len())?;
                values.clear();
                values.extend(taps.iter().filter_map(|tap| Some(input[tap.input? * channels + c])));
                results.push(f(&values).map_err(|stop| stop.at(shape, done + results.len()))?);
                if results.len() == CHUNK {
                    f64::encode(dtype, &results, &mut stored[done * dtype.width()..]);
                    results.clear();
                    done += CHUNK;
                }
            }
            Ok(())
        })?;
        f64::encode(dtype, &results, &mut stored[done * dtype.width()..]);
        Ok::<_, Stop>(())
    })?;
    Ok(vec![output])
}

fn eval(call: &mut Call) -> Evaluated {
    let nan_mode = call.attributes.nan_mode;
    pool(call, &call.value(0)?.to_vec(), |values| {
        Ok(values[1..].iter().fold(values[0], |acc, &value| apply_max(acc, value, nan_mode)))
    })
}
