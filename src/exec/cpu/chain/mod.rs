//! Elementwise nodes that are run together, a tile at a time.
//!
//! A tensor is seen as rows of its last axis. A tile is some columns of some rows, small enough
//! that the values between the nodes never leave the first-level cache. The commonest nodes share
//! a [`sweep`] over the tile, and each other node has passes of its own. Every node rounds just
//! where the graph does.

mod build;
mod cast;
mod code;
mod compile;
mod elementwise;
mod ending;
mod estimates;
#[cfg(target_arch = "x86_64")]
mod exp;
mod integer;
mod load;
mod logic;
pub(super) mod operation;
mod rescale;
mod scaling;
mod spread;
mod sweep;
mod table;
mod terms;
mod transcendental;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use self::code::Code;
use self::compile::{Instruction, Program};
pub(super) use self::elementwise::ElementwiseNode;
use self::ending::Ending;
pub(super) use self::ending::OutputRows;
pub(super) use self::rescale::left_shift;
use self::sweep::{BLOCK_ROWS, Sweep};
use super::context::{Kernel, Resources};
use super::lanes::{self, Rows};
use super::memory::{AlignedBytes, Disjoint};
use super::simd::MAX_LANES;
use crate::exec::interrupt::Interrupt;
use crate::tensor::{DType, Tensor, element_count};

/// The most lanes in a tile: 30 rows of 64.
pub(super) const TILE_LANES: usize = 1920;
pub(super) const TILE_ROWS: usize = TILE_LANES / MAX_LANES;
/// Room for a tile of the widest lanes.
pub(super) const TILE_BYTES: usize = 8 * TILE_LANES;

/// How many of the registers may stand for a part of an input, in place of a copy of it.
const BORROWING_REGISTERS: usize = 8;

pub(super) fn rows_and_columns(shape: &[usize]) -> (usize, usize) {
    shape.split_last().map_or((1, 1), |(&columns, outer)| (element_count(outer), columns))
}

/// A part of the output. Its values are held row after row, each padded to [`Tile::pitch`].
#[derive(Clone, Copy)]
pub(super) struct Tile<'a> {
    pub rows: &'a [usize],
    /// The first column, a multiple of [`MAX_LANES`].
    pub column: usize,
    pub columns: usize,
}

impl Tile<'_> {
    #[inline]
    pub fn pitch(&self) -> usize {
        self.columns.next_multiple_of(MAX_LANES)
    }

    #[inline]
    pub fn lanes(&self) -> usize {
        self.rows.len() * self.pitch()
    }

    /// Each row's lanes, without its padding.
    pub fn row_lanes(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (pitch, columns) = (self.pitch(), self.columns);
        (0..self.rows.len()).map(move |row| row * pitch..row * pitch + columns)
    }

    /// Calls `f` with the tile's rows in a tensor, where `start` gives each one's first offset.
    #[inline]
    pub fn in_tensor(&self, start: impl Fn(usize) -> usize, f: impl FnOnce(Rows)) {
        let mut starts = [0; TILE_ROWS];
        let starts = &mut starts[..self.rows.len()];
        starts.iter_mut().zip(self.rows).for_each(|(offset, &row)| *offset = start(row));
        f(Rows { starts, len: self.columns, pitch: self.pitch() });
    }
}

/// A node that is not elementwise, and whose output can start a chain.
pub(super) trait Producer: Send + Sync {
    /// Emits each output element once, or returns `None`. `inputs` starts with the node's own.
    fn run(&self, inputs: &[&Tensor], sink: &Sink) -> Option<()>;

    /// The length of the rows that tiles are taken from. Elementwise nodes can be fused after this
    /// node only if those rows are the output's last axis.
    fn columns(&self) -> usize;

    /// As for a [`Kernel`].
    fn working_bytes(&self) -> u64 {
        0
    }
}

