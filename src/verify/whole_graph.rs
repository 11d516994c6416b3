//! Applying a descriptor's rules to a graph of several operators, as Arm's tools do: each output
//! is compared with the whole graph's result in fp64.

use super::claim::{Claim, Expected, FLUSHED, UNDEFINED_IF_FLUSHED, misfit};
use super::held::Held;
use super::judgement::{Marks, worst_verdict};
use super::reading::Reading;
use super::{OutputJudgement, Verdict};
use crate::error::{Error, Result};
use crate::exec::{Options, Session, bounds};
use crate::graph::{Graph, ValueId};
use crate::ops::Mode;
use crate::tensor::Tensor;

/// A verdict on each claim.
pub(super) fn judge(
    graph: &Graph,
    inputs: &[Tensor],
    claims: &[Claim],
    options: &Options,
) -> Result<Vec<OutputJudgement>> {
    // The inputs come first, and then the constants and the variables' initial values.
    let main = graph.main();
    let stored =
        main.values.iter().enumerate().filter_map(|(i, v)| Some((ValueId(i), v.data.as_ref()?)));
    let operands = main.inputs.iter().copied().zip(inputs).chain(stored);
    let (ids, operands): (Vec<_>, Vec<_>) =
        operands.map(|(id, tensor)| (id, Held::exact(tensor.clone()))).unzip();

    let mut failed: Option<Vec<OutputJudgement>> = None;
    for reading in Reading::all(&operands, &ids, &[Mode::Compliance]) {
        let mut inputs = reading.tensors();
        let mut blocks = graph.clone().into_blocks();
        let stored = inputs.split_off(main.inputs.len());
        for (id, tensor) in ids[inputs.len()..].iter().zip(stored) {
            blocks[0].values[id.index()].data = Some(tensor);
        }
        let graph = Graph::link(graph.version(), blocks)?;
        match (compare(&graph, &inputs, claims, options), &mut failed) {
            (Err(Error::Fault(_)), Some(failed)) => {
                // An output of the wrong type or shape has no elements, and fails in any case.
                for output in failed.iter_mut().filter(|output| output.elements > 0) {
                    *output = output.clone().with_doubt(UNDEFINED_IF_FLUSHED);
                }
            }
            (Err(error), _) => return Err(error),
            (Ok(mut judged), _) if worst_verdict(&judged) == Verdict::Pass => {
                let reason = reading.is_flushed().then_some(FLUSHED.to_owned());
                judged.iter_mut().for_each(|output| output.reason.clone_from(&reason));
                return Ok(judged);
            }
            (Ok(judged), _) => drop(failed.get_or_insert(judged)),
        }
    }
    Ok(failed.expect("there is a first reading"))
}

fn compare(
    graph: &Graph,
    inputs: &[Tensor],
    claims: &[Claim],
    options: &Options,
) -> Result<Vec<OutputJudgement>> {
    let session = Session::new(graph.clone(), options.clone().with_mode(Mode::Compliance))?;
    let references = session.run(inputs)?;
    let needs_bounds = claims.iter().any(|claim| claim.criterion.needs_bounds());
    let bounds = if needs_bounds { bounds(graph, inputs, options)? } else { Vec::new() };
    let expected = Expected { references, bounds };
    let values = graph.outputs().collect::<Vec<_>>();
    let compare = |claim: &Claim| {
        let mut tensors = [(claim.output, claim.actual)].into_iter().chain(claim.scales);
        let misfit = tensors.find_map(|(output, actual)| misfit(values[output], actual));
        misfit.map_or_else(|| claim.compare(&expected, &Marks::default()), Ok)
    };
    claims.iter().map(compare).collect()
}
