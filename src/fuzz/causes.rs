//! The causes that a campaign knows, each a group of related findings.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::finding::{Finding, Symptom};
use super::traits::NodeTraits;

/// These three limits bound a campaign's memory and disk.
const MOST_CAUSES: usize = 1000;
const MOST_FINDINGS: usize = 200;
const MOST_REPRODUCERS: usize = 4;
/// Once so many different operators fail with the same general traits, those are taken to be the cause.
const ENOUGH_TO_GENERALISE: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Cause {
    /// The number of failures, by the key of the test sequence that had them.
    pub counts: BTreeMap<String, u64>,
    /// The smallest first. There is at least one.
    pub findings: Vec<Finding>,
    /// The types, traits and neighbours of the nodes in the failures that were diagnosed.
    #[serde(skip)]
    pub diagnosed: HashSet<String>,
    /// How many tests with all its traits have been run since it was loaded, and how many of those failed.
    #[serde(skip)]
    pub tried: u64,
    #[serde(skip)]
    pub failed: u64,
}

impl Cause {
    pub fn count(&self) -> u64 {
        self.counts.values().sum()
    }

    /// Whether a graph with these nodes has all that one of its reproducers has.
    pub fn is_in(&self, nodes: &[(usize, NodeTraits)]) -> bool {
        let nodes = nodes.iter().map(|(_, node)| node);
        self.findings.iter().any(|finding| finding.symptom.repeats && finding.is_in(nodes.clone()))
    }

    /// Whether it explains a failure. One of the `suspects` among `nodes` gave the wrong output.
    pub fn explains(
        &self,
        symptom: &Symptom,
        nodes: &[(usize, NodeTraits)],
        suspects: &[usize],
    ) -> bool {
        let all = nodes.iter().map(|(_, node)| node);
        let suspects = || nodes.iter().filter(|(position, _)| suspects.contains(position));
        self.findings.iter().any(|finding| {
            let is_suspect = |own: &NodeTraits| suspects().any(|(_, node)| own.is_within(node));
            finding.symptom.is_like(symptom)
                && (symptom.tells_cause()
                    || finding.is_in(all.clone()) && finding.nodes.iter().any(is_suspect))
        })
    }

    fn absorb(&mut self, other: Self) {
        for (key, count) in other.counts {
            *self.counts.entry(key).or_default() += count;
        }
        self.findings.extend(other.findings);
        self.diagnosed.extend(other.diagnosed);
        self.tried += other.tried;
        self.failed += other.failed;
    }

    /// Sorts the findings, and keeps those that add something to the smaller ones.
    fn prune(&mut self) {
        let mut findings = std::mem::take(&mut self.findings);
        findings.sort_by_key(|finding| (finding.folder.is_none(), finding.size()));
        for mut finding in findings {
            match self.findings.iter_mut().find(|kept| kept.covers(&finding)) {
                // If the size of its error stayed unclear, it would cover slight and gross faults alike.
                Some(kept) => {
                    kept.symptom.is_slight = kept.symptom.is_slight.or(finding.symptom.is_slight)
                }
                None => {
                    finding.folder.take_if(|_| self.findings.len() >= MOST_REPRODUCERS);
                    self.findings.push(finding);
                }
            }
        }
        self.findings.truncate(MOST_FINDINGS);
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Causes(pub Vec<Cause>);

impl Causes {
    /// Adds a cause, joined with all that are related to it. Tells whether there were none.
    pub fn add(&mut self, new: Cause) -> bool {
        let related: BTreeSet<usize> =
            new.findings.iter().flat_map(|own| self.related_to(own)).collect();
        // The known findings come first, so that one is replaced only by a smaller.
        let mut joined = Cause::default();
        related.iter().rev().for_each(|&position| joined.absorb(self.0.remove(position)));
        joined.absorb(new);
        joined.prune();
        self.0.push(joined);
        related.is_empty()
    }

    /// The positions of the causes that `finding` belongs with.
    pub fn related_to(&self, finding: &Finding) -> BTreeSet<usize> {
        let all = self.0.iter().enumerate();
        let all =
            all.flat_map(|(position, cause)| cause.findings.iter().map(move |f| (position, f)));
        let general = finding.general_traits();
        let siblings = all.clone().filter(|(_, other)| {
            general.is_some()
                && other.general_traits() == general
                && other.symptom.is_like(&finding.symptom)
        });
        let ops: HashSet<_> =
            siblings.clone().map(|(_, other)| other.ops()).chain([finding.ops()]).collect();
        let siblings = siblings.filter(|_| ops.len() >= ENOUGH_TO_GENERALISE);
        let related = all.filter(|(_, other)| other.is_related(finding));
        related.chain(siblings).map(|(position, _)| position).collect()
    }

    /// Whether there are too many for anyone to read.
    pub fn is_full(&self) -> bool {
        self.0.len() >= MOST_CAUSES
    }

    /// The names of the reproducers' folders.
    pub fn folders(&self) -> BTreeSet<String> {
        let findings = self.0.iter().flat_map(|cause| &cause.findings);
        findings.filter_map(|finding| finding.folder.clone()).collect()
    }
}
