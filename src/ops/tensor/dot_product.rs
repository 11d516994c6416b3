//! Sums of products in an accumulator's type, for the convolutions and matrix products.
//!
//! Every operand and sum is carried as `f64`. That is exact for integers too: the largest
//! accumulator has 48 bits, and the largest product 32.

use crate::numeric::FloatFormat;
use crate::ops::prelude::*;
use crate::ops::shared::{OVERFLOW, apply_max};
use crate::tensor::{BLOCK_SIZE, memory};

/// Arithmetic in one type: floats are rounded after each step, and integers must not overflow.
#[derive(Clone, Copy)]
pub(crate) struct Arithmetic(DType);

impl Arithmetic {
    pub fn of(call: &Call, dtype: DType) -> Self {
        Self(call.mode.dtype(dtype))
    }

    /// The magnitude of an integer type's least value.
    fn limit(self) -> f64 {
        -(*self.0.int_range().start() as f64)
    }

    /// The value of this type for an exact result.
    #[inline]
    pub fn cast(self, exact: f64) -> Checked<f64> {
        match self.0.float_format() {
            Some(format) => Ok(format.round(exact)),
            None => {
                let limit = self.limit();
                ensure!(
                    OVERFLOW,
                    (-limit..limit).contains(&exact),
                    "the sum reaches {exact}, which overflows {}",
                    self.0
                );
                Ok(exact)
            }
        }
    }

    /// `acc + a[0] * b[0] + a[1] * b[1] + ...`, one step at a time from the left.
    #[inline]
    fn add_products(self, acc: f64, a: &[f64], b: &[f64]) -> Checked<f64> {
        let mut pairs = a.iter().zip(b);
        match (self.0, self.0.float_format()) {
            (DType::Fp32, _) => {
                Ok(pairs.fold(acc as f32, |acc, (&a, &b)| acc + a as f32 * b as f32).into())
            }
            (DType::Fp64, _) => Ok(pairs.fold(acc, |acc, (a, b)| acc + a * b)),
            (_, Some(format)) => {
                Ok(pairs.fold(acc, |acc, (a, b)| format.round(acc + format.round(a * b))))
            }
            (_, None) => {
                let limit = self.limit();
                let checked = |sum: f64| if sum.abs() < limit { Ok(sum) } else { self.cast(sum) };
                pairs.try_fold(acc, |acc, (a, b)| checked(acc + a * b))
            }
        }
    }
}

/// Replaces the values of a `dtype` operand by those from which a dot product's bound is computed:
/// their magnitudes or, unless `local_bound`, the largest of them.
pub(crate) fn magnitudes(values: &mut [f64], dtype: DType, local_bound: bool) {
    let least = dtype.float_format().map_or(0.0, FloatFormat::normal_min);
    let larger = |a, b| apply_max(a, b, NanMode::Propagate);
    values.iter_mut().for_each(|value| *value = larger(value.abs(), least));
    if !local_bound {
        values.fill(values.iter().copied().fold(0.0, larger));
    }
}

/// One side of a dot product, in the accumulator's type and less its zero point.
pub(crate) struct Factor<'a> {
    pub values: Vec<f64>,
    /// One for each block, where scales are a tensor of their own.
    pub scales: Option<Vec<f64>>,
    /// Counts the values that have been multiplied.
    progress: Progress<'a>,
}

/// Some of a tensor's elements: `rows` runs of `len`, which start `pitch` apart.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub start: usize,
    pub rows: usize,
    pub len: usize,
    pub pitch: usize,
}

impl Part {
    /// The scales of these values, which are whole blocks.
    fn scales(self) -> Self {
        let [start, len, pitch] = [self.start, self.len, self.pitch].map(|x| x / BLOCK_SIZE);
        Self { start, len, pitch, ..self }
    }

    fn read(self, tensor: &Tensor) -> Vec<f64> {
        memory::expect(self.rows * self.len * size_of::<f64>());
        let mut values = vec![0.0; self.rows * self.len];
        let run = if self.len == self.pitch { values.len() } else { self.len };
        for (row, values) in values.chunks_mut(run).enumerate() {
            tensor.decode_at(self.start + row * self.pitch, values);
        }
        values
    }
}

