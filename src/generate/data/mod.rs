//! Test data, made in memory with the bits that Arm's generator library gives it.
//!
//! [`generate`] reads a descriptor's `meta.data_gen`. Rust code calls a generator's `tensor`
//! method with an [`Operand`].

mod descriptor;
mod dot_product;
mod listed;
mod pseudo_random;
mod special;
mod special_values;
#[cfg(test)]
mod tests;
mod twister;
mod type_names;

pub(crate) use descriptor::generate;
pub(crate) use dot_product::DotProduct;
pub(crate) use listed::{FixedData, FullRange};
pub(crate) use pseudo_random::PseudoRandom;
pub(crate) use special::Special;

use crate::error::{Error, Result};
use crate::numeric::FloatFormat;
use crate::numeric::scale::scale_block;
use crate::tensor::{BLOCK_SIZE, DType, Tensor, Wide, element_count, scale_shape};

/// The tensor to make, and its place in the operator under test.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand<'a> {
    /// The operator's name in the specification.
    pub op: &'a str,
    /// Which of the operator's inputs this is, from 0.
    pub position: usize,
    pub dtype: DType,
    pub shape: &'a [usize],
    /// Whether the bits of an int8 or int16 are read without a sign.
    pub unsigned: bool,
}

impl Operand<'_> {
    /// The least and the greatest value of an integer or Boolean operand.
    fn int_limits(&self) -> (i64, i64) {
        let range = self.dtype.int_range();
        match self.dtype {
            DType::Bool => (0, 1),
            // TOSA's int4 is symmetric.
            DType::Int4 => (-7, 7),
            DType::Shape => (i32::MIN.into(), i32::MAX.into()),
            DType::Int8 | DType::Int16 if self.unsigned => (0, range.end() - range.start()),
            _ => range.into_inner(),
        }
    }

    /// The tensor of successive values of `next`, each wrapped to the type's width.
    fn ints(&self, mut next: impl FnMut() -> i64) -> Tensor {
        let unused = match self.dtype {
            DType::Bool => 0,
            DType::Shape => 32,
            dtype => 64 - dtype.bits(),
        };
        in_chunks(self.dtype, self.shape, &mut |chunk| {
            chunk.fill_with(|| next() << unused >> unused);
        })
    }

    /// The tensor of successive values of `next`, rounded. Block-scaled ones are CAST from fp32.
    fn floats(&self, mut next: impl FnMut() -> f32) -> Result<Tensor> {
        let mut fill = |chunk: &mut [f64]| chunk.fill_with(|| next().into());
        if let Some(value_type) = self.dtype.block_values() {
            return in_blocks(value_type, self.shape, &mut fill);
        }
        Ok(in_chunks(self.dtype, self.shape, &mut |chunk| {
            fill(chunk);
            if self.dtype == DType::Fp8UE8M0 {
                chunk.iter_mut().for_each(|x| *x = narrow(&FloatFormat::FP8UE8M0, *x));
            }
        }))
    }

    fn unsupported_type(&self, generator: &str) -> Error {
        Error::Input(format!("{generator} makes no {} data", self.dtype))
    }
}

/// Fills a tensor piece by piece, so that no wide copy of the whole is ever held.
fn in_chunks<W: Wide>(dtype: DType, shape: &[usize], fill: &mut dyn FnMut(&mut [W])) -> Tensor {
    const CHUNK: usize = 1024;
    let mut values = [W::default(); CHUNK];
    Tensor::filled(dtype, shape, |stored| {
        for stored in stored.chunks_mut(CHUNK * dtype.width()) {
            let values = &mut values[..stored.len() / dtype.width()];
            fill(values);
            W::encode(dtype, values, stored);
        }
    })
}

/// [`in_chunks`] for a block-scaled tensor, whose scales are chosen as CAST chooses them.
fn in_blocks(dtype: DType, shape: &[usize], fill: &mut dyn FnMut(&mut [f64])) -> Result<Tensor> {
    let format = dtype.float_format().expect("blocks hold floats");
    let mut scales = Vec::with_capacity(element_count(shape) / BLOCK_SIZE);
    let scale_shape = scale_shape(shape)?;
    let values = in_chunks(dtype, shape, &mut |chunk| {
        fill(chunk);
        scales.extend(
            chunk
                .chunks_mut(BLOCK_SIZE)
                .map(|block| FloatFormat::FP8UE8M0.encode(scale_block(block, format)) as u8),
        );
    });
    Tensor::block_scaled(&values, &Tensor::from_vec(DType::Fp8UE8M0, &scale_shape, scales))
}

/// Rounds as Arm's generators do, through fp32. An fp8ue8m0 scale loses its sign, and ties round
/// down.
fn narrow(format: &FloatFormat, x: f64) -> f64 {
    let x = x as f32;
    if *format != FloatFormat::FP8UE8M0 {
        return format.round(x.into());
    }
    const BELOW_HALF: u32 = (1 << 22) - 1;
    format.decode(((x.abs().to_bits() + BELOW_HALF) >> 23).min(0xff))
}
