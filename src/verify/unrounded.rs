//! Operands that an implementation may have held more precisely than it wrote them.
//!
//! The specification's rule for sequences of operators lets one hand a more precise value to the
//! next, as a fused multiply-add does, or an fp16 kernel that works in fp32. What was written then
//! tells only that the operand was some value that rounds to it.

use super::case::{Case, Claim, Expected};
use super::criterion::Criterion;
use super::judgement::{OutputJudgement, Verdict, worst_verdict};
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::graph::{Graph, GraphNode, Value};
use crate::numeric::FloatFormat;
use crate::ops::Op;
use crate::tensor::{DType, Tensor, Wide};

/// What an infinity may stand for: a value of fp32, which is the widest type, or a product that a
/// fused addition can bring back into its range.
const LARGEST_OVERFLOW: f64 = 2.0 * f32::MAX as f64;

/// The precise results for operands that are as written, or at an end of their ranges.
struct Corners {
    /// The first has every operand as written.
    all: Vec<Expected>,
    /// How many of the first have some operand as written.
    as_written: usize,
}

impl Case {
    /// The verdicts if the operands were more precise, provided that all are then a pass.
    pub(super) fn pass_unrounded(
        &self,
        claims: &[Claim],
        written: &Expected,
        options: &Options,
    ) -> Result<Option<Vec<OutputJudgement>>> {
        let fits = |claim: &Claim| claim.actual.shape() == written.references[claim.output].shape();
        if self.unrounded.is_empty() || !claims.iter().all(fits) {
            return Ok(None);
        }
        let (corners, mut nearest) = (self.corners(claims, written, options)?, written.clone());
        claims.iter().for_each(|claim| corners.approach(claim, &mut nearest));
        // What was written as a zero or an infinity need not have been one.
        let claims: Vec<_> =
            claims.iter().map(|&claim| Claim { argument: None, ..claim }).collect();
        let mut judged = self.compare(&claims, &nearest)?;
        for output in &mut judged {
            output.reason =
                Some("for operands that are more precise than they were written".into());
            output.needs_unrounded = true;
        }
        Ok((worst_verdict(&judged) == Verdict::Pass).then_some(judged))
    }

    fn corners(&self, claims: &[Claim], written: &Expected, options: &Options) -> Result<Corners> {
        let case = self.with_terms_apart()?;
        let (mut partial, mut whole) = (vec![written.clone()], Vec::new());
        for choice in 1..3_usize.pow(case.unrounded.len() as u32) {
            let (mut corner, mut moved) = (case.clone(), 0);
            for (digit, &position) in case.unrounded.iter().enumerate() {
                if let end @ 1.. = choice / 3_usize.pow(digit as u32) % 3 {
                    corner.inputs[position] = end_of_range(&case.inputs[position], end == 2);
                    moved += 1;
                }
            }
            match corner.expected(claims, options) {
                Err(Error::Fault(_)) => {}
                expected if moved == case.unrounded.len() => whole.push(expected?),
                expected => partial.push(expected?),
            }
        }
        let as_written = partial.len();
        let mut all: Vec<_> = partial.into_iter().chain(whole).collect();
        if let Some(indices) = self.with_ties_as_claimed(claims[0].actual, &written.references[0]) {
            // An index between two that are allowed is not itself allowed.
            all = vec![Expected { references: vec![indices], bounds: vec![None] }];
        }
        Ok(Corners { all, as_written })
    }

    /// For ARGMAX and ARGMIN: the `right` indices, but those `claimed` where they point at an equal
    /// element. Rounding keeps the order of the others.
    fn with_ties_as_claimed(&self, claimed: &Tensor, right: &Tensor) -> Option<Tensor> {
        let (_, node) = self.graph.main().computed_nodes().next()?;
        let input = matches!(node.op, Op::ArgMax | Op::ArgMin).then(|| self.inputs[0].to_f64())?;
        let lines = input.lanes(ndarray::Axis(node.attributes.axis as usize)).into_iter();
        let pairs = claimed.to_vec::<i64>().into_iter().zip(right.to_vec::<i64>());
        let choose = |(line, (claimed, right)): (ndarray::ArrayView1<f64>, (i64, i64))| {
            if line.get(claimed as usize) == line.get(right as usize) { claimed } else { right }
        };
        let indices: Vec<_> = lines.zip(pairs).map(choose).collect();
        Some(Tensor::narrowed(right.dtype(), right.shape(), &indices))
    }

    /// Of a product that is both terms of a sum, only one can be fused with it.
    fn with_terms_apart(&self) -> Result<Self> {
        let (mut case, mut blocks) = (self.clone(), self.graph.clone().into_blocks());
        let block = &mut blocks[0];
        let reads_twice = |node: &GraphNode| {
            matches!(node.op, Op::Add | Op::Sub) && node.inputs[0] == node.inputs[1]
        };
        if let Some(node) = block.nodes.iter().position(reads_twice) {
            let term = block[block.nodes[node].inputs[0]].clone();
            let name = block.values.iter().map(|value| &*value.name).collect::<String>() + "'";
            let twin = block.add(Value { name, ..term });
            block.inputs.push(twin);
            block.nodes[node].inputs[1] = twin;
            case.graph = Graph::link(self.graph.version(), blocks)?;
            (case.inputs, case.unrounded) = (vec![self.inputs[0].clone(); 2], vec![0, 1]);
        }
        Ok(case)
    }
}

