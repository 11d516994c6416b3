//! Generated tests, made a few at a time in a temporary folder.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use rayon::prelude::*;
use serde_json::Value;

use tosa_oracle::{
    Contents, Cpu, GenerateJob, Graph, GraphBuilder, GraphNode, Mode, Op, Options, Session, Tensor,
    TestCase, Version,
};

const GRAPHS_AT_ONCE: usize = 500;
const VERSIONS: [Version; 2] = [Version::V1_0, Version::V1_1];

/// A valid test.
pub struct Test {
    /// Its folder's name, with the version and the seed that `generate` needs to make it again.
    pub name: String,
    pub graph: Graph,
    pub inputs: Vec<Tensor>,
    pub compliance: Option<Value>,
}

pub type Visit<'a> = dyn Fn(&Test) -> Result<()> + Sync + 'a;

pub fn options() -> Options {
    Options::default().with_executor(Cpu::new(1))
}

/// Visits `count` random graphs, half of them for each version.
pub fn graphs(count: usize, seed: u64, visit: &Visit) -> Result<()> {
    let size = GRAPHS_AT_ONCE.min(count.div_ceil(2)).max(1);
    for (batch, start) in (0..count).step_by(size).enumerate() {
        let graphs = Contents::Graphs(size.min(count - start));
        let seed = seed.wrapping_mul(1000).wrapping_add(batch as u64);
        visit_suite(&job(graphs, VERSIONS[batch % 2], seed), 1, visit)?;
    }
    Ok(())
}

/// Visits every `every`th valid test of each operator, in each version.
pub fn operators(every: usize, seed: u64, visit: &Visit) -> Result<()> {
    for version in VERSIONS {
        visit_suite(&job(Contents::Operators, version, seed), every, visit)?;
    }
    Ok(())
}

fn job(contents: Contents, version: Version, seed: u64) -> GenerateJob {
    let mut job = GenerateJob::default();
    (job.contents, job.version, job.seed) = (contents, version, seed);
    job
}

fn visit_suite(job: &GenerateJob, every: usize, visit: &Visit) -> Result<()> {
    let (scratch, mut folders) = (tempfile::tempdir()?, Vec::new());
    job.run(scratch.path())?;
    find(scratch.path(), &mut folders)?;
    folders.sort();
    folders.par_iter().step_by(every).try_for_each(|folder| {
        let short = folder.file_name().unwrap_or_default().display();
        let name = format!("{short} (TOSA {}, seed {})", job.version, job.seed);
        load(folder, &name).and_then(|test| test.iter().try_for_each(visit)).context(name)
    })
}

fn find(folder: &Path, tests: &mut Vec<PathBuf>) -> Result<()> {
    if folder.join("desc.json").exists() {
        tests.push(folder.to_owned());
    } else if folder.is_dir() {
        folder.read_dir()?.try_for_each(|entry| find(&entry?.path(), tests))?;
    }
    Ok(())
}

/// `None` for a negative test, which has no outputs.
fn load(folder: &Path, name: &str) -> Result<Option<Test>> {
    let descriptor: Value = serde_json::from_slice(&std::fs::read(folder.join("desc.json"))?)?;
    if descriptor["expected_failure"] == true {
        return Ok(None);
    }
    let (case, options) = (TestCase::open(folder)?, options());
    let graph = case.graph(&options)?;
    let inputs = case.inputs(&graph, &options)?;
    let compliance = descriptor.pointer("/meta/compliance").cloned();
    Ok(Some(Test { name: name.into(), graph, inputs, compliance }))
}

/// The graph with these tensors as its outputs.
pub fn exposing<'a>(graph: &Graph, names: impl IntoIterator<Item = &'a String>) -> Result<Graph> {
    let mut graph = graph.clone();
    graph.set_outputs(names)?;
    Ok(graph)
}

/// The names of the tensors that the main block's nodes write.
pub fn computed(graph: &Graph) -> Vec<String> {
    let main = graph.main();
    let written = main.computed_nodes().flat_map(|(_, node)| &node.outputs).map(|&id| &main[id]);
    written.filter(|value| value.variable.is_none()).map(|value| value.name.clone()).collect()
}

/// A node of the main block, run by itself. In a precise mode the operands may be fp64.
pub fn run_node(
    graph: &Graph,
    node: &GraphNode,
    operands: &[Tensor],
    mode: Mode,
) -> Result<Vec<Tensor>> {
    let (main, mut builder, mut inputs) = (graph.main(), GraphBuilder::new(), Vec::new());
    builder.set_version(graph.version());
    let mut ids = Vec::new();
    for (i, (&id, tensor)) in node.inputs.iter().zip(operands).enumerate() {
        ids.push(if tensor.dtype() == main[id].dtype {
            builder.constant(format!("x{i}"), tensor.clone())
        } else {
            inputs.push(tensor.clone());
            builder.input(format!("x{i}"), main[id].dtype, tensor.shape())
        });
    }
    let mut outputs = Vec::new();
    for (i, &id) in node.outputs.iter().enumerate() {
        outputs.push(builder.tensor(format!("y{i}"), main[id].dtype, main[id].shape.clone()));
        builder.output(outputs[i]);
    }
    builder.node(node.op, node.attributes.clone(), &ids, &outputs);
    Ok(Session::new(builder.build()?, options().with_mode(mode))?.run(&inputs)?)
}

/// Whether [`run_node`] can run this operator.
pub fn stands_alone(op: Op) -> bool {
    !matches!(op, Op::CondIf | Op::WhileLoop | Op::VariableRead | Op::VariableWrite | Op::Custom)
}

/// Random choices that depend on their key alone, and not on the order in which threads run.
pub struct Chance(ChaCha8Rng);

impl Chance {
    pub fn new(key: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        Self(ChaCha8Rng::seed_from_u64(hasher.finish()))
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.0.next_u64() % count as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }
}

/// Counts that threads share.
#[derive(Default)]
pub struct Counts(Mutex<BTreeMap<String, usize>>);

impl Counts {
    pub fn add(&self, what: impl Into<String>, count: usize) {
        *self.0.lock().expect("a panic ends the program").entry(what.into()).or_default() += count;
    }

    pub fn get(&self, what: &str) -> usize {
        self.0.lock().expect("a panic ends the program").get(what).copied().unwrap_or(0)
    }

    pub fn print(&self) {
        let counts = self.0.lock().expect("a panic ends the program");
        counts
            .iter()
            .filter(|(_, count)| **count > 0)
            .for_each(|(what, count)| println!("{count:12}  {what}"));
    }
}
