//! CUSTOM, whose operator may bring kernels of its own.

use super::node::{Lowered, Node, Refusal};
use crate::exec::opencl::driver::Feature;
use crate::exec::opencl::launch::{Argument, Launch, Work};
use crate::ops::custom::KernelArgument;
use crate::ops::spec::Operand;
use crate::ops::{CustomNode, Mode, OpenClKernel};
use crate::tensor::element_count;

pub(super) fn kernels(node: &Node) -> Lowered<Vec<Launch>> {
    let (operator, described) =
        (node.attributes.custom_operator(), CustomNode::new(node, Mode::Native)?);
    let kernels = operator.and_then(|operator| operator.opencl_kernels(&described));
    let kernels = kernels.ok_or("its operator has no kernel for it")?;
    let has_floats = node.inputs.iter().chain(&node.outputs).any(|o| o.dtype.is_float());
    let needs = |feature| match feature {
        Feature::Fp64 => kernels.iter().any(|kernel| kernel.needs_fp64),
        // A user's kernel computes with the device's own operators, and so has no workarounds.
        _ if kernels.iter().all(|kernel| kernel.loop_length.is_some()) => false,
        Feature::Comparison | Feature::Loops => true,
        Feature::Rounding | Feature::Denormals => has_floats,
        _ => false,
    };
    if let Some(feature) = Feature::ALL.into_iter().find(|&f| needs(f) && !node.abilities.has(f)) {
        return Err(Refusal::lacking(feature));
    }
    kernels.iter().filter_map(|kernel| kernel.loop_length).try_for_each(|n| node.check_loop(n))?;
    if !kernels.iter().flat_map(|kernel| &kernel.arguments).all(|argument| fits(node, argument)) {
        return Err("its operator's kernel asks for a buffer that the node does not have".into());
    }
    Ok(kernels.into_iter().map(|kernel| launch(node, kernel)).collect())
}

/// Whether the node has the operands that an argument names.
fn fits(node: &Node, argument: &KernelArgument) -> bool {
    let bytes =
        |operand: &Operand| Some(element_count(operand.shape.as_static()?) * operand.dtype.width());
    match *argument {
        KernelArgument::Input(input) => input < node.inputs.len(),
        KernelArgument::Output(output) => output < node.outputs.len(),
        KernelArgument::Updated { input, output } => {
            let operands = node.inputs.get(input).zip(node.outputs.get(output));
            operands.is_some_and(|(input, output)| bytes(input) == bytes(output))
        }
        KernelArgument::Words(_) | KernelArgument::Status => true,
    }
}

fn launch(node: &Node, kernel: OpenClKernel) -> Launch {
    let mut launch = Launch::new(kernel.name, kernel.source, Work::Items(kernel.items.max(1)));
    launch.is_custom = true;
    for (name, value) in kernel.defines {
        launch = launch.define(name, value);
    }
    for (role, dtype) in kernel.types {
        launch = launch.typed(role, dtype);
    }
    launch.with(kernel.arguments.into_iter().map(|argument| match argument {
        KernelArgument::Input(input) => node.input(input),
        KernelArgument::Output(output) => node.output(output),
        KernelArgument::Updated { input, output } => Argument::Updated {
            input: node.graph_node.inputs[input],
            output: node.graph_node.outputs[output],
        },
        KernelArgument::Words(words) => Argument::Words(words),
        KernelArgument::Status => Argument::Status,
    }))
}
