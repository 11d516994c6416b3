//! The gathers and SCATTER.

use super::layout;
use super::node::{Lowered, Node};
use crate::exec::opencl::launch::{
    Argument, Divisor, Launch, SMALL, Work, common_lanes, sources, whole_type, words,
};

use crate::ops::spec::StridedCopy;

/// The type of the words in which an input's rows are moved, and their number in a row.
fn row_words(node: &Node, input: usize) -> Lowered<(&'static str, usize)> {
    let (width, channels) = (node.dtype(input).width(), node.shape(input)?[2]);
    let lanes = if node.count()? < SMALL { 1 } else { common_lanes(16 / width, [channels]) };
    Ok((whole_type(width * lanes), channels / lanes))
}

/// A gather has one tensor of values for each output, and then the indices.
pub(super) fn gather(node: &Node) -> Lowered<Vec<Launch>> {
    let indices = node.outputs.len();
    let ([batches, rows, _], [_, width]) = (node.dims(0)?, node.dims(indices)?);
    let [batches, rows, width] = [batches, rows, width].map(|size| size as usize);
    let row_count = node.output_shape(0)?[1] / width;
    let launch = |i| {
        let (word, row) = row_words(node, i)?;
        let (count, last) = (batches * width * row_count * row, rows as isize - row_count as isize);
        let layout = words![count, Divisor(row_count * row), Divisor(width), rows, row, last];
        Ok(Launch::new("gather", sources!("gather"), Work::Items(count))
            .define("word_t", word)
            .typed("index", node.dtype(indices))
            .with([node.input(i), node.input(indices), layout, node.output(i), Argument::Status]))
    };
    (0..indices).map(launch).collect()
}

pub(super) fn scatter(node: &Node) -> Lowered<Vec<Launch>> {
    let (values, width, (word, row)) = (node.shape(0)?, node.shape(1)?[1], row_words(node, 0)?);
    let (claims, all_rows) = (values[0] * width, values[0] * values[1]);
    let (owners, no_owner) = (Argument::Scratch { id: 0, bytes: 4 * all_rows }, vec![u32::MAX]);
    let clear = layout::copy(
        &StridedCopy::filling(&[all_rows], &[0]),
        4,
        Argument::Table(no_owner),
        owners.clone(),
    );
    let claim = Launch::new("scatter_claim", sources!("scatter_claim"), Work::Items(claims))
        .typed("index", node.dtype(1))
        .with([node.input(1), words![Divisor(width)], words![values[1]], words![claims]])
        .with([owners.clone(), Argument::Status]);
    let fill = Launch::new("scatter", sources!("scatter"), Work::Items(all_rows * row))
        .define("word_t", word)
        .with([node.input(0), node.input(2), owners])
        .with([words![Divisor(row)], words![all_rows * row], node.output(0)]);
    Ok(vec![clear, claim, fill])
}
