//! The parameters of the generated function `finish`.
//!
//! A launch costs the host more for each argument, and most for a buffer: NVIDIA's driver takes
//! 4 µs, and 0.4 more for each. That is what a small network waits for. So all numbers are in one
//! structure, and all small constants in one buffer.

use bytemuck::cast_slice_mut;

use super::node::Node;
use crate::exec::opencl::launch::{Argument, WIDEST_TYPE, Words};
use crate::tensor::DType;

/// A larger constant has a buffer of its own, which other kernels can share.
const SMALL_CONSTANT_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Parameters {
    /// The operands that have buffers of their own: `tensor0`, `tensor1` and so on.
    tensors: Vec<(DType, Argument)>,
    /// The contents of the buffer `constants`.
    constants: Vec<u32>,
    /// The types of the fields of the structure `numbers`, and its contents.
    fields: Vec<&'static str>,
    numbers: Vec<u32>,
}

impl Parameters {
    /// The expression for a value of this type.
    pub fn number(&mut self, type_name: &'static str, value: impl Words) -> String {
        self.fields.push(type_name);
        value.append_to(&mut self.numbers);
        format!("numbers.field{}", self.fields.len() - 1)
    }

    /// The expression for a pointer to these bytes, as elements of this type.
    pub fn constant(&mut self, type_name: &str, bytes: &[u8]) -> String {
        let start = self.constants.len();
        self.constants.resize(start + bytes.len().next_multiple_of(WIDEST_TYPE) / 4, 0);
        cast_slice_mut(&mut self.constants[start..])[..bytes.len()].copy_from_slice(bytes);
        let offset = self.number("uint", start);
        format!("((global const {type_name} *)(constants + {offset}))")
    }

    /// The expression for a pointer to one of a node's inputs.
    pub fn pointer(&mut self, node: &Node, input: usize) -> String {
        let dtype = node.dtype(input);
        match node.value(input).map(|constant| constant.bytes()) {
            Ok(bytes) if bytes.len() <= SMALL_CONSTANT_BYTES => {
                self.constant(&format!("stored_{dtype}"), bytes)
            }
            _ => {
                self.tensors.push((dtype, node.input(input)));
                format!("tensor{}", self.tensors.len() - 1)
            }
        }
    }

    /// The definition of the type of `numbers`, if there are any.
    pub fn definition(&self) -> String {
        let fields = self.fields.iter().enumerate().map(|(i, name)| format!("{name} field{i}; "));
        match fields.collect::<String>() {
            none if none.is_empty() => none,
            fields => format!("typedef struct {{ {fields}}} Numbers;\n"),
        }
    }

    /// The type, the name and the argument of each parameter.
    pub fn list(self) -> Vec<(String, String, Argument)> {
        let pointer = |element: &str| format!("global const {element} *restrict");
        let tensors = self.tensors.into_iter().enumerate().map(|(i, (dtype, argument))| {
            (pointer(&format!("stored_{dtype}")), format!("tensor{i}"), argument)
        });
        let constants = (!self.constants.is_empty())
            .then(|| (pointer("uint"), "constants".into(), Argument::Table(self.constants)));
        let numbers = (!self.numbers.is_empty())
            .then(|| ("Numbers".into(), "numbers".into(), Argument::Words(self.numbers)));
        tensors.chain(constants).chain(numbers).collect()
    }
}
