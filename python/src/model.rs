//! A loaded graph.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use tosa_oracle::jobs::{Part, Quantization};
use tosa_oracle::{Error, Graph, Mode, Session, Tensor, TestCase, jobs};

use crate::background;
use crate::errors::{detached, exception, keep};
use crate::settings::Settings;
use crate::tensor::{Info, PyTensor, infos, unwrap, wrap};

/// A person does not notice waiting this long for Ctrl-C to act.
const MOMENT: Duration = Duration::from_millis(100);

/// A test's folder, and the text of its descriptor.
type SavedCase = (PathBuf, String);

/// A tensor's name, scale, zero point, and least and greatest code.
type Scale = (String, f64, i64, i64, i64);

#[derive(FromPyObject)]
enum Source {
    Bytes(PyBackedBytes),
    Path(PathBuf),
    /// What [`Model::saved`] gave.
    Saved(PyBackedBytes, Option<SavedCase>, Vec<Scale>),
}

/// The tensors that a run gives besides the graph's outputs.
#[derive(FromPyObject)]
enum Intermediates {
    All(bool),
    Named(Vec<String>),
}

#[pyclass(module = "tosa_oracle._native", frozen)]
pub struct Model {
    pub settings: Settings,
    /// Where the graph came from, unless that was bytes.
    pub case: Option<TestCase>,
    /// The outputs, without the intermediates.
    #[pyo3(get)]
    pub own_outputs: Vec<String>,
    /// Locked only by the holder of the GIL, and so never while Python forks.
    current: Mutex<Current>,
    /// Whether the last run took only a moment.
    is_quick: AtomicBool,
}

/// A session, and the process that may run it.
struct Current {
    session: Arc<Session>,
    process: u32,
}

impl Current {
    fn new(session: Arc<Session>) -> Self {
        Self { session, process: std::process::id() }
    }

    fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // Freeing it takes locks, which a thread of the parent may have held at the fork.
        if self.is_inherited() {
            std::mem::forget(Arc::clone(&self.session));
        }
    }
}

impl Model {
    fn current(&self) -> MutexGuard<'_, Current> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The session, for what takes none of its locks: its graph, options and variables.
    pub fn readable(&self) -> Arc<Session> {
        Arc::clone(&self.current().session)
    }

    /// The graph without the intermediates among its outputs.
    pub fn own_graph(&self) -> Result<Graph, Error> {
        let mut graph = self.readable().graph().clone();
        graph.set_outputs(&self.own_outputs).map(|()| graph)
    }

    /// The session of this process. A fork leaves the executor's threads behind, and its locks as
    /// they were, so the child prepares the graph again and takes over only the variables.
    fn runnable(&self, py: Python) -> PyResult<Arc<Session>> {
        if self.current().is_inherited() {
            let inherited = self.readable();
            let session = detached(py, || {
                let options = self.settings.options(inherited.options().mode)?;
                let session = Session::new(inherited.graph().clone(), options)?;
                session.set_variables(inherited.variables())?;
                Ok(Arc::new(session))
            })?;
            let mut current = self.current();
            // Another thread may have been faster.
            if current.is_inherited() {
                *current = Current::new(session);
            }
        }
        Ok(self.readable())
    }
}

fn read(bytes: &[u8], part: Part) -> Result<Graph, Error> {
    jobs::require_memory(bytes.len())?;
    jobs::graph_from_bytes(bytes.to_vec(), part)
}

/// Runs on this thread, and lets Python handle its signals now and then.
fn run_here(session: &Session, inputs: &[Tensor]) -> Result<Vec<Tensor>, Error> {
    let last_look = Mutex::new(Instant::now());
    session.run_until(inputs, &|| {
        let mut last_look = last_look.lock().unwrap_or_else(PoisonError::into_inner);
        if last_look.elapsed() < MOMENT {
            return false;
        }
        let is_raised = Python::try_attach(|py| py.check_signals().map_err(keep).is_err());
        *last_look = Instant::now();
        is_raised.unwrap_or(false)
    })
}

#[pymethods]
impl Model {
    #[new]
    fn new(
        py: Python,
        source: Source,
        part: (Option<String>, Option<usize>),
        settings: Settings,
        precise: bool,
        intermediates: Intermediates,
    ) -> PyResult<Self> {
        detached(py, || {
            let options = settings.options(if precise { Mode::Precise } else { Mode::Native })?;
            let part = (part.0.as_deref(), part.1);
            let (case, mut graph) = match source {
                Source::Bytes(bytes) => (None, read(&bytes, part)?),
                Source::Saved(bytes, case, scales) => {
                    let case = case.map(|(folder, text)| jobs::restore_case(folder, &text));
                    let mut graph = read(&bytes, part)?;
                    for (name, scale, zero_point, least, greatest) in scales {
                        let quantization =
                            Quantization { scale, zero_point, codes: (least, greatest) };
                        jobs::set_quantization(&mut graph, &name, quantization);
                    }
                    (case.transpose()?, graph)
                }
                Source::Path(path) => {
                    jobs::open(&path, part, &options).map(|(case, graph)| (Some(case), graph))?
                }
            };
            let own_outputs: Vec<_> = graph.outputs().map(|value| value.name.clone()).collect();
            let mut extra = match intermediates {
                Intermediates::All(true) => jobs::tensor_names(&graph, None)?,
                Intermediates::All(false) => Vec::new(),
                Intermediates::Named(names) => jobs::tensor_names(&graph, Some(&names))?,
            };
            extra.retain(|name| !own_outputs.contains(name));
            if !extra.is_empty() {
                graph.set_outputs(own_outputs.iter().chain(&extra))?;
            }
            let current = Mutex::new(Current::new(Arc::new(Session::new(graph, options)?)));
            Ok(Self { settings, case, own_outputs, current, is_quick: AtomicBool::new(false) })
        })
    }

