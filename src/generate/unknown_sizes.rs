//! Tests whose graphs leave some dimensions unknown.

use std::collections::{HashMap, HashSet};

use ndarray::Axis;

use super::TestGraph;
use super::rng::Random;
use crate::exec::Options;
use crate::graph::{Block, Graph, Value, ValueId};
use crate::tensor::{DType, Shape, Tensor, by_width};

/// Which dimensions of the main block's tensors are unknown, by the tensors' names.
#[derive(Default)]
pub(crate) struct UnknownSizes(HashMap<String, Vec<bool>>);

impl UnknownSizes {
    /// Those that `graph` has.
    pub fn of(graph: &Graph) -> Self {
        Self::chosen(graph.main().values.iter(), |value, axis| {
            value.shape.dims().is_some_and(|dims| dims[axis].is_none())
        })
    }

    fn chosen<'a>(
        values: impl Iterator<Item = &'a Value>,
        mut is_unknown: impl FnMut(&Value, usize) -> bool,
    ) -> Self {
        let masks = values.map(|value| {
            let axes = 0..value.shape.rank().unwrap_or(0);
            (value.name.clone(), axes.map(|axis| is_unknown(value, axis)).collect::<Vec<_>>())
        });
        Self(masks.filter(|(_, mask)| mask.contains(&true)).collect())
    }

    /// The test with these dimensions unknown, in the tensors that still have their name and rank.
    pub fn apply(&self, test: TestGraph) -> TestGraph {
        if self.0.is_empty() {
            return test;
        }
        let hide = |value: &mut Value| {
            if let (Some(mask), Some(dims), None) =
                (self.0.get(&value.name), value.shape.dims(), &value.data)
                && mask.len() == dims.len()
            {
                value.shape = Shape::with_unknowns(
                    dims.iter().zip(mask).map(|(dim, hidden)| dim.filter(|_| !hidden)),
                );
            }
        };
        TestGraph { graph: with_values(test.graph, hide), inputs: test.inputs }
    }
}

fn with_values(graph: Graph, change: impl FnMut(&mut Value)) -> Graph {
    let (version, mut blocks) = (graph.version(), graph.into_blocks());
    blocks[0].values.iter_mut().for_each(change);
    Graph::link(version, blocks).expect("the shapes of tensors are no part of a graph's structure")
}

/// One graph with unknown dimensions, on the inputs of `test` and on larger ones. The dimensions are
/// those that grow with some of the first input's axes.
pub(super) fn at_two_sizes(test: TestGraph, rng: &mut Random, options: &Options) -> [TestGraph; 2] {
    let rank = test.inputs.first().map_or(0, |input| input.shape().len());
    let (mut larger, mut grown) = (test.clone(), 0);
    for axis in rng.permutation(rank) {
        // Under a window, an axis can grow only by a multiple of the stride.
        let next =
            [3, 4, 6].into_iter().find_map(|more| with_longer_axis(&larger, axis, more, options));
        if let Some(next) = next.filter(|_| grown == 0 || rng.one_in(2)) {
            (larger, grown) = (next, grown + 1);
        }
    }
    let (small, large) = (test.graph.main(), larger.graph.main());
    let sizes = UnknownSizes::chosen(small.values.iter(), |value, axis| {
        let size = |value: &Value| value.shape.dims().map(|dims| dims[axis]);
        large.find(&value.name).is_some_and(|id| size(&large[id]) != size(value))
    });
    let test = sizes.apply(test);
    [test.clone(), TestGraph { inputs: larger.inputs, ..test }]
}

/// The test with `more` elements along this axis, in each input that is as long there as the first.
fn with_longer_axis(
    test: &TestGraph,
    axis: usize,
    more: usize,
    options: &Options,
) -> Option<TestGraph> {
    let first = test.inputs[0].shape();
    let picked: Vec<usize> = (0..first[axis] + more).map(|i| i % first[axis]).collect();
    let grow = |input: &Tensor| match input.shape().get(axis) == Some(&first[axis]) {
        true => by_width!(input.dtype(), T => {
            Tensor::from_view(input.dtype(), input.array::<T>().select(Axis(axis), &picked).view())
        }),
        false => input.clone(),
    };
    let forget = |value: &mut Value| {
        if value.data.is_none() && value.dtype != DType::Shape {
            value.shape = Shape::Unranked;
        }
    };
    let inputs = test.inputs.iter().map(grow).collect();
    let longer =
        TestGraph::resolved(with_values(test.graph.clone(), forget), inputs, options).ok()?;
    longer.run(options).is_ok().then_some(longer)
}

/// The same test with less declared: either the sizes of the intermediates, which shape inference can
/// restore, or every dimension that is as long as one of the first input's.
pub(super) fn with_some_hidden(test: TestGraph, rng: &mut Random) -> TestGraph {
    let main = test.graph.main();
    let is_intermediate = |value: &Value| test.graph.inputs().all(|input| input.name != value.name);
    let sizes = test.inputs.first().map(|input| input.shape().to_vec()).unwrap_or_default();
    let hidden = match sizes.is_empty() || rng.one_in(2) {
        true => UnknownSizes::chosen(hideable(main), |value, _| is_intermediate(value)),
        false => {
            let size = Some(rng.pick(&sizes));
            UnknownSizes::chosen(hideable(main), |value, axis| {
                value.shape.dims().is_some_and(|dims| dims[axis] == size)
            })
        }
    };
    hidden.apply(test)
}

/// The tensors whose sizes need not be declared: not those of variables, nor of control flow.
fn hideable(block: &Block) -> impl Iterator<Item = &Value> {
    let fixed = block
        .nodes
        .iter()
        .filter(|node| node.touches_variable(block) || !node.called_blocks().is_empty());
    let fixed: HashSet<ValueId> =
        fixed.flat_map(|node| node.inputs.iter().chain(&node.outputs)).copied().collect();
    let values = block.values.iter().enumerate();
    let free = values.filter(move |(position, value)| {
        !fixed.contains(&ValueId(*position)) && value.dtype != DType::Shape
    });
    free.map(|(_, value)| value)
}
