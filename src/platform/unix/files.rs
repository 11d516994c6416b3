//! File names, lock files, and the errors of a full disk.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Error, Result};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

/// The variable that chooses the folder for temporary files.
pub(crate) const TEMP_VARIABLE: &str = "TMPDIR";

/// The codes of the errors that come from a lack of disk or handles, or from a failing disk.
pub(crate) const RESOURCE_ERRORS: &[i32] =
    &[libc::ENOSPC, libc::EDQUOT, libc::EFBIG, libc::EMFILE, libc::ENFILE, libc::EIO];

/// What a program prints when the disk is full, with the error's code.
pub(crate) const FULL_DISK: &[(&str, i32)] = &[
    ("No space left on device", libc::ENOSPC),
    ("Disk quota exceeded", libc::EDQUOT),
    ("Disc quota exceeded", libc::EDQUOT),
];

/// Whether a name without a folder would stand for something other than an ordinary file.
pub(crate) fn is_reserved_name(_name: &str) -> bool {
    false
}

/// The path that a C program means by these bytes, if it is one.
pub(crate) fn path_of_bytes(bytes: &[u8]) -> Option<&Path> {
    Some(OsStr::from_bytes(bytes).as_ref())
}

/// Opens a file to read and write, and makes it if need be. A link is not followed.
pub(crate) fn open_lock_file(path: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).custom_flags(libc::O_NOFOLLOW).open(path)
}

/// Whether `path` still leads to an open file.
pub(crate) fn is_file_at(file: &File, path: &Path) -> Result<bool> {
    let opened = file.metadata()?;
    Ok(path.metadata().is_ok_and(|current| current.ino() == opened.ino()))
}

/// Renames a folder, before any other process can have the `lock` on a file in it.
pub(crate) fn rename_locked(folder: &Path, new_name: &Path, _lock: File) -> Result<()> {
    fs::rename(folder, new_name)
}

/// The error for symbolic links that lead in a circle.
pub(crate) fn link_loop_error() -> Error {
    Error::from_raw_os_error(libc::ELOOP)
}
