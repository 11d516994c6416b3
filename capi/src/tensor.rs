//! Tensors as C sees them, and copying them in and out.

use std::ffi::c_void;
use std::ptr::null_mut;

use oracle::{DType, Error, Result, Shape, Tensor, jobs};

use crate::dtype::{self, DataType};
use crate::pointers::{self, bad_argument};

/// The highest rank that any level allows.
pub const TOSA_ORACLE_MAX_RANK: usize = 32;
/// A dimension or a rank that follows from the inputs.
pub const TOSA_ORACLE_UNKNOWN: i32 = -1;

const BLOCK_SIZE: usize = 32;

/// A tensor in memory that someone else owns or, with no `data`, the description of one.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TensorView {
    pub dtype: DataType,
    pub rank: i32,
    /// The first `rank` entries count, the outermost first.
    pub shape: [i64; TOSA_ORACLE_MAX_RANK],
    /// The elements in row-major order, with no gaps and at any alignment. An input's are only read.
    pub data: *mut c_void,
    /// The bytes at `data`: just as many as the type and the shape take. 0 if the shape is unknown.
    pub size: usize,
}

// SAFETY: a view is only numbers and an address, and using the address is unsafe by itself.
unsafe impl Send for TensorView {}
// SAFETY: likewise.
unsafe impl Sync for TensorView {}

/// The bytes that C keeps a tensor in, or `usize::MAX` if there are more.
fn size_in_c(dtype: DType, shape: &[usize]) -> usize {
    let count = shape.iter().fold(1, |count: usize, &dim| count.saturating_mul(dim));
    match dtype.block_values() {
        Some(_) => count.saturating_add(count / BLOCK_SIZE),
        None => count.saturating_mul(dtype.width()),
    }
}

/// Says which of a list's tensors an error concerns.
pub(crate) fn in_list(list: &str, position: usize) -> impl FnOnce(Error) -> Error {
    move |error| match error {
        Error::Input(why) => Error::Input(format!("{list}[{position}]: {why}")),
        other => other,
    }
}

impl TensorView {
    pub(crate) fn describing(dtype: DType, shape: &Shape) -> Result<Self> {
        let mut view = Self {
            dtype: dtype::to_number(dtype)?,
            rank: TOSA_ORACLE_UNKNOWN,
            shape: [0; TOSA_ORACLE_MAX_RANK],
            data: null_mut(),
            size: shape.as_static().map_or(0, |shape| size_in_c(dtype, shape)),
        };
        let Some(dims) = shape.dims() else { return Ok(view) };
        if dims.len() > TOSA_ORACLE_MAX_RANK {
            return Err(Error::Unsupported(format!("the C library has no rank {}", dims.len())));
        }
        view.rank = dims.len() as i32;
        for (entry, dim) in view.shape.iter_mut().zip(dims) {
            *entry = dim.map_or(TOSA_ORACLE_UNKNOWN.into(), |dim| dim as i64);
        }
        Ok(view)
    }

    fn dims(&self) -> Result<&[i64]> {
        let dims = usize::try_from(self.rank).ok().and_then(|rank| self.shape.get(..rank));
        let rank = self.rank;
        dims.ok_or_else(|| {
            bad_argument(format!("rank {rank} is not from 0 to {TOSA_ORACLE_MAX_RANK}"))
        })
    }

    /// The type and the shape, which may be partly unknown.
    pub(crate) fn declared(&self) -> Result<(DType, Shape)> {
        let dtype = dtype::from_number(self.dtype)?;
        if self.rank == TOSA_ORACLE_UNKNOWN {
            return Ok((dtype, Shape::Unranked));
        }
        let dims = self.dims()?;
        if dims.iter().any(|&dim| dim < TOSA_ORACLE_UNKNOWN.into()) {
            return Err(bad_argument(format!("shape {dims:?} has a negative size")));
        }
        Ok((dtype, Shape::with_unknowns(dims.iter().map(|&dim| dim.try_into().ok()))))
    }

