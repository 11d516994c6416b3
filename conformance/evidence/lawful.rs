//! Implementations that differ from the reference only as the specification allows.

use std::sync::Arc;

use ndarray::Axis;
use tosa_oracle::{
    DType, Executor, Graph, GraphNode, Mode, Op, Plan, Program, Result, Run, Tensor, Version,
};

use crate::floats::{Format, changed};
use crate::suites::{Chance, run_node, stands_alone};

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Liberty {
    /// A node works on fp32 values, and hands on its result in fp32.
    Fp32Intermediates,
    /// The same in fp64.
    Fp64Intermediates,
    /// A node flushes the subnormals of its operands.
    FlushedOperands,
    /// A node's subnormal results are written as zeros.
    FlushedResults,
    /// A result is rounded towards zero wherever its rule allows a whole ulp, as a CAST's does.
    TowardsZero,
    /// An ADD or a SUB reads a product that was not rounded.
    FusedMultiplyAdd,
    /// The terms of a sum are taken in a random order.
    OtherOrder,
    /// In the draft, a comparison takes -0 to be less than +0.
    OrderedZeros,
}

use Liberty::*;

pub const LIBERTIES: [Liberty; 8] = [
    Fp32Intermediates,
    Fp64Intermediates,
    FlushedOperands,
    FlushedResults,
    TowardsZero,
    FusedMultiplyAdd,
    OtherOrder,
    OrderedZeros,
];

#[derive(Clone, Debug, Hash)]
pub struct Lawful {
    pub liberties: Vec<Liberty>,
    /// Each node takes each liberty with one chance in this many.
    pub one_in: usize,
    pub seed: usize,
}

/// A tensor as it would be written, and as it may be handed on.
#[derive(Clone)]
struct Slot {
    written: Tensor,
    wide: Option<Tensor>,
    /// For the result of a MUL, the exact product.
    product: Option<Tensor>,
}

impl From<Tensor> for Slot {
    fn from(written: Tensor) -> Self {
        Self { written, wide: None, product: None }
    }
}

impl Executor for Lawful {
    fn name(&self) -> &str {
        "lawful"
    }

    fn prepare(&self, _: &Arc<Program>) -> Result<Box<dyn Plan>> {
        Ok(Box::new(self.clone()))
    }
}

impl Plan for Lawful {
    fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
        let (graph, mut chance) = (run.program().graph(), Chance::new(self));
        let main = graph.main();
        let mut slots: Vec<Option<Slot>> =
            main.values.iter().map(|v| v.data.clone().map(Slot::from)).collect();
        for (id, input) in main.inputs.iter().zip(inputs) {
            slots[id.index()] = Some(input.clone().into());
        }
        for (position, node) in main.computed_nodes() {
            let taken = self.liberties.iter().copied().filter(|_| chance.one_in(self.one_in));
            let step = Step { graph, node, taken: taken.collect() };
            let operands: Vec<Slot> =
                node.inputs.iter().filter_map(|id| slots[id.index()].clone()).collect();
            let results = match step.more_precisely(&operands) {
                Some(results) => results,
                None => {
                    let mut operands = step.read(operands.into_iter().map(|slot| slot.written));
                    step.reorder(&mut operands, &mut chance);
                    let results = run.eval(0, position, &operands.iter().collect::<Vec<_>>())?;
                    results.into_iter().map(Slot::from).collect()
                }
            };
            for (id, mut slot) in node.outputs.iter().zip(results) {
                if step.takes(FlushedResults) {
                    slot.written = flushed(slot.written, main[*id].dtype);
                }
                slots[id.index()] = Some(slot);
            }
        }
        Ok(main.outputs.iter().filter_map(|id| Some(slots[id.index()].clone()?.written)).collect())
    }
}

/// A node, and the liberties that it takes.
struct Step<'a> {
    graph: &'a Graph,
    node: &'a GraphNode,
    taken: Vec<Liberty>,
}

