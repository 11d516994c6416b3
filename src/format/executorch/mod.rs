//! ExecuTorch's files: a `.pte` program, and the folder that its Arm back end dumps partitions into.
//!
//! A partition is a part of the network that ExecuTorch has lowered to one `.tosa` file.

mod program;

use std::path::{Path, PathBuf};

pub(super) use program::{Delegate, delegates, is_program};

use crate::error::{Error, Result};

/// The partitions that `dump_intermediate_artifacts_to` has left in `folder`, by their tags' numbers.
pub(crate) fn dumped_partitions(folder: &Path) -> Vec<PathBuf> {
    let is_partition = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("output") && name.ends_with(".tosa")
    };
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).filter(is_partition).collect();
    // The names differ only in the number, and a shorter number is a smaller one.
    files.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    files
}

/// The partition with this number or, with none, the only one.
pub(crate) fn choose<T>(mut partitions: Vec<T>, number: Option<usize>) -> Result<T> {
    let last = partitions.len().saturating_sub(1);
    let numbers =
        if last == 0 { "only partition 0".into() } else { format!("partitions 0 to {last}") };
    match number.or((last == 0).then_some(0)) {
        Some(number) if number < partitions.len() => Ok(partitions.swap_remove(number)),
        Some(number) => Err(Error::Input(format!("it has {numbers}, and no partition {number}"))),
        None => Err(Error::Input(format!(
            "it has {numbers}: choose one with --partition. `tosa-oracle inspect` lists them"
        ))),
    }
}
