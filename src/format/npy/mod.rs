//! NumPy's `.npy` files, holding every TOSA type as Arm's tools store it.

mod archive;
mod header;
pub(crate) mod remedy;

use std::io::{self, Read, Take, Write};
use std::path::{Path, PathBuf};

pub(crate) use self::archive::Archive;
use self::header::Header;
use super::output::Transaction;
use super::{input, packing};
use crate::error::{Error, Printable, Quoted, Result};
use crate::tensor::{Buffer, DType, Shape, Tensor, by_width, element_count, memory};

/// The descriptor that we write for a type, and the kinds of element that we read as it, which
/// must have its width. Integers are signless, and formats that NumPy lacks are raw codes.
fn storage(dtype: DType) -> (&'static str, &'static str) {
    match dtype {
        DType::Bool => ("|b1", "b"),
        DType::Int4 => ("|i1", "i"),
        DType::Int8 => ("|i1", "iu"),
        DType::Int16 => ("<i2", "iu"),
        DType::Int32 => ("<i4", "i"),
        DType::Int48 | DType::Int64 | DType::Shape => ("<i8", "i"),
        DType::Fp16 => ("<f2", "f"),
        DType::Fp32 => ("<f4", "f"),
        DType::Fp64 => ("<f8", "f"),
        DType::Bf16 => ("<V2", "Vu"),
        DType::Fp8E4M3 | DType::Fp8UE8M0 => ("<V1", "Vu"),
        DType::Fp8E5M2 => ("|u1", "Vuf"),
        DType::MxInt8 => ("|u1", "Viu"),
        _ => ("|u1", "Vu"),
    }
}

fn is_packed(dtype: DType) -> bool {
    dtype.is_float() && dtype.bits() < 8
}

/// The shape of the bytes that hold packed codes of this shape. The codes form one stream, with
/// no padding between rows.
fn packed_shape(dtype: DType, shape: &[usize]) -> Vec<usize> {
    let mut packed = shape.to_vec();
    if let Some(last) = packed.last_mut() {
        *last = last.saturating_mul(dtype.bits() as usize).div_ceil(8);
    }
    packed
}

/// The second file of a block-scaled tensor.
pub(crate) fn scale_path(path: &Path) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push("_scale.npy");
    path.with_file_name(name)
}

/// Whether the file at `path` begins as a `.npy` file does.
pub(super) fn is_npy(path: &Path) -> bool {
    let mut magic = [0; header::MAGIC.len()];
    input::open(path).is_ok_and(|mut file| file.read_exact(&mut magic).is_ok())
        && magic == header::MAGIC
}

/// A `.npy` file whose header has been read.
pub(crate) struct NpyFile<'a> {
    path: PathBuf,
    /// If `path` is an [`Archive`], the array's name, and the most bytes that it may unpack to.
    array: Option<(String, u64)>,
    /// What follows the header.
    data: Take<Box<dyn Read + 'a>>,
    header: Header,
}

impl<'a> NpyFile<'a> {
    pub fn open(path: &Path) -> Result<Self> {
        let file = input::open(path)?;
        let len = file.metadata().map_err(Error::io(path))?.len();
        Self::new(path, None, Box::new(file), len)
    }

    fn new(
        path: &Path,
        array: Option<(String, u64)>,
        contents: Box<dyn Read + 'a>,
        len: u64,
    ) -> Result<Self> {
        let mut data = contents.take(len);
        let header = Header::read(&mut data).map_err(|why| {
            let why = format!("not a .npy file of numbers: {}", Printable(&why));
            blame(Error::Format(why), path, &array)
        })?;
        Ok(Self { path: path.to_owned(), array, data, header })
    }

    /// Whether the file holds the fp64 values of precise mode.
    pub fn is_precise(&self) -> bool {
        self.header.code == "f8"
    }

    /// The type of its elements, if they are one of NumPy's own floats.
    pub fn float_type(&self) -> Option<DType> {
        let is_stored = |dtype: &DType| storage(*dtype).0[1..] == self.header.code;
        [DType::Fp16, DType::Fp32, DType::Fp64].into_iter().find(is_stored)
    }

    /// Whether the file calls its elements unsigned integers.
    pub fn is_unsigned(&self) -> bool {
        self.header.code.starts_with('u')
    }

    /// The tensor, which must have this type and shape.
    pub fn read(mut self, dtype: DType, shape: &Shape) -> Result<Tensor> {
        let plain = dtype.block_values().unwrap_or(dtype);
        let values = self.read_plain(plain, shape);
        let values = values.map_err(|error| blame(error, &self.path, &self.array))?;
        if plain == dtype {
            return Ok(values);
        }
        let read = |file: NpyFile| file.read(dtype.scales(), &Shape::Unranked);
        let scales = match &self.array {
            Some((name, max_bytes)) => {
                read(Archive::open(&self.path)?.array(&format!("{name}_scale"), *max_bytes)?)?
            }
            None => read(NpyFile::open(&scale_path(&self.path))?)?,
        };
        Tensor::block_scaled(&values, &scales).map_err(|error| error.in_file(&self.path))
    }

