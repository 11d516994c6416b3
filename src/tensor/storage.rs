//! The tensor: a type, a shape, and elements in row-major order.

use std::convert::Infallible;
use std::fmt;

use bytemuck::Pod;
use ndarray::{ArrayD, ArrayViewD};

use super::{Buffer, Class, DType, element_count, index_of};
use crate::error::{Error, Result};

/// A Rust type in which elements are stored: the primitive integers, `f32` and `f64`.
///
/// Any type of the right [width](DType::width) reads or writes the same bits.
pub trait Element: Pod + Send + Sync + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($rust:ty),*) => { $(impl sealed::Sealed for $rust {} impl Element for $rust {})* };
}
elements!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, [u64; 2]);

/// Evaluates `$body` with `$T` naming a type as wide as the elements of `$dtype`, for code that
/// moves elements without reading them.
macro_rules! by_width {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype.width() {
            1 => {
                type $T = u8;
                $body
            }
            2 => {
                type $T = u16;
                $body
            }
            4 => {
                type $T = u32;
                $body
            }
            8 => {
                type $T = u64;
                $body
            }
            _ => {
                type $T = [u64; 2];
                $body
            }
        }
    };
}
pub(crate) use by_width;

/// An immutable tensor. Cloning shares the elements, and `==` compares their bits.
///
/// ```
/// use tosa_oracle::{DType, Tensor};
///
/// let tensor = Tensor::from_f64(DType::Fp16, &[2], &[1.0, 0.1])?;
/// assert_eq!(tensor.as_slice::<u16>(), Some(&[0x3c00, 0x2e66][..]));
/// assert_eq!(tensor.to_f64()[1], 0.0999755859375);
/// # Ok::<(), tosa_oracle::Error>(())
/// ```
#[derive(Clone)]
pub struct Tensor {
    dtype: DType,
    shape: Vec<usize>,
    buffer: Buffer,
}

impl Tensor {
    /// A tensor of stored elements: integers, `f32`, `f64`, or the codes of smaller floats.
    ///
    /// # Errors
    /// [`Error::Input`] if the elements' width or number is wrong, or one is outside the type.
    pub fn new<T: Element>(dtype: DType, shape: &[usize], elements: Vec<T>) -> Result<Self> {
        let (needed, given) = (dtype.width(), size_of::<T>());
        if needed != given {
            return Err(Error::Input(format!("{dtype} is stored in {needed} bytes, not {given}")));
        }
        Self::from_buffer(dtype, shape, Buffer::from_vec(elements))
    }

    /// Like [`new`](Self::new), from bytes in the host's order. They are copied only if they are
    /// misaligned, or are Booleans other than 0 and 1.
    pub(crate) fn from_buffer(dtype: DType, shape: &[usize], buffer: Buffer) -> Result<Self> {
        let bytes = buffer.bytes();
        check_count(shape, bytes.len().div_ceil(dtype.width()))?;
        check_count(shape, bytes.len() / dtype.width())?;
        let tensor = if dtype == DType::Bool && bytes.iter().any(|&byte| byte > 1) {
            let flags = bytes.iter().map(|&byte| u8::from(byte != 0)).collect();
            Self::from_vec(dtype, shape, flags)
        } else if bytes.as_ptr().addr().is_multiple_of(dtype.width().min(8)) {
            Self::from_parts(dtype, shape, buffer)
        } else {
            Self::filled(dtype, shape, |aligned| aligned.copy_from_slice(bytes))
        };
        tensor.check_elements()?;
        Ok(tensor)
    }

    /// Refuses stored bits that are no value of the type.
    fn check_elements(&self) -> Result<()> {
        let range = self.dtype.int_range();
        let outside = match (self.dtype, self.dtype.class()) {
            (DType::Int4, _) => {
                self.elements::<i8>().iter().position(|&x| !range.contains(&x.into()))
            }
            (DType::Int48, _) => self.elements::<i64>().iter().position(|x| !range.contains(x)),
            (_, Class::Block(_)) => self.first_broken_block()?,
            (dtype, Class::Float(_)) if dtype.bits() < 8 => {
                self.bytes().iter().position(|code| code >> dtype.bits() != 0)
            }
            _ => None,
        };
        outside.map_or(Ok(()), |offset| {
            let index = index_of(&self.shape, offset);
            Err(Error::Input(format!("the element at {index:?} is no {} value", self.dtype)))
        })
    }

    /// For bytes that this crate made, and knows to be whole, aligned and valid.
    pub(crate) fn from_parts(dtype: DType, shape: &[usize], buffer: Buffer) -> Self {
        debug_assert_eq!(buffer.bytes().len(), element_count(shape) * dtype.width());
        Self { dtype, shape: shape.to_vec(), buffer }
    }

