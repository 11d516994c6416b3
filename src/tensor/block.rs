//! Block-scaled tensors.
//!
//! Each element is stored beside a copy of its block's scale. Every operator that only moves data
//! then handles these types with no code of its own, and an element can be read by itself.

use super::{DType, Tensor};
use crate::error::{Error, Result};
use crate::numeric::scale::scale_block;

/// The number of neighbours along the last axis that share a scale.
pub(crate) const BLOCK_SIZE: usize = 32;

impl DType {
    /// The type of a block-scaled type's scales.
    pub(crate) fn scales(self) -> Self {
        if self == Self::BlockFp64 { Self::Fp64 } else { Self::Fp8UE8M0 }
    }
}

/// The shape of the scales of a tensor of this shape.
pub(crate) fn scale_shape(shape: &[usize]) -> Result<Vec<usize>> {
    match shape {
        [outer @ .., last] if last.is_multiple_of(BLOCK_SIZE) => {
            Ok([outer, &[last / BLOCK_SIZE]].concat())
        }
        _ => Err(Error::Input(format!(
            "the last dimension of {shape:?} is no multiple of the block size {BLOCK_SIZE}"
        ))),
    }
}

impl Tensor {
    /// A block-scaled tensor: `values`, with one of `scales` for each 32 along the last axis.
    ///
    /// # Errors
    /// [`Error::Input`] if the types make no block-scaled type, or the shapes do not fit.
    pub fn block_scaled(values: &Self, scales: &Self) -> Result<Self> {
        let (value_type, scale_type) = (values.dtype(), scales.dtype());
        let dtype = value_type.block_scaled().filter(|dtype| dtype.scales() == scale_type);
        let dtype = dtype.ok_or_else(|| {
            Error::Input(format!("{value_type} values cannot have {scale_type} scales"))
        })?;
        let (shape, given) = (values.shape(), scales.shape());
        let needed = scale_shape(shape)?;
        if given != needed {
            return Err(Error::Input(format!(
                "values of shape {shape:?} need scales of shape {needed:?}, not {given:?}"
            )));
        }
        Ok(Self::join_blocks(dtype, values, scales))
    }

    pub(super) fn join_blocks(dtype: DType, values: &Self, scales: &Self) -> Self {
        fn join<T: super::Element>(values: &Tensor, scales: &Tensor, stored: &mut [u8]) {
            let (values, scales) = (values.elements::<T>(), scales.elements::<T>());
            for (i, pair) in bytemuck::cast_slice_mut(stored).chunks_exact_mut(2).enumerate() {
                pair.copy_from_slice(&[values[i], scales[i / BLOCK_SIZE]]);
            }
        }
        let join = if dtype == DType::BlockFp64 { join::<u64> } else { join::<u8> };
        Self::filled(dtype, values.shape(), |stored| join(values, scales, stored))
    }

    /// The two parts of a block-scaled tensor, or `None` for any other.
    pub fn values_and_scales(&self) -> Option<(Self, Self)> {
        fn split<T: super::Element>(tensor: &Tensor) -> Option<(Tensor, Tensor)> {
            let (dtype, shape) = (tensor.dtype(), tensor.shape());
            let (value_type, scale_shape) = (dtype.block_values()?, scale_shape(shape).ok()?);
            let pairs: &[T] = bytemuck::cast_slice(tensor.bytes());
            let values = pairs.iter().copied().step_by(2).collect();
            let scales = pairs.iter().copied().skip(1).step_by(2 * BLOCK_SIZE).collect();
            Some((
                Tensor::from_vec(value_type, shape, values),
                Tensor::from_vec(dtype.scales(), &scale_shape, scales),
            ))
        }
        if self.dtype() == DType::BlockFp64 { split::<u64>(self) } else { split::<u8>(self) }
    }

    /// Chooses a scale for each block so that its values fit `value_type`, and gives the scaled
    /// values, not yet rounded, and the scales, both as fp64.
    pub(crate) fn split_into_blocks(&self, value_type: DType) -> Result<(Self, Self)> {
        let scale_shape = scale_shape(self.shape())?;
        let format = value_type.float_format().expect("blocks hold floats");
        let mut values = self.to_vec::<f64>();
        let blocks = values.chunks_mut(BLOCK_SIZE);
        let scales: Vec<f64> = blocks.map(|block| scale_block(block, format)).collect();
        Ok((
            Self::narrowed(DType::Fp64, self.shape(), &values),
            Self::narrowed(DType::Fp64, &scale_shape, &scales),
        ))
    }

    /// The offset of the first element whose code is too wide, or whose scale is not its block's.
    pub(super) fn first_broken_block(&self) -> Result<Option<usize>> {
        scale_shape(self.shape())?;
        let (half, bits) = (self.dtype().width() / 2, self.dtype().bits());
        let scale = |i: usize| &self.bytes()[(2 * i + 1) * half..][..half];
        let too_wide = |i: usize| bits < 8 && self.bytes()[2 * i] >> bits != 0;
        Ok((0..self.len()).find(|&i| too_wide(i) || scale(i) != scale(i - i % BLOCK_SIZE)))
    }
}
