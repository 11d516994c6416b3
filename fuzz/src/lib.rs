//! What the fuzz targets share.

mod mutate;

use std::path::PathBuf;
use std::sync::LazyLock;

use tosa_oracle::{DType, Error, Graph, Level, Options, Reference, Result, Tensor};

/// Limits under which any run is short, so that a slow one is a fault.
pub fn small_options() -> Options {
    let mut options = Options::default().with_executor(Reference::new());
    options.limits.memory = 256 << 10;
    options.limits.iterations = 32;
    options
}

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(b"TOSA")
}

/// A JSON document with one value changed.
pub fn changed_json(bytes: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut document = serde_json::from_slice(bytes).ok()?;
    mutate::change(&mut document, seed);
    serde_json::to_vec(&document).ok()
}

/// A binary graph with one value changed.
pub fn changed_graph(bytes: &[u8], seed: u32) -> Option<Vec<u8>> {
    let json = Graph::from_bytes(bytes.to_vec()).ok()?.to_json().ok()?;
    Graph::from_bytes(changed_json(json.as_bytes(), seed)?).ok()?.to_bytes().ok()
}

/// Text in which one word or number has been put in another's place.
pub fn changed_token(bytes: &[u8], seed: u32) -> Option<Vec<u8>> {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"%._".contains(byte);
    let mut tokens: Vec<&[u8]> = bytes.chunk_by(|a, b| is_part(a) == is_part(b)).collect();
    let words: Vec<usize> = (0..tokens.len()).filter(|&i| is_part(&tokens[i][0])).collect();
    let [to, from] = [seed >> 1, seed >> 16].map(|n| words.get(n as usize % words.len().max(1)));
    tokens[*to?] = tokens[*from?];
    Some(tokens.concat())
}

/// Has one in `$period` of the fuzzer's mutations made by `$change`, where that can be done.
#[macro_export]
macro_rules! mutate_with {
    ($change:expr, $period:expr) => {
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            let changed = seed.is_multiple_of($period).then(|| $change(&data[..size], seed));
            match changed.flatten().filter(|changed: &Vec<u8>| changed.len() <= max_size) {
                Some(changed) => {
                    data[..changed.len()].copy_from_slice(&changed);
                    changed.len()
                }
                None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
            }
        });
    };
}

/// Writes a graph in one of the formats.
pub type Writer = fn(&Graph) -> Result<Vec<u8>>;

/// Loads and validates a graph. Written by `write` and read again, it must keep its verdict.
pub fn load_and_validate(bytes: &[u8], write: Writer) {
    let Ok(graph) = Graph::from_bytes(bytes.to_vec()).inspect_err(describe) else { return };
    let level = if bytes.len().is_multiple_of(2) { Level::EightK } else { Level::None };
    let verdict = |graph: Graph| {
        let valid = graph.validate(level).inspect_err(describe);
        valid.as_ref().map(Graph::requirements).err().map(|error| error.fault().map(|f| f.kind))
    };
    let again = write(&graph).map(|written| Graph::from_bytes(written).expect("we wrote it"));
    let expected = verdict(graph);
    if let Ok(again) = again {
        assert_eq!(verdict(again), expected, "writing changed the verdict");
    }
}

/// Makes an error's message, which must not be able to steer a terminal.
pub fn describe(error: &Error) {
    let message = error.to_string();
    assert!(!message.contains(|c: char| c.is_control() && c != '\n'), "{message:?}");
}

/// Writes a file in this process's scratch folder.
pub fn scratch_file(name: &str, bytes: &[u8]) -> PathBuf {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    let path = FOLDER.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// A tensor whose elements have the next `bytes`, or as many of their bits as the type has.
pub fn tensor(
    dtype: DType,
    shape: &[usize],
    bytes: &mut impl Iterator<Item = u8>,
) -> Option<Tensor> {
    if let Some(values) = dtype.block_values() {
        let (last, outer) = shape.split_last()?;
        let values = tensor(values, shape, bytes)?;
        let scales = tensor(DType::Fp8UE8M0, &[outer, &[last / 32]].concat(), bytes)?;
        return Tensor::block_scaled(&values, &scales).ok();
    }
    let unused = 64 - dtype.bits();
    let codes =
        (0..shape.iter().fold(1_usize, |count, &dim| count.saturating_mul(dim))).map(|_| {
            let word =
                bytes.take(dtype.width()).zip(0..).map(|(byte, i)| u64::from(byte) << (8 * i));
            let high = word.sum::<u64>() << unused;
            let is_signed = !dtype.is_float() && dtype != DType::Bool;
            if is_signed { (high as i64 >> unused) as u64 } else { high >> unused }
        });
    match dtype.width() {
        1 => Tensor::new(dtype, shape, codes.map(|code| code as u8).collect()),
        2 => Tensor::new(dtype, shape, codes.map(|code| code as u16).collect()),
        4 => Tensor::new(dtype, shape, codes.map(|code| code as u32).collect()),
        _ => Tensor::new(dtype, shape, codes.collect()),
    }
    .ok()
}
