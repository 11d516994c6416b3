//! Judging outputs by given rules, against the precise result of a whole graph.

use super::allowed::may_flush;
use super::check::{Evidence, check, scale_ratios};
use super::criterion::Criterion;
use super::judgement::worst_verdict;
use super::{OutputJudgement, Verdict};
use crate::error::{Error, Quoted, Result};
use crate::exec::{Options, Session, bounds};
use crate::graph::{Graph, Value};
use crate::ops::Mode;
use crate::tensor::{DType, Tensor};

/// With more tensors that hold subnormals than any operator has, only flushing all is tried.
const MOST_FLUSHED_APART: usize = 3;

/// A graph whose shapes are all known, usually of one operator, and its inputs.
#[derive(Clone)]
pub(super) struct Case {
    pub graph: Graph,
    pub inputs: Vec<Tensor>,
    /// The positions of the inputs that the implementation may have held more precisely.
    pub unrounded: Vec<usize>,
}

/// What an implementation gave for an output, and the rule for it.
#[derive(Clone, Copy)]
pub(super) struct Claim<'a> {
    /// The position among the graph's outputs.
    pub output: usize,
    pub actual: &'a Tensor,
    pub criterion: Criterion,
    /// The same two for the values' scales, where those are an output of their own.
    pub scales: Option<(usize, &'a Tensor)>,
    /// The argument of a function whose results for the zeros and infinities must be exact.
    pub argument: Option<&'a Tensor>,
}

/// For each output of a graph, its precise value and its bounds.
#[derive(Clone)]
pub(super) struct Expected {
    pub references: Vec<Tensor>,
    pub bounds: Vec<Option<Tensor>>,
}

impl Case {
    pub fn session(&self, mode: Mode, options: &Options) -> Result<Session> {
        Session::new(self.graph.clone(), options.clone().with_mode(mode))
    }

    /// A verdict on each claim. They pass if they hold for the operands as they are, or for
    /// operands whose subnormals are all flushed to zero.
    pub fn judge(&self, claims: &[Claim], options: &Options) -> Result<Vec<OutputJudgement>> {
        let expected = self.expected(claims, options)?;
        let judged = self.compare_unrounded(claims, &expected, options)?;
        if worst_verdict(&judged) == Verdict::Pass {
            return Ok(judged);
        }
        let mut may_be_undefined = false;
        for flushed in self.flushable_sets() {
            let case = self.with_flushed(&flushed)?;
            let mut other = match case.expected(claims, options) {
                Err(Error::Fault(_)) => {
                    may_be_undefined = true;
                    continue;
                }
                expected => case.compare_unrounded(claims, &expected?, options)?,
            };
            if worst_verdict(&other) == Verdict::Pass {
                let reason = "for inputs whose subnormals are flushed to zero";
                other.iter_mut().for_each(|output| output.reason = Some(reason.into()));
                return Ok(other);
            }
        }
        if may_be_undefined { self.excuse_subnormals(claims, expected, judged) } else { Ok(judged) }
    }

    /// [`compare`](Self::compare), with a second try if the inputs may have been more precise.
    fn compare_unrounded(
        &self,
        claims: &[Claim],
        expected: &Expected,
        options: &Options,
    ) -> Result<Vec<OutputJudgement>> {
        let judged = self.compare(claims, expected)?;
        if worst_verdict(&judged) == Verdict::Pass {
            return Ok(judged);
        }
        Ok(self.pass_unrounded(claims, expected, options)?.unwrap_or(judged))
    }

    pub fn expected(&self, claims: &[Claim], options: &Options) -> Result<Expected> {
        let references = self.session(Mode::Compliance, options)?.run(&self.inputs)?;
        let bounds = if claims.iter().any(|claim| claim.criterion.needs_bounds()) {
            bounds(&self.graph, &self.inputs, options)?
        } else {
            vec![None; references.len()]
        };
        Ok(Expected { references, bounds })
    }

    pub fn compare(&self, claims: &[Claim], expected: &Expected) -> Result<Vec<OutputJudgement>> {
        let values: Vec<&Value> = self.graph.outputs().collect();
        let (main, producers) = (self.graph.main(), self.graph.main().producers());
        let compare = |claim: &Claim| {
            let producer = producers[main.outputs[claim.output].index()];
            Ok(OutputJudgement {
                name: values[claim.output].name.clone(),
                op: producer.map(|node| main.nodes[node].op.to_string()),
                ..claim.compare(&values, expected)?
            })
        };
        claims.iter().map(compare).collect()
    }

    /// The inputs, the constants and the variables' initial values.
    fn operands(&self) -> impl Iterator<Item = &Tensor> {
        let values = self.graph.blocks().iter().flat_map(|block| &block.values);
        self.inputs.iter().chain(values.filter_map(|value| value.data.as_ref()))
    }

    /// The sets of [`operands`](Self::operands), by position, that an implementation may flush.
    fn flushable_sets(&self) -> Vec<Vec<usize>> {
        let operands = self.operands().enumerate();
        let all: Vec<usize> = operands.filter(|(_, x)| has_subnormals(x)).map(|(i, _)| i).collect();
        if all.len() > MOST_FLUSHED_APART {
            return vec![all];
        }
        let set =
            |bits: usize| (0..all.len()).filter(|i| bits >> i & 1 == 1).map(|i| all[i]).collect();
        (1..1 << all.len()).rev().map(set).collect()
    }

