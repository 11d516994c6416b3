//! Turning a failed test into a finding and a small reproducer.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use serde_json::Value;

use super::finding::{Finding, Symptom};
use super::traits::NodeTraits;
use crate::backend::{FailureKind, Response};
use crate::diagnose::{Conclusion, Diagnosis, Evidence, Runner, diagnose_for_grouping};
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::format::mlir::MlirSyntax;
use crate::generate::{TestGraph, UnknownSizes};
use crate::report::DiagnosisReport;
use crate::suite::{Cause, Harness, Implementation, Outcome, TestCase, assess};
use crate::verify::{OutputJudgement, Verdict};

/// The most runs for one failure.
const MOST_RUNS: usize = 200;

/// A test that failed.
pub(super) struct Failure {
    /// As it was run, perhaps with unknown sizes.
    pub test: TestGraph,
    /// The descriptor's rules, if only their statistical checks show the failure.
    pub compliance: Option<Value>,
    pub outcome: Outcome,
    pub response: Response,
    pub cause: Cause,
}

impl Failure {
    /// The first output that is wrong, if the implementation gave any.
    pub fn wrong_output(&self) -> Option<&OutputJudgement> {
        let outputs = &self.outcome.judgement.as_ref()?.outputs;
        outputs.iter().find(|output| output.verdict == Verdict::Fail)
    }

    pub fn symptom(&self) -> Symptom {
        Symptom::new(self.cause.clone(), self.wrong_output())
    }
}

/// The nodes of a failed test, and those of them that may be at fault.
pub(super) struct Suspects {
    pub nodes: Vec<(usize, NodeTraits)>,
    /// Those that the first wrong output was computed by, or else all.
    pub positions: Vec<usize>,
    /// Their types, their traits and the operators before them.
    pub marks: HashSet<String>,
}

impl Suspects {
    pub fn of(failure: &Failure, harness: &Harness) -> Result<Self> {
        let test = &failure.test;
        let nodes = NodeTraits::of_nodes(test, &test.reference_tensors(&harness.options)?);
        let is_output = |name: &str| test.graph.outputs().any(|value| value.name == name);
        let positions = match failure.wrong_output() {
            Some(wrong) => test.segment(&wrong.name, is_output),
            None => nodes.iter().map(|&(position, _)| position).collect(),
        };
        let (main, mut marks) = (test.graph.main(), HashSet::new());
        let producers = main.producers();
        for (position, node) in nodes.iter().filter(|(position, _)| positions.contains(position)) {
            let before = main.nodes[*position].inputs.first().and_then(|id| producers[id.index()]);
            let before = before.map(|before| main.nodes[before].op.name().to_owned());
            let own =
                node.traits.iter().map(|own| own.name()).chain([node.types.clone()]).chain(before);
            marks.extend(own.map(|mark| format!("{} {mark}", node.op)));
        }
        Ok(Self { nodes, positions, marks })
    }
}

pub(super) struct Reproducer {
    pub finding: Finding,
    pub test: TestGraph,
    pub compliance: Option<Value>,
    /// `None` if MLIR cannot express the graph.
    pub mlir: Option<String>,
    /// How many runs of the implementation it took.
    pub runs: usize,
}

pub(super) struct Investigator<'a> {
    pub harness: &'a Harness,
    /// The spelling of the reproducers' text.
    pub syntax: MlirSyntax,
    /// No run starts after this.
    pub deadline: Instant,
}

