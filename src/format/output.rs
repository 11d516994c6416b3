//! Writing files whole or not at all, under names that cannot leave their folder.

mod lock;
mod marker;
mod staging;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use self::lock::try_lock;
pub(crate) use self::marker::Marker;
pub(crate) use self::staging::Staging;
use crate::error::{Error, Quoted, Result};
use crate::platform::{is_reserved_name, link_loop_error};

/// Files that appear together, and only once all of them are complete. If the process is killed
/// while they appear, a [`Marker`] stays to say so.
#[derive(Default)]
pub(crate) struct Transaction {
    protected: HashSet<PathBuf>,
    interrupt: Option<Arc<AtomicBool>>,
    /// Whether files are written in place at once.
    is_direct: bool,
    /// Whether to remove what killed runs left in the folders.
    sweeps: bool,
    /// By canonical path, so that any two runs lock them in the same order.
    folders: BTreeMap<PathBuf, Changes>,
}

/// What a transaction does to one folder.
struct Changes {
    staging: Staging,
    /// Each with its file in the staging folder.
    written: BTreeMap<OsString, PathBuf>,
    removed: BTreeSet<OsString>,
}

impl Transaction {
    /// The transaction of a command. It refuses to replace any of `inputs`.
    pub fn protecting(inputs: impl IntoIterator<Item = PathBuf>) -> Self {
        let protected = inputs.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
        Self { protected, sweeps: true, ..Self::default() }
    }

    /// For new files in a folder that nobody else sees yet. They need no staging and no commit.
    pub fn direct() -> Self {
        Self { is_direct: true, ..Self::default() }
    }

    /// Once `interrupt` is set, the transaction fails, unless its files have begun to appear.
    pub fn stop_on(&mut self, interrupt: Arc<AtomicBool>) {
        self.interrupt = Some(interrupt);
    }

    pub fn protects(&self, path: &Path) -> bool {
        !self.protected.is_empty()
            && path.canonicalize().is_ok_and(|path| self.protected.contains(&path))
    }

    /// Writes what will be `path`, making its folder if need be.
    pub fn stage(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut BufWriter<&File>) -> std::io::Result<()>,
    ) -> Result<()> {
        check_interrupt(self.interrupt.as_deref())?;
        let staged = if self.is_direct { path.to_owned() } else { self.reserve(path)? };
        let file = File::create_new(staged).map_err(Error::io(path))?;
        let mut writer = BufWriter::new(&file);
        write(&mut writer).and_then(|()| writer.flush()).map_err(Error::io(path))
    }

    /// The file that stands in for `path` until the commit.
    fn reserve(&mut self, path: &Path) -> Result<PathBuf> {
        let refuse = |why| Err(Error::Input(format!("cannot write {}: {why}", path.display())));
        if self.protects(path) {
            return refuse("it is an input");
        }
        let Some(name) = path.file_name().filter(|_| !path.exists() || path.is_file()) else {
            return refuse("it is not a regular file");
        };
        let Changes { staging, written, .. } = self.changes_beside(path)?;
        let staged = staging.path().join(written.len().to_string());
        match written.insert(name.to_owned(), staged.clone()) {
            Some(_) => refuse("two outputs have that name"),
            None => Ok(staged),
        }
    }

    /// Has the commit remove the file of an earlier run, unless it is an input or is written anew.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        if let Some(name) = path.file_name().filter(|_| path.is_file() && !self.protects(path)) {
            self.changes_beside(path)?.removed.insert(name.to_owned());
        }
        Ok(())
    }

    fn changes_beside(&mut self, path: &Path) -> Result<&mut Changes> {
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let canonical = folder
            .canonicalize()
            .or_else(|_| fs::create_dir_all(folder).and_then(|()| folder.canonicalize()));
        Ok(match self.folders.entry(canonical.map_err(Error::io(folder))?) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                if self.sweeps {
                    Staging::sweep(folder);
                }
                let staging = Staging::new(folder)?;
                entry.insert(Changes {
                    staging,
                    written: BTreeMap::new(),
                    removed: BTreeSet::new(),
                })
            }
        })
    }

    /// Puts every file in its place. Dropping the transaction instead changes none.
    pub fn commit(self) -> Result<()> {
        let interrupt = self.interrupt.as_deref();
        let is_one_step = self.folders.values().flat_map(Changes::names).count() == 1;
        let mut markers = Vec::new();
        for (folder, changes) in &self.folders {
            if !is_one_step || Marker::is_in(folder) {
                markers.push((Marker::lock(folder, interrupt)?, changes));
            }
        }
        check_interrupt(interrupt)?;
        markers.iter_mut().try_for_each(|(marker, changes)| marker.begin(changes.names()))?;
        self.folders.iter().try_for_each(|(folder, changes)| changes.apply(folder))?;
        markers.into_iter().try_for_each(|(marker, _)| marker.finish())
    }
}

impl Changes {
    fn names(&self) -> impl Iterator<Item = &OsString> {
        self.written.keys().chain(&self.removed)
    }

    fn apply(&self, folder: &Path) -> Result<()> {
        for name in self.removed.iter().filter(|&name| !self.written.contains_key(name)) {
            remove_if_there(&folder.join(name))?;
        }
        self.written.iter().try_for_each(|(name, staged)| {
            let path = folder.join(name);
            fs::rename(staged, &path).map_err(Error::io(&path))
        })
    }
}

fn check_interrupt(flag: Option<&AtomicBool>) -> Result<()> {
    match flag {
        Some(flag) if flag.load(Ordering::Relaxed) => Err(Error::Interrupted),
        _ => Ok(()),
    }
}

pub(crate) fn remove_if_there(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(file)(error)),
        _ => Ok(()),
    }
}

/// Where `path` leads if it is a symbolic link, even to a file that does not exist yet.
///
/// This is for paths that the user chose. A link among a test's own files is replaced and not
/// followed, since it could lead anywhere.
pub(crate) fn follow_links(path: &Path) -> Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let end = std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS).last();
    end.filter(|end| !end.is_symlink()).ok_or_else(|| Error::io(path)(link_loop_error()))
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
    if file.split(std::path::is_separator).any(is_reserved_name) {
        return Err(Error::Input(format!("this system reserves the file name {}", Quoted(file))));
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
        if is_reserved_name(&stem) {
            stem.insert(0, '_');
        }
        while stem.is_empty() || self.0.contains(&format!("{stem}.npy").to_lowercase()) {
            stem += &format!("_{}", self.0.len());
        }
        let file = format!("{stem}.npy");
        self.reserve(&file);
        file
    }
}
