//! MLIR text: reading it in every spelling, as it is pasted, and writing it.

mod bad_input;
mod commands;
mod constants;
mod pasted;
mod spellings;
mod writing;

use tosa_oracle::{Graph, Result, Tensor};

use crate::common::run;

/// A function of these arguments whose body ends with `%y` of this type, which it returns.
fn function(arguments: &str, body: &str, result: &str) -> String {
    format!("func.func @main({arguments}) -> {result} {{\n{body}\nreturn %y : {result}\n}}\n")
}

fn read(text: &str) -> Result<Graph> {
    Graph::from_bytes(text.into())
}

/// The elements of each output.
#[track_caller]
fn outputs(text: &str, inputs: &[Tensor]) -> Vec<Vec<f64>> {
    let tensors = read(text).and_then(|graph| run(&graph, inputs));
    let tensors = tensors.unwrap_or_else(|error| panic!("{error}\n\n{text}"));
    tensors.iter().map(|tensor| tensor.to_f64().into_iter().collect()).collect()
}

/// Asserts that reading `text` fails, with these words.
#[track_caller]
fn refused(text: &str, words: &str) {
    let message = read(text).expect_err(text).to_string();
    assert!(message.contains(words), "no {words:?} in:\n{message}");
}
