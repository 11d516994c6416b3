//! How a custom operator describes a call of an OpenCL kernel.

use crate::tensor::DType;

#[derive(Clone, Debug)]
pub(crate) enum KernelArgument {
    Input(usize),
    Output(usize),
    Updated { input: usize, output: usize },
    Words(Vec<u32>),
    Status,
}

/// One call of an OpenCL kernel, whose arguments are added in order.
///
/// All its text is `'static`, so that nothing from a graph can reach the source.
#[derive(Clone, Debug)]
pub struct OpenClKernel {
    pub(crate) name: &'static str,
    pub(crate) source: &'static str,
    pub(crate) items: usize,
    pub(crate) defines: Vec<(&'static str, i64)>,
    pub(crate) types: Vec<(&'static str, DType)>,
    pub(crate) arguments: Vec<KernelArgument>,
    pub(crate) needs_fp64: bool,
    /// The elements that a work-item takes one after another. Only the built-in kernels say so, and
    /// they compute with the executor's own functions, which are right on any device.
    pub(crate) loop_length: Option<usize>,
}

impl OpenClKernel {
    /// The kernel `name` in `source`, on one dimension of at least `items` work-items. Those past
    /// that number must do nothing.
    pub fn new(name: &'static str, source: &'static str, items: usize) -> Self {
        Self {
            name,
            source,
            items,
            defines: Vec::new(),
            types: Vec::new(),
            arguments: Vec::new(),
            needs_fp64: false,
            loop_length: None,
        }
    }

    pub(crate) fn built_in(self, loop_length: usize) -> Self {
        Self { loop_length: Some(loop_length), ..self }
    }

    /// Defines a macro for the source. Each different value costs a compilation.
    #[must_use]
    pub fn define(mut self, name: &'static str, value: i64) -> Self {
        self.defines.push((name, value));
        self
    }

    /// Lets the source speak of a type by a role. For the role `out`, the type `out_t` is a stored
    /// element, `decode_out` gives its value, `encode_out` stores the nearest to a value, and the
    /// macros `OUT_BITS` and `OUT_IS_FLOAT` are defined.
    #[must_use]
    pub fn with_type(mut self, role: &'static str, dtype: DType) -> Self {
        self.types.push((role, dtype));
        self
    }

    /// Leaves the node to the CPU on a device without `double`.
    #[must_use]
    pub fn needs_fp64(self) -> Self {
        Self { needs_fp64: true, ..self }
    }

    fn argument(mut self, argument: KernelArgument) -> Self {
        self.arguments.push(argument);
        self
    }

    /// Adds the buffer of one of the node's inputs, which the kernel must not write.
    #[must_use]
    pub fn input(self, input: usize) -> Self {
        self.argument(KernelArgument::Input(input))
    }

    /// Adds the buffer of one of the node's outputs. The node's kernels must write all of it.
    #[must_use]
    pub fn output(self, output: usize) -> Self {
        self.argument(KernelArgument::Output(output))
    }

    /// Adds the buffer of an output that starts with the elements of an input of its size. It is
    /// the input's own buffer if nothing else needs that, and otherwise a copy.
    #[must_use]
    pub fn output_from(self, output: usize, input: usize) -> Self {
        self.argument(KernelArgument::Updated { input, output })
    }

    /// Adds a `uint`, or a structure of them.
    #[must_use]
    pub fn words(self, words: impl Into<Vec<u32>>) -> Self {
        self.argument(KernelArgument::Words(words.into()))
    }

    /// Adds a `global uint *status`. If the kernel calls `report(false, status)`, the operator's
    /// `eval` is asked for the broken rule.
    #[must_use]
    pub fn status(self) -> Self {
        self.argument(KernelArgument::Status)
    }
}
