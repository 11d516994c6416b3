//! The faults. Each is one that a compiler, a runtime or an NPU has had, or could well have.
//!
//! The groups named `first` were written before the generator was tuned against any fault. Those
//! named `second` were written afterwards, to estimate how it does on faults that it has not met.
//! Those named `third` are in kernels for special cases, and were written before the generator had
//! tests for such cases, without seeing it.

mod arithmetic;
mod common;
mod compiler;
mod geometry;
mod kernels;
mod lawful;
mod reported;
mod special_elements;
mod special_layers;

use tosa_oracle::{Op, Tensor};

use crate::site::{Place, Site};

#[allow(dead_code, reason = "only one of the two programs uses it")]
pub const LAWFUL: &Fault = &lawful::VARIATION;

pub const CATALOGUE: &[(&str, &[Fault])] = &[
    ("first/reported", reported::FAULTS),
    ("first/common", common::FAULTS),
    ("second/arithmetic", arithmetic::FAULTS),
    ("second/geometry", geometry::FAULTS),
    ("second/compiler", compiler::FAULTS),
    ("third/layers", special_layers::FAULTS),
    ("third/elements", special_elements::FAULTS),
];

pub struct Fault {
    pub name: &'static str,
    /// The operators that have it; all of them if there is none.
    ops: &'static [Op],
    /// The types, shapes, attributes and neighbours with which it shows.
    when: fn(&Place) -> bool,
    /// The node's first output, or `None` if the fault does not show with these elements.
    pub wrong: fn(&Site) -> Option<Tensor>,
}

impl Fault {
    pub fn applies(&self, place: &Place) -> bool {
        let is_plain = |id: &tosa_oracle::ValueId| place.block[*id].dtype.block_values().is_none();
        (self.ops.is_empty() || self.ops.contains(&place.op))
            && !place.inputs.is_empty()
            && !place.outputs.is_empty()
            && place.inputs.iter().chain(&place.outputs).all(is_plain)
            && (self.when)(place)
    }
}

const fn fault(
    name: &'static str,
    ops: &'static [Op],
    when: fn(&Place) -> bool,
    wrong: fn(&Site) -> Option<Tensor>,
) -> Fault {
    Fault { name, ops, when, wrong }
}

const ALWAYS: fn(&Place) -> bool = |_| true;
const FLOATS: fn(&Place) -> bool = |n| n.is_float();
const INTEGERS: fn(&Place) -> bool = |n| !n.is_float();

/// What the faults' tables are written with.
mod prelude {
    pub use tosa_oracle::DType::*;
    pub use tosa_oracle::Op::*;
    pub use tosa_oracle::{NanMode, ResizeMode, RoundingMode};

    pub(super) use super::kernels::*;
    pub(super) use super::{ALWAYS, FLOATS, Fault, INTEGERS, fault};
    pub use crate::site::*;
}
