//! Suites from Rust: generating them, and testing a function or an executor of one's own.

use std::panic::resume_unwind;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use tosa_oracle::{
    Backend, Contents, DType, Error, Executor, Feature, GenerateJob, Graph, Op, Options, Plan,
    Program, ReportFiles, Response, Result, Run, Session, SuiteReport, Tensor, TestJob,
};

use crate::common::ints;

/// The integer tests of these operators, and their number.
fn generate(folder: &Path, ops: &[Op]) -> usize {
    let mut job = GenerateJob::default();
    job.selection.ops = ops.to_vec();
    job.selection.profiles = vec![Feature::ProInt];
    job.run(folder).unwrap()
}

fn test_job(folder: &Path) -> TestJob {
    let mut job = TestJob::default();
    job.suites.push(folder.into());
    job
}

/// A back end that gives `change` of each right output.
fn function(change: fn(&Tensor) -> Tensor) -> Backend {
    Backend::function("mine", move |graph, inputs, _| {
        let session = Session::new(Graph::from_bytes(graph.to_vec())?, Options::default())?;
        Ok(Response::valid(session.run(inputs)?.iter().map(change).collect()))
    })
}

#[test]
fn a_function_is_tested_in_shards_whose_reports_merge() {
    let folder = tempfile::tempdir().unwrap();
    let (suite, options) = (folder.path().join("suite"), Options::default());
    let tests = generate(&suite, &[Op::BitwiseNot]);
    let [first, second] = [1, 2].map(|shard| {
        let mut job = test_job(&suite);
        job.shard = Some((shard, 2));
        job.run(&function(Tensor::clone), &options).unwrap()
    });
    assert!(!first.is_pass() && first.gap().unwrap().contains("without 2/2"));
    let merged = first.merged(second).unwrap();
    assert!(merged.is_pass(), "{merged}");

    let mut files = ReportFiles::default();
    files.json = Some(folder.path().join("report.json"));
    merged.write(&files).unwrap();
    assert_eq!(json!(SuiteReport::read(files.json.unwrap()).unwrap())["passed"], tests);

    let wrong = function(|right| match right.dtype().is_float() {
        true => right.clone(),
        false => ints(right.dtype(), right.shape(), &vec![0; right.len()]),
    });
    let report = test_job(&suite).run(&wrong, &options).unwrap();
    assert!(!report.is_pass() && report.problems().any(|text| text.contains("BITWISE_NOT")));
}

/// An executor that leaves variables and control flow to the scheduler. It gives `change` of each
/// node's right outputs.
#[derive(Clone, Copy)]
struct NodeByNode(fn(Vec<Tensor>) -> Vec<Tensor>);

impl Executor for NodeByNode {
    fn name(&self) -> &str {
        "mine"
    }

    fn prepare(&self, _: &Arc<Program>) -> Result<Box<dyn Plan>> {
        Ok(Box::new(*self))
    }
}

impl Plan for NodeByNode {
    fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
        run.node_by_node(inputs, |run, block, node, inputs| {
            let op = run.program().graph().blocks()[block].nodes[node].op;
            assert!(![Op::CondIf, Op::WhileLoop].contains(&op));
            run.eval(block, node, inputs).map(self.0)
        })
    }
}

#[test]
fn an_executor_gets_variables_and_control_flow_from_the_scheduler() {
    let folder = tempfile::tempdir().unwrap();
    let ops = [Op::CondIf, Op::WhileLoop, Op::VariableRead, Op::VariableWrite];
    let tests = generate(folder.path(), &ops);
    let run = |executor: NodeByNode| {
        let backend = Backend::executor(Arc::new(executor));
        test_job(folder.path()).run(&backend, &Options::default()).unwrap()
    };
    assert_eq!(json!(run(NodeByNode(|outputs| outputs)))["passed"], tests);
    let without_outputs = run(NodeByNode(|_| Vec::new()));
    assert!(without_outputs.problems().any(|text| text.contains("number 0, not 1")));
}

#[test]
fn a_job_that_makes_no_sense_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let mut too_many = GenerateJob::default();
    too_many.contents = Contents::Graphs(usize::MAX);
    assert!(matches!(too_many.run(folder.path()), Err(Error::Input(_))));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    generate(folder.path(), &[Op::BitwiseNot]);
    for shard in [(0, 2), (3, 2), (1, 0)] {
        let mut job = test_job(folder.path());
        job.shard = Some(shard);
        let refused = job.run(&function(Tensor::clone), &Options::default());
        assert!(matches!(refused, Err(Error::Input(_))), "{shard:?}");
    }
}

/// An executor whose plan gives what this function does, whatever the graph.
#[derive(Clone, Copy)]
struct Fixed(fn() -> Result<Vec<Tensor>>);

impl Executor for Fixed {
    fn name(&self) -> &str {
        "fixed"
    }

    fn prepare(&self, _: &Arc<Program>) -> Result<Box<dyn Plan>> {
        Ok(Box::new(*self))
    }
}

impl Plan for Fixed {
    fn run(&self, _: &[Tensor], _: &mut Run) -> Result<Vec<Tensor>> {
        self.0()
    }
}

#[test]
fn a_back_end_that_runs_no_graph_passes_no_test() {
    let folder = tempfile::tempdir().unwrap();
    generate(folder.path(), &[Op::BitwiseNot]);
    let executor = |run| Backend::executor(Arc::new(Fixed(run)));
    let function = |run: fn() -> Result<Response>| Backend::function("mine", move |_, _, _| run());
    for (backend, words) in [
        (executor(|| Err(Error::Unsupported("nothing".into()))), "proves nothing"),
        (executor(|| Ok(Vec::new())), "wrong outputs: they number 0, not 1"),
        (executor(|| Ok(vec![ints(DType::Int48, &[7], &[0; 7])])), "wrong outputs"),
        (executor(|| resume_unwind(Box::new("out of bounds"))), "out of bounds"),
        (function(|| resume_unwind(Box::new(()))), "the back end panicked"),
        (function(|| Err(Error::Format("unreadable".into()))), "could not run the graph"),
    ] {
        let report = test_job(folder.path()).run(&backend, &Options::default()).unwrap();
        let problems: Vec<String> = report.problems().collect();
        assert_eq!(json!(report)["passed"], 0, "{words}");
        assert!(problems.iter().any(|text| text.contains(words)), "{words}: {problems:?}");
        let is_misleading =
            |text: &String| text.contains("broken test") || text.contains("--executor");
        assert!(!problems.iter().any(is_misleading), "{problems:?}");
    }
}
