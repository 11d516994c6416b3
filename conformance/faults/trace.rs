//! Scores `diagnose` by the planted faults that it traces to the right node, and by its false alarms.
//!
//! ```sh
//! cargo run --release --example trace_faults -- TEST...
//! ```

mod catalogue;
mod planted;
mod site;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use catalogue::{CATALOGUE, Fault, LAWFUL};
use clap::Parser;
use planted::{Memo, Planted};
use rayon::prelude::*;
use site::Place;
use tosa_oracle::{
    Conclusion, Cpu, Diagnosis, Graph, Options, Session, Tensor, TestCase, Verdict, diagnose,
};

const MOST_SEARCH_RUNS: usize = 20;
const MOST_RUNS: usize = 200;

/// Diagnoses each fault of the catalogue on the first test whose output it changes
#[derive(Parser)]
struct Args {
    /// Test folders of networks or random graphs
    #[arg(required = true)]
    tests: Vec<PathBuf>,
    /// Only the faults whose name contains this text
    #[arg(long, default_value = "")]
    only: String,
    /// Fail unless this share of the faults that change an output is traced on the first such test
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0)]
    at_least: f64,
}

struct Network {
    folder: PathBuf,
    graph: Graph,
    inputs: Vec<Tensor>,
    outputs: Vec<Tensor>,
    memo: Memo,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let options = Options::default().with_executor(Cpu::new(1));
    let open = |folder: &PathBuf| {
        let case = TestCase::open(folder)?;
        let session = Session::new(case.graph(&options)?, options.clone())?;
        let (graph, inputs) = (session.graph().clone(), case.inputs(session.graph(), &options)?);
        let outputs = session.run(&inputs)?;
        Ok(Network { folder: folder.clone(), graph, inputs, outputs, memo: Memo::default() })
    };
    let networks = args.tests.iter().map(open).collect::<Result<Vec<_>>>()?;
    let alarms = false_alarms(&networks, &options)?;
    let faults = CATALOGUE.iter().flat_map(|(_, faults)| *faults);
    let faults: Vec<_> = faults.filter(|fault| fault.name.contains(&args.only)).collect();
    let scores = faults.into_par_iter().map(|fault| score(fault, &networks, &options));
    let scores: Vec<_> = scores.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let count = |wanted| scores.iter().filter(|&&score| score == wanted).count();
    let (traced, later) = (count(Score::Traced), count(Score::TracedLater));
    let share = 100.0 * traced as f64 / scores.len().max(1) as f64;
    println!(
        "{traced} of the {} faults that change an output ({share:.1}%) are traced on the first such \
         test; {later} more pass there, and are traced on the first that does not pass",
        scores.len()
    );
    ensure!(share >= args.at_least, "that is less than {}%", args.at_least);
    ensure!(alarms == 0, "a lawful back end was blamed");
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Score {
    Traced,
    /// The first outputs that the fault changes stay within their bounds.
    TracedLater,
    Missed,
}

/// Diagnoses the tests whose output the fault changes, if there are any, until one does not pass.
fn score(fault: &'static Fault, networks: &[Network], options: &Options) -> Result<Option<Score>> {
    let mut has_passed = false;
    for network in networks.iter().filter(|network| network.is_changed_by(fault, options)) {
        let found = network.diagnose(fault, options)?;
        if found.verdict != Conclusion::Pass {
            let traced = if has_passed { Score::TracedLater } else { Score::Traced };
            return Ok(Some(if network.traces(&found, fault)? { traced } else { Score::Missed }));
        }
        println!("passes  {}  {}", fault.name, network.folder.display());
        has_passed = true;
    }
    Ok(has_passed.then_some(Score::Missed))
}

/// Diagnoses a back end that keeps the rules, and counts the tests on which it is said to fail.
fn false_alarms(networks: &[Network], options: &Options) -> Result<usize> {
    let changed = networks.par_iter().filter(|network| network.is_changed_by(LAWFUL, options));
    let verdicts = changed.map(|network| {
        let found = network.diagnose(LAWFUL, options)?;
        if found.verdict != Conclusion::Pass {
            println!("{}: {}", network.folder.display(), found.summary);
            let wrong = found.tensors.iter().filter(|tensor| tensor.verdict == Verdict::Fail);
            wrong.for_each(|tensor| println!("{tensor}"));
        }
        Ok(found.verdict)
    });
    let verdicts = verdicts.collect::<Result<Vec<_>>>()?;
    let count = |wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count();
    let (passed, failed) = (count(Conclusion::Pass), count(Conclusion::Fail));
    println!("a lawful back end changes {} tests: {passed} pass, {failed} fail", verdicts.len());
    Ok(failed)
}

impl Network {
    fn is_changed_by(&self, fault: &'static Fault, options: &Options) -> bool {
        let executor = Planted::new(fault, Some(&self.memo));
        planted::has_site(fault, &self.graph)
            && Session::new(self.graph.clone(), options.clone().with_executor(executor.clone()))
                .and_then(|session| session.run(&self.inputs))
                .map_or_else(|_| executor.has_struck(), |outputs| outputs != self.outputs)
    }

    fn diagnose(&self, fault: &'static Fault, options: &Options) -> Result<Diagnosis> {
        let executor = Arc::new(Planted::new(fault, None));
        Ok(diagnose(&self.graph, &self.inputs, executor, MOST_RUNS, options)?)
    }

    /// Prints a line on the fault's diagnosis, and tells whether it is right and quick.
    fn traces(&self, found: &Diagnosis, fault: &Fault) -> Result<bool> {
        let is_traced = found.verdict == Conclusion::Fail
            && found.search_runs <= MOST_SEARCH_RUNS
            && self.names_a_site(found, fault);
        let (nodes, bytes) = match found.reproducer() {
            Some((graph, inputs)) => (
                graph.main().computed_nodes().count(),
                graph.to_bytes()?.len() + inputs.iter().map(|x| x.bytes().len()).sum::<usize>(),
            ),
            None => (0, 0),
        };
        println!(
            "{}  {}  {:?} in {} runs; {nodes} nodes, {bytes} bytes  {}",
            if is_traced { "traced" } else { "MISSED" },
            fault.name,
            found.verdict,
            found.search_runs,
            self.folder.display()
        );
        Ok(is_traced)
    }

    fn names_a_site(&self, found: &Diagnosis, fault: &Fault) -> bool {
        let block = self.graph.main();
        let named: Vec<_> = found.fault.iter().flat_map(|place| &place.nodes).collect();
        block.computed_nodes().any(|(position, node)| {
            fault.applies(&Place { block, position })
                && named.iter().any(|named| named.output == block[node.outputs[0]].name)
        })
    }
}
