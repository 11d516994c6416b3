//! The files of a test folder.

use std::ffi::c_char;

use oracle::{Result, jobs};

use crate::model::{Model, TOSA_ORACLE_OUTPUT};
use crate::pointers::{self, bad_argument};
use crate::status::{Status, guard};
use crate::tensor::{Buffers, TensorView};

impl Model {
    fn stored_inputs(&self) -> Result<&Buffers> {
        if let Some(buffers) = self.stored_inputs.get() {
            return Ok(buffers);
        }
        let case = self.case.as_ref();
        let case = case.ok_or_else(|| bad_argument("the model was not loaded from a path"))?;
        let inputs = case.inputs(self.session.graph(), self.session.options())?;
        let buffers = Buffers::copies_of(&inputs)?;
        Ok(self.stored_inputs.get_or_init(|| buffers))
    }
}

/// Gives the inputs of the test folder that the model was loaded from. They are read once, and live
/// as long as the model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_stored_inputs(
    model: *const Model,
    inputs: *mut *const TensorView,
    input_count: *mut usize,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (model, inputs, count) = unsafe {
            let model = pointers::shared(model, "model")?;
            (
                model,
                pointers::place(inputs, "inputs")?,
                pointers::place(input_count, "input_count")?,
            )
        };
        let views = &model.stored_inputs()?.views;
        inputs.write(views.as_ptr());
        count.write(views.len());
        Ok(())
    })
}

/// Writes outputs into `folder` as .npy files, named as `tosa-oracle run` names them. They appear
/// together or not at all, and replace none of the test's inputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_write_outputs(
    model: *const Model,
    outputs: *const TensorView,
    output_count: usize,
    folder: *const c_char,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (model, outputs, folder) = unsafe {
            let model = pointers::shared(model, "model")?;
            let outputs = model.read(TOSA_ORACLE_OUTPUT, outputs, output_count)?;
            (model, outputs, pointers::path(folder, "folder")?)
        };
        jobs::write_outputs(model.case.as_ref(), model.session.graph(), &outputs, folder)
    })
}
