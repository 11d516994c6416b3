//! Judging one output against precise results in files, with no graph.

use std::path::{Path, PathBuf};

use super::check::{ComparedTensors, check, scale_ratios};
use super::compliance::Compliance;
use super::criterion::Criterion;
use super::judgement::Marks;
use super::{Judgement, OutputJudgement, Verdict};
use crate::error::{Error, Quoted, Result};
use crate::tensor::{DType, Shape, Tensor};

/// The `.npy` files of an output: that of its values and then, if it has any, that of its scales.
pub(crate) struct ResultFiles<'a> {
    pub actual: &'a [PathBuf],
    pub reference: &'a [PathBuf],
    pub bounds: Option<&'a Path>,
}

/// Judges the output of this name by its entry in a descriptor's `meta.compliance`. It fails, as
/// with Arm's verifier, if any file has the wrong type or shape or if needed bounds are not given.
pub(crate) fn judge_files(
    compliance: &serde_json::Value,
    name: &str,
    files: &ResultFiles,
) -> Result<Judgement> {
    let compliance = Compliance::parse(compliance)?;
    let scale_name = compliance.entry(name)?.scale_tensor_name.as_deref();
    let names: Vec<&str> = [name].into_iter().chain(scale_name).collect();
    if [files.actual.len(), files.reference.len()] != [names.len(); 2] {
        let needed =
            if scale_name.is_some() { "two files, for values and scales," } else { "one file" };
        let name = Quoted(name);
        return Err(Error::Format(format!("{name} needs {needed} of each kind of result")));
    }
    match compare(&compliance, &names, files) {
        Err(Error::Input(why)) => {
            let misfit = OutputJudgement::new(Verdict::Fail, "type and shape".into(), Some(why));
            Ok(Judgement::of(vec![OutputJudgement { name: name.into(), ..misfit }]))
        }
        judged => judged.map(Judgement::of),
    }
}

fn compare(
    compliance: &Compliance,
    names: &[&str],
    files: &ResultFiles,
) -> Result<Vec<OutputJudgement>> {
    let mut tensors = Vec::new();
    for (i, name) in names.iter().enumerate() {
        let (dtype, shape) = type_and_shape(compliance, name)?;
        let actual = Tensor::read_npy(&files.actual[i], dtype, &shape)?;
        let reference = read_like(&actual, &files.reference[i])?;
        tensors.push((actual, reference));
    }
    let bounds = files.bounds.map(|path| read_like(&tensors[0].0, path)).transpose()?;
    let judge = |(&name, (actual, reference)): (&&str, &(Tensor, Tensor))| {
        let mut criterion = compliance.criterion(name)?;
        // No graph gives the version here, but REDUCE_PRODUCT has bounds only in the draft.
        if bounds.is_some() {
            criterion = criterion.in_draft();
        }
        let bounds = match (criterion, &tensors[..]) {
            (Criterion::BlockValues { .. }, [_, (scales, precise)]) => {
                scale_ratios(actual.shape(), scales, precise)
            }
            _ => bounds.clone().filter(|bounds| bounds.shape() == actual.shape()),
        };
        if bounds.is_none() && (criterion.needs_bounds() || criterion.needs_scales()) {
            return Err(Error::Input(format!(
                "the rule '{criterion}' needs bounds or scales that fit"
            )));
        }
        let judged = check(
            &criterion,
            ComparedTensors { actual, reference, bounds: bounds.as_ref() },
            &Marks::default(),
        );
        Ok(OutputJudgement { name: name.into(), ..judged })
    };
    names.iter().zip(&tensors).map(judge).collect()
}

/// The precise counterpart of `actual`.
fn read_like(actual: &Tensor, path: &Path) -> Result<Tensor> {
    Tensor::read_npy(path, actual.dtype().precise(), &actual.shape().into())
}

fn type_and_shape(compliance: &Compliance, name: &str) -> Result<(DType, Shape)> {
    let entry = compliance.entry(name)?;
    let dtype = entry.data_type.as_deref().and_then(DType::from_name);
    match (dtype.filter(|dtype| dtype.block_values().is_none()), entry.shape.as_deref()) {
        // The `shape_t` of a scalar has no entries.
        (Some(DType::Shape), Some([])) => Ok((DType::Shape, [0].into())),
        (Some(dtype), Some(dims)) => {
            Ok((dtype, Shape::with_unknowns(dims.iter().map(|&dim| dim.try_into().ok()))))
        }
        _ => Err(Error::Format(format!(
            "meta.compliance of {} needs a known data_type and a shape",
            Quoted(name)
        ))),
    }
}
