//! Writing files whole or not at all, under names that cannot leave their folder.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::TempPath;

use crate::error::{Error, Quoted, Result};

/// Files that appear together, and only once all of them are complete.
#[derive(Default)]
pub(crate) struct Transaction {
    protected: HashSet<PathBuf>,
    destinations: HashSet<PathBuf>,
    staged: Vec<(TempPath, PathBuf)>,
}

impl Transaction {
    /// A transaction that refuses to replace any of `inputs`.
    pub fn protecting(inputs: impl IntoIterator<Item = PathBuf>) -> Self {
        let protected = inputs.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
        Self { protected, ..Self::default() }
    }

    /// Writes what will be `path` beside it, making its folder if need be.
    pub fn stage(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut BufWriter<&File>) -> std::io::Result<()>,
    ) -> Result<()> {
        let refuse = |why| Err(Error::Input(format!("cannot write {}: {why}", path.display())));
        if path.canonicalize().is_ok_and(|path| self.protected.contains(&path)) {
            return refuse("it is an input");
        }
        if path.exists() && !path.is_file() {
            return refuse("it is not a regular file");
        }
        if !self.destinations.insert(path.to_owned()) {
            return refuse("two outputs have that name");
        }
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        // Created as any new file is, so that it has the usual permissions.
        let file = tempfile::Builder::new()
            .make_in(folder, |path| File::create_new(path))
            .map_err(Error::io(path))?;
        let mut writer = BufWriter::new(file.as_file());
        write(&mut writer).and_then(|()| writer.flush()).map_err(Error::io(path))?;
        drop(writer);
        self.staged.push((file.into_temp_path(), path.to_owned()));
        Ok(())
    }

    /// Puts every file in its place. Dropping the transaction instead leaves none.
    pub fn commit(self) -> Result<()> {
        self.staged.into_iter().try_for_each(|(staged, path)| {
            staged.persist(&path).map_err(|failure| Error::io(&path)(failure.error))
        })
    }
}

/// Writes one file, whole or not at all.
pub(crate) fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> std::io::Result<()>,
) -> Result<()> {
    let mut transaction = Transaction::default();
    transaction.stage(path, write)?;
    transaction.commit()
}

/// Writes indented JSON, and ends the last line.
pub(crate) fn write_json(
    writer: &mut impl Write,
    value: &impl serde::Serialize,
) -> std::io::Result<()> {
    serde_json::to_writer_pretty(&mut *writer, value)?;
    writeln!(writer)
}

/// The path of `file`, a name from a user's file, which must lie inside `folder`.
pub(crate) fn inside(folder: &Path, file: &str) -> Result<PathBuf> {
    let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if Path::new(file).file_name().is_none() || !Path::new(file).components().all(stays) {
        return Err(Error::Input(format!(
            "the file name {} leads out of the output folder",
            Quoted(file)
        )));
    }
    Ok(folder.join(file))
}

/// Makes `.npy` file names from tensors' names: safe on any system, and each different.
#[derive(Default)]
pub(crate) struct FileNames(HashSet<String>);

impl FileNames {
    /// Keeps `file` from being handed out.
    pub fn reserve(&mut self, file: &str) {
        self.0.insert(file.to_lowercase());
    }

    pub fn for_tensor(&mut self, name: &str) -> String {
        let is_safe =
            |i, c: char| c.is_ascii_alphanumeric() || c == '_' || (i > 0 && "-.".contains(c));
        let safe =
            name.chars().take(120).enumerate().map(|(i, c)| if is_safe(i, c) { c } else { '_' });
        let mut stem: String = safe.collect();
        while stem.is_empty() || self.0.contains(&format!("{stem}.npy").to_lowercase()) {
            stem += &format!("_{}", self.0.len());
        }
        let file = format!("{stem}.npy");
        self.reserve(&file);
        file
    }
}
