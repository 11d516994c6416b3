//! The order in which an operator's rules and functions are applied to a node.

use super::Op;
use super::spec::{Accuracy, Call, Checked, Evaluated, Mode, Operands, Stop};

impl Op {
    /// Applies the `ERROR_IF`s, and gives the outputs' shapes.
    pub(crate) fn check(self, node: &Operands) -> Checked<Vec<Vec<usize>>> {
        let operator = self.operator();
        operator.check_counts(node)?;
        operator.matching_rows(node)?;
        operator.check_dims(node)?;
        // With unknown sizes, this applies the rules that come before the first that needs one.
        let derived = (operator.check)(node)?;
        if node.inputs.iter().any(|input| input.shape.as_static().is_none()) {
            return Err(Stop::Unknown);
        }
        operator.check_outputs(node, &derived)
    }

    /// Applies, to a node that passed [`check`](Self::check) as far as that could be decided, the
    /// `LEVEL_CHECK`s and the `REQUIRE`s that do not depend on the data.
    pub(crate) fn require(self, node: &Operands) -> Checked {
        self.operator().require_sizes(node)?;
        (self.operator().require)(node)
    }

    /// Applies the operator's own rules again, now that the values of its operands are known.
    pub(crate) fn check_values(self, node: &Operands) -> Checked {
        let operator = self.operator();
        operator.check_outputs(node, &(operator.check)(node)?)?;
        (operator.require)(node)
    }

    /// Evaluates a node that passed `check` and `require`, as far as they could be decided.
    pub(crate) fn eval(self, call: &mut Call) -> Evaluated {
        let operator = self.operator();
        // With EXT-DYNAMIC, these operands are seen for the first time now.
        if operator.inputs.iter().any(|argument| argument.is_constant) {
            self.check_values(call)?;
        }
        operator.bounds.filter(|_| call.mode == Mode::Bounds).unwrap_or(operator.eval)(call)
    }

    /// How the outputs of a valid node are judged.
    pub(crate) fn accuracy(self, node: &Operands) -> Checked<Accuracy> {
        let has_floats = node.inputs.iter().chain(&node.outputs).any(|o| o.dtype.is_float());
        Ok(match (self.operator().accuracy)(node)? {
            accuracy @ (Accuracy::RescaleInexact | Accuracy::Unspecified) => accuracy,
            accuracy if has_floats => accuracy,
            _ => Accuracy::Exact,
        })
    }
}
