//! MLIR text is loaded, validated, written in one of the spellings, and loaded again.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use tosa_oracle::MlirSyntax::{Latest, Llvm21, Llvm22};
use tosa_oracle_fuzz::{Writer, changed_token, is_binary, load_and_validate, mutate_with};

mutate_with!(changed_token, 2);

const WRITERS: [Writer; 4] = [
    |graph| graph.to_mlir(Llvm21).map(String::into_bytes),
    |graph| graph.to_mlir(Llvm22).map(String::into_bytes),
    |graph| graph.to_mlir(Latest).map(String::into_bytes),
    |graph| graph.to_generic_mlir(Latest).map(String::into_bytes),
];

/// Whether a type would make a splat that is within the reader's limit, but slow to fill.
fn has_large_type(bytes: &[u8]) -> bool {
    let elements = |ty: &str| {
        let sizes = ty.split('x').map_while(|size| size.trim().parse::<u64>().ok());
        sizes.fold(1, u64::saturating_mul)
    };
    let text = String::from_utf8_lossy(bytes);
    text.split('<').any(|ty| (1 << 18..1 << 32).contains(&elements(ty)))
}

fuzz_target!(|bytes: &[u8]| -> Corpus {
    if is_binary(bytes) || has_large_type(bytes) {
        return Corpus::Reject;
    }
    load_and_validate(bytes, WRITERS[bytes.len() / 2 % WRITERS.len()]);
    Corpus::Keep
});
