//! The `opencl` executor against the reference. Drivers for CPUs take about a second to build a
//! program, so each test covers as much as it can with few of them.

mod choices;
mod commands;
mod custom;
mod faults;
mod kernels;
mod small_devices;

use std::io::Write;
use std::sync::LazyLock;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use tosa_oracle::{
    Attributes, DType, Graph, GraphBuilder, Op, OpenCl, Options, Reference, Result, RoundingMode,
    Session, Tensor, ValueId,
};

use crate::common::{floats, ints};

/// Says, past the test harness's capture, that the current test is not run. In CI it fails instead.
fn skip(reason: &str) {
    assert!(std::env::var_os("TOSA_ORACLE_TEST_NO_SKIPS").is_none(), "cannot be run: {reason}");
    let thread = std::thread::current();
    let notice = format!("SKIPPED {}: {reason}\n", thread.name().unwrap_or("a test"));
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
}

/// The executor, unless the test has to be skipped.
pub fn opencl() -> Option<OpenCl> {
    static SHARED: LazyLock<Result<OpenCl>> = LazyLock::new(OpenCl::new);
    SHARED.as_ref().inspect_err(|error| skip(&error.to_string())).ok().cloned()
}

/// A graph under construction, with its inputs.
#[derive(Default)]
struct Case {
    builder: GraphBuilder,
    inputs: Vec<Tensor>,
    names: usize,
}

impl Case {
    fn name(&mut self) -> String {
        self.names += 1;
        // Were a name ever to reach a kernel's source, this would break the build.
        format!("t{} */\n#error \"", self.names)
    }

    fn input(&mut self, tensor: Tensor) -> ValueId {
        let name = self.name();
        self.inputs.push(tensor.clone());
        self.builder.input(name, tensor.dtype(), tensor.shape())
    }

    fn constant(&mut self, tensor: Tensor) -> ValueId {
        let name = self.name();
        self.builder.constant(name, tensor)
    }

    fn scalar(&mut self, dtype: DType, value: i64) -> ValueId {
        let is_float = dtype.is_float();
        let tensor = if is_float {
            floats(dtype, &[1], &[value as f64])
        } else {
            ints(dtype, &[1], &[value])
        };
        self.constant(tensor)
    }

    fn shape(&mut self, entries: &[i64]) -> ValueId {
        self.constant(crate::common::shape(entries))
    }

    /// Integers in `range`, or floats between its ends.
    fn random(&self, dtype: DType, shape: &[usize], range: std::ops::Range<i64>) -> Tensor {
        let mut rng = ChaCha8Rng::seed_from_u64(self.names as u64);
        let values = (0..shape.iter().product()).map(|_: usize| {
            let fraction = f64::from(rng.next_u32()) / 2_f64.powi(32);
            range.start as f64 + fraction * (range.end - range.start) as f64
        });
        if dtype.is_float() {
            floats(dtype, shape, &values.collect::<Vec<_>>())
        } else {
            ints(dtype, shape, &values.map(|value| value.floor() as i64).collect::<Vec<_>>())
        }
    }

    fn random_input(
        &mut self,
        dtype: DType,
        shape: &[usize],
        range: std::ops::Range<i64>,
    ) -> ValueId {
        self.input(self.random(dtype, shape, range))
    }

    fn op_with(
        &mut self,
        op: Op,
        attributes: Attributes,
        inputs: &[ValueId],
        to: DType,
    ) -> ValueId {
        let name = self.name();
        self.builder.op(op, attributes, inputs, name, to)
    }

    /// A node without attributes, whose output has the type of its first input.
    fn op(&mut self, op: Op, inputs: &[ValueId]) -> ValueId {
        self.op_with(op, Attributes::new(), inputs, self.dtype(inputs[0]))
    }

    fn cast(&mut self, x: ValueId, to: DType) -> ValueId {
        self.op_with(Op::Cast, Attributes::new(), &[x], to)
    }

    /// RESCALE by about 2^(30 - shift), with a multiplier for each channel.
    fn rescale(&mut self, x: ValueId, shift: i64, rounding: RoundingMode, to: DType) -> ValueId {
        let channels = *self.builder.value(x).shape.as_static().unwrap().last().unwrap();
        let multiplier = self.constant(self.random(DType::Int32, &[channels], 1 << 30..1 << 31));
        let shift = self.constant(self.random(DType::Int8, &[channels], shift..shift + 2));
        let [input_zp, output_zp] = [self.dtype(x), to]
            .map(|dtype| self.scalar(dtype, 5 * i64::from(dtype == DType::Int8)));
        let attributes = Attributes::new().scale32(true).per_channel(true).rounding_mode(rounding);
        self.op_with(Op::Rescale, attributes, &[x, multiplier, shift, input_zp, output_zp], to)
    }

    fn dtype(&self, id: ValueId) -> DType {
        self.builder.value(id).dtype
    }

    fn graph(&self, outputs: &[ValueId]) -> Graph {
        let mut builder = self.builder.clone();
        builder.set_version(tosa_oracle::Version::V1_1);
        outputs.iter().for_each(|&id| builder.output(id));
        builder.build().unwrap()
    }

    /// Requires the reference's bits or its error from the device, and gives that error's rule.
    #[track_caller]
    fn compare(&self, opencl: &OpenCl, outputs: &[ValueId]) -> Option<String> {
        let session = |options| Session::new(self.graph(outputs), options).unwrap();
        let on_device = session(Options::default().with_executor(opencl.clone()));
        if opencl.device().lacks.is_empty() {
            assert_eq!(on_device.fallback_nodes(), Vec::<String>::new());
        }
        let expected =
            session(Options::default().with_executor(Reference::new())).run(&self.inputs);
        let actual = on_device.run(&self.inputs).map_err(|error| error.to_string());
        assert_eq!(actual, expected.as_ref().cloned().map_err(ToString::to_string));
        expected.err().map(|error| error.fault().unwrap().rule.clone())
    }

    #[track_caller]
    fn assert_valid(&self, outputs: &[ValueId]) {
        if let Some(opencl) = opencl() {
            assert_eq!(self.compare(&opencl, outputs), None);
        }
    }

    #[track_caller]
    fn assert_breaks(&self, outputs: &[ValueId], rule: &str) {
        if let Some(opencl) = opencl() {
            assert_eq!(self.compare(&opencl, outputs).as_deref(), Some(rule));
        }
    }
}
