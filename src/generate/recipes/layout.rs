//! The operators that move data: the layout operators, the gathers and SCATTER.

use crate::generate::layers::TRANSPOSES;
use crate::generate::maker::{NodeMaker, signed};
use crate::generate::purpose::Purpose;
use crate::generate::test_node::Binding;
use crate::generate::values::{Domain, Scalar, tensor};
use crate::ops::Level;
use crate::ops::spec::Kind;
use crate::tensor::{DType, element_count};

/// Adds the first operand, and gives its shape.
fn input(maker: &mut NodeMaker, least_rank: usize) -> Option<Vec<usize>> {
    let shape = maker.any_shape(least_rank)?;
    maker.operand(&shape, &Domain::ANY);
    Some(shape)
}

/// Sets the `axis` attribute.
fn axis(maker: &mut NodeMaker, rank: usize) -> usize {
    let axis = match maker.purpose {
        Purpose::Least => 0,
        Purpose::Tail | Purpose::Long => rank - 1,
        Purpose::Layer if !maker.variant.is_multiple_of(4) => rank - 1,
        _ => maker.rng.below(rank),
    };
    maker.node.attributes.axis = axis as i32;
    axis
}

/// Sizes along this axis must be a multiple of this. Only the last axis can have blocks.
fn step(maker: &NodeMaker, shape: &[usize], axis: usize) -> usize {
    if axis + 1 == shape.len() { maker.unit() } else { 1 }
}

/// A number from 0 to `most`, or 0 where the node is to change nothing or to stay small.
fn up_to(maker: &mut NodeMaker, most: usize) -> usize {
    maker.rng.size(
        0..=match maker.purpose {
            Purpose::Least => 0,
            Purpose::Large | Purpose::Deep => most.min(1),
            _ => most,
        },
    )
}

pub(super) fn along_axis(maker: &mut NodeMaker) -> Option<()> {
    let rank = input(maker, 1)?.len();
    axis(maker, rank);
    Some(())
}

pub(super) fn concat(maker: &mut NodeMaker) -> Option<()> {
    let mut shape = input(maker, 1)?;
    let axis = axis(maker, shape.len());
    let count =
        maker.limit(Level::EightK.max().tensor_list_size).unwrap_or_else(|| match maker.purpose {
            Purpose::Least | Purpose::Large | Purpose::Long => 2,
            Purpose::Tail => 9,
            _ => maker.cycle(&[3, 2]),
        });
    for _ in 1..count {
        if maker.purpose == Purpose::Layer {
            // Another branch's channels, or one more step of a cache.
            let other = if axis + 1 == shape.len() { 16 } else { 1 };
            shape[axis] =
                maker.rng.pick(&[other, shape[axis]]).next_multiple_of(step(maker, &shape, axis));
        } else if maker.shape.is_none() || maker.rng.one_in(2) && maker.purpose != Purpose::Least {
            shape[axis] = (1 + up_to(maker, 4)) * step(maker, &shape, axis);
        }
        maker.operand(&shape, &Domain::ANY);
    }
    Some(())
}

pub(super) fn pad(maker: &mut NodeMaker) -> Option<()> {
    let dtype = maker.dtype();
    let shape = input(maker, 1)?;
    let rank = shape.len();
    if maker.purpose == Purpose::Layer {
        // Around an image or after it, after the channels, or before a sequence.
        let last = maker.row(&[
            [1, 1, 1, 1, 0, 0],
            [0, 1, 0, 1, 0, 0],
            [3, 3, 3, 3, 0, 0],
            [0, 0, 0, 0, 0, 8],
            [0, 0, 2, 0, 0, 0],
        ]);
        // Channels that fill no whole vectors are padded until they do.
        let lacking = (shape[rank - 1].next_multiple_of(8) - shape[rank - 1]) as i64;
        let last =
            if lacking > 0 && maker.shape.is_none() { [0, 0, 0, 0, 0, lacking] } else { last };
        let padding = [
            vec![0; (2 * rank).saturating_sub(6)],
            last[6_usize.saturating_sub(2 * rank)..].to_vec(),
        ];
        maker.entries(&padding.concat());
        maker.entries(&[if dtype == DType::Int8 { maker.layer_zero_point } else { 0 }]);
        return Some(());
    }
    // In a random graph, mostly pad the image with zeros, which a compiler may merge into the next
    // node.
    let is_border = rank == 4 && maker.shape.is_some() && !maker.variant.is_multiple_of(4);
    let most = |i| if is_border { usize::from((2..6).contains(&i)) } else { 2 };
    let padding: Vec<usize> = (0..2 * rank).map(|i| up_to(maker, most(i))).collect();
    maker.entries(&signed(&padding));
    if is_border || maker.is_special() && maker.variant == 1 {
        maker.push(tensor(dtype, &[1], &mut |_| Scalar::Float(if is_border { 0.0 } else { -0.0 })));
    } else {
        maker.operand(&[1], &Domain::ANY);
    }
    Some(())
}

/// The new shape spreads the prime factors of the element count over its axes at random.
pub(super) fn reshape(maker: &mut NodeMaker) -> Option<()> {
    let mut shape = input(maker, usize::from(maker.unit() > 1))?;
    if maker.purpose != Purpose::Least {
        let mut left = element_count(&shape) / maker.unit();
        shape = vec![1; if maker.purpose == Purpose::Deep { 6 } else { maker.rng.size(1..=4) }];
        let rank = shape.len();
        shape[rank - 1] = maker.unit();
        while let Some(factor) = (2..=left).find(|&factor| left.is_multiple_of(factor)) {
            shape[maker.rng.below(rank)] *= factor;
            left /= factor;
        }
    }
    maker.entries(&signed(&shape));
    Some(())
}

