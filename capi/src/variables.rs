//! A model's variables.

use crate::model::{Model, TOSA_ORACLE_VARIABLE};
use crate::pointers::{self, bad_argument};
use crate::status::{Status, guard};
use crate::tensor::TensorView;

/// Fills the buffer of `tensor` with a variable's elements, as the last run left them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_get_variable(
    model: *const Model,
    index: usize,
    tensor: *const TensorView,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (model, view) =
            unsafe { (pointers::shared(model, "model")?, pointers::shared(tensor, "tensor")?) };
        let variable = model.declared(TOSA_ORACLE_VARIABLE, index)?;
        view.check_takes(variable.dtype, &variable.shape)?;
        let unset = || bad_argument(format!("the variable {:?} has no value yet", variable.name));
        let value = model.session.variable(&variable.name).ok_or_else(unset)?;
        // SAFETY: likewise, and the buffer was checked.
        unsafe { view.write(&value) };
        Ok(())
    })
}

/// Gives a variable new elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_set_variable(
    model: *const Model,
    index: usize,
    tensor: *const TensorView,
) -> Status {
    // SAFETY: the header's rule for pointers.
    guard(|| unsafe {
        let model = pointers::shared(model, "model")?;
        let variable = model.declared(TOSA_ORACLE_VARIABLE, index)?;
        let value =
            pointers::shared(tensor, "tensor")?.read(model.session.options().limits.memory)?;
        model.session.set_variable(&variable.name, value)
    })
}

/// Gives every variable its initial elements again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_reset_variables(model: *const Model) -> Status {
    // SAFETY: the header's rule for pointers.
    guard(|| unsafe { pointers::shared(model, "model") }.map(|it| it.session.reset_variables()))
}
