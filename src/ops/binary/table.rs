//! TABLE.

use crate::ops::elementwise::{map, try_map};
use crate::ops::prelude::*;

const TABLE_SIZE: Rule = Rule::require("table_size");
const SLOPE: Rule = Rule::require("slope_fits_int16");

pub(crate) static TABLE: Operator = Operator {
    kind: Kind::Elementwise(Elementwise::Table),
    inputs: &[arg("input1", "in_t"), arg("table", "table_t").dims(&["TABLE_SIZE"]).constant()],
    outputs: &[arg("output", "out_t")],
    type_names: &["in_t", "table_t", "out_t"],
    types: &[row(&[I8, I8, I8], PRO_INT), row(&[I16, I16, I32], EXT_INT16)],
    rules: &[&[TABLE_SIZE, SLOPE]],
    require: |node| {
        let (dtype, [size]) = (node.dtype(0), node.dims(1)?);
        let needed = if dtype == DType::Int8 { 256 } else { 513 };
        ensure!(
            TABLE_SIZE,
            size == needed,
            "the table has {size} entries, but {dtype} needs {needed}"
        );
        Ok(())
    },
    eval,
    ..Operator::DEFAULT
};

fn eval(call: &mut Call) -> Evaluated {
    let table: Vec<i64> = call.value(1)?.to_vec();
    if call.dtype(0) == DType::Int8 {
        return map(call, |[value]: [i64; 1]| table[(value + 128) as usize]);
    }
    // `apply_lookup_s`: 9 bits choose an entry, and 7 interpolate towards the next.
    try_map(call, |[value]: [i64; 1]| {
        let (index, fraction) = (((value + 32768) >> 7) as usize, value & 0x7f);
        let (base, next) = (table[index], table[index + 1]);
        let slope = next - base;
        ensure!(
            SLOPE,
            i16::try_from(slope).is_ok(),
            "table[{index}] = {base} is too far from the next entry, {next}"
        );
        Ok((base << 7) + slope * fraction)
    })
}