impl Investigator<'_> {
    /// Finds the faulty nodes, and shrinks them if `is_worth_shrinking` says so. If the failure does not
    /// come again, the reproducer is the whole test.
    pub fn run(
        &self,
        failure: &Failure,
        is_worth_shrinking: &dyn Fn(&Finding) -> bool,
    ) -> Result<Reproducer> {
        let Harness { implementation, options, .. } = self.harness;
        if failure.compliance.is_some() {
            return self.statistical(failure);
        }
        let TestGraph { graph, inputs } = failure.test.clone();
        let resolved = TestGraph::resolved(graph, inputs, options)?;
        let hidden =
            HiddenSizes { inner: &**implementation, sizes: self.needed_sizes(failure, &resolved)? };
        let runner =
            Runner::new(&hidden, options.clone(), MOST_RUNS, Some(self.deadline), &|_, _| ());
        let describe = |found: &Diagnosis| self.finding(failure, found, &hidden.sizes);
        let mut found = diagnose_for_grouping(&resolved, runner, &|located| {
            describe(located).is_some_and(|finding| is_worth_shrinking(&finding))
        })?;
        options.check_interrupt()?;

        if let Some(earlier) = self.earlier_failure(failure, &found)? {
            return self.run(&earlier, is_worth_shrinking);
        }
        let is_proven =
            (found.verdict, found.evidence) == (Conclusion::Fail, Some(Evidence::Specification));
        let runs = found.backend_runs;
        let finding = match describe(&found).filter(|_| is_proven) {
            Some(finding) => {
                found.smallest = found.smallest.map(|smallest| hidden.sizes.apply(smallest));
                finding
            }
            None => {
                let finding = self.whole_test(failure, &found)?;
                found = self.diagnosis_of(failure)?;
                finding
            }
        };
        let test = found.smallest.clone().unwrap_or_else(|| failure.test.clone());
        let report = DiagnosisReport::new(found, String::new(), implementation.label());
        Ok(Reproducer {
            finding,
            test,
            compliance: None,
            mlir: report.reproducer_mlir(self.syntax),
            runs,
        })
    }

    /// The checks of bias and variance hold only for a whole data set, so that cannot be shrunk.
    fn statistical(&self, failure: &Failure) -> Result<Reproducer> {
        let (Harness { implementation, options, .. }, Failure { test, compliance, .. }) =
            (self.harness, failure);
        let mut found = self.diagnosis_of(failure)?;
        found.deterministic =
            Some(implementation.run_graph(test, options)?.outputs == failure.response.outputs);
        let finding = self.whole_test(failure, &found)?;
        let mlir = DiagnosisReport::new(found, String::new(), implementation.label())
            .reproducer_mlir(self.syntax);
        Ok(Reproducer {
            finding,
            test: test.clone(),
            compliance: compliance.clone(),
            mlir,
            runs: 1,
        })
    }

    /// A node may crash only because the one before it gave a wrong index or divisor. Then this gives
    /// the failure of the earlier nodes alone.
    fn earlier_failure(&self, failure: &Failure, found: &Diagnosis) -> Result<Option<Failure>> {
        let Harness { implementation, options, .. } = self.harness;
        let crashed = found.smallest.as_ref().filter(|_| failure.cause.kind != FailureKind::Wrong);
        let Some(test) = crashed.map(TestGraph::without_last_node).transpose()?.flatten() else {
            return Ok(None);
        };
        let response = implementation.run_graph(&test, options)?;
        let outcome = assess(&test, &response, &**implementation, None, options)?;
        let cause = outcome.cause.clone().filter(|cause| cause.kind == FailureKind::Wrong);
        Ok(cause.map(|cause| Failure { test, compliance: None, outcome, response, cause }))
    }

    /// The test's unknown sizes, unless it fails in the same way when they are known.
    fn needed_sizes(&self, failure: &Failure, resolved: &TestGraph) -> Result<UnknownSizes> {
        let Harness { implementation, options, .. } = self.harness;
        if failure.test.has_unknown_sizes() {
            let response = implementation.run_graph(resolved, options)?;
            let outcome = assess(resolved, &response, &**implementation, None, options)?;
            if outcome.cause.as_ref() != Some(&failure.cause) {
                return Ok(UnknownSizes::of(&failure.test.graph));
            }
        }
        Ok(UnknownSizes::default())
    }

    /// The finding for the smallest graph so far, if there is one.
    fn finding(
        &self,
        failure: &Failure,
        found: &Diagnosis,
        sizes: &UnknownSizes,
    ) -> Option<Finding> {
        let smallest = found.smallest.as_ref()?;
        let known = smallest.reference_tensors(&self.harness.options).ok()?;
        let located = found.fault.as_ref().and_then(|place| place.judgement.as_ref());
        // A back end that fails now and then may have failed in another way this time.
        if (failure.cause.kind == FailureKind::Wrong) != found.wrong_output.is_some() {
            return None;
        }
        let nodes = NodeTraits::of_nodes(&sizes.apply(smallest.clone()), &known);
        let sources =
            found.wrong_output.as_ref().map(|wrong| smallest.segment(&wrong.name, |_| false));
        Some(Finding {
            symptom: Symptom::new(failure.cause.clone(), located),
            has_bystander: sources.is_some_and(|sources| sources.len() < nodes.len()),
            nodes: nodes.into_iter().map(|(_, node)| node).collect(),
            message: match &found.wrong_output {
                Some(wrong) => wrong.to_string(),
                None => message_of(failure),
            },
            backend_output: found.backend_output.clone(),
            bytes: data_bytes(smallest),
            folder: None,
        })
    }

    /// The finding for a failure that could not be traced to fewer nodes.
    fn whole_test(&self, failure: &Failure, found: &Diagnosis) -> Result<Finding> {
        let test = &failure.test;
        // Running out of time is no sign that the failure comes and goes.
        let repeats = found.deterministic != Some(false)
            && (found.verdict == Conclusion::Fail || Instant::now() > self.deadline);
        let nodes = NodeTraits::of_nodes(test, &test.reference_tensors(&self.harness.options)?);
        Ok(Finding {
            symptom: Symptom { repeats, ..failure.symptom() },
            nodes: nodes.into_iter().map(|(_, node)| node).filter(|_| repeats).collect(),
            has_bystander: false,
            message: failure
                .wrong_output()
                .map_or_else(|| message_of(failure), ToString::to_string),
            backend_output: failure.response.log(),
            bytes: data_bytes(test),
            folder: None,
        })
    }

    /// The failure as a diagnosis whose reproducer is the whole test.
    fn diagnosis_of(&self, Failure { test, outcome, response, .. }: &Failure) -> Result<Diagnosis> {
        let names = test.graph.outputs().map(|value| value.name.clone());
        Ok(Diagnosis {
            smallest: Some(test.clone()),
            expected: test.run(&self.harness.options)?,
            actual: names.zip(response.outputs.iter().cloned()).collect::<HashMap<_, _>>(),
            backend_output: response.log(),
            ..Diagnosis::new(Conclusion::Fail, &outcome.reason)
        })
    }
}

