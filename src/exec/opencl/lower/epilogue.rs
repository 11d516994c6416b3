//! The generated function `finish`, with which a kernel ends: it takes `LANES` neighbouring
//! results, applies the group's elementwise nodes, and stores the output.
//!
//! Shapes and attribute values are arguments, so groups with the same operators and types share a
//! program.

use std::collections::HashMap;

use super::elementwise::is_transcendental;
use super::node::{Lowered, Node};
use super::parameters::Parameters;
use crate::exec::opencl::launch::{
    Argument, Divisor, Launch, SMALL, WIDEST_TYPE, Words, Work, common_lanes, sources, whole_type,
    words,
};
use crate::graph::ValueId;
use crate::tensor::{DType, element_count};

/// What a work-item of the `map` kernel takes of its widest tensor. Fewer bytes leave a GPU's memory
/// waiting for the arithmetic, and more scatter its accesses.
const BYTES_PER_ITEM: usize = 32;

/// A kernel that ends with `finish`, and whose last parameters are `FINISH_PARAMETERS`.
pub(super) struct Root {
    /// What must run first.
    pub before: Vec<Launch>,
    /// With `Work::Items`, a work-item for each result: they are divided by `LANES`.
    pub launch: Launch,
    /// The most results that it can give at once: a power of two.
    pub lanes: usize,
    /// Names for the types that move `LANES` elements of a type at once.
    pub lane_types: Vec<(&'static str, DType)>,
    /// What the kernel itself reads of those parameters, such as its bias. `finish` adds its own.
    pub parameters: Parameters,
}

impl From<Launch> for Root {
    fn from(launch: Launch) -> Self {
        let (before, lane_types, parameters) = Default::default();
        Self { before, launch, lanes: 1, lane_types, parameters }
    }
}

/// An operand that is read from memory, into the variable `name`.
struct Load {
    name: String,
    dtype: DType,
    /// The address of the first lane's element.
    address: String,
    /// Whether all lanes have the same element.
    is_repeated: bool,
}

/// The kernels' `Term`: a run of axes that a broadcast operand shares with the output.
#[derive(Clone, Copy)]
struct Term {
    inner: usize,
    size: usize,
    stride: usize,
}

impl Words for Term {
    fn append_to(self, words: &mut Vec<u32>) {
        Divisor(self.inner).append_to(words);
        Divisor(self.size).append_to(words);
        self.stride.append_to(words);
    }
}

/// The code of `finish`, as far as it has been put together.
pub(super) struct Epilogue {
    pub parameters: Parameters,
    loads: Vec<Load>,
    /// The variables that hold the values which never reach memory.
    computed: HashMap<ValueId, String>,
    lanes: usize,
}

impl Epilogue {
    /// The name of the stored element of an input that has `shape`, and is broadcast to `output`.
    pub fn operand(
        &mut self,
        node: &Node,
        input: usize,
        shape: &[usize],
        output: &[usize],
    ) -> String {
        if let Some(name) = self.computed.get(&node.graph_node.inputs[input]) {
            return name.clone();
        }
        // A constant scalar is passed by its bits, and so needs no buffer and no load.
        if let Ok(constant) = node.value(input)
            && constant.len() == 1
            && let bytes @ ([_] | [_, _] | [_, _, _, _]) = constant.bytes()
        {
            let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | usize::from(byte));
            let number = self.parameters.number("uint", bits);
            return format!("((stored_{}){number})", node.dtype(input));
        }
        let pointer = self.parameters.pointer(node, input);
        let (offset, is_repeated) = match element_count(shape) {
            1 => ("0".into(), true),
            count if count == element_count(output) => ("index".into(), false),
            _ => self.broadcast_offset(shape, output),
        };
        if !is_repeated {
            self.fit_lanes(node.dtype(input));
        }
        let (name, address) = (format!("in{}", self.loads.len()), format!("{pointer} + {offset}"));
        let element = if is_repeated { name.clone() } else { format!("{name}.at[lane]") };
        self.loads.push(Load { name, dtype: node.dtype(input), address, is_repeated });
        element
    }

    /// Takes fewer lanes, if those of this type are too wide to be moved at once.
    fn fit_lanes(&mut self, dtype: DType) {
        self.lanes = self.lanes.min(WIDEST_TYPE / dtype.width());
    }

    /// An operand's offset for the output at `index`, and whether neighbouring outputs share it.
    fn broadcast_offset(&mut self, shape: &[usize], output: &[usize]) -> (String, bool) {
        let axes: Vec<_> = shape.iter().zip(output).rev().filter(|(_, size)| **size > 1).collect();
        let runs: Vec<(bool, usize)> = axes
            .chunk_by(|a, b| (a.0 == a.1) == (b.0 == b.1))
            .map(|run| (run[0].0 == run[0].1, run.iter().map(|axis| axis.1).product()))
            .collect();
        let (mut terms, mut inner, mut stride) = (Vec::new(), 1, 1);
        for &(is_shared, size) in &runs {
            if is_shared {
                terms.push(Term { inner, size, stride });
                stride *= size;
            }
            inner *= size;
        }
        self.lanes = common_lanes(self.lanes, [runs[0].1]);
        let is_small = inner < SMALL && self.lanes == 1;
        if is_small && terms.len() < 3 {
            // Three are enough for any broadcast of rank 6.
            terms.resize(3, Term { inner: 1, size: 1, stride: 0 });
        }
        let terms = terms.into_iter().map(|term| self.parameters.number("Term", term));
        let terms: Vec<_> = terms.map(|name| format!("term(index, {name})")).collect();
        (terms.join(" + "), !runs[0].0 && !is_small)
    }