impl Step<'_> {
    fn takes(&self, liberty: Liberty) -> bool {
        self.taken.contains(&liberty)
    }

    fn read(&self, operands: impl Iterator<Item = Tensor>) -> Vec<Tensor> {
        let types = self.node.inputs.iter().map(|&id| self.graph.main()[id].dtype);
        let read = |(tensor, dtype)| {
            if self.takes(FlushedOperands) { flushed(tensor, dtype) } else { tensor }
        };
        operands.zip(types).map(read).collect()
    }

    fn truncates(&self, dtype: DType) -> bool {
        let allows_an_ulp = match self.node.op {
            Op::Cast => Format::of(self.graph.main()[self.node.inputs[0]].dtype).is_some(),
            Op::Add | Op::Sub | Op::Mul => {
                dtype == DType::Bf16 && self.graph.version() != Version::V1_0
            }
            op => matches!(
                op,
                Op::Reciprocal | Op::Rsqrt | Op::Erf | Op::Exp | Op::Log | Op::Tanh | Op::Sigmoid
            ),
        };
        allows_an_ulp && self.takes(TowardsZero)
    }

    /// The results if the node takes a liberty that needs more than its own types' arithmetic.
    fn more_precisely(&self, slots: &[Slot]) -> Option<Vec<Slot>> {
        let (main, op) = (self.graph.main(), self.node.op);
        let types: Vec<DType> = self.node.outputs.iter().map(|&id| main[id].dtype).collect();
        let is_wide = self.takes(Fp32Intermediates) || self.takes(Fp64Intermediates);
        let fuses = self.takes(FusedMultiplyAdd) && matches!(op, Op::Add | Op::Sub | Op::Mul);
        let compares = matches!(op, Op::Equal | Op::Greater | Op::GreaterEqual | Op::ArgMax);
        let orders_zeros =
            self.takes(OrderedZeros) && compares && self.graph.version() != Version::V1_0;
        // Blocks that are only moved must keep their scales, which rounding would choose anew.
        let keeps_scales =
            types.iter().any(|dtype| dtype.block_values().is_some() && op != Op::Cast)
                || types.contains(&DType::Fp8UE8M0);
        if !stands_alone(op)
            || keeps_scales
            || !(is_wide || fuses || orders_zeros || self.truncates(*types.first()?))
        {
            return None;
        }
        let fused = slots.iter().position(|slot| slot.product.is_some() && fuses && op != Op::Mul);
        let operand = |(i, slot): (usize, &Slot)| {
            let product = slot.product.clone().filter(|_| fused == Some(i));
            product.or(slot.wide.clone().filter(|_| is_wide)).unwrap_or(slot.written.clone())
        };
        let mut operands = self.read(slots.iter().enumerate().map(operand));
        for tensor in operands.iter_mut().filter(|tensor| orders_zeros && tensor.dtype().is_float())
        {
            *tensor = changed(tensor, DType::Fp64, |x| {
                if x == 0.0 && x.is_sign_negative() { x.next_down() } else { x }
            });
        }
        let results = run_node(self.graph, self.node, &operands, Mode::Precise).ok()?;
        Some(
            results
                .into_iter()
                .zip(types)
                .map(|(precise, dtype)| self.round(precise, dtype))
                .collect(),
        )
    }

    fn round(&self, precise: Tensor, dtype: DType) -> Slot {
        if !dtype.is_float() {
            return precise.into();
        }
        if let Some(format) = Format::of(dtype).filter(|_| self.truncates(dtype)) {
            return changed(&precise, dtype, |x| format.truncate(x)).into();
        }
        let written = changed(&precise, dtype, |x| x);
        let wide = if self.takes(Fp64Intermediates) {
            Some(precise.clone())
        } else if self.takes(Fp32Intermediates) && dtype.block_values().is_none() {
            // Where rounding twice would break the rule, the node hands on what it writes.
            let single = changed(&precise, DType::Fp64, |x| f64::from(x as f32));
            Some(single).filter(|single| changed(single, dtype, |x| x) == written)
        } else {
            None
        };
        Slot { written, wide, product: (self.node.op == Op::Mul).then_some(precise) }
    }

    /// Shuffles the terms of a sum along the innermost axis that it runs over.
    fn reorder(&self, operands: &mut [Tensor], chance: &mut Chance) {
        let last = |i: usize| operands[i].shape().len() - 1;
        let axes = match self.node.op {
            _ if !self.takes(OtherOrder) => return,
            Op::ReduceSum => vec![self.node.attributes.axis as usize],
            Op::MatMul => vec![last(0), last(1) - 1],
            Op::MatMulT | Op::Conv2d | Op::Conv3d | Op::TransposeConv2d => vec![last(0), last(1)],
            _ => return,
        };
        if operands[..axes.len()].iter().any(|tensor| Format::of(tensor.dtype()).is_none()) {
            return;
        }
        let mut order: Vec<usize> = (0..operands[0].shape()[axes[0]]).collect();
        (1..order.len()).for_each(|i| order.swap(i, chance.below(i + 1)));
        for (tensor, axis) in operands.iter_mut().zip(axes) {
            let values: Vec<f64> = tensor.to_f64().select(Axis(axis), &order).into_iter().collect();
            *tensor =
                Tensor::from_f64(tensor.dtype(), tensor.shape(), &values).expect("it is a float");
        }
    }
}

/// `tensor` with zeros for what are subnormals in the type that the graph declares for it.
fn flushed(tensor: Tensor, declared: DType) -> Tensor {
    match Format::of(declared) {
        Some(format) => {
            changed(&tensor, tensor.dtype(), |x| if format.may_flush(x) { x * 0.0 } else { x })
        }
        None => tensor,
    }
}
