//! TRANSPOSE_CONV2D: a convolution whose window reads the input spread out by the stride.

use super::conv::{CONVOLUTION, Convolution, RULES};
use super::window::{ATTRIBUTE_RULES, TRANSPOSED_RULES, Window};
use crate::ops::prelude::*;

pub(crate) static TRANSPOSE_CONV2D: Operator = Operator {
    kind: Kind::Convolution(Filter::Transposed),
    rules: &[ATTRIBUTE_RULES, TRANSPOSED_RULES, RULES],
    check: |node| Convolution::transposed(node)?.check(node),
    require: |node| Convolution::transposed(node)?.window.require_level(node.level),
    eval: |call| Convolution::transposed(call)?.eval(call),
    accuracy: |node| Ok(Convolution::transposed(node)?.accuracy()),
    bounds: Some(|call| Convolution::transposed(call)?.eval(call)),
    ..CONVOLUTION
};

impl Convolution {
    pub fn transposed(node: &Operands) -> Checked<Self> {
        let weight = node.shape(1)?;
        Self::new(node, Window::of_transposed_convolution(node, &weight[1..3])?, weight[0])
    }
}
