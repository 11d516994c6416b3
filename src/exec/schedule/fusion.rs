//! Which nodes share a kernel.
//!
//! A node joins the group of its readers if they are all elementwise nodes of one group. So a group
//! has one output, and runs where its last node stood. It may have one root that is not
//! elementwise, such as a convolution, whose kernel then finishes each result with the rest.

use crate::graph::Block;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::exec) enum Fusion {
    On,
    Off,
}

/// How an executor's kernel for a node can be shared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::exec) enum Role {
    /// It can be computed wherever its operands are.
    Elementwise,
    /// It is elementwise, but belongs with the root that it reads, so it joins no other root.
    AfterRoot,
    /// Its kernel can finish each result with elementwise nodes.
    Root,
    Alone,
}

/// Nodes, by their positions in the block.
#[derive(Default)]
pub(in crate::exec) struct Group {
    /// The node that is not elementwise.
    pub root: Option<usize>,
    /// Ascending.
    pub elementwise: Vec<usize>,
}

impl Group {
    pub fn single(position: usize) -> Self {
        Self { root: Some(position), elementwise: Vec::new() }
    }

    /// Ascending.
    pub fn nodes(&self) -> Vec<usize> {
        let mut nodes: Vec<usize> = self.root.iter().chain(&self.elementwise).copied().collect();
        nodes.sort_unstable();
        nodes
    }
}

/// Who reads a value, among the nodes seen so far.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    None,
    /// Only elementwise nodes of this group, so the value need not be stored.
    Group(usize),
    Others,
}

/// The block's computed nodes, in groups that can be run in this order. None has more than
/// `most_elementwise` such nodes. `can_join` tells whether a node fits the group that ends with
/// another.
pub(in crate::exec) fn groups(
    block: &Block,
    most_elementwise: usize,
    role_of: impl Fn(usize) -> Role,
    can_join: impl Fn(usize, usize) -> bool,
) -> Vec<Group> {
    let mut groups = Vec::<Group>::new();
    let mut readers = vec![Readers::None; block.values.len()];
    block.outputs.iter().for_each(|id| readers[id.index()] = Readers::Others);
    for (position, node) in block.computed_nodes().collect::<Vec<_>>().into_iter().rev() {
        let role = role_of(position);
        // A variable may change between a node's own place and that of its group.
        let may_move = !node.touches_variable(block);
        let has_place = |group: &Group| match role {
            Role::Elementwise => group.elementwise.len() < most_elementwise,
            Role::AfterRoot => group.root.is_none() && group.elementwise.len() < most_elementwise,
            Role::Root => group.root.is_none(),
            Role::Alone => false,
        };
        let index = match node.outputs.first().map(|id| readers[id.index()]) {
            Some(Readers::Group(index))
                if may_move
                    && has_place(&groups[index])
                    && can_join(position, groups[index].elementwise[0]) =>
            {
                index
            }
            _ => {
                groups.push(Group::default());
                groups.len() - 1
            }
        };
        for (input, id) in node.inputs.iter().enumerate() {
            // A parameter, such as a table, is read from memory.
            let is_fusible = may_move
                && matches!(role, Role::Elementwise | Role::AfterRoot)
                && !node.op.operator().inputs[input].is_constant
                && [Readers::None, Readers::Group(index)].contains(&readers[id.index()]);
            readers[id.index()] = if is_fusible { Readers::Group(index) } else { Readers::Others };
        }
        match role {
            Role::Elementwise | Role::AfterRoot => groups[index].elementwise.push(position),
            Role::Root | Role::Alone => groups[index].root = Some(position),
        }
    }
    groups.iter_mut().for_each(|group| group.elementwise.reverse());
    groups.reverse();
    groups
}
