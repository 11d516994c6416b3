//! Reading a file in place, and writing one whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::error::{Error, Result};
use crate::tensor::Buffer;

/// A file's bytes, of which only those that are used are ever read. A pipe is read to its end.
#[allow(unsafe_code)]
pub(crate) fn map_file(path: &Path) -> Result<Buffer> {
    let map = || {
        if !fs::metadata(path)?.is_file() {
            return fs::read(path).map(Buffer::from_vec);
        }
        // SAFETY: the bytes must not change while they are mapped. We replace files by renaming,
        // never in place, and the documentation asks the same of other programs.
        unsafe { memmap2::Mmap::map(&File::open(path)?) }.map(Buffer::new)
    };
    map().map_err(Error::io(path))
}

/// Makes `path` hold what `write` writes. If anything fails, `path` is as it was.
pub(crate) fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let replace = || {
        let folder = path.parent().unwrap_or(path);
        let temporary = tempfile::Builder::new().make_in(folder, |at| File::create_new(at))?;
        let mut writer = BufWriter::new(temporary);
        write(&mut writer)?;
        writer.into_inner()?.persist(path)?;
        Ok(())
    };
    replace().map_err(Error::io(path))
}
