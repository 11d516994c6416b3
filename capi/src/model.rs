//! Loading a graph, and describing it.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use oracle::{DType, Graph, Options, Result, Session, Shape, Tensor, TestCase, Value, jobs};

use crate::options::Settings;
use crate::pointers::{self, bad_argument, c_string};
use crate::status::{Status, free, guard, warn};
use crate::tensor::{Buffers, TensorView, read_all};

/// One of a model's lists of tensors.
pub type Role = i32;

/// Role: the graph's inputs.
pub const TOSA_ORACLE_INPUT: Role = 0;
/// Role: the graph's outputs, and then the intermediates that the option "tensor" names.
pub const TOSA_ORACLE_OUTPUT: Role = 1;
/// Role: the tensors that keep their elements from one run to the next.
pub const TOSA_ORACLE_VARIABLE: Role = 2;

/// A graph that is validated and ready to run.
pub struct Model {
    pub(crate) session: Session,
    /// Where the graph came from, if that was a path.
    pub(crate) case: Option<TestCase>,
    pub(crate) stored_inputs: OnceLock<Buffers>,
    inputs: Vec<Declared>,
    outputs: Vec<Declared>,
    variables: Vec<Declared>,
}

pub(crate) struct Declared {
    pub(crate) name: String,
    c_name: CString,
    pub(crate) dtype: DType,
    pub(crate) shape: Shape,
}

fn declared<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<Declared> {
    let of = |Value { name, dtype, shape, .. }: &Value| Declared {
        name: name.clone(),
        c_name: c_string(name),
        dtype: *dtype,
        shape: shape.clone(),
    };
    values.map(of).collect()
}

impl Model {
    pub(crate) fn new(
        settings: &Settings,
        open: impl FnOnce(&Options) -> Result<(Option<TestCase>, Graph)>,
    ) -> Result<Self> {
        let options = settings.options()?;
        let (case, mut graph) = open(&options)?;
        jobs::add_outputs(&mut graph, &settings.tensors)?;
        let session = Session::new(graph, options)?;
        session.warnings().iter().cloned().for_each(warn);
        let graph = session.graph();
        Ok(Self {
            inputs: declared(graph.inputs()),
            outputs: declared(graph.outputs()),
            variables: declared(graph.variables()),
            stored_inputs: OnceLock::new(),
            case,
            session,
        })
    }

    /// The whole of a `load` function, whose caller vouches for `options` and `model`.
    pub(crate) unsafe fn load(
        options: *const Settings,
        model: *mut *mut Self,
        open: impl FnOnce(&Settings, &Options) -> Result<(Option<TestCase>, Graph)>,
    ) -> Status {
        guard(|| {
            // SAFETY: as this function's caller promises.
            let handle = unsafe { pointers::place(model, "model") }?.write(null_mut());
            // SAFETY: likewise.
            let settings = unsafe { Settings::given(options) }?;
            let loaded = Self::new(&settings, |options| open(&settings, options))?;
            *handle = Box::into_raw(Box::new(loaded));
            Ok(())
        })
    }

    pub(crate) fn list(&self, role: Role) -> Result<&[Declared]> {
        match role {
            TOSA_ORACLE_INPUT => Ok(&self.inputs),
            TOSA_ORACLE_OUTPUT => Ok(&self.outputs),
            TOSA_ORACLE_VARIABLE => Ok(&self.variables),
            _ => Err(bad_argument(format!("role {role} is no role"))),
        }
    }

    pub(crate) fn declared(&self, role: Role, index: usize) -> Result<&Declared> {
        let list = self.list(role)?;
        let past = || bad_argument(format!("index is {index}, but the model has {}", list.len()));
        list.get(index).ok_or_else(past)
    }

    /// Checks that the caller has as many inputs or outputs as the model.
    pub(crate) fn check_count(&self, role: Role, count: usize) -> Result<()> {
        let (needed, list) = (self.list(role)?.len(), list_name(role));
        if needed == count {
            return Ok(());
        }
        Err(bad_argument(format!("the model has {needed} {list}, but {count} were given")))
    }

    /// Copies of the caller's inputs or outputs. The caller vouches for them.
    pub(crate) unsafe fn read(
        &self,
        role: Role,
        views: *const TensorView,
        count: usize,
    ) -> Result<Vec<Tensor>> {
        self.check_count(role, count)?;
        // SAFETY: as this function's caller promises.
        unsafe { read_all(views, count, list_name(role), self.session.options().limits.memory) }
    }
}

fn list_name(role: Role) -> &'static str {
    if role == TOSA_ORACLE_INPUT { "inputs" } else { "outputs" }
}

/// Loads a test folder, its desc.json, or a graph: .tosa, JSON, MLIR text or ExecuTorch's .pte.
/// Like the other `load` functions, it sets `*model` to null if it fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_load(
    path: *const c_char,
    options: *const Settings,
    model: *mut *mut Model,
) -> Status {
    // SAFETY: the header's rule for pointers.
    unsafe {
        Model::load(options, model, |settings, options| {
            // The test's other files are read later, when the working directory may be another.
            let path = std::path::absolute(pointers::path(path, "path")?);
            let path = path.map_err(|why| bad_argument(format!("path is not valid: {why}")))?;
            let (case, graph) = jobs::open(&path, settings.part(), options)?;
            Ok((Some(case), graph))
        })
    }
}

/// Loads a graph in any of those formats from memory. `size` counts no zero at the end of text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_load_bytes(
    bytes: *const c_void,
    size: usize,
    options: *const Settings,
    model: *mut *mut Model,
) -> Status {
    // SAFETY: the header's rule for pointers.
    unsafe {
        Model::load(options, model, |settings, _| {
            let bytes = pointers::slice(bytes.cast::<u8>(), size, "bytes")?;
            jobs::require_memory(size)?;
            Ok((None, jobs::graph_from_bytes(bytes.to_vec(), settings.part())?))
        })
    }
}

/// Frees a model that no thread is using, or nothing for null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_model_free(model: *mut Model) {
    // SAFETY: the header's rules for pointers and ownership.
    unsafe { free(model) }
}

/// Gives the number of the model's inputs, outputs or variables.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_count(
    model: *const Model,
    role: Role,
    count: *mut usize,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (model, count) =
            unsafe { (pointers::shared(model, "model")?, pointers::place(count, "count")?) };
        count.write(model.list(role)?.len());
        Ok(())
    })
}

/// Gives the name and the description of one of them. Set the description's `data`, and it is a
/// tensor. The name lives as long as the model, and `name` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_describe(
    model: *const Model,
    role: Role,
    index: usize,
    name: *mut *const c_char,
    tensor: *mut TensorView,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (model, name, tensor) = unsafe {
            let name = (!name.is_null()).then(|| pointers::place(name, "name")).transpose()?;
            (pointers::shared(model, "model")?, name, pointers::place(tensor, "tensor")?)
        };
        let declared = model.declared(role, index)?;
        tensor.write(TensorView::describing(declared.dtype, &declared.shape)?);
        name.map(|name| name.write(declared.c_name.as_ptr()));
        Ok(())
    })
}
