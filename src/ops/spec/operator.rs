//! The definition of an operator.

use super::types::TypeRow;
use super::{
    Accuracy, Argument, Attributes, Call, Checked, Dim, Features, Kind, Operands, Rule,
    StridedCopy, Version, dims,
};
use crate::tensor::Tensor;

/// The shape of each output.
pub(crate) type Inferred = Checked<Vec<Vec<Dim>>>;
/// The value of each output.
pub(crate) type Evaluated = Checked<Vec<Tensor>>;

/// All that the specification says of one operator.
///
/// Each function may rely on the table of arguments, the type rows and the functions above it.
pub(crate) struct Operator {
    pub kind: Kind,
    pub inputs: &'static [Argument],
    pub outputs: &'static [Argument],
    /// The columns of `types`. `acc_type` is bound by that attribute.
    pub type_names: &'static [&'static str],
    pub types: &'static [TypeRow],
    /// The rules that the functions below can break, in groups that operators can share.
    pub rules: &'static [&'static [Rule]],
    /// Rules that the tables imply, but that no node can be the first to break.
    pub spared: &'static [Rule],
    /// The names of the blocks that the operator calls.
    pub blocks: fn(&Attributes) -> Vec<&str>,
    /// The extensions and the version that the node needs, besides those of its type row.
    pub needs: fn(&Operands) -> (Features, Version),
    /// Applies the `ERROR_IF`s, and derives the outputs' shapes. Those that need an operand's
    /// value come last, since the value may be known only at run time.
    pub check: fn(&Operands) -> Inferred,
    /// Applies the `LEVEL_CHECK`s, and the `REQUIRE`s that do not depend on the data.
    pub require: fn(&Operands) -> Checked,
    pub eval: fn(&mut Call) -> Evaluated,
    /// For [`Kind::Copy`], the copies that make the output when they are done in this order.
    pub copies: fn(&Operands) -> Checked<Vec<StridedCopy>>,
    /// The rule for a node with a floating-point operand, or with an inexact attribute.
    pub accuracy: fn(&Operands) -> Checked<Accuracy>,
    /// The tensors that the accuracy rule needs beside the precise result.
    pub bounds: Option<fn(&mut Call) -> Evaluated>,
}

impl Operator {
    /// An exact operator whose output is its first input.
    pub const DEFAULT: Self = Self {
        kind: Kind::Opaque,
        inputs: &[],
        outputs: &[],
        type_names: &["in_out_t"],
        types: &[],
        rules: &[],
        spared: &[],
        blocks: |_| Vec::new(),
        needs: |_| (Features(0), Version::V1_0),
        check: |node| Ok(vec![dims(node.shape(0)?)]),
        require: |_| Ok(()),
        eval: |call| Ok(vec![call.value(0)?.clone()]),
        copies: |_| Ok(Vec::new()),
        accuracy: |_| Ok(Accuracy::Exact),
        bounds: None,
    };
}
