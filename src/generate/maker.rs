//! Helpers for the recipes: the operands' types from the operator's tables, and shapes and data
//! that suit the test's purpose.

use std::ops::RangeBounds;

use super::purpose::Purpose;
use super::request::NodeRequest;
use super::rng::Random;
use super::test_node::{Binding, Input, Output, TestNode};
use super::values::{Domain, Scalar, list, specials, tensor};
use crate::ops::spec::{Argument, ArgumentType};
use crate::ops::{Attributes, Level, NanMode};
use crate::tensor::{BLOCK_SIZE, DType, Tensor};

/// The sizes for each variant of [`Purpose::Tail`].
const TAILS: [&[usize]; 3] = [&[17, 19, 23, 31], &[65, 67, 71, 79], &[32, 64]];

/// A node that a recipe is making. Operands are added in the order of the operator's arguments.
pub(super) struct NodeMaker<'a> {
    request: &'a NodeRequest,
    pub rng: &'a mut Random,
    pub node: TestNode,
    /// The position of the next operand's argument.
    argument: usize,
    /// The number from which [`cycle`](Self::cycle) takes its choices, as mixed-radix digits.
    turn: usize,
    /// The zero point of a layer's activations.
    pub layer_zero_point: i64,
}

impl std::ops::Deref for NodeMaker<'_> {
    type Target = NodeRequest;

    fn deref(&self) -> &NodeRequest {
        self.request
    }
}

impl<'a> NodeMaker<'a> {
    pub fn new(request: &'a NodeRequest, rng: &'a mut Random) -> Self {
        let tries_every_choice = matches!(
            request.purpose,
            Purpose::Least | Purpose::Plain | Purpose::Special | Purpose::Layer
        );
        let turn = if tries_every_choice { request.variant } else { rng.below(1 << 16) };
        let mut attributes = Attributes::new();
        attributes.acc_type = request.named("acc_type");
        let node = TestNode {
            op: request.op,
            version: request.version,
            attributes,
            inputs: Vec::new(),
            outputs: Vec::new(),
            blocks: Vec::new(),
            copies: 1,
        };
        // Symmetric, after a ReLU, or any.
        let layer_zero_point = match (request.purpose, request.variant % 3) {
            (Purpose::Layer, 1) => -128,
            (Purpose::Layer, 2) => rng.int(-40..=40),
            _ => 0,
        };
        Self { request, rng, node, argument: 0, turn, layer_zero_point }
    }

    /// The node, with the outputs that follow from its operands unless the recipe gave it some.
    pub fn finish(mut self) -> TestNode {
        if self.node.outputs.is_empty() {
            self.add_outputs();
        }
        self.node.derive_shapes();
        self.node
    }

    /// One of `choices`. Successive variants go through every combination of a recipe's calls: two
    /// calls with 2 and 3 choices are covered by 6 variants.
    pub fn cycle<T: Clone>(&mut self, choices: &[T]) -> T {
        let choice = choices[self.turn % choices.len()].clone();
        self.turn /= choices.len();
        choice
    }

    pub fn choose_nan_mode(&mut self) {
        self.node.attributes.nan_mode = self.cycle(&[NanMode::Propagate, NanMode::Ignore]);
    }

    pub fn is_special(&self) -> bool {
        self.purpose == Purpose::Special || self.purpose == Purpose::Folded && self.variant == 1
    }

    /// The level's limit or, for a test that breaks it, one more. `None` for any other purpose.
    pub fn limit(&self, most: usize) -> Option<usize> {
        matches!(self.purpose, Purpose::Limit | Purpose::Beyond)
            .then_some(most + usize::from(self.purpose == Purpose::Beyond))
    }

    /// A size for an axis that the first operand does not have.
    pub fn size(&mut self) -> usize {
        match self.purpose {
            Purpose::Least | Purpose::Limit | Purpose::Beyond => 1,
            Purpose::Tail => self.rng.pick(TAILS[self.variant]),
            Purpose::Layer => self.rng.pick(&[8, 16, 32]),
            _ => self.rng.size(2..=6),
        }
    }

