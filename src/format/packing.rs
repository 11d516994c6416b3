//! Elements whose bits fill no machine word: int4, int48, fp4 and fp6.
//!
//! Files store them without gaps, the first element in the lowest bits of the first byte. Graphs
//! pack all four; `.npy` files pack only the floats.

use crate::error::{Error, Result};
use crate::tensor::{Buffer, Class, DType, Tensor, check_count, element_count};

/// The bits that a file spends on an element of a type that is not block-scaled.
fn stored_bits(dtype: DType) -> usize {
    if dtype == DType::Bool { 8 } else { dtype.bits() as usize }
}

/// The bytes that `count` packed elements take, or `usize::MAX` if they take more.
fn packed_len(dtype: DType, count: usize) -> usize {
    let bits = count as u128 * stored_bits(dtype) as u128;
    usize::try_from(bits.div_ceil(8)).unwrap_or(usize::MAX)
}

/// The packed elements of a tensor that is not block-scaled. Other types' bytes are shared.
pub(super) fn pack(tensor: &Tensor) -> Buffer {
    let (bits, width) = (stored_bits(tensor.dtype()), tensor.dtype().width());
    if bits == 8 * width {
        return tensor.buffer().clone();
    }
    let mut packed = Vec::<u8>::with_capacity(packed_len(tensor.dtype(), tensor.len()));
    if bits > 8 {
        tensor.bytes().chunks(width).for_each(|element| packed.extend(&element[..bits / 8]));
        return Buffer::from_vec(packed);
    }
    for codes in tensor.bytes().chunks(4) {
        let append = |word: u32, &code: &u8| word << bits | u32::from(code) & ((1 << bits) - 1);
        let word = codes.iter().rev().fold(0, append);
        packed.extend(&word.to_le_bytes()[..(codes.len() * bits).div_ceil(8)]);
    }
    Buffer::from_vec(packed)
}

/// The tensor that `packed` starts with, of a type that is not block-scaled. Bytes that need no
/// unpacking are shared, and not even read.
pub(super) fn unpack(dtype: DType, shape: &[usize], packed: &Buffer) -> Result<Tensor> {
    let (bits, needed) = (stored_bits(dtype), packed_len(dtype, element_count(shape)));
    let Some(packed) = packed.slice(0..needed) else {
        let given = packed.bytes().len();
        return Err(Error::Input(format!("{dtype}{shape:?} takes {needed} bytes, not {given}")));
    };
    if bits == 8 * dtype.width() {
        return Tensor::from_buffer(dtype, shape, packed);
    }
    check_count(shape, element_count(shape))?;
    Ok(Tensor::filled(dtype, shape, |stored| {
        if bits > 8 {
            for (element, bytes) in stored.chunks_mut(8).zip(packed.bytes().chunks(bits / 8)) {
                element.fill((bytes[bytes.len() - 1].cast_signed() >> 7).cast_unsigned());
                element[..bytes.len()].copy_from_slice(bytes);
            }
            return;
        }
        let (unused, is_signed) = (8 - bits, dtype.class() == Class::Int);
        for (codes, bytes) in stored.chunks_mut(4).zip(packed.bytes().chunks(bits / 2)) {
            let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
            for (i, code) in codes.iter_mut().enumerate() {
                let high = ((word >> (i * bits)) as u8) << unused;
                *code = if is_signed { (high as i8 >> unused) as u8 } else { high >> unused };
            }
        }
    }))
}
