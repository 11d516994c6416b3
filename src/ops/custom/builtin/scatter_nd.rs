//! `scatter_nd`: applies updates to elements or slices, in the order of their indices.

use super::runs::{Words, sizes, source};
use super::{attributes, check_type, data_type, legal, output_shape};
use crate::ops::NanMode;
use crate::ops::custom::{CustomFault, CustomNode, CustomOperator, CustomResult, OpenClKernel};
use crate::ops::shared::{apply_max, apply_min};
use crate::tensor::{DType, Tensor, Wide, element_count, index_of};

pub(super) struct ScatterNd;

/// The most coordinates that the OpenCL kernel takes: the highest rank of level 8K.
const DEVICE_DEPTH: usize = 6;

/// The OpenCL kernel knows these by their numbers.
#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Function {
    #[default]
    Update,
    Add,
    Sub,
    Max,
    Min,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Attributes {
    #[serde(default)]
    function: Function,
    #[serde(default)]
    zero_init: bool,
}

/// The output's shape, split into the axes that an index chooses along and those of a slice.
fn split<'a>(node: &CustomNode<'a>) -> (&'a [usize], &'a [usize]) {
    let indices = node.inputs()[node.inputs().len() - 2].1;
    output_shape(node).split_at(indices[indices.len() - 1])
}

/// The position of the slice that `index` chooses, unless it is out of range.
fn slice_at(index: &[i32], dims: &[usize]) -> Option<usize> {
    index.iter().zip(dims).try_fold(0, |position, (&i, &dim)| {
        Some(position * dim + usize::try_from(i).ok().filter(|&i| i < dim)?)
    })
}

/// Combines a slice of the output, which starts at `offset`, with its update. `f64` holds every
/// operand exactly, and storing a result rounds it.
fn combine(
    function: Function,
    node: &CustomNode,
    offset: usize,
    slice: &mut [u8],
    update: &[u8],
    wide: &mut [f64],
) -> CustomResult<()> {
    let (dtype, (values, updates)) = (node.output_type(0), wide.split_at_mut(wide.len() / 2));
    f64::decode(dtype, slice, values);
    f64::decode(dtype, update, updates);
    for (i, (value, &update)) in values.iter_mut().zip(&*updates).enumerate() {
        *value = match function {
            Function::Update => update,
            Function::Add => *value + update,
            Function::Sub => *value - update,
            Function::Max => apply_max(*value, update, NanMode::Propagate),
            Function::Min => apply_min(*value, update, NanMode::Propagate),
        };
        if !dtype.is_float() && !dtype.int_range().contains(&(*value as i64)) {
            let index = index_of(output_shape(node), offset + i);
            return Err(CustomFault::unpredictable(
                "no_overflow",
                format!("output{index:?}: {value} overflows {dtype}"),
            ));
        }
    }
    f64::encode(dtype, values, slice);
    Ok(())
}

impl CustomOperator for ScatterNd {
    fn check_tensor_attributes(&self, node: &CustomNode) -> CustomResult<Vec<Vec<usize>>> {
        let Attributes { function, zero_init } = attributes(node)?;
        let (src, (index_type, indices), (update_type, updates)) = match *node.inputs() {
            [src, indices, updates] => (Some(src), indices, updates),
            [indices, updates] if zero_init => (None, indices, updates),
            ref other => {
                let message =
                    format!("it has {} inputs, but must have 3, or 2 with zero_init", other.len());
                return Err(CustomFault::illegal("input_count", message));
            }
        };
        data_type(
            node,
            src.map(|src| src.0).into_iter().chain([update_type]),
            function == Function::Update,
        )?;
        check_type("indices", index_type, DType::Int32)?;
        let shape = src.map(|src| src.1).or(node.outputs()[0].1.as_static());
        let shape = shape.ok_or_else(|| {
            CustomFault::illegal("shape_known", "without src, the output's shape must be declared")
        })?;
        let (&depth, batch) = indices.split_last().unwrap_or((&0, &[]));
        legal!(
            "index_depth",
            (1..=shape.len()).contains(&depth),
            "indices has shape {indices:?}, which cannot index {shape:?}"
        );
        let needed = [batch, &shape[depth..]].concat();
        legal!(
            "updates_shape",
            updates == needed,
            "updates has shape {updates:?}, but must have {needed:?}"
        );
        Ok(vec![shape.to_vec()])
    }

    fn eval(&self, node: &CustomNode, inputs: &[&Tensor]) -> CustomResult<Vec<Tensor>> {
        // How many elements of a slice are widened at a time.
        const CHUNK: usize = 1024;
        let Attributes { function, zero_init } = attributes(node)?;
        let (dtype, (dims, slice)) = (node.output_type(0), split(node));
        let (indices, updates) =
            (inputs[inputs.len() - 2].elements::<i32>(), inputs[inputs.len() - 1]);
        let (len, width) = (element_count(slice), dtype.width());
        let mut wide = vec![0.0; if function == Function::Update { 0 } else { 2 * len.min(CHUNK) }];
        let output = Tensor::try_filled::<CustomFault>(dtype, output_shape(node), |output| {
            if !zero_init {
                output.copy_from_slice(inputs[0].bytes());
            }
            for (index, update) in
                indices.chunks(dims.len()).zip(updates.bytes().chunks(len * width))
            {
                let Some(position) = slice_at(index, dims) else { continue };
                let slice = &mut output[position * len * width..][..len * width];
                match function {
                    Function::Update => slice.copy_from_slice(update),
                    _ => {
                        let parts =
                            slice.chunks_mut(CHUNK * width).zip(update.chunks(CHUNK * width));
                        for (offset, (part, update)) in (position * len..).step_by(CHUNK).zip(parts)
                        {
                            let wide = &mut wide[..2 * part.len() / width];
                            combine(function, node, offset, part, update, wide)?;
                        }
                    }
                }
            }
            Ok(())
        })?;
        Ok(vec![output])
    }

    fn is_exact(&self) -> bool {
        true
    }

    fn opencl_kernels(&self, node: &CustomNode) -> Option<Vec<OpenClKernel>> {
        let Attributes { function, zero_init } = attributes(node).ok()?;
        let (dtype, (dims, slice), indices) =
            (node.output_type(0), split(node), node.inputs().len() - 2);
        let (len, updates) =
            (element_count(slice), element_count(node.inputs()[indices].1) / dims.len());
        let mut padded = [0; DEVICE_DEPTH];
        padded.get_mut(..dims.len())?.copy_from_slice(dims);
        let scatter = OpenClKernel::new("scatter_nd", include_str!("kernels/scatter_nd.cl"), len)
            .built_in(updates)
            .define("FUNCTION", function as i64)
            .with_type("out", dtype)
            .input(indices)
            .input(indices + 1)
            .words([&sizes([len, updates, dims.len()])[..], &sizes(padded)].concat())
            .status();
        if !zero_init {
            return Some(vec![scatter.output_from(0, 0)]);
        }
        let words = Words::of_runs(dtype, element_count(output_shape(node)));
        let fill = words
            .kernel("zeros", source!("zeros.cl"), words.per_run)
            .words(sizes([words.per_run]))
            .output(0);
        Some(vec![fill, scatter.output(0)])
    }
}
