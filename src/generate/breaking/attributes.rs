//! Breaking the rules on attributes, and on the constant operands that serve as attributes.

use super::mutator::Mutator;
use crate::generate::values::{Scalar, list};
use crate::ops::{ResizeMode, RoundingMode};
use crate::tensor::DType;

pub(super) fn change(mutator: &mut Mutator, rule: &str) -> Option<()> {
    mutator.once()?;
    let rank = mutator.shape(0).map_or(0, |shape| shape.len());
    let attributes = &mut mutator.node.attributes;
    match rule {
        "axis_in_range" => attributes.axis = rank as i32,
        "block_size" => attributes.block_size = if attributes.block_size == 1 { 32 } else { 1 },
        "bounds_not_nan" => attributes.min_val = f64::NAN,
        "bounds_in_type" => (attributes.min_val, attributes.max_val) = (0.1, 1.0),
        "bounds_ordered" => (attributes.min_val, attributes.max_val) = (1.0, 0.0),
        "unsigned_input_is_integer" => attributes.input_unsigned = true,
        "input_zero_point" => mutator
            .start_with("input_zp", &[1])
            .or_else(|| mutator.start_with("input1_zp", &[1]))?,
        "weight_zero_point" => mutator.start_with("weight_zp", &[1])?,
        "output_zero_point" => mutator.start_with("output_zp", &[1])?,
        "a_zero_point" => mutator.start_with("A_zp", &[1])?,
        "b_zero_point" => mutator.start_with("B_zp", &[1])?,
        "row_count_positive" => mutator.start_with("row_count", &[0])?,
        _ => {
            let families = [window, layout, resize, rescale];
            return families.into_iter().find_map(|change| change(mutator, rule));
        }
    }
    Some(())
}

fn window(mutator: &mut Mutator, rule: &str) -> Option<()> {
    match rule {
        "attribute_length" => mutator.node.attributes.stride.push(1),
        "kernel_positive" => mutator.start_with("kernel", &[0])?,
        "stride_positive" => mutator.start_with("stride", &[0])?,
        "dilation_positive" => mutator.start_with("dilation", &[0])?,
        "out_pad_above_minus_kernel" => mutator.start_with("out_pad", &[-1, 1])?,
        "pad_not_negative" => mutator.stretch(0, 1, 2).and(mutator.start_with("pad", &[-1]))?,
        "stride_divides" => mutator.stretch(0, 1, 2).and(mutator.start_with("stride", &[2]))?,
        "pad_below_kernel" => {
            mutator.start_with("pad", &[1])?;
            mutator.node.outputs[0].shape[1] = 2;
        }
        _ => return None,
    }
    Some(())
}

fn layout(mutator: &mut Mutator, rule: &str) -> Option<()> {
    let unit = mutator.request.unit() as i64;
    match rule {
        "entries_match_rank" => {
            ["padding", "start", "multiples", "perms"].iter().find_map(|name| {
                let entries = mutator.node.get(name).filter(|entries| !entries.is_empty())?;
                mutator.node.set(name, &entries[..entries.len() / 2])
            })
        }
        "padding_not_negative" => mutator.start_with("padding", &[-1, 1]),
        "same_size" => {
            mutator.node.outputs.iter_mut().for_each(|output| output.shape[0] = 2);
            mutator
                .start_with("shape", &[2])
                .or_else(|| mutator.start_with("new_value_shape", &[2]))
        }
        "start_not_negative" => mutator.start_with("start", &[-1]),
        "size_positive" => mutator.start_with("size", &[0]),
        "within_input" => mutator.start_with("start", &[1]),
        "start_on_block" => {
            mutator.stretch(0, 1, 2).and(mutator.start_with("start", &[0, unit / 2]))
        }
        "perms_in_range" => mutator.start_with("perms", &[2]),
        "perms_distinct" => mutator.start_with("perms", &[1]),
        "block_axis_stays_last" => mutator.stretch(0, 0, unit as usize).and_then(|()| {
            mutator.node.outputs[0].shape[0] = unit as usize;
            mutator.start_with("perms", &[1, 0])
        }),
        _ => None,
    }
}

fn resize(mutator: &mut Mutator, rule: &str) -> Option<()> {
    let mut sample = |height: usize, [n, d, offset, border]: [i64; 4]| {
        mutator.stretch(0, 1, height)?;
        let output = ((height as i64 - 1) * n - offset + border) / d + 1;
        mutator.node.outputs[0].shape[1] = output as usize;
        mutator.start_with("scale", &[n, d])?;
        mutator.start_with("offset", &[offset]).and(mutator.start_with("border", &[border]))
    };
    match rule {
        "image_size" => sample(1 << 14, [1, 1, 0, 0]),
        "scale_positive" => sample(1, [1, -1, 0, 0]),
        "scale_numerator_in_range" => sample(1, [2049, 2049, 0, 0]),
        "downscale_in_range" => sample(17, [1, 16, 0, 0]),
        "offset_in_range" => sample(2, [1, 1, -2, 0]),
        "border_in_range" => sample(2, [1, 1, 0, 1]),
        "scale_divides" => sample(2, [1, 2, 0, 0]),
        "mode_matches_types" if mutator.node.inputs[0].data.dtype() == DType::Int8 => {
            mutator.node.outputs[0].dtype = DType::Int32;
            mutator.node.attributes.mode = Some(ResizeMode::Nearest);
            Some(())
        }
        _ => None,
    }
}

fn rescale(mutator: &mut Mutator, rule: &str) -> Option<()> {
    let attributes = &mut mutator.node.attributes;
    match rule {
        "rounding_mode" => attributes.rounding_mode = None,
        "scale32_not_int48" => {
            attributes.scale32 = true;
            mutator.node.inputs[1].replace(list(DType::Int32, &[1]));
        }
        "double_round_needs_scale32" => {
            (attributes.scale32, attributes.rounding_mode) = (false, Some(RoundingMode::Double));
            mutator.node.inputs[1].replace(list(DType::Int16, &[1]));
        }
        "not_both_unsigned" => {
            (attributes.input_unsigned, attributes.output_unsigned) = (true, true)
        }
        "unsigned_only_8_or_16_bits" => attributes.input_unsigned = true,
        "per_channel_rank" => {
            attributes.per_channel = true;
            mutator.node.outputs[0].shape.clear();
            mutator.fill(0, &[], Scalar::Int(1))?;
        }
        "multiplier_type" => mutator.node.inputs[1].replace(list(DType::Int16, &[1])),
        "channel_count" => mutator.stretch(1, 0, 2).and(mutator.stretch(2, 0, 2))?,
        "multiplier_not_negative" => mutator.start_with("multiplier", &[-1])?,
        _ => return None,
    }
    Some(())
}
