//! The shape operators, but for DIM.

use crate::generate::maker::NodeMaker;
use crate::generate::purpose::Purpose;
use crate::generate::shape_outputs::CONSTANT_ENTRIES;
use crate::generate::test_node::Output;
use crate::generate::values::list;
use crate::ops::{Level, Op};
use crate::tensor::DType;

pub(super) fn shape(maker: &mut NodeMaker) -> Option<()> {
    let length = maker.limit(Level::EightK.max().shape_len);
    let length = length.unwrap_or(if maker.purpose == Purpose::Least { 1 } else { 6 });
    let mut entries = |range: std::ops::RangeInclusive<i64>| -> Vec<i64> {
        (0..length).map(|_| maker.rng.int(range.clone())).collect()
    };
    let (large, small, exponents) = (entries(40..=4000), entries(1..=40), entries(0..=30));
    match maker.op {
        Op::ConstShape => {
            let entries: Vec<_> = large.iter().map(|x| x % CONSTANT_ENTRIES as i64).collect();
            let data = Some(list(DType::Shape, &entries));
            maker.node.outputs.push(Output { data, ..Output::new(DType::Shape, &[length]) });
        }
        Op::Exp2Shape => maker.entries(&exponents),
        Op::Log2CeilShape | Op::Log2FloorShape => maker.entries(&small),
        Op::ConcatShape => large.chunks(4).for_each(|part| maker.entries(part)),
        Op::SliceShape => {
            maker.entries(&large);
            maker.entries(&[length as i64 / 3]);
            maker.entries(&[(length as i64 + 1) / 2]);
        }
        Op::AssertEqualShape => {
            let mut other = large.clone();
            maker.node.attributes.allow_broadcast = maker.cycle(&[false, true]);
            if maker.node.attributes.allow_broadcast {
                other[0] = 1;
            }
            maker.entries(&large);
            maker.entries(&other);
        }
        Op::MaxShape | Op::MinShape => {
            maker.entries(&small);
            maker.entries(&exponents);
        }
        _ => {
            maker.entries(&large);
            maker.entries(&small);
        }
    }
    Some(())
}
