//! What recipes share: the operands' types from the operator's tables, and shapes and data that
//! suit the aim.

use std::ops::RangeBounds;

use super::aim::Aim;
use super::dice::Dice;
use super::recipes;
use super::sketch::{Binding, Input, Output, Sketch};
use super::values::{Domain, Number, list, tensor};
use crate::ops::spec::types::Combination;
use crate::ops::spec::{Argument, ArgumentType, Kind};
use crate::ops::{Attributes, Level, NanMode, Op, Version};
use crate::tensor::{BLOCK_SIZE, DType, Tensor};

/// The sizes for each variant of [`Aim::Tail`].
const TAILS: [&[usize]; 3] = [&[17, 19, 23, 31], &[65, 67, 71, 79], &[32, 64]];

/// The node to make.
#[derive(Clone, Debug)]
pub(super) struct Order {
    pub op: Op,
    /// For CUSTOM, the built-in operator.
    pub custom: &'static str,
    /// For CUSTOM, the one type of its data.
    pub types: Combination,
    pub version: Version,
    pub aim: Aim,
    pub variant: usize,
    /// The first operand's shape, if it is not for the recipe to choose.
    pub shape: Option<Vec<usize>>,
    /// Likewise its elements.
    pub data: Option<Tensor>,
}

impl Order {
    pub fn new(op: Op, types: &Combination, version: Version, aim: Aim, variant: usize) -> Self {
        Self {
            op,
            custom: "",
            types: types.clone(),
            version,
            aim,
            variant,
            shape: None,
            data: None,
        }
    }

    /// The node, or `None` if the operator cannot take the first operand. Nothing has been run:
    /// the data may yet break a rule.
    pub fn make(&self, dice: &mut Dice) -> Option<Sketch> {
        let goes_through = matches!(self.aim, Aim::Least | Aim::Plain | Aim::Special);
        let turn = if goes_through { self.variant } else { dice.below(1 << 16) };
        let sketch = Sketch {
            op: self.op,
            version: self.version,
            attributes: Attributes::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            blocks: Vec::new(),
            copies: 1,
        };
        let mut maker = Maker { order: self, dice, sketch, argument: 0, turn };
        maker.sketch.attributes.acc_type = self.named("acc_type");
        recipes::follow(&mut maker)?;
        if maker.sketch.outputs.is_empty() {
            maker.add_outputs();
        }
        maker.sketch.derive_shapes();
        Some(maker.sketch)
    }

    /// The operator and its types, as a test's name has them: `conv2d_int8-int8-int32-int32`.
    pub fn label(&self) -> String {
        let op =
            if self.custom.is_empty() { &self.op.name().to_ascii_lowercase() } else { self.custom };
        format!("{op}_{}", self.type_names())
    }

    pub fn type_names(&self) -> String {
        let mut names: Vec<_> = self.types.iter().flatten().map(|dtype| dtype.name()).collect();
        if names.iter().all(|name| *name == names[0]) {
            names.truncate(1);
        }
        if names.is_empty() { "any".into() } else { names.join("-") }
    }

    /// The type that the combination gives one of the operator's type names.
    pub fn named(&self, type_name: &str) -> Option<DType> {
        let names = self.op.operator().type_names;
        self.types[names.iter().position(|&name| name == type_name)?]
    }

    /// The type of an argument, unless the tables leave it open.
    pub fn type_of(&self, argument: &Argument) -> Option<DType> {
        match argument.dtype {
            ArgumentType::Named(name) => self.named(name),
            ArgumentType::ZeroPoint(name) => {
                self.named(name).map(|dtype| dtype.block_values().map_or(dtype, |_| DType::Fp32))
            }
            ArgumentType::ValuesAndScales => self.named("in_out_t"),
            ArgumentType::Fixed(dtype) => Some(dtype),
            ArgumentType::Any => None,
        }
    }

    /// The type of the tensor that the node works on: its first operand, but for a condition.
    pub fn read_type(&self) -> Option<DType> {
        match self.op.kind() {
            Kind::Branch | Kind::Loop => Some(DType::Int32),
            _ => self.type_of(self.op.operator().inputs.first()?),
        }
    }

    /// What the innermost size of the first operand is a multiple of.
    pub fn unit(&self) -> usize {
        let has_blocks = self.types.iter().flatten().any(|dtype| dtype.block_values().is_some());
        if has_blocks || self.named("scale_t").is_some() { BLOCK_SIZE } else { 1 }
    }
}

/// A node that a recipe is making. Operands are added in the order of the operator's arguments.
pub(super) struct Maker<'a> {
    order: &'a Order,
    pub dice: &'a mut Dice,
    pub sketch: Sketch,
    /// The position of the next operand's argument.
    argument: usize,
    turn: usize,
}

impl std::ops::Deref for Maker<'_> {
    type Target = Order;

    fn deref(&self) -> &Order {
        self.order
    }
}

