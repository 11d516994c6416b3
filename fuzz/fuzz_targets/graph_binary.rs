//! A `.tosa` file is loaded, validated, written, and loaded again.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use tosa_oracle::Graph;
use tosa_oracle_fuzz::{changed_graph, is_binary, load_and_validate, mutate_with};

mutate_with!(changed_graph, 64);

fuzz_target!(|bytes: &[u8]| -> Corpus {
    if !is_binary(bytes) {
        return Corpus::Reject;
    }
    load_and_validate(bytes, Graph::to_bytes);
    Corpus::Keep
});
