//! The files of hardware benches: raw `.bin`, `$readmemh` text, and NumPy's archives.

use tosa_oracle::DType::{Bf16, BlockFp8E4M3, Bool, Fp32, Int4, Int8, Int16, Int32, Int48};
use tosa_oracle::{Attributes, GraphBuilder, Op, Shape, Tensor};

use crate::command::Sandbox;
use crate::common::{floats, ints, single};

fn int32_bytes(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// A sandbox with NumPy's archives, and with `y = a - b` for any number of rows as `sub.tosa`.
fn with_archives() -> Sandbox {
    let (sandbox, mut builder) = (Sandbox::new(), GraphBuilder::new());
    let inputs =
        ["a", "in/b"].map(|name| builder.input(name, Int32, Shape::with_unknowns([None, Some(3)])));
    let y = builder.op(Op::Sub, Attributes::new(), &inputs, "y", Int32);
    builder.output(y);
    builder.build().unwrap().write(sandbox.path("sub.tosa")).unwrap();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/npz")).unwrap() {
        let file = file.unwrap();
        std::fs::copy(file.path(), sandbox.path(file.file_name())).unwrap();
    }
    sandbox.write("ones.bin", int32_bytes(&[1; 3]));
    sandbox
}

fn difference() -> Tensor {
    ints(Int32, &[2, 3], &[9, 18, 27, 36, 45, 54])
}

fn write_identity(sandbox: &Sandbox, x: &Tensor) {
    let graph = single(Op::Identity, Attributes::new(), std::slice::from_ref(x), x.dtype());
    graph.write(sandbox.path("same.tosa")).unwrap();
}

#[test]
fn raw_bytes_are_little_endian_and_hex_has_the_types_own_bits() {
    let sandbox = Sandbox::new();
    for (x, bytes, hex) in [
        (ints(Bool, &[2], &[1, 0]), vec![1, 0], "bool[2]\n1\n0"),
        (ints(Int4, &[2], &[-1, 7]), vec![0xff, 7], "int4[2]\nf\n7"),
        (ints(Int8, &[1, 2], &[-128, 5]), vec![0x80, 5], "int8[1, 2]\n80\n05"),
        (ints(Int16, &[], &[-2]), vec![0xfe, 0xff], "int16[]\nfffe"),
        (ints(Int48, &[1], &[-2]), (-2_i64).to_le_bytes().into(), "int48[1]\nfffffffffffe"),
        (floats(Fp32, &[1], &[-1.5]), vec![0, 0, 0xc0, 0xbf], "fp32[1]\nbfc00000"),
        (floats(Bf16, &[1], &[0.5]), vec![0, 0x3f], "bf16[1]\n3f00"),
    ] {
        write_identity(&sandbox, &x);
        sandbox.write("x.bin", &bytes);
        for format in ["npy", "bin", "hex"] {
            sandbox.oracle(&format!("run same.tosa -i x.bin -o out --format {format}")).exits(0);
        }
        assert_eq!(
            Tensor::read_npy(sandbox.path("out/y.npy"), x.dtype(), &x.shape().into()).unwrap(),
            x
        );
        assert_eq!(std::fs::read(sandbox.path("out/y.bin")).unwrap(), bytes);
        assert_eq!(sandbox.text("out/y.hex"), format!("// {hex}\n"));
    }
}

#[test]
fn the_scales_of_blocks_are_a_second_file_or_array() {
    let (sandbox, eights) = (with_archives(), floats(BlockFp8E4M3, &[32], &[8.0; 32]));
    write_identity(&sandbox, &eights);
    sandbox.oracle("run same.tosa -i blocks.npz -o raw --format bin").exits(0);
    assert_eq!(std::fs::read(sandbox.path("raw/y.bin")).unwrap(), [0x38; 32]);
    assert_eq!(std::fs::read(sandbox.path("raw/y_scale.bin")).unwrap(), [130]);
    sandbox.oracle("run same.tosa -i raw/y.bin -o out").exits(0);
    assert_eq!(sandbox.tensor("out/y.npy", BlockFp8E4M3).to_f64(), eights.to_f64());
}

