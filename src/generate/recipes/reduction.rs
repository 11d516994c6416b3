//! The reductions, ARGMAX and ARGMIN.

use super::sums::{Factor, long_sum};
use crate::generate::maker::NodeMaker;
use crate::generate::purpose::Purpose;
use crate::generate::values::{Domain, Floats, Scalar, tensor};
use crate::ops::reduction::sum_acc_type;
use crate::ops::spec::{Combiner, Extreme, Kind};
use crate::tensor::{DType, element_count};

pub(super) fn reduce(maker: &mut NodeMaker) -> Option<()> {
    let kind = maker.op.kind();
    let dtype = maker.dtype();
    let mut shape = match maker.purpose {
        Purpose::Sum => vec![9, long_sum(sum_acc_type(dtype))],
        Purpose::Set => vec![35, maker.rng.size(20..=40), 31],
        _ => maker.any_shape(1)?,
    };
    let axis = match maker.purpose {
        Purpose::Tail | Purpose::Long | Purpose::Sum => shape.len() - 1,
        Purpose::Set => 1,
        // Over the channels as in a softmax, or over an image's or a sequence's positions.
        Purpose::Layer if maker.variant % 2 == 1 && shape.len() > 2 => {
            maker.rng.size(1..=shape.len() - 2)
        }
        Purpose::Layer => shape.len() - 1,
        Purpose::Least | Purpose::Large | Purpose::Folded => 0,
        _ if maker.is_special() => 0,
        _ => maker.rng.below(shape.len()),
    };
    if kind == Kind::Reduction(Combiner::Product) && maker.shape.is_none() {
        // The bound of a longer product in 16 bits would admit anything.
        shape[axis] = shape[axis].min(if dtype == DType::Fp32 { 67 } else { 17 });
    }
    maker.node.attributes.axis = axis as i32;
    let length = shape[axis];
    match kind {
        Kind::Reduction(Combiner::Sum) => {
            let bits = dtype.bits() - 2 - length.max(1).ilog2().min(dtype.bits() - 4);
            Factor { ks: length, axis: Some(axis), ..Factor::new(0, Domain::bits(bits)) }
                .add(maker, &shape);
        }
        Kind::Reduction(Combiner::Product) => {
            let domain = Domain::ANY.or(Floats::Signed(-1, 0));
            let is_special = maker.is_special();
            let data = tensor(dtype, &shape, &mut |_| match is_special && maker.rng.one_in(8) {
                true => Scalar::Float(maker.rng.pick(&[0.0, -0.0, f64::INFINITY, f64::NAN])),
                false => maker.rng.number(dtype, &domain),
            });
            maker.push(data);
        }
        Kind::Reduction(combiner @ (Combiner::All | Combiner::Any)) => {
            let rare = i64::from(combiner == Combiner::Any);
            let mut element =
                |_| Scalar::Int(if maker.rng.one_in(2 * length) { rare } else { 1 - rare });
            let mut values: Vec<_> = (0..element_count(&shape)).map(&mut element).collect();
            decide_at_the_end(
                &mut values,
                &shape,
                axis,
                [Scalar::Int(1 - rare), Scalar::Int(rare)],
            );
            maker.push(tensor(dtype, &shape, &mut |i| values[i]));
        }
        Kind::Reduction(Combiner::Other) => maker.operand(&shape, &Domain::ANY),
        _ => extremum(maker, &shape, axis),
    }
    Some(())
}

fn extremum(maker: &mut NodeMaker, shape: &[usize], axis: usize) {
    maker.choose_nan_mode();
    let dtype = maker.dtype();
    if !matches!(maker.purpose, Purpose::Tail | Purpose::Long) {
        return maker.operand(shape, &Domain::ANY);
    }
    let sign =
        if matches!(maker.op.kind(), Kind::Search(Extreme::Max) | Kind::Reduction(Combiner::Max)) {
            1
        } else {
            -1
        };
    let mut values: Vec<_> =
        (0..element_count(shape)).map(|_| maker.rng.number(dtype, &Domain::ANY)).collect();
    decide_at_the_end(&mut values, shape, axis, [Scalar::Int(-3 * sign), Scalar::Int(-sign)]);
    maker.push(tensor(dtype, shape, &mut |i| values[i]));
}

/// Makes the last element of the first line decide its result, to catch a kernel that skips a tail.
fn decide_at_the_end(
    values: &mut [Scalar],
    shape: &[usize],
    axis: usize,
    [rest, last]: [Scalar; 2],
) {
    let line = values.iter_mut().step_by(element_count(&shape[axis + 1..]).max(1));
    for (i, value) in line.take(shape[axis]).enumerate() {
        *value = if i + 1 == shape[axis] { last } else { rest };
    }
}
