//! The operators that move data: the layout operators, the gathers and SCATTER.

use crate::generate::aim::Aim;
use crate::generate::maker::{Maker, signed};
use crate::generate::values::{Domain, Number, tensor};
use crate::ops::Level;
use crate::ops::spec::Kind;
use crate::tensor::element_count;

/// Adds the first operand, and gives its shape.
fn input(m: &mut Maker, least_rank: usize) -> Option<Vec<usize>> {
    let shape = m.any_shape(least_rank)?;
    m.operand(&shape, &Domain::ANY);
    Some(shape)
}

/// Sets the `axis` attribute.
fn axis(m: &mut Maker, rank: usize) -> usize {
    let axis = match m.aim {
        Aim::Least => 0,
        Aim::Tail | Aim::Long => rank - 1,
        _ => m.dice.below(rank),
    };
    m.sketch.attributes.axis = axis as i32;
    axis
}

/// What sizes along an axis are multiples of.
fn step(m: &Maker, shape: &[usize], axis: usize) -> usize {
    if axis + 1 == shape.len() { m.unit() } else { 1 }
}

/// A number from 0 to `most`, or 0 where the node is to change nothing or to stay small.
fn up_to(m: &mut Maker, most: usize) -> usize {
    m.dice.size(
        0..=match m.aim {
            Aim::Least => 0,
            Aim::Large | Aim::Deep => most.min(1),
            _ => most,
        },
    )
}

pub(super) fn along_axis(m: &mut Maker) -> Option<()> {
    let rank = input(m, 1)?.len();
    axis(m, rank);
    Some(())
}

pub(super) fn concat(m: &mut Maker) -> Option<()> {
    let mut shape = input(m, 1)?;
    let axis = axis(m, shape.len());
    let count = m.limit(Level::EightK.max().tensor_list_size).unwrap_or_else(|| match m.aim {
        Aim::Least | Aim::Large | Aim::Long => 2,
        Aim::Tail => 9,
        _ => m.cycle(&[3, 2]),
    });
    for _ in 1..count {
        if m.shape.is_none() || m.dice.one_in(2) && m.aim != Aim::Least {
            shape[axis] = (1 + up_to(m, 4)) * step(m, &shape, axis);
        }
        m.operand(&shape, &Domain::ANY);
    }
    Some(())
}

pub(super) fn pad(m: &mut Maker) -> Option<()> {
    let (dtype, rank) = (m.dtype(), input(m, 1)?.len());
    // Zeros around an image are what a compiler may merge into the window that follows.
    let is_border = rank == 4 && m.shape.is_some() && !m.variant.is_multiple_of(4);
    let most = |i| if is_border { usize::from((2..6).contains(&i)) } else { 2 };
    let padding: Vec<usize> = (0..2 * rank).map(|i| up_to(m, most(i))).collect();
    m.entries(&signed(&padding));
    if is_border || m.is_special() && m.variant == 1 {
        m.push(tensor(dtype, &[1], &mut |_| Number::Float(if is_border { 0.0 } else { -0.0 })));
    } else {
        m.operand(&[1], &Domain::ANY);
    }
    Some(())
}

/// The new shape deals out the prime factors of the size anew.
pub(super) fn reshape(m: &mut Maker) -> Option<()> {
    let mut shape = input(m, usize::from(m.unit() > 1))?;
    if m.aim != Aim::Least {
        let mut left = element_count(&shape) / m.unit();
        shape = vec![1; if m.aim == Aim::Deep { 6 } else { m.dice.size(1..=4) }];
        let rank = shape.len();
        shape[rank - 1] = m.unit();
        while let Some(factor) = (2..=left).find(|&factor| left.is_multiple_of(factor)) {
            shape[m.dice.below(rank)] *= factor;
            left /= factor;
        }
    }
    m.entries(&signed(&shape));
    Some(())
}

pub(super) fn slice(m: &mut Maker) -> Option<()> {
    let shape = input(m, 1)?;
    let (mut start, mut size) = (Vec::new(), Vec::new());
    for axis in 0..shape.len() {
        let step = step(m, &shape, axis);
        let steps = (shape[axis] / step).max(1);
        let before = up_to(m, steps / 2);
        start.push(before * step);
        size.push((steps - before - up_to(m, (steps - before - 1) / 2)) * step);
    }
    m.entries(&signed(&start));
    m.entries(&signed(&size));
    Some(())
}

pub(super) fn tile(m: &mut Maker) -> Option<()> {
    let rank = input(m, 1)?.len();
    let multiples: Vec<usize> = (0..rank).map(|_| 1 + up_to(m, 2)).collect();
    m.entries(&signed(&multiples));
    Some(())
}

pub(super) fn transpose(m: &mut Maker) -> Option<()> {
    let rank = input(m, 1)?.len();
    // The axis that has the blocks stays last.
    let moved = if m.aim == Aim::Least { 0 } else { rank - usize::from(m.unit() > 1) };
    let mut perms = m.dice.permutation(moved);
    if perms.is_sorted() && moved > 0 {
        perms.rotate_left(1);
    }
    perms.extend(moved..rank);
    m.sketch.set("perms", &signed(&perms))
}

pub(super) fn indexed(m: &mut Maker) -> Option<()> {
    let chosen = match m.aim {
        Aim::Least => vec![1, 1, 1],
        Aim::Long => vec![1, 66_000, 1],
        Aim::Large => vec![2, 1100, 31],
        Aim::Special => vec![2, 3, 64],
        _ => vec![m.dice.size(2..=3), m.dice.size(4..=9), m.size()],
    };
    let shape = m.given_or(3..=3, chosen)?;
    let [n, k, c] = shape[..] else { return None };
    m.operand(&shape, &Domain::ANY);
    // A gather may have a last operand, after the indices, that counts the rows to take.
    let is_scatter = m.op.kind() == Kind::Scatter;
    let has_rows = !is_scatter && m.op.operator().inputs.len() > 2;
    let rows = if has_rows { 1 + up_to(m, k.min(3) - 1) } else { 1 };
    let starts = k + 1 - rows;
    let w = match m.aim {
        Aim::Long => 50,
        _ if is_scatter => k - up_to(m, k / 2),
        _ => k + up_to(m, 3),
    };
    let mut indices = Vec::new();
    for _ in 0..n {
        let mut batch = match is_scatter {
            true => m.dice.permutation(starts),
            false => (0..w).map(|_| m.dice.below(starts)).collect(),
        };
        batch.truncate(w);
        if !batch.contains(&(starts - 1)) {
            batch[0] = starts - 1;
        }
        indices.extend(signed(&batch));
    }
    m.push(tensor(m.dtype(), &[n, w], &mut |i| Number::Int(indices[i])));
    if has_rows {
        m.entries(&[rows as i64]);
    } else if is_scatter {
        m.operand(&[n, w, c], &Domain::ANY);
    }
    Some(())
}
