//! A node as a fault sees it, and short ways to compute it wrongly.

use std::cell::RefCell;
use std::ops::Deref;

use tosa_oracle::{
    Attributes, Block, Cpu, DType, GraphBuilder, GraphNode, Op, Options, Run, Session, Tensor,
    ValueId,
};

use crate::planted::{bind, read, write};

/// A node, with what its graph declares.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub block: &'a Block,
    pub position: usize,
}

impl Deref for Place<'_> {
    type Target = GraphNode;

    fn deref(&self) -> &GraphNode {
        &self.block.nodes[self.position]
    }
}

impl<'a> Place<'a> {
    /// The type of the first input.
    pub fn dtype(&self) -> DType {
        self.block[self.inputs[0]].dtype
    }

    pub fn is_float(&self) -> bool {
        self.dtype().is_float()
    }

    pub fn out_type(&self) -> DType {
        self.block[self.outputs[0]].dtype
    }

    pub fn shape(&self, input: usize) -> &'a [usize] {
        self.block[self.inputs[input]].shape.as_static().unwrap_or(&[])
    }

    /// An input's sizes, or zeros if its rank is not `N`.
    pub fn dims<const N: usize>(&self, input: usize) -> [usize; N] {
        <[usize; N]>::try_from(self.shape(input)).unwrap_or([0; N])
    }

    pub fn out_shape(&self) -> &'a [usize] {
        self.block[self.outputs[0]].shape.as_static().unwrap_or(&[])
    }

    /// The output's innermost size.
    pub fn channels(&self) -> usize {
        *self.out_shape().last().unwrap_or(&1)
    }

    pub fn axis(&self) -> usize {
        self.attributes.axis as usize
    }

    pub fn writer(&self, id: ValueId) -> Option<Self> {
        let position = self.block.nodes[..self.position]
            .iter()
            .rposition(|node| node.outputs.contains(&id))?;
        Some(Self { position, ..*self })
    }

    /// Whether `op` writes the first input.
    pub fn follows(&self, op: Op) -> bool {
        self.writer(self.inputs[0]).is_some_and(|writer| writer.op == op)
    }

    pub fn is_constant(&self, input: usize) -> bool {
        self.writer(self.inputs[input])
            .is_some_and(|writer| matches!(writer.op, Op::Const | Op::ConstShape))
    }

    /// Whether a compiler can fold the node.
    pub fn is_folded(&self) -> bool {
        (0..self.inputs.len()).all(|input| self.is_constant(input))
    }
}

/// A node that is being run.
pub struct Site<'a, 'run> {
    pub place: Place<'a>,
    /// Every tensor of the block so far.
    pub values: &'a [Option<Tensor>],
    pub right: &'a [Tensor],
    pub run: &'a RefCell<Run<'run>>,
}

impl<'a> Deref for Site<'a, '_> {
    type Target = Place<'a>;

    fn deref(&self) -> &Place<'a> {
        &self.place
    }
}

impl Site<'_, '_> {
    pub fn operands(&self) -> Vec<Tensor> {
        read(self.values, &self.inputs)
    }

    pub fn operand(&self, input: usize) -> Tensor {
        self.operands().swap_remove(input)
    }

    /// An input's elements. `f64` holds every value of TOSA 1.0.
    pub fn elements(&self, input: usize) -> Vec<f64> {
        numbers(&self.operand(input))
    }

    /// The node that writes the first input. It has no `right` outputs.
    pub fn previous(&self) -> Option<Self> {
        self.source(0)
    }

    /// [`previous`](Self::previous) for any input.
    pub fn source(&self, input: usize) -> Option<Self> {
        Some(Self { place: self.writer(self.inputs[input])?, right: &[], ..*self })
    }

    /// The output, with other attributes or operands.
    pub fn with(&self, change: impl FnOnce(&mut Attributes, &mut Vec<Tensor>)) -> Option<Tensor> {
        let (mut attributes, mut operands) = (self.attributes.clone(), self.operands());
        change(&mut attributes, &mut operands);
        let out_types: Vec<_> = self.outputs.iter().map(|&id| self.block[id].dtype).collect();
        eval(self.op, attributes, &operands, &out_types)
    }

    pub fn with_attributes(&self, change: impl FnOnce(&mut Attributes)) -> Option<Tensor> {
        self.with(|attributes, _| change(attributes))
    }

    /// The output, with each element of one input changed by `f` of its offset and value.
    pub fn with_input(&self, input: usize, f: impl Fn(usize, f64) -> f64) -> Option<Tensor> {
        let changed = edited(&self.operand(input), f);
        self.with(|_, operands| operands[input] = changed)
    }

    /// The right output, with each element changed by `f` of its offset and value.
    pub fn edit(&self, f: impl Fn(usize, f64) -> f64) -> Option<Tensor> {
        Some(edited(&self.right[0], f))
    }

