//! Tensors for hardware benches: `.bin` files, which have the elements and nothing else, and text
//! for `$readmemh`.

use std::io::{Read, Write};
use std::path::Path;

use super::{TensorFormat, input, npy};
use crate::error::{Error, Result};
use crate::tensor::{Buffer, DType, Shape, Tensor, element_count, memory};

/// Whether a file is to be read as bare elements. One that only has such a name is a `.npy` file.
pub(crate) fn is_bin(path: &Path) -> bool {
    TensorFormat::Bin.is_named(path) && !npy::is_npy(path)
}

/// The tensor in a `.bin` file of at most `max_bytes`. One unknown dimension follows from its size.
pub(crate) fn read_bin(path: &Path, dtype: DType, shape: &Shape, max_bytes: u64) -> Result<Tensor> {
    let Some(value_type) = dtype.block_values() else {
        return read_plain(path, dtype, shape, max_bytes);
    };
    let values = read_plain(path, value_type, shape, max_bytes)?;
    let scale_shape = crate::tensor::scale_shape(values.shape())?.into();
    let scales = TensorFormat::Bin.scale_path(path);
    Tensor::block_scaled(&values, &read_plain(&scales, dtype.scales(), &scale_shape, max_bytes)?)
}

fn read_plain(path: &Path, dtype: DType, declared: &Shape, max_bytes: u64) -> Result<Tensor> {
    let mut file = input::open(path)?;
    let size = file.metadata().map_err(Error::io(path))?.len();
    let len = usize::try_from(size).unwrap_or(usize::MAX);
    let shape = shape_for(len, dtype, declared).map_err(|why| Error::Input(why).in_file(path))?;
    input::check_size(path, len, max_bytes)?;
    memory::require(len)?;
    let buffer = Buffer::filled(len, |bytes| file.read_exact(bytes).map_err(Error::io(path)))?;
    Tensor::from_buffer(dtype, &shape, buffer).map_err(|error| error.in_file(path))
}

/// The shape that `len` bytes have, or why there is none.
fn shape_for(len: usize, dtype: DType, declared: &Shape) -> Result<Vec<usize>, String> {
    let dims = declared.dims().filter(|dims| dims.iter().filter(|dim| dim.is_none()).count() <= 1);
    let dims = dims.ok_or_else(|| {
        format!("its size cannot tell the shape of a {dtype}{declared}: give a .npy file")
    })?;
    let known: Vec<usize> = dims.iter().flatten().copied().collect();
    let unit = element_count(&known).saturating_mul(dtype.width());
    let is_static = known.len() == dims.len();
    match len.checked_div(unit) {
        _ if is_static && len == unit => Ok(known),
        Some(count @ 1..) if !is_static && len.is_multiple_of(unit) => {
            Ok(dims.iter().map(|dim| dim.unwrap_or(count)).collect())
        }
        _ if len == 0 => Err("it is empty".into()),
        _ => {
            let multiple = if is_static { "" } else { "a multiple of " };
            Err(format!("it has {len} bytes, but {dtype}{declared} takes {multiple}{unit}"))
        }
    }
}

/// Each word has just the element's bits, so it fits a memory that is as wide as the type.
pub(super) fn write_hex(tensor: &Tensor, writer: &mut impl Write) -> std::io::Result<()> {
    let dtype = tensor.dtype();
    let digits = dtype.bits().div_ceil(4) as usize;
    writeln!(writer, "// {dtype}{:?}", tensor.shape())?;
    tensor.bytes().chunks(dtype.width()).try_for_each(|element| {
        let stored = element.iter().rev().fold(0, |word, &byte| word << 8 | i64::from(byte));
        writeln!(writer, "{:0digits$x}", dtype.zero_extend(stored))
    })
}
