//! The bounds tensors of a graph's outputs.

use std::collections::HashMap;

use super::{Options, Session};
use crate::error::Result;
use crate::graph::{Graph, ValueId};
use crate::ops::Mode;
use crate::tensor::Tensor;

/// For each output, the tensor that the accuracy rule of its operator needs beside the precise
/// result, such as a dot product's sum of magnitudes. It is `None` where the rule needs none.
///
/// A bound belongs to one operator. It is computed from that operator's precise inputs, and says
/// nothing of the errors that earlier nodes may add.
///
/// # Errors
/// As for [`Session::new`] and [`Session::run`].
pub fn bounds(graph: &Graph, inputs: &[Tensor], options: &Options) -> Result<Vec<Option<Tensor>>> {
    let precise = options.clone().with_mode(Mode::Precise);
    let mut graph = graph.clone();
    graph.bind_custom_operators(&options.custom_operators);
    let graph = graph.resolved_for(inputs, precise.mode, precise.level)?;
    let (main, producers) = (graph.main(), graph.main().producers());
    let bounded = |id: &ValueId| {
        producers[id.index()].filter(|&n| main.nodes[n].op.operator().bounds.is_some())
    };
    let mut nodes: Vec<usize> = main.outputs.iter().filter_map(bounded).collect();
    nodes.sort_unstable();
    nodes.dedup();
    let parts = nodes.iter().map(|&node| graph.cut(0, &[node])).collect::<Result<Vec<_>>>()?;

    let mut known: HashMap<&str, Tensor> =
        graph.inputs().map(|v| &*v.name).zip(inputs.to_vec()).collect();
    let operands = parts.iter().flat_map(Graph::inputs).map(|value| &*value.name);
    let computed: Vec<&str> = operands.filter(|name| !known.contains_key(name)).collect();
    if !computed.is_empty() {
        let mut exposed = graph.clone();
        exposed.set_outputs(&computed)?;
        known
            .extend(computed.into_iter().zip(Session::new(exposed, precise.clone())?.run(inputs)?));
    }

    let mut bounds = HashMap::new();
    for part in &parts {
        let inputs: Vec<Tensor> = part.inputs().map(|value| known[&*value.name].clone()).collect();
        let outputs =
            Session::new(part.clone(), precise.clone().with_mode(Mode::Bounds))?.run(&inputs)?;
        bounds.extend(part.outputs().map(|value| &value.name).zip(outputs));
    }
    Ok(graph.outputs().map(|value| bounds.get(&value.name).cloned()).collect())
}