    /// An output with `f` of each offset.
    pub fn each(&self, f: impl Fn(usize) -> f64) -> Option<Tensor> {
        self.edit(|offset, _| f(offset))
    }

    pub fn broadcast(&self, input: usize) -> Option<Vec<f64>> {
        Some(self.operand(input).to_f64().broadcast(self.out_shape())?.iter().copied().collect())
    }

    pub fn unary(&self, f: impl Fn(f64) -> f64) -> Option<Tensor> {
        let x = self.elements(0);
        self.each(|i| f(x[i]))
    }

    pub fn binary(&self, f: impl Fn(f64, f64) -> f64) -> Option<Tensor> {
        let (a, b) = (self.broadcast(0)?, self.broadcast(1)?);
        self.each(|i| f(a[i], b[i]))
    }

    /// [`binary`](Self::binary) for integers. The result keeps its low bits.
    pub fn integers(&self, f: impl Fn(i64, i64) -> i64) -> Option<Tensor> {
        self.binary(|a, b| wrap(f(a as i64, b as i64), self.out_type().bits()) as f64)
    }

    /// An output with `f` of each line along the `axis` attribute.
    pub fn lines(&self, f: impl Fn(&[f64]) -> f64) -> Option<Tensor> {
        let input = self.operand(0).to_f64();
        let lines = input.lanes(ndarray::Axis(self.axis())).into_iter();
        let results: Vec<f64> = lines.map(|line| f(&line.to_vec())).collect();
        self.each(|i| results[i])
    }

    /// The outputs of the block of this name.
    pub fn call(&self, name: &str, inputs: &[Tensor]) -> Option<Vec<Tensor>> {
        let mut run = self.run.borrow_mut();
        let graph = run.program().graph();
        let position = graph.block_position(name)?;
        let block = &graph.blocks()[position];
        let mut values = bind(block, inputs);
        for (node_position, node) in block.computed_nodes() {
            let operands = read(&values, &node.inputs);
            let outputs = run.eval(position, node_position, &operands.iter().collect::<Vec<_>>());
            write(&mut values, &node.outputs, outputs.ok()?);
        }
        Some(read(&values, &block.outputs))
    }
}

/// The first output of one operator, if these operands are valid for it.
pub fn eval(
    op: Op,
    attributes: Attributes,
    operands: &[Tensor],
    out_types: &[DType],
) -> Option<Tensor> {
    let mut builder = GraphBuilder::new();
    let inputs: Vec<_> = operands
        .iter()
        .enumerate()
        .map(|(i, x)| builder.constant(format!("x{i}"), x.clone()))
        .collect();
    let outputs: Vec<_> = (out_types.iter().enumerate())
        .map(|(i, &dtype)| builder.tensor(format!("y{i}"), dtype, tosa_oracle::Shape::Unranked))
        .collect();
    builder.node(op, attributes, &inputs, &outputs);
    builder.output(outputs[0]);
    let options = Options::default().with_executor(Cpu::new(1));
    Session::new(builder.build().ok()?, options).ok()?.run(&[]).ok()?.pop()
}

pub fn numbers(tensor: &Tensor) -> Vec<f64> {
    tensor.to_f64().into_iter().collect()
}

/// A tensor of these values: floats are rounded, and integers keep their low bits.
pub fn tensor(dtype: DType, shape: &[usize], values: &[f64]) -> Tensor {
    let narrow = |&x: &f64| {
        if dtype == DType::Bool { i64::from(x != 0.0) } else { wrap(x as i64, dtype.bits()) }
    };
    let made = match dtype.is_float() {
        true => Tensor::from_f64(dtype, shape, values),
        false => Tensor::from_i64(dtype, shape, &values.iter().map(narrow).collect::<Vec<_>>()),
    };
    made.expect("there is a value for each element")
}

pub fn edited(original: &Tensor, f: impl Fn(usize, f64) -> f64) -> Tensor {
    let values: Vec<f64> =
        numbers(original).into_iter().enumerate().map(|(i, x)| f(i, x)).collect();
    tensor(original.dtype(), original.shape(), &values)
}

/// The low bits of an integer, sign-extended.
pub fn wrap(value: i64, bits: u32) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

/// The nearest value of a floating-point type.
pub fn round_to(dtype: DType, x: f64) -> f64 {
    numbers(&tensor(dtype, &[], &[x]))[0]
}

/// The least and the greatest value of an integer type.
pub fn limits(dtype: DType) -> (f64, f64) {
    let half = (1_u64 << (dtype.bits() - 1)) as f64;
    (-half, half - 1.0)
}

pub fn saturate(dtype: DType, x: f64) -> f64 {
    x.clamp(limits(dtype).0, limits(dtype).1)
}
