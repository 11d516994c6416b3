//! From a graph to text: the module, its variables and its functions.

mod blocks;
mod literals;
mod statement;

use std::collections::{HashMap, HashSet};

use self::literals::{Literals, string, symbol};
use self::statement::{Form, Literal, Operand, Statement, arguments, names, signature, types};
use super::dialect::{MlirSyntax, TENSOR_NAME, VERSION, version_text};
use crate::error::Result;
use crate::graph::{Graph, Value};
use crate::tensor::{DType, Tensor};

/// How text is written.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Style {
    pub syntax: MlirSyntax,
    pub is_generic: bool,
}

struct Writer<'a> {
    graph: &'a Graph,
    literals: Literals,
    form: Form,
    text: String,
    /// The depth of the next line.
    indent: usize,
    /// The names of the function's values, each with how often it has been asked for.
    taken: HashMap<String, usize>,
    /// How many more nodes may be written. A block is written out at each call.
    nodes_left: usize,
}

pub(crate) fn write(graph: &Graph, style: Style) -> Result<String> {
    Writer::new(graph, style).module(|writer| writer.graph_function("main").map(drop))
}

/// The graph as the function `name`, and a `main` that calls it on these inputs.
pub(crate) fn write_with_inputs(
    graph: &Graph,
    name: &str,
    inputs: &[Tensor],
    style: Style,
) -> Result<String> {
    Writer::new(graph, style).module(|writer| {
        let (name, operands, results) = writer.graph_function(name)?;
        let main = writer.free_symbol("main");
        writer.open_function(&main, &[], &results, &[], &graph.outputs().collect::<Vec<_>>());
        writer.taken.clear();
        let mut constants = Vec::new();
        for (value, input) in graph.inputs().zip(inputs) {
            let known = Value::new(value.name.clone(), input.dtype(), input.shape().into());
            let mut constant = writer.constant(&known, input, None)?;
            if value.shape != known.shape {
                let (operands, results) = ([constant], [writer.define(value)?]);
                let cast = Statement {
                    name: "tensor.cast",
                    results: &results,
                    operands: &operands,
                    attributes: Vec::new(),
                    extra: None,
                };
                writer.line(cast.text(Form::Generic));
                [constant] = results;
            }
            constants.push(constant);
        }
        debug_assert_eq!(
            types(&constants),
            types(&operands),
            "the arguments have the function's types"
        );
        let results =
            graph.outputs().map(|value| writer.define(value)).collect::<Result<Vec<_>>>()?;
        let attributes = vec![("callee", Literal::Plain(symbol(&name)))];
        let call = Statement {
            name: "func.call",
            results: &results,
            operands: &constants,
            attributes,
            extra: None,
        };
        let text = match writer.form {
            Form::Generic => call.text(Form::Generic),
            _ => format!(
                "{}call {}({}) : {}",
                call.assignment(),
                symbol(&name),
                names(&constants),
                signature(&constants, &results)
            ),
        };
        writer.line(text);
        writer.close_function(&results);
        Ok(())
    })
}

impl<'a> Writer<'a> {
    fn new(graph: &'a Graph, Style { syntax, is_generic }: Style) -> Self {
        let spelling = syntax.spelling();
        let custom = if spelling.has_keywords { Form::Keywords } else { Form::Dictionary };
        let nodes: usize =
            graph.blocks().iter().map(|block| block.values.len() + block.nodes.len()).sum();
        Self {
            graph,
            literals: Literals::new(spelling),
            form: if is_generic { Form::Generic } else { custom },
            text: String::new(),
            indent: 0,
            taken: HashMap::new(),
            nodes_left: 16 * nodes + 4096,
        }
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.text.extend(std::iter::repeat_n("  ", self.indent));
        self.text.push_str(text.as_ref());
        self.text.push('\n');
    }

    fn open(&mut self, text: impl AsRef<str>) {
        self.line(text);
        self.indent += 1;
    }

    fn close(&mut self, text: impl AsRef<str>) {
        self.indent -= 1;
        self.line(text);
    }

    fn module(mut self, functions: impl FnOnce(&mut Self) -> Result<()>) -> Result<String> {
        let stamp = format!("{{{VERSION} = {}}}", string(version_text(self.graph.version())));
        let (first, last) = match self.form {
            Form::Generic => {
                ("\"builtin.module\"() ({".to_owned(), format!("}}) {stamp} : () -> ()"))
            }
            _ => (format!("module attributes {stamp} {{"), "}".to_owned()),
        };
        self.open(first);
        let initial = self.graph.initial_variables();
        for variable in self.graph.variables() {
            self.variable(variable, initial.get(&variable.name))?;
        }
        functions(&mut self)?;
        self.close(last);
        Ok(self.text)
    }

