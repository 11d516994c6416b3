//! GATHER and SCATTER, and the draft's gathers of several rows for each index.

use super::elementwise::OUTPUT;
use super::prelude::*;
use super::shared::{LIST_LENGTH, SCALED_RULES, check_values_and_scales};

const INDEX_IN_RANGE: Rule = Rule::require("index_in_range");
const INDEX_UNIQUE: Rule = Rule::require("index_unique");
const ROW_COUNT: Rule = Rule::error_if("row_count_positive");

const VALUES: Argument = arg("values", "in_out_t").dims(&["N", "K", "C"]);
const INDICES: Argument = arg("indices", "index_t").dims(&["N", "W"]);
const ROWS: Argument =
    typed("row_count", ArgumentType::Fixed(DType::Int32)).dims(&["1"]).constant();
const ANY_FLOAT: TypeSet = FP8 | FP16 | BF16 | FP32;

const INDEXED: Operator = Operator {
    kind: Kind::Gather,
    outputs: OUTPUT,
    type_names: &["index_t", "in_out_t"],
    types: &[
        row(&[I32, I8 | I16 | I32], PRO_INT),
        row(&[I32, ANY_FLOAT], PRO_FP),
        draft(&[I32 | I64, BOOL | I8 | I16 | I32], PRO_ANY),
        draft(&[I64, I64], PRO_ANY),
        draft(&[I64, ANY_FLOAT], PRO_FP),
        draft(&[I32 | I64, BS32], PRO_FP),
    ],
    eval: gather,
    ..Operator::DEFAULT
};

pub(crate) static GATHER: Operator = Operator {
    inputs: &[VALUES, INDICES],
    rules: &[&[INDEX_IN_RANGE]],
    check: |node| gathered_shapes(node, 1),
    ..INDEXED
};

pub(crate) static ROW_GATHER: Operator = Operator {
    inputs: &[VALUES, INDICES, ROWS],
    types: &[
        draft(&[I32 | I64, BOOL | I8 | I32 | I64], PRO_ANY),
        draft(&[I32 | I64, I16], PRO_ANY | EXT_INT16),
        draft(&[I32 | I64, ANY_FLOAT | BS32], PRO_FP),
    ],
    rules: &[&[ROW_COUNT, INDEX_IN_RANGE]],
    check: |node| gathered_shapes(node, row_count(node)?),
    ..INDEXED
};

pub(crate) static ROW_GATHER_BLOCK_SCALED: Operator = Operator {
    inputs: &[list("values", ArgumentType::ValuesAndScales).min_rank(1), INDICES, ROWS],
    outputs: &[list("output", ArgumentType::ValuesAndScales)],
    type_names: &["index_t", "in_out_t", "scale_t"],
    types: &[
        draft(&[I32 | I64, BOOL | I8 | I16 | I32, ABSENT], PRO_ANY),
        draft(&[I64, I64, ABSENT], PRO_ANY),
        draft(&[I32 | I64, ANY_FLOAT, ABSENT], PRO_FP),
        draft(&[I32 | I64, MX, UE8M0], PRO_FP),
    ],
    rules: &[&[LIST_LENGTH, ROW_COUNT, INDEX_IN_RANGE], SCALED_RULES],
    check: |node| {
        use super::signature::{INPUT_RANK, INPUT_SHAPE};
        check_values_and_scales(node, 2)?;
        let (shape, batches) = (node.shape(0)?, node.shape(node.outputs.len())?[0]);
        ensure!(INPUT_RANK, shape.len() == 3, "values has shape {shape:?}, not [N, K, C]");
        ensure!(
            INPUT_SHAPE,
            shape[0] == batches,
            "N is {batches} in indices, but values has shape {shape:?}"
        );
        gathered_shapes(node, row_count(node)?)
    },
    ..INDEXED
};

pub(crate) static SCATTER: Operator = Operator {
    kind: Kind::Scatter,
    inputs: &[
        Argument { name: "values_in", ..VALUES },
        INDICES,
        arg("input", "in_out_t").dims(&["N", "W", "C"]),
    ],
    outputs: &[arg("values_out", "in_out_t")],
    rules: &[&[INDEX_IN_RANGE, INDEX_UNIQUE]],
    eval: scatter,
    ..INDEXED
};

fn row_count(node: &Operands) -> Checked<Dim> {
    let rows: i64 = node.scalar(node.inputs.len() - 1)?;
    ensure!(ROW_COUNT, rows >= 1, "row_count is {rows}");
    Ok(rows.into())
}

/// A gather has one tensor of values for each output, and then the indices.
fn gathered_shapes(node: &Operands, row_count: Dim) -> Inferred {
    let [n, w] = node.dims(node.outputs.len())?;
    (0..node.outputs.len()).map(|i| Ok(vec![n, w * row_count, node.dims::<3>(i)?[2]])).collect()
}

/// For each index in row-major order, the first of its `row_count` rows among all `N * K`.
fn rows_of(indices: &Tensor, values: &Tensor, row_count: usize) -> Checked<Vec<usize>> {
    let (width, rows) = (indices.shape()[1], values.shape()[1]);
    let row = |(i, k): (usize, i64)| {
        let (n, w) = (i / width, i % width);
        ensure!(
            INDEX_IN_RANGE,
            (0..=rows as i64 - row_count as i64).contains(&k),
            "indices[{n}, {w}] = {k}{}, but values has {rows} rows",
            if row_count == 1 { String::new() } else { format!(" starts {row_count} rows") }
        );
        Ok(n * rows + k as usize)
    };
    indices.to_vec().into_iter().enumerate().map(row).collect()
}

fn row_bytes(values: &Tensor) -> usize {
    values.shape()[2] * values.dtype().width()
}

fn gather(call: &mut Call) -> Evaluated {
    let indices = call.value(call.outputs.len())?;
    let row_count = call.output_shape(0)?[1] / indices.shape()[1];
    let rows = rows_of(indices, call.value(0)?, row_count)?;
    let gathered = |i| {
        let (values, size) = (call.value(i)?, row_bytes(call.value(i)?));
        Ok(Tensor::filled(values.dtype(), call.output_shape(i)?, |output| {
            for (output, row) in output.chunks_mut(size * row_count).zip(&rows) {
                output.copy_from_slice(&values.bytes()[row * size..][..size * row_count]);
            }
        }))
    };
    (0..call.outputs.len()).map(gathered).collect()
}

fn scatter(call: &mut Call) -> Evaluated {
    let (values, indices, input) = (call.value(0)?, call.value(1)?, call.value(2)?);
    let (rows, size, width) = (rows_of(indices, values, 1)?, row_bytes(values), indices.shape()[1]);
    let mut is_modified = vec![false; values.bytes().len() / size];
    let output = Tensor::try_filled(values.dtype(), values.shape(), |output| {
        output.copy_from_slice(values.bytes());
        for (i, (&row, input)) in rows.iter().zip(input.bytes().chunks(size)).enumerate() {
            let (n, w, k) = (i / width, i % width, row % values.shape()[1]);
            ensure!(
                INDEX_UNIQUE,
                !is_modified[row],
                "indices[{n}, {w}] = {k} repeats an earlier index"
            );
            is_modified[row] = true;
            output[row * size..][..size].copy_from_slice(input);
        }
        Ok(())
    })?;
    Ok(vec![output])
}
