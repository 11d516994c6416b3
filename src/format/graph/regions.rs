//! Regions, which files have and graphs have not.
//!
//! A file's control flow names a region, meaning its first block, or else a block of the caller's
//! own region. A graph's blocks have one name each.

use std::collections::{HashMap, HashSet};

use super::schema::{Attribute, TosaBasicBlock, TosaRegion};

/// Every block, the main one first, under the name by which it is now called.
pub(super) fn flatten(regions: Vec<TosaRegion>) -> Vec<TosaBasicBlock> {
    let region_names: HashSet<String> = regions.iter().filter_map(|r| r.name.clone()).collect();
    let (mut all, mut taken) = (Vec::new(), region_names.clone());
    for region in regions {
        let mut blocks = region.blocks.unwrap_or_default();
        let main = blocks.iter().position(|block| block.name.as_deref() == Some("main"));
        if let Some(main) = main.filter(|_| all.is_empty()) {
            blocks[..=main].rotate_right(1);
        }
        let mut first_name = region.name.filter(|name| !name.is_empty());
        let mut renamed = HashMap::new();
        for (position, block) in blocks.iter_mut().enumerate() {
            let name = block.name.get_or_insert_default();
            let unique =
                || taken.contains(name).then(|| format!("{name}#{}", all.len() + position));
            if let Some(new_name) = first_name.take().or_else(unique) {
                renamed.insert(std::mem::replace(name, new_name.clone()), new_name);
            }
        }
        taken.extend(blocks.iter().filter_map(|block| block.name.clone()));
        // A call of a region's first block by its own name, from within, could only be recursive.
        renamed.retain(|old, new| !region_names.contains(old) && !region_names.contains(new));
        blocks.iter_mut().for_each(|block| rename_calls(block, &renamed));
        all.extend(blocks);
    }
    all
}

fn rename_calls(block: &mut TosaBasicBlock, renamed: &HashMap<String, String>) {
    let operators = block.operators.iter_mut().flatten();
    for attribute in operators.filter_map(|operator| operator.attribute.as_deref_mut()) {
        let Attribute { then_graph, else_graph, cond_graph, body_graph, .. } = attribute;
        for called in [then_graph, else_graph, cond_graph, body_graph].into_iter().flatten() {
            if let Some(name) = renamed.get(called) {
                called.clone_from(name);
            }
        }
    }
}
