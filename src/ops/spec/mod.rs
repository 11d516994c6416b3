//! The terms in which operators are defined: kinds, arguments, type rows, rules, levels and accuracy.

mod accuracy;
mod argument;
mod attributes;
mod feature;
mod kind;
mod level;
mod operands;
mod operator;
mod rule;
mod strided_copy;
pub(crate) mod types;

pub(crate) use accuracy::{AbsError, Accuracy};
pub(crate) use argument::{Argument, ArgumentType, Dims, arg, list, shape_arg, typed};
pub use attributes::{Attributes, NanMode, ResizeMode, RoundingMode};
pub use feature::{Feature, Features, Version};
pub(crate) use kind::{Access, Combiner, Elementwise, Extreme, Filter, Kind};
pub use level::Level;
pub use operands::Mode;
pub(crate) use operands::{
    BlockSignature, Call, Dim, InterruptCheck, Operand, Operands, Progress, dims,
};
pub(crate) use operator::{Evaluated, Inferred, Operator};
pub(crate) use rule::{Checked, Rule, RuleKind, Stop, ensure};
pub(crate) use strided_copy::{CopyAxis, StridedCopy, offset_of, strides};
