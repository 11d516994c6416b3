//! The terms in which operators are defined: arguments, type rows, rules, levels and accuracy.

mod accuracy;
mod argument;
mod attributes;
mod feature;
mod level;
mod operands;
mod operator;
mod rule;
pub(crate) mod types;

pub(crate) use accuracy::{AbsError, Accuracy};
pub(crate) use argument::{Argument, ArgumentType, Dims, arg, list, shape_arg, typed};
pub use attributes::{Attributes, NanMode, ResizeMode, RoundingMode};
pub use feature::{Feature, Features, Version};
pub use level::Level;
pub use operands::Mode;
pub(crate) use operands::{BlockSignature, Call, Context, Dim, Operand, Operands, Progress, dims};
pub(crate) use operator::{Evaluated, Inferred, Operator};
pub(crate) use rule::{Checked, Rule, RuleKind, Stop, ensure};