impl Maker<'_> {
    /// One of `choices`. Successive variants go through every combination of such choices.
    pub fn cycle<T: Clone>(&mut self, choices: &[T]) -> T {
        let choice = choices[self.turn % choices.len()].clone();
        self.turn /= choices.len();
        choice
    }

    pub fn choose_nan_mode(&mut self) {
        self.sketch.attributes.nan_mode = self.cycle(&[NanMode::Propagate, NanMode::Ignore]);
    }

    pub fn is_special(&self) -> bool {
        self.aim == Aim::Special || self.aim == Aim::Folded && self.variant == 1
    }

    /// The level's limit or, for a test that breaks it, one more. `None` for any other aim.
    pub fn limit(&self, most: usize) -> Option<usize> {
        matches!(self.aim, Aim::Limit | Aim::Beyond)
            .then_some(most + usize::from(self.aim == Aim::Beyond))
    }

    /// A size for an axis that the first operand does not have.
    pub fn size(&mut self) -> usize {
        match self.aim {
            Aim::Least | Aim::Limit | Aim::Beyond => 1,
            Aim::Tail => self.dice.pick(TAILS[self.variant]),
            _ => self.dice.size(2..=6),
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
        let (is_special, unit) = (self.is_special(), self.unit());
        let dice = &mut *self.dice;
        let small = |dice: &mut Dice, rank, most| {
            (0..rank).map(|_| dice.size(2..=most)).collect::<Vec<_>>()
        };
        let chosen = match self.order.aim {
            _ if is_special => vec![3, 120],
            Aim::Least => vec![1; least],
            // One element past a whole number of vectors, in a row and in all.
            Aim::Tail if self.order.variant == 1 => vec![17, dice.pick(&[257, 321])],
            Aim::Tail => [small(dice, 2, 4), vec![dice.pick(TAILS[self.order.variant])]].concat(),
            Aim::Large => {
                vec![dice.size(3..=4) * 2 - 1, 13_400 / 101_usize.next_multiple_of(unit) + 1, 101]
            }
            Aim::Long => vec![2, dice.size(65_600..=65_700)],
            Aim::Deep => small(dice, Level::EightK.max().rank, 3),
            _ => {
                let rank = dice.size(2..=5);
                let mut shape = small(dice, rank, 9 - rank);
                if self.order.aim == Aim::Plain && rank > 2 && dice.one_in(3) {
                    shape[dice.below(rank)] = 1;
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

    /// Adds the next operand, unless the order gives it. Values that have separate scales get them.
    pub fn push(&mut self, data: Tensor) {
        let (argument, is_first) = (self.next_argument(), self.sketch.inputs.is_empty());
        let data = self.data.clone().filter(|_| is_first).unwrap_or(data);
        let binding = match self.order.aim {
            _ if data.dtype() == DType::Shape => Binding::Constant,
            Aim::Dynamic => Binding::Input,
            Aim::Folded => Binding::Constant,
            _ if argument.is_some_and(|argument| argument.is_constant) => Binding::Constant,
            Aim::Least => Binding::Input,
            _ if is_first || self.dice.one_in(2) => Binding::Input,
            _ => Binding::Constant,
        };
        let mut scale_shape = data.shape().to_vec();
        self.sketch.inputs.push(Input::new(data, binding));

        let is_pair = argument.is_some_and(|a| a.dtype == ArgumentType::ValuesAndScales);
        self.argument += usize::from(is_pair || argument.is_some_and(|a| !a.is_list));
        let precedes_scales =
            self.next_argument().is_some_and(|a| a.dtype == ArgumentType::Named("scale_t"));
        if let Some(dtype) = self.named("scale_t").filter(|_| is_pair || precedes_scales) {
            scale_shape.last_mut().into_iter().for_each(|last| *last /= BLOCK_SIZE);
            let scales = self.ordinary(dtype, &scale_shape, &Domain::ANY);
            self.sketch.inputs.push(Input::new(scales, binding));
            self.argument += usize::from(precedes_scales);
        }
    }

    pub fn ordinary(&mut self, dtype: DType, shape: &[usize], domain: &Domain) -> Tensor {
        let is_splat = self.aim == Aim::Folded && self.variant == 2;
        let splat = is_splat.then(|| self.dice.number(dtype, domain));
        tensor(dtype, shape, &mut |_| splat.unwrap_or_else(|| self.dice.number(dtype, domain)))
    }

    /// Elements that suit the aim.
    pub fn elements(&mut self, dtype: DType, shape: &[usize], domain: &Domain) -> Tensor {
        if self.is_special() {
            self.dice.palettes(dtype, shape, domain)
        } else {
            self.ordinary(dtype, shape, domain)
        }
    }

    /// Adds the next operand, with elements that suit the aim.
    pub fn operand(&mut self, shape: &[usize], domain: &Domain) {
        let data = self.elements(self.dtype(), shape, domain);
        self.push(data);
    }

    /// Adds the next operand, of rank 1.
    pub fn entries(&mut self, entries: &[i64]) {
        self.push(list(self.dtype(), entries));
    }

    /// Gives a list that some operators have as an attribute, and others as their next operand.
    pub fn geometry(&mut self, name: &str, entries: &[i64]) {
        if self.next_argument().is_some() {
            self.entries(entries);
        } else {
            self.sketch.set(name, entries);
        }
    }

    /// Adds a zero point: 0 but for int8, where it is often at an end of the range.
    pub fn zero_point(&mut self) {
        let value = match self.dtype() {
            DType::Int8 if self.is_special() => self.dice.pick(&[-128, 127]),
            DType::Int8 if self.aim == Aim::Sum => self.dice.int(-40..=-1),
            DType::Int8 => self.dice.int(-100..=100),
            _ => 0,
        };
        self.push(tensor(self.dtype(), &[1], &mut |_| Number::Int(value)));
    }

    fn add_outputs(&mut self) {
        for argument in self.op.operator().outputs {
            let is_pair = argument.dtype == ArgumentType::ValuesAndScales;
            let types = [self.type_of(argument), self.named("scale_t").filter(|_| is_pair)];
            self.sketch.outputs.extend(types.into_iter().flatten().map(|t| Output::new(t, &[])));
        }
        let has_scales = self.named("scale_t").is_some();
        if self.op.operator().type_names.contains(&"scale_t") {
            self.sketch.attributes.block_size = if has_scales { BLOCK_SIZE as u32 } else { 1 };
        }
    }
}

/// Sizes as the entries of a shape or an attribute.
pub(super) fn signed(sizes: &[usize]) -> Vec<i64> {
    sizes.iter().map(|&size| size as i64).collect()
}
