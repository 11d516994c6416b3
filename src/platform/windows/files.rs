//! File names, lock files, and the errors of a full disk.

use std::fs::{self, File};
use std::io::{Error, ErrorKind, Result};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use same_file::Handle;
use windows_sys::Win32::Foundation::{
    ERROR_CANT_RESOLVE_FILENAME, ERROR_DISK_FULL, ERROR_DISK_QUOTA_EXCEEDED, ERROR_FILE_TOO_LARGE,
    ERROR_HANDLE_DISK_FULL, ERROR_IO_DEVICE, ERROR_TOO_MANY_OPEN_FILES,
};
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_OPEN_REPARSE_POINT;

pub(crate) const TEMP_VARIABLE: &str = "TMP";

pub(crate) const RESOURCE_ERRORS: &[i32] = &[
    ERROR_DISK_FULL as i32,
    ERROR_HANDLE_DISK_FULL as i32,
    ERROR_DISK_QUOTA_EXCEEDED as i32,
    ERROR_FILE_TOO_LARGE as i32,
    ERROR_TOO_MANY_OPEN_FILES as i32,
    ERROR_IO_DEVICE as i32,
];

/// The C library's words, and the system's.
pub(crate) const FULL_DISK: &[(&str, i32)] = &[
    ("No space left on device", ERROR_DISK_FULL as i32),
    ("There is not enough space on the disk", ERROR_DISK_FULL as i32),
];

/// `aux.npy` is a device, whatever its extension and its case, and `a:b` is a stream of the file `a`.
pub(crate) fn is_reserved_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    name.contains(':')
        || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*stem)
        || port.is_some_and(|number| number.parse().is_ok_and(char::is_numeric))
}

pub(crate) fn path_of_bytes(bytes: &[u8]) -> Option<&Path> {
    str::from_utf8(bytes).ok().map(Path::new)
}

pub(crate) fn open_lock_file(path: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT);
    // Access is denied for a moment to a file that its last holder has removed, but not yet closed.
    for _ in 0..20 {
        match options.open(path) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                std::thread::sleep(Duration::from_millis(5));
            }
            opened => return opened,
        }
    }
    options.open(path)
}

pub(crate) fn is_file_at(file: &File, path: &Path) -> Result<bool> {
    let opened = Handle::from_file(file.try_clone()?)?;
    Ok(Handle::from_path(path).is_ok_and(|current| current == opened))
}

/// A folder with an open file cannot be renamed. So ours is closed first, and the renaming fails
/// if another process has opened it since.
pub(crate) fn rename_locked(folder: &Path, new_name: &Path, lock: File) -> Result<()> {
    drop(lock);
    fs::rename(folder, new_name)
}

pub(crate) fn link_loop_error() -> Error {
    Error::from_raw_os_error(ERROR_CANT_RESOLVE_FILENAME as i32)
}
