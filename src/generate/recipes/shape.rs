//! The shape operators, but for DIM.

use crate::generate::aim::Aim;
use crate::generate::maker::Maker;
use crate::generate::shape_outputs::CONSTANT_ENTRIES;
use crate::generate::sketch::Output;
use crate::generate::values::list;
use crate::ops::{Level, Op};
use crate::tensor::DType;

pub(super) fn shape(m: &mut Maker) -> Option<()> {
    let length = m.limit(Level::EightK.max().shape_len);
    let length = length.unwrap_or(if m.aim == Aim::Least { 1 } else { 6 });
    let mut entries = |range: std::ops::RangeInclusive<i64>| -> Vec<i64> {
        (0..length).map(|_| m.dice.int(range.clone())).collect()
    };
    let (large, small, exponents) = (entries(40..=4000), entries(1..=40), entries(0..=30));
    match m.op {
        Op::ConstShape => {
            let entries: Vec<_> = large.iter().map(|x| x % CONSTANT_ENTRIES as i64).collect();
            let data = Some(list(DType::Shape, &entries));
            m.sketch.outputs.push(Output { data, ..Output::new(DType::Shape, &[length]) });
        }
        Op::Exp2Shape => m.entries(&exponents),
        Op::Log2CeilShape | Op::Log2FloorShape => m.entries(&small),
        Op::ConcatShape => large.chunks(4).for_each(|part| m.entries(part)),
        Op::SliceShape => {
            m.entries(&large);
            m.entries(&[length as i64 / 3]);
            m.entries(&[(length as i64 + 1) / 2]);
        }
        Op::AssertEqualShape => {
            let mut other = large.clone();
            m.sketch.attributes.allow_broadcast = m.cycle(&[false, true]);
            if m.sketch.attributes.allow_broadcast {
                other[0] = 1;
            }
            m.entries(&large);
            m.entries(&other);
        }
        Op::MaxShape | Op::MinShape => {
            m.entries(&small);
            m.entries(&exponents);
        }
        _ => {
            m.entries(&large);
            m.entries(&small);
        }
    }
    Some(())
}