    /// The type and the shape of a view whose buffer holds just such a tensor.
    fn checked(&self) -> Result<(DType, Vec<usize>)> {
        let (dtype, dims) = (dtype::from_number(self.dtype)?, self.dims()?);
        let shape = dims.iter().map(|&dim| dim.try_into()).collect::<Result<Vec<usize>, _>>();
        let shape =
            shape.map_err(|_| bad_argument(format!("shape {dims:?} has a negative size")))?;
        let (needed, given) = (size_in_c(dtype, &shape), self.size);
        if needed != given {
            return Err(bad_argument(format!(
                "{dtype}{shape:?} takes {needed} bytes, but size is {given}"
            )));
        }
        pointers::check(self.data.cast::<u8>(), given, "data")?;
        Ok((dtype, shape))
    }

    /// Checks that this is a buffer for a tensor of this type and shape.
    pub(crate) fn check_takes(&self, dtype: DType, shape: &Shape) -> Result<()> {
        match self.checked()? {
            (own, dims) if own == dtype && shape.admits(&dims) => Ok(()),
            (own, dims) => Err(bad_argument(format!(
                "the tensor is {dtype}{shape}, but the buffer is for {own}{dims:?}"
            ))),
        }
    }

    /// A copy of the caller's tensor, which may take `max_bytes`. The caller vouches for `data`.
    pub(crate) unsafe fn read(&self, max_bytes: u64) -> Result<Tensor> {
        let (dtype, shape) = self.checked()?;
        if self.size as u64 > max_bytes {
            let size = self.size;
            let why = format!("a tensor takes {size} bytes, but the memory limit is {max_bytes}");
            return Err(Error::Limit(why));
        }
        jobs::require_memory(self.size)?;
        // SAFETY: as this function's caller promises.
        let bytes = unsafe { pointers::slice(self.data.cast::<u8>(), self.size, "data") }?;
        let Some(value_type) = dtype.block_values() else {
            return jobs::tensor_from_bytes(dtype, &shape, bytes.to_vec());
        };
        let scale_shape = jobs::scale_shape(&shape)?;
        let (values, scales) = bytes.split_at(size_in_c(value_type, &shape));
        Tensor::block_scaled(
            &jobs::tensor_from_bytes(value_type, &shape, values.to_vec())?,
            &jobs::tensor_from_bytes(DType::Fp8UE8M0, &scale_shape, scales.to_vec())?,
        )
    }

    /// Copies a tensor into a buffer that [takes](Self::check_takes) it. The caller vouches for `data`.
    pub(crate) unsafe fn write(&self, tensor: &Tensor) {
        let copy = |bytes: &[u8]| {
            assert_eq!(bytes.len(), self.size, "a buffer was checked for another tensor");
            // SAFETY: the buffer has these bytes, and is not the memory of our own tensor.
            unsafe { self.data.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), self.size) };
        };
        match tensor.values_and_scales() {
            Some((values, scales)) => copy(&[values.bytes(), scales.bytes()].concat()),
            None => copy(tensor.bytes()),
        }
    }
}

/// Copies of the caller's list of tensors, which the header calls `list`. The caller vouches for them.
pub(crate) unsafe fn read_all(
    views: *const TensorView,
    count: usize,
    list: &str,
    max_bytes: u64,
) -> Result<Vec<Tensor>> {
    // SAFETY: as this function's caller promises.
    let views = unsafe { pointers::slice(views, count, list) }?.iter().enumerate();
    // SAFETY: likewise.
    views.map(|(i, view)| unsafe { view.read(max_bytes) }.map_err(in_list(list, i))).collect()
}

/// Tensors in buffers of our own, which C code may read and write.
#[derive(Default)]
pub(crate) struct Buffers {
    pub(crate) views: Vec<TensorView>,
    /// What the views point to, aligned for every type.
    memory: Vec<Vec<u64>>,
}

impl Buffers {
    pub(crate) fn copies_of(tensors: &[Tensor]) -> Result<Self> {
        let mut buffers = Self::default();
        for tensor in tensors {
            let view = buffers.add_zeroed(tensor.dtype(), tensor.shape())?;
            // SAFETY: the buffer was just made for this tensor.
            unsafe { view.write(tensor) };
        }
        Ok(buffers)
    }

    pub(crate) fn add_zeroed(&mut self, dtype: DType, shape: &[usize]) -> Result<TensorView> {
        let mut view = TensorView::describing(dtype, &shape.into())?;
        jobs::require_memory(view.size)?;
        let mut words = vec![0; view.size.div_ceil(size_of::<u64>())];
        view.data = words.as_mut_ptr().cast();
        self.memory.push(words);
        self.views.push(view);
        Ok(view)
    }
}
