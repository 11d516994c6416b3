//! Breaking the rules on the number, the types and the shapes of operands.

use super::Breaker;
use crate::generate::sketch::{Binding, Input, Output};
use crate::generate::values::{Number, list, tensor};
use crate::ops::Level;
use crate::ops::spec::{ArgumentType, Dims, Elementwise, Kind};
use crate::tensor::{BLOCK_SIZE, DType, Shape, element_count};

pub(super) fn change(b: &mut Breaker, rule: &str) -> Option<()> {
    match rule {
        "input_count" if b.choose(&[true, false])? => {
            b.sketch.inputs.push(Input::new(list(DType::Int32, &[0]), Binding::Constant));
        }
        "input_count" | "list_not_empty" => b.sketch.inputs.clear(),
        "output_count" => {
            let last = b.sketch.outputs.last().cloned();
            b.sketch.outputs.push(last.unwrap_or(Output::new(DType::Shape, &[1])));
        }
        "list_length" => b.sketch.outputs.truncate(1),
        "supported_types" => retype(b)?,
        "max_rank" => raise_rank(b)?,
        "input_rank" => misrank(b)?,
        "input_shape" => {
            let input = b.attempt / 2;
            b.stretch(input, b.shape(input)?.len().checked_sub(1)? * (1 - b.attempt % 2), 2)?;
        }
        "output_shape" => {
            *b.sketch.outputs.first_mut()?.shape.first_mut()? += b.order.unit();
        }
        "whole_blocks" => split_block(b)?,
        "scale_shape" => b.stretch(1, 0, 2)?,
        "dimension_positive" => empty(b)?,
        "max_tensor_size" => enlarge(b)?,
        "max_tensor_list_size" if b.sketch.op.kind() == Kind::Shape => {
            let count = Level::EightK.max().tensor_list_size + 1;
            b.sketch.inputs = vec![b.sketch.inputs[0].clone(); count];
        }
        "max_tensor_list_size" | "max_shape_len" => b.go_beyond()?,
        "max_kernel" | "max_stride" | "max_pad" | "max_scale" => b.go_beyond()?,
        "same_rank" => b.reshape(1, &prepend_axis)?,
        "same_length" => b.stretch(1, 0, 2)?,
        "same_other_dimensions" => b.stretch(1, 1, 2)?,
        "broadcastable" | "batch_broadcastable" => {
            b.stretch(0, 0, 2)?;
            let has_scales = matches!(b.sketch.op.kind(), Kind::MatMul { has_scales: true, .. });
            b.stretch(1 + usize::from(has_scales), 0, 3)?;
            b.sketch.outputs[0].shape[0] = 3;
        }
        "bias_size" => b.stretch(b.sketch.position("bias")?, 0, 2)?,
        "power_of_two" => {
            (0..b.sketch.inputs.len()).try_for_each(|input| b.stretch(input, 1, 3))?;
            b.sketch.outputs.iter_mut().for_each(|output| output.shape[1] = 3);
        }
        "inputs_have_entries" => {
            b.sketch.inputs.push(Input::new(list(DType::Shape, &[]), Binding::Constant));
        }
        _ => return None,
    }
    Some(())
}

fn prepend_axis(shape: &mut Vec<usize>) -> Option<()> {
    shape.insert(0, 1);
    Some(())
}

/// Gives another type to all that has the first operand's or, failing that, to the output alone.
fn retype(b: &mut Breaker) -> Option<()> {
    use DType::{Bool, Fp32, Int8, Int16, Int32, Int48};
    let types = [Int8, Int16, Int32, Fp32, Bool, Int48, DType::Shape];
    let all = types.map(|dtype| (dtype, true));
    let (new, with_inputs) =
        b.choose(&[&all[..6], &[(Int32, false), (Int8, false), all[6]]].concat())?;
    let position = usize::from(b.sketch.op.kind() == Kind::Elementwise(Elementwise::Select));
    let first = b.sketch.inputs.get(position).map(|input| input.data.dtype());
    let old = first.or(b.sketch.outputs.first().map(|output| output.dtype))?;
    let retyped = |shape: &[usize]| {
        tensor(new, if new == DType::Shape { &[1] } else { shape }, &mut |_| Number::Int(0))
    };
    let arguments = b.sketch.arguments();
    for (i, input) in b.sketch.inputs.iter_mut().enumerate().filter(|_| with_inputs) {
        let is_fixed = matches!(arguments[i].dtype, ArgumentType::Fixed(_));
        if input.data.dtype() == old && (i == position || !is_fixed) {
            input.replace(retyped(input.data.shape()));
        }
    }
    for output in b.sketch.outputs.iter_mut().filter(|output| output.dtype == old) {
        let data = retyped(&output.shape);
        (output.dtype, output.shape) = (new, data.shape().to_vec());
        output.data = output.data.take().map(|_| data);
    }
    Some(())
}

