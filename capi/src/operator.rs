//! One operator, without a graph's file.

use std::ffi::c_char;

use oracle::jobs::{self, Operand};
use oracle::{DType, Graph, Options, Result};

use crate::model::{Model, TOSA_ORACLE_OUTPUT};
use crate::options::Settings;
use crate::pointers;
use crate::status::{Status, guard};
use crate::tensor::{TensorView, in_list};

/// The arguments that both functions have.
struct Call {
    name: *const c_char,
    attributes: *const c_char,
    inputs: (*const TensorView, usize),
    outputs: (*const TensorView, usize),
}

impl Call {
    /// The operator's graph. With `has_inputs`, a tensor without data is an input of that graph, and
    /// otherwise an error. The caller vouches for the pointers.
    unsafe fn graph(&self, has_inputs: bool, options: &Options) -> Result<Graph> {
        // SAFETY: as this function's caller promises.
        let (name, attributes, inputs, outputs) = unsafe {
            let has_text = !self.attributes.is_null();
            (
                pointers::text(self.name, "name")?,
                if has_text { pointers::text(self.attributes, "attributes")? } else { "" },
                pointers::slice(self.inputs.0, self.inputs.1, "inputs")?,
                pointers::slice(self.outputs.0, self.outputs.1, "outputs")?,
            )
        };
        let operand = |view: &TensorView| match view.declared()? {
            (dtype, shape) if has_inputs && view.data.is_null() && dtype != DType::Shape => {
                Ok(Operand::Input(dtype, shape))
            }
            // SAFETY: likewise.
            _ => unsafe { view.read(options.limits.memory) }.map(Operand::Constant),
        };
        let inputs = inputs.iter().enumerate();
        let inputs = inputs.map(|(i, view)| operand(view).map_err(in_list("inputs", i)));
        let outputs = outputs.iter().enumerate();
        let outputs = outputs.map(|(i, view)| view.declared().map_err(in_list("outputs", i)));
        let (inputs, outputs) = (inputs.collect::<Result<_>>()?, outputs.collect::<Result<_>>()?);
        jobs::operator_graph(name, attributes, inputs, outputs)
    }
}

/// Makes a model of one operator, to run or judge many times.
///
/// `name` is the specification's, such as "CONV2D", and `inputs` has all its input arguments in
/// order. Those with data are copied as constants, and those without become the model's inputs; a
/// shape_t must be a constant. `outputs` are descriptions, whose rank may be TOSA_ORACLE_UNKNOWN.
///
/// `attributes` may be null. It is a JSON object with the specification's names, in which keys need
/// no quotes and strings may have single ones: "{axis: 1, nan_mode: 'IGNORE'}".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_load_operator(
    name: *const c_char,
    attributes: *const c_char,
    inputs: *const TensorView,
    input_count: usize,
    outputs: *const TensorView,
    output_count: usize,
    options: *const Settings,
    model: *mut *mut Model,
) -> Status {
    let call =
        Call { name, attributes, inputs: (inputs, input_count), outputs: (outputs, output_count) };
    // SAFETY: the header's rule for pointers.
    unsafe { Model::load(options, model, |_, options| Ok((None, call.graph(true, options)?))) }
}

/// Runs one operator once. It takes what tosa_oracle_load_operator() does, but every input has data,
/// and the outputs are buffers to fill.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_run_operator(
    name: *const c_char,
    attributes: *const c_char,
    inputs: *const TensorView,
    input_count: usize,
    outputs: *const TensorView,
    output_count: usize,
    options: *const Settings,
) -> Status {
    let call =
        Call { name, attributes, inputs: (inputs, input_count), outputs: (outputs, output_count) };
    // SAFETY: the header's rule for pointers.
    guard(|| unsafe {
        let settings = Settings::given(options)?;
        let model = Model::new(&settings, |options| Ok((None, call.graph(false, options)?)))?;
        model.check_count(TOSA_ORACLE_OUTPUT, output_count)?;
        model.run(&[], pointers::slice(outputs, output_count, "outputs")?)
    })
}
