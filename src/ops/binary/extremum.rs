//! MAXIMUM and MINIMUM.

use crate::ops::elementwise::{BINARY, map};
use crate::ops::prelude::*;
use crate::ops::shared::{apply_max, apply_min, by_class};

const EXTREMUM: Operator = Operator {
    types: &[row(&[I32], PRO_INT), FLOATS, INT64],
    accuracy: |_| Ok(Accuracy::Extremum),
    ..BINARY
};

pub(crate) static MAXIMUM: Operator = Operator {
    eval: |call| {
        let nan_mode = call.attributes.nan_mode;
        by_class!(call, W => map(call, |[a, b]: [W; 2]| apply_max(a, b, nan_mode)))
    },
    ..EXTREMUM
};

pub(crate) static MINIMUM: Operator = Operator {
    eval: |call| {
        let nan_mode = call.attributes.nan_mode;
        by_class!(call, W => map(call, |[a, b]: [W; 2]| apply_min(a, b, nan_mode)))
    },
    ..EXTREMUM
};