/// The kernel of a group of nodes.
pub(super) struct Chain {
    resources: Arc<Resources>,
    producer: Option<Box<dyn Producer>>,
    program: Program,
    /// The same, if a producer can apply it without a tile.
    ending: Option<Ending>,
    dtype: DType,
    shape: Vec<usize>,
    /// The length of a row: the last axis or, where nothing depends on position, the whole tensor.
    columns: usize,
}

impl Kernel for Chain {
    fn run(&self, inputs: &[&Tensor], interrupt: &Interrupt) -> Option<Vec<Tensor>> {
        let mut output =
            self.resources.memory.block(element_count(&self.shape) * self.dtype.width());
        let is_broken = AtomicBool::new(false);
        let bytes = inputs.iter().map(|input| input.bytes()).collect();
        let shared = Disjoint::new(&mut output);
        let sink = Sink { chain: self, inputs, bytes, interrupt, output: shared, is_broken };
        match &self.producer {
            Some(producer) => producer.run(inputs, &sink)?,
            None => self.emit_all(&sink),
        }
        let is_broken = sink.is_broken.into_inner();
        (!is_broken).then(|| vec![output.into_tensor(self.dtype, &self.shape)])
    }

    fn working_bytes(&self) -> u64 {
        self.producer.as_ref().map_or(0, |producer| producer.working_bytes())
    }
}

impl Chain {
    /// Covers the output with tiles, where there is no producer to do so.
    fn emit_all(&self, sink: &Sink) {
        let rows = element_count(&self.shape) / self.columns;
        let width = self.columns.next_multiple_of(MAX_LANES).min(TILE_LANES);
        let (height, across) = (TILE_LANES / width, self.columns.div_ceil(width));
        // A sweep takes whole blocks of rows, or else goes along the rows of a low tile.
        let height = if height < BLOCK_ROWS { height.min(4) } else { height - height % BLOCK_ROWS };
        let work = sink.work(rows * across * width);
        self.resources.threads.for_each_until(
            sink.interrupt,
            rows.div_ceil(height) * across,
            work,
            &|task| {
                let (first, column) = (task / across * height, task % across * width);
                let mut numbers = [0; TILE_ROWS];
                let numbers = &mut numbers[..height.min(rows - first)];
                numbers.iter_mut().zip(first..).for_each(|(number, row)| *number = row);
                let tile =
                    Tile { rows: numbers, column, columns: width.min(self.columns - column) };
                // SAFETY: each task has rows and columns of its own.
                unsafe { sink.emit(&tile, &mut |_, _| true) };
            },
        );
    }
}

/// Runs tiles through a chain's instructions, and stores them in its output.
pub(super) struct Sink<'a> {
    chain: &'a Chain,
    inputs: &'a [&'a Tensor],
    /// Those of each input.
    bytes: Vec<&'a [u8]>,
    pub interrupt: &'a Interrupt<'a>,
    output: Disjoint<'a>,
    is_broken: AtomicBool,
}

/// Writes a tile's values, with two spare registers, and tells whether every rule held.
pub(super) type Fill<'a> = dyn FnMut(&mut AlignedBytes, [&mut AlignedBytes; 2]) -> bool + 'a;

thread_local! {
    static REGISTERS: RefCell<Vec<AlignedBytes>> = const { RefCell::new(Vec::new()) };
}

/// Calls `f` with this thread's registers, of which there are at least `count`.
pub(super) fn with_registers<R>(count: usize, f: impl FnOnce(&mut [AlignedBytes]) -> R) -> R {
    REGISTERS.with_borrow_mut(|registers| {
        registers.resize_with(count.max(registers.len()), || AlignedBytes::zeroed(TILE_BYTES));
        f(registers)
    })
}

