//! A TOSA operation becomes a node.

use super::Importer;
use super::blocks::{Frame, result_name, tosa_type};
use super::scope::{Binding, Scope};
use super::upgrade::{self, FULLY_CONNECTED};
use crate::error::{Error, FaultKind, Quoted};

use crate::format::mlir::dialect::can_be_variable;
use crate::format::mlir::problem::{Parsed, Problem};
use crate::format::mlir::tree::{Operation, Role};
use crate::graph::{Graph, GraphNode, MAX_RANK, ValueId};
use crate::ops::{Attributes, Level, Op, Version};
use crate::tensor::{DType, Shape, Tensor};

impl<'a> Importer<'a> {
    /// Imports an operation of the TOSA dialect, and gives its results.
    pub(super) fn tosa(
        &mut self,
        scope: &mut Scope<'a>,
        operation: &'a Operation<'a>,
    ) -> Parsed<Vec<Binding<'a>>> {
        let (at, types) = (operation.at, &operation.signature.results);
        let Some(op) = upgrade::any_operator(operation.name) else {
            let message = format!("operator {} is unknown", Quoted(operation.name));
            return Err(Problem::illegal(at, "operator_known", message));
        };
        let operands = scope.operands(operation)?;
        match op {
            Op::Const | Op::ConstShape => return Ok(vec![self.constant(operation)?]),
            Op::Variable if types.is_empty() => return Ok(Vec::new()),
            Op::CondIf | Op::WhileLoop => return self.control_flow(scope, op, operation, operands),
            _ if !operation.regions.is_empty() => {
                return Err(Problem::syntax(at, format!("{} has no regions", operation.name)));
            }
            _ => {}
        }
        if let Some(results) = left_out(op, operation, &operands)? {
            return self.check_apart(op, operation, operands).map(|()| results);
        }
        let outputs = self.operator(op, operation, &operands)?;
        outputs.iter().zip(types).for_each(|(&id, ty)| self.note_quantization(id, ty));
        Ok(outputs.into_iter().zip(types).map(|(id, ty)| self.bound(id, ty, true)).collect())
    }

    /// Adds the node of an operation without regions, and gives the values of its results.
    fn operator(
        &mut self,
        op: Op,
        operation: &'a Operation<'a>,
        operands: &[Binding<'a>],
    ) -> Parsed<Vec<ValueId>> {
        let mut node = self.upgraded(op, operation, operands)?;
        let results = self.declare_results(operation)?;
        node.outputs.clone_from(&results);
        self.remove_unsigned(operation, &mut node)?;
        match op {
            _ if operation.name == FULLY_CONNECTED => self.fully_connected(operation, &mut node)?,
            Op::Slice => self.close_open_sizes(operation, &mut node),
            Op::Reshape => self.close_open_shape(operation, &mut node),
            Op::VariableRead | Op::VariableWrite => self.access_variable(operation, &mut node)?,
            _ => {}
        }
        self.push(operation, node);
        Ok(results)
    }

    /// An operation that is [`left_out`] can still be illegal, so it is checked in a graph of its own.
    fn check_apart(
        &mut self,
        op: Op,
        operation: &'a Operation<'a>,
        mut operands: Vec<Binding<'a>>,
    ) -> Parsed {
        self.frames.push(Frame::default());
        for (operand, ty) in operands.iter_mut().zip(&operation.signature.inputs) {
            if operand.obstacle().is_some() {
                let id = self.declare("input".into(), tosa_type(operation.at, ty)?);
                self.block_mut().inputs.push(id);
                *operand = self.bound(id, ty, false);
            }
        }
        self.operator(op, operation, &operands)?;
        let Frame { mut block, captured, .. } = self.frames.pop().expect("it was pushed above");
        block.inputs.extend(captured.iter().map(|(_, own)| own));
        let graph = Graph::link(self.module.version.unwrap_or(Version::V1_1), vec![block]);
        let is_illegal =
            |error: &Error| error.fault().is_some_and(|fault| fault.kind == FaultKind::Illegal);
        let fault = graph.and_then(|graph| graph.validate(Level::None)).err().filter(is_illegal);
        self.hidden_fault = self.hidden_fault.take().or(fault);
        Ok(())
    }

    pub(super) fn declare_results(&mut self, operation: &Operation) -> Parsed<Vec<ValueId>> {
        let declare = |(position, ty)| {
            Ok(self.declare(result_name(operation, position), tosa_type(operation.at, ty)?))
        };
        operation.signature.results.iter().enumerate().map(declare).collect()
    }

    /// MLIR names the variable in an attribute, and a graph has it as an operand.
    fn access_variable(&mut self, operation: &Operation, node: &mut GraphNode) -> Parsed {
        let variable = self.variable(operation)?;
        if node.op == Op::VariableRead { &mut node.inputs } else { &mut node.outputs }
            .push(variable);
        // As in a `.tosa` file, IDENTITY serves for the types that these operators lack.
        if !can_be_variable(self.block()[variable].dtype) {
            node.op = Op::Identity;
        }
        Ok(())
    }

    /// We run a RESHAPE with MLIR's -1, but Arm's model does not, so a size that is known replaces it.
    fn close_open_shape(&mut self, operation: &Operation, node: &mut GraphNode) {
        let block = self.block();
        let checked = node.op.check(&node.operands(block, Version::V1_0, Level::None));
        let Some(shape) = checked.ok().and_then(|mut shapes| shapes.pop()) else { return };
        if block[node.inputs[1]]
            .constant()
            .is_some_and(|entries| entries.to_vec::<i64>().contains(&-1))
        {
            let entries: Vec<i64> = shape.into_iter().map(|size| size as i64).collect();
            node.inputs[1] = self.helper_shape(operation, "shape", &entries);
        }
    }

    /// In MLIR, a size of -1 in SLICE takes all that is left of the axis.
    fn close_open_sizes(&mut self, operation: &Operation, node: &mut GraphNode) {
        let &[input, start, size] = &node.inputs[..] else { return };
        let block = self.block();
        let entries = |id: ValueId| {
            block[id]
                .constant()
                .filter(|data| data.dtype() == DType::Shape)
                .map(Tensor::to_vec::<i64>)
        };
        let (starts, dims) = (entries(start), block[input].shape.dims());
        let is_open = |sizes: &Vec<i64>| sizes.contains(&-1) && sizes.len() <= MAX_RANK;
        let Some(sizes) = entries(size).filter(is_open) else { return };
        let closed = |(axis, &size): (usize, &i64)| match size {
            -1 => ((*dims.as_ref()?.get(axis)?)? as i64).checked_sub(*starts.as_ref()?.get(axis)?),
            _ => Some(size),
        };
        let closed: Vec<Option<i64>> = sizes.iter().enumerate().map(closed).collect();
        if let Some(sizes) = closed.iter().copied().collect::<Option<Vec<_>>>() {
            node.inputs[2] = self.helper_shape(operation, "size", &sizes);
            return;
        }
        // The input's size is not known yet, so shape operators work it out when it is.
        let shape = |entries: usize| (DType::Shape, Shape::from([entries]));
        let plain = |op| (op, Attributes::new());
        let mut parts = Vec::new();
        for (axis, size) in closed.into_iter().enumerate() {
            parts.push(match size {
                Some(size) => self.helper_shape(operation, "size", &[size]),
                None => {
                    let dim = (Op::Dim, Attributes::new().axis(axis as i32));
                    let dim = self.helper(operation, dim, &[input], ("dim", shape(1)));
                    let [position, one] = [axis as i64, 1].map(|value| {
                        self.helper_constant(
                            operation,
                            "axis",
                            Tensor::narrowed(DType::Int32, &[1], &[value]),
                        )
                    });
                    let slice = [start, position, one];
                    let first =
                        self.helper(operation, plain(Op::SliceShape), &slice, ("start", shape(1)));
                    self.helper(operation, plain(Op::SubShape), &[dim, first], ("size", shape(1)))
                }
            });
        }
        node.inputs[2] =
            self.helper(operation, plain(Op::ConcatShape), &parts, ("size", shape(parts.len())));
    }
}

/// The results of an operation that depends on another dialect's, and so gets no node.
pub(super) fn left_out<'a>(
    op: Op,
    operation: &'a Operation<'a>,
    operands: &[Binding<'a>],
) -> Parsed<Option<Vec<Binding<'a>>>> {
    let Some(cause) = operands.iter().find(|operand| operand.obstacle().is_some()) else {
        return Ok(None);
    };
    // A type that TOSA lacks is the graph's fault, wherever the value comes from.
    let mut types = operation.signature.inputs.iter().filter(|ty| !ty.text.is_empty());
    types.try_for_each(|ty| tosa_type(operation.at, ty).map(drop))?;
    // A variable is an output too. A function that a region calls may write one.
    let mut writes = op == Op::VariableWrite;
    operation.walk(&mut |inner| {
        writes |= upgrade::any_operator(inner.name) == Some(Op::VariableWrite)
            || inner.role == Role::Call;
    });
    match cause.obstacle().filter(|_| writes) {
        Some(obstacle) => Err(obstacle),
        None => {
            let result = |ty| Binding { ty: Some(ty), is_tosa: true, ..*cause };
            Ok(Some(operation.signature.results.iter().map(result).collect()))
        }
    }
}
