//! `.npy` files, against bytes laid out by hand from NumPy's description of the format.

use tosa_oracle::DType::{
    Bf16, BlockFp4E2M1, Bool, Fp4E2M1, Fp6E2M3, Fp32, Int4, Int8, Int16, Int48,
};
use tosa_oracle::{DType, Result, Shape, Tensor};

use crate::command::Sandbox;
use crate::common::{floats, ints};

fn npy(version: u8, descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    let length = (header.len() as u32).to_le_bytes();
    [
        b"\x93NUMPY",
        &[version, 0][..],
        &length[..if version == 1 { 2 } else { 4 }],
        header.as_bytes(),
        data,
    ]
    .concat()
}

fn read(bytes: &[u8], dtype: DType, shape: impl Into<Shape>) -> Result<Tensor> {
    let sandbox = Sandbox::new();
    sandbox.write("x.npy", bytes);
    Tensor::read_npy(sandbox.path("x.npy"), dtype, &shape.into())
}

#[test]
fn every_version_order_and_layout_gives_the_plain_result() {
    let plain = ints(Int16, &[2, 3], &[1, 2, 3, 4, 5, -2]);
    for version in 1..=3 {
        for (descr, fortran_order, data) in [
            ("<i2", "False", [1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 0xfe, 0xff]),
            (">i2", "False", [0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0xff, 0xfe]),
            ("<i2", "True", [1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 0xfe, 0xff]),
            (">u2", "True", [0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0xff, 0xfe]),
        ] {
            assert_eq!(
                read(&npy(version, descr, fortran_order, "(2, 3)", &data), Int16, [2, 3]).unwrap(),
                plain
            );
        }
    }
}

#[test]
fn a_header_may_have_the_spellings_that_numpy_loads() {
    for (descr, shape) in [("int16", "(1,)"), ("<h", "(1,)"), ("=i2", "(1,)"), ("<i2", "(1L,)")] {
        let bytes = npy(1, descr, "False", shape, &[2, 1]);
        assert_eq!(read(&bytes, Int16, [1]).unwrap(), ints(Int16, &[1], &[258]), "{descr}");
    }
}

#[test]
fn types_that_numpy_lacks_are_read_as_arm_stores_them() {
    let stored = |descr, shape, data: &[u8]| npy(1, descr, "False", shape, data);
    assert_eq!(
        read(&stored("<V2", "()", &[0x80, 0x3f]), Bf16, []).unwrap(),
        floats(Bf16, &[], &[1.0])
    );
    assert_eq!(
        read(&stored("|b1", "(2,)", &[0, 7]), Bool, [2]).unwrap(),
        ints(Bool, &[2], &[0, 1])
    );
    let fp4 = floats(Fp4E2M1, &[3], &[0.5, -6.0, 1.0]);
    assert_eq!(read(&stored("|u1", "(2,)", &[0xf1, 0x02]), Fp4E2M1, [3]).unwrap(), fp4);
    assert_eq!(read(&stored("<V1", "(3,)", &[1, 15, 2]), Fp4E2M1, [3]).unwrap(), fp4);
    // The codes 1, 2, 3 and 63, from the low bits up.
    let fp6 = floats(Fp6E2M3, &[4], &[0.125, 0.25, 0.375, -7.5]);
    assert_eq!(read(&stored("|u1", "(3,)", &[0x81, 0x30, 0xfc]), Fp6E2M3, [4]).unwrap(), fp6);
}

#[test]
fn a_header_is_spelt_as_numpy_spells_it() {
    let sandbox = Sandbox::new();
    for (shape, tuple) in [(&[][..], "()"), (&[1], "(1,)"), (&[1, 1], "(1, 1)")] {
        ints(Int16, shape, &[258]).write_npy(sandbox.path("x.npy")).unwrap();
        let text = format!("{{'descr': '<i2', 'fortran_order': False, 'shape': {tuple}, }}");
        let saved =
            [b"\x93NUMPY\x01\x00v\x00", format!("{text:117}\n\x02\x01").as_bytes()].concat();
        assert_eq!(std::fs::read(sandbox.path("x.npy")).unwrap(), saved);
    }
}

#[test]
fn every_type_is_written_and_read_back() {
    let sandbox = Sandbox::new();
    for &dtype in DType::ALL {
        let shape: &[usize] = if dtype.block_values().is_some() { &[3, 64] } else { &[3, 5] };
        let count = shape.iter().product::<usize>() as i64;
        let tensor = if dtype.is_float() {
            floats(dtype, shape, &(0..count).map(|i| 0.3 * (i + 1) as f64).collect::<Vec<_>>())
        } else {
            ints(
                dtype,
                shape,
                &(0..count).map(|i| if dtype == Bool { i % 2 } else { i - 7 }).collect::<Vec<_>>(),
            )
        };
        let path = sandbox.path(format!("{dtype}.npy"));
        tensor.write_npy(&path).unwrap();
        assert_eq!(Tensor::read_npy(&path, dtype, &shape.into()).unwrap(), tensor);
    }
}

#[test]
fn a_file_that_does_not_fit_is_refused_with_the_cause() {
    let stored = |descr, shape, data: &[u8]| npy(1, descr, "False", shape, data);
    let nested = format!("{}{}", "(".repeat(4000), ")".repeat(4000));
    for (bytes, dtype, shape, cause) in [
        (stored("|i1", "(3, 2)", &[0; 6]), Int8, vec![2, 3], "shape [3, 2], but [2, 3] is needed"),
        (stored("<f8", "(1,)", &[0; 8]), Fp32, vec![1], "float64 ('f8'), but fp32"),
        (stored("<f4", "(2,)", &[0; 7]), Fp32, vec![2], "cut short, with 7 of 8 bytes"),
        (stored("<f4", "(1099511627776,)", &[]), Fp32, vec![1 << 40], "cut short"),
        (stored("|i1", "(2,)", &[1, 8]), Int4, vec![2], "at [1] is no int4 value"),
        (stored("<i8", "()", &(1_i64 << 47).to_le_bytes()), Int48, vec![], "no int48 value"),
        (stored("|u1", "(16,)", &[0; 16]), BlockFp4E2M1, vec![32], "x_scale.npy"),
        (stored("|i1", &nested, &[]), Int8, vec![], "nested"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), Int8, vec![], "header claims"),
        (b"1, 2, 3, 4, 5, 6\n".to_vec(), Int8, vec![], "not a .npy file"),
        (b"PK\x03\x04".to_vec(), Int8, vec![], ".npz"),
        (npy(1, "|i1", "\x1b[2J", "()", &[0]), Int8, vec![], "\\u{1b}[2J"),
        (stored("|i1", "(0, 9223372036854775808)", &[]), Int8, vec![0, 1 << 63], "no array can"),
        (stored("|u1", "(9223372036854775808, 0)", &[]), Fp4E2M1, vec![1 << 63, 0], "no array can"),
        (Vec::new(), Int8, vec![], "empty"),
    ] {
        let message = read(&bytes, dtype, shape).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn scales_must_match_their_values() {
    let sandbox = Sandbox::new();
    floats(BlockFp4E2M1, &[2, 32], &[1.0; 64]).write_npy(sandbox.path("x.npy")).unwrap();
    floats(DType::Fp8UE8M0, &[1, 2], &[1.0; 2]).write_npy(sandbox.path("x_scale.npy")).unwrap();
    let error = Tensor::read_npy(sandbox.path("x.npy"), BlockFp4E2M1, &[2, 32].into()).unwrap_err();
    assert!(error.to_string().contains("need scales of shape [2, 1], not [1, 2]"), "{error}");
}