/// Which inputs of a node make a [`Factor`].
#[derive(Clone, Copy)]
pub(crate) enum Source {
    ZeroPoint {
        values: usize,
        zero_point: usize,
    },
    /// The scales are the next input.
    Scaled {
        values: usize,
    },
}

impl Source {
    pub fn values(self) -> usize {
        let (Self::ZeroPoint { values, .. } | Self::Scaled { values }) = self;
        values
    }
}

impl<'a> Factor<'a> {
    pub fn new(
        call: &'a Call,
        source: Source,
        acc_type: DType,
        local_bound: bool,
    ) -> Checked<Self> {
        let len = call.value(source.values())?.len();
        Self::of_part(
            call,
            source,
            Part { start: 0, rows: 1, len, pitch: len },
            acc_type,
            local_bound,
        )
    }

    pub(super) fn of_part(
        call: &'a Call,
        source: Source,
        part: Part,
        acc_type: DType,
        local_bound: bool,
    ) -> Checked<Self> {
        let (mut values, progress) = (part.read(call.value(source.values())?), call.progress());
        let mut scales: Option<Vec<f64>> = None;
        match source {
            Source::Scaled { values } => scales = Some(part.scales().read(call.value(values + 1)?)),
            Source::ZeroPoint { zero_point, .. } => {
                let (acc, zero_point) =
                    (Arithmetic::of(call, acc_type), call.scalar::<f64>(zero_point)?);
                for values in values.chunks_mut(1 << 12) {
                    progress.advance(values.len())?;
                    for value in values {
                        *value = acc.cast(*value)? - zero_point;
                    }
                }
            }
        }
        if call.mode == Mode::Bounds {
            // Block-scaled values count as the fp32 products with their scales.
            let dtype = call.dtype(source.values());
            let is_scaled = scales.is_some() || dtype.block_values().is_some();
            for (block, scale) in values.chunks_mut(BLOCK_SIZE).zip(scales.iter_mut().flatten()) {
                block.iter_mut().for_each(|value| *value *= *scale);
                *scale = 1.0;
            }
            magnitudes(&mut values, if is_scaled { DType::Fp32 } else { dtype }, local_bound);
        }
        Ok(Self { values, scales, progress })
    }

    /// Swaps the last two axes, of these sizes.
    pub fn transposed(self, rows: usize, columns: usize) -> Self {
        let matrices = self.values.chunks(rows * columns);
        let values =
            matrices.flat_map(|m| (0..columns).flat_map(|c| m[c..].iter().step_by(columns)));
        Self { values: values.copied().collect(), ..self }
    }
}

/// The two factors, and the arithmetic that sums their products.
pub(crate) struct DotProduct<'a> {
    pub acc: Arithmetic,
    pub input: Factor<'a>,
    pub weight: Factor<'a>,
}

impl DotProduct<'_> {
    /// Adds to `acc` the products of `len` neighbouring values from each factor. Without an
    /// offset into the input, that is taken as zeros: the specification's extra multiplies.
    #[inline]
    pub fn add(&self, acc: f64, input: Option<usize>, weight: usize, len: usize) -> Checked<f64> {
        self.weight.progress.advance(len)?;
        let weights = &self.weight.values[weight..][..len];
        let Some(input) = input else {
            return Ok(weights.iter().fold(acc, |acc, weight| acc + 0.0 * weight));
        };
        let inputs = &self.input.values[input..][..len];
        let (Some(input_scales), Some(weight_scales)) = (&self.input.scales, &self.weight.scales)
        else {
            return self.acc.add_products(acc, inputs, weights);
        };
        let blocks = inputs.chunks(BLOCK_SIZE).zip(weights.chunks(BLOCK_SIZE));
        let scales =
            input_scales[input / BLOCK_SIZE..].iter().zip(&weight_scales[weight / BLOCK_SIZE..]);
        blocks.zip(scales).try_fold(acc, |acc, ((inputs, weights), (a, b))| {
            let block_acc = self.acc.add_products(0.0, inputs, weights)?;
            self.acc.add_products(acc, &[block_acc], &[self.acc.cast(a * b)?])
        })
    }
}
