//! Breaking the rules on the number, the types and the shapes of operands.

use super::mutator::Mutator;
use crate::generate::test_node::{Binding, Input, Output};
use crate::generate::values::{Scalar, list, tensor};
use crate::ops::Level;
use crate::ops::spec::{ArgumentType, Dims, Elementwise, Kind};
use crate::tensor::{BLOCK_SIZE, DType, Shape, element_count};

pub(super) fn change(mutator: &mut Mutator, rule: &str) -> Option<()> {
    match rule {
        "input_count" if mutator.choose(&[true, false])? => {
            mutator.node.inputs.push(Input::new(list(DType::Int32, &[0]), Binding::Constant));
        }
        "input_count" | "list_not_empty" => mutator.node.inputs.clear(),
        "output_count" => {
            let last = mutator.node.outputs.last().cloned();
            mutator.node.outputs.push(last.unwrap_or(Output::new(DType::Shape, &[1])));
        }
        "list_length" => mutator.node.outputs.truncate(1),
        "supported_types" => retype(mutator)?,
        "max_rank" => raise_rank(mutator)?,
        "input_rank" => give_wrong_rank(mutator)?,
        "input_shape" => {
            let input = mutator.attempt / 2;
            mutator.stretch(
                input,
                mutator.shape(input)?.len().checked_sub(1)? * (1 - mutator.attempt % 2),
                2,
            )?;
        }
        "output_shape" => {
            *mutator.node.outputs.first_mut()?.shape.first_mut()? += mutator.request.unit();
        }
        "whole_blocks" => split_block(mutator)?,
        "scale_shape" => mutator.stretch(1, 0, 2)?,
        "dimension_positive" => empty(mutator)?,
        "max_tensor_size" => enlarge(mutator)?,
        "max_tensor_list_size" if mutator.node.op.kind() == Kind::Shape => {
            let count = Level::EightK.max().tensor_list_size + 1;
            mutator.node.inputs = vec![mutator.node.inputs[0].clone(); count];
        }
        "max_tensor_list_size" | "max_shape_len" => mutator.go_beyond()?,
        "max_kernel" | "max_stride" | "max_pad" | "max_scale" => mutator.go_beyond()?,
        "same_rank" => mutator.reshape(1, &prepend_axis)?,
        "same_length" => mutator.stretch(1, 0, 2)?,
        "same_other_dimensions" => mutator.stretch(1, 1, 2)?,
        "broadcastable" | "batch_broadcastable" => {
            mutator.stretch(0, 0, 2)?;
            let has_scales =
                matches!(mutator.node.op.kind(), Kind::MatMul { has_scales: true, .. });
            mutator.stretch(1 + usize::from(has_scales), 0, 3)?;
            mutator.node.outputs[0].shape[0] = 3;
        }
        "bias_size" => mutator.stretch(mutator.node.position("bias")?, 0, 2)?,
        "power_of_two" => {
            (0..mutator.node.inputs.len()).try_for_each(|input| mutator.stretch(input, 1, 3))?;
            mutator.node.outputs.iter_mut().for_each(|output| output.shape[1] = 3);
        }
        "inputs_have_entries" => {
            mutator.node.inputs.push(Input::new(list(DType::Shape, &[]), Binding::Constant));
        }
        _ => return None,
    }
    Some(())
}

fn prepend_axis(shape: &mut Vec<usize>) -> Option<()> {
    shape.insert(0, 1);
    Some(())
}

/// Changes the type of every operand and output that has the first operand's type. Two of the later
/// attempts change only the outputs. The later variants try wide and then narrow types, which a
/// compiler may have no code for at all.
fn retype(mutator: &mut Mutator) -> Option<()> {
    use DType::{Bool, Fp16, Fp32, Int4, Int8, Int16, Int32, Int48, Int64};
    let types = [Int8, Int16, Int32, Fp32, Bool, Int48, DType::Shape];
    let all = types.map(|dtype| (dtype, true));
    let (new, with_inputs) = match mutator.request.variant {
        0 => mutator.choose(&[&all[..6], &[(Int32, false), (Int8, false), all[6]]].concat())?,
        1 => (mutator.choose(&[Int64, Int48])?, true),
        _ => (mutator.choose(&[Fp16, Bool, Int4])?, true),
    };
    let position = usize::from(mutator.node.op.kind() == Kind::Elementwise(Elementwise::Select));
    let first = mutator.node.inputs.get(position).map(|input| input.data.dtype());
    let old = first.or(mutator.node.outputs.first().map(|output| output.dtype))?;
    let retyped = |shape: &[usize]| {
        tensor(new, if new == DType::Shape { &[1] } else { shape }, &mut |_| Scalar::Int(0))
    };
    let arguments = mutator.node.arguments();
    for (i, input) in mutator.node.inputs.iter_mut().enumerate().filter(|_| with_inputs) {
        let is_fixed = matches!(arguments[i].dtype, ArgumentType::Fixed(_));
        if input.data.dtype() == old && (i == position || !is_fixed) {
            input.replace(retyped(input.data.shape()));
        }
    }
    for output in mutator.node.outputs.iter_mut().filter(|output| output.dtype == old) {
        let data = retyped(&output.shape);
        (output.dtype, output.shape) = (new, data.shape().to_vec());
        output.data = output.data.take().map(|_| data);
    }
    Some(())
}

