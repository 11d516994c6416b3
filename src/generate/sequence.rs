//! The tests of a campaign, which have numbers and no end.

use std::sync::Arc;

use serde_json::Value;

use super::case::{Case, CaseKind};
use super::graph_request::GraphRequest;
use super::purpose::Purpose;
use super::rng::Random;
use super::{GenerateJob, GraphSettings, TestGraph};
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::ops::Selection;

/// Of every so many tests, half are random graphs, one is a heavy operator test, and the rest are light.
const PERIOD: u64 = 32;

/// Random graphs and valid operator tests in turn. Each time that the operator tests come round again,
/// they have other shapes and data.
pub(crate) struct TestSequence {
    pub seed: u64,
    choices: Value,
    selection: Selection,
    graphs: Arc<GraphRequest>,
    /// The operator tests, shuffled, so that a short campaign meets many operators.
    light: Vec<Case>,
    heavy: Vec<Case>,
}

impl TestSequence {
    /// A transform changes few operator tests but those with constants or sizes to fold, so
    /// `is_for_transform` leaves out the others.
    pub fn new(job: &GenerateJob, is_for_transform: bool) -> Self {
        let has_only_graphs = job.graphs != GraphSettings::default();
        let cases =
            job.ops().filter(|_| !has_only_graphs).flat_map(|op| Case::valid(op, job.version));
        let (mut light, mut heavy) = (Vec::new(), Vec::new());
        for case in cases {
            let CaseKind::Valid(request) = &case.kind else { continue };
            match request.purpose {
                Purpose::Least | Purpose::Folded | Purpose::Neutral | Purpose::Splat => {
                    light.push(case)
                }
                _ if is_for_transform => {}
                purpose if purpose.is_heavy() => heavy.push(case),
                _ => light.push(case),
            }
        }
        let shuffled = |cases: Vec<Case>| {
            let order = Random::new(job.seed, "campaign").permutation(cases.len());
            order.into_iter().map(|position| cases[position].clone()).collect()
        };
        Self {
            seed: job.seed,
            choices: job.choices(),
            selection: job.selection.clone(),
            graphs: job.graph_request(),
            light: shuffled(light),
            heavy: shuffled(heavy),
        }
    }

    /// All that decides which tests there are.
    pub fn description(&self) -> String {
        // Change it when a test's number comes to mean another test. Campaigns then start again.
        const NUMBERING: &str = "0.1.0";
        format!("{NUMBERING} {} {}", self.seed, self.choices)
    }

    /// The test of this number, unless the filters refuse it. A test of one of the specification's
    /// dot-product data sets comes with the `meta.compliance` that asks for its statistical checks.
    pub fn make(
        &self,
        number: u64,
        options: &Options,
    ) -> Result<Option<(TestGraph, Option<Value>)>> {
        let (round, slot) = (number / PERIOD, number % PERIOD);
        let (cases, turn) = match slot {
            _ if slot % 2 == 0 => (&[][..], 0),
            1 => (&self.heavy[..], round),
            _ => (&self.light[..], round * (PERIOD / 2 - 1) + slot / 2 - 1),
        };
        let mut set = None;
        let made = match cases.len() as u64 {
            // Counting the even numbers first lets the graphs take the motifs in turn.
            0 => Case::random((number / 2 + slot % 2 * (1 << 40)) as usize, &self.graphs)
                .make(self.seed, options),
            count => {
                let seed = Random::new(self.seed, &format!("round {}", turn / count)).bits();
                let case = &cases[(turn % count) as usize];
                set = case.data_set();
                case.make(seed, options)
            }
        };
        // The generator takes an interrupted node for an invalid one.
        options.check_interrupt()?;
        let test = match made {
            // Once in a while, an operator test's random data breaks a rule.
            Err(Error::Fault(_)) => None,
            made => made?.filter(|test| test.is_selected(&self.selection)),
        };
        let Some(test) = test.map(|test| test.test_graph) else { return Ok(None) };
        let compliance = set.map(|set| test.compliance(Some(set))).transpose()?;
        Ok(Some((test, compliance)))
    }
}
