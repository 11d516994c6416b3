//! Shape operators. The graph evaluates them while it is validated, so that the shapes of all
//! tensors are known before any data is touched.

pub(crate) mod arithmetic;
pub(crate) mod structure;

use super::prelude::*;

const SAME_LENGTH: Rule = Rule::error_if("same_length");
const MAX_LENGTH: Rule = Rule::level_check("max_shape_len");

const SHAPE: Operator = Operator {
    kind: Kind::Shape,
    outputs: &[shape_arg("output")],
    type_names: &[],
    types: &[draft(&[], EXT_SHAPE)],
    require: |node| {
        let (level, most) = (node.level, node.level.max().shape_len);
        for operand in node.inputs.iter().chain(&node.outputs).filter(|o| o.dtype == DType::Shape) {
            let length = operand.shape.as_static().ok_or(Stop::Unknown)?[0];
            ensure!(
                MAX_LENGTH,
                length <= most,
                "a shape has {length} entries; level {level} allows {most}"
            );
        }
        Ok(())
    },
    ..Operator::DEFAULT
};

const TWO_SHAPES: &[Argument] = &[shape_arg("input1"), shape_arg("input2")];

fn common_length(node: &Operands) -> Checked<Dim> {
    let ([first], [second]) = (node.dims(0)?, node.dims(1)?);
    ensure!(SAME_LENGTH, first == second, "the shapes have {first} and {second} entries");
    Ok(first)
}

/// The output with these entries, which fit an `i64`.
fn shape_output(call: &Call, entries: &[Dim]) -> Evaluated {
    Ok(vec![call.output(0, &entries.iter().map(|&entry| entry as i64).collect::<Vec<_>>())?])
}
