//! The choices that an implementation makes once for a whole node.

use std::iter::{once, once_with};

use super::held::{Held, has_subnormals};
use crate::graph::ValueId;
use crate::ops::Mode;
use crate::tensor::Tensor;

/// If more operands than this have subnormals, they are only flushed all together, not in every
/// combination. That takes a list of tensors, as in CONCAT, or a whole graph.
const MOST_FLUSHED_APART: usize = 3;

/// One way to read a node's operands. In each operand, the subnormals are all flushed or all kept.
pub(super) struct Reading {
    pub operands: Vec<Held>,
    /// The operands whose subnormals are flushed.
    pub flushed: Vec<ValueId>,
    /// The mode whose result the outputs are compared with.
    pub mode: Mode,
}

impl Reading {
    /// Every reading of the operands with these `ids`, in each of the `modes`. The first flushes
    /// nothing. It is usually enough, so the others are not made until they are asked for.
    pub fn all<'a>(
        operands: &'a [Held],
        ids: &'a [ValueId],
        modes: &'a [Mode],
    ) -> impl Iterator<Item = Self> + 'a {
        let choices = once(Vec::new()).chain(once_with(|| flushable(operands, ids)).flatten());
        choices.flat_map(move |flushed| {
            let read = |(held, id): (&Held, _)| {
                if flushed.contains(id) { held.flushed() } else { held.clone() }
            };
            let operands: Vec<Held> = operands.iter().zip(ids).map(read).collect();
            modes.iter().map(move |&mode| Self {
                operands: operands.clone(),
                flushed: flushed.clone(),
                mode,
            })
        })
    }

    pub fn is_flushed(&self) -> bool {
        !self.flushed.is_empty()
    }

    pub fn tensors(&self) -> Vec<Tensor> {
        self.operands.iter().map(|held| held.plain.clone()).collect()
    }
}

/// Each set of operands that an implementation may flush, but for the empty one.
fn flushable(operands: &[Held], ids: &[ValueId]) -> Vec<Vec<ValueId>> {
    let with_subnormals = operands.iter().zip(ids).filter(|(held, _)| has_subnormals(&held.plain));
    let mut all: Vec<ValueId> = with_subnormals.map(|(_, &id)| id).collect();
    all.sort();
    all.dedup();
    if all.len() > MOST_FLUSHED_APART {
        return vec![all];
    }
    let set = |bits: usize| (0..all.len()).filter(|i| bits >> i & 1 == 1).map(|i| all[i]).collect();
    (1..1 << all.len()).rev().map(set).collect()
}
