//! Custom operators: the five built-in ones against index-by-index definitions of NumPy's meaning,
//! and operators from outside the crate.

use ndarray::{ArrayD, Dimension, IxDyn};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::{Value, json};
use tosa_oracle::DType::{
    Bf16, Bool, Fp8E4M3, Fp8E5M2, Fp16, Fp32, Fp64, Int8, Int16, Int32, Int48,
};
use tosa_oracle::{
    Attributes, CustomFault, CustomNode, CustomOperator, CustomResult, DType, Error, FaultKind,
    Graph, GraphBuilder, Mode, Op, Options, Result, Shape, Tensor, Verdict, judge,
};

use crate::command::{DROP_IN, Sandbox};
use crate::common::{floats, ints, rule, run, run_with};

const NUMBERS: [DType; 6] = [Int8, Int16, Int32, Fp16, Bf16, Fp32];
const MOVED: [DType; 9] = [Int8, Int16, Int32, Fp16, Bf16, Fp32, Bool, Fp8E4M3, Fp8E5M2];

/// One node, with an input for each of `inputs`.
struct Case {
    graph: Graph,
    inputs: Vec<Tensor>,
}

fn case(
    domain: &str,
    name: &str,
    attrs: &str,
    inputs: &[Tensor],
    dtype: DType,
    shape: Shape,
) -> Case {
    let mut builder = GraphBuilder::new();
    let ids: Vec<_> = inputs
        .iter()
        .enumerate()
        .map(|(i, x)| builder.input(format!("x{i}"), x.dtype(), x.shape()))
        .collect();
    let y = builder.tensor("y", dtype, shape);
    let attributes =
        Attributes::new().domain_name(domain).operator_name(name).implementation_attrs(attrs);
    builder.node(Op::Custom, attributes, &ids, &[y]);
    builder.output(y);
    Case { graph: builder.build().unwrap(), inputs: inputs.to_vec() }
}

fn built_in(name: &str, attrs: Value, inputs: &[Tensor], dtype: DType) -> Case {
    case("tosa-oracle", name, &attrs.to_string(), inputs, dtype, Shape::Unranked)
}

impl Case {
    fn run(&self) -> Result<Tensor> {
        Ok(run(&self.graph, &self.inputs)?.remove(0))
    }
}

fn tensor(dtype: DType, values: &ArrayD<f64>) -> Tensor {
    let flat: Vec<f64> = values.iter().copied().collect();
    if dtype.is_float() {
        floats(dtype, values.shape(), &flat)
    } else {
        ints(dtype, values.shape(), &flat.iter().map(|&x| x as i64).collect::<Vec<_>>())
    }
}

fn from_fn(dtype: DType, shape: &[usize], f: impl Fn(&[usize]) -> f64) -> Tensor {
    tensor(dtype, &ArrayD::from_shape_fn(shape, |index: IxDyn| f(index.slice())))
}

struct Random(ChaCha8Rng);

impl Random {
    fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    /// Mostly small, with one axis that may cross the width of a vector.
    fn shape(&mut self, rank: usize) -> Vec<usize> {
        let long = self.below(rank.max(1));
        (0..rank)
            .map(
                |axis| if axis == long { [1, 7, 16, 33][self.below(4)] } else { 1 + self.below(3) },
            )
            .collect()
    }

    fn ints(&mut self, dtype: DType, shape: &[usize], least: i64, count: usize) -> Tensor {
        tensor(
            dtype,
            &ArrayD::from_shape_simple_fn(shape, || (least + self.below(count) as i64) as f64),
        )
    }

    fn data(&mut self, dtype: DType, shape: &[usize]) -> Tensor {
        match dtype {
            Bool => self.ints(dtype, shape, 0, 2),
            _ if dtype.is_float() => tensor(
                dtype,
                &ArrayD::from_shape_simple_fn(shape, || self.below(2000) as f64 / 7.0 - 140.0),
            ),
            _ => self.ints(dtype, shape, -9, 19),
        }
    }
}

