//! Operands that an implementation may have held more precisely than it wrote them.
//!
//! The specification's rule for sequences of operators lets one hand a more precise value to the
//! next, as a fused multiply-add does, or an fp16 kernel that works in fp32. What was written then
//! tells only that the operand was some value that rounds to it.

use super::case::{Case, Claim, Expected};
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::graph::{Graph, GraphNode, Value};
use crate::numeric::FloatFormat;
use crate::ops::Op;
use crate::tensor::{DType, Tensor, Wide};

/// What an infinity may stand for: a value of fp32, which is the widest type, or a product that a
/// fused addition can bring back into its range.
const LARGEST_OVERFLOW: f64 = 2.0 * f32::MAX as f64;

impl Case {
    /// For each element, of all the precise results that such operands can give, the nearest to
    /// the claimed one. Within half an ulp the operators are monotonic, so the ends of the
    /// operands' ranges give those of the result's.
    pub(super) fn nearest_expected(
        &self,
        claims: &[Claim],
        written: &Expected,
        options: &Options,
    ) -> Result<Expected> {
        let case = self.with_terms_apart()?;
        let (mut whole, mut partial) = (Vec::new(), Vec::new());
        // Each operand is as written, or at one of its two ends.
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
        let corners = || partial.iter().chain(&whole);
        let mut nearest = written.clone();
        for &Claim { output, actual, .. } in claims {
            let references = [written].into_iter().chain(corners()).map(|e| &e.references[output]);
            nearest.references[output] = if actual.dtype().is_float() {
                let values = elementwise(actual, references, |x, reached| {
                    nearest_float(x, reached, 1 + partial.len())
                });
                Tensor::from_vec(DType::Fp64, actual.shape(), values)
            } else {
                let values = elementwise(actual, references, |x: i64, reached| {
                    x.clamp(
                        *reached.iter().min().unwrap_or(&x),
                        *reached.iter().max().unwrap_or(&x),
                    )
                });
                Tensor::narrowed(actual.dtype(), actual.shape(), &values)
            };
            if let Some(bounds) = &mut nearest.bounds[output] {
                let others = corners().flat_map(|corner| &corner.bounds[output]);
                let most = elementwise(bounds, others, |own, others: &[f64]| {
                    others.iter().copied().fold(own, f64::max)
                });
                *bounds = Tensor::from_vec(DType::Fp64, bounds.shape(), most);
            }
        }
        Ok(nearest)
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
    let (written, moved) = reached.split_at(as_written);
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
