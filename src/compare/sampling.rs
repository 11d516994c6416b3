//! A part of a tensor's elements, and what can be told from it.

use serde::Serialize;

use super::layout::Layout;
use crate::tensor::Tensor;

/// The offsets of the elements that are looked at.
pub(super) struct Sample(Vec<usize>);

impl Sample {
    /// Enough to tell which tensor another is most like. They are the same for all of one size.
    pub fn few(count: usize) -> Self {
        Self::spread(count, 4096)
    }

    /// Enough to fit a scale. Rare large codes say most about that, so some are sought out.
    pub fn many(codes: &Tensor) -> Self {
        let Self(mut offsets) = Self::spread(codes.len(), 12288);
        if offsets.len() < codes.len() {
            let middle = codes.at::<f64>(offsets[1]);
            let mut chunk = vec![0.0_f64; codes.len() / 1024];
            for start in (0..codes.len() - chunk.len()).step_by(chunk.len()) {
                codes.decode_at(start, &mut chunk);
                let distances = chunk.iter().map(|code| (code - middle).abs()).enumerate();
                offsets.push(
                    start
                        + distances
                            .fold((0, 0.0), |most, next| if next.1 > most.1 { next } else { most })
                            .0,
                );
            }
        }
        Self(offsets)
    }

    /// The golden ratio spreads them over every axis.
    fn spread(count: usize, most: usize) -> Self {
        let golden =
            |i: usize| ((i as f64 * 0.618_033_988_749_895).fract() * count as f64) as usize;
        Self(if count <= most { Vec::from_iter(0..count) } else { (0..most).map(golden).collect() })
    }

    pub fn of(&self, tensor: &Tensor) -> Vec<f64> {
        self.0.iter().map(|&offset| tensor.at(offset)).collect()
    }

    /// What `tensor` would give after `layout` was applied.
    pub fn through(&self, tensor: &Tensor, layout: &Layout) -> Vec<f64> {
        if layout.is_reshape() {
            return self.of(tensor);
        }
        self.0.iter().map(|&offset| tensor.at(layout.source_of(offset))).collect()
    }
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Several sums at once, since the compiler may not reorder one.
    let mut sums = [0.0; 8];
    for (a, b) in a.chunks(8).zip(b.chunks(8)) {
        sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += a * b);
    }
    sums.iter().sum()
}

/// Calls `visit` with the values at each offset of tensors of one size.
pub(super) fn for_each<const N: usize>(tensors: [&Tensor; N], mut visit: impl FnMut([f64; N])) {
    const CHUNK: usize = 1024;
    let (mut chunks, count) = ([[0.0; CHUNK]; N], tensors[0].len());
    for start in (0..count).step_by(CHUNK) {
        tensors.iter().zip(&mut chunks).for_each(|(tensor, chunk)| tensor.decode_at(start, chunk));
        (0..CHUNK.min(count - start)).for_each(|i| visit(std::array::from_fn(|k| chunks[k][i])));
    }
}

/// The least and the greatest finite value, if there is one.
pub(super) fn range(tensor: &Tensor) -> Option<(f64, f64)> {
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    for_each([tensor], |[value]| {
        if value.is_finite() {
            (low, high) =
                (if value < low { value } else { low }, if value > high { value } else { high });
        }
    });
    (low <= high).then_some((low, high))
}

/// A sample less its mean. What is not finite counts as zero.
pub(super) struct Centred {
    values: Vec<f64>,
    pub mean: f64,
    /// The sum of the squares.
    power: f64,
}

impl Centred {
    pub fn new(mut values: Vec<f64>) -> Self {
        values.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = 0.0);
        let is_constant = values.iter().all(|&value| value == values[0]);
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        values.iter_mut().for_each(|value| *value = if is_constant { 0.0 } else { *value - mean });
        Self { power: dot(&values, &values), values, mean }
    }

    /// Of [a few](Sample::few) of the tensor's elements.
    pub fn of(tensor: &Tensor) -> Self {
        Self::new(Sample::few(tensor.len()).of(tensor))
    }

    pub fn is_constant(&self) -> bool {
        self.power == 0.0
    }

    /// Pearson's, or 0 if either is constant.
    pub fn correlation(&self, other: &Self) -> f64 {
        let norm = self.power.sqrt() * other.power.sqrt();
        if norm > 0.0 { (dot(&self.values, &other.values) / norm).clamp(-1.0, 1.0) } else { 0.0 }
    }

    /// How much this varies, as a multiple of how much `other` does.
    pub fn spread_ratio(&self, other: &Self) -> f64 {
        (self.power / other.power).sqrt()
    }

    /// The mean square of its difference from `reference`, as a share of the reference's own.
    pub fn relative_error(&self, reference: &Self, correlation: f64) -> f64 {
        let count = self.values.len() as f64;
        let shared = 2.0 * correlation * self.power.sqrt() * reference.power.sqrt();
        let error =
            self.power + reference.power - shared + count * (self.mean - reference.mean).powi(2);
        error.max(0.0) / (reference.power + count * reference.mean.powi(2))
    }
}

/// How a tensor's values are spread. The range is of all finite values, and the counts of a sample.
#[derive(Clone, Serialize)]
pub(crate) struct Histogram {
    low: f64,
    high: f64,
    counts: Vec<u32>,
}

impl Histogram {
    const BINS: usize = 32;

    pub fn of(tensor: &Tensor) -> Option<Self> {
        let (low, high) = range(tensor)?;
        let mut counts = vec![0; if low == high { 1 } else { Self::BINS }];
        let last = counts.len() - 1;
        for value in
            Sample::few(tensor.len()).of(tensor).into_iter().filter(|value| value.is_finite())
        {
            counts[(((value - low) / (high - low) * Self::BINS as f64) as usize).min(last)] += 1;
        }
        Some(Self { low, high, counts })
    }

    /// The histogram of `f` of the values, where `f` is linear and increasing.
    pub(super) fn mapped(self, f: impl Fn(f64) -> f64) -> Self {
        Self { low: f(self.low), high: f(self.high), ..self }
    }
}
