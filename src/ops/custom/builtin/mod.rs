//! The custom operators of the domain `tosa-oracle`. They are written against the public trait.

mod gather_axis;
mod range;
mod runs;
mod scatter_nd;
mod select_rows;
mod stack;

use serde::de::DeserializeOwned;

use super::{CustomFault, CustomNode, CustomOperator, CustomResult};
use crate::error::Printable;
use crate::tensor::DType;

pub(crate) const DOMAIN: &str = "tosa-oracle";

pub(super) static ALL: [(&str, &dyn CustomOperator); 5] = [
    ("gather_axis", &gather_axis::GatherAxis),
    ("range", &range::Range),
    ("scatter_nd", &scatter_nd::ScatterNd),
    ("select_rows", &select_rows::SelectRows),
    ("stack", &stack::Stack),
];

pub(crate) const NUMBERS: &[DType] =
    &[DType::Int8, DType::Int16, DType::Int32, DType::Fp16, DType::Bf16, DType::Fp32];
/// The types that an operator takes, besides [`NUMBERS`], if it only moves data.
pub(crate) const ONLY_MOVED: &[DType] = &[DType::Bool, DType::Fp8E4M3, DType::Fp8E5M2];

/// Returns with the graph illegal by `$rule`, and the formatted message, unless `$holds`.
macro_rules! legal {
    ($rule:literal, $holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::ops::custom::CustomFault::illegal($rule, format!($($message)+)));
        }
    };
}
use legal;

/// The node's attributes: a JSON object, or nothing for an empty one.
fn attributes<T: DeserializeOwned>(node: &CustomNode) -> CustomResult<T> {
    let text = node.attrs().trim_ascii();
    legal!(
        "attributes",
        text.is_empty() || text.starts_with(b"{"),
        "implementation_attrs is no JSON object"
    );
    serde_json::from_slice(if text.is_empty() { b"{}" } else { text }).map_err(|error| {
        CustomFault::illegal(
            "attributes",
            format!("implementation_attrs: {}", Printable(&error.to_string())),
        )
    })
}

/// The type and shape of each of exactly `N` inputs.
fn inputs<'a, const N: usize>(node: &CustomNode<'a>) -> CustomResult<[(DType, &'a [usize]); N]> {
    let count = node.inputs().len();
    node.inputs().try_into().map_err(|_| {
        CustomFault::illegal("input_count", format!("it has {count} inputs, but must have {N}"))
    })
}

/// The type of the one output, which must be supported and be that of all the `data` inputs.
fn data_type(
    node: &CustomNode,
    data: impl IntoIterator<Item = DType>,
    only_moves: bool,
) -> CustomResult<DType> {
    legal!(
        "output_count",
        node.outputs().len() == 1,
        "it has {} outputs, but must have 1",
        node.outputs().len()
    );
    let dtype = node.outputs()[0].0;
    for input in data {
        legal!("same_type", input == dtype, "an input is {input}, but the output is {dtype}");
    }
    legal!(
        "supported_types",
        NUMBERS.contains(&dtype) || (only_moves && ONLY_MOVED.contains(&dtype)),
        "it does not support {dtype}"
    );
    Ok(dtype)
}

fn check_type(name: &str, given: DType, needed: DType) -> CustomResult<()> {
    legal!("supported_types", given == needed, "{name} is {given}, but must be {needed}");
    Ok(())
}

/// The attributes of the operators that have only an axis.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct AxisAttributes {
    #[serde(default)]
    axis: i64,
}

/// The `axis` attribute, which must be below `limit`.
fn axis(node: &CustomNode, limit: usize) -> CustomResult<usize> {
    let AxisAttributes { axis } = attributes(node)?;
    legal!(
        "axis_in_range",
        (0..limit as i64).contains(&axis),
        "axis is {axis}, not from 0 to {}",
        limit - 1
    );
    Ok(axis as usize)
}

/// The shape of the output of a node that has been checked.
fn output_shape<'a>(node: &CustomNode<'a>) -> &'a [usize] {
    node.outputs()[0].1.as_static().expect("a node that is run has known shapes")
}