    fn variable(
        &mut self,
        Value { name, dtype, shape, .. }: &Value,
        initial: Option<&Tensor>,
    ) -> Result<()> {
        let initial = initial.map(|data| self.literals.dense(data)).transpose()?;
        let text = match (self.form, initial) {
            (Form::Generic, initial) => {
                let sizes: Vec<i64> =
                    shape.as_static().unwrap_or(&[]).iter().map(|&size| size as i64).collect();
                let sizes =
                    self.literals.dense(&Tensor::narrowed(DType::Shape, &[sizes.len()], &sizes))?;
                let attributes = [
                    (self.literals.spelling.variable_key, string(name)),
                    ("type", self.literals.element_type(*dtype)?),
                    ("var_shape", sizes),
                ];
                let attributes =
                    attributes.into_iter().chain(initial.map(|dense| ("initial_value", dense)));
                let attributes =
                    attributes.map(|(key, text)| (key, Literal::Plain(text))).collect();
                Statement { name: "tosa.variable", attributes, ..Statement::default() }
                    .text(Form::Generic)
            }
            (_, Some(dense)) => format!("tosa.variable {} = {dense}", symbol(name)),
            (_, None) => format!(
                "tosa.variable {} : {}",
                symbol(name),
                self.literals.value_type(*dtype, shape)?
            ),
        };
        self.line(text);
        Ok(())
    }

    /// `wanted`, or if a variable has that name, one like it.
    fn free_symbol(&self, wanted: &str) -> String {
        let variables: HashSet<&str> =
            self.graph.variables().map(|variable| &*variable.name).collect();
        let mut candidates = (0..).map(|count| wanted.to_owned() + &"_".repeat(count));
        candidates.find(|name| !variables.contains(&**name)).expect("the names never end")
    }

    /// Writes the main block as a function, and gives its name, arguments and results.
    fn graph_function(&mut self, name: &str) -> Result<(String, Vec<Operand>, Vec<Operand>)> {
        let (graph, name) = (self.graph, self.free_symbol(name));
        let inputs = graph.inputs().map(|value| self.define(value)).collect::<Result<Vec<_>>>()?;
        let typed = |value: &Value| {
            Ok(Operand {
                name: String::new(),
                ty: self.literals.value_type(value.dtype, &value.shape)?,
            })
        };
        let declared = graph.outputs().map(typed).collect::<Result<Vec<_>>>()?;
        self.open_function(
            &name,
            &inputs,
            &declared,
            &graph.inputs().collect::<Vec<_>>(),
            &graph.outputs().collect::<Vec<_>>(),
        );
        let results = self.block(graph.main(), &inputs)?;
        self.close_function(&results);
        Ok((name, inputs, declared))
    }

    /// The `inputs` and `results` keep the names of the values that they are.
    fn open_function(
        &mut self,
        name: &str,
        inputs: &[Operand],
        results: &[Operand],
        input_values: &[&Value],
        result_values: &[&Value],
    ) {
        let kept = |values: &[&Value]| -> Vec<String> {
            values
                .iter()
                .map(|value| format!("{{{TENSOR_NAME} = {}}}", string(&value.name)))
                .collect()
        };
        let (input_names, result_names) = (kept(input_values), kept(result_values));
        if self.form == Form::Generic {
            let (arg_attrs, res_attrs) = (input_names.join(", "), result_names.join(", "));
            let (ty, name) = (signature(inputs, results), string(name));
            self.line(format!("\"func.func\"() <{{arg_attrs = [{arg_attrs}], function_type = {ty}, res_attrs = [{res_attrs}], sym_name = {name}}}> ({{"));
            self.label(inputs);
            return;
        }
        let inputs = inputs
            .iter()
            .zip(input_names)
            .map(|(Operand { name, ty }, kept)| format!("{name}: {ty} {kept}"));
        let results =
            results.iter().zip(result_names).map(|(result, kept)| format!("{} {kept}", result.ty));
        let (inputs, results) =
            (inputs.collect::<Vec<_>>().join(", "), results.collect::<Vec<_>>().join(", "));
        self.open(format!("func.func {}({inputs}) -> ({results}) {{", symbol(name)));
    }

    /// Begins a region, whose `{` has been written, with the arguments of its block.
    fn label(&mut self, block_arguments: &[Operand]) {
        if !block_arguments.is_empty() {
            self.line(format!("^bb0({}):", arguments(block_arguments)));
        }
        self.indent += 1;
    }

    fn close_function(&mut self, results: &[Operand]) {
        self.terminator("func.return", results);
        self.close(if self.form == Form::Generic { "}) : () -> ()" } else { "}" });
    }

    fn terminator(&mut self, name: &str, operands: &[Operand]) {
        let text = match (self.form, name.trim_start_matches("func.")) {
            (Form::Dictionary | Form::Keywords, "return") if operands.is_empty() => {
                "return".to_owned()
            }
            // A yield of nothing has no custom form.
            (form, _) if form == Form::Generic || operands.is_empty() => {
                Statement { name, operands, ..Statement::default() }.text(Form::Generic)
            }
            (_, name) => format!("{name} {} : {}", names(operands), types(operands)),
        };
        self.line(text);
    }
}