/// Exceeds the level's highest rank. For an operator of fixed rank, that breaks its rank rule too.
fn raise_rank(mutator: &mut Mutator) -> Option<()> {
    let mut shape = vec![1; Level::EightK.max().rank];
    shape.push(mutator.request.unit());
    match mutator.attempt {
        0 => mutator.remake(shape),
        1 => mutator.fill(0, &shape, Scalar::Int(1)),
        2 => {
            // As a constant, the operand would break CONST's `max_rank` first.
            mutator.node.inputs.get_mut(1)?.binding = Binding::Input;
            mutator.fill(1, &shape, Scalar::Int(1))
        }
        _ => None,
    }
}

/// Gives an input a rank that the operator does not take. Each attempt tries the next input.
fn give_wrong_rank(mutator: &mut Mutator) -> Option<()> {
    match mutator.node.arguments().get(mutator.attempt)?.dims {
        Dims::Named(_) => mutator.reshape(mutator.attempt, &prepend_axis),
        Dims::MinRank(least) => {
            let rank = least.checked_sub(1)?;
            let tensors =
                mutator.node.outputs.iter_mut().filter(|output| output.dtype != DType::Shape);
            tensors.for_each(|output| output.shape.truncate(rank));
            mutator.reshape(mutator.attempt, &|shape| {
                shape.drain(..shape.len() - rank);
                Some(())
            })
        }
    }
}

/// Halves every innermost axis that is one block long. A block-scaled tensor cannot be built with
/// such a shape, so for those inputs only the declared shape changes.
fn split_block(mutator: &mut Mutator) -> Option<()> {
    const HALF: usize = BLOCK_SIZE / 2;
    if mutator.attempt == 0 {
        let halves = [
            mutator.node.set("size", &[1, HALF as i64]),
            mutator.node.set("shape", &[2, HALF as i64]),
        ];
        let rows = 1 + halves.iter().position(Option::is_some)?;
        mutator.node.outputs[0].shape = vec![rows, HALF];
        return Some(());
    }
    mutator.choose(&[(); 2])?;
    let halve = |shape: &[usize]| Some([shape.strip_suffix(&[BLOCK_SIZE])?, &[HALF]].concat());
    for input in 0..mutator.node.inputs.len() {
        if let Some(shape) = halve(&mutator.shape(input)?)
            && mutator.fill(input, &shape, Scalar::Int(1)).is_none()
        {
            mutator.node.inputs[input] = Input {
                shape: shape.into(),
                binding: Binding::Input,
                ..mutator.node.inputs[input].clone()
            };
        }
    }
    for output in &mut mutator.node.outputs {
        output.shape = halve(&output.shape).unwrap_or(output.shape.clone());
    }
    Some(())
}

/// Gives the first axis size 0. Each further attempt does so in one more input.
fn empty(mutator: &mut Mutator) -> Option<()> {
    if mutator.attempt == 0 {
        let first = mutator.shape(0).filter(|shape| shape.len() > 2);
        let mut shape = first.unwrap_or(vec![1, mutator.request.unit()]);
        shape[0] = 0;
        let is_safe =
            !matches!(mutator.node.op.kind(), Kind::Gather | Kind::Scatter | Kind::Reduction(_));
        return is_safe.then(|| mutator.remake(shape))?;
    }
    (0..mutator.attempt).try_for_each(|input| mutator.stretch(input, 0, 0))
}

/// Makes a huge output from small inputs or, failing that, declares huge inputs without their data.
fn enlarge(mutator: &mut Mutator) -> Option<()> {
    /// The smallest size in bytes that exceeds the level's limit.
    const HUGE: usize = 1 << 31;
    match mutator.attempt {
        0 => mutator.start_with("multiples", &[1 << 16, 1 << 15]),
        1 => mutator.start_with("padding", &[0, 1 << 16, 0, 1 << 15]),
        2..=6 if mutator.request.unit() > 1 => None,
        attempt @ 2..=6 => {
            let (first, second) = [(0, 1), (0, 0), (1, 2), (1, 1), (2, 1)][attempt - 2];
            mutator.stretch(0, first, 1 << 16)?;
            mutator.stretch(1, second, 1 << 15)
        }
        attempt => {
            let first = &mutator.node.inputs.first()?.data;
            let row =
                element_count(first.shape().get(1..)?) * first.dtype().bits().div_ceil(8) as usize;
            let rows = HUGE.div_ceil(row);
            mutator
                .start_with("shape", &[rows as i64])
                .or(mutator.start_with("new_value_shape", &[rows as i64]));
            for input in mutator.node.inputs.get_mut(..attempt - 6)? {
                let shape = [&[rows], input.data.shape().get(1..)?].concat();
                (input.shape, input.binding) = (Shape::from(shape), Binding::Input);
            }
            Some(())
        }
    }
}
