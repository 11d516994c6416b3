//! One pass over a tile that computes many nodes.
//!
//! A pass for each node would spend most of its time on loading and storing. A sweep instead takes
//! a few vectors at a time through a list of [`Code`]s, and keeps them in the processor's registers
//! from the first to the last. Only the commonest operators of networks have codes.
#![allow(clippy::needless_range_loop, reason = "indices that unroll keep vectors in registers")]

use bytemuck::Pod;

use super::code::{Arithmetic, Code, Element, Source};
use super::{TILE_BYTES, Tile};
use crate::exec::cpu::memory::{AlignedBytes, Disjoint};
use crate::exec::cpu::simd::{Isa, MAX_LANES, Simd, match_simd, unrolled};

/// A block has one or two vectors of each of this many rows, which share each channel's constants.
pub(super) const BLOCK_ROWS: usize = 6;
/// In a tile with fewer rows, a block is this many neighbouring vectors of one row.
pub(super) const LINE_VECTORS: usize = 8;

/// A window of [`MAX_LANES`] from this has ones in any number of its first lanes.
const ONES_THEN_ZEROS: [[i32; MAX_LANES]; 2] = [[-1; MAX_LANES], [0; MAX_LANES]];

/// What a sweep reads and writes.
pub(super) struct Sweep<'a> {
    pub codes: &'a [Code],
    pub tile: &'a Tile<'a>,
    /// The length of a row of the output.
    pub row_len: usize,
    pub inputs: &'a [&'a [u8]],
    pub registers: &'a mut [AlignedBytes],
    pub output: &'a Disjoint<'a>,
}

/// Where the vectors of a block lie.
#[derive(Clone, Copy)]
struct Block<const R: usize> {
    /// The rows in the tile, and the offsets of their starts in a register and in the output.
    rows: [usize; R],
    in_register: [usize; R],
    in_tensor: [usize; R],
    /// The offset in the output that follows the last element of those rows.
    end: usize,
    /// The first column in the tile.
    column: usize,
    /// The lanes of each vector that are no padding.
    len: usize,
}

