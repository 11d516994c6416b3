//! Types, strings and numbers, as MLIR reads them.

use std::fmt::Write;

use crate::error::{Error, Result};
use crate::format::mlir::dialect::{BLOCK_SHAPE, SCALAR_TYPES, Spelling};
use crate::format::mlir::elements::MAX_SPLAT_BYTES;
use crate::format::mlir::locations::file_line_column;
use crate::format::values::{decimal, nested};
use crate::tensor::{DType, Shape, Tensor};

/// The most elements that are written one by one, and not in hexadecimal.
const MAX_LISTED: usize = 100;

/// A string in quotes. Only printable ASCII stands for itself, so it cannot end early, and no tool
/// that splits a file at `// -----` finds that in it.
pub(super) fn string(bytes: impl AsRef<[u8]>) -> String {
    let (mut text, mut last) = (String::from('"'), 0);
    for &byte in bytes.as_ref() {
        match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) && [last, byte] != *b"//" => {
                text.push(byte.into())
            }
            _ => text += &format!("\\{byte:02X}"),
        }
        last = byte;
    }
    text + "\""
}

/// `@name`, quoted unless it is a plain word.
pub(super) fn symbol(name: &str) -> String {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_word { format!("@{name}") } else { format!("@{}", string(name)) }
}

pub(super) fn location(text: &str) -> String {
    match file_line_column(text) {
        Some((file, line, column)) => format!("loc({}:{line}:{column})", string(file)),
        None => format!("loc({})", string(text)),
    }
}

/// The stored bits of each element.
pub(super) fn codes(tensor: &Tensor) -> impl Iterator<Item = u64> {
    let code = |bytes: &[u8]| bytes.iter().rev().fold(0, |code, &byte| code << 8 | u64::from(byte));
    tensor.bytes().chunks(tensor.dtype().width()).map(code)
}

/// The literal for an element's stored bits. A float that is not finite is written as those.
pub(super) fn number(code: u64, dtype: DType) -> String {
    let unused = 64 - dtype.bits();
    let format = dtype.float_format().filter(|_| dtype != DType::MxInt8);
    match format.map(|format| format.decode(code as u32)) {
        Some(value) if value.is_finite() => match decimal(value, dtype) {
            // MLIR needs a point.
            text if text.contains('.') => text,
            text => text.replace('e', ".0e"),
        },
        Some(_) => format!("0x{code:X}"),
        None if dtype == DType::Bool => (code != 0).to_string(),
        None => ((code << unused).cast_signed() >> unused).to_string(),
    }
}

pub(super) struct Literals {
    pub spelling: Spelling,
    /// How much more can be written as splats, and still be read.
    splat_bytes_left: usize,
}

impl Literals {
    pub fn new(spelling: Spelling) -> Self {
        Self { spelling, splat_bytes_left: MAX_SPLAT_BYTES }
    }

    pub fn element_type(&self, dtype: DType) -> Result<String> {
        self.scaled_type(dtype, "")
    }

    fn scaled_type(&self, dtype: DType, scales: &str) -> Result<String> {
        let name = SCALAR_TYPES.iter().find(|entry| entry.1 == dtype).map(|entry| entry.0);
        Ok(match (dtype, name, dtype.block_values()) {
            (DType::MxInt8, ..) => self.spelling.mxint8.to_owned(),
            (_, Some(name), _) if dtype != DType::Fp64 => name.to_owned(),
            (_, _, Some(values)) => {
                let (scale, value) =
                    (self.element_type(dtype.scales())?, self.element_type(values)?);
                format!("!tosa.block_scaled<{BLOCK_SHAPE}:{scale}:{value}{scales}>")
            }
            _ => return Err(Error::Input(format!("no graph file can declare the type {dtype}"))),
        })
    }

    pub fn value_type(&self, dtype: DType, shape: &Shape) -> Result<String> {
        match (dtype, shape.as_static()) {
            (DType::Shape, Some([entries])) => Ok(format!("!tosa.shape<{entries}>")),
            (DType::Shape, _) => Err(Error::Input("MLIR needs the length of each shape_t".into())),
            _ => tensor_type(shape, &self.element_type(dtype)?),
        }
    }

    /// `dense<...> : type`
    pub fn dense(&mut self, tensor: &Tensor) -> Result<String> {
        let (dtype, mut text) = (tensor.dtype(), String::from("dense<"));
        let mut elements = tensor.bytes().chunks(dtype.width());
        let first = elements.next();
        let is_splat = tensor.bytes().len() <= self.splat_bytes_left
            && first.is_some_and(|first| elements.all(|element| element == first));
        self.splat_bytes_left -= if is_splat { tensor.bytes().len() } else { 0 };
        let list =
            |text: &mut String, values: &Tensor, literal: &dyn Fn(u64) -> String| match is_splat {
                true => text.extend(codes(values).take(1).map(literal)),
                false => nested(text, values.shape(), codes(values).map(literal), |_| " ".into()),
            };
        if let Some((values, scales)) = tensor.values_and_scales() {
            // MLIR reads a scale as an fp64, even in hexadecimal.
            let scale = |code| {
                if code == 0xff {
                    "0x7FF8000000000000".into()
                } else {
                    number(code, scales.dtype())
                }
            };
            let scales =
                format!(", {{{}}}", codes(&scales).map(scale).collect::<Vec<_>>().join(", "));
            text +=
                &(tensor_type(&tensor.shape().into(), &self.scaled_type(dtype, &scales)?)? + " : ");
            let stored = if values.dtype() == DType::MxInt8 { DType::Int8 } else { values.dtype() };
            let name = self.element_type(stored)?;
            list(&mut text, &values, &|code| format!("{} : {name}", number(code, stored)));
            return Ok(text + ">");
        }
        // What hexadecimal Booleans mean depends on the version, and `!tosa.mxint8` has no literals.
        let is_listed =
            is_splat || tensor.len() <= MAX_LISTED || matches!(dtype, DType::Bool | DType::Shape);
        if is_listed && (dtype != DType::MxInt8 || tensor.is_empty()) {
            list(&mut text, tensor, &|code| number(code, dtype));
        } else {
            text += &format!("\"0x{}\"", const_hex::encode_upper(stored_bytes(tensor)));
        }
        let _ = write!(
            text,
            "> : {}",
            tensor_type(&tensor.shape().into(), &self.element_type(dtype)?)?
        );
        Ok(text)
    }
}

/// The elements as MLIR keeps them: each in the fewest whole bytes, with no bits above its own.
fn stored_bytes(tensor: &Tensor) -> std::borrow::Cow<'_, [u8]> {
    let dtype = tensor.dtype();
    if dtype.bits() as usize == 8 * dtype.width() {
        return tensor.bytes().into();
    }
    let stored = |code: u64| dtype.zero_extend(code.cast_signed()).to_le_bytes();
    codes(tensor)
        .flat_map(|code| stored(code).into_iter().take(dtype.bits().div_ceil(8) as usize))
        .collect()
}

pub(super) fn tensor_type(shape: &Shape, element: &str) -> Result<String> {
    let Some(dims) = shape.dims() else { return Ok(format!("tensor<*x{element}>")) };
    let size = |dim: Option<usize>| match dim.map(i64::try_from) {
        None => Ok("?x".to_owned()),
        Some(Ok(size)) => Ok(format!("{size}x")),
        Some(Err(_)) => Err(Error::Input(format!("MLIR has no type of shape {shape}"))),
    };
    Ok(format!("tensor<{}{element}>", dims.into_iter().map(size).collect::<Result<String>>()?))
}
