//! Diagnosing a device that is elsewhere: the exposed test that goes to it, and the outputs that
//! come back.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::diagnose::{Conclusion, Diagnosis, judge_dump};
use crate::error::{Error, Quoted, Result};
use crate::exec::Options;
use crate::format::DESCRIPTOR;
use crate::format::output::{Marker, Transaction};
use crate::generate::TestGraph;
use crate::graph::Graph;
use crate::suite::{TestCase, output_file};
use crate::tensor::Tensor;

pub(super) const EXPOSED: &str = "exposed";
/// How much older an output may be than a copy of the exposed test that came back with it. Copying
/// a folder stamps its files in any order.
const COPYING_TIME: Duration = Duration::from_secs(600);

/// Where the graph that is diagnosed came from, and its inputs.
pub struct Source<'a> {
    /// Its files are never replaced.
    pub case: Option<&'a TestCase>,
    /// By default, those of `case`.
    pub inputs: Option<Vec<Tensor>>,
}

impl Source<'_> {
    /// Writes the test with every tensor an output into `output`, and gives its folder and the number
    /// of its outputs. Those of an earlier test there are removed.
    pub fn expose(
        &self,
        graph: Graph,
        output: &Path,
        options: &Options,
    ) -> Result<(PathBuf, usize)> {
        let original = self.test_graph(self.validate(graph, options)?, options)?;
        let TestGraph { graph, inputs } = original.exposed(|_| true)?;
        let (folder, mut files) = (output.join(EXPOSED), self.transaction());
        TestCase::unstage(&mut files, &folder)?;
        TestCase::stage(&mut files, &folder, &graph, &inputs)?;
        files.commit()?;
        Ok((folder, graph.outputs().len()))
    }

    pub(super) fn validate(&self, graph: Graph, options: &Options) -> Result<Graph> {
        match self.case {
            Some(case) => Ok(case.validate(graph, &[], options)?.0),
            None => Ok(graph),
        }
    }

    fn inputs(&self, graph: &Graph, options: &Options) -> Result<Vec<Tensor>> {
        match (&self.inputs, self.case) {
            (None, Some(case)) => case.inputs(graph, options),
            (given, _) => Ok(given.clone().unwrap_or_default()),
        }
    }

    pub(super) fn test_graph(&self, graph: Graph, options: &Options) -> Result<TestGraph> {
        let inputs = self.inputs(&graph, options)?;
        TestGraph::resolved(graph, inputs, options)
    }

    pub(super) fn transaction(&self) -> Transaction {
        Transaction::protecting(self.case.into_iter().flat_map(TestCase::source_files))
    }
}

/// The outputs of an exposed test.
pub(super) struct Dump<'a> {
    /// Where the outputs are.
    pub outputs: &'a Path,
    /// Where [`Source::expose`] would have written the test, unless it has moved to the outputs.
    pub exposed: Option<PathBuf>,
}