/// How the implementation ended, and its error if it printed one.
fn message_of(Failure { response, cause, .. }: &Failure) -> String {
    match response.answer.to_string() {
        answer if cause.per_operator || answer == cause.message => answer,
        answer => format!("{answer}: {}", cause.message),
    }
}

fn data_bytes(test: &TestGraph) -> usize {
    let constants = test.graph.main().values.iter().filter_map(|value| value.constant());
    constants.chain(&test.inputs).map(|tensor| tensor.bytes().len()).sum()
}

/// An implementation that is given each graph with some of its sizes unknown. A diagnosis works on
/// graphs whose sizes are all known.
struct HiddenSizes<'a> {
    inner: &'a dyn Implementation,
    sizes: UnknownSizes,
}

impl Implementation for HiddenSizes<'_> {
    fn label(&self) -> String {
        self.inner.label()
    }

    fn flags(&self) -> Option<Vec<&str>> {
        self.inner.flags()
    }

    fn is_compile_only(&self) -> bool {
        self.inner.is_compile_only()
    }

    fn run_graph(&self, test: &TestGraph, options: &Options) -> Result<Response> {
        self.inner.run_graph(&self.sizes.apply(test.clone()), options)
    }

    fn run_test(
        &self,
        case: &TestCase,
        loaded: Result<&TestGraph, &Error>,
        options: &Options,
    ) -> Result<Response> {
        self.inner.run_test(case, loaded, options)
    }
}
