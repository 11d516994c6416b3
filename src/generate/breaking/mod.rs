//! For each rule, a node that breaks it and, if possible, no other rule.
//!
//! We start from the operator's smallest valid node, make one change, and infer the output shapes
//! again. Where the right change depends on the operator, several are tried in turn.

mod attributes;
mod control;
pub(super) mod custom;
mod data;
mod mutator;
mod signature;

use self::mutator::Mutator;
use super::request::NodeRequest;

use super::TestGraph;
use super::rng::Random;
use super::test_node::TestNode;

use crate::exec::{Options, Reference};
use crate::ops::spec::{Kind, Rule, RuleKind};
use crate::ops::{Level, Op};

/// The most changes that are tried for one rule and one combination of types.
const ATTEMPTS: usize = 17;

/// A graph that breaks `rule` with the types of `request`, if there is one.
pub(super) fn broken(request: &NodeRequest, rule: Rule, rng: &mut Random) -> Option<TestGraph> {
    let node = least(request, rng)?;
    (0..ATTEMPTS).find_map(|attempt| {
        let mut mutator = Mutator { request, rng, node: node.clone(), attempt };
        let name = rule.name;
        let families =
            [custom::change, control::change, signature::change, attributes::change, data::change];
        families.into_iter().find_map(|change| change(&mut mutator, name))?;
        let is_declared = name == "output_shape" || matches!(request.op.kind(), Kind::Variable(_));
        if !is_declared {
            mutator.node.derive_shapes();
        }
        mutator.node.load().ok().filter(|test_graph| breaks(test_graph, request.op, rule))
    })
}

/// The smallest valid node. It has rank 2 if the operator allows, since some rules need two axes.
pub(super) fn least(request: &NodeRequest, rng: &mut Random) -> Option<TestNode> {
    let matrix = NodeRequest { shape: Some(vec![1, request.unit()]), ..request.clone() };
    matrix.make(rng).or_else(|| request.make(rng))
}

fn breaks(test_graph: &TestGraph, op: Op, rule: Rule) -> bool {
    let mut outcome = test_graph.graph.clone().validate(Level::EightK).map(drop);
    if outcome.is_ok() && rule.kind == RuleKind::Require {
        outcome = test_graph.run(&Options::default().with_executor(Reference::new())).map(drop);
    }
    outcome.is_err_and(|error| error.fault().is_some_and(|f| f.rule == op.rule_name(rule.name)))
}