impl Dump<'_> {
    /// Judges the outputs for `graph`, which is valid. The inputs are those that the exposed
    /// test carries and, only if that cannot be found, those of `source`.
    pub fn judge(&self, source: &Source, graph: Graph, options: &Options) -> Result<Diagnosis> {
        let places = [self.outputs].into_iter().chain(self.exposed.as_deref());
        let tests: Vec<&Path> = places.filter(|folder| folder.join(DESCRIPTOR).exists()).collect();
        let mut matching = Vec::new();
        for &folder in &tests {
            Marker::check_absent(&folder.join(DESCRIPTOR))?;
            matching
                .extend(original_of(folder, &graph, options)?.map(|original| (folder, original)));
        }
        let exposed_at = matching.iter().filter_map(|(folder, _)| self.earliest_time(folder)).max();
        let (original, note) = match (matching.into_iter().next(), tests.last()) {
            (Some((folder, original)), _) => {
                let folder = folder.display();
                let are_chosen =
                    source.inputs.is_some() || source.case.is_some_and(TestCase::has_given_inputs);
                if are_chosen && source.inputs(&graph, options)? != original.inputs {
                    return Err(Error::Input(format!(
                        "the test in {folder} was exposed with other inputs than those given now: leave them out, or give --expose again"
                    )));
                }
                (original, format!("The inputs are those of the exposed test in {folder}."))
            }
            (None, Some(folder)) => {
                let folder = folder.display();
                return Err(Error::Input(format!(
                    "the test in {folder} was not exposed from this graph: give --expose again"
                )));
            }
            (None, None) => {
                let note = format!(
                    "There is no exposed test in {}, so the outputs are taken to be for the inputs that were given now.",
                    self.exposed.as_deref().unwrap_or(self.outputs).display()
                );
                (source.test_graph(graph, options)?, note)
            }
        };
        let mut diagnosis = self.judge_files(&original, exposed_at, options)?;
        diagnosis.notes.push(note);
        Ok(diagnosis)
    }

    /// The earliest time at which an output of the exposed test in `folder` can have been written.
    fn earliest_time(&self, folder: &Path) -> Option<SystemTime> {
        let written = modified(&folder.join(DESCRIPTOR))?;
        let is_copy = Some(folder) != self.exposed.as_deref();
        written.checked_sub(if is_copy { COPYING_TIME } else { Duration::ZERO })
    }

    /// Judges those outputs that are there, and are no older than `exposed_at`.
    fn judge_files(
        &self,
        original: &TestGraph,
        exposed_at: Option<SystemTime>,
        options: &Options,
    ) -> Result<Diagnosis> {
        let (mut exposed, folder) = (original.exposed(|_| true)?, self.outputs.display());
        let names = exposed.graph.outputs().map(|value| value.name.clone());
        let mut files: Vec<_> = names.zip((0..).map(output_file)).collect();
        files.iter().try_for_each(|(_, file)| Marker::check_absent(&self.outputs.join(file)))?;
        let all = files.len();
        files.retain(|(_, file)| self.outputs.join(file).exists());
        let present = files.len();
        files.retain(|(_, file)| modified(&self.outputs.join(file)) >= exposed_at);
        let old = match present - files.len() {
            0 => None,
            count => Some(format!(
                "{count} of the outputs in {folder} are older than the exposed test, and do not count."
            )),
        };

        let is_missing = |name: &String| files.iter().all(|(present, _)| present != name);
        if let Some(value) = original.graph.outputs().find(|value| is_missing(&value.name)) {
            let lack = match files.len() {
                0 => format!(
                    "{folder} has none of the exposed test's outputs, such as {}",
                    output_file(0)
                ),
                _ => format!(
                    "{folder} lacks the file of the graph's own output {}",
                    Quoted(&value.name)
                ),
            };
            let was_not_run = files.is_empty() && self.outputs.join(DESCRIPTOR).exists();
            let why = old.or(was_not_run.then(|| format!("{lack}."))).ok_or(Error::Input(lack))?;
            let summary = format!("{why} Run the exposed test, and bring back its outputs.");
            return Ok(Diagnosis::new(Conclusion::Inconclusive, summary));
        }
        exposed.graph.set_outputs(files.iter().map(|(name, _)| name))?;
        let outputs = TestCase::read_outputs(&exposed.graph, &files, self.outputs)?;
        let mut diagnosis = judge_dump(original, &exposed, &outputs, options)?;
        if present < all {
            diagnosis
                .notes
                .push(format!("Only {present} of the {all} tensors were in the folder."));
        }
        diagnosis.notes.extend(old);
        Ok(diagnosis)
    }
}

/// `graph` with the inputs of the test in `folder`, if that test is its exposed form.
fn original_of(folder: &Path, graph: &Graph, options: &Options) -> Result<Option<TestGraph>> {
    let case = TestCase::open(folder)?;
    let stored = case.graph(options)?;
    let inputs = case.inputs(&stored, options)?;
    let original = match TestGraph::resolved(graph.clone(), inputs, options) {
        Err(Error::Input(_)) => return Ok(None),
        original => original?,
    };
    // Reading may put tensors in another order, so both graphs are compared as they are read back.
    let expected = Graph::from_bytes(original.exposed(|_| true)?.graph.to_bytes()?)?;
    Ok((expected.without_locations().to_bytes()? == stored.without_locations().to_bytes()?)
        .then_some(original))
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|metadata| metadata.modified()).ok()
}