impl Sweep<'_> {
    /// Tells whether every rule held.
    ///
    /// # Safety
    /// No other thread may be using the tile's elements of the output.
    pub unsafe fn run(&mut self, isa: Isa) -> bool {
        assert!(4 * self.tile.lanes() <= TILE_BYTES);
        // SAFETY: the caller's promise.
        match_simd!(isa, simd => unsafe { self.run_with(simd) })
    }

    /// # Safety
    /// As for [`run`](Self::run).
    unsafe fn run_with<S: Simd>(&mut self, s: S) -> bool {
        let (columns, line) = (self.tile.columns, LINE_VECTORS * S::LANES);
        let whole = columns - columns % S::LANES;
        macro_rules! blocks {
            ($rows:expr, $vectors:expr, $first:expr, $end:expr) => {
                s.enable(
                    #[inline(always)]
                    // SAFETY: the columns are the tile's, to which the caller has exclusive access.
                    || unsafe { self.blocks::<S, $rows, $vectors>(s, $first, $end) },
                )
            };
        }
        let (holds, done) = if self.tile.rows.len() < BLOCK_ROWS - 1 && whole >= line {
            (blocks!(1, LINE_VECTORS, 0, whole), whole)
        } else if const { S::STRIP_VECTORS == 4 } && whole >= 2 * S::LANES {
            let pairs = whole - whole % (2 * S::LANES);
            (blocks!(BLOCK_ROWS, 2, 0, pairs), pairs)
        } else {
            (true, 0)
        };
        holds && (done == columns || blocks!(BLOCK_ROWS, 1, done, columns))
    }

    /// Computes the columns from `first` to `end` in blocks of `R` rows by `V` vectors, and tells
    /// whether every rule held. Where too few rows or vectors are left for a block, it repeats
    /// some. No code writes what an earlier one reads, so that does no harm.
    ///
    /// # Safety
    /// As for [`run`](Self::run). The columns must be the tile's and, unless `V` is 1, be whole
    /// vectors and at least `V` of them.
    #[inline(always)]
    unsafe fn blocks<S: Simd, const R: usize, const V: usize>(
        &mut self,
        s: S,
        first: usize,
        end: usize,
    ) -> bool {
        let (tile, mut broken, mut row) = (*self.tile, s.splat(0), 0);
        // A vector on the stack aligns the frame. A register that is spilled across two lines of
        // the cache would take several times as long to come back.
        std::hint::black_box(&mut std::mem::MaybeUninit::<S::Vector>::uninit());
        while row < tile.rows.len() {
            let [rows, in_register, in_tensor] = [[0; R]; 3];
            let mut block =
                Block { rows, in_register, in_tensor, end: 0, column: 0, len: S::LANES };
            for r in 0..R {
                block.rows[r] = (row + r).min(tile.rows.len() - 1);
                block.in_register[r] = block.rows[r] * tile.pitch();
                block.in_tensor[r] = tile.rows[block.rows[r]] * self.row_len + tile.column;
                block.end = block.end.max(block.in_tensor[r] + tile.columns);
            }
            let mut column = first;
            while column < end {
                if V == 1 {
                    (block.column, block.len) = (column, S::LANES.min(end - column));
                } else {
                    block.column = column.min(end - V * S::LANES);
                }
                // SAFETY: the block is within the tile, to which the caller has exclusive access.
                let lanes = unsafe { self.compute::<S, R, V>(s, &block) };
                let is_used = s.load(&ONES_THEN_ZEROS.as_flattened()[MAX_LANES - block.len..]);
                broken = s.or(broken, s.and(lanes, is_used));
                column += V * S::LANES;
            }
            row += R;
        }
        let mut lanes = [0; MAX_LANES];
        s.store(&mut lanes, broken);
        lanes.iter().fold(0, |any, lane| any | lane) == 0
    }

    /// Runs the codes, and returns a vector that is not zero in the lanes that broke a rule.
    ///
    /// # Safety
    /// The block must be within the tile, and no other thread may be using it in the output.
    #[inline(always)]
    unsafe fn compute<S: Simd, const R: usize, const V: usize>(
        &mut self,
        s: S,
        block: &Block<R>,
    ) -> S::Vector {
        let (mut values, mut broken) = ([[s.splat(0); V]; R], s.splat(0));
        macro_rules! each {
            (|$x:ident $(, $y:ident in $others:ident)?| $result:expr) => {
                for r in 0..R {
                    for v in 0..V {
                        let ($x, $($y)?) = (values[r][v], $($others[r][v])?);
                        values[r][v] = $result;
                    }
                }
            };
        }
        let channel = self.tile.column + block.column;
        for code in self.codes {
            match code {
                // SAFETY: the caller's promise.
                Code::Read(source) => values = unsafe { self.read(s, source, block) },
                &Code::Keep(register) => {
                    let lanes = self.registers[register].as_mut_ptr().cast::<i32>();
                    let block = &Block { len: S::LANES, ..*block };
                    // SAFETY: a register has room for the tile with its padding.
                    unsafe { write(s, lanes, &block.in_register, block, values) };
                }
                &Code::Store(element) => {
                    if matches!(element, Element::F16 | Element::F32) {
                        each!(|x| s.canonical_f32(x));
                    }
                    if element == Element::F16 {
                        each!(|x| s.encode_fp16(x));
                    }
                    let (output, starts, end) = (self.output, &block.in_tensor, block.end);
                    // SAFETY: the output reaches `end`, and the caller has exclusive access.
                    unsafe {
                        match element {
                            Element::I8 => write(s, output.start::<i8>(end), starts, block, values),
                            Element::I16 | Element::F16 => {
                                write(s, output.start::<i16>(end), starts, block, values)
                            }
                            _ => write(s, output.start::<i32>(end), starts, block, values),
                        }
                    }
                }
                Code::StoreLookedUp(table) => {
                    let to = self.output.start::<i8>(block.end).wrapping_add(block.column);
                    unrolled!(for r in 0..R {
                        // SAFETY: likewise.
                        unsafe {
                            s.write_looked_up(
                                to.add(block.in_tensor[r]),
                                V * block.len,
                                values[r],
                                table,
                            )
                        };
                    });
                }
                Code::Combine(arithmetic, source) => {
                    // SAFETY: the caller's promise.
                    let others = unsafe { self.read::<S, R, V>(s, source, block) };
                    match arithmetic {
                        Arithmetic::Add => each!(|x, y in others| s.add(x, y)),
                        Arithmetic::Subtract => each!(|x, y in others| s.sub(x, y)),
                        Arithmetic::Multiply => each!(|x, y in others| s.mul_low(x, y)),
                        Arithmetic::CheckedAdd => each!(|x, y in others| {
                            broken = s.or(broken, overflow(s, x, y, s.add(x, y)));
                            s.add(x, y)
                        }),
                        Arithmetic::CheckedSubtract => each!(|x, y in others| {
                            broken = s.or(broken, overflow(s, s.sub(x, y), y, x));
                            s.sub(x, y)
                        }),
                        Arithmetic::AddFloats => each!(|x, y in others| s.add_f32(x, y)),
                        Arithmetic::SubtractFloats => each!(|x, y in others| s.sub_f32(x, y)),
                        Arithmetic::MultiplyFloats => each!(|x, y in others| s.mul_f32(x, y)),
                    }
                }
                &Code::RequireBits(bits) => each!(|x| {
                    let moved = s.add(x, s.splat(1 << (bits - 1)));
                    broken = s.or(broken, s.shift_right_unsigned(moved, s.splat(bits)));
                    x
                }),
                &Code::Shift { offset, left } => {
                    each!(|x| s.shift_left(s.add(x, s.splat(offset)), s.splat(left)));
                }
                &Code::Clamp { min, max } => each!(|x| s.min(s.max(x, s.splat(min)), s.splat(max))),
                Code::Scale(scaling) => scaling.apply(s, channel, &mut values),
                Code::ScaleFully(scaling) => {
                    broken = s.or(broken, scaling.apply_fully(s, channel, &mut values));
                }
                &Code::Bits { keep, flip } => {
                    each!(|x| s.xor(s.and(x, s.splat(keep)), s.splat(flip)))
                }
                Code::ToFloat => each!(|x| s.to_f32(x)),
                Code::RoundToFp16 => each!(|x| s.round_fp16(x)),
                Code::LookUp(table) => each!(|x| s.look_up(table, x)),
                &Code::ClampFloats { min, max } => each!(|x| s.clamp_f32(x, min, max)),
            }
        }
        broken
    }

    /// # Safety
    /// The block must be within the tile.
    #[inline(always)]
    unsafe fn read<S: Simd, const R: usize, const V: usize>(
        &self,
        s: S,
        source: &Source,
        block: &Block<R>,
    ) -> [[S::Vector; V]; R] {
        let tile = self.tile;
        let (input, element, starts, end) = match *source {
            Source::Constant(bits) => return [[s.splat(bits); V]; R],
            Source::Register(register) => {
                let (lanes, block) =
                    (&self.registers[register], &Block { len: S::LANES, ..*block });
                // SAFETY: a register has room for the tile with its padding.
                return unsafe { read(s, lanes.as_ptr().cast::<i32>(), &block.in_register, block) };
            }
            Source::RowValues(register) => {
                let lanes = self.registers[register].as_ptr().cast::<i32>();
                let mut values = [[s.splat(0); V]; R];
                for (values, &row) in values.iter_mut().zip(&block.rows) {
                    // SAFETY: a register has more lanes than a tile has rows.
                    *values = [s.splat(unsafe { lanes.add(row).read() }); V];
                }
                return values;
            }
            Source::Whole { input, element } => (input, element, block.in_tensor, block.end),
            Source::Row { input, element } => {
                (input, element, [tile.column; R], tile.column + tile.columns)
            }
        };
        let bytes = self.inputs[input];
        // SAFETY: the block is within the tile, and so before `end`.
        unsafe {
            match element {
                Element::I8 => read(s, bytes[..end].as_ptr().cast::<i8>(), &starts, block),
                Element::I16 => read(s, bytes[..2 * end].as_ptr().cast::<i16>(), &starts, block),
                Element::F16 => {
                    let mut values =
                        read(s, bytes[..2 * end].as_ptr().cast::<i16>(), &starts, block);
                    for value in values.as_flattened_mut() {
                        *value = s.decode_fp16(*value);
                    }
                    values
                }
                _ => read(s, bytes[..4 * end].as_ptr().cast::<i32>(), &starts, block),
            }
        }
    }
}

