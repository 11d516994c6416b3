//! A comparison of two graphs, to which Python gives one input set after another.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use tosa_oracle::{Error, Mode, Options, Tensor, jobs};

use crate::errors::detached;
use crate::model::Model;
use crate::tensor::{PyTensor, unwrap, wrap};

/// A's inputs, B's inputs, and B's arrays.
type Given = (Option<Vec<PyTensor>>, Option<Vec<PyTensor>>, Vec<(String, PyTensor)>);

fn input_set((a, b, arrays): Given) -> jobs::InputSet {
    let arrays: Vec<(String, Tensor)> =
        arrays.into_iter().map(|(name, array)| (name, array.0)).collect();
    jobs::InputSet { a: a.map(unwrap), b: b.map(unwrap), arrays }
}

#[pyclass(module = "tosa_oracle._native", frozen)]
pub struct Comparer {
    comparer: Mutex<jobs::Comparer>,
    options: Options,
    /// The files that a page must not replace.
    sources: Vec<PathBuf>,
}

impl Comparer {
    fn comparer(&self) -> MutexGuard<'_, jobs::Comparer> {
        self.comparer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Comparer {
    #[new]
    fn new(
        py: Python,
        a: &Model,
        b: Option<&Model>,
        example: Given,
        first: Given,
        ignores_locations: bool,
    ) -> PyResult<Self> {
        let graphs = (a.own_graph(), b.map(Model::own_graph).transpose());
        let cases = [Some(a), b].into_iter().flatten().flat_map(|model| &model.case);
        let sources = cases.flat_map(jobs::source_files).collect();
        detached(py, || {
            let options = a.settings.options(Mode::Native)?;
            let located =
                |graph| if ignores_locations { jobs::without_locations(graph) } else { graph };
            let (a, b) = (located(graphs.0?), graphs.1?.map(located));
            let comparer =
                jobs::Comparer::new(a, b, Some(&input_set(example)), &input_set(first), &options)?;
            Ok(Self { comparer: Mutex::new(comparer), options, sources })
        })
    }

    /// The input set of some arrays. `convert` makes the inputs of A of them, given `True`, or of B.
    #[staticmethod]
    fn input_set(a: &Model, b: &Model, convert: &Bound<PyAny>) -> PyResult<Given> {
        let set = jobs::input_set(a.readable().graph(), b.readable().graph(), |graph| {
            convert.call1((matches!(graph, jobs::GraphName::A),))?.extract().map(unwrap)
        })?;
        Ok((set.a.map(wrap), set.b.map(wrap), Vec::new()))
    }

    fn add(&self, py: Python, set: Given) -> PyResult<()> {
        detached(py, || self.comparer().add(&input_set(set)))
    }

    /// The result's JSON and its text. `page` has the path and the title of one to write.
    fn finish(&self, py: Python, page: Option<(PathBuf, String)>) -> PyResult<(String, String)> {
        detached(py, || {
            let comparer = self.comparer();
            let comparison = comparer.finish()?;
            if let Some((path, title)) = page {
                let page = jobs::comparison_page(&comparer, &comparison, &title, &self.options)?;
                jobs::write_page(&path, &page, self.sources.clone())?;
            }
            Ok::<_, Error>((comparison.to_json(None).to_string(), comparison.to_string()))
        })
    }
}
