//! Text from before TOSA 1.0, as LLVM 20 and earlier print it. All that differs there is in this file.
//!
//! Most of it is one rule: an operand that the text lacks is in the attribute of its name. The
//! dialect changed one operator at a time, so each operation is looked at by itself.

use super::Importer;
use super::scope::Binding;
use crate::format::graph::attribute_names;
use crate::format::mlir::dialect::operator_of;
use crate::format::mlir::problem::{Parsed, Problem};
use crate::format::mlir::tree::{Attribute, Element, Entry, Operation, Role, Type};
use crate::graph::{GraphNode, MAX_RANK, ValueId};
use crate::ops::spec::{Argument, ArgumentType, Dims};
use crate::ops::{Attributes, Op, RoundingMode};
use crate::tensor::{DType, Shape, Tensor};

pub(super) const FULLY_CONNECTED: &str = "tosa.fully_connected";

/// The operator that has this name, or had it.
pub(super) fn any_operator(name: &str) -> Option<Op> {
    operator_of(name).or_else(|| renamed(name))
}

fn renamed(name: &str) -> Option<Op> {
    Some(match name {
        "tosa.div" | "tosa.int_div" => Op::IntDiv,
        "tosa.reduce_prod" => Op::ReduceProduct,
        "tosa.variable.read" => Op::VariableRead,
        "tosa.variable.write" => Op::VariableWrite,
        FULLY_CONNECTED => Op::Conv2d,
        _ => return None,
    })
}

/// The name that an attribute or operand had, if it was another.
fn old_name(op: Op, name: &'static str) -> &'static str {
    match (op, name) {
        (Op::Reshape, "shape") => "new_shape",
        (Op::Negate, "input1_zp") | (Op::Pad, "pad_const") => "input_zp",
        (_, "A_zp") => "a_zp",
        (_, "B_zp") => "b_zp",
        _ => name,
    }
}

/// The arguments of `op` that `operation` has no operand for, if those could once be left out.
fn missing_arguments(op: Op, operation: &Operation) -> &'static [Argument] {
    let arguments = op.operator().inputs;
    let missing = arguments.get(operation.operands.len()..).unwrap_or_default();
    let is_replaced = |argument: &Argument| {
        has_default(op, argument) || operation.attribute(old_name(op, argument.name)).is_some()
    };
    let could_be_attributes = missing.len() < arguments.len() && missing.iter().all(is_replaced);
    if could_be_attributes { missing } else { &[] }
}

/// Whether the argument was 0 if the text had nothing for it.
fn has_default(op: Op, argument: &Argument) -> bool {
    let is_zero_point = matches!(argument.dtype, ArgumentType::ZeroPoint(_));
    is_zero_point && op != Op::Rescale
        || matches!((op, argument.name), (Op::Mul, "shift") | (Op::Pad, "pad_const"))
}

/// Whether `operation` shows that the text is from before TOSA 1.0.
pub(super) fn is_old(operation: &Operation) -> bool {
    let has = |name| operation.attribute(name).is_some();
    match operator_of(operation.name).filter(|_| operation.role == Role::Tosa) {
        None => renamed(operation.name).is_some(),
        Some(Op::Const | Op::ConstShape) => has("value"),
        Some(Op::Transpose) => operation.operands.len() == 2,
        Some(op) => {
            !missing_arguments(op, operation).is_empty()
                || ["min_int", "min_fp", "double_round", "out_shape", "identifier"]
                    .into_iter()
                    .any(has)
        }
    }
}

/// An operation's attributes. Each that the upgrade has a use for is taken out.
struct Entries<'a>(Vec<Entry<'a>>);

impl<'a> Entries<'a> {
    fn take(&mut self, name: &str) -> Option<Entry<'a>> {
        let position = self.0.iter().position(|entry| entry.name == name)?;
        Some(self.0.remove(position))
    }

    fn rename(&mut self, old: &str, new: &'static str) {
        self.0
            .iter_mut()
            .filter(|entry| entry.name == old)
            .for_each(|entry| entry.name = new.into());
    }
}