impl Corners {
    /// Moves each `expected` element of an output as near to the claimed one as the operands'
    /// ranges allow. Within half an ulp most operators are monotonic, so the corners give the ends.
    fn approach(&self, claim: &Claim, expected: &mut Expected) {
        let Claim { output, actual, criterion, .. } = *claim;
        let mut references: Vec<_> =
            self.all.iter().map(|corner| corner.references[output].clone()).collect();
        if let Some(bounds) = &mut expected.bounds[output] {
            let others = self.all.iter().flat_map(|corner| &corner.bounds[output]);
            let most =
                elementwise(bounds, others, |own, all| all.iter().copied().fold(own, f64::max));
            let most = Tensor::from_vec(DType::Fp64, bounds.shape(), most);
            // Each term of a sum can go its own way, so the sum moves as far as their magnitudes do.
            if let Criterion::DotProduct(_) = criterion {
                for sign in [-1.0, 1.0] {
                    let moved = |sum: f64, ends: &[f64]| sum + sign * (ends[1] - ends[0]);
                    let sums = elementwise(&references[0], [&*bounds, &most].into_iter(), moved);
                    references.push(Tensor::from_vec(DType::Fp64, actual.shape(), sums));
                }
            }
            *bounds = most;
        }
        expected.references[output] = if actual.dtype().is_float() {
            let nearest = |x, reached: &[f64]| nearest_float(x, reached, self.as_written);
            Tensor::from_vec(
                DType::Fp64,
                actual.shape(),
                elementwise(actual, references.iter(), nearest),
            )
        } else {
            let nearest = |x: i64, reached: &[i64]| {
                x.clamp(*reached.iter().min().unwrap_or(&x), *reached.iter().max().unwrap_or(&x))
            };
            Tensor::narrowed(
                actual.dtype(),
                actual.shape(),
                &elementwise(actual, references.iter(), nearest),
            )
        };
    }
}

/// `combine` of each element of `first` with those at its place in the `others`.
fn elementwise<'a, T: Wide>(
    first: &Tensor,
    others: impl Iterator<Item = &'a Tensor>,
    combine: impl Fn(T, &[T]) -> T,
) -> Vec<T> {
    let (others, mut column): (Vec<Vec<T>>, _) = (others.map(Tensor::to_vec).collect(), Vec::new());
    let combined = first.to_vec().into_iter().enumerate().map(|(i, x)| {
        column.clear();
        column.extend(others.iter().map(|other| other[i]));
        combine(x, &column)
    });
    combined.collect()
}

/// The nearest to `x` of the results that are `reached`, and of what lies between them. The first
/// `as_written` may come from an infinite operand, and nothing lies between that and the others.
fn nearest_float(x: f64, reached: &[f64], as_written: usize) -> f64 {
    if reached.iter().any(|&result| result == x || result.is_nan() && x.is_nan()) {
        return x;
    }
    let (written, moved) = reached.split_at(as_written.min(reached.len()));
    let ends = written.iter().filter(|result| result.is_finite()).chain(moved);
    let (least, most) = ends.fold((f64::NAN, f64::NAN), |(a, b), &x| (a.min(x), b.max(x)));
    if least.is_nan() || x.is_nan() { reached[0] } else { x.clamp(least, most) }
}

/// The values that round to these and lie furthest from zero, or nearest to it.
fn end_of_range(tensor: &Tensor, is_outer: bool) -> Tensor {
    let format = tensor.dtype().float_format().expect("only floats are rounded");
    let values = tensor.to_vec().into_iter().map(|x: f64| {
        let magnitude = if is_outer { outer(format, x.abs()) } else { inner(format, x.abs()) };
        magnitude.copysign(x)
    });
    Tensor::from_vec(DType::Fp64, tensor.shape(), values.collect())
}

fn outer(format: &FloatFormat, magnitude: f64) -> f64 {
    if !magnitude.is_finite() {
        return if magnitude.is_nan() { magnitude } else { LARGEST_OVERFLOW };
    }
    let tie = magnitude + format.ulp(magnitude) / 2.0;
    if is_even(format, magnitude) { tie } else { tie.next_down() }
}

fn inner(format: &FloatFormat, magnitude: f64) -> f64 {
    match magnitude {
        f64::INFINITY => outer(format, format.normal_max).next_up(),
        _ if magnitude > 0.0 => {
            // Below a power of two, the values lie twice as close.
            let tie = magnitude - format.ulp(magnitude.next_down()) / 2.0;
            if is_even(format, magnitude) { tie } else { tie.next_up() }
        }
        _ => magnitude,
    }
}

/// Whether ties round to this value.
fn is_even(format: &FloatFormat, magnitude: f64) -> bool {
    magnitude / format.ulp(magnitude) % 2.0 == 0.0
}
