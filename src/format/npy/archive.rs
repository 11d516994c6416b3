//! NumPy's `.npz` files: ZIP archives, compressed or not, with a `.npy` file for each array.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use zip::ZipArchive;
use zip::result::ZipError;

use super::NpyFile;
use crate::error::{Error, Printable, Quoted, Result};
use crate::format::input;
use crate::graph::Graph;

/// How many of an archive's names a message lists.
const MOST_LISTED: usize = 8;

pub(crate) struct Archive {
    path: PathBuf,
    zip: ZipArchive<BufReader<File>>,
    /// The arrays' names, as `numpy.load` gives them.
    arrays: Vec<String>,
}

impl Archive {
    /// Whether a file has the name of an archive, and is not simply a `.npy` file.
    pub fn is_at(path: &Path) -> bool {
        path.extension().is_some_and(|end| end.eq_ignore_ascii_case("npz")) && !super::is_npy(path)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let zip = ZipArchive::new(BufReader::new(input::open(path)?)).map_err(damaged(path))?;
        let files: Vec<_> = zip.file_names().collect::<Result<_, _>>().map_err(damaged(path))?;
        let arrays = files.iter().filter_map(|file| Some(file.strip_suffix(".npy")?.to_owned()));
        Ok(Self { path: path.to_owned(), arrays: arrays.collect(), zip })
    }

    /// The array for one of a graph's inputs. It has the input's name or, if there is one array for
    /// each input, the name that `numpy.savez` gives to an argument at its position.
    pub fn array_for(&self, graph: &Graph, input: &str) -> Option<String> {
        let position = graph.inputs().position(|value| value.name == input)?;
        let is_positional = self.arrays.len() == graph.inputs().len()
            && (0..self.arrays.len()).all(|i| self.arrays.contains(&format!("arr_{i}")));
        let named = self.arrays.iter().find(|&name| name == input).cloned();
        named.or_else(|| is_positional.then(|| format!("arr_{position}")))
    }

    /// Its only array, unless that is for one of the graph's inputs by its name.
    pub fn unnamed_array(&self, graph: &Graph) -> Option<String> {
        match &self.arrays[..] {
            [only] if graph.inputs().all(|value| value.name != *only) => Some(only.clone()),
            _ => None,
        }
    }

    /// The inputs that it has arrays for. It may have other arrays, such as labels, only if it lacks
    /// no input: otherwise a misspelt name would let an input come from elsewhere.
    pub fn inputs<'a>(&self, graph: &'a Graph) -> Result<Vec<&'a str>> {
        let (mut found, mut used, mut lacking) = (Vec::new(), 0, None);
        for value in graph.inputs() {
            if self.array_for(graph, &value.name).is_some() {
                found.push(&*value.name);
                used += 1 + usize::from(value.dtype.block_values().is_some());
            } else {
                lacking.get_or_insert(&value.name);
            }
        }
        match lacking {
            Some(input) if used == 0 || used < self.arrays.len() => Err(self.lacks(input)),
            _ => Ok(found),
        }
    }

    /// The error for an array that is not there.
    pub fn lacks(&self, array: &str) -> Error {
        let listed = self.arrays.iter().take(MOST_LISTED).map(|name| Quoted(name).to_string());
        let listed = match self.arrays.len() {
            0 => "none".to_owned(),
            1..=MOST_LISTED => listed.collect::<Vec<_>>().join(", "),
            _ => listed.collect::<Vec<_>>().join(", ") + " and more",
        };
        Error::Input(format!("it has no array {}; it has {listed}", Quoted(array)))
            .in_file(&self.path)
    }

    /// Opens an array, which may take `max_bytes` once it is unpacked.
    pub fn array(&mut self, name: &str, max_bytes: u64) -> Result<NpyFile<'_>> {
        let position = self.zip.index_for_name(&format!("{name}.npy"));
        let position = position.ok_or_else(|| self.lacks(name))?;
        let file = self.zip.by_index(position).map_err(damaged(&self.path))?;
        let len = file.size();
        NpyFile::new(&self.path, Some((name.to_owned(), max_bytes)), Box::new(file), len)
    }
}

fn damaged(path: &Path) -> impl FnOnce(ZipError) -> Error {
    move |why| {
        let why = why.to_string();
        Error::Format(format!("not a .npz file that can be read: {}", Printable(&why)))
            .in_file(path)
    }
}
