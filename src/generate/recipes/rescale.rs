//! RESCALE.

use crate::generate::aim::Aim;
use crate::generate::maker::Maker;
use crate::generate::values::{Domain, list, tensor};
use crate::ops::RoundingMode::{Double, Inexact, Single};
use crate::tensor::DType;

pub(super) fn rescale(m: &mut Maker) -> Option<()> {
    let (in_type, out_type) = (m.dtype(), m.named("out_t")?);
    if m.aim == Aim::Limit {
        every_shift(m, out_type);
        return Some(());
    }
    let modes =
        [(true, Single), (true, Double), (false, Single), (true, Inexact), (false, Inexact)];
    let (scale32, mode) = match m.aim {
        _ if in_type == DType::Int48 => m.cycle(&[(false, Single), (false, Inexact)]),
        Aim::Plain | Aim::Special => m.cycle(&modes),
        _ => modes[0],
    };
    let signs = [(false, false), (true, false), (false, true)];
    let is_narrow = in_type.bits() <= 16 && out_type.bits() <= 16;
    let (input_unsigned, output_unsigned) = m.cycle(&signs[..if is_narrow { 3 } else { 1 }]);
    let shape = m.any_shape(0)?;
    let wants_channels = match m.aim {
        Aim::Least => false,
        Aim::Tail | Aim::Large => true,
        _ => m.variant.is_multiple_of(2) == m.is_special(),
    };
    let per_channel = wants_channels && !shape.is_empty();
    m.sketch.attributes = (m.sketch.attributes.clone())
        .scale32(scale32)
        .rounding_mode(mode)
        .per_channel(per_channel)
        .input_unsigned(input_unsigned)
        .output_unsigned(output_unsigned);

    // Dividing by 4 or 8 makes many ties, and the shifts at which double rounding shows.
    let has_ties = m.aim == Aim::Special;
    let bits = match in_type.bits() {
        bits @ ..=16 if input_unsigned || !has_ties => bits,
        _ if has_ties => (out_type.bits() + 2).min(31),
        bits => m.dice.size(12..=bits as usize - 1) as u32,
    };
    let data = m.ordinary(in_type, &shape, &Domain::bits(bits));
    m.push(data);
    let input_zp = zero_point(m, in_type, input_unsigned);
    let extend = |x| if input_unsigned { in_type.zero_extend(x) } else { x };
    let values = m.sketch.inputs[0].data.to_vec().into_iter();
    let largest = values.map(|x| (extend(x) - extend(input_zp)).abs()).max().unwrap_or(0);

    let (unit, value_bits) = (if scale32 { 30 } else { 14 }, i64::from((largest | 1).ilog2()) + 1);
    let channels = if per_channel { shape[shape.len() - 1] } else { 1 };
    let (mut multipliers, mut shifts) = (Vec::new(), Vec::new());
    for _ in 0..channels {
        // The largest values saturate, or nearly, and the others do not.
        let out_bits = i64::from(out_type.bits()).min(30) - m.dice.int(1..=2);
        let shift = unit + if has_ties { m.dice.int(2..=3) } else { value_bits - out_bits };
        multipliers.push(if has_ties {
            1 << unit
        } else {
            m.dice.int(1 << unit..=(2 << unit) - 1)
        });
        shifts.push(shift.clamp(if scale32 { value_bits + 1 } else { 2 }, 62));
    }
    m.push(list(if scale32 { DType::Int32 } else { DType::Int16 }, &multipliers));
    m.entries(&shifts);
    m.entries(&[input_zp]);
    let output_zp = zero_point(m, out_type, output_unsigned);
    m.entries(&[output_zp]);
    Some(())
}

/// A channel for each shift, with the largest values that it allows.
fn every_shift(m: &mut Maker, out_type: DType) {
    let (in_type, shifts) = (m.dtype(), (2..=62).collect::<Vec<i64>>());
    let scale32 = in_type != DType::Int48;
    let (multiplier_type, attributes) =
        (if scale32 { DType::Int32 } else { DType::Int16 }, m.sketch.attributes.clone());
    m.sketch.attributes = attributes.scale32(scale32).rounding_mode(Single).per_channel(true);
    let value_bits = |shift: i64| shift.min(in_type.bits().into()) - 1;
    let mut value = |i: usize| {
        m.dice.number(in_type, &Domain::bits(value_bits(shifts[i % shifts.len()]) as u32))
    };
    let data = tensor(in_type, &[8, shifts.len()], &mut value);
    m.push(data);
    let multiplier = |&shift: &i64| {
        let bits = shift - value_bits(shift) + i64::from(out_type.bits()).min(30) - 1;
        (1 << bits.min(i64::from(multiplier_type.bits()) - 1)) - 1
    };
    m.push(list(multiplier_type, &shifts.iter().map(multiplier).collect::<Vec<_>>()));
    m.entries(&shifts);
    (0..2).for_each(|_| m.entries(&[0]));
}

/// A zero point as it is stored: an unsigned one past the middle of its range is negative.
fn zero_point(m: &mut Maker, dtype: DType, is_unsigned: bool) -> i64 {
    match dtype {
        DType::Int8 if is_unsigned => (m.dice.int(100..=180) as i8).into(),
        DType::Int8 if m.aim == Aim::Special => m.dice.pick(&[-128, 127, -1]),
        DType::Int8 => m.dice.int(-60..=60),
        DType::Int16 if is_unsigned => m.dice.pick(&[0, -32768, -32768]),
        _ => 0,
    }
}
