//! Lock files that their holders may remove.

use std::fs::{File, TryLockError};
use std::io::{Error, Result};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

/// The file at `path`, made if need be and locked, unless another process has it. On a file system
/// without locks it is given all the same.
pub(crate) fn try_lock(path: &Path) -> Result<Option<File>> {
    let mut options = File::options();
    options.read(true).write(true).create(true).custom_flags(libc::O_NOFOLLOW);
    let file = options.open(path)?;
    let opened = file.metadata()?;
    if !opened.is_file() {
        return Err(Error::other("not a regular file"));
    }
    let is_free = !matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    // The process that had the lock may have removed the file since we opened it.
    let is_current = path.metadata().is_ok_and(|current| current.ino() == opened.ino());
    Ok((is_free && is_current).then_some(file))
}
