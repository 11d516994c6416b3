//! A graph in JSON is loaded, validated, written, and loaded again.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use tosa_oracle_fuzz::{changed_json, is_binary, load_and_validate, mutate_with};

mutate_with!(changed_json, 4);

fuzz_target!(|bytes: &[u8]| -> Corpus {
    if is_binary(bytes) {
        return Corpus::Reject;
    }
    load_and_validate(bytes, |graph| graph.to_json().map(String::into_bytes));
    Corpus::Keep
});
