//! The header of a `.npy` file.

use std::io::Read;

use serde::Deserialize;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit. A real header has about 128 bytes.
const MAX_LEN: usize = 10_000;

/// The types that have a name, each with its code and the letter that can stand for that. A header
/// may have whatever `numpy.dtype` takes, though NumPy itself writes codes.
const TYPES: &[(&str, &str, &str)] = &[
    ("bool", "b1", "?"),
    ("int8", "i1", "b"),
    ("uint8", "u1", "B"),
    ("int16", "i2", "h"),
    ("uint16", "u2", "H"),
    ("int32", "i4", "i"),
    ("uint32", "u4", "I"),
    ("int64", "i8", "q"),
    ("uint64", "u8", "Q"),
    ("float16", "f2", "e"),
    ("float32", "f4", "f"),
    ("float64", "f8", "d"),
];

pub(super) struct Header {
    /// The kind of element and its width, such as `f4`.
    pub code: String,
    pub is_big_endian: bool,
    pub is_fortran: bool,
    pub shape: Vec<usize>,
}

/// The Python literal in a header.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Dictionary {
    descr: serde_json::Value,
    fortran_order: bool,
    shape: Vec<usize>,
}

impl Dictionary {
    /// The literal is JSON5, but for its tuples and its Booleans.
    fn parse(literal: &[u8]) -> Result<Self, String> {
        let literal = String::from_utf8_lossy(literal);
        let json = literal.replace('(', "[").replace(')', "]");
        let json = json.replace("True", "true").replace("False", "false");
        json5::from_str(&json).map_err(|why| {
            let start: String = literal.trim().chars().take(100).collect();
            format!("its header {start} is damaged: {why}")
        })
    }
}

impl Header {
    /// Reads up to the first element, or says what is wrong.
    pub fn read(file: &mut impl Read) -> Result<Self, String> {
        let mut bytes = Vec::new();
        file.take(12).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        let is_npy = bytes.starts_with(MAGIC);
        let (start, len) = match bytes[..] {
            [_, _, _, _, _, _, 1, 0, a, b, ..] if is_npy => (10, u32::from_le_bytes([a, b, 0, 0])),
            [_, _, _, _, _, _, 2 | 3, 0, a, b, c, d] if is_npy => {
                (12, u32::from_le_bytes([a, b, c, d]))
            }
            [] => return Err("it is empty".into()),
            [b'P', b'K', ..] => return Err("it is a ZIP archive, such as a .npz file".into()),
            _ => return Err("it does not begin as one".into()),
        };
        if len as usize > MAX_LEN {
            return Err(format!("its header claims {len} bytes"));
        }
        let rest = (start + len as usize).saturating_sub(bytes.len());
        file.take(rest as u64).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        // The parser recurses, and a plain array has only its dictionary and its shape.
        if bytes[start..].iter().filter(|byte| b"([{".contains(byte)).count() > 4 {
            return Err("its header describes nested records".into());
        }
        // Python 2 wrote sizes as `3L` on Windows.
        for i in start + 1..bytes.len() {
            if bytes[i] == b'L' && bytes[i - 1].is_ascii_digit() {
                bytes[i] = b' ';
            }
        }
        let text = bytes.get(start..start + len as usize).and_then(|text| text.strip_suffix(b"\n"));
        let parsed = Dictionary::parse(text.ok_or("its header is cut short")?)?;
        let descr = parsed.descr.as_str().unwrap_or("records");
        let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
        let named = TYPES.iter().find(|&&(name, _, letter)| code == name || code == letter);
        Ok(Self {
            code: named.map_or(code, |&(_, code, _)| code).to_owned(),
            is_big_endian: descr.starts_with('>'),
            is_fortran: parsed.fortran_order,
            shape: parsed.shape,
        })
    }

    /// NumPy's name for the type.
    pub fn type_name(&self) -> &'static str {
        TYPES.iter().find(|(_, code, _)| *code == self.code).map_or("another type", |known| known.0)
    }
}

/// A header in NumPy's own spelling, down to the last comma: the hand-written readers in back ends
/// accept nothing else.
pub(super) fn spell(descr: &str, shape: &[usize]) -> Vec<u8> {
    const VERSION: &[u8] = &[1, 0];
    let dims = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    let text =
        format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({dims}{comma}), }}");
    let start = MAGIC.len() + VERSION.len() + size_of::<u16>();
    let width = (start + text.len() + 1).next_multiple_of(64) - start - 1;
    let text = format!("{text:width$}\n");
    [MAGIC, VERSION, &(text.len() as u16).to_le_bytes(), text.as_bytes()].concat()
}