    fn read_plain(&mut self, dtype: DType, declared: &Shape) -> Result<Tensor> {
        let (code, (written, kinds)) = (&self.header.code, storage(dtype));
        if code.strip_prefix(|kind| kinds.contains(kind)) != Some(&dtype.width().to_string()) {
            let remedy = remedy::for_type(code, dtype);
            let (name, code) = (self.header.type_name(), Printable(code));
            return Err(Error::Input(format!(
                "it holds {name} ('{code}'), but {dtype} ('{written}') is needed{remedy}"
            )));
        }
        // `ml_dtypes` keeps a code in each byte, and calls the bytes void.
        let is_packed = is_packed(dtype) && code == "u1";
        let stored = self.header.shape.clone();
        let shape =
            if is_packed { unpacked_shape(dtype, &stored, declared) } else { stored.clone() };
        if !declared.admits(&shape) || (is_packed && packed_shape(dtype, &shape) != stored) {
            let unit = if is_packed { " in packed bytes" } else { "" };
            let remedy =
                if is_packed { String::new() } else { remedy::for_shape(&stored, declared) };
            return Err(Error::Input(format!(
                "it has shape {stored:?}{unit}, but {declared} is needed{remedy}"
            )));
        }
        let buffer = self.read_elements(dtype)?;
        if is_packed {
            packing::unpack(dtype, &shape, &buffer)
        } else {
            Tensor::from_buffer(dtype, &shape, buffer)
        }
    }

    /// The stored elements, in row-major order and the host's byte order.
    fn read_elements(&mut self, dtype: DType) -> Result<Buffer> {
        let Self { path, array, data, header } = self;
        let needed = element_count(&header.shape).saturating_mul(dtype.width());
        let present = data.limit();
        if present < needed as u64 {
            return Err(Error::Format(format!(
                "it is cut short, with {present} of {needed} bytes of data"
            )));
        }
        array.iter().try_for_each(|&(_, max_bytes)| input::check_size(path, needed, max_bytes))?;
        memory::require(needed)?;
        let buffer = Buffer::filled(needed, |bytes| {
            data.read_exact(bytes).map_err(Error::io(path))?;
            if array.is_some() {
                // Only at its end is an array compared with its checksum.
                io::copy(data.get_mut(), &mut io::sink()).map_err(Error::io(path))?;
            }
            if header.is_big_endian != cfg!(target_endian = "big") {
                bytes.chunks_mut(dtype.width()).for_each(<[u8]>::reverse);
            }
            Ok::<_, Error>(())
        })?;
        if !header.is_fortran || needed == 0 {
            return Ok(buffer);
        }
        let reversed: Vec<usize> = header.shape.iter().rev().copied().collect();
        let stored = Tensor::from_parts(dtype, &reversed, buffer);
        Ok(
            by_width!(dtype, T => Buffer::from_vec(stored.array::<T>().t().iter().copied().collect())),
        )
    }
}

/// Names the file, and the array in it, that an error concerns.
fn blame(error: Error, path: &Path, array: &Option<(String, u64)>) -> Error {
    match array {
        Some((name, _)) => error.about(format_args!("array {}", Quoted(name))).in_file(path),
        None => error.in_file(path),
    }
}

/// The shape of the codes in packed bytes. Unless the last dimension is declared, they are full.
fn unpacked_shape(dtype: DType, stored: &[usize], declared: &Shape) -> Vec<usize> {
    let declared = declared.dims().and_then(|dims| *dims.last()?);
    let mut shape = stored.to_vec();
    if let Some(last) = shape.last_mut() {
        *last = declared.unwrap_or(last.saturating_mul(8) / dtype.bits() as usize);
    }
    shape
}

pub(super) fn write(tensor: &Tensor, writer: &mut impl Write) -> std::io::Result<()> {
    let dtype = tensor.dtype();
    let mut shape = tensor.shape().to_vec();
    let mut bytes = std::borrow::Cow::from(tensor.bytes());
    if is_packed(dtype) {
        shape = packed_shape(dtype, &shape);
        bytes = packing::pack(tensor).bytes().to_vec().into();
        bytes.to_mut().resize(element_count(&shape), 0);
    }
    writer.write_all(&header::spell(storage(dtype).0, &shape))?;
    writer.write_all(&bytes)
}

impl Tensor {
    /// Reads a `.npy` file of any version, byte order and layout. A block-scaled tensor has its
    /// scales in a second file, `<stem>_scale.npy`.
    ///
    /// # Errors
    /// [`Error::Io`], [`Error::Format`] if the file is damaged, or [`Error::Input`] if it holds
    /// another type or shape: nothing is converted or reshaped.
    pub fn read_npy(path: impl AsRef<Path>, dtype: DType, shape: &Shape) -> Result<Self> {
        NpyFile::open(path.as_ref())?.read(dtype, shape)
    }

    /// Writes a `.npy` file, or the two of a block-scaled tensor, whole or not at all.
    ///
    /// # Errors
    /// [`Error::Io`].
    pub fn write_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut transaction = Transaction::default();
        transaction.stage_npy(path.as_ref(), self)?;
        transaction.commit()
    }
}
