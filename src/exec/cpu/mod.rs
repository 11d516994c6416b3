//! The `cpu` executor: packed, vectorised, threaded kernels that match the reference bit for bit.
//!
//! [`grouping`] groups a block's nodes. In a group, a producer ([`product`], [`pool`], [`resize`])
//! fills small tiles, and a [`chain`] of elementwise nodes finishes each while it is in the cache.
//! Other kernels, such as [`copy`] and [`search`], run alone, and a node without one is left to its
//! `eval`. The steps of an attention layer are run together, in [`bands`] of rows.
//!
//! Kernels report no faults: if a rule is or may be broken, the kernel returns `None`, and the nodes
//! are run by `eval` instead.
#![allow(unsafe_code, reason = "vector instructions, and threads that share an output")]

mod bands;
mod bytewise;
mod chain;
mod context;
mod copy;
mod custom;
mod fft;
mod fold;
mod fuse;
mod gather;
mod grouping;
mod half;
mod lanes;
mod memory;
mod pool;
mod product;
mod ranges;
mod regions;
mod resize;
mod rows;
mod scatter;
mod scattered;
mod search;
mod simd;
mod sum;
mod threads;
mod transpose;

use std::fmt;
use std::sync::{Arc, OnceLock};

use self::context::{Kernel, Resources};
use self::simd::Isa;
use self::threads::Threads;
use super::schedule::fusion::Fusion;
use super::schedule::{Host, Schedule, rerun_unfused};
use super::{Executor, Plan, Program, Run};
use crate::error::{Error, Result};
use crate::tensor::Tensor;

/// The default executor. It gives the reference's bits and verdict, at any number of threads and
/// on every instruction set. Its clones share their threads.
#[derive(Clone)]
pub struct Cpu {
    threads: Arc<Threads>,
    instruction_set: Option<String>,
}

impl Cpu {
    /// An executor with this many threads, or with 0 one for each core.
    ///
    /// It uses the instruction set that `TOSA_ORACLE_ISA` names, or else the host's best.
    pub fn new(threads: usize) -> Self {
        Self { threads: Arc::new(Threads::new(threads)), instruction_set: None }
    }

    /// The instruction sets that this host has, the best last: `portable`, and some of `avx2`,
    /// `avx512` and `neon`.
    pub fn instruction_sets() -> Vec<&'static str> {
        Isa::available().into_iter().map(Isa::name).collect()
    }

    /// This executor with one of the [`instruction_sets`](Self::instruction_sets). With any other
    /// name, preparing a graph fails with [`Error::Input`].
    #[must_use]
    pub fn with_instruction_set(self, name: impl Into<String>) -> Self {
        Self { instruction_set: Some(name.into()), ..self }
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new(0)
    }
}

impl fmt::Debug for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cpu")
            .field("threads", &self.threads.count())
            .field("instruction_set", &self.instruction_set)
            .finish()
    }
}

impl Executor for Cpu {
    fn name(&self) -> &str {
        "cpu"
    }

    fn prepare(&self, program: &Arc<Program>) -> Result<Box<dyn Plan>> {
        let isa = Isa::choose(self.instruction_set.as_deref())?;
        let resources = Arc::new(Resources::new(isa, Arc::clone(&self.threads), program));
        let mut fused = fuse::schedule(program, &resources, Fusion::On);
        // A group keeps all its inputs alive until it runs, which can raise the peak.
        if fused.peak_bytes > resources.limit {
            fused = fuse::schedule(program, &resources, Fusion::Off);
        }
        let (program, in_order) = (Arc::clone(program), OnceLock::new());
        Ok(Box::new(CpuPlan { program, resources, fused, in_order }))
    }
}

/// The processor that runs the kernels.
fn host() -> Host<'static, Box<dyn Kernel>> {
    Host(Box::new(|kernel, step, frame, run| {
        let outputs = kernel.run(&frame.tensors(&step.inputs), run.interrupt);
        if run.interrupt.was_noticed() { Err(Error::Interrupted) } else { Ok(outputs) }
    }))
}

struct CpuPlan {
    program: Arc<Program>,
    resources: Arc<Resources>,
    fused: Schedule<Box<dyn Kernel>>,
    in_order: OnceLock<Schedule<Box<dyn Kernel>>>,
}

impl Plan for CpuPlan {
    fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
        let mut host = host();
        let needs_rerun = |error: &Error| match error {
            Error::Fault(_) => !self.fused.is_in_order(),
            // A step that was left to `eval` may lack room, where its nodes' own kernels do not.
            Error::Limit(_) => !self.fused.is_node_by_node(),
            _ => false,
        };
        let unfused = || fuse::schedule(&self.program, &self.resources, Fusion::Off);
        rerun_unfused(run, needs_rerun, |fusion, run| match fusion {
            Fusion::On => self.fused.run(&mut host, inputs, run),
            Fusion::Off => self.in_order.get_or_init(unfused).run(&mut host, inputs, run),
        })
    }
}
