//! Scores `diagnose` by the planted faults that it traces to the right node.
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
use catalogue::{CATALOGUE, Fault};
use clap::Parser;
use planted::{Memo, Planted};
use rayon::prelude::*;
use site::Place;
use tosa_oracle::{
    Conclusion, Cpu, Diagnosis, Executor, Graph, Options, Plan, Program, Run, Session, Tensor,
    TestCase, diagnose,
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
    /// Fail unless this share of the faults that change an output is traced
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

/// A planted fault for any graph and inputs, which therefore remembers no outputs.
#[derive(Clone)]
struct Afresh(&'static Fault);

impl Executor for Afresh {
    fn name(&self) -> &str {
        self.0.name
    }

    fn prepare(&self, _: &Arc<Program>) -> tosa_oracle::Result<Box<dyn Plan>> {
        Ok(Box::new(self.clone()))
    }
}

impl Plan for Afresh {
    fn run(&self, inputs: &[Tensor], run: &mut Run) -> tosa_oracle::Result<Vec<Tensor>> {
        Planted::new(self.0, &Memo::default()).run(inputs, run)
    }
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
    let faults = CATALOGUE.iter().flat_map(|(_, faults)| *faults);
    let faults: Vec<_> = faults.filter(|fault| fault.name.contains(&args.only)).collect();
    let scores = faults.into_par_iter().filter_map(|fault| {
        let network = networks.iter().find(|network| network.is_changed_by(fault, &options))?;
        Some(network.traces(fault, &options))
    });
    let scores = scores.collect::<Result<Vec<_>>>()?;
    let traced = scores.iter().filter(|&&is_traced| is_traced).count();
    let share = 100.0 * traced as f64 / scores.len() as f64;
    println!(
        "{traced} of the {} faults that change an output ({share:.1}%) are traced",
        scores.len()
    );
    ensure!(share >= args.at_least, "that is less than {}%", args.at_least);
    Ok(())
}

impl Network {
    fn is_changed_by(&self, fault: &'static Fault, options: &Options) -> bool {
        let executor = Planted::new(fault, &self.memo);
        planted::has_site(fault, &self.graph)
            && Session::new(self.graph.clone(), options.clone().with_executor(executor.clone()))
                .and_then(|session| session.run(&self.inputs))
                .map_or_else(|_| executor.has_struck(), |outputs| outputs != self.outputs)
    }

    /// Prints a line on the fault's diagnosis, and tells whether it is right and quick.
    fn traces(&self, fault: &'static Fault, options: &Options) -> Result<bool> {
        let found =
            diagnose(&self.graph, &self.inputs, Arc::new(Afresh(fault)), MOST_RUNS, options)?;
        let is_traced = found.verdict == Conclusion::Fail
            && found.search_runs <= MOST_SEARCH_RUNS
            && self.names_a_site(&found, fault);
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