fn stack_cases() -> Vec<(Case, Tensor)> {
    let (mut random, mut cases) = (Random::new(1), Vec::new());
    for (dtype, rank) in MOVED.into_iter().flat_map(|dtype| (0..=5).map(move |rank| (dtype, rank)))
    {
        for axis in 0..=rank {
            let mut shape = random.shape(rank);
            let inputs: Vec<_> =
                (0..=random.below(3)).map(|_| random.data(dtype, &shape)).collect();
            let values: Vec<_> = inputs.iter().map(Tensor::to_f64).collect();
            shape.insert(axis, inputs.len());
            let expected = from_fn(dtype, &shape, |i| {
                values[i[axis]][&[&i[..axis], &i[axis + 1..]].concat()[..]]
            });
            cases.push((built_in("stack", json!({ "axis": axis }), &inputs, dtype), expected));
        }
    }
    cases
}

fn gather_cases() -> Vec<(Case, Tensor)> {
    let (mut random, mut cases) = (Random::new(2), Vec::new());
    for (dtype, rank) in MOVED.into_iter().flat_map(|dtype| (1..=6).map(move |rank| (dtype, rank)))
    {
        for axis in 0..rank {
            let (shape, index_rank) = (random.shape(rank), random.below(4.min(8 - rank)));
            let index_shape = random.shape(index_rank);
            let inputs =
                [random.data(dtype, &shape), random.ints(Int32, &index_shape, 0, shape[axis])];
            let (values, indices, end) =
                (inputs[0].to_f64(), inputs[1].to_i64(), axis + index_rank);
            let expected = from_fn(
                dtype,
                &[&shape[..axis], &index_shape, &shape[axis + 1..]].concat(),
                |i| values[&[&i[..axis], &[indices[&i[axis..end]] as usize], &i[end..]].concat()[..]],
            );
            cases
                .push((built_in("gather_axis", json!({ "axis": axis }), &inputs, dtype), expected));
        }
    }
    cases
}

fn select_cases() -> Vec<(Case, Tensor)> {
    let (mut random, mut cases) = (Random::new(3), Vec::new());
    for (dtype, rank) in MOVED.into_iter().flat_map(|dtype| (0..=6).map(move |rank| (dtype, rank)))
    {
        for condition_rank in [rank, rank.min(1)] {
            let shape = random.shape(rank);
            let inputs = [
                random.data(Bool, &shape[..condition_rank]),
                random.data(dtype, &shape),
                random.data(dtype, &shape),
            ];
            let [condition, x, y] = inputs.each_ref().map(Tensor::to_f64);
            let expected = from_fn(dtype, &shape, |i| {
                if condition[&i[..condition_rank]] != 0.0 { x[i] } else { y[i] }
            });
            cases.push((built_in("select_rows", json!({}), &inputs, dtype), expected));
        }
    }
    cases
}

fn scatter_cases() -> Vec<(Case, Tensor)> {
    type Function = fn(f64, f64) -> f64;
    let functions: [(&str, Function); 5] = [
        ("update", |_, b| b),
        ("add", |a, b| a + b),
        ("sub", |a, b| a - b),
        ("max", f64::max),
        ("min", f64::min),
    ];
    let (mut random, mut cases) = (Random::new(4), Vec::new());
    for (name, function) in functions {
        let dtypes = if name == "update" { &MOVED[..] } else { &NUMBERS };
        for (&dtype, rank) in dtypes.iter().flat_map(|dtype| (1..=6).map(move |rank| (dtype, rank)))
        {
            let (shape, depth, count, inputs_left_out) =
                (random.shape(rank), 1 + random.below(rank), 12, random.below(3));
            // Few different indices, so that many repeat, and some out of range.
            let indices = random.ints(
                Int32,
                &[count, depth],
                -i64::from(depth == 1),
                if depth == 1 { 5 } else { 2 },
            );
            let updates = random.data(dtype, &[&[count], &shape[depth..]].concat());
            let (src, zero_init) = (random.data(dtype, &shape), inputs_left_out > 0);
            let (start, all_indices, all_updates) =
                (src.to_f64(), indices.to_i64(), updates.to_f64());
            let expected = from_fn(dtype, &shape, |i| {
                let hits =
                    (0..count).filter(|&u| (0..depth).all(|d| all_indices[[u, d]] == i[d] as i64));
                hits.fold(if zero_init { 0.0 } else { start[i] }, |value, u| {
                    let result = function(value, all_updates[&[&[u], &i[depth..]].concat()[..]]);
                    if dtype.is_float() {
                        floats(dtype, &[], &[result]).to_f64()[[]]
                    } else {
                        result
                    }
                })
            });
            let attrs = json!({ "function": name, "zero_init": zero_init }).to_string();
            let inputs = &[src, indices, updates][inputs_left_out / 2..];
            cases.push((
                case("tosa-oracle", "scatter_nd", &attrs, inputs, dtype, shape.into()),
                expected,
            ));
        }
    }
    cases
}