    /// The source of `finish`, which stores the variable `result` after `statements`, and the
    /// arguments that follow the status and the output.
    fn source(
        self,
        results: DType,
        statements: &str,
        result: &str,
        out_type: DType,
    ) -> (String, Vec<Argument>) {
        let whole = |dtype: DType| whole_type(self.lanes * dtype.width());
        let definition = self.parameters.definition();
        let (mut parameters, mut names, mut arguments) = (String::new(), String::new(), Vec::new());
        for (type_name, name, argument) in self.parameters.list() {
            parameters += &format!(", {type_name} {name}");
            names += &format!(", {name}");
            arguments.push(argument);
        }
        let loads = self.loads.iter().map(|Load { name, dtype, address, is_repeated }| {
            if *is_repeated {
                format!("    const stored_{dtype} {name} = *({address});\n")
            } else {
                let whole = whole(*dtype);
                format!(
                    "    const LANES_OF(stored_{dtype}, {whole}) {name} = \
                     {{*(global const {whole} *)({address})}};\n"
                )
            }
        });
        let (loads, lanes, whole_out) = (loads.collect::<String>(), self.lanes, whole(out_type));
        let parameters =
            format!("global uint *status, global stored_{out_type} *restrict output{parameters}");
        // It is the kernel's `restrict` that counts, and Oclgrind cannot inline a function with one.
        let unrestricted = parameters.replace("restrict ", "");
        let source = format!(
            "{definition}#define LANES {lanes}
#define results_t {}
#define FINISH_PARAMETERS {parameters}
#define FINISH_ARGUMENTS status, output{names}
INLINE void finish(uint index, const stored_{results} *results, bool ok, {unrestricted}) {{
{loads}    LANES_OF(stored_{out_type}, {whole_out}) finished;
    UNROLL for (uint lane = 0; lane < LANES; lane++) {{
{statements}        finished.at[lane] = {result};
    }}
    *(global {whole_out} *)(output + index) = finished.whole;
    report(ok, status);
}}
",
            whole(results)
        );
        (source, arguments)
    }
}

/// The kernel for elementwise nodes that have no root.
fn map(nodes: &[Node], count: usize) -> Root {
    let operands = nodes.iter().flat_map(|node| node.inputs.iter().chain(&node.outputs));
    let large = operands.filter(|o| o.shape.as_static().map(element_count) == Some(count));
    let widest = large.map(|operand| operand.dtype.width()).max().unwrap_or(1);
    Root {
        lanes: if count < SMALL { 1 } else { common_lanes(BYTES_PER_ITEM / widest, [count]) },
        ..Launch::new("map", sources!("map"), Work::Items(count)).with([words![count]]).into()
    }
}

/// The launches for a root, if there is one, and the elementwise `nodes`, in order. `expression`
/// gives the code of each.
pub(super) fn attach(
    root: Option<(Root, Node)>,
    nodes: &[Node],
    expression: fn(&Node, &mut Epilogue) -> Lowered<String>,
) -> Lowered<Vec<Launch>> {
    let (root, root_node) = root.unzip();
    let last = nodes.last().or(root_node.as_ref()).expect("a group has a node");
    let Root { mut before, mut launch, lanes, lane_types, parameters } = match root {
        // Neighbouring work-items then store neighbouring words.
        Some(root) => Root { lanes: root.lanes.min(16 / last.out_type().width()), ..root },
        None => map(nodes, last.count()?),
    };
    if nodes.iter().any(|node| is_transcendental(node.op)) {
        launch.header += sources!("wide", "transcendental");
    }

    let mut result = "results[lane]".to_owned();
    let computed = root_node.iter().map(|root| (root.graph_node.outputs[0], result.clone()));
    let mut epilogue =
        Epilogue { parameters, loads: Vec::new(), computed: computed.collect(), lanes };
    let mut statements = String::new();
    for (i, node) in nodes.iter().enumerate() {
        let (dtype, value) = (node.out_type(), expression(node, &mut epilogue)?);
        result = format!("v{i}");
        statements += &format!("        const stored_{dtype} {result} = {value};\n");
        epilogue.computed.insert(node.graph_node.outputs[0], result.clone());
    }

    let results = root_node.as_ref().unwrap_or(last).out_type();
    for (name, dtype) in lane_types {
        launch = launch.define(name, whole_type(epilogue.lanes * dtype.width()));
    }
    if let Work::Items(items) = &mut launch.work {
        *items /= epilogue.lanes;
    }
    let (source, arguments) = epilogue.source(results, &statements, &result, last.out_type());
    launch.header += &source;
    before.push(launch.with([Argument::Status, last.output(0)]).with(arguments));
    Ok(before)
}
