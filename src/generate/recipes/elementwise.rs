//! The elementwise operators, the activations, CAST and IDENTITY.

use crate::generate::maker::NodeMaker;
use crate::generate::purpose::Purpose;
use crate::generate::test_node::Binding;
use crate::generate::values::{Domain, Floats, Scalar, specials, tensor};
use crate::ops::spec::{Elementwise, Kind};
use crate::ops::{Op, Version};
use crate::tensor::{DType, Tensor, element_count};

/// The number of ways in which a layer's second operand is broadcast.
const BROADCASTS: usize = 5;

pub(super) fn unary(maker: &mut NodeMaker) -> Option<()> {
    let dtype = maker.dtype();
    let least_rank = usize::from(maker.unit() > 1);
    let out_type = maker.named("out_t");
    let to_integer = out_type.is_some_and(|out| !out.is_float() && out != DType::Bool);
    let domain = match maker.op {
        Op::Abs | Op::Negate if dtype.bits() >= 32 => Domain::bits(dtype.bits() - 1),
        Op::Log | Op::Rsqrt => Domain::ANY.or(Floats::Positive(-6, 6)),
        Op::Erf | Op::Exp | Op::Sigmoid | Op::Tanh => Domain::ANY.or(Floats::Signed(-4, 1)),
        Op::Cast => Domain::ANY.or(Floats::Signed(-2, 7)),
        _ => Domain::ANY,
    };
    // Only the first special variant sweeps the type's values. The others vary the attributes.
    if maker.purpose == Purpose::Special
        && maker.variant == 0
        && maker.unit() == 1
        && maker.op != Op::Identity
    {
        let mut values = maker.rng.sweep(dtype, &domain);
        values.retain(|value| !(to_integer && value.float().is_nan()));
        maker.push(tensor(dtype, &[values.len()], &mut |i| values[i]));
    } else {
        let shape = maker.any_shape(least_rank)?;
        let mut data = maker.elements(dtype, &shape, &domain);
        if to_integer && dtype.is_float() {
            data = zeroed(&data, |_, x| x.is_nan());
        } else if maker.op == Op::Cast
            && out_type == Some(DType::Bool)
            && maker.purpose != Purpose::Folded
        {
            data = zeroed(&data, |offset, _| offset % 3 == 1);
        }
        maker.push(data);
    }
    match maker.op {
        Op::Clamp => clamp(maker),
        Op::Negate => (0..2).for_each(|_| maker.zero_point()),
        Op::Cast if maker.version.includes(Version::V1_1) && !dtype.is_float() => {
            let may_be_unsigned = dtype != DType::Bool && dtype.bits() < 64;
            maker.node.attributes.input_unsigned =
                may_be_unsigned && maker.purpose == Purpose::Tail;
        }
        _ => {}
    }
    Some(())
}

/// A copy with zeros where `is_zeroed` holds for the offset and the value.
fn zeroed(data: &Tensor, is_zeroed: fn(usize, f64) -> bool) -> Tensor {
    let values = data.to_vec::<f64>();
    let mut element =
        |i: usize| Scalar::Float(if is_zeroed(i, values[i]) { 0.0 } else { values[i] });
    tensor(data.dtype(), data.shape(), &mut element)
}

/// The bounds are two of the input's own values, or the ends of the type.
fn clamp(maker: &mut NodeMaker) {
    maker.choose_nan_mode();
    let input = maker.node.inputs[0].data.clone();
    let mut values: Vec<f64> = input.to_vec();
    values.retain(|value| value.is_finite());
    values.sort_by(f64::total_cmp);
    let mut quantile = |range| values.get(values.len() * maker.rng.size(range) / 16).copied();
    let inner = (quantile(2..=6).unwrap_or(0.0), quantile(10..=14).unwrap_or(1.0));
    let (least, most) = Domain::ANY.limits(input.dtype());
    let ends = match input.dtype().float_format() {
        Some(format) => (-format.normal_max, format.normal_max),
        None => (least as f64, most as f64),
    };
    let other = if maker.is_special() { ends } else { (0.0, inner.1.abs()) };
    let is_float = input.dtype().is_float();
    // ReLU, ReLU6 and their like, with a zero point of 0 or of -128 if they are quantised.
    let bounds = match maker.purpose {
        Purpose::Layer if is_float => {
            maker.row(&[(0.0, 6.0), (0.0, ends.1), (-1.0, 1.0), (0.0, f64::INFINITY)])
        }
        Purpose::Layer => maker.row(&[(0.0, ends.1), (ends.0, 96.0), ends, (0.0, 96.0)]),
        _ => maker.cycle(&[inner, other]),
    };
    (maker.node.attributes.min_val, maker.node.attributes.max_val) = bounds;
}

