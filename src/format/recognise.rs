//! Files that people take for a graph, but that we do not read: what each is, and what to do.

/// What to say of a file with this content, if it is one of those.
pub(super) fn other_format(bytes: &[u8]) -> Option<&'static str> {
    let has = |offset: usize, magic: &[u8]| {
        bytes.get(offset..).is_some_and(|rest| rest.starts_with(magic))
    };
    Some(match bytes {
        _ if has(0, b"ML\xefR") => {
            "this is MLIR bytecode; make text of it with `mlir-opt FILE -o model.mlir`, or with the \
             tosa-opt or iree-opt of the tool that wrote it"
        }
        _ if has(4, b"TFL3") => {
            "this is a TFLite model; lower it with `tosa-converter-for-tflite --text FILE -o model.mlir`"
        }
        _ if has(0, b"VGF1") => {
            "this is a VGF file, whose graph is already SPIR-V; give the .tosa or MLIR file that the \
             model converter was given"
        }
        _ if has(0, b"PK\x03\x04") => {
            "this is a zip archive, such as a .npz or a PyTorch checkpoint, and no graph; give a \
             .npz as the inputs, with -i, or lower a PyTorch model with ExecuTorch or torch-mlir"
        }
        _ if has(0, b"\x93NUMPY") => {
            "this is a .npy tensor, and no graph; give it as an input, with -i"
        }
        _ if has(0, b"version https://git-lfs") => {
            "this is a Git LFS pointer, and not the file itself; fetch that with `git lfs pull`"
        }
        // A protocol buffer has no magic. ONNX's begins with `ir_version`, and goes on with one of
        // the producer, its version, the domain, the model's version, its description or the graph.
        [0x08, 1..=0x1f, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a, ..] => {
            "this seems to be an ONNX model; lower it to TOSA's MLIR with torch-mlir or onnx-mlir"
        }
        _ => return None,
    })
}
