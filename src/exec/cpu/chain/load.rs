//! Reading a tile of a tensor that may be broadcast.

use bytemuck::{Pod, cast_slice_mut};

use super::Tile;
use super::code::{Element, Source};
use super::spread::Spread;
use crate::exec::cpu::lanes::{Lane, Reader, Rows};
use crate::exec::cpu::simd::{Isa, MAX_LANES, with_simd};
use crate::tensor::{Tensor, element_count};

/// A group of adjacent outer axes along which the operand is not broadcast.
#[derive(Clone)]
struct SharedAxes {
    /// The result's rows from one position along these axes to the next.
    rows: usize,
    size: usize,
    /// The operand's elements from one position to the next.
    stride: usize,
}

#[derive(Clone)]
enum Outer {
    /// The operand has every row, each of this many elements.
    All(usize),
    Some(Vec<SharedAxes>),
    /// The result is taken as one row.
    Flat(Spread),
}

#[derive(Clone)]
pub(super) struct Load {
    /// The position among the step's inputs.
    input: usize,
    lane: Lane,
    outer: Outer,
    /// Whether the operand is broadcast along the last axis, so that one element fills a row.
    repeats: bool,
    /// Whether such an element is copied to every lane of its row.
    fills_rows: bool,
}

impl Load {
    /// Whether the operand is broadcast, and no scalar, so that its element depends on the position.
    pub fn is_broadcast(operand: &[usize], result: &[usize]) -> bool {
        ![1, element_count(result)].contains(&element_count(operand))
    }

    /// The load of a broadcast operand into a result that is taken as one row.
    pub fn flat(input: usize, lane: Lane, operand: &[usize], result: &[usize]) -> Self {
        let outer = Outer::Flat(Spread::new(operand, result));
        Self { input, lane, outer, repeats: false, fills_rows: true }
    }

    pub fn new(input: usize, lane: Lane, operand: &[usize], result: &[usize]) -> Self {
        let (Some((&columns, outer)), Some((&result_columns, result_outer))) =
            (operand.split_last(), result.split_last())
        else {
            return Self { input, lane, outer: Outer::All(1), repeats: false, fills_rows: true };
        };
        let (mut kept, mut rows, mut stride) = (Vec::<SharedAxes>::new(), 1, columns);
        for (&size, &result_size) in outer.iter().zip(result_outer).rev() {
            match kept.last_mut() {
                _ if size == 1 => {}
                Some(last) if last.rows * last.size == rows => last.size *= size,
                _ => kept.push(SharedAxes { rows, size, stride }),
            }
            (rows, stride) = (rows * result_size, stride * size);
        }
        let outer = if outer == result_outer { Outer::All(columns) } else { Outer::Some(kept) };
        let repeats = columns != result_columns || element_count(operand) == 1;
        Self { input, lane, outer, repeats, fills_rows: true }
    }

    /// How a sweep reads the operand straight from its tensor, if it can.
    pub fn as_source(&self, element: Element) -> Option<Source> {
        match &self.outer {
            _ if self.repeats => None,
            Outer::All(_) => Some(Source::Whole { input: self.input, element }),
            Outer::Some(kept) if kept.is_empty() => {
                Some(Source::Row { input: self.input, element })
            }
            _ => None,
        }
    }

    /// For an operand that has one element for each row: the load that leaves those side by side.
    pub fn of_row_values(&self) -> Option<Self> {
        self.repeats.then(|| Self { fills_rows: false, ..self.clone() })
    }

    /// The tile's lanes within the tensor, if they lie there just as they would in a register.
    pub fn in_place<'a>(&self, inputs: &[&'a Tensor], tile: &Tile) -> Option<&'a [u8]> {
        let Outer::All(len) = self.outer else { return None };
        let are_adjacent = tile.rows.len() == 1
            || tile.columns == len && tile.rows.windows(2).all(|pair| pair[1] == pair[0] + 1);
        if self.repeats || tile.columns != tile.pitch() || !are_adjacent {
            return None;
        }
        let (start, width) = (tile.rows[0] * len + tile.column, self.lane.width());
        let bytes = Reader::new(inputs[self.input], self.lane, 0).in_place()?;
        Some(&bytes[start * width..][..tile.lanes() * width])
    }

    pub fn run(&self, isa: Isa, inputs: &[&Tensor], tile: &Tile, to: &mut [u8]) {
        let reader = Reader::new(inputs[self.input], self.lane, 0);
        let column = if self.repeats { 0 } else { tile.column };
        let read = |rows: Rows| {
            if !self.repeats {
                return reader.read(isa, rows, to);
            }
            reader.read(isa, Rows { len: 1, pitch: 1, ..rows }, to);
            if self.fills_rows {
                let spread = if self.lane.width() == 4 { spread::<u32> } else { spread::<u64> };
                spread(isa, tile, to);
            }
        };
        match &self.outer {
            Outer::All(len) => tile.in_tensor(|row| row * len + column, read),
            Outer::Flat(spread) => {
                spread.read(isa, &reader, column..column + tile.columns, to);
                to[tile.columns * self.lane.width()..tile.lanes() * self.lane.width()].fill(0);
            }
            Outer::Some(kept) => {
                let along =
                    |row: usize, axes: &SharedAxes| row / axes.rows % axes.size * axes.stride;
                tile.in_tensor(|row| kept.iter().fold(column, |sum, k| sum + along(row, k)), read);
            }
        }
    }
}

/// Broadcasts in place: lane `r` at the start of `lanes` fills row `r` of the tile.
fn spread<T: Pod>(isa: Isa, tile: &Tile, lanes: &mut [u8]) {
    let (lanes, rows, pitch): (&mut [T], _, _) =
        (cast_slice_mut(lanes), tile.rows.len(), tile.pitch());
    with_simd!(isa, _ => {
        for row in (0..rows).rev() {
            let group = [lanes[row]; MAX_LANES];
            for target in lanes[row * pitch..][..pitch].as_chunks_mut().0 {
                *target = group;
            }
        }
    });
}
