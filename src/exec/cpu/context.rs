//! What a kernel is made from, and what it runs on.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::lanes::Lane;
use super::memory::{AlignedBytes, Recycler};
use super::product::Packing;
use super::ranges::ValueRange;
use super::simd::Isa;
use super::threads::Threads;
use crate::exec::Program;
use crate::exec::interrupt::Interrupt;
use crate::graph::{Block, GraphNode, ValueId};
use crate::ops::Mode;
use crate::ops::spec::Operands;
use crate::tensor::{DType, Tensor};

/// The most bytes of packed weights and folded constants that a plan keeps between runs.
const MOST_KEPT: usize = 1 << 30;

/// A faster way to the outputs that `eval` gives for one node or several.
pub(super) trait Kernel: Send + Sync {
    /// The step's outputs, or `None` to have its nodes evaluated instead.
    fn run(&self, inputs: &[&Tensor], interrupt: &Interrupt) -> Option<Vec<Tensor>>;

    /// The most bytes that it takes besides the step's inputs and outputs.
    fn working_bytes(&self) -> u64 {
        0
    }
}

/// What all the kernels of a plan share.
pub(super) struct Resources {
    pub isa: Isa,
    pub threads: Arc<Threads>,
    pub memory: Arc<Recycler>,
    /// What the memory limit leaves for tensors and working space.
    pub limit: u64,
    /// What it leaves for working space even when the most tensors are alive.
    pub spare: u64,
    keepable: AtomicUsize,
    pub packed_weights: Mutex<HashMap<Packing, Arc<AlignedBytes>>>,
    /// Whether the graph is one band of a larger one.
    pub is_band: bool,
}

impl Resources {
    /// Of the memory that the program's tensors leave free, an eighth may go to data that is kept
    /// between runs, and another eighth to idle buffers.
    pub fn new(isa: Isa, threads: Arc<Threads>, program: &Program) -> Self {
        let (mode, limit) = (program.options().mode, program.options().limits.memory as usize);
        let free = limit.saturating_sub(program.graph().peak_bytes(mode));
        let share = free / 8;
        let kept = share.min(MOST_KEPT);
        let [limit, spare] = [limit, free].map(|bytes| (bytes - share - kept) as u64);
        let (memory, keepable) = (Recycler::new(share), kept.into());
        Self {
            isa,
            threads,
            memory,
            limit,
            spare,
            keepable,
            packed_weights: Mutex::default(),
            is_band: false,
        }
    }

    /// Those for the graph of a band, which one thread runs and which keeps nothing between runs.
    pub fn for_bands(&self) -> Arc<Self> {
        let (threads, memory) = (Arc::new(Threads::new(1)), Arc::clone(&self.memory));
        Arc::new(Self {
            threads,
            memory,
            keepable: 0.into(),
            packed_weights: Mutex::default(),
            is_band: true,
            ..*self
        })
    }

    /// Whether `bytes` more may be kept between runs. If so, they are counted.
    pub fn may_keep(&self, bytes: usize) -> bool {
        let take = |left: usize| left.checked_sub(bytes);
        self.keepable.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).is_ok()
    }
}

/// A block for whose nodes kernels are being made.
pub(super) struct KernelContext<'a> {
    pub program: &'a Arc<Program>,
    pub resources: &'a Arc<Resources>,
    /// The block's position in the graph.
    pub position: usize,
    pub block: &'a Block,
    /// For each value, its elements if they were computed from constants alone.
    pub folded: Vec<Option<Tensor>>,
    /// For each value, its range if that is narrower than its type's.
    pub ranges: Vec<Option<ValueRange>>,
}

impl<'a> KernelContext<'a> {
    pub fn mode(&self) -> Mode {
        self.program.options().mode
    }

    /// A node's operands as validation saw them. A parameter that has no value here was not
    /// checked. Only `eval` checks it then, so the node must not get a kernel.
    pub fn operands(&self, node: &'a GraphNode) -> Operands<'a> {
        self.program.operands(self.block, node)
    }

    pub fn shape(&self, id: ValueId) -> &'a [usize] {
        self.block[id].shape.as_static().expect("a program's shapes are known")
    }

    /// The type in which a value is computed.
    pub fn dtype(&self, id: ValueId) -> DType {
        self.mode().dtype(self.block[id].dtype)
    }

    pub fn lane(&self, id: ValueId) -> Option<Lane> {
        Lane::of(self.dtype(id))
    }

    /// A value's elements, if they are the same in every run.
    pub fn constant(&self, id: ValueId) -> Option<&Tensor> {
        self.block[id].constant().or(self.folded[id.index()].as_ref())
    }
}
