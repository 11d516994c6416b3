//! The forms of a constant. The expected values are what `mlir-opt` prints for each.

use super::{function, outputs, read, refused};
use crate::common::run;

fn constant(value: &str, ty: &str) -> String {
    let ty = format!("tensor<{ty}>");
    function("", &format!("%y = \"tosa.const\"() <{{values = {value} : {ty}}}> : () -> {ty}"), &ty)
}

#[test]
fn dense_in_all_its_forms() {
    let cases: &[(&str, &str, &[f64])] = &[
        ("[[1, -2], [3, 0x10]]", "2x2xi32", &[1.0, -2.0, 3.0, 16.0]),
        ("7", "i16", &[7.0]),
        ("-7", "3xi4", &[-7.0; 3]),
        ("[200, -128]", "2xi8", &[-56.0, -128.0]),
        ("[true, false, 1]", "3xi1", &[1.0, 0.0, 1.0]),
        (
            "[1.5, -2.500000e-01, 3.e2, 0xFF800000]",
            "4xf32",
            &[1.5, -0.25, 300.0, f64::NEG_INFINITY],
        ),
        ("[0.1, 1.0e9]", "2xf16", &[0.0999755859375, f64::INFINITY]),
        ("[5.877470e-39, 4.0]", "2xf8E8M0FNU", &[5.877471754111438e-39, 4.0]),
        ("[1, // a comment > with a bracket\n 2]", "2xi8", &[1.0, 2.0]),
        ("\"0x0000803F000000C0\"", "2xf32", &[1.0, -2.0]),
        ("\"0x803F\"", "3xbf16", &[1.0; 3]),
        ("\"0x0F01\"", "2xi4", &[-1.0, 1.0]),
        ("\"0xFFFFFFFFFFFF010000000000\"", "2xi48", &[-1.0, 1.0]),
        ("\"0x070F\"", "2xf4E2M1FN", &[6.0, -6.0]),
        ("\"0x40C0\"", "2x!tosa.mxint8", &[1.0, -1.0]),
        ("[\"0x40\", \"0xC0\"]", "2x!tosa.mxint8", &[1.0, -1.0]),
    ];
    for (literal, ty, expected) in cases {
        assert_eq!(
            outputs(&constant(&format!("dense<{literal}>"), ty), &[]),
            [*expected],
            "{literal}"
        );
    }
}

#[test]
fn a_nan_keeps_its_bits() {
    let graph = read(&constant("dense<0xFFC00123>", "1xf32")).unwrap();
    assert_eq!(run(&graph, &[]).unwrap()[0].as_slice(), Some(&[0xffc0_0123_u32][..]));
}

#[test]
fn hexadecimal_booleans_are_told_apart_by_their_length() {
    let flags =
        |hex: &str, count: usize| constant(&format!("dense<\"0x{hex}\">"), &format!("{count}xi1"));
    let ones = |hex, count| {
        let values = outputs(&flags(hex, count), &[]).remove(0);
        (0..count).filter(|&i| values[i] == 1.0).collect::<Vec<_>>()
    };
    assert_eq!(ones("0502", 10), [0, 2, 9]);
    assert_eq!(ones("05", 3), [0, 2]);
    assert_eq!(ones("010001", 3), [0, 2]);
    assert_eq!(ones("FF", 9).len(), 9);
    assert_eq!(ones("01", 9).len(), 9);
    assert_eq!(ones("01", 1), [0]);
    refused(&flags("01", 3), "write the elements as true and false");
    refused(&flags("010203", 3), "no Boolean");
    refused(&flags("010001", 5), "this has 3 bytes");
}

#[test]
fn block_scaled_constants_have_their_scales_in_the_type() {
    let ty = |scales| {
        format!("tensor<64x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f4E2M1FN{scales}>>")
    };
    let text = |scales| {
        let body = format!(
            "%y = tosa.const values(dense<{} : 1.5 : f4E2M1FN>) : () -> {}",
            ty(scales),
            ty("")
        );
        function("", &body, &ty(""))
    };
    assert_eq!(outputs(&text(", {2.0, 0.5}"), &[]), [[[3.0; 32], [0.75; 32]].concat()]);
    refused(&text(", {2.0}"), "these scales do not fit");
    refused(&text(""), "does not list its scales");
}

#[test]
fn resources_and_aliases() {
    let text = constant("dense_resource<weights>", "2xi16");
    let with_blob = |blob: &str| {
        format!(
            "{text}{{-#\n dialect_resources: {{ builtin: {{ weights: \"0x04000000{blob}\" }} }},\n external_resources: {{ tool: {{ flag: true }} }}\n#-}}"
        )
    };
    assert_eq!(outputs(&with_blob("0100FEFF"), &[]), [[1.0, -2.0]]);
    refused(&with_blob("0100"), "this has 2 bytes, but tensor<2xi16> needs 4");
    refused(&text, "no data for the resource 'weights'");

    let aliases =
        "!pair = tensor<2xi8>\n#three = dense<3> : !pair\n#map = affine_map<(i) -> (i)>\n";
    let body = "%y = tosa.const values(#three) {other.map = #map} : () -> !pair";
    assert_eq!(outputs(&(aliases.to_owned() + &function("", body, "!pair")), &[]), [[3.0, 3.0]]);
}

#[test]
fn a_wrong_constant_is_named() {
    for (literal, ty, words) in [
        ("[1, 2, 3]", "2xi8", "this list has 3 items, but tensor<2xi8> needs 2"),
        ("[[1, 2], [3]]", "2x2xi8", "this list has 1 items"),
        ("[1, 2]", "1x2xi8", "nested 2 deep"),
        ("[[1]]", "1xi8", "nested 1 deep"),
        ("[256]", "1xi8", "no int8 value"),
        ("[-129]", "1xi8", "no int8 value"),
        ("[1.5]", "1xi32", "no int32 value"),
        ("[inf]", "1xf32", "no fp32 value"),
        ("0x1FFFF", "1xf16", "no fp16 value"),
        ("\"0x010203\"", "2xi16", "this has 3 bytes"),
        ("\"0x012\"", "1xi8", "pairs of hexadecimal digits"),
        ("", "2xi8", "expected an element"),
        ("1", "?xi8", "unknown sizes"),
        ("1.0", "2xf64", "TOSA has no type"),
        ("1.0", "100000x100000x100000xf32", "the splats take more than 2 GiB"),
    ] {
        refused(&constant(&format!("dense<{literal}>"), ty), words);
    }
}

#[test]
fn a_decimal_is_rounded_to_fp64_first_as_in_mlir() {
    // As an fp64 this is the tie between 1 and the next fp32. As a decimal it is just above.
    let body = "%y = arith.constant dense<1.0000000596046448> : tensor<1xf32>";
    assert_eq!(outputs(&function("", body, "tensor<1xf32>"), &[]), [[1.0]]);
}
