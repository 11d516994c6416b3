//! Writing an operator's accuracy rule as a descriptor's `meta.compliance`.

use serde_json::{Map, Value, json};

use super::criterion::Criterion;
use super::held::Held;
use super::node::Node;
use crate::error::Result;
use crate::exec::{Options, Reference};
use crate::graph::{Graph, ValueId};
use crate::ops::spec::{AbsError, Accuracy};
use crate::ops::{Level, Mode};
use crate::tensor::{BLOCK_SIZE, DType, Tensor, scale_shape};

/// The `tensors` of the compliance metadata for a test of one operator. `set` is the
/// specification's dot-product data set, if the inputs are one.
pub(crate) fn compliance_of(
    graph: &Graph,
    inputs: &[Tensor],
    set: Option<usize>,
) -> Result<Map<String, Value>> {
    let graph = graph.clone().resolved_for(inputs, Mode::Native, Level::None)?;
    let main = graph.main();
    let producers = main.producers();
    let options = Options::default().with_executor(Reference).with_level(Level::None);
    let mut tensors = Map::new();
    for &id in &main.outputs {
        let Some(node) = producers[id.index()].map(|position| &main.nodes[position]) else {
            continue;
        };
        let operand = |id: &ValueId| {
            main.inputs
                .iter()
                .position(|input| input == id)
                .map(|i| &inputs[i])
                .or(main[*id].data.as_ref())
        };
        let operands: Vec<Held> =
            node.inputs.iter().filter_map(operand).cloned().map(Held::exact).collect();
        let subject = Node::new(&graph, main, node, &operands, &options);
        let position = node.outputs.iter().position(|&output| output == id).unwrap_or(0);
        let name = &main[id].name;
        let dtype = main[id].dtype;
        let shape = main[id].shape.as_static().unwrap_or(&[]);

        let mut entry = describe(&subject, subject.criterion(position), set);
        set_type_and_shape(&mut entry, dtype.block_values().unwrap_or(dtype), shape);
        if dtype.block_values().is_some() {
            let is_cast = subject.accuracy == Accuracy::ToBlock;
            let criterion =
                if is_cast { Criterion::BlockScales { ulps: 1.0 } } else { Criterion::Exact };
            let mut scales = describe(&subject, criterion, None);
            let scale_name = format!("{name}_scale");
            set_type_and_shape(&mut scales, DType::Fp8UE8M0, &scale_shape(shape)?);
            entry["scale_tensor_name"] = json!(scale_name);
            [&mut entry, &mut scales]
                .into_iter()
                .for_each(|entry| entry["block_size"] = json!(BLOCK_SIZE));
            tensors.insert(scale_name, scales);
        } else if subject.accuracy == Accuracy::ToBlock && position == 0 {
            entry["scale_tensor_name"] = json!(main[node.outputs[1]].name);
        }
        if node.attributes.block_size > 0 {
            entry["block_size"] = json!(node.attributes.block_size);
        }
        tensors.insert(name.clone(), entry);
    }
    Ok(tensors)
}

fn set_type_and_shape(entry: &mut Value, dtype: DType, shape: &[usize]) {
    entry["data_type"] = json!(dtype.name().to_ascii_uppercase());
    entry["shape"] = json!(shape);
}

fn describe(subject: &Node, criterion: Criterion, set: Option<usize>) -> Value {
    let with_info = |mode: &str, info: Value| json!({ "mode": mode, format!("{}_info", mode.to_ascii_lowercase()): info });
    match criterion {
        Criterion::Exact | Criterion::Equal => json!({ "mode": "EXACT" }),
        Criterion::Special => json!({ "mode": "FP_SPECIAL" }),
        Criterion::Precomputed => json!({ "mode": "PRECOMPUTED" }),
        Criterion::FromBlock => json!({ "mode": "FROM_BLOCK" }),
        Criterion::Narrowing => with_info("ULP", json!({ "ulp": 0.5, "ulp_lower": 1.0 })),
        Criterion::Ulp { outward: ulp, .. }
        | Criterion::BlockValues { ulps: ulp }
        | Criterion::BlockScales { ulps: ulp } => with_info("ULP", json!({ "ulp": ulp })),
        Criterion::AbsError { rule, .. } => {
            let AbsError {
                base_bound,
                lower_bound,
                normal_divisor,
                bound_as_magnitude,
                max_compare,
            } = rule;
            let info = json!({
                "base_bound": base_bound, "lower_bound": lower_bound, "normal_divisor": normal_divisor as u32,
                "bound_as_magnitude": bound_as_magnitude, "max_compare": max_compare,
            });
            with_info("ABS_ERROR", info)
        }
        Criterion::DotProduct(rule) => {
            let (ksb, variance) = subject.ksb_and_variance();
            let info = json!({
                "s": set.map_or(-1, |set| set as i64), "ksb": ksb as u64,
                "abs_bound": rule.abs_bound, "variance_error_bound": variance,
            });
            with_info("DOT_PRODUCT", info)
        }
        Criterion::ReduceProduct { n } | Criterion::PartialProducts { n, .. } => {
            with_info("REDUCE_PRODUCT", json!({ "n": n as u64 }))
        }
        Criterion::MaxRelative { max, scale, ulp_bound, .. }
        | Criterion::Relative { max, scale, ulp_bound } => {
            with_info("MAX_RELATIVE", json!({ "max": max, "scale": scale, "ulp_bound": ulp_bound }))
        }
        Criterion::RescaleInexact { is_unsigned } => {
            with_info("RESCALE_INEXACT", json!({ "unsigned_data": is_unsigned }))
        }
    }
}
