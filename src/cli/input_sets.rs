//! The data set that `--input-sets` names.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::outcome::warn;
use crate::error::{Error, Printable};
use crate::format::TensorFormat;
use crate::format::npy::Archive;
use crate::format::output::{FileNames, Transaction};
use crate::graph::Graph;
use crate::suite::TestCase;

/// The sets in `folder`, by name: its folders, its `.npz` files and, if one tensor is a whole set,
/// its `.npy` and `.bin` files.
pub(super) fn find(
    case: &TestCase,
    folder: &Path,
    output: Option<&Path>,
    file_is_set: bool,
) -> Result<BTreeMap<OsString, PathBuf>> {
    let entries = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(Error::io(folder))?;
    entries.sort();
    let output = output.and_then(|output| output.canonicalize().ok());
    entries.retain(|path| output.is_none() || path.canonicalize().ok() != output);

    let shown = |path: &Path| Printable(&path.to_string_lossy()).to_string();
    let own_files = Transaction::protecting(case.source_files());
    let (mut sets, mut skipped) = (BTreeMap::new(), Vec::new());
    for path in entries {
        let is_array = TensorFormat::Npy.is_named(&path) || TensorFormat::Bin.is_named(&path);
        let name = match path.file_name() {
            Some(name) if name.as_encoded_bytes().starts_with(b".") => None,
            name if path.is_dir() => name,
            _ => path.file_stem().filter(|_| (is_array && file_is_set) || Archive::is_at(&path)),
        };
        match name.map(|name| sets.insert(name.to_owned(), path.clone())) {
            Some(Some(other)) => {
                bail!(
                    "the sets {} and {} would have one output folder",
                    shown(&other),
                    shown(&path)
                )
            }
            None if !own_files.protects(&path) => skipped.push(path),
            _ => {}
        }
    }
    if sets.is_empty() {
        bail!("{} holds no input sets", folder.display());
    }
    if let Some(first) = skipped.first() {
        let more = match skipped.len() - 1 {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        warn(&[format!("not an input set, and so not run: {}{more}", shown(first))]);
    }
    Ok(sets)
}

/// The test with a set's files: named as in the descriptor or else after the inputs.
pub(super) fn with_inputs(case: &TestCase, graph: &Graph, set: &Path) -> TestCase {
    let (mut with_set, mut names) = (case.clone(), FileNames::default());
    let listed = &case.descriptor;
    if set.is_file() {
        // What `-i` gives serves an archive that simply lacks the input. For any other trouble with
        // the archive, reading every input from it will give the message.
        let archive = Archive::is_at(set).then(|| Archive::open(set).ok()).flatten();
        let present = archive.and_then(|archive| archive.inputs(graph).ok());
        for name in graph.inputs().map(|value| &*value.name) {
            if !case.is_given(name) || present.as_ref().is_none_or(|all| all.contains(&name)) {
                with_set.set_input(name, set);
            }
        }
        return with_set;
    }
    for value in graph.inputs() {
        let by_tensor = set.join(names.for_tensor(&value.name));
        let position = listed.ifm_name.iter().position(|name| *name == value.name);
        let by_descriptor = position
            .and_then(|i| Path::new(&listed.ifm_file[i]).file_name())
            .map(|file| set.join(file));
        let file = by_descriptor
            .filter(|file| file.exists() || !by_tensor.exists())
            .unwrap_or(by_tensor.clone());
        let raw = [&file, &by_tensor].map(|file| file.with_extension("bin"));
        let file = raw.into_iter().find(|raw| !file.exists() && raw.exists()).unwrap_or(file);
        // What `-i` gives serves the sets that have no file of their own.
        if file.exists() || !case.is_given(&value.name) {
            with_set.set_input(&value.name, file);
        }
    }
    with_set
}
