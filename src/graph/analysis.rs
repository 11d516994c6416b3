//! What a valid graph needs: of an implementation, and of memory.

use indicatif::HumanBytes;

use super::{Block, Graph, GraphNode, Value, ValueId};
use crate::error::{Error, Fault, Result};
use crate::ops::spec::{Accuracy, Argument};
use crate::ops::{Feature, Features, Level, Mode, Op, Version};
use crate::tensor::element_count;

/// What an implementation must have to run a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirements {
    /// The lowest version that has every operator and type, whatever the graph is stamped with.
    pub version: Version,
    /// The profiles that are all needed. If there is none, either will do.
    pub profiles: Features,
    /// The extensions that are all needed.
    pub extensions: Features,
}

impl Graph {
    /// For each node of a valid graph, the ways in which an implementation can support it, the
    /// one of the oldest version first.
    fn supports(&self) -> impl Iterator<Item = (&Block, &GraphNode, Vec<(Features, Version)>)> {
        self.blocks.iter().flat_map(move |block| {
            // A lazy constant has no data yet, but has a node.
            let producers = block.producers();
            let is_constant = move |id: &ValueId| {
                let made_by = producers[id.0].map(|node| &block.nodes[node]);
                block[*id].constant().is_some()
                    || made_by
                        .is_some_and(|node| node.op == Op::Const || node.op.is_shape_operator())
            };
            block.nodes.iter().map(move |node| {
                let operator = node.op.operator();
                let operands = node.operands(block, self.version, Level::None);
                let (mut extra, least) = (operator.needs)(&operands);
                let arguments =
                    Argument::assign(operator.inputs, node.inputs.len()).into_iter().flatten();
                if arguments
                    .zip(&node.inputs)
                    .any(|((argument, _), id)| argument.is_constant && !is_constant(id))
                {
                    extra = extra | Feature::Dynamic.into();
                }
                let rows = operator.matching_rows(&operands);
                let ways = rows.into_iter().flatten().map(|(row, types)| {
                    (
                        row.needs(&types) | extra,
                        if row.since.includes(least) { row.since } else { least },
                    )
                });
                (block, node, ways.collect())
            })
        })
    }

    /// What an implementation must have to run this graph, which has been [validated](Self::validate).
    pub fn requirements(&self) -> Requirements {
        let mut all = Requirements {
            version: Version::V1_0,
            profiles: Features::default(),
            extensions: Features::default(),
        };
        if self.variables().next().is_some() {
            all.extensions = Feature::Variable.into();
        }
        for (needs, since) in self.supports().filter_map(|(_, _, ways)| ways.first().copied()) {
            if !all.version.includes(since) {
                all.version = since;
            }
            if needs.profiles().iter().count() == 1 {
                all.profiles = all.profiles | needs.profiles();
            }
            all.extensions = all.extensions | needs.extensions();
        }
        all
    }

    /// Checks that an implementation with these profiles and extensions supports this graph, which
    /// has been [validated](Self::validate).
    ///
    /// # Errors
    /// [`Error::Fault`](crate::Error::Fault) with the first node that it does not support.
    pub fn check_target(&self, target: Features) -> Result<()> {
        let lacking =
            |missing| Fault::of_graph("supported_by_target", format!("the target lacks {missing}"));
        for (block, node, ways) in self.supports() {
            let missing = ways.iter().map(|(needs, _)| needs.missing_from(target));
            if let Some(missing) =
                missing.min_by_key(|set| set.iter().count()).filter(|set| !set.is_empty())
            {
                return Err(node.blame(block, lacking(missing)));
            }
        }
        if self.variables().next().is_some() && !target.contains(Feature::Variable) {
            return Err(lacking(Feature::Variable.into()).into());
        }
        Ok(())
    }

    /// What is odd about a valid graph's stamp: it is newer than we know, or older than what the
    /// graph uses. If `strict`, the latter is a fault.
    pub(crate) fn version_warnings(&self, strict: bool) -> Result<Vec<String>> {
        let (stamp, newest) = (self.version, Version::V1_1);
        if !newest.includes(stamp) {
            return Ok(vec![format!("the graph is stamped TOSA {stamp}, and is read as {newest}")]);
        }
        if stamp.includes(newest) {
            return Ok(Vec::new());
        }
        let is_newer = |ways: &[(Features, Version)]| ways.iter().all(|way| !stamp.includes(way.1));
        let Some((block, node, _)) = self.supports().find(|(_, _, ways)| is_newer(ways)) else {
            return Ok(Vec::new());
        };
        let problem = format!("needs TOSA {newest}, but the graph is stamped {stamp}");
        if strict {
            return Err(
                node.blame(block, Fault::of_graph("within_version", format!("it {problem}")))
            );
        }
        Ok(vec![format!("{} {problem}", node.describe(block))])
    }

    /// The multiply-adds of the convolutions and matrix products whose sizes are known, padding
    /// included, with each block counted once.
    pub(crate) fn multiply_adds(&self) -> u64 {
        let of_node = |block: &Block, node: &GraphNode| {
            let operands = node.operands(block, self.version, Level::None);
            let is_product = node.op.name().contains("CONV") || node.op.name().contains("MATMUL");
            let size = element_count(operands.output_shape(0).ok().filter(|_| is_product)?);
            match (node.op.operator().accuracy)(&operands) {
                Ok(Accuracy::DotProduct { ks, .. }) => Some(size.saturating_mul(ks) as u64),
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
        let bytes = |value: &Value| match value.shape.as_static() {
            Some(shape) if value.constant().is_none() => {
                element_count(shape) as u128 * mode.dtype(value.dtype).width() as u128
            }
            _ => 0,
        };
        let uses = self.nodes.iter().map(|node| node.inputs.iter().chain(&node.outputs).copied());
        let mut live: u128 = self.inputs.iter().map(|&id| bytes(&self[id])).sum();
        let mut peak = live;
        for (node, freed) in self.nodes.iter().zip(self.last_uses(uses)) {
            live += node.outputs.iter().map(|&id| bytes(&self[id])).sum::<u128>();
            peak = peak.max(live);
            live = live.saturating_sub(freed.iter().map(|&id| bytes(&self[id])).sum());
        }
        usize::try_from(peak).unwrap_or(usize::MAX)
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
