//! Reading a broadcast operand into a tile that ignores the result's rows.
//!
//! A tile of rows would be mostly padding if the last axis were short, as in `[N, 3] + [1, 3]`. The
//! result is then taken as one long row, and each lane finds its own element of the operand.

use std::ops::Range;

use bytemuck::cast_slice_mut;

use crate::exec::cpu::lanes::Reader;
use crate::exec::cpu::scattered::by_rows;
use crate::exec::cpu::simd::{Isa, MAX_LANES};

/// Adjacent axes of the result, with the operand's stride along them: 0 where it is broadcast.
#[derive(Clone, Copy)]
struct Axes {
    size: usize,
    stride: usize,
}

/// The result's axes from the innermost out, joined where they can be. There are at least two.
#[derive(Clone)]
pub(super) struct Spread(Vec<Axes>);

impl Spread {
    pub fn new(operand: &[usize], result: &[usize]) -> Self {
        let (mut all, mut step) = (Vec::<Axes>::new(), 1);
        for (&own, &size) in operand.iter().zip(result).rev().filter(|(_, size)| **size > 1) {
            let stride = if own == 1 { 0 } else { step };
            match all.last_mut().filter(|inner| (inner.stride == 0) == (stride == 0)) {
                Some(inner) => inner.size *= size,
                None => all.push(Axes { size, stride }),
            }
            step *= own;
        }
        all.resize(all.len().max(2), Axes { size: 1, stride: 0 });
        Self(all)
    }

    /// The operand's offset for an element of the result.
    fn offset(&self, mut element: usize) -> usize {
        self.0.iter().fold(0, |offset, axes| {
            let position = element % axes.size;
            element /= axes.size;
            offset + position * axes.stride
        })
    }

    /// Writes the operand's values for these elements of the result to the start of `to`.
    pub fn read(&self, isa: Isa, reader: &Reader, elements: Range<usize>, to: &mut [u8]) {
        let (inner, outer, width) = (self.0[0], self.0[1], reader.lane().width());
        if inner.size >= MAX_LANES {
            for (line, part) in by_rows(elements.clone(), inner.size) {
                let first = line * inner.size + part.start;
                let to = &mut to[(first - elements.start) * width..][..part.len() * width];
                let len = if inner.stride == 0 { 1 } else { part.len() };
                reader.read_run(isa, self.offset(first), len, to);
                if inner.stride == 0 {
                    (if width == 4 { repeat_first::<u32> } else { repeat_first::<u64> })(to);
                }
            }
            return;
        }
        // The offsets of whole lines, a column at a time, since the lines are so short.
        let lines = elements.start / inner.size..elements.end.div_ceil(inner.size);
        let mut offsets = vec![0; lines.len() * inner.size];
        for (plane, part) in by_rows(lines.clone(), outer.size) {
            let first = plane * outer.size + part.start;
            let offsets = &mut offsets[(first - lines.start) * inner.size..];
            let start = self.offset(first * inner.size);
            for column in 0..inner.size {
                for line in 0..part.len() {
                    offsets[line * inner.size + column] =
                        start + line * outer.stride + column * inner.stride;
                }
            }
        }
        reader.gather(isa, 0, &offsets[elements.start % inner.size..][..elements.len()], to);
    }
}

fn repeat_first<T: bytemuck::Pod>(lanes: &mut [u8]) {
    let lanes: &mut [T] = cast_slice_mut(lanes);
    lanes.fill(lanes[0]);
}
