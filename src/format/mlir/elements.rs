//! The elements of a constant: literals, hexadecimal strings and resources.

use super::cursor::Cursor;
use super::problem::{Parsed, Problem};
use super::tree::{Case, Element, Elements, Storage, TypeKind};
use crate::error::Quoted;
use crate::tensor::{Buffer, Class, DType, Tensor, element_count, scale_shape};

/// The bytes by which a graph's constants can be larger than their text accounts for, which only
/// splats such as `dense<0.0>` make them. Level 8k allows one tensor as much.
pub(super) const MAX_SPLAT_BYTES: usize = 2 << 30;

impl Elements<'_> {
    /// The bytes that its tensor takes.
    pub fn size(&self) -> usize {
        match &*self.ty.kind {
            TypeKind::Tensor(shape, Element { dtype: Some(dtype), .. }) => {
                shape.as_static().map_or(0, element_count).saturating_mul(dtype.width())
            }
            _ => 0,
        }
    }

    /// Its tensor, whose [`size`](Self::size) has been checked. `index` becomes [`DType::Shape`].
    pub fn read(&self, text: &str, case: &Case) -> Parsed<Tensor> {
        let (at, ty) = (self.at, &self.ty);
        let TypeKind::Tensor(shape, element @ Element { dtype: Some(dtype), .. }) = &*ty.kind
        else {
            return Err(Problem::illegal(at, "type_known", format!("TOSA has no type {ty}")));
        };
        let no_shape =
            || Problem::syntax(at, format!("a constant cannot have the unknown sizes of {ty}"));
        let shape = shape.as_static().ok_or_else(no_shape)?;
        let reader =
            Reader { elements: self, dtype: dtype.block_values().unwrap_or(*dtype), shape };
        let values = match &self.storage {
            Storage::Dense(literal) => reader.dense(Cursor::new(text, *literal))?,
            Storage::Resource(name) => {
                let missing = || {
                    let message = format!("the text has no data for the resource {}", Quoted(name));
                    Problem::syntax(at, message + ": it was left out, or the text is cut short")
                };
                reader
                    .resource(Cursor::new(text, *case.resources.get(name).ok_or_else(missing)?))?
            }
            Storage::Sparse => {
                return Err(Problem::unsupported(
                    at,
                    "a sparse constant must be made dense".into(),
                ));
            }
        };
        match element.scales {
            _ if dtype.block_values().is_none() => Ok(values),
            Some(scales) => reader.with_scales(&values, Cursor::new(text, scales)),
            None => Err(Problem::syntax(at, "the type of this constant does not list its scales")),
        }
    }
}

/// Reads the elements of a type that is not block-scaled.
struct Reader<'a> {
    elements: &'a Elements<'a>,
    dtype: DType,
    shape: &'a [usize],
}

