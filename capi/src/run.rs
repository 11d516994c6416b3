//! Running a model, and judging another implementation's outputs.

use oracle::{Result, Shape, Tensor, jobs};

use crate::model::{Model, TOSA_ORACLE_INPUT, TOSA_ORACLE_OUTPUT};
use crate::pointers;
use crate::status::{Status, guard, note};
use crate::tensor::{TensorView, in_list};

/// Whether outputs are ones that the specification allows.
pub type Verdict = i32;

/// Verdict: they can be shown neither to be allowed nor to be forbidden.
pub const TOSA_ORACLE_INCONCLUSIVE: Verdict = 0;
/// Verdict: a conforming implementation can give them.
pub const TOSA_ORACLE_PASS: Verdict = 1;
/// Verdict: no conforming implementation gives them.
pub const TOSA_ORACLE_FAIL: Verdict = 2;

impl Model {
    /// The caller vouches for the buffers of `outputs`. They are checked before the run, which may
    /// change the variables.
    pub(crate) unsafe fn run(&self, inputs: &[Tensor], outputs: &[TensorView]) -> Result<()> {
        let declared = self.list(TOSA_ORACLE_OUTPUT)?;
        let is_static = declared.iter().all(|output| output.shape.as_static().is_some());
        let resolved: Vec<Shape> =
            if is_static { Vec::new() } else { jobs::output_shapes(&self.session, inputs)? };
        for (i, (view, output)) in outputs.iter().zip(declared).enumerate() {
            let shape = resolved.get(i).unwrap_or(&output.shape);
            view.check_takes(output.dtype, shape).map_err(in_list("outputs", i))?;
        }
        for (view, result) in outputs.iter().zip(self.session.run(inputs)?) {
            // SAFETY: the buffer was checked, and this function's caller vouches for it.
            unsafe { view.write(&result) };
        }
        Ok(())
    }
}

/// Runs the model, and fills the buffers of `outputs`. Each must have the type, the shape and the
/// size of its output. An output may share its buffer with an input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_run(
    model: *const Model,
    inputs: *const TensorView,
    input_count: usize,
    outputs: *const TensorView,
    output_count: usize,
) -> Status {
    // SAFETY: the header's rule for pointers.
    guard(|| unsafe {
        let model = pointers::shared(model, "model")?;
        let inputs = model.read(TOSA_ORACLE_INPUT, inputs, input_count)?;
        model.check_count(TOSA_ORACLE_OUTPUT, output_count)?;
        model.run(&inputs, pointers::slice(outputs, output_count, "outputs")?)
    })
}

/// Describes the outputs that a run on these inputs would have, with every dimension known.
/// Their `data` becomes null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_describe_outputs(
    model: *const Model,
    inputs: *const TensorView,
    input_count: usize,
    outputs: *mut TensorView,
    output_count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let model = unsafe { pointers::shared(model, "model") }?;
        // SAFETY: likewise.
        let inputs = unsafe { model.read(TOSA_ORACLE_INPUT, inputs, input_count) }?;
        model.check_count(TOSA_ORACLE_OUTPUT, output_count)?;
        pointers::check(outputs, output_count, "outputs")?;
        let shapes = jobs::output_shapes(&model.session, &inputs)?;
        let declared = model.list(TOSA_ORACLE_OUTPUT)?.iter().zip(&shapes);
        let views = declared.map(|(output, shape)| TensorView::describing(output.dtype, shape));
        for (i, view) in views.collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
            // SAFETY: likewise, and the array has a place for each output.
            unsafe { outputs.add(i).write(view) };
        }
        Ok(())
    })
}

/// Judges the outputs that another implementation gave for these inputs, by the specification's
/// accuracy rule for each operator. The message then has the account, with the worst element.
///
/// A verdict of TOSA_ORACLE_FAIL comes with the status TOSA_ORACLE_OK. With any other status the
/// verdict is TOSA_ORACLE_INCONCLUSIVE. The variables count as they are now, and do not change.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_judge(
    model: *const Model,
    inputs: *const TensorView,
    input_count: usize,
    outputs: *const TensorView,
    output_count: usize,
    verdict: *mut Verdict,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (verdict, model, inputs, outputs) = unsafe {
            let verdict = pointers::place(verdict, "verdict")?.write(TOSA_ORACLE_INCONCLUSIVE);
            let model = pointers::shared(model, "model")?;
            let inputs = model.read(TOSA_ORACLE_INPUT, inputs, input_count)?;
            (verdict, model, inputs, model.read(TOSA_ORACLE_OUTPUT, outputs, output_count)?)
        };
        let judgement = jobs::verify_next_run(&model.session, &inputs, outputs)?;
        note(judgement.to_string());
        *verdict = match judgement.verdict {
            oracle::Verdict::Pass => TOSA_ORACLE_PASS,
            oracle::Verdict::Fail => TOSA_ORACLE_FAIL,
            _ => TOSA_ORACLE_INCONCLUSIVE,
        };
        Ok(())
    })
}
