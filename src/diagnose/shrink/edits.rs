//! The changes that make a test simpler without cropping it.
//!
//! Each function lists the edits that are worth trying on a test, with the words for a run of one.
//! An edit refers to tensors by their ids, which only the last function's edit changes.

use std::collections::HashSet;

use crate::diagnose::TestGraph;
use crate::exec::Options;
use crate::graph::{Block, Graph, GraphNode, ValueId};
use crate::ops::spec::{Argument, ArgumentType, Kind};
use crate::ops::{Attributes, NanMode, Op, RoundingMode};
use crate::tensor::{DType, Tensor};

/// Gives the changed test, or `None` if that would not be valid.
pub(super) type Edit = Box<dyn Fn(&TestGraph, &Options) -> Option<TestGraph>>;
type Edits = (&'static str, Vec<Edit>);

/// Of the tensors or the entries that could each be changed alone, so many are tried.
const MOST_TRIED: usize = 6;

/// Changes the attributes of every node.
fn attributes(change: impl Fn(&mut Attributes) + 'static) -> Edit {
    Box::new(move |test, options| {
        let change_all =
            |block: &mut Block| block.nodes.iter_mut().for_each(|n| change(&mut n.attributes));
        test.changed(options, change_all, |_, leaf| Some(leaf.clone()))
    })
}

/// Changes these inputs and constants.
fn leaves(ids: Vec<ValueId>, change: impl Fn(&Tensor) -> Option<Tensor> + 'static) -> Edit {
    Box::new(move |test, options| {
        let change =
            |id, leaf: &Tensor| if ids.contains(&id) { change(leaf) } else { Some(leaf.clone()) };
        test.changed(options, |_| (), change)
    })
}

fn filled(like: &Tensor, value: i64) -> Tensor {
    Tensor::narrowed(like.dtype(), like.shape(), &vec![value; like.len()])
}

/// Each operand of each node, with its argument.
fn operands(test: &TestGraph) -> impl Iterator<Item = (&GraphNode, &'static Argument, ValueId)> {
    test.graph.main().computed_nodes().flat_map(|(_, node)| {
        let arguments = Argument::assign(node.op.operator().inputs, node.inputs.len());
        let arguments = arguments.into_iter().flatten().zip(&node.inputs);
        arguments.map(move |((argument, _), &id)| (node, argument, id))
    })
}

/// The operands for which `is_wanted` holds, each once.
fn operands_where(
    test: &TestGraph,
    is_wanted: impl Fn(&GraphNode, &Argument, ValueId) -> bool,
) -> Vec<ValueId> {
    let mut seen = HashSet::new();
    let wanted = operands(test).filter(|&(node, argument, id)| is_wanted(node, argument, id));
    wanted.map(|(_, _, id)| id).filter(|&id| seen.insert(id)).collect()
}

/// Drops all the padding of windows and of PAD, and then that of one side at a time.
pub(super) fn padding(test: &TestGraph) -> Edits {
    let on_side = |side: Option<usize>, position: usize| side.is_none_or(|side| side == position);
    let paddings = operands_where(test, |node, argument, _| {
        node.op == Op::Pad && argument.dtype == ArgumentType::Fixed(DType::Shape)
    });
    let mut edits = Vec::new();
    for side in [None].into_iter().chain((0..2 * MOST_TRIED).map(Some)) {
        edits.push(attributes(move |Attributes { pad, out_pad, .. }| {
            let entries = pad.iter_mut().chain(out_pad).enumerate();
            entries.filter(|&(position, _)| on_side(side, position)).for_each(|(_, pad)| *pad = 0);
        }));
        edits.push(leaves(paddings.clone(), move |padding| {
            let entries = padding.to_vec::<i64>().into_iter().enumerate();
            let entries =
                entries.map(|(position, pad)| if on_side(side, position) { 0 } else { pad });
            Some(Tensor::narrowed(DType::Shape, padding.shape(), &entries.collect::<Vec<_>>()))
        }));
    }
    ("dropping padding", edits)
}

/// Makes strides, dilations and pools small. That may let padding go too.
pub(super) fn windows(test: &TestGraph) -> Edits {
    let mut edits = vec![
        attributes(|attributes| attributes.stride.fill(1)),
        attributes(|attributes| attributes.dilation.fill(1)),
        attributes(|attributes| {
            attributes.kernel.iter_mut().for_each(|size| *size = (*size).min(2))
        }),
    ];
    edits.extend(padding(test).1);
    ("simplifying attributes", edits)
}

/// Fills each input and constant that has several elements with zeros, or else with ones.
pub(super) fn values(test: &TestGraph) -> Edits {
    let is_data = |leaf: &Tensor| {
        leaf.len() > 1 && leaf.dtype() != DType::Shape && leaf.dtype().block_values().is_none()
    };
    let ids = test.leaves().filter(|(_, leaf)| is_data(leaf)).map(|(id, _)| id);
    let fills = |id| {
        let ones = |leaf: &Tensor| (*leaf != filled(leaf, 0)).then(|| filled(leaf, 1));
        [leaves(vec![id], |leaf| Some(filled(leaf, 0))), leaves(vec![id], ones)]
    };
    ("simplifying values", ids.flat_map(fills).collect())
}

/// Removes axes of size 1, from the highest rank down.
pub(super) fn ranks(test: &TestGraph) -> Edits {
    let highest = test.leaves().map(|(_, leaf)| leaf.shape().len()).max().unwrap_or(0);
    let axes = (2..=highest).rev().flat_map(|rank| (0..rank).map(move |axis| (rank, axis)));
    let edit = |(rank, axis)| -> Edit {
        Box::new(move |test, options| without_axis(test, rank, axis, options))
    };
    ("lowering ranks", axes.map(edit).collect())
}

/// The test without this axis in any tensor of this rank, and without the entries for it in shapes
/// and attributes.
fn without_axis(
    test: &TestGraph,
    rank: usize,
    axis: usize,
    options: &Options,
) -> Option<TestGraph> {
    let main = test.graph.main();
    let has_rank = |node: &GraphNode| {
        node.inputs.first().is_some_and(|&id| main[id].shape.rank() == Some(rank))
    };
    let lists = operands_where(test, |node, _, id| {
        has_rank(node) && node.op.kind() == Kind::Copy && main[id].dtype == DType::Shape
    });
    let change_leaf = |id, leaf: &Tensor| {
        if lists.contains(&id) {
            // PAD has two entries for each axis.
            let (mut entries, each) = (leaf.to_vec::<i64>(), leaf.len() / rank);
            entries.drain(axis * each..(axis + 1) * each);
            return Some(Tensor::narrowed(DType::Shape, &[entries.len()], &entries));
        }
        let mut shape = leaf.shape().to_vec();
        let is_kept = shape.len() != rank;
        (is_kept || shape.remove(axis) == 1).then(|| leaf.reshaped(&shape))
    };
    let renumbered = |old: i32| old - i32::from(old > axis as i32);
    let change_nodes = |block: &mut Block| {
        for GraphNode { attributes, .. } in block.nodes.iter_mut().filter(|node| has_rank(node)) {
            attributes.axis = renumbered(attributes.axis);
            attributes.perms.retain(|&old| old != axis as i32);
            attributes.perms.iter_mut().for_each(|old| *old = renumbered(*old));
        }
    };
    test.changed(options, change_nodes, change_leaf)
}

/// Makes one constant of all that are equal.
pub(super) fn equal_constants(_: &TestGraph) -> Edits {
    let merge = |test: &TestGraph, options: &Options| {
        let main = test.graph.main();
        let constants: Vec<_> = test.leaves().filter(|(id, _)| !main.inputs.contains(id)).collect();
        let first_equal = |id: ValueId| {
            let equal = constants.iter().find(|(_, data)| Some(*data) == main[id].constant());
            equal.map_or(id, |&(first, _)| first)
        };
        constants.iter().find(|&&(id, _)| first_equal(id) != id)?;
        let redirect = |block: &mut Block| {
            let inputs = block.nodes.iter_mut().flat_map(|node| &mut node.inputs);
            inputs.for_each(|id| *id = first_equal(*id));
        };
        let merged = test.changed(options, redirect, |_, leaf| Some(leaf.clone()))?;
        // Cutting out all the nodes leaves behind the constants that none reads now.
        merged.part(&merged.nodes(), &merged.given()).ok()
    };
    ("merging equal constants", vec![Box::new(merge)])
}

/// Takes away what sets a node apart from the plainest of its operator. What has to stay is then a
/// trait of the fault, by which a campaign knows it.
pub(super) fn traits(test: &TestGraph) -> Edits {
    let main = test.graph.main();
    let is_tensor = |id: ValueId| main[id].dtype != DType::Shape;
    let zero_points = operands_where(test, |_, argument, _| argument.is_zero_point());
    let data = operands_where(test, |_, argument, id| {
        !argument.is_constant && is_tensor(id) && main[id].constant().is_some()
    });
    let dynamic =
        operands_where(test, |_, argument, id| argument.is_constant && main.inputs.contains(&id));
    let scales = operands_where(test, |node, argument, _| {
        node.attributes.per_channel && argument.is_constant
    });

    let mut edits: Vec<Edit> = vec![
        Box::new(move |test, _| {
            let names = dynamic.iter().map(|&id| test.graph.main()[id].name.clone());
            test.clone().with_constants(&names.collect())
        }),
        as_inputs(data.clone()),
        Box::new(|test, _| with_distinct_operands(test)),
    ];
    edits.extend(data.into_iter().take(MOST_TRIED).map(|id| as_inputs(vec![id])));
    edits.extend([
        leaves(zero_points, |zero_point| Some(filled(zero_point, 0))),
        leaves(test.leaves().map(|(id, _)| id).collect(), finite),
        attributes(|attributes| attributes.nan_mode = NanMode::Propagate),
        attributes(|attributes| attributes.round = false),
        attributes(|attributes| attributes.input_unsigned = false),
        attributes(|attributes| attributes.output_unsigned = false),
        attributes(|attributes| {
            attributes.rounding_mode = attributes.rounding_mode.and(Some(RoundingMode::Single))
        }),
        Box::new(move |test, options| {
            let first = |leaf: &Tensor| Tensor::narrowed(leaf.dtype(), &[1], &[leaf.at::<i64>(0)]);
            test.changed(
                options,
                |block| block.nodes.iter_mut().for_each(|node| node.attributes.per_channel = false),
                |id, leaf| {
                    Some(if scales.contains(&id) && leaf.len() > 1 {
                        first(leaf)
                    } else {
                        leaf.clone()
                    })
                },
            )
        }),
    ]);
    ("dropping traits", edits)
}

/// Makes inputs of these constants.
fn as_inputs(ids: Vec<ValueId>) -> Edit {
    Box::new(move |test, _| {
        let (mut blocks, mut inputs) = (test.graph.clone().into_blocks(), test.inputs.clone());
        let main = &mut blocks[0];
        for &id in &ids {
            inputs.push(main.values[id.index()].data.take()?);
            main.inputs.push(id);
            main.nodes.retain(|node| node.outputs != [id]);
        }
        Some(TestGraph { graph: Graph::link(test.graph.version(), blocks).ok()?, inputs })
    })
}

/// The test with a copy of each input that is both operands of a node.
fn with_distinct_operands(test: &TestGraph) -> Option<TestGraph> {
    let (mut blocks, mut inputs) = (test.graph.clone().into_blocks(), test.inputs.clone());
    let main = &mut blocks[0];
    for node in &mut main.nodes {
        if let [first, second, ..] = &mut node.inputs[..]
            && first == second
            && let Some(position) = main.inputs.iter().position(|id| id == first)
        {
            let mut copy = main.values[first.index()].clone();
            copy.name = format!("{}-{}", copy.name, main.values.len());
            *second = ValueId(main.values.len());
            main.values.push(copy);
            main.inputs.push(*second);
            inputs.push(inputs[position].clone());
        }
    }
    Some(TestGraph { graph: Graph::link(test.graph.version(), blocks).ok()?, inputs })
}

/// The tensor with 1 in place of each NaN and infinity.
fn finite(leaf: &Tensor) -> Option<Tensor> {
    if leaf.is_finite() {
        return Some(leaf.clone());
    }
    let values = leaf.to_vec::<f64>().into_iter().map(|x| if x.is_finite() { x } else { 1.0 });
    Tensor::from_f64(leaf.dtype(), leaf.shape(), &values.collect::<Vec<_>>()).ok()
}