impl Reader<'_> {
    fn count(&self) -> usize {
        element_count(self.shape)
    }

    fn tensor(&self, stored: Buffer) -> Parsed<Tensor> {
        let tensor = Tensor::from_buffer(self.dtype, self.shape, stored);
        tensor.map_err(|error| Problem::syntax(self.elements.at, error.to_string()))
    }

    fn splat(&self, code: u64) -> Parsed<Tensor> {
        let (count, width) = (self.count(), self.dtype.width());
        // Zeros take no memory until they are read.
        self.tensor(match code {
            0 => Buffer::from_vec(vec![0_u8; count * width]),
            _ => Buffer::from_vec(code.to_le_bytes()[..width].repeat(count)),
        })
    }

    fn of_codes(&self, codes: impl Iterator<Item = u64>) -> Parsed<Tensor> {
        let width = self.dtype.width();
        let bytes = codes.flat_map(|code| code.to_le_bytes().into_iter().take(width));
        self.tensor(Buffer::from_vec(bytes.collect()))
    }

    fn dense(&self, mut cursor: Cursor) -> Parsed<Tensor> {
        let tensor = match cursor.peek() {
            Some(b'"') => self.hexadecimal(decode_hex(&mut cursor)?),
            Some(b'>') if self.count() == 0 => self.splat(0),
            Some(b'[') => {
                let mut stored = Vec::new();
                self.list(&mut cursor, 0, &mut stored)?;
                self.tensor(Buffer::from_vec(stored))
            }
            _ => self.splat(self.element(&mut cursor)?),
        }?;
        cursor.expect(">").map(|()| tensor)
    }

    /// Appends the bytes of the nested lists for the axes from `axis` on.
    fn list(&self, cursor: &mut Cursor, axis: usize, stored: &mut Vec<u8>) -> Parsed {
        let (at, ty) = (cursor.position(), &self.elements.ty);
        let size = match (self.shape.get(axis), cursor.eat("[")) {
            (Some(&size), true) => size,
            (None, false) => {
                stored.extend(&self.element(cursor)?.to_le_bytes()[..self.dtype.width()]);
                return Ok(());
            }
            _ => {
                let rank = self.shape.len();
                return Err(Problem::syntax(
                    at,
                    format!("{ty} needs lists that are nested {rank} deep"),
                ));
            }
        };
        let mut items = 0;
        while !cursor.sees("]") && (items == 0 || cursor.eat(",")) {
            self.list(cursor, axis + 1, stored)?;
            items += 1;
        }
        cursor.expect("]")?;
        if items != size {
            return Err(Problem::syntax(
                at,
                format!("this list has {items} items, but {ty} needs {size}"),
            ));
        }
        Ok(())
    }

    /// The code of `1.5`, `1.5 : f32` or, for `!tosa.mxint8`, `"0x7F"`.
    fn element(&self, cursor: &mut Cursor) -> Parsed<u64> {
        let at = cursor.position();
        let text = match cursor.number() {
            Some(number) => number,
            None if self.dtype == DType::MxInt8 && cursor.sees("\"") => cursor.raw_string()?,
            None => cursor.word().ok_or_else(|| cursor.expected("an element"))?,
        };
        if cursor.eat(":") {
            cursor.word();
        }
        let wrong = || Problem::syntax(at, format!("this is no {} value", self.dtype));
        code_of(text, self.dtype).ok_or_else(wrong)
    }

    /// The bytes that MLIR keeps an element in.
    fn stride(&self) -> usize {
        self.dtype.bits().div_ceil(8) as usize
    }

    /// Elements that are `stride` bytes apart.
    fn of_bytes(&self, bytes: Buffer, stride: usize) -> Parsed<Tensor> {
        if self.dtype.bits() as usize == 8 * self.dtype.width() || self.dtype == DType::Bool {
            return self.tensor(bytes);
        }
        self.of_codes(bytes.bytes().chunks(stride).map(|element| self.stored_code(element)))
    }

    fn stored_code(&self, element: &[u8]) -> u64 {
        extended(
            element.iter().rev().fold(0, |code, &byte| code << 8 | u64::from(byte)),
            self.dtype,
        )
    }

    fn wrong_length(&self, given: usize) -> Problem {
        let (needed, ty) = (self.count().saturating_mul(self.stride()), &self.elements.ty);
        Problem::syntax(
            self.elements.at,
            format!("this has {given} bytes, but {ty} needs {needed}"),
        )
    }

    fn hexadecimal(&self, bytes: Buffer) -> Parsed<Tensor> {
        match bytes.bytes() {
            flags if self.dtype == DType::Bool => self.booleans(flags),
            all if all.len() == self.count() * self.stride() => self.of_bytes(bytes, self.stride()),
            one if one.len() == self.stride() => self.splat(self.stored_code(one)),
            other => Err(self.wrong_length(other.len())),
        }
    }

    /// Up to LLVM 22 each has a bit, and since then a byte. Both let one byte stand for all.
    fn booleans(&self, bytes: &[u8]) -> Parsed<Tensor> {
        let count = self.count();
        match *bytes {
            [1] if (2..=8).contains(&count) => Err(Problem::syntax(
                self.elements.at,
                "up to LLVM 22 this is true for the first element only, and since then for all: \
                 write the elements as true and false",
            )),
            [byte @ (0 | 1 | 0xff)] => self.splat(u64::from(byte != 0)),
            _ if bytes.len() == count && bytes.iter().all(|byte| matches!(byte, 0 | 1 | 0xff)) => {
                self.of_codes(bytes.iter().map(|&byte| u64::from(byte != 0)))
            }
            _ if bytes.len() == count.div_ceil(8) && count > 1 => {
                self.of_codes((0..count).map(|i| u64::from(bytes[i / 8] >> (i % 8) & 1)))
            }
            _ if bytes.len() == count => {
                Err(Problem::syntax(self.elements.at, "this has a byte that is no Boolean"))
            }
            _ => Err(self.wrong_length(bytes.len())),
        }
    }

    /// A blob, which starts with four bytes for its alignment.
    fn resource(&self, mut cursor: Cursor) -> Parsed<Tensor> {
        let blob = decode_hex(&mut cursor)?;
        let bytes = blob.slice(4..blob.bytes().len()).unwrap_or_default();
        let given = bytes.bytes().len();
        // A producer may keep an int48 in 6 bytes or in 8.
        let strides = [self.stride(), self.dtype.width()];
        match strides.into_iter().find(|stride| self.count() * stride == given) {
            Some(stride) => self.of_bytes(bytes, stride),
            None => Err(self.wrong_length(given)),
        }
    }

    /// Joins `values` with the scales in `{2.0, 0.5}`.
    fn with_scales(&self, values: &Tensor, mut cursor: Cursor) -> Parsed<Tensor> {
        let (at, mut scales) = (cursor.position(), Vec::new());
        cursor.expect("{")?;
        while scales.is_empty() || cursor.eat(",") {
            // MLIR prints a NaN here as its code, and reads it as the bits of an fp64.
            let scale = cursor.number().and_then(|text| {
                code_of(text, DType::Fp8UE8M0).or_else(|| {
                    let wide = f64::from_bits(code_of(text, DType::Fp64)?);
                    wide.is_nan().then_some(0xff)
                })
            });
            scales
                .push(scale.ok_or_else(|| Problem::syntax(at, "one of these is no scale"))? as u8);
            if cursor.eat(":") {
                cursor.word();
            }
        }
        cursor.expect("}")?;
        let joined = scale_shape(self.shape)
            .and_then(|shape| Tensor::new(DType::Fp8UE8M0, &shape, scales))
            .and_then(|scales| Tensor::block_scaled(values, &scales));
        joined.map_err(|error| Problem::syntax(at, format!("these scales do not fit: {error}")))
    }
}

