//! Where the specification allows even an absurd value. This is worked out from the operands and
//! the specification's formulas, and not from a verdict.

use anyhow::Result;
use tosa_oracle::{DType, Graph, GraphNode, Mode, Op, Session, Tensor, Version};

use crate::floats::{Format, values};
use crate::suites::{Test, exposing, options, run_node, stands_alone};

const E4M3_OVERFLOWS: &str = "fp8e4m3 may overflow within the bound, to a NaN";

/// What is known of the node that writes an output.
#[derive(Default)]
pub struct Excuses {
    op: Option<Op>,
    format: Option<Format>,
    is_draft: bool,
    is_boolean: bool,
    /// Whether the elements, or the values of the blocks, are fp8e4m3.
    is_e4m3: bool,
    /// Each operand that can be broadcast to the output, with the format of its type.
    operands: Vec<(Vec<f64>, Option<Format>)>,
    /// The largest magnitude in the first operand.
    largest_input: f64,
    precise: Vec<f64>,
    /// The operator's bounds: for a dot product, the sum of the products' magnitudes.
    bounds: Vec<f64>,
    /// A dot product's `ABS_BOUND`.
    abs_bound: f64,
    /// The precise scale of each element's block, for an operator that chooses scales.
    scales: Vec<f64>,
    /// Whether a node before this one may hand on more precise floats than it writes.
    follows_floats: bool,
}

impl Excuses {
    pub fn new(test: &Test, position: usize) -> Result<Self> {
        let (graph, main) = (&test.graph, test.graph.main());
        let (id, output) = (main.outputs[position], &main[main.outputs[position]]);
        let writer =
            main.computed_nodes().map(|(_, node)| node).find(|node| node.outputs.contains(&id));
        let Some(node) = writer.filter(|node| stands_alone(node.op)) else {
            return Ok(Self::default());
        };
        let follows_floats = follows_floats(graph, node);
        if !output.dtype.is_float() && output.dtype != DType::Bool {
            return Ok(Self::default());
        }
        let names = node.inputs.iter().map(|&id| &main[id].name);
        let operands = Session::new(exposing(graph, names)?, options())?.run(&test.inputs)?;
        let index = node.outputs.iter().position(|&other| other == id).unwrap_or(0);
        let precise = run_node(graph, node, &operands, Mode::Precise)?;
        let bounds = values(&run_node(graph, node, &operands, Mode::Bounds)?[index]);
        let scales = match (node.op, precise[index].values_and_scales()) {
            (Op::CastToBlockScaled, _) => values(&precise[1]),
            (Op::Cast | Op::Resize, Some((_, scales))) => values(&scales),
            _ => Vec::new(),
        };
        let precise = &precise[index];
        let broadcast = |tensor: &Tensor| {
            let values = tensor.to_f64().broadcast(precise.shape())?.iter().copied().collect();
            Some((values, Format::of(tensor.dtype())))
        };
        let described = test.compliance.as_ref().map(|rules| &rules["tensors"][&output.name]);
        let abs_bound = described.and_then(|rule| rule["dot_product_info"]["abs_bound"].as_f64());
        let per_scale = precise.len() / scales.len().max(1);
        Ok(Self {
            op: Some(node.op),
            format: Format::of(output.dtype),
            is_draft: graph.version() != Version::V1_0,
            is_boolean: output.dtype == DType::Bool,
            is_e4m3: output.dtype.block_values().unwrap_or(output.dtype) == DType::Fp8E4M3,
            operands: operands.iter().filter_map(broadcast).collect(),
            largest_input: operands
                .iter()
                .take(1)
                .flat_map(values)
                .fold(0.0, |max, x| x.abs().max(max)),
            precise: values(precise),
            bounds,
            abs_bound: abs_bound.unwrap_or(0.0),
            scales: scales
                .into_iter()
                .flat_map(|scale| std::iter::repeat_n(scale, per_scale))
                .collect(),
            follows_floats,
        })
    }

