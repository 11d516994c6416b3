//! Reading elements that lie anywhere in a tensor into neighbouring lanes.

use std::ops::Range;

use super::lanes::Reader;
use super::simd::{Isa, MAX_LANES};

/// `count` runs of `len` neighbouring elements, which start `step` apart.
#[derive(Clone, Copy)]
pub(super) struct Runs {
    pub start: usize,
    pub count: usize,
    pub step: usize,
    pub len: usize,
}

impl Runs {
    pub fn one(start: usize, len: usize) -> Self {
        Self { start, count: 1, step: len, len }
    }

    fn ranges(self) -> impl Iterator<Item = Range<usize>> {
        let Self { start, count, step, len } =
            if self.step == self.len { Self::one(self.start, self.count * self.len) } else { self };
        (0..count).map(move |i| start + i * step..start + i * step + len)
    }
}

/// Where each lane's element lies, from a base that each read gives.
pub(super) enum Scattered {
    /// Runs that are long enough to be read as vectors.
    Ranges(Vec<Range<usize>>),
    Offsets(Vec<usize>),
}

impl Scattered {
    pub fn new(all: &[Runs]) -> Self {
        let lanes: usize = all.iter().map(|runs| runs.count * runs.len).sum();
        let ranges: usize = all.iter().map(|runs| runs.ranges().size_hint().0).sum();
        if lanes >= ranges * MAX_LANES {
            return Self::Ranges(all.iter().flat_map(|runs| runs.ranges()).collect());
        }
        let mut offsets = Vec::with_capacity(lanes);
        for &runs in all {
            if runs.len == 1 {
                offsets.extend((0..runs.count).map(|i| runs.start + i * runs.step));
            } else {
                runs.ranges().for_each(|range| offsets.extend(range));
            }
        }
        Self::Offsets(offsets)
    }

    /// Writes the elements to the start of `to`.
    pub fn read(&self, isa: Isa, reader: &Reader, base: usize, to: &mut [u8]) {
        match self {
            Self::Ranges(ranges) => {
                let mut at = 0;
                for range in ranges {
                    reader.read_run(isa, base + range.start, range.len(), &mut to[at..]);
                    at += range.len() * reader.lane().width();
                }
            }
            Self::Offsets(offsets) => reader.gather(isa, base, offsets, to),
        }
    }
}

/// The rows of `len` elements that a range of offsets reaches, each with the columns that it covers.
pub(super) fn by_rows(
    offsets: Range<usize>,
    len: usize,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    (offsets.start / len..offsets.end.div_ceil(len)).map(move |row| {
        (row, offsets.start.saturating_sub(row * len)..len.min(offsets.end - row * len))
    })
}