    /// The inputs, outputs and variables.
    fn interface(&self) -> [Vec<Info>; 3] {
        let session = self.readable();
        let graph = session.graph();
        [infos(graph.inputs()), infos(graph.outputs()), infos(graph.variables())]
    }

    /// The tensors of these names, which the graph must compute.
    fn tensors(&self, py: Python, names: Vec<String>) -> PyResult<Vec<Info>> {
        let mut graph = self.readable().graph().clone();
        graph.set_outputs(names).map_err(|error| exception(py, error))?;
        Ok(infos(graph.outputs()))
    }

    fn nodes(&self) -> String {
        jobs::nodes_json(self.readable().graph())
    }

    fn scales(&self) -> Vec<Scale> {
        let known = jobs::quantizations(self.readable().graph()).into_iter();
        known.map(|(name, it)| (name, it.scale, it.zero_point, it.codes.0, it.codes.1)).collect()
    }

    /// The codes for an input whose scale is known.
    fn quantize(&self, input: &str, floats: PyTensor) -> Option<PyTensor> {
        let session = self.readable();
        let dtype = session.graph().inputs().find(|value| value.name == input)?.dtype;
        let (_, known) =
            jobs::quantizations(session.graph()).into_iter().find(|(name, _)| name == input)?;
        Some(PyTensor(known.quantize(&floats.0, dtype)))
    }

    fn warnings(&self) -> Vec<String> {
        self.readable().warnings().to_vec()
    }

    /// The warning for an unsigned array that is given for this input, if it needs one.
    fn unsigned_input_warning(&self, input: &str) -> Option<String> {
        jobs::unsigned_input_warning(self.readable().graph(), input)
    }

    /// A source from which any process can load this model: the graph, and its test if it has one.
    fn saved<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>, Option<SavedCase>)> {
        let (bytes, case) = detached(py, || {
            Ok((
                self.own_graph()?.to_bytes()?,
                self.case.as_ref().map(jobs::save_case).transpose()?,
            ))
        })?;
        Ok((PyBytes::new(py, &bytes), case))
    }

    fn fallback_nodes(&self, py: Python) -> PyResult<Vec<String>> {
        let session = self.runnable(py)?;
        Ok(py.detach(|| session.fallback_nodes()))
    }

    fn run(&self, py: Python, inputs: Vec<PyTensor>) -> PyResult<Vec<PyTensor>> {
        let (session, inputs, start) = (self.runnable(py)?, unwrap(inputs), Instant::now());
        // Only a run on another thread can be left while it waits for a device. But starting one
        // costs more than a small graph does, and Python operators belong on the caller's.
        let outputs = if self.is_quick.load(Relaxed) || !self.settings.operators.is_empty() {
            detached(py, || run_here(&session, &inputs))
        } else {
            background::run(py, move |caller| {
                session.run_until(&inputs, &|| caller.interrupt.load(Relaxed))
            })
        };
        self.is_quick.store(outputs.is_ok() && start.elapsed() < MOMENT, Relaxed);
        outputs.map(wrap)
    }

    fn stored_inputs(&self, py: Python) -> PyResult<Vec<PyTensor>> {
        let session = self.readable();
        detached(py, || match &self.case {
            Some(case) => case.inputs(session.graph(), session.options()).map(wrap),
            None => {
                Err(Error::Input("a graph that was given as bytes has no stored inputs".into()))
            }
        })
    }

    fn random_inputs(&self, py: Python, seed: u64) -> PyResult<Vec<PyTensor>> {
        let session = self.readable();
        detached(py, || jobs::random_inputs(session.graph(), seed, session.options())).map(wrap)
    }

    fn state(&self) -> Vec<(String, PyTensor)> {
        let variables = self.readable().variables().into_iter();
        variables.map(|(name, data)| (name, PyTensor(data))).collect()
    }

    fn set_state(&self, py: Python, state: Vec<(String, PyTensor)>) -> PyResult<()> {
        let session = self.runnable(py)?;
        detached(py, || session.set_variables(state.into_iter().map(|(name, data)| (name, data.0))))
    }

    fn reset_state(&self, py: Python) -> PyResult<()> {
        let session = self.runnable(py)?;
        py.detach(|| session.reset_variables());
        Ok(())
    }
}