impl Sink<'_> {
    /// About how many vector instructions the chain takes for this many lanes.
    pub fn work(&self, lanes: usize) -> usize {
        lanes / MAX_LANES * (self.chain.program.cost + 4)
    }

    /// Whether the producer may use [`output_rows`](Self::output_rows) in place of tiles.
    pub fn has_ending(&self) -> bool {
        self.chain.ending.is_some()
    }

    /// The rows of the output that start at these offsets.
    pub fn output_rows<'a>(&'a self, starts: &'a [usize]) -> OutputRows<'a> {
        let ending = self.chain.ending.as_ref().expect("the chain is an ending");
        OutputRows::new(ending, &self.bytes, &self.output, starts, self.chain.columns)
    }

    /// Has `fill` write a tile's first register, runs the chain on it, and stores the result.
    ///
    /// # Safety
    /// No other thread may be emitting any element of this tile.
    pub unsafe fn emit(&self, tile: &Tile, fill: &mut Fill) {
        let (chain, width) = (self.chain, self.chain.dtype.width());
        // A single sweep writes the output at once, so nothing would hide the wait.
        let is_written_late = chain.producer.is_some() || chain.program.has_passes;
        for row in if is_written_late { tile.rows } else { &[] } {
            self.output.prefetch((row * chain.columns + tile.column) * width, tile.columns * width);
        }
        with_registers(chain.program.registers.max(3), |registers| {
            let [first, second, third, ..] = &mut registers[..] else { unreachable!() };
            // SAFETY: the caller has exclusive access to the tile.
            if !(fill(first, [second, third]) && unsafe { self.finish(tile, registers) }) {
                self.is_broken.store(true, Ordering::Relaxed);
            }
        });
    }

    /// Runs the instructions and stores their result, unless a rule is broken.
    ///
    /// # Safety
    /// As for [`emit`](Self::emit).
    unsafe fn finish(&self, tile: &Tile, registers: &mut [AlignedBytes]) -> bool {
        let Chain { ref resources, ref program, dtype, columns: row_len, .. } = *self.chain;
        let mut borrowed: [Option<&[u8]>; BORROWING_REGISTERS] = [None; _];
        for instruction in &program.instructions {
            let holds = match instruction {
                Instruction::Load { load, to } => {
                    let place = borrowed.get_mut(*to).map(|place| {
                        *place = load.in_place(self.inputs, tile);
                        *place
                    });
                    if place.flatten().is_none() {
                        load.run(resources.isa, self.inputs, tile, &mut registers[*to]);
                    }
                    true
                }
                Instruction::Pass { operation, operands, to } => {
                    let (before, rest) = registers.split_at_mut(*to);
                    let (result, after) = rest.split_first_mut().expect("the register exists");
                    let mut lanes: [&[u8]; 3] = [&[]; 3];
                    for (lanes, &r) in lanes.iter_mut().zip(operands) {
                        let own = if r < *to { &before[r] } else { &after[r - to - 1] };
                        *lanes = borrowed.get(r).copied().flatten().unwrap_or(own);
                    }
                    borrowed.get_mut(*to).map(Option::take);
                    operation(tile, &lanes[..operands.len()], result)
                }
                Instruction::Sweep(codes) => {
                    for code in codes {
                        if let Code::Keep(to) = code {
                            borrowed.get_mut(*to).map(Option::take);
                        }
                    }
                    let (inputs, output) = (&self.bytes[..], &self.output);
                    let mut sweep = Sweep { codes, tile, row_len, inputs, registers, output };
                    // SAFETY: the caller has exclusive access to the tile.
                    unsafe { sweep.run(resources.isa) }
                }
            };
            if !holds {
                return false;
            }
        }
        if let Some(register) = program.result {
            let result = borrowed.get(register).copied().flatten().unwrap_or(&registers[register]);
            tile.in_tensor(
                |row| row * row_len + tile.column,
                // SAFETY: the caller has exclusive access to the tile.
                |rows| unsafe { lanes::write(resources.isa, dtype, result, rows, &self.output) },
            );
        }
        true
    }
}
