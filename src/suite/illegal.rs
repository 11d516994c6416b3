//! Whether an illegal graph is unpredictable too.
//!
//! Validation stops at the first `ERROR_IF`. But in the specification a failed `REQUIRE` takes
//! precedence: if a graph breaks both, an implementation may do anything with it, and even run it.

use std::collections::HashSet;

use super::TestCase;
use crate::error::{Error, Fault, FaultKind, Result};
use crate::exec::{Options, Session};
use crate::graph::{Block, Graph};
use crate::ops::Level;
use crate::tensor::Shape;

/// A `REQUIRE` or `LEVEL_CHECK` that the illegal graph of `case` breaks, if one can be found.
pub(super) fn unpredictable_fault(case: &TestCase, options: &Options) -> Result<Option<Fault>> {
    let Ok(mut graph) = case.read_graph() else { return Ok(None) };
    graph.bind_custom_operators(&options.custom_operators);
    let graph = case.bind_constants(graph.clone(), options).unwrap_or(graph);
    let without_data = graph.blocks().iter().enumerate().find_map(|(position, block)| {
        block.computed_nodes().find_map(|(node, _)| of_node(&graph, position, node, options.level))
    });
    if without_data.is_some() {
        return Ok(without_data);
    }
    let Some(part) = legal_part(&graph, options.level) else { return Ok(None) };
    let run = |session: Session| session.run(&case.inputs(session.graph(), options)?);
    match Session::new(part, options.clone()).and_then(run) {
        Err(Error::Fault(fault)) if fault.kind == FaultKind::Unpredictable => Ok(Some(*fault)),
        Err(error @ (Error::Interrupted | Error::Limit(_))) => Err(error),
        _ => Ok(None),
    }
}

/// The `REQUIRE` or `LEVEL_CHECK` that one node breaks by itself, ignoring its declared output
/// shapes.
fn of_node(graph: &Graph, block: usize, node: usize, level: Level) -> Option<Fault> {
    let mut blocks = graph.cut(block, &[node]).ok()?.into_blocks();
    let Block { outputs, values, .. } = &mut blocks[0];
    let declared = outputs.iter().map(|id| id.index());
    for position in declared.filter(|&i| values[i].variable.is_none()).collect::<Vec<_>>() {
        values[position].shape = Shape::Unranked;
    }
    let alone = Graph::link(graph.version(), blocks).ok()?;
    let error = alone.validate(level).err()?;
    error.fault().filter(|fault| fault.kind == FaultKind::Unpredictable).cloned()
}

/// The main block without its illegal nodes, and without those that depend on them.
fn legal_part(graph: &Graph, level: Level) -> Option<Graph> {
    let main = graph.main();
    let mut kept: Vec<usize> = main.computed_nodes().map(|(position, _)| position).collect();
    while !kept.is_empty() {
        let part = graph.cut(0, &kept).ok()?;
        let blamed = match part.clone().validate(level) {
            Err(Error::Fault(fault)) if fault.kind == FaultKind::Illegal => fault.output,
            _ => return Some(part),
        };
        let blamed = blamed.and_then(|name| main.find(&name));
        let count = kept.len();
        let mut undefined = HashSet::new();
        kept.retain(|&position| {
            let node = &main.nodes[position];
            let is_illegal = match blamed {
                Some(output) => node.outputs.contains(&output),
                // The fault is in a block that some node calls.
                None => !node.called_blocks().is_empty(),
            };
            let is_dropped = is_illegal || node.inputs.iter().any(|id| undefined.contains(id));
            undefined.extend(node.outputs.iter().copied().filter(|_| is_dropped));
            !is_dropped
        });
        if kept.len() == count {
            break;
        }
    }
    None
}
