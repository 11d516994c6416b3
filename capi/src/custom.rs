//! Custom operators that are written in C.

use std::ffi::{c_char, c_void};

use oracle::{CustomFault, CustomNode, CustomOperator, CustomResult, Result, Shape, Tensor, jobs};

use crate::float_mode::DefaultFloatMode;
use crate::options::Settings;
use crate::pointers::{self, bad_argument};
use crate::status::{
    Status, TOSA_ORACLE_ILLEGAL, TOSA_ORACLE_OK, TOSA_ORACLE_UNPREDICTABLE, guard,
};
use crate::tensor::{Buffers, TensorView, in_list, read_all};

/// What a custom operator is told of a CUSTOM node. All of it is valid only during the callback.
#[repr(C)]
pub struct CustomCall {
    /// As it was registered.
    pub user_data: *mut c_void,
    /// The node's `implementation_attrs`, with no zero after them.
    pub attributes: *const u8,
    pub attributes_size: usize,
    pub inputs: *const TensorView,
    pub input_count: usize,
    pub outputs: *mut TensorView,
    pub output_count: usize,
    /// For the callback to say why it failed.
    pub message: [c_char; 256],
}

/// Returns TOSA_ORACLE_OK, TOSA_ORACLE_ILLEGAL for a node that is wrong, TOSA_ORACLE_UNPREDICTABLE
/// for data that is, or any other status for a failure of its own. Several threads may call it at
/// once. It must not throw, nor use the model that calls it.
pub type CustomFunction = Option<unsafe extern "C" fn(call: *mut CustomCall) -> Status>;

type Callback = unsafe extern "C" fn(*mut CustomCall) -> Status;

struct CallbackOperator {
    check: CustomFunction,
    eval: Callback,
    is_exact: bool,
    user_data: *mut c_void,
}

// SAFETY: the header asks for callbacks that any threads may call with their `user_data`.
unsafe impl Send for CallbackOperator {}
// SAFETY: likewise.
unsafe impl Sync for CallbackOperator {}

impl CallbackOperator {
    /// `step` names the callback, and is the name of any rule that it finds broken.
    fn call(
        &self,
        (step, callback): (&str, Callback),
        node: &CustomNode,
        inputs: &[TensorView],
        outputs: &mut [TensorView],
    ) -> CustomResult<()> {
        let mut call = CustomCall {
            user_data: self.user_data,
            attributes: node.attrs().as_ptr(),
            attributes_size: node.attrs().len(),
            inputs: inputs.as_ptr(),
            input_count: inputs.len(),
            outputs: outputs.as_mut_ptr(),
            output_count: outputs.len(),
            message: [0; _],
        };
        // It undoes any change of mode that the callback makes.
        let mode = DefaultFloatMode::enter();
        // SAFETY: all that `call` points to outlives the callback, for which the caller vouches.
        let status = unsafe { callback(&mut call) };
        drop(mode);
        let said = call.message.iter().take_while(|&&byte| byte != 0);
        let message = match said.flat_map(|byte| byte.to_ne_bytes()).collect::<Vec<_>>() {
            _ if status == TOSA_ORACLE_OK => return Ok(()),
            said if said.is_empty() => format!("its {step} returned the status {status}"),
            said => String::from_utf8_lossy(&said).into_owned(),
        };
        Err(match status {
            TOSA_ORACLE_ILLEGAL => CustomFault::illegal(step, message),
            TOSA_ORACLE_UNPREDICTABLE => CustomFault::unpredictable(step, message),
            _ => CustomFault::failed(message),
        })
    }
}

fn known(shape: &Shape, output: usize) -> Result<Vec<usize>> {
    let open = || bad_argument(format!("the shape of its output {output} is left as {shape}"));
    shape.as_static().map(<[usize]>::to_vec).ok_or_else(open)
}

impl CustomOperator for CallbackOperator {
    fn check_tensor_attributes(&self, node: &CustomNode) -> CustomResult<Vec<Vec<usize>>> {
        let inputs = node.inputs().iter();
        let inputs = inputs.map(|&(dtype, shape)| TensorView::describing(dtype, &shape.into()));
        let outputs = node.outputs().iter();
        let outputs = outputs.map(|&(dtype, shape)| TensorView::describing(dtype, shape));
        let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
        if let Some(check) = self.check {
            self.call(("check", check), node, &inputs.collect::<Result<Vec<_>>>()?, &mut outputs)?;
        }
        let shape = |(i, view): (usize, &TensorView)| {
            known(&view.declared().map_err(in_list("outputs", i))?.1, i)
        };
        Ok(outputs.iter().enumerate().map(shape).collect::<Result<_>>()?)
    }

    fn eval(&self, node: &CustomNode, inputs: &[&Tensor]) -> CustomResult<Vec<Tensor>> {
        jobs::eval_in_declared_types(node, inputs, |inputs| {
            let (inputs, mut outputs) = (Buffers::copies_of(inputs)?, Buffers::default());
            for (i, &(dtype, shape)) in node.outputs().iter().enumerate() {
                outputs.add_zeroed(dtype, &known(shape, i)?)?;
            }
            // The callback gets copies of the views, so it cannot redirect what we read.
            self.call(("eval", self.eval), node, &inputs.views, &mut outputs.views.clone())?;
            // SAFETY: the views are of our own buffers.
            Ok(unsafe {
                read_all(outputs.views.as_ptr(), outputs.views.len(), "outputs", u64::MAX)
            }?)
        })
    }

    fn is_exact(&self) -> bool {
        self.is_exact
    }
}

/// Gives a meaning to the CUSTOM nodes with this domain and name, in models that are loaded later.
///
/// `check` gets tensors without data. It validates the node, and sets the rank and the shape of each
/// output, which start as the graph declares them. If it is null, those declared are accepted.
/// `eval` fills the outputs' buffers, which start as zeros. With `is_exact` it gives the only right
/// result, so that tosa_oracle_judge() fails any other. `user_data` may be null, and must outlive
/// the models.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_options_add_operator(
    options: *mut Settings,
    domain: *const c_char,
    name: *const c_char,
    check: CustomFunction,
    eval: CustomFunction,
    is_exact: bool,
    user_data: *mut c_void,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (options, domain, name) = unsafe {
            let options = pointers::exclusive(options, "options")?;
            (options, pointers::text(domain, "domain")?, pointers::text(name, "name")?)
        };
        let eval = eval.ok_or_else(|| bad_argument("eval is null"))?;
        let operator = CallbackOperator { check, eval, is_exact, user_data };
        options.operators.register(domain, name, operator);
        Ok(())
    })
}