fn range_cases() -> Vec<(Case, Tensor)> {
    let (mut random, mut cases) = (Random::new(5), Vec::new());
    for (dtype, count) in
        NUMBERS.into_iter().flat_map(|dtype| [1, 3, 16, 37].map(|count| (dtype, count)))
    {
        let unit = if dtype.is_float() { 0.1 } else { 1.0 };
        let (start, step) = (
            (random.below(30) as f64 - 15.0) * unit,
            [-3.0, -1.0, 2.0, 3.0][random.below(4)] * unit,
        );
        let attrs =
            json!({ "start": start, "end": start + (count as f64 - 0.5) * step, "step": step });
        cases.push((
            built_in("range", attrs, &[], dtype),
            from_fn(dtype, &[count], |i| start + i[0] as f64 * step),
        ));
    }
    // 0.5, 1.5, 2.5 and 3.5 round to even, and then 200 is added.
    let quantised = json!({ "start": 1, "end": 8, "step": 2, "scale": 2, "zero_point": 200, "output_unsigned": true });
    cases.push((
        built_in("range", quantised, &[], Int8),
        Tensor::new(Int8, &[4], vec![200_u8, 202, 202, 204]).unwrap(),
    ));
    // Just above a tie of fp16, which rounding to fp32 first would make an exact tie.
    let near_tie = json!({ "start": 1.0 + 0.5_f64.powi(11) + 0.5_f64.powi(40), "end": 2 });
    cases.push((
        built_in("range", near_tie, &[], Fp16),
        Tensor::new(Fp16, &[1], vec![0x3c01_u16]).unwrap(),
    ));
    cases
}

/// Cases of all five, each with its result.
fn all_cases() -> impl Iterator<Item = (Case, Tensor)> {
    [stack_cases, gather_cases, select_cases, scatter_cases, range_cases]
        .into_iter()
        .flat_map(|cases| cases())
}

#[test]
fn the_built_ins_have_numpys_meaning() {
    for (case, expected) in all_cases() {
        assert_eq!(
            case.run().unwrap(),
            expected,
            "{:?} {:?}",
            case.graph.main().nodes[0].attributes,
            case.inputs
        );
    }
}

#[test]
fn threads_divide_a_large_output_in_the_middle_of_runs() {
    let mut random = Random::new(6);
    let inputs = [random.data(Int16, &[5, 70_001]), ints(Int32, &[7], &[4, 0, 0, 3, 1, 2, 4])];
    let (values, indices) = (inputs[0].to_f64(), inputs[1].to_i64());
    let expected = from_fn(Int16, &[7, 70_001], |i| values[[indices[i[0]] as usize, i[1]]]);
    assert!(built_in("gather_axis", json!({}), &inputs, Int16).run().unwrap() == expected);
}

