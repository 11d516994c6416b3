//! Writing a suite.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::error::{Error, Result};
use crate::exec::{Options, Reference};
use crate::generate::{Contents, GenerateJob, GraphSettings, TestGraph};
use crate::ops::Version;
use crate::suite::TestCase;

const MAX_GRAPHS: usize = 1_000_000;

/// What was written.
pub struct Generated {
    pub tests: usize,
    /// How many have a test, of how many.
    pub type_rows: (usize, usize),
    pub rules: (usize, usize),
}

/// The tests of the operators, unless one of the flags for another kind is given.
pub fn contents(graphs: Option<usize>, unpredictable: bool, strict: bool) -> Result<Contents> {
    match (graphs, unpredictable, strict) {
        (None, false, false) => Ok(Contents::Operators),
        (Some(count), false, false) => Ok(Contents::Graphs(count)),
        (None, true, false) => Ok(Contents::Unpredictable),
        (None, false, true) => Ok(Contents::Strict),
        _ => Err(Error::Input("graphs, unpredictable and strict exclude each other".into())),
    }
}

impl GenerateJob {
    /// Writes the suite into `folder`, and gives the number of its tests.
    ///
    /// # Errors
    /// [`Error::Input`] if no test is selected or a file is in the way, or [`Error::Io`].
    pub fn run(&self, folder: impl AsRef<Path>) -> Result<usize> {
        Ok(generate(self, folder.as_ref(), Arc::default(), &|_| ())?.tests)
    }
}

/// `on_progress` is told how many tests there may be in all, each time that one is done.
pub fn generate(
    job: &GenerateJob,
    folder: &Path,
    interrupt: Arc<AtomicBool>,
    on_progress: &(dyn Fn(usize) + Sync),
) -> Result<Generated> {
    if ![Version::V1_0, Version::V1_1].contains(&job.version) {
        return Err(Error::Input(format!("there are no suites for TOSA {}", job.version)));
    }
    if matches!(job.contents, Contents::Graphs(count) if count > MAX_GRAPHS) {
        return Err(Error::Input(format!("a suite has at most {MAX_GRAPHS} random graphs")));
    }
    if job.graphs != GraphSettings::default() && !matches!(job.contents, Contents::Graphs(_)) {
        return Err(Error::Input(
            "patterns and numbers of nodes are for random graphs: give --graphs".into(),
        ));
    }
    if job.like.is_some() && job.contents != Contents::Operators {
        return Err(Error::Input("a suite like a network has no other kind of test".into()));
    }
    let options =
        Options { interrupt: Some(interrupt), ..Options::default().with_executor(Reference) };
    // The global pool would have no threads in a forked process.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(job.threads).build();
    let pool = pool.map_err(|error| Error::Executor(format!("no threads: {error}")))?;
    let network =
        job.like.as_deref().map(|path| load_network(path, job.seed, &options)).transpose()?;
    let (tests, coverage) =
        pool.install(|| job.write(folder, network.as_ref(), &options, on_progress))?;
    Ok(Generated { tests, type_rows: coverage.type_row_counts(), rules: coverage.rule_counts() })
}

/// A test with its own inputs, or a bare graph with random ones.
fn load_network(path: &Path, seed: u64, options: &Options) -> Result<TestGraph> {
    let mut case = TestCase::open(path)?;
    case.random_seed = case.descriptor_path.is_none().then_some(seed);
    case.load(case.read_graph()?, options)
}
