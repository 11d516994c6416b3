//! A block's nodes as operations.

use super::Writer;
use super::literals::{location, string, symbol, tensor_type};
use super::statement::{
    Attribute, Form, Literal, Operand, Statement, attribute_list, names, signature, types,
};
use crate::error::{Error, Result};
use crate::format::mlir::cursor::is_name_byte;
use crate::format::mlir::dialect::{TENSOR_NAME, can_be_variable, operation_name};
use crate::format::mlir::problem::MAX_NESTING;
use crate::graph::{Block, GraphNode, Value, ValueId};
use crate::ops::Op;
use crate::ops::spec::Argument;
use crate::tensor::{DType, Tensor};

/// What each value of a block is called in the text, once it has been defined.
type Defined = Vec<Option<Operand>>;

impl Writer<'_> {
    /// A new value of the text, named as much like `value` as MLIR allows.
    pub(super) fn define(&mut self, value: &Value) -> Result<Operand> {
        let allowed = |c: char| if u8::try_from(c).is_ok_and(is_name_byte) { c } else { '_' };
        let mut wanted: String = value.name.chars().map(allowed).collect();
        let is_number = !wanted.is_empty() && wanted.bytes().all(|byte| byte.is_ascii_digit());
        let is_taken = self.taken.contains_key(&wanted);
        if !wanted.starts_with(|c: char| !c.is_ascii_digit()) && (is_taken || !is_number) {
            wanted.insert(0, '_');
        }
        let mut name = wanted.clone();
        while self.taken.contains_key(&name) {
            let uses = self.taken.entry(wanted.clone()).or_default();
            *uses += 1;
            name = format!("{wanted}_{uses}");
        }
        self.taken.insert(name.clone(), 1);
        Ok(Operand {
            name: format!("%{name}"),
            ty: self.literals.value_type(value.dtype, &value.shape)?,
        })
    }

    /// Writes the nodes of `block`, which is given `inputs`, and returns its outputs.
    pub(super) fn block(&mut self, block: &Block, inputs: &[Operand]) -> Result<Vec<Operand>> {
        let too_many = || {
            Error::Input("its blocks are called too often to be written out at each call".into())
        };
        let size = block.values.len() + block.nodes.len();
        self.nodes_left = self.nodes_left.checked_sub(size).ok_or_else(too_many)?;
        let mut defined: Defined = vec![None; block.values.len()];
        for (id, input) in block.inputs.iter().zip(inputs) {
            match block[*id].variable {
                Some(_) => self.write_variable(&block[*id], input, None),
                None => defined[id.index()] = Some(input.clone()),
            }
        }
        for node in &block.nodes {
            let written = self.node(block, node, &mut defined);
            // A callee's node has been named already.
            written.map_err(|error| {
                if node.called_blocks().is_empty() {
                    error.about(node.describe(block))
                } else {
                    error
                }
            })?;
        }
        block.outputs.iter().map(|&id| self.operand(block, id, &mut defined)).collect()
    }

    fn operand(&mut self, block: &Block, id: ValueId, defined: &mut Defined) -> Result<Operand> {
        let value = &block[id];
        if value.variable.is_some() {
            let result = self.define(value)?;
            self.read_variable(value, &result, None, None);
            return Ok(result);
        }
        if let (None, Some(data)) = (&defined[id.index()], &value.data) {
            defined[id.index()] = Some(self.constant(value, data, None)?);
        }
        Ok(defined[id.index()].clone().expect("a linked graph defines each value before its use"))
    }

    fn statement(&mut self, text: String, node: Option<&GraphNode>) {
        match node.and_then(|node| node.location.as_deref()) {
            Some(place) => self.line(format!("{text} {}", location(place))),
            None => self.line(text),
        }
    }

    pub(super) fn constant(
        &mut self,
        value: &Value,
        data: &Tensor,
        node: Option<&GraphNode>,
    ) -> Result<Operand> {
        let (results, is_shape) = ([self.define(value)?], value.dtype == DType::Shape);
        let statement = Statement {
            name: if is_shape { "tosa.const_shape" } else { "tosa.const" },
            results: &results,
            operands: &[],
            attributes: vec![("values", Literal::Plain(self.literals.dense(data)?))],
            extra: kept_names(&results, &[value]),
        };
        let has_custom_form = is_shape || self.literals.spelling.has_keywords;
        let text = statement.text(if has_custom_form { self.form } else { Form::Generic });
        self.statement(text, node);
        Ok(results[0].clone())
    }

    fn read_variable(
        &mut self,
        variable: &Value,
        result: &Operand,
        extra: Option<Attribute>,
        node: Option<&GraphNode>,
    ) {
        let Operand { name, ty } = result;
        let extra = attribute_list(extra.as_slice(), Form::Dictionary);
        let text = match self.form {
            Form::Generic => format!(
                "{name} = \"tosa.variable_read\"() <{{name = {}}}>{extra} : () -> {ty}",
                string(&variable.name)
            ),
            _ => format!("{name} = tosa.variable_read {}{extra} : {ty}", symbol(&variable.name)),
        };
        self.statement(text, node);
    }

    fn write_variable(
        &mut self,
        variable: &Value,
        Operand { name, ty }: &Operand,
        node: Option<&GraphNode>,
    ) {
        let text = match self.form {
            Form::Generic => format!(
                "\"tosa.variable_write\"({name}) <{{name = {}}}> : ({ty}) -> ()",
                string(&variable.name)
            ),
            _ => format!("tosa.variable_write {}, {name} : {ty}", symbol(&variable.name)),
        };
        self.statement(text, node);
    }

    fn node(&mut self, block: &Block, node: &GraphNode, defined: &mut Defined) -> Result<()> {
        check_can_be_written(block, node)?;
        let is_variable = |id: &ValueId| block[*id].variable.is_some();
        let is_copy = matches!(node.op, Op::Identity | Op::VariableRead | Op::VariableWrite);
        let values: Vec<&Value> = node.outputs.iter().map(|&id| &block[id]).collect();
        let results = match (&node.inputs[..], &values[..]) {
            _ if node.op == Op::Variable => return Ok(()),
            // A constant without data is one of the function's arguments.
            (_, [value]) if node.is_constant() => match &value.data {
                Some(data) => vec![self.constant(value, data, Some(node))?],
                None => return Ok(()),
            },
            ([input], [value]) if is_copy && is_variable(input) => {
                let results = vec![self.define(value)?];
                self.read_variable(
                    &block[*input],
                    &results[0],
                    kept_names(&results, &values),
                    Some(node),
                );
                results
            }
            ([input], [variable]) if is_copy && variable.variable.is_some() => {
                let input = self.operand(block, *input, defined)?;
                self.write_variable(variable, &input, Some(node));
                return Ok(());
            }
            _ => self.operator(block, node, defined)?,
        };
        for (id, result) in node.outputs.iter().zip(results) {
            match is_variable(id) {
                true => self.write_variable(&block[*id], &result, None),
                false => defined[id.index()] = Some(result),
            }
        }
        Ok(())
    }

    /// Writes a node as the operation of its name, and gives the results.
    fn operator(
        &mut self,
        block: &Block,
        node: &GraphNode,
        defined: &mut Defined,
    ) -> Result<Vec<Operand>> {
        let mut operands = node
            .inputs
            .iter()
            .map(|&id| self.operand(block, id, defined))
            .collect::<Result<Vec<_>>>()?;
        let input = node.inputs.first().map(|&id| &block[id]);
        if node.attributes.input_unsigned && self.literals.spelling.lacks_attributes_of(node.op) {
            operands[0] = self.as_unsigned(&block[node.inputs[0]], &operands[0])?;
        }
        let values: Vec<&Value> = node.outputs.iter().map(|&id| &block[id]).collect();
        let results = values.iter().map(|value| self.define(value)).collect::<Result<Vec<_>>>()?;
        let statement = Statement {
            name: &operation_name(node.op),
            results: &results,
            operands: &operands,
            attributes: self.literals.attributes(node, input.map(|value| value.dtype))?,
            extra: kept_names(&results, &values),
        };
        let text = match node.called_blocks()[..] {
            [first, second] => self.control_flow(node.op, &statement, [first, second])?,
            _ => statement.text(self.form),
        };
        self.statement(text, Some(node));
        Ok(results)
    }

    /// The bits of `operand` under an unsigned type.
    fn as_unsigned(&mut self, value: &Value, operand: &Operand) -> Result<Operand> {
        if value.dtype.is_float() || matches!(value.dtype, DType::Bool | DType::Shape) {
            return Err(Error::Input(format!("MLIR has no unsigned {}", value.dtype)));
        }
        let ty = tensor_type(&value.shape, &format!("ui{}", value.dtype.bits()))?;
        let results = [Operand { ty, ..self.define(value)? }];
        let (name, operands) =
            ("builtin.unrealized_conversion_cast", std::slice::from_ref(operand));
        self.line(
            Statement { name, results: &results, operands, ..Statement::default() }
                .text(Form::Generic),
        );
        Ok(results[0].clone())
    }

    /// Writes a branch or a loop, but for its last line, which it gives.
    fn control_flow(
        &mut self,
        op: Op,
        statement: &Statement,
        callees: [&str; 2],
    ) -> Result<String> {
        // The module and the function count too, and so do the brackets of a type.
        if self.indent + 8 > MAX_NESTING {
            return Err(Error::Input(
                "its blocks call themselves, or are nested too deep for text".into(),
            ));
        }
        let graph = self.graph;
        let blocks = callees
            .map(|name| &graph.blocks()[graph.block_position(name).expect("the graph is linked")]);
        let (condition, passed) = statement.operands.split_at(usize::from(op == Op::CondIf));
        let mut inputs = [Vec::new(), Vec::new()];
        for (block, inputs) in blocks.iter().zip(&mut inputs) {
            *inputs =
                block.inputs.iter().map(|&id| self.define(&block[id])).collect::<Result<_>>()?;
        }
        // The custom forms have one list of types for the operands and the first block's arguments.
        let fits = inputs.iter().all(|inputs| types(inputs) == types(passed));
        let captures = op == Op::CondIf && fits && !self.literals.spelling.branches_have_arguments;
        let operands = if captures { condition } else { statement.operands };

        let Statement { name, results, .. } = statement;
        let (assignment, extra) =
            (statement.assignment(), attribute_list(statement.extra.as_slice(), Form::Dictionary));
        let pairs = inputs[0]
            .iter()
            .zip(passed)
            .map(|(inner, outer)| format!("{} = {}", inner.name, outer.name));
        let pairs = pairs.collect::<Vec<_>>().join(", ");
        // LLVM 21's custom form does not write the condition's type, and takes it to have rank 0.
        let loses_type = captures && condition[0].ty != "tensor<i1>";
        let is_generic = self.form == Form::Generic || !fits || loses_type;
        let [first, between, last] = match condition {
            _ if is_generic => [
                format!("\"{name}\"({}) ({{", names(operands)),
                "}, {".into(),
                format!("}}){extra} : {}", signature(operands, results)),
            ],
            [Operand { name: condition, ty }] => {
                let interface = match captures {
                    true => format!("-> ({})", types(results)),
                    false => format!("({pairs}) : {ty} {}", signature(passed, results)),
                };
                [
                    format!("{name} {condition} {interface} {{"),
                    "} else {".into(),
                    format!("}}{extra}"),
                ]
            }
            _ => {
                let last =
                    if extra.is_empty() { "}".into() } else { format!("}} attributes{extra}") };
                [
                    format!("{name} ({pairs}) : {} {{", signature(passed, results)),
                    "} do {".into(),
                    last,
                ]
            }
        };
        for (position, start) in [assignment + &first, between].into_iter().enumerate() {
            self.line(start);
            let is_named_above = op == Op::WhileLoop && position == 0 && !is_generic;
            self.label(if captures || is_named_above { &[] } else { &inputs[position] });
            let outputs =
                self.block(blocks[position], if captures { passed } else { &inputs[position] })?;
            self.terminator("tosa.yield", &outputs);
            self.indent -= 1;
        }
        Ok(last)
    }
}