#[test]
fn bad_nodes_are_illegal_by_a_named_rule() {
    let x = |shape: &[usize]| from_fn(Int8, shape, |_| 0.0);
    let index = |shape: &[usize]| from_fn(Int32, shape, |_| 0.0);
    let flags = |shape: &[usize]| from_fn(Bool, shape, |_| 0.0);
    let span = |more: &str| format!(r#"{{"start": 0, "end": 4, {more}}}"#);
    for (expected, attrs, inputs, dtype) in [
        ("stack.input_count", "", vec![], Int8),
        ("stack.same_shape", "", vec![x(&[2]), x(&[3])], Int8),
        ("stack.same_type", "", vec![x(&[2]), index(&[2])], Int8),
        ("stack.supported_types", "", vec![ints(Int48, &[], &[0])], Int48),
        ("stack.axis_in_range", r#"{"axis": 2}"#, vec![x(&[2])], Int8),
        ("stack.axis_in_range", r#"{"axis": -1}"#, vec![x(&[2])], Int8),
        ("stack.attributes", r#"{"axis": 0.5}"#, vec![x(&[2])], Int8),
        ("stack.attributes", r#"{"axes": 0}"#, vec![x(&[2])], Int8),
        ("stack.attributes", "[0]", vec![x(&[2])], Int8),
        ("stack.attributes", "{", vec![x(&[2])], Int8),
        ("gather_axis.input_count", "", vec![x(&[2])], Int8),
        ("gather_axis.input_rank", "", vec![x(&[]), index(&[1])], Int8),
        ("gather_axis.supported_types", "", vec![x(&[2]), x(&[1])], Int8),
        ("gather_axis.axis_in_range", r#"{"axis": 1}"#, vec![x(&[2]), index(&[1])], Int8),
        ("select_rows.attributes", r#"{"axis": 0}"#, vec![flags(&[2]), x(&[2]), x(&[2])], Int8),
        ("select_rows.condition_shape", "", vec![flags(&[3]), x(&[2, 3]), x(&[2, 3])], Int8),
        ("select_rows.same_shape", "", vec![flags(&[2]), x(&[2, 1]), x(&[2, 3])], Int8),
        ("scatter_nd.input_count", "", vec![index(&[1, 1]), x(&[1])], Int8),
        ("scatter_nd.shape_known", r#"{"zero_init": true}"#, vec![index(&[1, 1]), x(&[1])], Int8),
        ("scatter_nd.index_depth", "", vec![x(&[2]), index(&[1, 2]), x(&[1])], Int8),
        ("scatter_nd.updates_shape", "", vec![x(&[2, 3]), index(&[1, 1]), x(&[1, 2])], Int8),
        (
            "scatter_nd.attributes",
            r#"{"function": "mul"}"#,
            vec![x(&[2]), index(&[1]), x(&[])],
            Int8,
        ),
        (
            "scatter_nd.supported_types",
            r#"{"function": "add"}"#,
            vec![flags(&[2]), index(&[1]), flags(&[])],
            Bool,
        ),
        ("range.attributes", "", vec![], Int8),
        ("range.not_empty", r#"{"start": 1, "end": 1}"#, vec![], Int8),
        ("range.step_not_zero", &span(r#""step": 0"#), vec![], Int8),
        ("range.step_sign", &span(r#""step": -1"#), vec![], Int8),
        ("range.values_fit_type", &span(r#""zero_point": 125"#), vec![], Int8),
        ("range.values_fit_type", r#"{"start": 65000, "end": 66000}"#, vec![], Fp16),
        ("range.scale_positive", &span(r#""scale": 0"#), vec![], Int8),
        ("range.quantised_integer", &span(r#""scale": 2"#), vec![], Fp32),
        ("range.unsigned_only_8_or_16_bits", &span(r#""output_unsigned": true"#), vec![], Int32),
    ] {
        let name = expected.split('.').next().unwrap();
        let error =
            case("tosa-oracle", name, attrs, &inputs, dtype, Shape::Unranked).run().unwrap_err();
        let fault = error.fault().unwrap();
        assert_eq!(
            (&fault.rule, fault.kind, fault.output.as_deref()),
            (&format!("custom.{expected}"), FaultKind::Illegal, Some("y"))
        );
    }
    let too_long = case("tosa-oracle", "range", &span(r#""step": 1"#), &[], Int8, [5].into());
    assert_eq!(rule(too_long.run()), "custom.output_shape");
    let absurd = built_in("range", json!({ "start": 0, "end": 1, "step": 1e-300 }), &[], Fp32);
    assert_eq!(rule(absurd.run()), "custom.max_tensor_size");
}

fn unpredictable_cases() -> [(Case, &'static str); 3] {
    let gather = |index| {
        built_in(
            "gather_axis",
            json!({}),
            &[ints(Int8, &[2], &[1, 2]), ints(Int32, &[1], &[index])],
            Int8,
        )
    };
    // The sum comes back into range, but has left it.
    let operands =
        [ints(Int8, &[1], &[100]), ints(Int32, &[2, 1], &[0, 0]), ints(Int8, &[2], &[28, -28])];
    [
        (gather(2), "custom.gather_axis.index_in_range"),
        (gather(-1), "custom.gather_axis.index_in_range"),
        (
            built_in("scatter_nd", json!({ "function": "add" }), &operands, Int8),
            "custom.scatter_nd.no_overflow",
        ),
    ]
}

#[test]
fn bad_data_is_unpredictable() {
    for (case, expected) in unpredictable_cases() {
        let fault = case.run().unwrap_err().fault().unwrap().clone();
        assert_eq!((&*fault.rule, fault.kind), (expected, FaultKind::Unpredictable));
    }
}

#[test]
fn the_built_ins_run_on_an_opencl_device() {
    let Some(opencl) = crate::opencl::opencl() else { return };
    // A CPU's driver takes too long to build the programs of every case.
    let step = if opencl.device().is_gpu { 1 } else { all_cases().count() / 8 };
    let options = Options::default().with_executor(opencl);
    for (case, expected) in all_cases().step_by(step) {
        let session = tosa_oracle::Session::new(case.graph, options.clone()).unwrap();
        assert_eq!(session.fallback_nodes(), Vec::<String>::new());
        assert_eq!(session.run(&case.inputs).unwrap(), [expected]);
    }
    for (case, _) in unpredictable_cases() {
        let session = tosa_oracle::Session::new(case.graph.clone(), options.clone()).unwrap();
        assert_eq!(rule(session.run(&case.inputs)), rule(case.run()));
    }
}

#[test]
fn a_built_in_is_precise_in_precise_mode_but_judged_in_its_own_types() {
    let operands = [
        floats(Fp16, &[1], &[2048.0]),
        ints(Int32, &[2, 1], &[0, 0]),
        floats(Fp16, &[2], &[1.0, 1.0]),
    ];
    let Case { graph, inputs } =
        built_in("scatter_nd", json!({ "function": "add" }), &operands, Fp16);
    let precise = run_with(&graph, &inputs, &Options::default().with_mode(Mode::Precise)).unwrap();
    assert_eq!(precise, [floats(Fp64, &[1], &[2050.0])]);
    for (value, verdict) in [(2048.0, Verdict::Pass), (2050.0, Verdict::Fail)] {
        let judgement =
            judge(&graph, &inputs, &[floats(Fp16, &[1], &[value])], None, &Options::default());
        assert_eq!(judgement.unwrap().verdict, verdict);
    }
}

#[test]
fn the_commands_run_built_ins_and_list_them_for_an_unknown_operator() {
    let (sandbox, x) = (Sandbox::new(), [ints(Int8, &[2], &[1, 2]), ints(Int8, &[2], &[3, 4])]);
    for (folder, domain) in [("known", "tosa-oracle"), ("unknown", "acme")] {
        sandbox.test(
            folder,
            &case(domain, "stack", r#"{"axis": 1}"#, &x, Int8, [2, 2].into()).graph,
            &x,
            Value::Null,
        );
    }
    sandbox.run(DROP_IN, "--test_desc known/desc.json").exits(0);
    assert_eq!(sandbox.tensor("known/output-0.npy", Int8), ints(Int8, &[2, 2], &[1, 3, 2, 4]));
    sandbox.oracle("verify known --outputs known").exits(0);
    sandbox.oracle("test known").exits(0);
    sandbox.oracle("inspect unknown").exits(0);
    sandbox
        .oracle("run unknown")
        .exits(3)
        .says("'stack' of domain 'acme' is not registered")
        .says("tosa-oracle/range");
}

/// Gives its input back, but has announced one with the shape in its attributes.
struct Echo;

impl CustomOperator for Echo {
    fn check_tensor_attributes(&self, node: &CustomNode) -> CustomResult<Vec<Vec<usize>>> {
        serde_json::from_slice(node.attrs())
            .map_err(|error| CustomFault::illegal("shapes", error.to_string()))
    }

    fn eval(&self, _: &CustomNode, inputs: &[&Tensor]) -> CustomResult<Vec<Tensor>> {
        Ok(vec![inputs[0].clone()])
    }
}

#[test]
fn an_operator_from_outside_is_held_to_what_it_announces() {
    let mut options = Options::default();
    options.custom_operators.register("acme", "echo", Echo);
    let x = [ints(Int8, &[2], &[1, 2])];
    let graph = |attrs| case("acme", "echo", attrs, &x, Int8, Shape::Unranked).graph;
    assert_eq!(run_with(&graph("[[2]]"), &x, &options).unwrap(), x);
    assert_eq!(rule(run_with(&graph("?"), &x, &options)), "custom.echo.shapes");
    assert_eq!(rule(run_with(&graph("[]"), &x, &options)), "custom.echo.output_count");
    assert!(matches!(run_with(&graph("[[3]]"), &x, &options), Err(Error::Executor(_))));
    let other = judge(&graph("[[2]]"), &x, &[ints(Int8, &[2], &[1, 3])], None, &options);
    assert_eq!(other.unwrap().verdict, Verdict::Inconclusive);
}
