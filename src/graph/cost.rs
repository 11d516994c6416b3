//! What running a valid graph takes: arithmetic and memory.

use indicatif::HumanBytes;

use super::{Block, Graph, GraphNode, Value, ValueId};
use crate::error::{Error, Result};
use crate::ops::spec::Accuracy;
use crate::ops::{Level, Mode};
use crate::tensor::element_count;

impl Graph {
    /// The multiply-adds of the convolutions, matrix products and Fourier transforms whose sizes are
    /// known, padding included, with each block counted once.
    pub(crate) fn multiply_adds(&self) -> u64 {
        let of_node = |block: &Block, node: &GraphNode| {
            let operands = node.operands(block, self.version, Level::None);
            let multiplies = node.op.kind().multiplies();
            let size = element_count(operands.output_shape(0).ok().filter(|_| multiplies)?);
            let sums = size.saturating_mul(node.outputs.len());
            match (node.op.operator().accuracy)(&operands) {
                Ok(Accuracy::DotProduct { ks, .. }) => Some(sums.saturating_mul(ks) as u64),
                _ => None,
            }
        };
        let nodes = self.blocks.iter().flat_map(|block| {
            block
                .nodes
                .iter()
                .filter(|node| !node.outputs.is_empty())
                .map(move |node| (block, node))
        });
        nodes.filter_map(|(block, node)| of_node(block, node)).fold(0, u64::saturating_add)
    }

    /// Refuses a graph whose [peak](Self::peak_bytes) is above `limit`.
    pub(crate) fn check_memory(&self, mode: Mode, limit: u64) -> Result<()> {
        let needed = self.peak_bytes(mode) as u64;
        if needed > limit {
            let (needed, limit) = (HumanBytes(needed), HumanBytes(limit));
            return Err(Error::Limit(format!(
                "the tensors need {needed} of memory, but the limit is {limit}"
            )));
        }
        Ok(())
    }

    /// The most bytes that tensors other than constants take at one time, if each is freed after
    /// its last use. Tensors of unknown shape count as nothing.
    pub(crate) fn peak_bytes(&self, mode: Mode) -> usize {
        self.blocks.iter().fold(0, |total, block| total.saturating_add(block.peak_bytes(mode)))
    }
}

impl Block {
    fn peak_bytes(&self, mode: Mode) -> usize {
        let uses = self.nodes.iter().map(|node| node.inputs.iter().chain(&node.outputs).copied());
        let written = self.nodes.iter().map(|node| &node.outputs[..]);
        let live = self.live_bytes(written, &self.last_uses(uses), mode);
        let peak = live.into_iter().fold(self.bytes_of(&self.inputs, mode), u64::max);
        usize::try_from(peak).unwrap_or(usize::MAX)
    }

    /// The bytes of those of these values that are not constants, and whose shapes are known.
    pub(crate) fn bytes_of<'a>(
        &self,
        ids: impl IntoIterator<Item = &'a ValueId>,
        mode: Mode,
    ) -> u64 {
        let bytes = |value: &Value| match value.shape.as_static() {
            Some(shape) if value.constant().is_none() => {
                element_count(shape).saturating_mul(mode.dtype(value.dtype).width()) as u64
            }
            _ => 0,
        };
        ids.into_iter().map(|&id| bytes(&self[id])).fold(0, u64::saturating_add)
    }

    /// The bytes that are alive during each step of a run, given what each writes and then frees.
    pub(crate) fn live_bytes<'a>(
        &self,
        written: impl Iterator<Item = &'a [ValueId]>,
        freed: &[Vec<ValueId>],
        mode: Mode,
    ) -> Vec<u64> {
        let mut live = self.bytes_of(&self.inputs, mode);
        let of_step = |(written, freed): (&[ValueId], &Vec<ValueId>)| {
            let during = live.saturating_add(self.bytes_of(written, mode));
            live = during.saturating_sub(self.bytes_of(freed, mode));
            during
        };
        written.zip(freed).map(of_step).collect()
    }

    /// Given the values that each step of a run touches, those that can be freed after each.
    pub(crate) fn last_uses<I: IntoIterator<Item = ValueId>>(
        &self,
        steps: impl ExactSizeIterator<Item = I>,
    ) -> Vec<Vec<ValueId>> {
        let mut freed = vec![Vec::new(); steps.len()];
        let mut last = vec![None; self.values.len()];
        for (step, touched) in steps.enumerate() {
            touched.into_iter().for_each(|id| last[id.0] = Some(step));
        }
        self.outputs.iter().for_each(|id| last[id.0] = None);
        for (id, step) in last.into_iter().enumerate() {
            if let Some(step) = step.filter(|_| self.values[id].data.is_none()) {
                freed[step].push(ValueId(id));
            }
        }
        freed
    }
}
