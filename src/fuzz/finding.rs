//! One way to make the implementation fail, and whether two such ways have the same cause.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::traits::{NodeTraits, Trait};
use crate::backend::FailureKind;
use crate::ops::Op;
use crate::ops::spec::Kind;
use crate::suite::Cause;
use crate::verify::{Deviation, Number, OutputJudgement};

/// With fewer wrong elements than this, small errors may be chance.
const ENOUGH_ELEMENTS: usize = 4;

/// What a failure looks like from outside.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Symptom {
    #[serde(flatten)]
    pub cause: Cause,
    /// Whether wrong values are only slightly off, if that can be told.
    pub is_slight: Option<bool>,
    /// False if the failure did not show when the test was run again.
    pub repeats: bool,
}

impl Symptom {
    pub fn new(cause: Cause, wrong: Option<&OutputJudgement>) -> Self {
        // An index that is off by one has not been rounded wrongly.
        let is_index =
            |op: &str| Op::from_name(op).is_some_and(|op| matches!(op.kind(), Kind::Search(_)));
        // Nor has a Boolean, which cannot be off by more.
        let may_be_boolean = |worst: &Deviation| {
            [worst.actual, worst.reference].iter().all(|value| matches!(value, Number::Int(0 | 1)))
        };
        let is_clear = |wrong: &&OutputJudgement| {
            !wrong.op.as_deref().is_some_and(is_index)
                && !wrong.worst.as_ref().is_some_and(may_be_boolean)
                && (!wrong.is_slight() || wrong.outside >= ENOUGH_ELEMENTS)
        };
        Self {
            cause,
            is_slight: wrong.filter(is_clear).map(OutputJudgement::is_slight),
            repeats: true,
        }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (&self.cause, self.repeats) == (&other.cause, other.repeats)
            && self.is_slight.zip(other.is_slight).is_none_or(|(ours, theirs)| ours == theirs)
    }

    /// Whether it is enough to tell the cause, as a crash's message and frames are.
    pub fn tells_cause(&self) -> bool {
        !self.cause.per_operator || !self.repeats
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Finding {
    pub symptom: Symptom,
    /// The nodes of its reproducer.
    pub nodes: Vec<NodeTraits>,
    /// Whether its reproducer needs a node that plays no part in computing the wrong output.
    #[serde(default)]
    pub has_bystander: bool,
    /// What went wrong on the reproducer.
    pub message: String,
    /// The end of what the implementation printed there.
    pub backend_output: String,
    /// The size of the reproducer's data.
    pub bytes: usize,
    /// The name of the reproducer's folder, unless its cause has enough smaller ones.
    pub folder: Option<String>,
}

impl Finding {
    /// The smaller of two findings is the one to show.
    pub fn size(&self) -> (usize, usize, usize) {
        (self.nodes.len(), self.nodes.iter().map(|node| node.traits.len()).sum(), self.bytes)
    }

    pub fn ops(&self) -> Vec<&str> {
        self.nodes.iter().map(|node| &*node.op).collect()
    }

    /// Whether a graph with these nodes has all that the reproducer has.
    pub fn is_in<'a>(&self, nodes: impl Iterator<Item = &'a NodeTraits> + Clone) -> bool {
        self.nodes.iter().all(|own| nodes.clone().any(|node| own.is_within(node)))
    }

    /// Whether `other` is this finding again, perhaps with more traits.
    pub fn covers(&self, other: &Self) -> bool {
        let is_within = |(own, node): (&NodeTraits, &NodeTraits)| own.is_within(node);
        self.symptom.is_like(&other.symptom)
            && self.ops() == other.ops()
            && self.nodes.iter().zip(&other.nodes).all(is_within)
    }

    /// Whether the two are likely to have one cause. That is so for integers and floats too, if the
    /// fault needs just the same in both. But each kind of cast has its own code.
    pub fn is_related(&self, other: &Self) -> bool {
        let is_twin = |(own, node): (&NodeTraits, &NodeTraits)| {
            own.traits == node.traits && !own.class.contains(" to ")
        };
        let are_twins =
            self.ops() == other.ops() && self.nodes.iter().zip(&other.nodes).all(is_twin);
        self.symptom.is_like(&other.symptom)
            && (self.symptom.tells_cause() || are_twins || self.covers(other) || other.covers(self))
    }

    /// The traits that may be all that the fault needs, whatever the operators. A wrong reuse of a
    /// buffer shows in any nodes that share a tensor, and a wrong vector tail in any wide node.
    pub fn general_traits(&self) -> Option<BTreeSet<Trait>> {
        let traits = self.traits();
        // Nodes that run side by side may share a buffer, so they count as sharing a tensor.
        if traits.contains(&Trait::SharedTensor) || self.has_bystander {
            return Some([Trait::SharedTensor].into());
        }
        (!traits.is_empty() && traits.iter().all(|own| own.is_general())).then_some(traits)
    }

    /// The traits of all its nodes, without one that another implies.
    pub fn traits(&self) -> BTreeSet<Trait> {
        let all = self.nodes.iter().flat_map(|node| node.traits.iter().copied());
        let mut traits: BTreeSet<Trait> = all.collect();
        if traits.contains(&Trait::Constants) {
            traits.remove(&Trait::ConstantOperand);
        }
        traits
    }

    /// Such as `wrong MUL int8 constants`. It has no text from the implementation.
    pub fn title(&self) -> String {
        const NAMED: usize = 3;
        let kind = self.symptom.cause.kind;
        let is_slight = kind == FailureKind::Wrong && self.symptom.is_slight == Some(true);
        let mut words = Vec::from_iter(is_slight.then(|| "slightly".to_owned()));
        words.push(kind.name().into());
        if !self.symptom.repeats {
            return words.join(" ") + " not repeatable";
        }
        words.extend(self.ops().into_iter().take(NAMED).map(str::to_owned));
        words.extend(self.nodes.first().map(|node| node.types.clone()));
        words.extend(self.traits().into_iter().take(NAMED).map(Trait::name));
        words.join(" ")
    }
}