#[test]
fn a_benchs_raw_outputs_are_judged() {
    let sandbox = with_archives();
    let verify = || sandbox.oracle("verify sub.tosa -i named.npz --outputs out --format bin");
    sandbox.write("out/y.bin", int32_bytes(&[9, 18, 27, 36, 45, 54]));
    verify().exits(0);
    sandbox.write("out/y.bin", int32_bytes(&[9, 18, 27, 36, 45, 55]));
    assert!(verify().exits(1).stdout.contains("[1, 2] = 55, expected 54"));
    sandbox.write("out/y.bin", int32_bytes(&[9, 18, 27]));
    assert!(verify().exits(1).stdout.contains("it has 12 bytes, but int32[2, 3] takes 24"));
}

#[test]
fn an_archive_gives_inputs_by_name_or_by_position() {
    let sandbox = with_archives();
    for inputs in [
        "named.npz",
        "positional.npz",
        "only_b.npz -i unnamed.npz",
        "a=unnamed.npz -i in/b=named.npz",
    ] {
        sandbox.oracle(&format!("run sub.tosa -i {inputs} -o out")).exits(0);
        assert_eq!(sandbox.tensor("out/y.npy", Int32), difference(), "{inputs}");
        std::fs::remove_dir_all(sandbox.path("out")).unwrap();
    }
    sandbox.oracle("run sub.tosa -i named.npz --dump all -o out --format hex").exits(0);
    assert_eq!(sandbox.files("all"), ["0000_a.hex", "0001_in_b.hex", "0002_y.hex", "index.json"]);
    let summary = sandbox.oracle("inspect sub.tosa -i named.npz --json").exits(0).json();
    assert_eq!(summary["outputs"][0]["shape"], serde_json::json!([2, 3]));
}

#[test]
fn a_set_of_inputs_is_an_archive_or_a_folder_of_raw_files() {
    let sandbox = with_archives();
    sandbox.write("sets/raw/in_b.bin", int32_bytes(&[1, 2, 3]));
    for file in ["named.npz", "only_b.npz", "misspelt.npz"] {
        std::fs::copy(sandbox.path(file), sandbox.path("sets").join(file)).unwrap();
    }
    let run = sandbox.oracle("run sub.tosa --input-sets sets -i a=ones.bin -o out --format bin");
    run.exits(3).says("misspelt: error").says("no array 'in/b'");
    assert_eq!(sandbox.files("out"), ["named/y.bin", "only_b/y.bin", "raw/y.bin"]);
    let written = |set| std::fs::read(sandbox.path(format!("out/{set}/y.bin"))).unwrap();
    assert_eq!(written("named"), difference().bytes());
    assert_eq!(written("only_b"), int32_bytes(&[0, -1, -2, -3, -4, -5]));
    assert_eq!(written("raw"), int32_bytes(&[0, -1, -2]));
}

#[test]
fn a_file_that_does_not_fit_is_refused_and_nothing_is_written() {
    let sandbox = with_archives();
    let mut stored = std::fs::read(sandbox.path("positional.npz")).unwrap();
    sandbox.write("cut.npz", &stored[..300]);
    let sixty = stored.windows(8).position(|bytes| bytes == int32_bytes(&[50, 60])).unwrap();
    stored[sixty] ^= 1;
    sandbox.write("flipped.npz", stored);
    sandbox.write("odd.bin", [0; 13]);
    for (inputs, cause) in [
        ("misspelt.npz --random-inputs 1", "no array 'in/b'; it has 'a', 'bb'"),
        ("named.npz -i only_b.npz", "'in/b' is given twice"),
        ("a=only_b.npz -i ones.bin", "no array 'a'"),
        ("cut.npz", "not a .npz file"),
        ("flipped.npz", "checksum"),
        ("large.npz -i ones.bin --max-memory 1M", "large.npz: the tensor takes 1.14 MiB"),
        ("odd.bin -i ones.bin", "13 bytes, but int32[?, 3] takes a multiple of 12"),
    ] {
        sandbox.oracle(&format!("run sub.tosa -i {inputs} -o out")).exits(3).says(cause);
        assert_eq!(sandbox.files("out"), [""; 0]);
    }
    sandbox.write("y.bin", int32_bytes(&[5; 3]));
    sandbox
        .oracle("run sub.tosa -i y.bin -i ones.bin --format bin")
        .exits(3)
        .says("it is an input");
}
