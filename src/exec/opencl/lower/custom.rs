//! CUSTOM, whose operator may bring kernels of its own.

use super::{Lowered, Node, Refusal};
use crate::exec::opencl::driver::Abilities;
use crate::exec::opencl::launch::{Argument, Launch, Work};
use crate::ops::custom::KernelArgument;
use crate::ops::{CustomNode, Mode, OpenClKernel};

pub(super) fn kernels(node: &Node) -> Lowered<Vec<Launch>> {
    let (operator, described) =
        (node.attributes.custom_operator(), CustomNode::new(node, Mode::Native)?);
    let kernels = operator.and_then(|operator| operator.opencl_kernels(&described));
    let kernels = kernels.ok_or("its operator has no kernel for it")?;
    if kernels.iter().any(|kernel| kernel.needs_fp64) && !node.abilities.has_fp64 {
        return Err(Refusal::lacking(Abilities::FP64));
    }
    Ok(kernels.into_iter().map(|kernel| launch(node, kernel)).collect())
}

fn launch(node: &Node, kernel: OpenClKernel) -> Launch {
    let mut launch = Launch::new(kernel.name, kernel.source, Work::Items(kernel.items.max(1)));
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