/// The bytes of `"0x..."`.
fn decode_hex(cursor: &mut Cursor) -> Parsed<Buffer> {
    let at = cursor.position();
    let digits = Some(cursor.raw_string()?).filter(|text| text.starts_with("0x"));
    let decode = |digits: &str| {
        Buffer::filled(digits.len() / 2 - 1, |bytes| const_hex::decode_to_slice(digits, bytes)).ok()
    };
    let wrong = || Problem::syntax(at, "expected 0x and pairs of hexadecimal digits");
    digits.and_then(decode).ok_or_else(wrong)
}

/// The low bits of `code` that `dtype` has, extended as a tensor stores them.
fn extended(code: u64, dtype: DType) -> u64 {
    let unused = 64 - dtype.bits();
    match dtype.class() {
        Class::Int => ((code << unused).cast_signed() >> unused).cast_unsigned(),
        _ => code << unused >> unused,
    }
}

/// The value of `true`, `false`, or an integer in decimal or hexadecimal.
pub(super) fn integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = match (text, digits.strip_prefix("0x")) {
        ("true", _) => 1,
        ("false", _) => 0,
        (_, Some(hex)) => u64::from_str_radix(hex, 16).ok()?,
        (_, None) => digits.parse().ok()?,
    };
    Some(sign * i128::from(magnitude))
}

/// The stored bits of a literal. As in MLIR, an integer may be written signed or unsigned, and a
/// float in decimal or as its bits in hexadecimal.
pub(super) fn code_of(text: &str, dtype: DType) -> Option<u64> {
    let bits = dtype.bits();
    let Some(format) = dtype.float_format().filter(|_| dtype != DType::MxInt8) else {
        let fits = |value: &i128| (-1 << (bits - 1)..1 << bits).contains(value);
        return integer(text).filter(fits).map(|value| extended(value as u64, dtype));
    };
    if text.starts_with("0x") {
        return integer(text).filter(|code| code >> bits == 0).map(|code| code as u64);
    }
    text.strip_prefix('-')
        .unwrap_or(text)
        .starts_with(|c: char| c.is_ascii_digit())
        .then_some(())?;
    // Up to LLVM 22, MLIR reads a decimal as an fp64, and then rounds that.
    let value: f64 = text.parse().ok()?;
    Some(if dtype == DType::Fp64 { value.to_bits() } else { format.encode(value).into() })
}

/// The value of a literal of this type.
pub(super) fn value_of(text: &str, dtype: DType) -> Option<f64> {
    let code = code_of(text, dtype)?;
    Some(match dtype.float_format() {
        Some(_) if dtype == DType::Fp64 => f64::from_bits(code),
        Some(format) => format.decode(code as u32),
        None => code.cast_signed() as f64,
    })
}
