//! Fuzzing campaigns.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::Backend;
use crate::error::Result;
use crate::exec::{Options, affordable_threads, cores};
use crate::fuzz::{Budget, CampaignReport, Event, Folder, Fuzzer};
use crate::generate::{GenerateJob, TestSequence};
use crate::suite::Judge;

/// Begins a campaign, or goes on with one. The fields are the flags of `tosa-oracle fuzz`.
#[derive(Default)]
pub struct FuzzJob {
    /// Its seed, version, selection and settings for graphs choose the tests.
    pub tests: GenerateJob,
    pub time: Option<Duration>,
    pub count: Option<u64>,
    pub jobs: Option<usize>,
    pub judge: Option<Judge>,
}

/// What a campaign has found. It is serialised as `--json` prints it.
#[derive(serde::Serialize)]
#[serde(transparent)]
pub struct FuzzReport(pub(crate) CampaignReport);

impl FuzzJob {
    /// Begins a campaign in `folder`, or goes on with the one that is there.
    pub fn run(&self, folder: &Path, backend: &Backend, options: &Options) -> Result<FuzzReport> {
        self.run_showing(folder, backend, options, &|_| ())
    }

    pub(crate) fn run_showing(
        &self,
        folder: &Path,
        backend: &Backend,
        options: &Options,
        on_event: &(dyn Fn(Event) + Sync),
    ) -> Result<FuzzReport> {
        let (interrupt, stop) = (options.interrupt.clone().unwrap_or_default(), Arc::default());
        let options = Options { interrupt: Some(Arc::clone(&stop)), ..options.clone() };
        // The tests are small, so each is judged on one thread.
        let harness = backend.harness(self.judge, 1, &options)?;
        let implementation = &harness.implementation;
        let fuzzer = Fuzzer {
            harness: &harness,
            stop: &stop,
            interrupt: &interrupt,
            tests: &TestSequence::new(&self.tests, implementation.is_transform()),
            budget: Budget { time: self.time, tests: self.count },
            jobs: self.jobs.map_or_else(cores, affordable_threads).max(1),
            syntax: implementation.syntax().unwrap_or(backend.syntax),
            on_event,
        };
        fuzzer.run(Folder::open(folder, &implementation.label())?).map(FuzzReport)
    }
}

impl FuzzReport {
    /// Adds the campaigns in `sources` to the one in `folder`, which need not exist yet.
    pub fn merge(folder: &Path, sources: &[PathBuf]) -> Result<Self> {
        Folder::merge(folder, sources).map(Self)
    }

    pub fn summary(&self) -> String {
        self.0.summary()
    }
}
