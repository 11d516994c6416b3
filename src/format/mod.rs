//! Files: bytes in and bytes out, and nothing else.

mod descriptor;
pub(crate) mod graph;
pub(crate) mod json_tensor;
mod map;
pub(crate) mod npy;
pub(crate) mod output;
mod packing;

use std::fs::File;
use std::io::Write;
use std::path::Path;

use crate::error::{Error, Result};

pub(crate) use descriptor::{DESCRIPTOR, Descriptor};

/// Opens a regular file. A pipe or a device could block, or never end.
pub(crate) fn open(path: &Path) -> Result<File> {
    if !path.metadata().map_err(Error::io(path))?.is_file() {
        return Err(Error::Format(format!("{}: not a regular file", path.display())));
    }
    File::open(path).map_err(Error::io(path))
}

/// A UTF-8 file's text, without the byte order mark that Windows editors add.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let mut text = std::io::read_to_string(open(path)?).map_err(Error::io(path))?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// Writes indented JSON, and ends the last line.
pub(crate) fn write_json(
    writer: &mut impl Write,
    value: &impl serde::Serialize,
) -> std::io::Result<()> {
    serde_json::to_writer_pretty(&mut *writer, value)?;
    writeln!(writer)
}
