//! Random choices that are the same on every host.

use std::ops::RangeInclusive;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::numeric::exp2;

/// The random number generator of one test. It depends only on the seed and the test's name, so
/// neither a filter nor the order in which threads work can change a test.
pub(super) struct Random(ChaCha8Rng);

impl Random {
    pub fn new(seed: u64, name: &str) -> Self {
        // FNV-1a, since the standard library's hash may change between releases.
        let stream = name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(stream);
        Self(rng)
    }

    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub fn int(&mut self, range: RangeInclusive<i64>) -> i64 {
        let count = u128::from(range.end().abs_diff(*range.start())) + 1;
        range.start().wrapping_add(((u128::from(self.bits()) * count) >> 64) as i64)
    }

    pub fn size(&mut self, range: RangeInclusive<usize>) -> usize {
        self.int(*range.start() as i64..=*range.end() as i64) as usize
    }

    /// A position among `count` things.
    pub fn below(&mut self, count: usize) -> usize {
        self.size(0..=count.saturating_sub(1))
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// A number from 0 up to 1.
    pub fn fraction(&mut self) -> f64 {
        (self.bits() >> 11) as f64 * exp2(-53)
    }

    /// The numbers below `count`, in any order.
    pub fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut numbers: Vec<usize> = (0..count).collect();
        for i in 1..count {
            numbers.swap(i, self.size(0..=i));
        }
        numbers
    }
}
