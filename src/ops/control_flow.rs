//! COND_IF and WHILE_LOOP. They have no `eval`: the scheduler calls their blocks, for every executor.

use super::prelude::*;
use crate::tensor::element_count;

/// Checked by the graph, which alone knows how deep a block is called.
pub(crate) const MAX_NESTING: Rule = Rule::error_if("max_nesting");
const CONDITION: Rule = Rule::error_if("condition_is_one_bool");
const BLOCK_INPUTS: Rule = Rule::error_if("block_inputs_match");
const BLOCK_OUTPUTS: Rule = Rule::error_if("block_outputs_match");
const LISTS: Rule = Rule::error_if("outputs_match_inputs");

const INPUT_LIST: Argument = list("input_list", ArgumentType::Any);

const CONTROL_FLOW: Operator = Operator {
    outputs: &[list("output_list", ArgumentType::Any)],
    spared: &[super::signature::OUTPUT_SHAPE],
    type_names: &[],
    types: &[row(&[], EXT_CONTROLFLOW)],
    eval: |_| Err(Stop::Unknown),
    accuracy: |_| Ok(Accuracy::Unspecified),
    ..Operator::DEFAULT
};

pub(crate) static COND_IF: Operator = Operator {
    kind: Kind::Branch,
    inputs: &[typed("condition", ArgumentType::Fixed(DType::Bool)), INPUT_LIST],
    rules: &[&[MAX_NESTING, CONDITION, BLOCK_INPUTS, BLOCK_OUTPUTS]],
    blocks: |attributes| vec![&attributes.then_graph, &attributes.else_graph],
    check: |node| {
        check_condition("condition", &node.inputs[..1])?;
        let (then_graph, else_graph) = (&node.blocks[0], &node.blocks[1]);
        for (name, block) in [("then_graph", then_graph), ("else_graph", else_graph)] {
            check_lists(BLOCK_INPUTS, ("input_list", &node.inputs[1..]), (name, &block.inputs))?;
            check_lists(BLOCK_OUTPUTS, (name, &block.outputs), ("output_list", &node.outputs))?;
        }
        check_lists(
            BLOCK_OUTPUTS,
            ("then_graph", &then_graph.outputs),
            ("else_graph", &else_graph.outputs),
        )?;
        shapes(&then_graph.outputs)
    },
    ..CONTROL_FLOW
};

pub(crate) static WHILE_LOOP: Operator = Operator {
    kind: Kind::Loop,
    inputs: &[INPUT_LIST],
    rules: &[&[MAX_NESTING, LISTS, BLOCK_INPUTS, BLOCK_OUTPUTS, CONDITION]],
    blocks: |attributes| vec![&attributes.cond_graph, &attributes.body_graph],
    check: |node| {
        let (cond_graph, body_graph) = (&node.blocks[0], &node.blocks[1]);
        let inputs = ("input_list", &node.inputs[..]);
        check_lists(LISTS, inputs, ("output_list", &node.outputs))?;
        check_lists(BLOCK_INPUTS, inputs, ("cond_graph", &cond_graph.inputs))?;
        check_lists(BLOCK_INPUTS, inputs, ("body_graph", &body_graph.inputs))?;
        check_lists(BLOCK_OUTPUTS, inputs, ("the outputs of body_graph", &body_graph.outputs))?;
        check_condition("cond_graph", &cond_graph.outputs)?;
        shapes(&node.inputs)
    },
    ..CONTROL_FLOW
};

fn shapes(list: &[Operand]) -> Inferred {
    list.iter().map(|operand| operand.shape.as_static().map(dims).ok_or(Stop::Unknown)).collect()
}

fn describe(list: &[Operand]) -> String {
    let types: Vec<_> =
        list.iter().map(|operand| format!("{}{}", operand.dtype, operand.shape)).collect();
    format!("({})", types.join(", "))
}

fn check_condition(name: &str, list: &[Operand]) -> Checked {
    let is_single =
        |operand: &Operand| operand.shape.as_static().is_none_or(|dims| element_count(dims) == 1);
    let holds = matches!(list, [only] if only.dtype == DType::Bool && is_single(only));
    ensure!(CONDITION, holds, "{name} gives {}, not a single bool", describe(list));
    Ok(())
}

/// Checks that the tensors of one list can be passed as the other.
fn check_lists(
    rule: Rule,
    (from, given): (&str, &[Operand]),
    (to, taken): (&str, &[Operand]),
) -> Checked {
    let fits = |(given, taken): (&Operand, &Operand)| {
        given.dtype == taken.dtype
            && given.shape.as_static().is_none_or(|dims| taken.shape.admits(dims))
    };
    let holds = given.len() == taken.len() && given.iter().zip(taken).all(fits);
    ensure!(rule, holds, "{from} has {}, but {to} has {}", describe(given), describe(taken));
    Ok(())
}
