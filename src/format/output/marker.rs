//! The file that tells that a folder's outputs are being replaced, or were when a run was killed.
//!
//! Several renames are not one atomic step. So the names are listed in a marker first, and taken off
//! it after the last rename. The marker is also the lock that makes two runs take turns.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::check_interrupt;
use super::lock::try_lock;
use crate::error::{Error, Printable, Result};
use crate::format::read_text;

const NAME: &str = "tosa-oracle-incomplete.txt";
const HEADING: &str =
    "tosa-oracle has not finished replacing these, so some may be from an earlier run:";

/// The locked marker of a folder. If it lists nothing when this is dropped, it is removed.
pub(crate) struct Marker {
    path: PathBuf,
    file: File,
    listed: BTreeSet<String>,
    ours: BTreeSet<String>,
}

impl Marker {
    /// Waits until no other run is replacing files in `folder`.
    pub fn lock(folder: &Path, interrupt: Option<&AtomicBool>) -> Result<Self> {
        let path = folder.join(NAME);
        loop {
            if let Some(file) = try_lock(&path).map_err(Error::io(&path))? {
                let text = io::read_to_string(&file).map_err(Error::io(&path))?;
                return Ok(Self { path, file, listed: names(&text), ours: BTreeSet::new() });
            }
            check_interrupt(interrupt)?;
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub(super) fn is_in(folder: &Path) -> bool {
        folder.join(NAME).exists()
    }

    /// Lists the files or folders that are about to be replaced.
    pub fn begin(&mut self, names: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
        self.ours = names.into_iter().map(|name| line(name.as_ref())).collect();
        let text = text(self.ours.difference(&self.listed));
        self.file.write_all(text.as_bytes()).map_err(Error::io(&self.path))?;
        self.listed.extend(self.ours.iter().cloned());
        Ok(())
    }

    /// Takes those names off the list. Any others are from a run that was killed, and stay.
    pub fn finish(mut self) -> Result<()> {
        self.listed = &self.listed - &self.ours;
        if self.listed.is_empty() {
            return Ok(());
        }
        let text = text(self.listed.iter());
        let written = self.file.rewind().and_then(|()| self.file.write_all(text.as_bytes()));
        written.and_then(|()| self.file.set_len(text.len() as u64)).map_err(Error::io(&self.path))
    }

    /// Refuses to go on with `file` if a marker lists it, or the folder that it is in.
    pub fn check_absent(file: &Path) -> Result<()> {
        for path in file.ancestors().take(2) {
            let marker = path.with_file_name(NAME);
            let is_listed =
                |name| read_text(&marker).is_ok_and(|text| names(&text).contains(&line(name)));
            if path.file_name().is_some_and(is_listed) {
                return Err(Error::Input(format!(
                    "{} is among the files of a run that has not finished, which {} lists",
                    Printable(&file.to_string_lossy()),
                    marker.display()
                )));
            }
        }
        Ok(())
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        if self.listed.is_empty() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn line(name: &OsStr) -> String {
    Printable(&name.to_string_lossy()).to_string()
}

fn text<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.fold(format!("{HEADING}\n"), |text, name| text + name + "\n")
}

fn names(text: &str) -> BTreeSet<String> {
    text.lines().filter(|&line| line != HEADING).map(str::to_owned).collect()
}