/// The block's vectors from elements in which its rows start at `starts`.
///
/// # Safety
/// They must be readable.
#[inline(always)]
unsafe fn read<S: Simd, T: Pod + Into<i32>, const R: usize, const V: usize>(
    s: S,
    from: *const T,
    starts: &[usize; R],
    block: &Block<R>,
) -> [[S::Vector; V]; R] {
    let mut values = [[s.splat(0); V]; R];
    for r in 0..R {
        for v in 0..V {
            // SAFETY: the caller's promise.
            values[r][v] = unsafe {
                s.read(from.add(block.column).add(starts[r]).add(v * S::LANES), block.len)
            };
        }
    }
    values
}

/// The reverse of [`read`].
///
/// # Safety
/// The elements must be writable.
#[inline(always)]
unsafe fn write<S: Simd, T: Pod, const R: usize, const V: usize>(
    s: S,
    to: *mut T,
    starts: &[usize; R],
    block: &Block<R>,
    values: [[S::Vector; V]; R],
) {
    for r in 0..R {
        // SAFETY: the caller's promise.
        unsafe { s.write_row(to.add(block.column).add(starts[r]), V * block.len, values[r]) };
    }
}

/// All ones where `a + b` wrapped to `sum`.
#[inline(always)]
fn overflow<S: Simd>(s: S, a: S::Vector, b: S::Vector, sum: S::Vector) -> S::Vector {
    s.shift_right(s.and(s.xor(a, sum), s.xor(b, sum)), s.splat(31))
}