/// The attribute that keeps the names of `values`, if their `results` could not be given them.
fn kept_names(results: &[Operand], values: &[&Value]) -> Option<Attribute> {
    let is_lost = |(result, value): (&Operand, &&Value)| {
        result.name[1..] != value.name && value.variable.is_none()
    };
    let names: Vec<String> = values.iter().map(|value| string(&value.name)).collect();
    let names =
        if let [only] = &names[..] { only.clone() } else { format!("[{}]", names.join(", ")) };
    results.iter().zip(values).any(is_lost).then_some((TENSOR_NAME, Literal::Plain(names)))
}

/// Whether the variable operators take all of the node's types. The reader takes any, as IDENTITY.
fn has_variable_type(block: &Block, node: &GraphNode) -> bool {
    node.inputs.iter().chain(&node.outputs).all(|&id| can_be_variable(block[id].dtype))
}

/// Refuses a node that breaks a rule in a way that MLIR's text cannot say, or would take for legal.
fn check_can_be_written(block: &Block, node: &GraphNode) -> Result<()> {
    let operator = node.op.operator();
    let (inputs, outputs) = (&node.inputs, &node.outputs);
    let is_variable = |ids: &[ValueId]| ids.iter().all(|&id| block[id].variable.is_some());
    let is_shape = |id: &ValueId| block[*id].dtype == DType::Shape;
    let problem = match node.op {
        _ if Argument::assign(operator.inputs, inputs.len()).is_none() => "number of inputs",
        _ if Argument::assign(operator.outputs, outputs.len()).is_none() => "number of outputs",
        Op::VariableRead if !is_variable(inputs) => "input, which is no variable",
        Op::Variable | Op::VariableWrite if !is_variable(outputs) => "output, which is no variable",
        Op::Variable | Op::VariableRead | Op::VariableWrite if !has_variable_type(block, node) => {
            "type"
        }
        Op::Const | Op::ConstShape if is_shape(&outputs[0]) != (node.op == Op::ConstShape) => {
            "type"
        }
        Op::Pad | Op::Tile if !is_shape(&inputs[1]) => "second input, which is no shape_t",
        Op::Slice
            if block[inputs[2]]
                .constant()
                .is_some_and(|size| size.to_vec::<f64>().contains(&-1.0)) =>
        {
            "size of -1, which has a meaning there"
        }
        _ => return Ok(()),
    };
    Err(Error::Input(format!("it breaks a rule, and MLIR cannot say so with its {problem}")))
}
