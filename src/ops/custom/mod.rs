//! CUSTOM: the operator that hands a node to a [`CustomOperator`].

pub(crate) mod builtin;
mod interface;
mod kernel;
mod registry;

pub use interface::{CustomFault, CustomNode, CustomOperator, CustomResult, Workers};
pub(crate) use kernel::KernelArgument;
pub use kernel::OpenClKernel;
pub(crate) use registry::Binding;
pub use registry::CustomOperators;

use super::prelude::*;
use crate::error::{Error, Fault, Printable, Quoted};

pub(crate) static CUSTOM: Operator = Operator {
    kind: Kind::Custom,
    inputs: &[list("input_list", ArgumentType::Any)],
    outputs: &[list("output_list", ArgumentType::Any)],
    type_names: &[],
    types: &[row(&[], PRO_ANY)],
    check,
    eval,
    accuracy: |node| {
        let is_exact =
            node.attributes.custom_operator().is_some_and(|operator| operator.is_exact());
        Ok(if is_exact { Accuracy::Exact } else { Accuracy::Unspecified })
    },
    ..Operator::DEFAULT
};

/// A graph with an unknown operator can be validated as far as the specification goes, but not run.
fn check(node: &Operands) -> Inferred {
    let Some(operator) = node.attributes.custom_operator() else { return node.declared_shapes() };
    let shapes = operator.check_tensor_attributes(&CustomNode::new(node, Mode::Native)?);
    let shapes = shapes.map_err(|fault| stop(node, fault))?;
    if shapes.len() != node.outputs.len() {
        let message =
            format!("it has {} outputs, but must have {}", node.outputs.len(), shapes.len());
        return Err(stop(node, CustomFault::illegal("output_count", message)));
    }
    Ok(shapes.iter().map(|shape| dims(shape)).collect())
}

fn eval(call: &mut Call) -> Evaluated {
    let operator = call.attributes.custom_operator();
    let operator = operator.ok_or_else(|| CustomOperators::default().unknown(call.attributes))?;
    // An exact operator's outputs are judged against its own, in the graph's types.
    let is_judge = call.mode == Mode::Compliance && operator.is_exact();
    let node = CustomNode::new(call, if is_judge { Mode::Native } else { call.mode })?;
    let input = |i| {
        Ok(if is_judge { call.value(i)?.restored(call.dtype(i))? } else { call.value(i)?.clone() })
    };
    let inputs = (0..call.inputs.len()).map(input).collect::<Checked<Vec<_>>>()?;
    let outputs = operator
        .eval(&node, &inputs.iter().collect::<Vec<_>>())
        .map_err(|fault| stop(call, fault))?;
    if !node.takes_outputs(&outputs) {
        let given: Vec<_> = outputs
            .iter()
            .map(|output| format!("{}{:?}", output.dtype(), output.shape()))
            .collect();
        let message =
            format!("it gave ({}), which are not the outputs that it announced", given.join(", "));
        return Err(stop(call, CustomFault::failed(message)));
    }
    Ok(if is_judge { outputs.iter().map(Tensor::to_precise).collect() } else { outputs })
}

fn stop(node: &Operands, CustomFault { rule, message }: CustomFault) -> Stop {
    let name = &node.attributes.operator_name;
    Stop::from(match rule {
        Some((kind, rule)) => Error::from(Fault {
            kind,
            rule: format!("custom.{}.{rule}", Printable(name)),
            ..Fault::of_graph("", message)
        }),
        None => Error::Executor(format!("the CUSTOM operator {} failed: {message}", Quoted(name))),
    })
}