    /// Why the element at `offset` may be `absurd`, if it may.
    pub fn of(&self, offset: usize, absurd: f64) -> Option<&'static str> {
        let op = self.op?;
        if self.scales.get(offset).is_some_and(|scale| scale.is_nan()) {
            return Some("the precise scale of its block is a NaN");
        }
        let may_flush = |(values, format): &(Vec<f64>, Option<Format>)| {
            format.is_some_and(|f| f.may_flush(values[offset]))
        };
        let has_subnormal = self.operands.iter().any(may_flush);
        if let Some(scale) = self.scales.get(offset) {
            if self.format.is_some_and(|format| format.fraction_bits == 0) {
                return (absurd <= 2.0 * scale)
                    .then_some("the largest scale is twice the precise one");
            }
            // Near 448, two ulps are 64.
            let value = if op == Op::CastToBlockScaled {
                self.precise[offset]
            } else {
                self.precise[offset] / scale
            };
            return (absurd.is_nan() && value.abs() + 64.0 > 448.0 && self.is_e4m3)
                .then_some(E4M3_OVERFLOWS);
        }
        let Some(format) = self.format else {
            return match (has_subnormal, self.follows_floats) {
                _ if !self.is_boolean => None,
                _ if self.is_draft
                    && self
                        .operands
                        .iter()
                        .all(|(x, format)| format.is_some() && x[offset] == 0.0) =>
                {
                    Some("a comparison of zeros, whose signs may count in the draft")
                }
                (true, _) => Some("a Boolean that flushing can change"),
                (_, true) => Some("a Boolean that more precise operands can change"),
                _ => None,
            };
        };
        let is_at_an_end =
            |(values, _): &(Vec<f64>, _)| values[offset] == 0.0 || !values[offset].is_finite();
        let is_arithmetic = matches!(
            op,
            Op::Add | Op::Sub | Op::Mul | Op::Log | Op::Rsqrt | Op::Reciprocal | Op::Cast
        );
        if self.follows_floats && is_arithmetic && self.operands.iter().any(is_at_an_end) {
            return Some("an operand that overflowed or underflowed may have been handed on whole");
        }
        let precise = self.precise[offset];
        let (error, reason) = self.error_bound(op, format, offset)?;
        let may_overflow = precise.abs() + error > format.largest && self.is_e4m3;
        match op {
            Op::Cast if self.is_e4m3 && (448.0..480.0).contains(&precise) && absurd == 448.0 => {
                Some("a CAST to fp8e4m3 overflows to the nearest, but not towards zero")
            }
            Op::Pow if has_subnormal => Some("POW is undefined if its subnormal base is flushed"),
            Op::Mul if has_subnormal && precise.is_infinite() => {
                Some("a flushed subnormal times an infinity is a NaN")
            }
            _ if precise.is_nan() && op != Op::ReduceProduct => None,
            _ if !error.is_finite() => Some(reason),
            _ if absurd.is_nan() => may_overflow.then_some(E4M3_OVERFLOWS),
            _ => ((absurd - precise).abs() <= error)
                .then_some("the bound is finite, but wider than the type's range"),
        }
    }

    /// The error that the operator's rule allows, and how that can be unlimited.
    fn error_bound(&self, op: Op, format: Format, offset: usize) -> Option<(f64, &'static str)> {
        let (precise, bound, epsilon) =
            (self.precise[offset].abs(), self.bounds[offset], format.epsilon());
        let x = self.operands.first().map_or(0.0, |(values, _)| values[offset].abs());
        let half_the_bits = 2_f64.powi(-format.fraction_bits / 2);
        let unlimited = "the formula of EXP, POW or REDUCE_PRODUCT overflows fp64";
        Some(match op {
            Op::Exp | Op::Sigmoid | Op::Tanh | Op::Sin | Op::Cos if x.is_infinite() => return None,
            Op::Exp | Op::Sigmoid => {
                (precise.max(format.least_normal) * (3.0 + 2.0 * x) * epsilon, unlimited)
            }
            Op::Tanh => (4.0 * (3.0 + 2.0 * x) * epsilon, unlimited),
            Op::Sin | Op::Cos => (2.0 * (1.0 + x) * half_the_bits, unlimited),
            Op::Pow => (bound, unlimited),
            Op::ReduceProduct if precise.is_nan() && bound.is_nan() => return None,
            Op::ReduceProduct if bound > format.largest => {
                (f64::INFINITY, "a partial product may overflow")
            }
            Op::Resize => {
                (self.largest_input * (20.0 * epsilon).max(0.006), "RESIZE has an infinite input")
            }
            Op::Cast if self.is_e4m3 => (16.0, unlimited),
            _ if is_dot_product(op) => {
                let error = self.abs_bound * (bound * epsilon / 2.0).max(format.least_normal);
                let may_overflow = bound.is_nan() || bound + error > format.largest;
                let reason = "a dot product's sum of magnitudes is a NaN, or may overflow";
                (if may_overflow { f64::INFINITY } else { error }, reason)
            }
            _ => (0.0, unlimited),
        })
    }
}

fn is_dot_product(op: Op) -> bool {
    let name = op.name();
    ["CONV", "MATMUL", "FFT", "AVG_POOL", "REDUCE_SUM"].iter().any(|part| name.contains(part))
}

/// Whether a float that another node computes leads to this node.
fn follows_floats(graph: &Graph, node: &GraphNode) -> bool {
    let main = graph.main();
    main.computed_nodes().any(|(_, writer)| {
        let read = writer
            .outputs
            .iter()
            .find(|id| node.inputs.contains(id) && main[**id].variable.is_none());
        read.is_some_and(|&id| main[id].dtype.is_float() || follows_floats(graph, writer))
    })
}
