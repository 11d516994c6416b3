//! What sets a node apart from the plainest use of its operator.
//!
//! Shrinking tries to take each trait away, and never adds one. So a reproducer has roughly the traits
//! that its fault needs, and any node that meets the same fault has at least those.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::diagnose::Tensors;
use crate::generate::TestGraph;
use crate::graph::{Block, GraphNode, ValueId};
use crate::ops::spec::{Argument, Elementwise, Kind};
use crate::ops::{NanMode, RoundingMode};
use crate::tensor::{DType, Shape, Tensor, element_count};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Trait {
    /// All its data is constant, so a compiler can fold it.
    Constants,
    ConstantOperand,
    /// An operand that is usually a constant, such as a zero point, is not.
    DynamicOperand,
    SameOperandTwice,
    /// Another node reads one of its operands too.
    SharedTensor,
    NanOrInfinity,
    IgnoreNan,
    ZeroPoint,
    Unsigned,
    PerChannel,
    Rounding,
    DoubleRound,
    InexactRound,
    Padding,
    Stride,
    Dilation,
    ManyOperands,
    // The rest are about sizes.
    Broadcast,
    /// An axis is longer than a small vector.
    Wide,
    /// A tensor has more elements than 8 bits count.
    Large,
    HighRank,
    UnknownSize,
}

impl Trait {
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    /// Whether code that many operators share is likely to handle it, such as a vectoriser.
    pub fn is_general(self) -> bool {
        self >= Self::Broadcast || self == Self::DynamicOperand
    }
}

/// A node, as far as it matters for telling faults apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct NodeTraits {
    pub op: String,
    /// The type of its data, such as `int8` or, for a cast, `fp32 to int8`.
    pub types: String,
    /// The same with `integer`, `float` or `bool` for each type.
    pub class: String,
    pub traits: BTreeSet<Trait>,
}

impl NodeTraits {
    /// The test's computed nodes, each with its position. `known` has the tensors whose values are
    /// known, other than constants. The graph may have unknown sizes.
    pub fn of_nodes(test: &TestGraph, known: &Tensors) -> Vec<(usize, Self)> {
        let main = test.graph.main();
        let folded = test.computed_from_constants();
        let is_constant =
            |id: ValueId| main[id].constant().is_some() || folded.contains(&main[id].name);
        let describe = |(position, node): (usize, &GraphNode)| {
            let data = node.inputs.get(node.op.kind().first_data()).or(node.outputs.first());
            let is_cast = node.op.kind() == Kind::Elementwise(Elementwise::Cast);
            let ids = data.into_iter().chain(node.outputs.first().filter(|_| is_cast));
            let types: Vec<DType> = ids.map(|&id| main[id].dtype).collect();
            let joined = |name: fn(DType) -> &'static str| {
                types.iter().copied().map(name).collect::<Vec<_>>().join(" to ")
            };
            let traits = operand_traits(main, position, &is_constant, known).into_iter();
            let traits = traits.chain(attribute_traits(node)).chain(size_traits(main, node));
            let traits = traits.filter_map(|(name, holds)| holds.then_some(name)).collect();
            let op = node.op.name().to_owned();
            (position, Self { op, types: joined(DType::name), class: joined(class_of), traits })
        };
        main.computed_nodes().map(describe).collect()
    }

    /// Whether `other` has all that this node has.
    pub fn is_within(&self, other: &Self) -> bool {
        (&self.op, &self.class) == (&other.op, &other.class) && self.traits.is_subset(&other.traits)
    }
}

fn class_of(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool => "bool",
        _ if dtype.is_float() => "float",
        _ => "integer",
    }
}