    fn with_flushed(&self, positions: &[usize]) -> Result<Self> {
        let (mut inputs, mut blocks) = (self.inputs.clone(), self.graph.clone().into_blocks());
        let values = blocks.iter_mut().flat_map(|block| &mut block.values);
        let operands = inputs.iter_mut().chain(values.filter_map(|value| value.data.as_mut()));
        for (_, tensor) in operands.enumerate().filter(|(i, _)| positions.contains(i)) {
            let least = least_normal(tensor.dtype());
            let mut values = tensor.to_vec::<f64>();
            values.iter_mut().filter(|x| x.abs() < least).for_each(|x| *x *= 0.0);
            *tensor = Tensor::narrowed(tensor.dtype(), tensor.shape(), &values);
        }
        Ok(Self {
            graph: Graph::link(self.graph.version(), blocks)?,
            inputs,
            unrounded: self.unrounded.clone(),
        })
    }

    /// Flushing can leave an element of POW undefined. So claims that fail only where an operand
    /// is subnormal have no verdict.
    fn excuse_subnormals(
        &self,
        claims: &[Claim],
        mut expected: Expected,
        mut judged: Vec<OutputJudgement>,
    ) -> Result<Vec<OutputJudgement>> {
        let is_pow = claims.iter().all(|claim| claim.criterion == Criterion::Precomputed);
        if is_pow {
            for bounds in expected.bounds.iter_mut().flatten() {
                for operand in self.operands() {
                    let least = least_normal(operand.dtype());
                    let is_subnormal = |x: f64| x != 0.0 && x.abs() < least;
                    *bounds = replace_where(bounds, operand, &is_subnormal, f64::INFINITY);
                }
            }
            if worst_verdict(&self.compare(claims, &expected)?) == Verdict::Fail {
                return Ok(judged);
            }
        }
        for output in judged.iter_mut().filter(|output| output.verdict == Verdict::Fail) {
            output.verdict = Verdict::Inconclusive;
            output.reason = Some("the result is undefined if subnormal inputs are flushed".into());
        }
        Ok(judged)
    }
}

/// `bounds`, with `value` wherever the element of an operand that is broadcast to them `matches`.
fn replace_where(
    bounds: &Tensor,
    operand: &Tensor,
    matches: &dyn Fn(f64) -> bool,
    value: f64,
) -> Tensor {
    let (shape, mut values, operand) = (bounds.shape(), bounds.to_vec::<f64>(), operand.to_f64());
    let pairs = values.iter_mut().zip(operand.broadcast(shape).into_iter().flatten());
    pairs.filter(|(_, x)| matches(**x)).for_each(|(bound, _)| *bound = value);
    Tensor::from_vec(DType::Fp64, shape, values)
}

impl Claim<'_> {
    fn compare(&self, outputs: &[&Value], expected: &Expected) -> Result<OutputJudgement> {
        let Self { output, actual, criterion, scales, argument } = *self;
        let mut tensors = [(output, actual)].into_iter().chain(scales);
        if let Some(misfit) = tensors.find_map(|(i, actual)| misfit(outputs[i], actual)) {
            return Ok(misfit);
        }
        let unfit = |what| {
            let name = Quoted(&outputs[output].name);
            Error::Input(format!("{name} cannot be judged as '{criterion}': it has no {what}"))
        };
        let bounds = match criterion {
            _ if actual.dtype().block_values().is_some() && !criterion.needs_bounds() => None,
            _ if criterion.needs_scales() => {
                let ratios =
                    |(i, scales)| scale_ratios(actual.shape(), scales, &expected.references[i]);
                Some(scales.and_then(ratios).ok_or_else(|| unfit("scales"))?)
            }
            _ if criterion.needs_bounds() => {
                let bounds = expected.bounds[output].clone().ok_or_else(|| unfit("bounds"))?;
                let is_tabled = |x: f64| x == 0.0 || x.is_infinite();
                Some(
                    argument
                        .iter()
                        .fold(bounds, |bounds, x| replace_where(&bounds, x, &is_tabled, f64::NAN)),
                )
            }
            _ => None,
        };
        let reference = &expected.references[output];
        Ok(check(&criterion, Evidence { actual, reference, bounds: bounds.as_ref() }))
    }
}

/// The failure of an output whose type or shape is wrong.
pub(super) fn misfit(value: &Value, actual: &Tensor) -> Option<OutputJudgement> {
    let error = value.check_fits("output", actual, value.dtype).err()?;
    Some(OutputJudgement::new(Verdict::Fail, "type and shape".into(), Some(error.to_string())))
}

/// The magnitude below which a value of this type may be flushed to zero.
pub(super) fn least_normal(dtype: DType) -> f64 {
    dtype.float_format().filter(|format| may_flush(format)).map_or(0.0, |f| f.normal_min())
}

pub(super) fn has_subnormals(tensor: &Tensor) -> bool {
    let least = least_normal(tensor.dtype());
    least > 0.0 && tensor.to_vec::<f64>().iter().any(|&x| x != 0.0 && x.abs() < least)
}
