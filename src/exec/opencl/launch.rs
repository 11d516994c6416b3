//! The description of one call of a kernel. It has numbers, type names and our own source text,
//! and never a graph's text.

use std::fmt::Display;

use crate::graph::ValueId;
use crate::tensor::DType;

/// The text of these files of `kernels/`, one after the other.
macro_rules! sources {
    ($($name:literal),+) => {
        concat!($(include_str!(concat!("../kernels/", $name, ".cl"))),+)
    };
}
pub(super) use sources;

const PRELUDE: &str = concat!(
    include_str!("kernels/common.cl"),
    include_str!("kernels/floats.cl"),
    include_str!("kernels/types.cl"),
    include_str!("kernels/scalar.cl")
);

/// Offsets on the device have 31 bits, so a tensor has fewer elements than this.
pub(super) const MAX_ELEMENTS: usize = 1 << 31;

/// Below this many elements speed hardly matters, and all shapes share a few plain programs.
pub(super) const SMALL: usize = 1 << 13;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Argument {
    /// A tensor that the step reads.
    Input(ValueId),
    /// A tensor that the step makes.
    Output(ValueId),
    /// A tensor that the step makes by changing one that it reads.
    Updated { input: ValueId, output: ValueId },
    /// A buffer that the step's launches share: those that give the same `id` get the same one.
    Scratch { id: usize, bytes: usize },
    /// A buffer with these contents.
    Table(Vec<u32>),
    /// The word in which kernels report a broken `REQUIRE`.
    Status,
    /// A number, or a structure of 32-bit numbers.
    Words(Vec<u32>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Work {
    /// At least this many work-items, in groups of any size.
    Items(usize),
    Groups {
        count: usize,
        size: usize,
        /// The local memory that the source declares.
        local_bytes: usize,
    },
}

#[derive(Debug)]
pub(crate) struct Launch {
    /// The kernel's name in `body`.
    pub name: &'static str,
    /// What comes between the prelude and `body`: definitions and generated code.
    pub header: String,
    body: &'static str,
    pub arguments: Vec<Argument>,
    pub work: Work,
    /// Whether a custom operator gave the arguments, which then may not be those of the source.
    pub is_custom: bool,
    /// Whether it makes a scratch buffer from constants, and so is run when the graph is prepared.
    pub runs_once: bool,
}

impl Launch {
    pub fn new(name: &'static str, body: &'static str, work: Work) -> Self {
        let (header, arguments) = Default::default();
        Self { name, header, body, arguments, work, is_custom: false, runs_once: false }
    }

    pub fn source(&self) -> String {
        [PRELUDE, &self.header, self.body].concat()
    }

    pub fn define(mut self, name: impl Display, value: impl Display) -> Self {
        self.header += &format!("#define {name} {value}\n");
        self
    }

    pub fn flag(self, name: &str, is_set: bool) -> Self {
        self.define(name, u8::from(is_set))
    }

    /// Lets the kernel speak of `dtype` by its role: `in_t`, `decode_in`, `IN_BITS` and so on.
    pub fn typed(self, role: &str, dtype: DType) -> Self {
        let upper = role.to_uppercase();
        self.define(format!("{role}_t"), format!("stored_{dtype}"))
            .define(format!("decode_{role}"), format!("decode_{dtype}"))
            .define(format!("round_{role}"), format!("round_{dtype}"))
            .define(format!("encode_{role}"), format!("encode_{dtype}"))
            .define(format!("{upper}_BITS"), dtype.bits())
            .flag(&format!("{upper}_IS_FLOAT"), dtype.is_float())
    }

    /// Adds the next arguments.
    pub fn with(mut self, arguments: impl IntoIterator<Item = Argument>) -> Self {
        self.arguments.extend(arguments);
        self
    }

    /// The room that the arguments take, with 64-bit pointers.
    pub fn argument_bytes(&self) -> usize {
        let bytes = |argument: &Argument| match argument {
            Argument::Words(words) => size_of_val(&words[..]).next_multiple_of(8),
            _ => 8,
        };
        self.arguments.iter().map(bytes).sum()
    }
}

/// What can be part of a structure that a kernel takes.
pub(super) trait Words {
    fn append_to(self, words: &mut Vec<u32>);
}

macro_rules! integer_words {
    ($($integer:ty),*) => {$(
        impl Words for $integer {
            /// Negative numbers become the `int` with the same value.
            fn append_to(self, words: &mut Vec<u32>) {
                words.push(self as u32);
            }
        }
    )*};
}
integer_words!(usize, isize, i64, i128);

impl Words for f32 {
    fn append_to(self, words: &mut Vec<u32>) {
        words.push(self.to_bits());
    }
}

/// The kernels' `Divisor`, for a size from 1 to 2^31.
#[derive(Clone, Copy)]
pub(super) struct Divisor(pub usize);

impl Words for Divisor {
    /// Granlund and Montgomery's multiplier, less its 33rd bit.
    fn append_to(self, words: &mut Vec<u32>) {
        let size = self.0 as u64;
        let shift = size.next_power_of_two().ilog2();
        let magic = (((1 << shift) - size) << 32) / size + 1;
        words.extend([size as u32, magic as u32, shift]);
    }
}

/// The argument that is a structure of these fields, or this one number.
macro_rules! words {
    ($($field:expr),+ $(,)?) => {{
        let mut words = Vec::new();
        $($crate::exec::opencl::launch::Words::append_to($field, &mut words);)+
        $crate::exec::opencl::launch::Argument::Words(words)
    }};
}
pub(super) use words;

/// The bytes of OpenCL's widest type.
pub(super) const WIDEST_TYPE: usize = 64;

/// The OpenCL type that moves this many bytes at once.
pub(super) fn whole_type(bytes: usize) -> &'static str {
    ["uchar", "ushort", "uint", "uint2", "uint4", "uint8", "uint16"][bytes.ilog2() as usize]
}

/// The largest power of two, up to the power of two `most`, that divides all of `sizes`.
pub(super) fn common_lanes(most: usize, sizes: impl IntoIterator<Item = usize>) -> usize {
    1 << sizes.into_iter().fold(most, |bits, size| bits | size).trailing_zeros()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn divisors_divide_every_offset() {
        let last = MAX_ELEMENTS - 1;
        for size in (1..300).chain([65_535, 65_537, 1 << 30, (1 << 30) + 1, last, MAX_ELEMENTS]) {
            let mut words = Vec::new();
            Divisor(size).append_to(&mut words);
            let top = last / size * size;
            for n in [0, size - 1, size.min(last), top.max(1) - 1, top, last].map(|n| n as u32) {
                let high = ((u64::from(n) * u64::from(words[1])) >> 32) as u32;
                assert_eq!((high + n) >> words[2], n / size as u32, "{n} / {size}");
            }
        }
    }
}
