//! What a front end asks of a loaded graph, besides running it.

use std::path::Path;

use super::verify;
use crate::error::{Error, Result};
use crate::exec::Session;
use crate::format::output::{Transaction, inside};
use crate::graph::Graph;
use crate::suite::TestCase;
use crate::tensor::{Shape, Tensor};
use crate::verify::Judgement;

/// Adds the tensors that `patterns` choose, as `--tensor` does, after the graph's outputs.
pub fn add_outputs(graph: &mut Graph, patterns: &[String]) -> Result<()> {
    let mut names: Vec<String> = graph.outputs().map(|value| value.name.clone()).collect();
    for name in graph.tensors_matching(patterns)? {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    graph.set_outputs(names)
}

/// The shapes that a run on these inputs would give to the outputs. Nothing is run.
pub fn output_shapes(session: &Session, inputs: &[Tensor]) -> Result<Vec<Shape>> {
    let program = session.program_for(inputs)?;
    Ok(program.graph().outputs().map(|value| value.shape.clone()).collect())
}

/// Judges `outputs` as those of the session's next run, which starts from its variables as they are.
pub fn verify_next_run(
    session: &Session,
    inputs: &[Tensor],
    outputs: Vec<Tensor>,
) -> Result<Judgement> {
    let outputs: Vec<_> = outputs.into_iter().map(Ok).collect();
    let judge = |graph| verify(graph, inputs, &outputs, None, session.options());
    let (graph, variables) = (session.graph(), session.variables());
    if variables.is_empty() {
        return judge(graph);
    }
    let mut blocks = graph.clone().into_blocks();
    for value in blocks.iter_mut().flat_map(|block| &mut block.values) {
        if value.variable.is_some() {
            value.data = variables.get(&value.name).cloned();
        }
    }
    judge(&Graph::link(graph.version(), blocks)?)
}

/// Writes a graph's outputs into `folder` as `run` does. `case` is where the graph came from.
pub fn write_outputs(
    case: Option<&TestCase>,
    graph: &Graph,
    outputs: &[Tensor],
    folder: &Path,
) -> Result<()> {
    let bare = TestCase::new(Default::default(), Default::default());
    let case = case.unwrap_or(&bare);
    let names: Vec<String> = graph.outputs().map(|value| value.name.clone()).collect();
    if names.len() != outputs.len() {
        let (needed, given) = (names.len(), outputs.len());
        return Err(Error::Input(format!(
            "the graph has {needed} outputs, but {given} were given"
        )));
    }
    let mut transaction = Transaction::protecting(case.files_to_keep());
    for (name, file) in case.output_files(graph, &names) {
        if let Some((value, output)) = graph.outputs().zip(outputs).find(|(it, _)| it.name == name)
        {
            value.check_fits("output", output, value.dtype)?;
            transaction.stage_npy(&inside(folder, &file)?, output)?;
        }
    }
    transaction.commit()
}
