//! What a recipe is asked for: an operator, its types, and the test's purpose.

use super::purpose::Purpose;
use crate::ops::spec::types::Combination;
use crate::ops::spec::{Argument, ArgumentType, Kind};
use crate::ops::{Features, Op, Version};
use crate::tensor::{BLOCK_SIZE, DType, Tensor};

/// The node to make.
#[derive(Clone, Debug)]
pub(super) struct NodeRequest {
    pub op: Op,
    /// For CUSTOM, the built-in operator.
    pub custom: &'static str,
    /// For CUSTOM, the one type of its data.
    pub types: Combination,
    pub version: Version,
    pub purpose: Purpose,
    pub variant: usize,
    /// The first operand's shape, or `None` to let the recipe choose it.
    pub shape: Option<Vec<usize>>,
    /// The first operand's elements, or `None` to let the recipe choose them.
    pub data: Option<Tensor>,
}

impl NodeRequest {
    pub fn new(
        op: Op,
        types: &Combination,
        version: Version,
        purpose: Purpose,
        variant: usize,
    ) -> Self {
        Self {
            op,
            custom: "",
            types: types.clone(),
            version,
            purpose,
            variant,
            shape: None,
            data: None,
        }
    }

    /// The operator and its types, as a test's name has them: `conv2d_int8-int8-int32-int32`.
    pub fn label(&self) -> String {
        let op =
            if self.custom.is_empty() { &self.op.name().to_ascii_lowercase() } else { self.custom };
        format!("{op}_{}", self.type_names())
    }

    pub fn type_names(&self) -> String {
        let mut names: Vec<_> = self.types.iter().flatten().map(|dtype| dtype.name()).collect();
        if names.iter().all(|name| *name == names[0]) {
            names.truncate(1);
        }
        if names.is_empty() { "any".into() } else { names.join("-") }
    }

    /// The type that the combination gives one of the operator's type names.
    pub fn named(&self, type_name: &str) -> Option<DType> {
        let names = self.op.operator().type_names;
        self.types[names.iter().position(|&name| name == type_name)?]
    }

    /// The type of an argument, unless the tables leave it open.
    pub fn type_of(&self, argument: &Argument) -> Option<DType> {
        match argument.dtype {
            ArgumentType::Named(name) => self.named(name),
            ArgumentType::ZeroPoint(name) => {
                self.named(name).map(|dtype| dtype.block_values().map_or(dtype, |_| DType::Fp32))
            }
            ArgumentType::ValuesAndScales => self.named("in_out_t"),
            ArgumentType::Fixed(dtype) => Some(dtype),
            ArgumentType::Any => None,
        }
    }

    /// The type of the node's first operand, or int32 for control flow, whose blocks compute on
    /// that.
    pub fn read_type(&self) -> Option<DType> {
        match self.op.kind() {
            Kind::Branch | Kind::Loop => Some(DType::Int32),
            _ => self.type_of(self.op.operator().inputs.first()?),
        }
    }

    /// The first operand's innermost size must be a multiple of this: the block size, or else 1.
    pub fn unit(&self) -> usize {
        let has_blocks = self.types.iter().flatten().any(|dtype| dtype.block_values().is_some());
        if has_blocks || self.named("scale_t").is_some() { BLOCK_SIZE } else { 1 }
    }
}

/// A version's combinations of types for an operator, each once, with what it needs.
pub(super) fn combinations(op: Op, version: Version) -> Vec<(Combination, Features)> {
    let mut all: Vec<(Combination, Features)> = Vec::new();
    for row in op.operator().types.iter().filter(|row| version.includes(row.since)) {
        for types in row.combinations() {
            if all.iter().all(|known| known.0 != types) {
                let needs = row.needs(&types);
                all.push((types, needs));
            }
        }
    }
    all
}
