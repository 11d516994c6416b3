//! The `cpu` executor.

use std::sync::Arc;

use super::schedule::Schedule;
use super::{Executor, Plan, Program};
use crate::error::Result;

/// The default executor. It gives the reference's bits and verdict, at any number of threads.
#[derive(Clone, Debug, Default)]
pub struct Cpu {
    threads: usize,
}

impl Cpu {
    /// An executor with this many threads, or with 0 one for each core.
    pub fn new(threads: usize) -> Self {
        Self { threads }
    }
}

impl Executor for Cpu {
    fn name(&self) -> &str {
        "cpu"
    }

    fn prepare(&self, program: &Arc<Program>) -> Result<Box<dyn Plan>> {
        Ok(Box::new(Schedule::plain(program.graph())))
    }
}