    /// The first operand's shape: the given one if its rank suits, else `chosen`.
    pub fn given_or(
        &self,
        ranks: impl RangeBounds<usize>,
        mut chosen: Vec<usize>,
    ) -> Option<Vec<usize>> {
        if let Some(shape) = &self.shape {
            let is_whole = shape.last().unwrap_or(&1).is_multiple_of(self.unit());
            return (ranks.contains(&shape.len()) && is_whole).then(|| shape.clone());
        }
        if chosen.is_empty() && self.unit() > 1 {
            chosen.push(1);
        }
        chosen.last_mut().into_iter().for_each(|last| *last = last.next_multiple_of(self.unit()));
        Some(chosen)
    }

    /// The first operand's shape, for an operator that takes any rank from `least` up.
    pub fn any_shape(&mut self, least: usize) -> Option<Vec<usize>> {
        let is_special = self.is_special();
        let unit = self.unit();
        let rng = &mut *self.rng;
        let small = |rng: &mut Random, rank, most| {
            (0..rank).map(|_| rng.size(2..=most)).collect::<Vec<_>>()
        };
        let chosen = match self.request.purpose {
            _ if is_special => vec![3, 120],
            Purpose::Least => vec![1; least],
            Purpose::Layer => self.request.activation(),
            // One element past a whole number of vectors, in a row and in all.
            Purpose::Tail if self.request.variant == 1 => vec![17, rng.pick(&[257, 321])],
            Purpose::Tail => {
                [small(rng, 2, 4), vec![rng.pick(TAILS[self.request.variant])]].concat()
            }
            Purpose::Large => {
                vec![rng.size(3..=4) * 2 - 1, 13_400 / 101_usize.next_multiple_of(unit) + 1, 101]
            }
            Purpose::Long => vec![2, rng.size(65_600..=65_700)],
            Purpose::Deep => small(rng, Level::EightK.max().rank, 3),
            _ => {
                let rank = rng.size(2..=5);
                let mut shape = small(rng, rank, 9 - rank);
                if self.request.purpose == Purpose::Plain && rank > 2 && rng.one_in(3) {
                    shape[rng.below(rank)] = 1;
                }
                shape
            }
        };
        self.given_or(least.., chosen)
    }

