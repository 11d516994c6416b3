//! What a user chooses of how graphs are run: the commands' flags, and Python's keywords.

use std::sync::Arc;

use super::parse_size;
use crate::error::{Error, Result};
use crate::exec::{Cpu, Executor, Limits, OpenCl, Options, Reference};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum ExecutorName {
    /// Each operator as the specification writes it
    Reference,
    /// The reference's bits, vectorised and threaded
    #[default]
    Cpu,
    /// The whole graph on an OpenCL device
    Opencl,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Execution")]
pub struct Execution {
    /// What runs the graph
    #[arg(long, env = "TOSA_ORACLE_EXECUTOR", value_enum, default_value_t, ignore_case = true)]
    pub executor: ExecutorName,
    /// Threads of the cpu executor [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// The opencl executor's device: its number in `devices`, or part of its name [default: the first GPU]
    #[arg(long, env = "TOSA_ORACLE_DEVICE")]
    pub device: Option<String>,
    /// Have the opencl executor compare every node with the reference
    #[arg(long)]
    pub check: bool,
    /// The most memory for a run's tensors and working space, such as 512M or 64G [default: 16G, or
    /// three quarters of what the process may have]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub max_memory: Option<u64>,
    /// The most loop iterations and branches in one run
    #[arg(long, value_name = "N", default_value_t = Limits::default().iterations)]
    pub max_iterations: u64,
}

impl Execution {
    /// With 0, one for each core.
    pub fn threads(&self) -> usize {
        self.threads.map_or(0, usize::from)
    }

    /// Options whose `cpu` executor has `threads` threads, where 0 stands for one for each core.
    pub fn options(&self, threads: usize) -> Result<Options> {
        let executor: Arc<dyn Executor> = match self.executor {
            ExecutorName::Opencl => {
                let opencl = self.device.as_deref().map_or_else(OpenCl::new, OpenCl::on_device)?;
                Arc::new(opencl.with_check(self.check))
            }
            _ if self.check => return Err(Error::Input("--check needs --executor opencl".into())),
            ExecutorName::Reference => Arc::new(Reference),
            ExecutorName::Cpu => Arc::new(Cpu::new(threads)),
        };
        let memory = self.max_memory.unwrap_or(Limits::default().memory);
        let limits = Limits { memory, iterations: self.max_iterations };
        Ok(Options { executor, limits, ..Options::default() })
    }
}