    /// For elements that this crate made, and knows to be whole and valid.
    pub(crate) fn from_vec<T: Element>(dtype: DType, shape: &[usize], elements: Vec<T>) -> Self {
        Self::from_parts(dtype, shape, Buffer::from_vec(elements))
    }

    /// A tensor whose bytes, zeroed at first, are written by `fill`.
    pub(crate) fn filled(dtype: DType, shape: &[usize], fill: impl FnOnce(&mut [u8])) -> Self {
        let Ok(tensor) = Self::try_filled::<Infallible>(dtype, shape, |bytes| {
            fill(bytes);
            Ok(())
        });
        tensor
    }

    pub(crate) fn try_filled<E>(
        dtype: DType,
        shape: &[usize],
        fill: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<Self, E> {
        let buffer = Buffer::filled(element_count(shape) * dtype.width(), fill)?;
        Ok(Self::from_parts(dtype, shape, buffer))
    }

    /// A copy, in row-major order, of a view with any strides.
    pub(crate) fn from_view<T: Element>(dtype: DType, view: ArrayViewD<'_, T>) -> Self {
        Self::assembled(dtype, view.shape(), |mut output| output.assign(&view))
    }

    /// A tensor whose elements, zeroed at first, are written by `fill`.
    pub(crate) fn assembled<T: Element>(
        dtype: DType,
        shape: &[usize],
        fill: impl FnOnce(ndarray::ArrayViewMutD<'_, T>),
    ) -> Self {
        super::memory::expect(element_count(shape).saturating_mul(size_of::<T>()));
        let mut array = ArrayD::from_elem(shape, T::zeroed());
        fill(array.view_mut());
        Self::from_vec(dtype, shape, array.into_raw_vec_and_offset().0)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The dimensions, outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.bytes().len() / self.dtype.width()
    }

    /// Whether there are no elements, as in the `shape_t` of a scalar.
    pub fn is_empty(&self) -> bool {
        self.bytes().is_empty()
    }

    /// The stored elements' bytes, in the host's byte order.
    pub fn bytes(&self) -> &[u8] {
        self.buffer.bytes()
    }

    /// The stored elements' bytes, to be shared.
    pub(crate) fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// The stored elements in row-major order, if `T` has their width.
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        (size_of::<T>() == self.dtype.width()).then(|| self.elements())
    }

    /// The stored elements as an array, if `T` has their width.
    pub fn view<T: Element>(&self) -> Option<ArrayViewD<'_, T>> {
        ArrayViewD::from_shape(self.shape(), self.as_slice()?).ok()
    }

    /// [`as_slice`](Self::as_slice), where validation has settled the type.
    pub(crate) fn elements<T: Element>(&self) -> &[T] {
        debug_assert_eq!(size_of::<T>(), self.dtype.width());
        bytemuck::cast_slice(self.bytes())
    }

    /// [`view`](Self::view), where validation has settled the type.
    pub(crate) fn array<T: Element>(&self) -> ArrayViewD<'_, T> {
        self.view().expect("the element type was validated")
    }

    /// The same elements, shared, under a shape with as many.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Self {
        Self::from_parts(self.dtype, shape, self.buffer.clone())
    }

    /// As many elements from `start` on as `shape` has, shared.
    pub(crate) fn part(&self, start: usize, shape: &[usize]) -> Self {
        let (width, end) = (self.dtype.width(), start + element_count(shape));
        let bytes = self.buffer.slice(start * width..end * width).expect("the tensor has them");
        Self::from_parts(self.dtype, shape, bytes)
    }

    /// The one broadcast: repeats the dimensions of size 1 to make a validated `shape`.
    pub(crate) fn broadcast(&self, shape: &[usize]) -> Self {
        if self.shape == shape {
            return self.clone();
        }
        by_width!(self.dtype, T => {
            let array = self.array::<T>();
            Self::from_view(self.dtype, array.broadcast(shape).expect("the shapes were validated"))
        })
    }
}

/// Checks that a tensor of this shape has `given` elements, and can exist.
pub(crate) fn check_count(shape: &[usize], given: usize) -> Result<()> {
    let needed = element_count(shape);
    // An array must have strides even if it is empty. The widest element takes 16 bytes.
    let span = shape.iter().fold(16, |span: usize, &dim| span.saturating_mul(dim.max(1)));
    if needed == 0 && span > isize::MAX as usize {
        return Err(Error::Input(format!("shape {shape:?} has sizes that no array can have")));
    }
    if needed != given {
        return Err(Error::Input(format!("shape {shape:?} has {needed} elements, not {given}")));
    }
    Ok(())
}

impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        self.dtype == other.dtype && self.shape == other.shape && self.bytes() == other.bytes()
    }
}

impl Eq for Tensor {}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?} ", self.dtype, self.shape)?;
        if self.dtype.is_float() {
            write!(f, "{}", self.to_f64())
        } else {
            write!(f, "{}", self.to_i64())
        }
    }
}
