//! What a custom operator implements, and what it is given.

use super::OpenClKernel;
use crate::error::{Error, FaultKind};
use crate::ops::Mode;
use crate::ops::spec::{Checked, Operands};
use crate::tensor::{DType, Shape, Tensor};

/// The meaning of CUSTOM nodes with some domain and name.
///
/// Register one in [`Options::custom_operators`](crate::Options::custom_operators). The page
/// `docs/custom-operators.md` has an example.
pub trait CustomOperator: Send + Sync {
    /// Applies every rule that types, shapes and attributes decide, and gives each output's shape.
    /// The other methods are called only for nodes that pass.
    ///
    /// # Errors
    /// The rule that the node breaks.
    fn check_tensor_attributes(&self, node: &CustomNode) -> CustomResult<Vec<Vec<usize>>>;

    /// The outputs for these inputs, with the types that [`CustomNode::output_type`] gives.
    ///
    /// # Errors
    /// The rule that the data breaks.
    fn eval(&self, node: &CustomNode, inputs: &[&Tensor]) -> CustomResult<Vec<Tensor>>;

    /// Whether `eval` gives the only right result, so that a back end fails if it gives another.
    /// Otherwise a difference is inconclusive.
    fn is_exact(&self) -> bool {
        false
    }

    /// For the `cpu` executor: a faster way to the bits of `eval`, or `None` to have that called,
    /// for example to name a broken rule.
    fn eval_cpu(
        &self,
        node: &CustomNode,
        inputs: &[&Tensor],
        workers: &dyn Workers,
    ) -> Option<Vec<Tensor>> {
        let _ = (node, inputs, workers);
        None
    }

    /// For the `opencl` executor: kernels that, run in order, give the bits of `eval`. With `None`
    /// the node is left to the CPU.
    fn opencl_kernels(&self, node: &CustomNode) -> Option<Vec<OpenClKernel>> {
        let _ = node;
        None
    }
}

/// The threads and memory of the `cpu` executor.
pub trait Workers {
    /// A tensor that `fill` writes in parts, in parallel. It is given the row-major offset of a
    /// part's first element and the part's bytes, all of which it must write.
    fn fill(
        &self,
        dtype: DType,
        shape: &[usize],
        fill: &(dyn Fn(usize, &mut [u8]) + Sync),
    ) -> Tensor;
}

/// A CUSTOM node's attributes, and the types and shapes of its operands.
#[derive(Debug)]
pub struct CustomNode<'a> {
    attrs: &'a [u8],
    inputs: Vec<(DType, &'a [usize])>,
    outputs: Vec<(DType, &'a Shape)>,
    mode: Mode,
}

impl<'a> CustomNode<'a> {
    pub(crate) fn new(node: &Operands<'a>, mode: Mode) -> Checked<Self> {
        let inputs = (0..node.inputs.len()).map(|i| Ok((node.dtype(i), node.shape(i)?)));
        Ok(Self {
            attrs: &node.attributes.implementation_attrs,
            inputs: inputs.collect::<Checked<_>>()?,
            outputs: node.outputs.iter().map(|output| (output.dtype, output.shape)).collect(),
            mode,
        })
    }

    /// The node's `implementation_attrs`.
    pub fn attrs(&self) -> &'a [u8] {
        self.attrs
    }

    /// The type and shape that the graph declares for each input.
    pub fn inputs(&self) -> &[(DType, &'a [usize])] {
        &self.inputs
    }

    /// The type and shape that the graph declares for each output. A shape may be unknown until
    /// the node has been checked.
    pub fn outputs(&self) -> &[(DType, &'a Shape)] {
        &self.outputs
    }

    /// The type of the tensor to be made for an output. In precise mode every float is fp64, among
    /// the inputs too.
    ///
    /// # Panics
    /// If the node has no such output.
    pub fn output_type(&self, output: usize) -> DType {
        self.mode.dtype(self.outputs[output].0)
    }

    pub(crate) fn takes_outputs(&self, tensors: &[Tensor]) -> bool {
        let fits = |(i, tensor): (usize, &Tensor)| {
            tensor.dtype() == self.output_type(i) && self.outputs[i].1.admits(tensor.shape())
        };
        tensors.len() == self.outputs.len() && tensors.iter().enumerate().all(fits)
    }
}

/// The result of a custom operator's step.
pub type CustomResult<T> = Result<T, CustomFault>;

/// Why a custom operator has no result. Users see a rule as `custom.<operator>.<rule>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CustomFault {
    pub(super) rule: Option<(FaultKind, String)>,
    pub(super) message: String,
}

impl CustomFault {
    /// The node breaks a rule, which makes the graph illegal.
    pub fn illegal(rule: &str, message: impl Into<String>) -> Self {
        Self { rule: Some((FaultKind::Illegal, rule.into())), message: message.into() }
    }

    /// The data breaks a rule, which makes the result unpredictable.
    pub fn unpredictable(rule: &str, message: impl Into<String>) -> Self {
        Self { rule: Some((FaultKind::Unpredictable, rule.into())), message: message.into() }
    }

    /// The operator could not do its job, which says nothing of the graph.
    pub fn failed(message: impl Into<String>) -> Self {
        Self { rule: None, message: message.into() }
    }
}

impl From<Error> for CustomFault {
    fn from(error: Error) -> Self {
        Self::failed(error.to_string())
    }
}
