//! Grouping nodes into steps, and choosing each step's kernel.
//!
//! A node joins the group of its readers if they are all in one, and it has their rows and
//! columns. So a group has one output, and runs where its last node stood.

use std::sync::Arc;

use super::chain::{Chain, Producer, Recipe, rows_and_columns};
use super::fold::{Folded, fold_constants};
use super::site::{Machine, Site};
use super::{copy, custom, pool, product, reduce};
use crate::exec::Program;
use crate::exec::schedule::{Kernel, Schedule, Step};
use crate::graph::{GraphNode, ValueId};
use crate::ops::{Mode, Op};

/// A group keeps all its inputs alive until it runs, so it must not grow without bound.
const MOST_NODES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fusion {
    On,
    Off,
}

pub(super) fn schedule(program: &Arc<Program>, machine: &Arc<Machine>, fusion: Fusion) -> Schedule {
    let mut positions = 0..;
    Schedule::new(program, machine.limit, |_| {
        let position = positions.next().unwrap_or_default();
        let block = &program.graph().blocks()[position];
        let folded = vec![None; block.values.len()];
        let mut site = Site { program, machine, position, block, folded };
        fold_constants(&mut site);
        groups(&site, fusion).into_iter().rev().map(|group| group.into_step(&site)).collect()
    })
}

/// What a node can be in a group.
enum Role {
    Link(Recipe),
    Producer(Box<dyn Producer>),
    Alone(Option<Box<dyn Kernel>>),
}

impl Role {
    fn of(site: &Site, position: usize) -> Self {
        let node = &site.block.nodes[position];
        let &[output] = &node.outputs[..] else { return Self::Alone(None) };
        if let Some(tensor) = &site.folded[output.index()] {
            return Self::Alone(Some(Box::new(Folded(tensor.clone()))));
        }
        if site.shape(output).contains(&0) {
            return Self::Alone(None);
        }
        let producer = product::producer(site, position)
            .or_else(|| reduce::producer(site, node))
            .or_else(|| pool::producer(site, node));
        match producer {
            Some(producer) => Self::Producer(producer),
            None if site.mode() == Mode::Bounds => Self::Alone(None),
            None => Recipe::of(site, node).map_or_else(
                || Self::Alone(custom::kernel(site, node).or_else(|| copy::kernel(site, node))),
                Self::Link,
            ),
        }
    }
}

struct Group {
    /// The position of the last node.
    root: usize,
    /// The elementwise nodes, last first.
    links: Vec<(usize, Recipe)>,
    producer: Option<(usize, Box<dyn Producer>)>,
    /// For a node that stands alone.
    kernel: Option<Box<dyn Kernel>>,
}

/// Who reads a value, among the nodes seen so far.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    None,
    /// Only links of this group, so the value need not be stored.
    Links(usize),
    Others,
}

/// The block's groups, last first.
fn groups(site: &Site, fusion: Fusion) -> Vec<Group> {
    let (block, mut groups) = (site.block, Vec::<Group>::new());
    let mut readers = vec![Readers::None; block.values.len()];
    block.outputs.iter().for_each(|id| readers[id.index()] = Readers::Others);
    for (position, node) in block.computed_nodes().collect::<Vec<_>>().into_iter().rev() {
        let role = Role::of(site, position);
        let may_fuse = fusion == Fusion::On && !site.touches_variable(node);
        let index = match node.outputs.first().map(|id| readers[id.index()]) {
            Some(Readers::Links(index)) if may_fuse && groups[index].takes(site, node, &role) => {
                index
            }
            _ => {
                groups.push(Group { root: position, links: vec![], producer: None, kernel: None });
                groups.len() - 1
            }
        };
        let is_link = may_fuse && matches!(role, Role::Link(_));
        for id in &node.inputs {
            let is_alone = [Readers::None, Readers::Links(index)].contains(&readers[id.index()]);
            readers[id.index()] =
                if is_link && is_alone { Readers::Links(index) } else { Readers::Others };
        }
        match role {
            Role::Link(recipe) => groups[index].links.push((position, recipe)),
            Role::Producer(producer) => groups[index].producer = Some((position, producer)),
            Role::Alone(kernel) => groups[index].kernel = kernel,
        }
    }
    groups
}

impl Group {
    fn takes(&self, site: &Site, node: &GraphNode, role: &Role) -> bool {
        let extent = |node: &GraphNode| rows_and_columns(site.shape(node.outputs[0]));
        let has_place = match role {
            Role::Link(_) => self.links.len() < MOST_NODES,
            Role::Producer(producer) => {
                self.producer.is_none() && producer.columns() == extent(node).1
            }
            Role::Alone(_) => false,
        };
        has_place && extent(node) == extent(&site.block.nodes[self.root])
    }

    fn into_step(mut self, site: &Site) -> Step {
        let all_nodes = &site.block.nodes;
        if self.links.is_empty() && self.producer.is_none() {
            return Step::single(self.root, &all_nodes[self.root], self.kernel);
        }
        let mut nodes: Vec<usize> = self.links.iter().map(|link| link.0).collect();
        nodes.extend(self.producer.as_ref().map(|producer| producer.0));
        nodes.sort_unstable();
        // A producer takes the step's first inputs as its own.
        let mut inputs: Vec<ValueId> = self
            .producer
            .iter()
            .flat_map(|producer| all_nodes[producer.0].inputs.clone())
            .collect();
        for id in self.links.iter().flat_map(|link| &all_nodes[link.0].inputs) {
            if !inputs.contains(id) && !nodes.iter().any(|&node| all_nodes[node].outputs[0] == *id)
            {
                inputs.push(*id);
            }
        }
        // By themselves, reshapes share their input's elements, and keep the bits of its NaNs.
        let computes = nodes.iter().any(|&node| all_nodes[node].op != Op::Reshape);
        let outputs = all_nodes[self.root].outputs.clone();
        self.links.reverse();
        let chain =
            computes.then(|| Chain::new(site, self.producer, self.links, &inputs, outputs[0]));
        Step { nodes, inputs, outputs, kernel: chain.map(|chain| Box::new(chain) as _) }
    }
}
