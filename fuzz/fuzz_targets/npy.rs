//! A `.npy` file is read as every type, and what is read must survive being written. A file that
//! starts with `{` is an array in JSON.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tosa_oracle::{DType, Error, GraphBuilder, Shape, Tensor, TestCase};
use tosa_oracle_fuzz::{describe, scratch_file, small_options};

fuzz_target!(|bytes: &[u8]| if bytes.starts_with(b"{") { json(bytes) } else { npy(bytes) });

fn npy(bytes: &[u8]) {
    let path = scratch_file("x.npy", bytes);
    for &dtype in DType::ALL.iter().filter(|dtype| dtype.block_values().is_none()) {
        match Tensor::read_npy(&path, dtype, &Shape::Unranked).inspect_err(describe) {
            Ok(tensor) => check(&tensor, &path.with_file_name("again.npy")),
            Err(Error::Input(_)) => {}
            // It is damaged, whatever the type.
            Err(_) => return,
        }
    }
}

fn check(tensor: &Tensor, path: &std::path::Path) {
    assert_eq!(tensor.to_f64().shape(), tensor.shape());
    tensor.write_npy(path).unwrap();
    assert!(Tensor::read_npy(path, tensor.dtype(), &tensor.shape().into()).unwrap() == *tensor);
}

fn json(bytes: &[u8]) {
    scratch_file("array.json", bytes);
    let descriptor = br#"{"tosa_file": "", "ifm_name": ["x"], "ifm_file": ["array.npy"]}"#;
    let test = TestCase::open(scratch_file("desc.json", descriptor)).unwrap();
    for &dtype in DType::ALL {
        let mut builder = GraphBuilder::new();
        builder.input("x", dtype, Shape::Unranked);
        let inputs = test.inputs(&builder.build().unwrap(), &small_options());
        if let Err(Error::Format(_)) = inputs.inspect_err(describe) {
            return;
        }
    }
}
