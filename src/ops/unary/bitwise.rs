//! BITWISE_NOT, LOGICAL_NOT and CLZ.

use crate::ops::binary::bitwise::{BITWISE_TYPES, LOGICAL_TYPES};
use crate::ops::elementwise::{UNARY, map};
use crate::ops::prelude::*;

pub(crate) static BITWISE_NOT: Operator =
    Operator { types: BITWISE_TYPES, eval: |call| map(call, |[x]: [i64; 1]| !x), ..UNARY };

pub(crate) static LOGICAL_NOT: Operator =
    Operator { types: LOGICAL_TYPES, eval: |call| map(call, |[x]: [i64; 1]| x ^ 1), ..UNARY };

pub(crate) static CLZ: Operator = Operator {
    types: &[row(&[I32], PRO_INT), INT64],
    eval: |call| {
        let dtype = call.dtype(0);
        map(call, |[x]| i64::from(dtype.zero_extend(x).leading_zeros() - (64 - dtype.bits())))
    },
    ..UNARY
};
