//! What a random graph is asked for: its size, its patterns and its operators.

use std::ops::RangeInclusive;

use super::motifs::{Motif, Pattern, motifs};
use super::request::combinations;
use crate::ops::spec::Kind;
use crate::ops::spec::types::Combination;
use crate::ops::{Features, Op, Selection, Version};

/// The controls of random graphs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GraphSettings {
    /// What a graph begins with. If there is none, any pattern does.
    pub patterns: Vec<Pattern>,
    /// How many nodes its main block has, other than constants.
    pub nodes: Option<RangeInclusive<usize>>,
}

/// What all the random graphs of a suite are made from.
#[derive(Debug)]
pub(super) struct GraphRequest {
    pub version: Version,
    pub nodes: Option<RangeInclusive<usize>>,
    pub motifs: Vec<(Pattern, Motif)>,
    /// Its exclusions hold for each node as it is drawn.
    pub selection: Selection,
    /// The operators that a graph grows by, each with its combinations of types.
    pub ops: Vec<(Op, Vec<(Combination, Features)>)>,
}

impl GraphRequest {
    pub fn new(version: Version, settings: &GraphSettings, selection: &Selection) -> Self {
        let is_usable = |op: &Op| {
            !matches!(op.kind(), Kind::Constant | Kind::Custom | Kind::Variable(_))
                && !op.is_shape_operator()
                && !selection.excluded_ops.contains(op)
        };
        let ops =
            Op::ALL.iter().copied().filter(is_usable).map(|op| (op, combinations(op, version)));
        Self {
            version,
            nodes: settings.nodes.clone(),
            motifs: motifs(&settings.patterns),
            selection: selection.clone(),
            ops: ops.filter(|(_, combinations)| !combinations.is_empty()).collect(),
        }
    }
}
