//! The operators that move data: the layout operators, the gathers and SCATTER.

use crate::generate::maker::{NodeMaker, signed};
use crate::generate::purpose::Purpose;
use crate::generate::values::{Domain, Scalar, tensor};
use crate::ops::Level;
use crate::ops::spec::Kind;
use crate::tensor::element_count;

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
        if maker.shape.is_none() || maker.rng.one_in(2) && maker.purpose != Purpose::Least {
            shape[axis] = (1 + up_to(maker, 4)) * step(maker, &shape, axis);
        }
        maker.operand(&shape, &Domain::ANY);
    }
    Some(())
}

pub(super) fn pad(maker: &mut NodeMaker) -> Option<()> {
    let dtype = maker.dtype();
    let rank = input(maker, 1)?.len();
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
    let rank = input(maker, 1)?.len();
    let multiples: Vec<usize> = (0..rank).map(|_| 1 + up_to(maker, 2)).collect();
    maker.entries(&signed(&multiples));
    Some(())
}

pub(super) fn transpose(maker: &mut NodeMaker) -> Option<()> {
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
        if !batch.contains(&(starts - 1)) {
            batch[0] = starts - 1;
        }
        indices.extend(signed(&batch));
    }
    maker.push(tensor(maker.dtype(), &[n, w], &mut |i| Scalar::Int(indices[i])));
    if has_rows {
        maker.entries(&[rows as i64]);
    } else if is_scatter {
        maker.operand(&[n, w, c], &Domain::ANY);
    }
    Some(())
}
