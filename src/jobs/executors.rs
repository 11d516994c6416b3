//! Making an executor from what a user chose.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::exec::{Cpu, Executor, OpenCl, Reference};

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

impl ExecutorName {
    /// `threads` is for `cpu`, where 0 stands for all cores. `device` and `check` are for `opencl`.
    pub fn executor(
        self,
        threads: usize,
        device: Option<&str>,
        check: bool,
    ) -> Result<Arc<dyn Executor>> {
        Ok(match self {
            Self::Opencl => {
                Arc::new(device.map_or_else(OpenCl::new, OpenCl::on_device)?.with_check(check))
            }
            _ if check => return Err(Error::Input("--check needs --executor opencl".into())),
            Self::Reference => Arc::new(Reference),
            Self::Cpu => Arc::new(Cpu::new(threads)),
        })
    }
}
