//! How MLIR spells TOSA 1.0 and later: its types, operations and attributes, and what differs
//! between versions. Older spellings are in [`upgrade`](super::import).

use std::collections::HashMap;
use std::sync::LazyLock;

use super::tree::{Element, Role};
use crate::ops::spec::types::set;
use crate::ops::{Attributes, NanMode, Op, ResizeMode, RoundingMode, Version};
use crate::tensor::DType;

/// A spelling of MLIR's TOSA dialect. The reader takes them all, and a tool only its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum MlirSyntax {
    /// LLVM 21
    Llvm21,
    /// LLVM 22, torch-mlir and Arm's model converter
    #[default]
    Llvm22,
    /// Arm's tosa-tools 2026.11 and IREE 3.14
    Latest,
}

/// All that the writer does differently for one [`MlirSyntax`].
pub(super) struct Spelling {
    /// `mode = "BILINEAR"`, and not `mode = #tosa.resize_mode<BILINEAR>`.
    pub enums_are_strings: bool,
    /// The custom form has `axis(0)`, and not `{axis = 0 : i32}`. Only then has `tosa.const` one.
    pub has_keywords: bool,
    /// Without it, an unsigned input of CAST is told by its type.
    pub cast_has_input_unsigned: bool,
    /// LLVM 21 loses a branch's arguments when it prints them, so they are captured instead.
    pub branches_have_arguments: bool,
    /// The attribute that has the name of a `tosa.variable`.
    pub variable_key: &'static str,
    pub mxint8: &'static str,
}

impl MlirSyntax {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Llvm21 => "llvm21",
            Self::Llvm22 => "llvm22",
            Self::Latest => "latest",
        }
    }

    pub(super) fn spelling(self) -> Spelling {
        let llvm22 = Spelling {
            enums_are_strings: false,
            has_keywords: false,
            cast_has_input_unsigned: false,
            branches_have_arguments: true,
            variable_key: "sym_name",
            mxint8: "!tosa.mxint8",
        };
        match self {
            Self::Llvm21 => Spelling {
                enums_are_strings: true,
                branches_have_arguments: false,
                variable_key: "name",
                ..llvm22
            },
            Self::Llvm22 => llvm22,
            Self::Latest => Spelling {
                has_keywords: true,
                cast_has_input_unsigned: true,
                mxint8: "mxi8",
                ..llvm22
            },
        }
    }
}

/// The attribute in which Arm's tools keep the name of a function's argument or result.
pub(super) const TENSOR_NAME: &str = "tosa.tensor_name";
/// The attribute of a module in which Arm's tools keep the graph's version.
pub(super) const VERSION: &str = "tosa.fbs_version";
pub(super) const BLOCK_SHAPE: &str = "BLOCK_SHAPE_32";

/// `1.0.0`, or `1.1.0d` for a draft.
pub(super) fn version_text(Version { major, minor, patch, draft }: Version) -> String {
    format!("{major}.{minor}.{patch}{}", if draft { "d" } else { "" })
}

/// Reads [`version_text`], and the `1.0` or `1.1.draft` of `tosa.target_env`.
pub(super) fn parse_version(text: &str) -> Option<Version> {
    let numbers = text.strip_suffix(".draft").or(text.strip_suffix('d')).unwrap_or(text);
    let draft = numbers != text;
    let mut numbers = numbers.split('.').map(|number| number.parse().ok());
    let (major, minor) = (numbers.next()??, numbers.next()??);
    Some(Version { major, minor, patch: numbers.next().unwrap_or(Some(0))?, draft })
}

pub(super) const SCALAR_TYPES: &[(&str, DType)] = &[
    ("f32", DType::Fp32),
    ("i8", DType::Int8),
    ("i32", DType::Int32),
    ("index", DType::Shape),
    ("i1", DType::Bool),
    ("i4", DType::Int4),
    ("i16", DType::Int16),
    ("i48", DType::Int48),
    ("i64", DType::Int64),
    ("f16", DType::Fp16),
    ("bf16", DType::Bf16),
    ("f64", DType::Fp64),
    ("f8E4M3FN", DType::Fp8E4M3),
    ("f8E5M2", DType::Fp8E5M2),
    ("f8E8M0FNU", DType::Fp8UE8M0),
    ("f6E2M3FN", DType::Fp6E2M3),
    ("f6E3M2FN", DType::Fp6E3M2),
    ("f4E2M1FN", DType::Fp4E2M1),
    ("mxi8", DType::MxInt8),
];

