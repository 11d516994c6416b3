//! Custom kernels that do not build, or whose arguments are not those of their source.

use tosa_oracle::DType::Int32;
use tosa_oracle::{
    Attributes, CustomNode, CustomOperator, CustomResult, GraphBuilder, Op, OpenCl, OpenClKernel,
    Options, Result, Session, Tensor,
};

use super::opencl;
use crate::common::ints;

const SOURCE: &str = "
typedef struct { uint low, high; } Pair;
kernel void first(global const int *x, global int *y, Pair unused) { if (get_global_id(0) == 0) *y = *x; }";

/// Copies one element, with a kernel that gets its arguments from this function.
struct Copying(fn(OpenClKernel) -> OpenClKernel);

impl CustomOperator for Copying {
    fn check_tensor_attributes(&self, _: &CustomNode) -> CustomResult<Vec<Vec<usize>>> {
        Ok(vec![vec![1]])
    }

    fn eval(&self, _: &CustomNode, inputs: &[&Tensor]) -> CustomResult<Vec<Tensor>> {
        Ok(vec![inputs[0].clone()])
    }

    fn opencl_kernels(&self, _: &CustomNode) -> Option<Vec<OpenClKernel>> {
        Some(vec![self.0(OpenClKernel::new("first", SOURCE, 1))])
    }
}

/// The nodes that were left to the CPU, in a run that gave the right output.
fn run(opencl: &OpenCl, operator: Copying) -> Result<Vec<String>> {
    let mut builder = GraphBuilder::new();
    let (x, y) = (builder.input("x", Int32, [1]), builder.tensor("y", Int32, [1]));
    builder.node(
        Op::Custom,
        Attributes::new().domain_name("test").operator_name("copy"),
        &[x],
        &[y],
    );
    builder.output(y);
    let mut options = Options::default().with_executor(opencl.clone());
    options.custom_operators.register("test", "copy", operator);
    let (session, x) = (Session::new(builder.build()?, options)?, [ints(Int32, &[1], &[7])]);
    assert_eq!(session.run(&x)?, x);
    Ok(session.fallback_nodes())
}

#[test]
fn arguments_are_checked_against_the_signature() {
    let Some(opencl) = opencl() else { return };
    let right = Copying(|kernel| kernel.input(0).output(0).words([1, 2]));
    assert_eq!(run(&opencl, right).unwrap(), Vec::<String>::new());
    for (operator, cause) in [
        (
            Copying(|k| k.words([1, 2]).output(0).words([1, 2])),
            "words for parameter 0, which is a pointer",
        ),
        (
            Copying(|k| k.input(0).output(0).status()),
            "a buffer for parameter 2, which is no pointer",
        ),
        (Copying(|k| k.input(0).output(0)), "has 3 parameters, but is given 2 arguments"),
    ] {
        let error = run(&opencl, operator).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let fallbacks = run(&opencl, Copying(|k| k.input(1).output(0).words([1, 2]))).unwrap();
    assert!(fallbacks[0].contains("a buffer that the node does not have"), "{fallbacks:?}");
}

#[test]
fn a_failed_build_comes_with_its_log() {
    let Some(opencl) = opencl() else { return };
    let broken =
        Copying(|_| OpenClKernel::new("broken", "kernel void broken() { not_declared = 1; }", 1));
    let error = run(&opencl, broken).unwrap_err().to_string();
    assert!(error.contains("could not build") && error.contains("not_declared"), "{error}");
}
