//! Reading files: as a stream, in place, or as text.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

use indicatif::HumanBytes;

use crate::error::{Error, Printable, Result};
use crate::tensor::Buffer;

/// Opens a regular file. A pipe or a device could block, or never end.
pub(crate) fn open(path: &Path) -> Result<File> {
    if !path.metadata().map_err(Error::io(path))?.is_file() {
        return Err(Error::Format("not a regular file".into()).in_file(path));
    }
    File::open(path).map_err(Error::io(path))
}

/// Refuses a tensor of `bytes` in the file at `path`, if a run may not have that much.
pub(super) fn check_size(path: &Path, bytes: usize, max_bytes: u64) -> Result<()> {
    if bytes as u64 <= max_bytes {
        return Ok(());
    }
    let (bytes, limit) = (HumanBytes(bytes as u64), HumanBytes(max_bytes));
    let path = path.to_string_lossy();
    Err(Error::Limit(format!(
        "{}: the tensor takes {bytes}, but the memory limit is {limit}",
        Printable(&path)
    )))
}

/// A file's bytes, of which only those that are used are ever read.
#[allow(unsafe_code)]
pub(super) fn map_file(path: &Path) -> Result<Buffer> {
    let file = open(path)?;
    // SAFETY: the bytes must not change while they are mapped. We replace files by renaming,
    // never in place, and the documentation asks the same of other programs.
    unsafe { memmap2::Mmap::map(&file) }.map(Buffer::new).map_err(Error::io(path))
}

/// The text of UTF-8, or of the UTF-16 with a byte order mark that PowerShell writes.
pub(super) fn text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (!is_malformed).then_some(text)
}

/// The [`text`] of a file that is not empty.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let problem = match text(map_file(path)?.bytes()) {
        Some(text) if text.is_empty() => "the file is empty",
        Some(text) => return Ok(text.into_owned()),
        None => "the file is not UTF-8 text",
    };
    Err(Error::Format(problem.into()).in_file(path))
}