pub(super) fn table(maker: &mut NodeMaker) -> Option<()> {
    let dtype = maker.dtype();
    unary(maker)?;
    let (size, (least, most)) =
        (if dtype == DType::Int8 { 256 } else { 513 }, Domain::ANY.limits(dtype));
    // Neighbours must differ by no more than an int16 holds.
    let mut entry = 0;
    let entries = (0..size).map(|_| {
        entry = maker.rng.int(least.max(entry - 32768)..=most.min(entry + 32767));
        entry
    });
    let entries: Vec<i64> = entries.collect();
    maker.entries(&entries);
    Some(())
}

/// The binary operators, the comparisons and SELECT.
pub(super) fn broadcasting(maker: &mut NodeMaker) -> Option<()> {
    let count = if maker.op == Op::Select { 3 } else { 2 };
    let dtype = maker.dtype();
    let mut shift = 0;
    match maker.op {
        Op::Maximum | Op::Minimum => maker.choose_nan_mode(),
        Op::ArithmeticRightShift => maker.node.attributes.round = maker.cycle(&[false, true]),
        Op::Mul if dtype == DType::Int32 => {
            let shifts = [0, 1, maker.rng.int(2..=30), maker.rng.int(31..=60)];
            shift = maker.cycle(&shifts);
        }
        _ => {}
    }
    let domains = domains(maker.op, dtype, shift);
    if maker.purpose == Purpose::Neutral {
        with_neutral(maker, &special_pairs(maker.op, dtype, &domains[1], shift))?;
    } else if maker.is_special() && count == 2 && maker.shape.is_none() {
        let pairs = special_pairs(maker.op, dtype, &domains[1], shift);
        (0..2).for_each(|side| maker.push(tensor(dtype, &[pairs.len()], &mut |i| pairs[i][side])));
    } else {
        let is_close = maker.op.kind() == Kind::Elementwise(Elementwise::Comparison)
            && maker.purpose != Purpose::Tail;
        for (i, shape) in shapes(maker, count)?.iter().enumerate() {
            if maker.purpose == Purpose::Layer && i == 1 && count == 2 && element_count(shape) == 1
            {
                add_usual_scalar(maker, shape);
                continue;
            }
            // Operands that are far apart would never be equal.
            let close = Domain::bits(2).or(Floats::Whole(-3, 3));
            maker.operand(
                shape,
                if is_close || maker.op == Op::Equal { &close } else { &domains[i.min(1)] },
            );
        }
    }
    if maker.op == Op::Mul {
        maker.entries(&[shift]);
    }
    Some(())
}

/// Adds a constant that networks often have as the second operand, and that a back end may have a
/// short cut for: a square or a root, a ReLU's bound, or a power of two.
fn add_usual_scalar(maker: &mut NodeMaker, shape: &[usize]) {
    let usual: &[f64] = match maker.op {
        Op::Pow => &[2.0, 0.5, 3.0, -0.5],
        Op::Maximum | Op::Minimum => &[0.0, 6.0],
        _ if maker.dtype().is_float() => &[0.5, 3.0, 0.125],
        _ => &[2.0, 4.0, 3.0],
    };
    let value = Scalar::Float(usual[maker.variant / BROADCASTS % usual.len()]);
    maker.push(tensor(maker.dtype(), shape, &mut |_| value));
    maker.node.inputs[1].binding = Binding::Constant;
}

/// Domains in which any pair of operands is valid.
fn domains(op: Op, dtype: DType, shift: i64) -> [Domain; 2] {
    let both = |domain: Domain| [domain.clone(), domain];
    match op {
        Op::Add | Op::Sub => both(Domain::bits(dtype.bits() - 2)),
        Op::Mul if shift > 0 => both(Domain::bits(((30 + shift as u32) / 2).min(31))),
        Op::IntDiv => [Domain::bits(dtype.bits() - 1), Domain::ints(1..=1 << 12)],
        Op::Pow => [Floats::Positive(-2, 1), Floats::Signed(-2, 1)].map(|f| Domain::ANY.or(f)),
        Op::ArithmeticRightShift | Op::LogicalLeftShift | Op::LogicalRightShift => {
            [Domain::ANY, Domain::ints(0..=i64::from(dtype.bits()) - 1)]
        }
        _ => both(Domain::ANY),
    }
}