pub(super) fn slice(maker: &mut NodeMaker) -> Option<()> {
    let shape = input(maker, 1)?;
    if maker.purpose == Purpose::Layer && maker.unit() == 1 {
        // Along one axis: its first or its second half, or its last element.
        let axis = shape.len() - 1 - maker.variant % 2 % shape.len();
        let (length, half) = (shape[axis], shape[axis].div_ceil(2));
        let (mut start, mut size) = (vec![0; shape.len()], shape);
        (start[axis], size[axis]) = maker.row(&[(0, half), (length - half, half), (length - 1, 1)]);
        maker.entries(&signed(&start));
        maker.entries(&signed(&size));
        return Some(());
    }
    let (mut start, mut size) = (Vec::new(), Vec::new());
    for axis in 0..shape.len() {
        let step = step(maker, &shape, axis);
        let steps = (shape[axis] / step).max(1);
        let before = up_to(maker, steps / 2);
        start.push(before * step);
        size.push((steps - before - up_to(maker, (steps - before - 1) / 2)) * step);
    }
    maker.entries(&signed(&start));
    maker.entries(&signed(&size));
    Some(())
}

pub(super) fn tile(maker: &mut NodeMaker) -> Option<()> {
    let shape = input(maker, 1)?;
    let multiple = |&size: &usize| match maker.purpose {
        // A broadcast that is written out.
        Purpose::Layer if size == 1 => 4,
        Purpose::Layer => 1,
        _ => 1 + up_to(maker, 2),
    };
    let multiples: Vec<usize> = shape.iter().map(multiple).collect();
    maker.entries(&signed(&multiples));
    Some(())
}

pub(super) fn transpose(maker: &mut NodeMaker) -> Option<()> {
    if maker.purpose == Purpose::Layer && maker.unit() == 1 {
        let fits = |(shape, _): &&(&[usize], _)| {
            maker.shape.iter().all(|given| given.len() == shape.len())
        };
        let usual: Vec<_> = TRANSPOSES.iter().filter(fits).collect();
        if !usual.is_empty() {
            let &(shape, perms) = maker.row(&usual);
            let shape = maker.given_or(1.., shape.to_vec())?;
            maker.operand(&shape, &Domain::ANY);
            return maker.node.set("perms", perms);
        }
    }
    let rank = input(maker, 1)?.len();
    // The axis that has the blocks stays last.
    let moved =
        if maker.purpose == Purpose::Least { 0 } else { rank - usize::from(maker.unit() > 1) };
    let mut perms = maker.rng.permutation(moved);
    if perms.is_sorted() && moved > 0 {
        perms.rotate_left(1);
    }
    perms.extend(moved..rank);
    maker.node.set("perms", &signed(&perms))
}

pub(super) fn indexed(maker: &mut NodeMaker) -> Option<()> {
    let chosen = match maker.purpose {
        Purpose::Least => vec![1, 1, 1],
        Purpose::Long => vec![1, 66_000, 1],
        Purpose::Large => vec![2, 1100, 31],
        Purpose::Special => vec![2, 3, 64],
        // A cache with a row of keys for each head, or a table of embeddings.
        Purpose::Layer if maker.op.kind() == Kind::Scatter => vec![maker.row(&[4, 1, 8]), 32, 16],
        Purpose::Layer => vec![1, maker.rng.pick(&[256, 1000]), maker.row(&[64, 32, 1])],
        _ => vec![maker.rng.size(2..=3), maker.rng.size(4..=9), maker.size()],
    };
    let shape = maker.given_or(3..=3, chosen)?;
    let [n, k, c] = shape[..] else { return None };
    maker.operand(&shape, &Domain::ANY);
    // A gather may have a last operand, after the indices, that counts the rows to take.
    let is_scatter = maker.op.kind() == Kind::Scatter;
    let has_rows = !is_scatter && maker.op.operator().inputs.len() > 2;
    let rows = if has_rows { 1 + up_to(maker, k.min(3) - 1) } else { 1 };
    let starts = k + 1 - rows;
    let w = match maker.purpose {
        Purpose::Long => 50,
        // One token or a short sequence, as when it is added to a cache.
        Purpose::Layer => maker.row(&[1, 16]).min(k),
        _ if is_scatter => k - up_to(maker, k / 2),
        _ => k + up_to(maker, 3),
    };
    let mut indices = Vec::new();
    for _ in 0..n {
        let mut batch = match is_scatter {
            true => maker.rng.permutation(starts),
            false => (0..w).map(|_| maker.rng.below(starts)).collect(),
        };
        batch.truncate(w);
        if maker.purpose == Purpose::Layer && !is_scatter && w >= 8 {
            // Positions come in a run, and a sequence's padding repeats one token.
            (1..4).for_each(|i| batch[i] = (batch[i - 1] + 1) % starts);
            (w - 3..w).for_each(|i| batch[i] = batch[i - 1]);
        }
        if !batch.contains(&(starts - 1)) {
            batch[0] = starts - 1;
        }
        indices.extend(signed(&batch));
    }
    maker.push(tensor(maker.dtype(), &[n, w], &mut |i| Scalar::Int(indices[i])));
    if maker.purpose == Purpose::Layer && !is_scatter && maker.shape.is_none() {
        // The table is a weight, and the indices come from outside.
        maker.node.inputs[0].binding = Binding::Constant;
        maker.node.inputs.last_mut()?.binding = Binding::Input;
    }
    if has_rows {
        maker.entries(&[rows as i64]);
    } else if is_scatter {
        maker.operand(&[n, w, c], &Domain::ANY);
    }
    Some(())
}