/// An operator of one fixed rank cannot have too high a one without also having the wrong one.
fn raise_rank(b: &mut Breaker) -> Option<()> {
    let mut shape = vec![1; Level::EightK.max().rank];
    shape.push(b.order.unit());
    match b.attempt {
        0 => b.remake(shape),
        1 => b.fill(0, &shape, Number::Int(1)),
        2 => {
            // As a constant it would break the same rule of CONST.
            b.sketch.inputs.get_mut(1)?.binding = Binding::Input;
            b.fill(1, &shape, Number::Int(1))
        }
        _ => None,
    }
}

/// Each attempt takes the next input.
fn misrank(b: &mut Breaker) -> Option<()> {
    match b.sketch.arguments().get(b.attempt)?.dims {
        Dims::Named(_) => b.reshape(b.attempt, &prepend_axis),
        Dims::MinRank(least) => {
            let rank = least.checked_sub(1)?;
            let tensors = b.sketch.outputs.iter_mut().filter(|output| output.dtype != DType::Shape);
            tensors.for_each(|output| output.shape.truncate(rank));
            b.reshape(b.attempt, &|shape| {
                shape.drain(..shape.len() - rank);
                Some(())
            })
        }
    }
}

/// Halves every innermost size of one block. No tensor of a block-scaled type has such a shape,
/// so the inputs of those types keep their data.
fn split_block(b: &mut Breaker) -> Option<()> {
    const HALF: usize = BLOCK_SIZE / 2;
    if b.attempt == 0 {
        let halves =
            [b.sketch.set("size", &[1, HALF as i64]), b.sketch.set("shape", &[2, HALF as i64])];
        let rows = 1 + halves.iter().position(Option::is_some)?;
        b.sketch.outputs[0].shape = vec![rows, HALF];
        return Some(());
    }
    b.choose(&[(); 2])?;
    let halve = |shape: &[usize]| Some([shape.strip_suffix(&[BLOCK_SIZE])?, &[HALF]].concat());
    for input in 0..b.sketch.inputs.len() {
        if let Some(shape) = halve(&b.shape(input)?)
            && b.fill(input, &shape, Number::Int(1)).is_none()
        {
            b.sketch.inputs[input] = Input {
                shape: shape.into(),
                binding: Binding::Input,
                ..b.sketch.inputs[input].clone()
            };
        }
    }
    for output in &mut b.sketch.outputs {
        output.shape = halve(&output.shape).unwrap_or(output.shape.clone());
    }
    Some(())
}

/// Empties the first axis of as many inputs as it takes.
fn empty(b: &mut Breaker) -> Option<()> {
    if b.attempt == 0 {
        let first = b.shape(0).filter(|shape| shape.len() > 2);
        let mut shape = first.unwrap_or(vec![1, b.order.unit()]);
        shape[0] = 0;
        let is_safe =
            !matches!(b.sketch.op.kind(), Kind::Gather | Kind::Scatter | Kind::Reduction(_));
        return is_safe.then(|| b.remake(shape))?;
    }
    (0..b.attempt).try_for_each(|input| b.stretch(input, 0, 0))
}

/// Makes a huge output from small inputs or, failing that, declares huge inputs without their data.
fn enlarge(b: &mut Breaker) -> Option<()> {
    /// The bytes that are just too many.
    const HUGE: usize = 1 << 31;
    match b.attempt {
        0 => b.start_with("multiples", &[1 << 16, 1 << 15]),
        1 => b.start_with("padding", &[0, 1 << 16, 0, 1 << 15]),
        2..=6 if b.order.unit() > 1 => None,
        attempt @ 2..=6 => {
            let (first, second) = [(0, 1), (0, 0), (1, 2), (1, 1), (2, 1)][attempt - 2];
            b.stretch(0, first, 1 << 16)?;
            b.stretch(1, second, 1 << 15)
        }
        attempt => {
            let first = &b.sketch.inputs.first()?.data;
            let row =
                element_count(first.shape().get(1..)?) * first.dtype().bits().div_ceil(8) as usize;
            let rows = HUGE.div_ceil(row);
            b.start_with("shape", &[rows as i64])
                .or(b.start_with("new_value_shape", &[rows as i64]));
            for input in b.sketch.inputs.get_mut(..attempt - 6)? {
                let shape = [&[rows], input.data.shape().get(1..)?].concat();
                (input.shape, input.binding) = (Shape::from(shape), Binding::Input);
            }
            Some(())
        }
    }
}
