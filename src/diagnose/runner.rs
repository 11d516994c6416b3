//! Runs of the implementation, which may take a minute each: counted, limited and cached.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use super::TestGraph;
use crate::backend::{Answer, Response};
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::suite::Implementation;

/// A response with more output bytes than this is not cached. Only small graphs are tried twice.
const MOST_CACHED_BYTES: usize = 64 << 20;

pub(crate) struct Runner<'a> {
    implementation: &'a dyn Implementation,
    /// The options for computing expected values. Their `interrupt` stops the implementation too.
    pub(super) options: Options,
    max_runs: usize,
    deadline: Option<Instant>,
    pub(super) runs: usize,
    /// How many of `max_runs` are held back for a later step.
    pub(super) reserved: usize,
    /// Whether a run was refused for lack of runs or time.
    pub(super) is_out_of_budget: bool,
    /// Whether the reproducer is to tell its fault from others. Shrinking then takes a few more runs.
    pub(super) is_for_grouping: bool,
    cache: HashMap<u64, Response>,
    on_run: &'a dyn Fn(usize, &str),
}

impl<'a> Runner<'a> {
    /// `on_run` is told the number and the purpose of each run as it starts.
    pub fn new(
        implementation: &'a dyn Implementation,
        options: Options,
        max_runs: usize,
        deadline: Option<Instant>,
        on_run: &'a dyn Fn(usize, &str),
    ) -> Self {
        Self {
            implementation,
            options,
            max_runs,
            deadline,
            runs: 0,
            reserved: 0,
            is_out_of_budget: false,
            is_for_grouping: false,
            cache: HashMap::new(),
            on_run,
        }
    }

    /// The implementation's response to a test, from the cache if it has run the same one before.
    ///
    /// # Errors
    /// [`Error::Limit`] once the budget is spent, [`Error::Interrupted`], or a failure of our own.
    pub(super) fn run(&mut self, test: &TestGraph, purpose: &str) -> Result<Response> {
        let mut hasher = DefaultHasher::new();
        test.graph.to_bytes()?.hash(&mut hasher);
        test.inputs.iter().for_each(|input| input.bytes().hash(&mut hasher));
        let key = hasher.finish();
        if let Some(response) = self.cache.get(&key) {
            return Ok(response.clone());
        }
        let response = self.run_afresh(test, purpose)?;
        if response.outputs.iter().map(|output| output.bytes().len()).sum::<usize>()
            <= MOST_CACHED_BYTES
        {
            self.cache.insert(key, response.clone());
        }
        Ok(response)
    }

    pub(super) fn run_afresh(&mut self, test: &TestGraph, purpose: &str) -> Result<Response> {
        self.options.check_interrupt()?;
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() > deadline);
        if is_late || self.runs + self.reserved >= self.max_runs {
            self.is_out_of_budget = true;
            let budget = if is_late { "time".into() } else { format!("{} runs", self.max_runs) };
            return Err(Error::Limit(format!("the budget of {budget} is spent")));
        }
        self.runs += 1;
        (self.on_run)(self.runs, purpose);
        let response = self.implementation.run_graph(test, &self.options);
        // The signal that interrupts us may also have killed the back end.
        self.options.check_interrupt().and(response)
    }

    pub(super) fn is_compile_only(&self) -> bool {
        self.implementation.is_compile_only()
    }

    /// Whether the implementation can run any graph at all.
    pub(super) fn runs_anything(&mut self) -> Result<bool> {
        for probe in crate::suite::probes() {
            if self.run(&probe, "a trivial graph")?.answer == Answer::Valid {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