/// Every valid pair of special values.
fn special_pairs(op: Op, dtype: DType, second: &Domain, shift: i64) -> Vec<[Scalar; 2]> {
    let firsts = specials(dtype, &Domain::ANY);
    let is_shift = op.kind() == Kind::Elementwise(Elementwise::Shift);
    let seconds =
        if is_shift { second.ints.clone().map(Scalar::Int).collect() } else { firsts.clone() };
    let fits = |x: i128| i64::try_from(x).is_ok_and(|x| dtype.int_range().contains(&x));
    let is_valid = |&[a, b]: &[Scalar; 2]| match (op, a, b) {
        (Op::Pow, Scalar::Float(x), Scalar::Float(y)) => {
            // A huge exponent makes the error bound a NaN, and then Arm's verifier rejects every
            // result.
            x.is_finite() && y.abs() < 4.0 && (x > 0.0 || x == 0.0 && y > 0.0)
        }
        (_, Scalar::Int(a), Scalar::Int(b)) => match (op, i128::from(a), i128::from(b)) {
            (Op::Add, a, b) => fits(a + b),
            (Op::Sub, a, b) => fits(a - b),
            (Op::IntDiv, a, b) => b != 0 && fits(a / b),
            (Op::Mul, a, b) => shift == 0 || fits((a * b + (1 << (shift - 1))) >> shift),
            _ => true,
        },
        _ => true,
    };
    let pairs = firsts.iter().flat_map(|&a| seconds.iter().map(move |&b| [a, b]));
    pairs.filter(is_valid).collect()
}

/// Adds operands of which one is a constant 0, 1 or -1. The variant chooses the value and the side,
/// and the other operand's values come from `pairs`. If no pair has that constant, as for a
/// division by 0, it is 2 instead.
fn with_neutral(maker: &mut NodeMaker, pairs: &[[Scalar; 2]]) -> Option<()> {
    let (side, neutral) = [(1, 0.0), (1, 1.0), (0, 0.0), (0, 1.0), (1, -1.0)][maker.variant];
    let having = |value: f64| -> Vec<_> {
        pairs.iter().filter(|pair| pair[side].float().to_bits() == value.to_bits()).collect()
    };
    let pairs = [neutral, 2.0].map(having).into_iter().find(|pairs| !pairs.is_empty())?;
    for operand in 0..2 {
        let is_broadcast = operand == side && maker.rng.one_in(2);
        let length = if is_broadcast { 1 } else { pairs.len() };
        maker.push(tensor(maker.dtype(), &[length], &mut |i| pairs[i][operand]));
        maker.node.inputs[operand].binding =
            if operand == side { Binding::Constant } else { Binding::Input };
    }
    Some(())
}

/// The shapes of `count` operands that can be broadcast together.
fn shapes(maker: &mut NodeMaker, count: usize) -> Option<Vec<Vec<usize>>> {
    if maker.purpose == Purpose::Broadcast {
        let mut axes = (1..).flat_map(|rank| (0..rank).map(move |axis| (rank, axis)));
        let (rank, axis) = axes.nth(maker.variant)?;
        let mut shapes = vec![(0..rank).map(|_| maker.rng.size(2..=4)).collect::<Vec<_>>(); count];
        shapes[(rank + axis) % count][axis] = 1;
        return Some(shapes);
    }
    let mut shapes = vec![maker.any_shape(0)?; count];
    if maker.purpose == Purpose::Layer {
        // The other operand has the same shape, or is a scalar, or has a value for each channel, for
        // each position, or for each image's channel.
        let (rank, choice) = (shapes[0].len(), maker.variant % BROADCASTS);
        let is_kept = |axis: usize| {
            [true, false, axis + 1 == rank, axis + 1 < rank, axis == 0 || axis + 1 == rank][choice]
        };
        let other = if maker.variant / BROADCASTS == 1 && maker.shape.is_none() && choice != 1 {
            0
        } else {
            count - 1
        };
        (0..rank).filter(|&axis| !is_kept(axis)).for_each(|axis| shapes[other][axis] = 1);
    } else if matches!(
        maker.purpose,
        Purpose::Deep | Purpose::Folded | Purpose::Plain | Purpose::Unknown
    ) && !maker.is_special()
    {
        let first = usize::from(maker.shape.is_some());
        // Unless the first shape is given, always broadcast axis 0, so that every test has a
        // broadcast.
        for axis in 0..shapes[0].len() {
            let keeper = if first == 1 { 0 } else { maker.rng.below(count) };
            for operand in (first..count).filter(|&operand| operand != keeper) {
                if axis == 0 && first == 0 || maker.rng.one_in(2) {
                    shapes[operand][axis] = 1;
                }
            }
        }
    }
    Some(shapes)
}