fn operand_traits(
    block: &Block,
    position: usize,
    is_constant: &dyn Fn(ValueId) -> bool,
    known: &Tensors,
) -> [(Trait, bool); 8] {
    let node = &block.nodes[position];
    let arguments = Argument::assign(node.op.operator().inputs, node.inputs.len());
    let operands: Vec<(&Argument, ValueId)> = arguments
        .into_iter()
        .flatten()
        .map(|(argument, _)| argument)
        .zip(node.inputs.iter().copied())
        .collect();
    let ids = |is_wanted: fn(&Argument) -> bool| {
        operands.iter().filter(move |(argument, _)| is_wanted(argument)).map(|&(_, id)| id)
    };
    let data = || ids(|argument| !argument.is_constant);
    let value = |id: ValueId| block[id].constant().or(known.get(&block[id].name));
    let is_shared = |id: ValueId| {
        let mut others = block.nodes.iter().enumerate().filter(|&(other, _)| other != position);
        !is_constant(id) && others.any(|(_, other)| other.inputs.contains(&id))
    };
    let is_zero = |zero_point: &Tensor| zero_point.bytes().iter().all(|&byte| byte == 0);
    [
        (Trait::Constants, data().all(is_constant)),
        (Trait::ConstantOperand, data().any(is_constant)),
        (Trait::DynamicOperand, !ids(|argument| argument.is_constant).all(is_constant)),
        (Trait::SameOperandTwice, data().nth(1).is_some() && data().nth(1) == data().next()),
        (Trait::SharedTensor, data().any(is_shared)),
        (Trait::NanOrInfinity, !data().filter_map(value).all(Tensor::is_finite)),
        (Trait::ZeroPoint, !ids(Argument::is_zero_point).filter_map(value).all(is_zero)),
        (Trait::ManyOperands, data().count() > 8),
    ]
}

fn attribute_traits(GraphNode { attributes: a, .. }: &GraphNode) -> [(Trait, bool); 9] {
    let differs = |entries: &[i32], plain: i32| entries.iter().any(|&entry| entry != plain);
    [
        (Trait::IgnoreNan, a.nan_mode == NanMode::Ignore),
        (Trait::Unsigned, a.input_unsigned || a.output_unsigned),
        (Trait::PerChannel, a.per_channel),
        (Trait::Rounding, a.round),
        (Trait::DoubleRound, a.rounding_mode == Some(RoundingMode::Double)),
        (Trait::InexactRound, a.rounding_mode == Some(RoundingMode::Inexact)),
        (Trait::Padding, differs(&a.pad, 0) || differs(&a.out_pad, 0)),
        (Trait::Stride, differs(&a.stride, 1)),
        (Trait::Dilation, differs(&a.dilation, 1)),
    ]
}

fn size_traits(block: &Block, node: &GraphNode) -> [(Trait, bool); 5] {
    // A table is always as long as it is.
    let count =
        if node.op.kind() == Kind::Elementwise(Elementwise::Table) { 1 } else { usize::MAX };
    let shapes = || node.inputs.iter().take(count).chain(&node.outputs).map(|&id| &block[id].shape);
    let known = || shapes().filter_map(|shape| shape.as_static());
    let mut pairs = shapes().zip(shapes().skip(1)).take(node.op.kind().first_data() + 1);
    // An unknown size stays beside a 1 however far a test is cropped, so it does not count.
    let differ = |(a, b): (&Shape, &Shape)| {
        let mut sizes = a.dims().into_iter().flatten().zip(b.dims().into_iter().flatten());
        sizes.any(|(a, b)| a.zip(b).is_some_and(|(a, b)| a != b))
    };
    [
        (Trait::Broadcast, node.op.kind().broadcasts() && pairs.any(differ)),
        (Trait::Wide, known().flatten().any(|&size| size > 8)),
        (Trait::Large, known().any(|shape| element_count(shape) > 256)),
        (
            Trait::HighRank,
            shapes().any(|shape| shape.rank() > Some(4)) && !node.op.kind().has_window(),
        ),
        (Trait::UnknownSize, shapes().any(|shape| shape.as_static().is_none())),
    ]
}
