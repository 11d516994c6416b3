//! A tensor's values as text.

use crate::tensor::{DType, Tensor};

/// A short decimal that reads back as `value`, which is a finite value of the float type `dtype`.
pub(crate) fn decimal(value: f64, dtype: DType) -> String {
    let exact = format!("{value:?}");
    // Fewer digits would do, but would show the largest fp16 as 65500.
    let Some(format) = dtype.float_format().filter(|_| exact.len() > 12) else { return exact };
    // A reader may round once, or first to fp64, as MLIR does up to LLVM 22.
    let reads_back = |text: &String| {
        text.parse().is_ok_and(|wide| format.round(wide) == value)
            && (dtype != DType::Fp32 || text.parse() == Ok(value as f32))
    };
    let least = if dtype.bits() <= 8 { 6 } else { 1 };
    let rounded = |digits: usize| format!("{value:.0$e}", digits - 1).parse().unwrap_or(value);
    (least..17).map(|digits| format!("{:?}", rounded(digits))).find(reads_back).unwrap_or(exact)
}

/// Writes the `elements` of a tensor of this shape as nested lists. Each innermost list but the
/// first comes after `new_row`, which is given how many lists around it are open.
pub(crate) fn nested(
    text: &mut String,
    shape: &[usize],
    elements: impl Iterator<Item = String>,
    new_row: impl Fn(usize) -> String,
) {
    let lists_that_start = |offset: usize| {
        let sizes = shape.iter().rev().scan(1, |size, dim| {
            *size *= dim;
            Some(*size)
        });
        sizes.take_while(|size| offset.is_multiple_of(*size)).count()
    };
    for (offset, element) in elements.enumerate() {
        let starting = lists_that_start(offset);
        match (offset, starting) {
            (0, _) => {}
            (_, 0) => text.push_str(", "),
            _ => text.extend([",", &new_row(shape.len() - starting)]),
        }
        text.extend(std::iter::repeat_n('[', starting));
        text.push_str(&element);
        text.extend(std::iter::repeat_n(']', lists_that_start(offset + 1)));
    }
}

/// The values for people to read: a line for each innermost list, all but the first after `margin`.
pub(crate) fn show(tensor: &Tensor, margin: &str) -> String {
    let dtype = tensor.dtype();
    let float = |value: f64| match dtype.block_values() {
        None if value.is_finite() => decimal(value, dtype),
        _ => format!("{value:?}"),
    };
    let elements: Box<dyn Iterator<Item = String>> = match dtype {
        _ if tensor.is_empty() => return "[]".into(),
        _ if dtype.is_float() => Box::new(tensor.to_vec().into_iter().map(float)),
        DType::Bool => Box::new(tensor.bytes().iter().map(|&flag| (flag != 0).to_string())),
        _ => Box::new(tensor.to_vec::<i64>().into_iter().map(|value| value.to_string())),
    };
    let mut text = String::new();
    nested(&mut text, tensor.shape(), elements, |open| format!("\n{margin}{:open$}", ""));
    text
}
