//! A graph cannot output a `shape_t`, so the test of a shape operator turns its result into
//! tensors.
//!
//! The shape is used as the `start` of a SLICE of a Boolean table that is true only at its centre.
//! The position of that element in the output then shows the shape's entries. Booleans are used
//! because both profiles have them.

use super::test_node::{Binding, Input, TestBuilder};
use super::values::list;
use crate::graph::ValueId;
use crate::ops::{Attributes, Op};
use crate::tensor::{DType, Tensor, element_count};

/// The entries of a tested CONST_SHAPE are less than this. TOSA 1.0 cannot slice a shape, so all
/// the entries index one table, which must stay small.
pub(super) const CONSTANT_ENTRIES: usize = 3;
/// The other operators' entries are shown modulo this prime, which keeps EXP2_SHAPE's results
/// distinct.
const MODULUS: usize = 251;

impl TestBuilder {
    /// Tensors that depend on the entries of `shape`, the output of `op`.
    pub fn show_shape(&mut self, op: Op, shape: ValueId) -> Vec<ValueId> {
        let len = self.builder.value(shape).shape.as_static().map_or(0, element_count);
        if op == Op::ConstShape {
            return vec![self.window(shape, len, CONSTANT_ENTRIES)];
        }
        let one = self.constant(list(DType::Int32, &[1]));
        let modulus = self.entries(&[MODULUS]);
        let show_entry = |position| {
            let position = self.constant(list(DType::Int32, &[position as i64]));
            let entry = self.node(Op::SliceShape, &[shape, position, one], DType::Shape, &[1]);
            let start = self.node(Op::ModShape, &[entry, modulus], DType::Shape, &[1]);
            self.window(start, 1, MODULUS)
        };
        (0..len).map(show_entry).collect()
    }

    /// A SLICE of `size` elements along each of `rank` axes. The entries of `start` must be below
    /// `size`.
    fn window(&mut self, start: ValueId, rank: usize, size: usize) -> ValueId {
        let centre_is_true = |flags: &mut [u8]| flags[flags.len() / 2] = 1;
        let table = Tensor::filled(DType::Bool, &vec![2 * size - 1; rank], centre_is_true);
        let table = self.constant(table);
        let sizes = self.entries(&vec![size; rank]);
        self.node(Op::Slice, &[table, start, sizes], DType::Bool, &vec![size; rank])
    }

    fn entries(&mut self, entries: &[usize]) -> ValueId {
        let entries: Vec<i64> = entries.iter().map(|&entry| entry as i64).collect();
        self.constant(list(DType::Shape, &entries))
    }

    fn constant(&mut self, data: Tensor) -> ValueId {
        self.bind(&Input::new(data, Binding::Constant))
    }

    fn node(&mut self, op: Op, inputs: &[ValueId], dtype: DType, shape: &[usize]) -> ValueId {
        let name = self.name("result");
        let output = self.builder.tensor(name, dtype, shape);
        self.builder.node(op, Attributes::new(), inputs, &[output]);
        output
    }
}
