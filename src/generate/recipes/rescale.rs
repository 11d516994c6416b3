//! RESCALE.

use crate::generate::maker::NodeMaker;
use crate::generate::purpose::Purpose;
use crate::generate::values::{Domain, list, tensor};
use crate::ops::RoundingMode::{Double, Inexact, Single};
use crate::tensor::DType;

pub(super) fn rescale(maker: &mut NodeMaker) -> Option<()> {
    let (in_type, out_type) = (maker.dtype(), maker.named("out_t")?);
    if maker.purpose == Purpose::Limit {
        every_shift(maker, out_type);
        return Some(());
    }
    let modes =
        [(true, Single), (true, Double), (false, Single), (true, Inexact), (false, Inexact)];
    let (scale32, mode) = match maker.purpose {
        _ if in_type == DType::Int48 => maker.cycle(&[(false, Single), (false, Inexact)]),
        Purpose::Plain | Purpose::Special => maker.cycle(&modes),
        Purpose::Layer => modes[maker.variant / 2 % 2],
        _ => modes[0],
    };
    let signs = [(false, false), (true, false), (false, true)];
    // A layer may only change the type, as from an image's uint8, or widen it for an addition.
    let only_converts =
        maker.purpose == Purpose::Layer && maker.variant % 12 >= 9 && in_type.bits() <= 16;
    let is_narrow = in_type.bits() <= 16
        && out_type.bits() <= 16
        && (maker.purpose != Purpose::Layer || only_converts);
    let (input_unsigned, output_unsigned) = maker.cycle(&signs[..if is_narrow { 3 } else { 1 }]);
    let shape = maker.any_shape(0)?;
    let wants_channels = match maker.purpose {
        Purpose::Least => false,
        _ if only_converts => false,
        Purpose::Tail | Purpose::Large => true,
        _ => maker.variant.is_multiple_of(2) == maker.is_special(),
    };
    let per_channel = wants_channels && !shape.is_empty();
    maker.node.attributes = (maker.node.attributes.clone())
        .scale32(scale32)
        .rounding_mode(mode)
        .per_channel(per_channel)
        .input_unsigned(input_unsigned)
        .output_unsigned(output_unsigned);

    // Dividing by 4 or 8 gives many ties. With `scale32` those are shifts of 32 and 33, where
    // double rounding applies.
    let has_ties = maker.purpose == Purpose::Special;
    let bits = match in_type.bits() {
        bits @ ..=16 if input_unsigned || !has_ties => bits,
        _ if has_ties => (out_type.bits() + 2).min(31),
        bits => maker.rng.size(12..=bits as usize - 1) as u32,
    };
    let data = maker.ordinary(in_type, &shape, &Domain::bits(bits));
    maker.push(data);
    let input_zp = zero_point(maker, in_type, input_unsigned);
    let extend = |x| if input_unsigned { in_type.zero_extend(x) } else { x };
    let values = maker.node.inputs[0].data.to_vec().into_iter();
    let largest = values.map(|x| (extend(x) - extend(input_zp)).abs()).max().unwrap_or(0);

    let unit = if scale32 { 30 } else { 14 };
    let value_bits = i64::from((largest | 1).ilog2()) + 1;
    let channels = if per_channel { shape[shape.len() - 1] } else { 1 };
    let (mut multipliers, mut shifts) = (Vec::new(), Vec::new());
    for _ in 0..channels {
        // Choose a scale at which the largest values saturate, or nearly do, and the others do not.
        let out_bits = i64::from(out_type.bits()).min(30) - maker.rng.int(1..=2);
        if only_converts {
            multipliers.push(1 << unit);
            shifts.push(unit - if out_type == DType::Int32 { maker.rng.pick(&[0, 12]) } else { 0 });
            continue;
        }
        let shift = unit + if has_ties { maker.rng.int(2..=3) } else { value_bits - out_bits };
        // Networks scale by powers of two too, for which a back end may use a plain shift.
        multipliers.push(if has_ties || maker.purpose == Purpose::Layer && maker.variant % 5 < 2 {
            1 << unit
        } else {
            maker.rng.int(1 << unit..=(2 << unit) - 1)
        });
        shifts.push(shift.clamp(if scale32 { value_bits + 1 } else { 2 }, 62));
    }
    maker.push(list(if scale32 { DType::Int32 } else { DType::Int16 }, &multipliers));
    maker.entries(&shifts);
    maker.entries(&[input_zp]);
    let output_zp = zero_point(maker, out_type, output_unsigned);
    maker.entries(&[output_zp]);
    Some(())
}

/// A channel for each shift, with the largest values that it allows.
fn every_shift(maker: &mut NodeMaker, out_type: DType) {
    let in_type = maker.dtype();
    let shifts = (2..=62).collect::<Vec<i64>>();
    let scale32 = in_type != DType::Int48;
    let multiplier_type = if scale32 { DType::Int32 } else { DType::Int16 };
    let attributes = maker.node.attributes.clone();
    maker.node.attributes = attributes.scale32(scale32).rounding_mode(Single).per_channel(true);
    let value_bits = |shift: i64| shift.min(in_type.bits().into()) - 1;
    let mut value = |i: usize| {
        maker.rng.number(in_type, &Domain::bits(value_bits(shifts[i % shifts.len()]) as u32))
    };
    let data = tensor(in_type, &[8, shifts.len()], &mut value);
    maker.push(data);
    let multiplier = |&shift: &i64| {
        let bits = shift - value_bits(shift) + i64::from(out_type.bits()).min(30) - 1;
        (1 << bits.min(i64::from(multiplier_type.bits()) - 1)) - 1
    };
    maker.push(list(multiplier_type, &shifts.iter().map(multiplier).collect::<Vec<_>>()));
    maker.entries(&shifts);
    (0..2).for_each(|_| maker.entries(&[0]));
}

/// A zero point as it is stored: an unsigned one past the middle of its range is negative.
fn zero_point(maker: &mut NodeMaker, dtype: DType, is_unsigned: bool) -> i64 {
    match dtype {
        DType::Int8 if is_unsigned => (maker.rng.int(100..=180) as i8).into(),
        DType::Int8 if maker.purpose == Purpose::Layer => maker.layer_zero_point,
        DType::Int8 if maker.purpose == Purpose::Special => maker.rng.pick(&[-128, 127, -1]),
        DType::Int8 => maker.rng.int(-60..=60),
        DType::Int16 if is_unsigned => maker.rng.pick(&[0, -32768, -32768]),
        _ => 0,
    }
}