impl<'a> Importer<'a> {
    /// The node for `operation`, with the inputs and attributes of TOSA 1.0, and no outputs yet.
    pub(super) fn upgraded(
        &mut self,
        op: Op,
        operation: &'a Operation<'a>,
        operands: &[Binding<'a>],
    ) -> Parsed<GraphNode> {
        let mut entries = Entries(operation.attributes.clone());
        if matches!(op, Op::VariableRead | Op::VariableWrite) {
            entries.take("name");
        }
        let (mut attributes, mut are_set, mut inputs) = (Attributes::new(), Vec::new(), Vec::new());
        if !self.is_old && !has_tensor_for_shape(op, operation) {
            for &operand in operands {
                inputs.push(self.value(operand)?);
            }
        } else {
            self.is_old = true;
            if let Some(zero_points) = entries.take("quantization_info") {
                entries.0.extend_from_slice(zero_points.value.entries());
            }
            are_set = old_attributes(op, operation, &mut entries, &mut attributes)?;
            let mut operands = operands;
            if let (Op::Transpose, [input, perms]) = (op, operands) {
                let perms = self.constant_integers(operation, "perms", *perms)?;
                attributes.perms =
                    perms.into_iter().map(|axis| axis.try_into().unwrap_or(-1)).collect();
                are_set.push("perms");
                operands = std::slice::from_ref(input);
            }
            inputs = self.old_operands(op, operation, operands)?;
            for argument in missing_arguments(op, operation) {
                // LLVM 20 already has the new name for some.
                let entry = entries
                    .take(old_name(op, argument.name))
                    .or_else(|| entries.take(argument.name));
                let data = from_attribute(op, operation, argument, entry, &entries)?;
                self.copied_bytes += data.bytes().len();
                inputs.push(self.helper_constant(operation, argument.name, data));
            }
        }
        let attributes = self.attributes(op, operation, &entries.0, attributes, &are_set)?;
        Ok(GraphNode::new(op, attributes, &inputs, &[]))
    }

    /// The entries of a constant tensor that now is a shape or an attribute.
    fn constant_integers(
        &mut self,
        operation: &Operation,
        name: &str,
        operand: Binding<'a>,
    ) -> Parsed<Vec<i64>> {
        let is_list = |data: &Tensor| !data.dtype().is_float() && data.len() <= 2 * MAX_RANK;
        let not_constant = || {
            let message =
                format!("TOSA 1.0 needs the {name} of {} to be constant integers", operation.name);
            Problem::unsupported(operation.at, message)
        };
        self.known(operand)?.filter(is_list).map(|data| data.to_vec()).ok_or_else(not_constant)
    }

    /// Shapes were tensors, single values had rank 0, and broadcasting could add dimensions.
    fn old_operands(
        &mut self,
        op: Op,
        operation: &Operation,
        operands: &[Binding<'a>],
    ) -> Parsed<Vec<ValueId>> {
        let operator = op.operator();
        let rank_of = |ty: &Type| ty.in_graph()?.1.rank();
        let types = &operation.signature.inputs;
        let broadcasts = operator.kind.broadcasts();
        let is_data = |(argument, _): &(&Argument, _)| !argument.is_constant;
        let highest = operator
            .inputs
            .iter()
            .zip(types)
            .filter(is_data)
            .filter_map(|(_, ty)| rank_of(ty))
            .max();
        let mut inputs = Vec::new();
        for (position, (&operand, ty)) in operands.iter().zip(types).enumerate() {
            inputs.push(match operator.inputs.get(position) {
                Some(argument) if is_tensor_for_shape(argument, ty) => {
                    let entries = self.constant_integers(operation, argument.name, operand)?;
                    self.helper_shape(operation, argument.name, &entries)
                }
                Some(argument) if argument.dims == Dims::Named(&["1"]) => {
                    self.with_rank(operation, argument.name, operand, 1)?
                }
                Some(argument) if broadcasts => {
                    self.with_rank(operation, argument.name, operand, highest.unwrap_or(0))?
                }
                _ => self.value(operand)?,
            });
        }
        Ok(inputs)
    }

    /// `operand`, with as many leading dimensions of size 1 as make its rank `rank`.
    fn with_rank(
        &mut self,
        operation: &Operation,
        role: &str,
        operand: Binding<'a>,
        rank: usize,
    ) -> Parsed<ValueId> {
        let dims =
            operand.ty.and_then(|ty| ty.in_graph()?.1.dims()).filter(|dims| dims.len() < rank);
        let Some(dims) = dims else { return self.value(operand) };
        let dims = [vec![Some(1); rank - dims.len()], dims].concat();
        if let Some(data) = self.known(operand)? {
            let shape = [&vec![1; rank - data.shape().len()], data.shape()].concat();
            return Ok(self.helper_constant(operation, role, data.reshaped(&shape)));
        }
        let input = self.value(operand)?;
        self.reshaped(operation, role, input, dims)
    }

    /// The `shape` operand of a RESHAPE to `dims`, of which one can be unknown.
    fn new_shape(&mut self, operation: &Operation, dims: &[Option<usize>]) -> Parsed<ValueId> {
        if dims.iter().filter(|dim| dim.is_none()).count() > 1 {
            let message =
                format!("upgrading this {} needs more of its sizes to be known", operation.name);
            return Err(Problem::unsupported(operation.at, message));
        }
        let entries: Vec<i64> = dims.iter().map(|dim| dim.map_or(-1, |size| size as i64)).collect();
        Ok(self.helper_shape(operation, "shape", &entries))
    }

    fn reshaped(
        &mut self,
        operation: &Operation,
        role: &str,
        input: ValueId,
        dims: Vec<Option<usize>>,
    ) -> Parsed<ValueId> {
        let inputs = [input, self.new_shape(operation, &dims)?];
        let ty = (self.block()[input].dtype, Shape::with_unknowns(dims));
        Ok(self.helper(operation, (Op::Reshape, Attributes::new()), &inputs, (role, ty)))
    }

    /// Adds `node`, a CONV2D of matrices, as one of 1×1 images, and leaves in it the last RESHAPE.
    pub(super) fn fully_connected(
        &mut self,
        operation: &Operation,
        node: &mut GraphNode,
    ) -> Parsed {
        let matrix = |id: Option<&ValueId>| match self.block()[*id?].shape.dims() {
            Some(dims) => <[_; 2]>::try_from(dims).ok(),
            None => Some([None; 2]),
        };
        let (Some([n, a]), Some([oc, b]), Some([rows, columns]), [output]) = (
            matrix(node.inputs.first()),
            matrix(node.inputs.get(1)),
            matrix(node.outputs.first()),
            &node.outputs[..],
        ) else {
            let message = format!("{FULLY_CONNECTED} takes two matrices, and gives one");
            return Err(Problem::illegal(operation.at, "dimensions_valid", message));
        };
        let dtype = self.block()[*output].dtype;
        let image = |first, last| vec![first, Some(1), Some(1), last];
        let (n, oc) = (n.or(rows), oc.or(columns));
        node.inputs[0] = self.reshaped(operation, "input", node.inputs[0], image(n, a.or(b)))?;
        node.inputs[1] = self.reshaped(operation, "weight", node.inputs[1], image(oc, b.or(a)))?;
        let convolution = (Op::Conv2d, std::mem::take(&mut node.attributes));
        let ty = (dtype, Shape::with_unknowns(image(n, oc)));
        let product = self.helper(operation, convolution, &node.inputs, ("conv2d", ty));
        node.inputs = vec![product, self.new_shape(operation, &[n, oc])?];
        node.op = Op::Reshape;
        Ok(())
    }
}

fn is_tensor_for_shape(argument: &Argument, ty: &Type) -> bool {
    argument.dtype == ArgumentType::Fixed(DType::Shape) && ty.element().dtype.is_some()
}

/// The padding of PAD, and for a while the multiples of TILE, were tensors.
fn has_tensor_for_shape(op: Op, operation: &Operation) -> bool {
    let mut pairs = op.operator().inputs.iter().zip(&operation.signature.inputs);
    matches!(op, Op::Pad | Op::Tile)
        && pairs.any(|(argument, ty)| is_tensor_for_shape(argument, ty))
}

fn integer_range(dtype: DType, is_unsigned: bool) -> std::ops::RangeInclusive<i64> {
    if is_unsigned && dtype.bits() < 64 { 0..=dtype.zero_extend(-1) } else { dtype.int_range() }
}

/// The element type of an operation's first operand or result.
fn first(types: &[Type]) -> Element {
    types.first().map(Type::element).unwrap_or_default()
}

/// Sets the attributes that were spelt otherwise or did not exist, and gives their names.
fn old_attributes(
    op: Op,
    operation: &Operation,
    entries: &mut Entries,
    attributes: &mut Attributes,
) -> Parsed<Vec<&'static str>> {
    let (input, output) = (first(&operation.signature.inputs), first(&operation.signature.results));
    let mut are_set = vec!["acc_type", "input_unsigned", "output_unsigned", "domain_name"];
    // Sums were kept in the output's type. A pool's type is too narrow, and bf16 is no accumulator.
    attributes.acc_type = output.dtype.filter(|_| attribute_names(op).contains(&"acc_type")).map(
        |dtype| match dtype {
            DType::Int8 | DType::Int16 => DType::Int32,
            DType::Bf16 => DType::Fp32,
            other => other,
        },
    );
    entries.take("out_shape");
    entries.rename("identifier", "operator_name");
    entries.rename("config", "domain_name");
    match op {
        Op::Conv2d if operation.name == FULLY_CONNECTED => {
            *attributes = attributes.clone().pad([0; 4]).stride([1; 2]).dilation([1; 2]);
            are_set.extend(["pad", "stride", "dilation"]);
        }
        Op::Rescale => {
            (attributes.input_unsigned, attributes.output_unsigned) =
                (input.is_unsigned, output.is_unsigned);
            if let Some(double_round) = entries.take("double_round") {
                let mode =
                    if double_round.flag()? { RoundingMode::Double } else { RoundingMode::Single };
                attributes.rounding_mode = Some(mode);
                are_set.push("rounding_mode");
            }
        }
        Op::Clamp => {
            // There was a pair for integers and one for floats, and neither had to fit the type.
            let dtype = input.dtype.unwrap_or(DType::Fp64);
            for (name, int, float, bound) in [
                ("min_val", "min_int", "min_fp", &mut attributes.min_val),
                ("max_val", "max_int", "max_fp", &mut attributes.max_val),
            ] {
                let (int, float) = (entries.take(int), entries.take(float));
                let Some(entry) = (if dtype.is_float() { float } else { int }) else { continue };
                let (least, most) = integer_range(dtype, input.is_unsigned).into_inner();
                *bound = match dtype.float_format() {
                    Some(format) => format.round(entry.number()?),
                    None => entry.number()?.clamp(least as f64, most as f64),
                };
                are_set.push(name);
            }
        }
        _ => {}
    }
    Ok(are_set)
}

/// The operand for `argument`, from the attribute that it was, or 0 without one.
fn from_attribute(
    op: Op,
    operation: &Operation,
    argument: &Argument,
    entry: Option<Entry>,
    others: &Entries,
) -> Parsed<Tensor> {
    let flag =
        |name: &str| others.0.iter().find(|entry| entry.name == name).map(Entry::flag).transpose();
    // A zero point has the type of the tensor that it belongs to.
    let like = |type_name| {
        let (operator, signature) = (op.operator(), &operation.signature);
        let inputs =
            operator.inputs.iter().zip(&signature.inputs).map(|pair| (pair, "input_unsigned"));
        let outputs =
            operator.outputs.iter().zip(&signature.results).map(|pair| (pair, "output_unsigned"));
        let ((_, ty), sign) = inputs
            .chain(outputs)
            .find(|((other, _), _)| other.dtype == ArgumentType::Named(type_name))?;
        Some((ty.element(), sign))
    };
    let (dtype, is_unsigned) = match argument.dtype {
        ArgumentType::Fixed(dtype) => (Some(dtype), false),
        ArgumentType::Named(name) | ArgumentType::ZeroPoint(name) => match like(name) {
            Some((element, sign)) => (element.dtype, flag(sign)?.unwrap_or(element.is_unsigned)),
            None => (None, false),
        },
        _ => {
            (Some(if flag("scale32")? == Some(false) { DType::Int16 } else { DType::Int32 }), false)
        }
    };
    let no_type = || {
        Problem::illegal(operation.at, "type_known", format!("its {} has no type", argument.name))
    };
    let dtype = dtype.filter(|dtype| dtype.block_values().is_none()).ok_or_else(no_type)?;
    let Some(entry) = entry else { return Ok(Tensor::filled(dtype, &[1], |_| ())) };

    let values: Option<Vec<i64>> = match &entry.value {
        list @ Attribute::List(_) => list.integers(),
        single => single.integer().map(|value| vec![value]),
    };
    let range = integer_range(dtype, is_unsigned);
    let sign = if is_unsigned { "unsigned " } else { "" };
    let values = values.filter(|values| values.iter().all(|value| range.contains(value)));
    let mut values =
        values.ok_or_else(|| entry.is_not(format_args!("{sign}{dtype}, as in TOSA 1.0")))?;
    // MLIR's own mark for an unknown size, which some producers wrote for -1.
    values.iter_mut().filter(|size| **size == i64::MIN).for_each(|size| *size = -1);
    Ok(match dtype.is_float() {
        true => Tensor::narrowed(
            dtype,
            &[values.len()],
            &values.iter().map(|&x| x as f64).collect::<Vec<_>>(),
        ),
        false => Tensor::narrowed(dtype, &[values.len()], &values),
    })
}