    /// The argument that the next operand is for.
    pub fn next_argument(&self) -> Option<&'static Argument> {
        self.op.operator().inputs.get(self.argument)
    }

    /// The type of the next operand.
    pub fn dtype(&self) -> DType {
        let named = self.next_argument().and_then(|argument| self.type_of(argument));
        named.or(self.types.first().copied().flatten()).unwrap_or(DType::Int32)
    }

    /// Adds the next operand. For the first, the request's own data replaces `data`, if it has any.
    /// If the operator takes scales for this operand, they are added too.
    pub fn push(&mut self, data: Tensor) {
        let argument = self.next_argument();
        let is_first = self.node.inputs.is_empty();
        let data = self.data.clone().filter(|_| is_first).unwrap_or(data);
        let binding = match self.request.purpose {
            _ if data.dtype() == DType::Shape => Binding::Constant,
            Purpose::Dynamic => Binding::Input,
            Purpose::Folded => Binding::Constant,
            _ if argument.is_some_and(|argument| argument.is_constant) => Binding::Constant,
            Purpose::Least => Binding::Input,
            Purpose::Splat if !is_first => Binding::Constant,
            Purpose::Layer | Purpose::Unknown if !is_first && self.op.kind().has_window() => {
                Binding::Constant
            }
            Purpose::Unknown => Binding::Input,
            _ if is_first || self.rng.one_in(2) => Binding::Input,
            _ => Binding::Constant,
        };
        let mut scale_shape = data.shape().to_vec();
        self.node.inputs.push(Input::new(data, binding));

        let is_pair = argument.is_some_and(|a| a.dtype == ArgumentType::ValuesAndScales);
        self.argument += usize::from(is_pair || argument.is_some_and(|a| !a.is_list));
        let precedes_scales =
            self.next_argument().is_some_and(|a| a.dtype == ArgumentType::Named("scale_t"));
        if let Some(dtype) = self.named("scale_t").filter(|_| is_pair || precedes_scales) {
            scale_shape.last_mut().into_iter().for_each(|last| *last /= BLOCK_SIZE);
            let scales = self.ordinary(dtype, &scale_shape, &Domain::ANY);
            self.node.inputs.push(Input::new(scales, binding));
            self.argument += usize::from(precedes_scales);
        }
    }

    pub fn ordinary(&mut self, dtype: DType, shape: &[usize], domain: &Domain) -> Tensor {
        let is_later = !self.node.inputs.is_empty();
        // `push` would put this in the place of whatever is drawn.
        if let Some(given) = self.data.as_ref().filter(|data| !is_later && data.shape() == shape) {
            return given.clone();
        }
        let repeated = match (self.purpose, self.variant) {
            (Purpose::Folded, 2) => vec![self.rng.number(dtype, domain)],
            // Only random graphs have this variant, since they can drop a node that breaks a rule.
            (Purpose::Folded, 3) => vec![self.rng.pick(&specials(dtype, domain))],
            (Purpose::Splat, variant) if is_later => {
                let period = if variant % 2 == 0 { 1 } else { *shape.last().unwrap_or(&1) };
                (0..period).map(|_| self.rng.number(dtype, domain)).collect()
            }
            _ => return tensor(dtype, shape, &mut |_| self.rng.number(dtype, domain)),
        };
        tensor(dtype, shape, &mut |i| repeated[i % repeated.len()])
    }

    /// Elements that suit the purpose.
    pub fn elements(&mut self, dtype: DType, shape: &[usize], domain: &Domain) -> Tensor {
        if self.is_special() {
            self.rng.palettes(dtype, shape, domain)
        } else {
            self.ordinary(dtype, shape, domain)
        }
    }

    /// Adds the next operand, with elements that suit the purpose.
    pub fn operand(&mut self, shape: &[usize], domain: &Domain) {
        let data = self.elements(self.dtype(), shape, domain);
        self.push(data);
    }

    /// Adds the next operand, of rank 1.
    pub fn entries(&mut self, entries: &[i64]) {
        self.push(list(self.dtype(), entries));
    }

    /// Sets a list such as `stride`, which is an attribute of some operators and an operand of
    /// others.
    pub fn geometry(&mut self, name: &str, entries: &[i64]) {
        if self.next_argument().is_some() {
            self.entries(entries);
        } else {
            self.node.set(name, entries);
        }
    }

    /// Adds a zero point. It is 0 except for int8, where special tests put it at an end of the
    /// range. A layer's weights are symmetric, as those of nearly every real network are.
    pub fn zero_point(&mut self) {
        let is_of_weights =
            self.op.kind().multiplies() && self.argument + 1 == self.op.operator().inputs.len();
        let is_of_activations =
            !is_of_weights || !self.op.kind().has_window() && self.variant % 2 == 1;
        let value = match self.dtype() {
            DType::Int8 if self.purpose == Purpose::Layer && is_of_activations => {
                self.layer_zero_point
            }
            DType::Int8 if self.purpose == Purpose::Layer => 0,
            DType::Int8 if self.is_special() => self.rng.pick(&[-128, 127]),
            DType::Int8 if self.purpose == Purpose::Sum => self.rng.int(-40..=-1),
            DType::Int8 => self.rng.int(-100..=100),
            _ => 0,
        };
        self.push(tensor(self.dtype(), &[1], &mut |_| Scalar::Int(value)));
    }

    fn add_outputs(&mut self) {
        for argument in self.op.operator().outputs {
            let is_pair = argument.dtype == ArgumentType::ValuesAndScales;
            let types = [self.type_of(argument), self.named("scale_t").filter(|_| is_pair)];
            self.node.outputs.extend(types.into_iter().flatten().map(|t| Output::new(t, &[])));
        }
        let has_scales = self.named("scale_t").is_some();
        if self.op.operator().type_names.contains(&"scale_t") {
            self.node.attributes.block_size = if has_scales { BLOCK_SIZE as u32 } else { 1 };
        }
    }
}

/// Sizes as the entries of a shape or an attribute.
pub(super) fn signed(sizes: &[usize]) -> Vec<i64> {
    sizes.iter().map(|&size| size as i64).collect()
}
