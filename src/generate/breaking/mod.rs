//! For each rule, a node that breaks it and, as far as can be, no other.
//!
//! The start is the operator's least valid node. One change is made to it, and the shapes of the
//! outputs follow that change. Where the change depends on the operator, a few are tried in turn.

mod attributes;
mod control;
pub(super) mod custom;
mod data;
mod signature;

use super::aim::Aim;
use super::dice::Dice;
use super::maker::Order;
use super::sketch::{Loaded, Sketch};
use super::values::{Number, tensor};
use crate::exec::{Options, Reference};
use crate::ops::spec::{Kind, Rule, RuleKind};
use crate::ops::{Level, Op};
use crate::tensor::DType;

/// The most changes that are tried for one rule and one combination of types.
const ATTEMPTS: usize = 17;

/// A graph that breaks `rule` with the types of `order`, if there is one.
pub(super) fn broken(order: &Order, rule: Rule, dice: &mut Dice) -> Option<Loaded> {
    let sketch = least(order, dice)?;
    (0..ATTEMPTS).find_map(|attempt| {
        let mut breaker = Breaker { order, dice, sketch: sketch.clone(), attempt };
        let name = rule.name;
        let families =
            [custom::change, control::change, signature::change, attributes::change, data::change];
        families.into_iter().find_map(|change| change(&mut breaker, name))?;
        let is_declared = name == "output_shape" || matches!(order.op.kind(), Kind::Variable(_));
        if !is_declared {
            breaker.sketch.derive_shapes();
        }
        breaker.sketch.load().ok().filter(|loaded| breaks(loaded, order.op, rule))
    })
}

/// The least node that has two axes to differ in, if the operator's rank is free.
pub(super) fn least(order: &Order, dice: &mut Dice) -> Option<Sketch> {
    let matrix = Order { shape: Some(vec![1, order.unit()]), ..order.clone() };
    matrix.make(dice).or_else(|| order.make(dice))
}

fn breaks(loaded: &Loaded, op: Op, rule: Rule) -> bool {
    let mut outcome = loaded.graph.clone().validate(Level::EightK).map(drop);
    if outcome.is_ok() && rule.kind == RuleKind::Require {
        outcome = loaded.run(&Options::default().with_executor(Reference::new())).map(drop);
    }
    outcome.is_err_and(|error| error.fault().is_some_and(|f| f.rule == op.rule_name(rule.name)))
}

/// A valid node, and the means to change it. Each change gives `None` if it does not apply.
struct Breaker<'a> {
    order: &'a Order,
    dice: &'a mut Dice,
    sketch: Sketch,
    attempt: usize,
}

impl Breaker<'_> {
    /// The choice of this attempt.
    fn choose<T: Clone>(&self, choices: &[T]) -> Option<T> {
        choices.get(self.attempt).cloned()
    }

    /// For a change that has no alternatives.
    fn once(&self) -> Option<()> {
        self.choose(&[()])
    }

    fn shape(&self, input: usize) -> Option<Vec<usize>> {
        Some(self.sketch.inputs.get(input)?.data.shape().to_vec())
    }

    /// Starts again from a first operand of this shape.
    fn remake(&mut self, shape: Vec<usize>) -> Option<()> {
        self.sketch = Order { shape: Some(shape), ..self.order.clone() }.make(self.dice)?;
        Some(())
    }

    /// Starts again from a node that is just past one of the level's limits.
    fn go_beyond(&mut self) -> Option<()> {
        let variant = self.choose(&[0, 1, 2])?;
        self.sketch = Order { aim: Aim::Beyond, variant, ..self.order.clone() }.make(self.dice)?;
        Some(())
    }

    /// Gives an input another shape, and every element one value.
    fn fill(&mut self, input: usize, shape: &[usize], value: Number) -> Option<()> {
        let input = self.sketch.inputs.get_mut(input)?;
        let dtype = input.data.dtype();
        if dtype.block_values().is_some() && !shape.last()?.is_multiple_of(self.order.unit()) {
            return None;
        }
        input.replace(tensor(dtype, shape, &mut |_| value));
        Some(())
    }

    /// Gives every element of an input one value.
    fn set_all(&mut self, input: usize, value: Number) -> Option<()> {
        self.fill(input, &self.shape(input)?, value)
    }

    /// Changes the shape of an input, and that of its scales if they are the next one.
    fn reshape(
        &mut self,
        input: usize,
        change: &dyn Fn(&mut Vec<usize>) -> Option<()>,
    ) -> Option<()> {
        let next = self.sketch.inputs.get(input + 1);
        let has_scales = next.is_some_and(|next| next.data.dtype() == DType::Fp8UE8M0);
        (input..=input + usize::from(has_scales)).try_for_each(|input| {
            let mut shape = self.shape(input)?;
            change(&mut shape)?;
            let value = self.sketch.inputs[input].data.to_vec().first().copied();
            self.fill(input, &shape, Number::Float(value.unwrap_or(1.0)))
        })
    }

    /// Multiplies the size of one axis of an input.
    fn stretch(&mut self, input: usize, axis: usize, factor: usize) -> Option<()> {
        self.reshape(input, &|shape| shape.get_mut(axis).map(|size| *size *= factor))
    }

    /// Replaces the first entries of a list, be it an operand or an attribute.
    fn start_with(&mut self, name: &str, first: &[i64]) -> Option<()> {
        let mut entries = self.sketch.get(name)?;
        entries.get_mut(..first.len())?.copy_from_slice(first);
        self.sketch.set(name, &entries)
    }
}