/// The built-in type of this name, which may be one that TOSA lacks, such as `i3` or `tf32`.
pub(super) fn scalar_type(word: &str) -> Option<Element> {
    let signless =
        word.strip_prefix(['u', 's']).filter(|rest| rest.starts_with('i')).unwrap_or(word);
    let dtype = SCALAR_TYPES.iter().find(|(name, _)| *name == signless).map(|entry| entry.1);
    let has_width = |prefix| {
        signless
            .strip_prefix(prefix)
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let is_type = dtype.is_some() || ["i", "f", "tf"].into_iter().any(has_width) || word == "none";
    is_type.then(|| Element { dtype, is_unsigned: word.starts_with('u'), ..Element::default() })
}

/// What an operation of this name means to us, or `None` if no operation can have the name.
pub(super) fn role_of(name: &str) -> Option<Role> {
    Some(match name {
        "module" | "builtin.module" => Role::Module,
        "func" | "func.func" | "builtin.func" | "util.func" => Role::Function,
        "call" | "func.call" | "std.call" | "util.call" => Role::Call,
        "return" | "func.return" | "std.return" | "util.return" | "tosa.yield" => Role::Return,
        "constant" | "std.constant" | "arith.constant" | "stablehlo.constant" | "mhlo.constant" => {
            Role::Constant
        }
        "util.unfoldable_constant" | "flow.tensor.constant" | "flow.tensor.dynamic_constant" => {
            Role::Constant
        }
        "tensor.cast" | "quant.scast" | "util.optimization_barrier" => Role::Identity,
        "unrealized_conversion_cast" | "builtin.unrealized_conversion_cast" => Role::Identity,
        // A helper of the lowerings, and no operator of the specification.
        "tosa.apply_scale" => Role::Foreign,
        _ if name.starts_with("tosa.") => Role::Tosa,
        _ if name.contains('.') => Role::Foreign,
        _ => return None,
    })
}

impl Spelling {
    pub(super) fn lacks_attributes_of(&self, op: Op) -> bool {
        op == Op::Cast && !self.cast_has_input_unsigned
    }
}

/// `tosa.conv2d`
pub(super) fn operation_name(op: Op) -> String {
    format!("tosa.{}", op.name().to_ascii_lowercase())
}

/// The operator of this [`operation_name`].
pub(super) fn operator_of(name: &str) -> Option<Op> {
    static OPS: LazyLock<HashMap<String, Op>> =
        LazyLock::new(|| Op::ALL.iter().map(|&op| (operation_name(op), op)).collect());
    OPS.get(name).copied()
}

/// Whether the specification has variables of this type. MLIR has them of any.
pub(super) fn can_be_variable(dtype: DType) -> bool {
    Op::Variable.operator().types.iter().any(|row| row.sets[0] & set(dtype) != 0)
}

/// Whether the text can leave out this attribute of `op`.
pub(in crate::format) fn is_optional(op: Op, attribute: &str) -> bool {
    matches!(attribute, "nan_mode" | "local_bound") || op == Op::Cast
}

/// An attribute of a node, by the way in which MLIR writes it.
pub(in crate::format) enum Field<'a> {
    Flag(&'a mut bool),
    Integer(&'a mut i32),
    /// With the type of the array's items.
    Integers(&'a mut Vec<i32>, &'static str),
    /// A value of the first input's type.
    Bound(&'a mut f64),
    Type(&'a mut Option<DType>),
    Text(&'a mut String),
    Bytes(&'a mut Vec<u8>),
    /// With the enum's name, as in `#tosa.nan_mode`.
    Enum(&'a mut dyn Enum, &'static str),
    /// A region, and no attribute.
    Block(&'a mut String),
}

/// The attribute of this name in the schema.
pub(in crate::format) fn field<'a>(attributes: &'a mut Attributes, name: &str) -> Field<'a> {
    match name {
        "local_bound" => Field::Flag(&mut attributes.local_bound),
        "inverse" => Field::Flag(&mut attributes.inverse),
        "round" => Field::Flag(&mut attributes.round),
        "scale32" => Field::Flag(&mut attributes.scale32),
        "per_channel" => Field::Flag(&mut attributes.per_channel),
        "input_unsigned" => Field::Flag(&mut attributes.input_unsigned),
        "output_unsigned" => Field::Flag(&mut attributes.output_unsigned),
        "allow_broadcast" => Field::Flag(&mut attributes.allow_broadcast),
        "axis" => Field::Integer(&mut attributes.axis),
        "kernel" => Field::Integers(&mut attributes.kernel, "i64"),
        "stride" => Field::Integers(&mut attributes.stride, "i64"),
        "dilation" => Field::Integers(&mut attributes.dilation, "i64"),
        "pad" => Field::Integers(&mut attributes.pad, "i64"),
        "out_pad" => Field::Integers(&mut attributes.out_pad, "i64"),
        "perms" => Field::Integers(&mut attributes.perms, "i32"),
        "min_val" => Field::Bound(&mut attributes.min_val),
        "max_val" => Field::Bound(&mut attributes.max_val),
        "acc_type" => Field::Type(&mut attributes.acc_type),
        "operator_name" => Field::Text(&mut attributes.operator_name),
        "domain_name" => Field::Text(&mut attributes.domain_name),
        "implementation_attrs" => Field::Bytes(&mut attributes.implementation_attrs),
        "nan_mode" => Field::Enum(&mut attributes.nan_mode, "nan_mode"),
        "mode" => Field::Enum(&mut attributes.mode, "resize_mode"),
        "rounding_mode" => Field::Enum(&mut attributes.rounding_mode, "rounding_mode"),
        "block_size" => Field::Enum(&mut attributes.block_size, "block_size"),
        "then_graph" => Field::Block(&mut attributes.then_graph),
        "else_graph" => Field::Block(&mut attributes.else_graph),
        "cond_graph" => Field::Block(&mut attributes.cond_graph),
        "body_graph" => Field::Block(&mut attributes.body_graph),
        _ => unreachable!("the schema's attribute {name} needs a line here"),
    }
}

/// An attribute whose values MLIR knows by keywords.
pub(in crate::format) trait Enum {
    fn keywords(&self) -> Vec<&'static str>;
    fn keyword(&self) -> Option<&'static str>;
    /// Tells whether there is such a keyword.
    fn set(&mut self, keyword: &str) -> bool;
}

trait Keywords: Copy + PartialEq + 'static {
    const ALL: &[(&str, Self)];
}

impl<T: Keywords> Enum for T {
    fn keywords(&self) -> Vec<&'static str> {
        T::ALL.iter().map(|(keyword, _)| *keyword).collect()
    }

    fn keyword(&self) -> Option<&'static str> {
        T::ALL.iter().find(|(_, value)| value == self).map(|(keyword, _)| *keyword)
    }

    fn set(&mut self, keyword: &str) -> bool {
        T::ALL.iter().find(|known| known.0 == keyword).map(|&(_, value)| *self = value).is_some()
    }
}

impl Keywords for NanMode {
    const ALL: &[(&str, Self)] = &[("PROPAGATE", Self::Propagate), ("IGNORE", Self::Ignore)];
}

impl Keywords for Option<ResizeMode> {
    const ALL: &[(&str, Self)] = &[
        ("NEAREST_NEIGHBOR", Some(ResizeMode::Nearest)),
        ("BILINEAR", Some(ResizeMode::Bilinear)),
    ];
}

impl Keywords for Option<RoundingMode> {
    const ALL: &[(&str, Self)] = &[
        ("SINGLE_ROUND", Some(RoundingMode::Single)),
        ("INEXACT_ROUND", Some(RoundingMode::Inexact)),
        ("DOUBLE_ROUND", Some(RoundingMode::Double)),
    ];
}

impl Keywords for u32 {
    const ALL: &[(&str, Self)] = &[("BLOCK_SIZE_1", 1), ("BLOCK_SIZE_32", 32)];
}
