//! The bitwise and logical AND, OR and XOR. Booleans are 0 or 1, so both are the same arithmetic.

use crate::ops::elementwise::{BINARY, map};
use crate::ops::prelude::*;

pub(crate) const BITWISE_TYPES: &[TypeRow] = &[row(&[I8 | I16 | I32], PRO_INT), INT64];
pub(crate) const LOGICAL_TYPES: &[TypeRow] = &[row(&[BOOL], PRO_ANY)];

const AND: Operator = Operator { eval: |call| map(call, |[a, b]: [i64; 2]| a & b), ..BINARY };
const OR: Operator = Operator { eval: |call| map(call, |[a, b]: [i64; 2]| a | b), ..BINARY };
const XOR: Operator = Operator { eval: |call| map(call, |[a, b]: [i64; 2]| a ^ b), ..BINARY };

pub(crate) static BITWISE_AND: Operator = Operator { types: BITWISE_TYPES, ..AND };
pub(crate) static BITWISE_OR: Operator = Operator { types: BITWISE_TYPES, ..OR };
pub(crate) static BITWISE_XOR: Operator = Operator { types: BITWISE_TYPES, ..XOR };
pub(crate) static LOGICAL_AND: Operator = Operator { types: LOGICAL_TYPES, ..AND };
pub(crate) static LOGICAL_OR: Operator = Operator { types: LOGICAL_TYPES, ..OR };
pub(crate) static LOGICAL_XOR: Operator = Operator { types: LOGICAL_TYPES, ..XOR };
