//! Breaking the rules on attributes, and on the constant operands that serve as attributes.

use super::Breaker;
use crate::generate::values::{Number, list};
use crate::ops::{ResizeMode, RoundingMode};
use crate::tensor::DType;

pub(super) fn change(b: &mut Breaker, rule: &str) -> Option<()> {
    b.once()?;
    let rank = b.shape(0).map_or(0, |shape| shape.len());
    let attributes = &mut b.sketch.attributes;
    match rule {
        "axis_in_range" => attributes.axis = rank as i32,
        "block_size" => attributes.block_size = if attributes.block_size == 1 { 32 } else { 1 },
        "bounds_not_nan" => attributes.min_val = f64::NAN,
        "bounds_in_type" => (attributes.min_val, attributes.max_val) = (0.1, 1.0),
        "bounds_ordered" => (attributes.min_val, attributes.max_val) = (1.0, 0.0),
        "unsigned_input_is_integer" => attributes.input_unsigned = true,
        "input_zero_point" => {
            b.start_with("input_zp", &[1]).or_else(|| b.start_with("input1_zp", &[1]))?
        }
        "weight_zero_point" => b.start_with("weight_zp", &[1])?,
        "output_zero_point" => b.start_with("output_zp", &[1])?,
        "a_zero_point" => b.start_with("A_zp", &[1])?,
        "b_zero_point" => b.start_with("B_zp", &[1])?,
        "row_count_positive" => b.start_with("row_count", &[0])?,
        _ => {
            let families = [window, layout, resize, rescale];
            return families.into_iter().find_map(|change| change(b, rule));
        }
    }
    Some(())
}

fn window(b: &mut Breaker, rule: &str) -> Option<()> {
    match rule {
        "attribute_length" => b.sketch.attributes.stride.push(1),
        "kernel_positive" => b.start_with("kernel", &[0])?,
        "stride_positive" => b.start_with("stride", &[0])?,
        "dilation_positive" => b.start_with("dilation", &[0])?,
        "out_pad_above_minus_kernel" => b.start_with("out_pad", &[-1, 1])?,
        "pad_not_negative" => b.stretch(0, 1, 2).and(b.start_with("pad", &[-1]))?,
        "stride_divides" => b.stretch(0, 1, 2).and(b.start_with("stride", &[2]))?,
        "pad_below_kernel" => {
            b.start_with("pad", &[1])?;
            b.sketch.outputs[0].shape[1] = 2;
        }
        _ => return None,
    }
    Some(())
}

fn layout(b: &mut Breaker, rule: &str) -> Option<()> {
    let unit = b.order.unit() as i64;
    match rule {
        "entries_match_rank" => {
            ["padding", "start", "multiples", "perms"].iter().find_map(|name| {
                let entries = b.sketch.get(name).filter(|entries| !entries.is_empty())?;
                b.sketch.set(name, &entries[..entries.len() / 2])
            })
        }
        "padding_not_negative" => b.start_with("padding", &[-1, 1]),
        "same_size" => {
            b.sketch.outputs.iter_mut().for_each(|output| output.shape[0] = 2);
            b.start_with("shape", &[2]).or_else(|| b.start_with("new_value_shape", &[2]))
        }
        "start_not_negative" => b.start_with("start", &[-1]),
        "size_positive" => b.start_with("size", &[0]),
        "within_input" => b.start_with("start", &[1]),
        "start_on_block" => b.stretch(0, 1, 2).and(b.start_with("start", &[0, unit / 2])),
        "perms_in_range" => b.start_with("perms", &[2]),
        "perms_distinct" => b.start_with("perms", &[1]),
        "block_axis_stays_last" => b.stretch(0, 0, unit as usize).and_then(|()| {
            b.sketch.outputs[0].shape[0] = unit as usize;
            b.start_with("perms", &[1, 0])
        }),
        _ => None,
    }
}

fn resize(b: &mut Breaker, rule: &str) -> Option<()> {
    let mut sample = |height: usize, [n, d, offset, border]: [i64; 4]| {
        b.stretch(0, 1, height)?;
        let output = ((height as i64 - 1) * n - offset + border) / d + 1;
        b.sketch.outputs[0].shape[1] = output as usize;
        b.start_with("scale", &[n, d])?;
        b.start_with("offset", &[offset]).and(b.start_with("border", &[border]))
    };
    match rule {
        "image_size" => sample(1 << 14, [1, 1, 0, 0]),
        "scale_positive" => sample(1, [1, -1, 0, 0]),
        "scale_numerator_in_range" => sample(1, [2049, 2049, 0, 0]),
        "downscale_in_range" => sample(17, [1, 16, 0, 0]),
        "offset_in_range" => sample(2, [1, 1, -2, 0]),
        "border_in_range" => sample(2, [1, 1, 0, 1]),
        "scale_divides" => sample(2, [1, 2, 0, 0]),
        "mode_matches_types" if b.sketch.inputs[0].data.dtype() == DType::Int8 => {
            b.sketch.outputs[0].dtype = DType::Int32;
            b.sketch.attributes.mode = Some(ResizeMode::Nearest);
            Some(())
        }
        _ => None,
    }
}

fn rescale(b: &mut Breaker, rule: &str) -> Option<()> {
    let attributes = &mut b.sketch.attributes;
    match rule {
        "rounding_mode" => attributes.rounding_mode = None,
        "scale32_not_int48" => {
            attributes.scale32 = true;
            b.sketch.inputs[1].replace(list(DType::Int32, &[1]));
        }
        "double_round_needs_scale32" => {
            (attributes.scale32, attributes.rounding_mode) = (false, Some(RoundingMode::Double));
            b.sketch.inputs[1].replace(list(DType::Int16, &[1]));
        }
        "not_both_unsigned" => {
            (attributes.input_unsigned, attributes.output_unsigned) = (true, true)
        }
        "unsigned_only_8_or_16_bits" => attributes.input_unsigned = true,
        "per_channel_rank" => {
            attributes.per_channel = true;
            b.sketch.outputs[0].shape.clear();
            b.fill(0, &[], Number::Int(1))?;
        }
        "multiplier_type" => b.sketch.inputs[1].replace(list(DType::Int16, &[1])),
        "channel_count" => b.stretch(1, 0, 2).and(b.stretch(2, 0, 2))?,
        "multiplier_not_negative" => b.start_with("multiplier", &[-1])?,
        _ => return None,
    }
    Some(())
}
