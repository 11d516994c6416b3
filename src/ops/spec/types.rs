//! Type rows: an operator's table of supported data types. Operators import all of this.

use super::{Feature, Features, Version};
use crate::tensor::DType;

/// A set of [`DType`]s, one bit for each.
pub(crate) type TypeSet = u64;

pub(crate) const fn set(dtype: DType) -> TypeSet {
    1 << dtype as u32
}

pub(crate) const BOOL: TypeSet = set(DType::Bool);
pub(crate) const I4: TypeSet = set(DType::Int4);
pub(crate) const I8: TypeSet = set(DType::Int8);
pub(crate) const I16: TypeSet = set(DType::Int16);
pub(crate) const I32: TypeSet = set(DType::Int32);
pub(crate) const I48: TypeSet = set(DType::Int48);
pub(crate) const I64: TypeSet = set(DType::Int64);
pub(crate) const FP4E2M1: TypeSet = set(DType::Fp4E2M1);
pub(crate) const FP6E2M3: TypeSet = set(DType::Fp6E2M3);
pub(crate) const FP6E3M2: TypeSet = set(DType::Fp6E3M2);
pub(crate) const FP8E4M3: TypeSet = set(DType::Fp8E4M3);
pub(crate) const FP8E5M2: TypeSet = set(DType::Fp8E5M2);
pub(crate) const UE8M0: TypeSet = set(DType::Fp8UE8M0);
pub(crate) const MXINT8: TypeSet = set(DType::MxInt8);
pub(crate) const FP16: TypeSet = set(DType::Fp16);
pub(crate) const BF16: TypeSet = set(DType::Bf16);
pub(crate) const FP32: TypeSet = set(DType::Fp32);
pub(crate) const FP8: TypeSet = FP8E4M3 | FP8E5M2;
/// The types of a block's values.
pub(crate) const MX: TypeSet = FP4E2M1 | FP6E2M3 | FP6E3M2 | FP8 | MXINT8;
/// The block-scaled types.
pub(crate) const BS32: TypeSet = set(DType::BlockFp4E2M1)
    | set(DType::BlockFp6E2M3)
    | set(DType::BlockFp6E3M2)
    | set(DType::BlockFp8E4M3)
    | set(DType::BlockFp8E5M2)
    | set(DType::BlockMxInt8);
/// The "type" of an optional operand that is left out.
pub(crate) const ABSENT: TypeSet = 1 << 63;

// What a row needs: any one of its profiles, and all of its extensions.
pub(crate) const PRO_INT: u32 = Feature::ProInt.bit();
pub(crate) const PRO_FP: u32 = Feature::ProFp.bit();
pub(crate) const PRO_ANY: u32 = PRO_INT | PRO_FP;
pub(crate) const EXT_INT4: u32 = Feature::Int4.bit();
pub(crate) const EXT_INT16: u32 = Feature::Int16.bit();
pub(crate) const EXT_FFT: u32 = Feature::Fft.bit();
pub(crate) const EXT_VARIABLE: u32 = Feature::Variable.bit();
pub(crate) const EXT_CONTROLFLOW: u32 = Feature::ControlFlow.bit();
pub(crate) const EXT_SHAPE: u32 = Feature::Shape.bit();
pub(crate) const EXT_MXFP_CONV: u32 = Feature::MxfpConv.bit();
pub(crate) const EXT_ARGMIN: u32 = Feature::ArgMin.bit();

/// Every combination of one type from each set, a set for each of the operator's type names.
///
/// Besides `needs`, a combination needs the extensions that bring its types, such as EXT-BF16.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TypeRow {
    pub sets: &'static [TypeSet],
    needs: u32,
    pub since: Version,
}

/// A row of TOSA 1.0.
pub(crate) const fn row(sets: &'static [TypeSet], needs: u32) -> TypeRow {
    TypeRow { sets, needs, since: Version::V1_0 }
}

/// A row that the 1.1 draft adds.
pub(crate) const fn draft(sets: &'static [TypeSet], needs: u32) -> TypeRow {
    TypeRow { sets, needs, since: Version::V1_1 }
}

/// The one type row of the operators on ordinary floats.
pub(crate) const FLOATS: TypeRow = row(&[FP16 | BF16 | FP32], PRO_FP);
/// The draft's row for int64, in operators with one type name.
pub(crate) const INT64: TypeRow = draft(&[I64], PRO_ANY);

/// A type for each of an operator's type names, or `None` for an operand that is left out.
pub(crate) type Combination = Vec<Option<DType>>;

impl TypeRow {
    /// What `types`, a combination of this row, needs of an implementation.
    pub fn needs(&self, types: &[Option<DType>]) -> Features {
        let scaled = types.contains(&Some(DType::Fp8UE8M0));
        let brought = types.iter().flatten().map(|&dtype| extensions_of(dtype, scaled));
        brought.fold(Features(self.needs), |all, more| all | more).with_implied_profiles()
    }

    /// The row's combinations, the last type name varying fastest.
    pub fn combinations(&self) -> Vec<Combination> {
        self.sets.iter().fold(vec![Vec::new()], |prefixes, &types| {
            let extend = |prefix: &Combination| {
                members(types).map(|dtype| [prefix, &[dtype][..]].concat()).collect::<Vec<_>>()
            };
            prefixes.iter().flat_map(extend).collect()
        })
    }
}

/// The members of a set, with `None` for [`ABSENT`].
pub(crate) fn members(types: TypeSet) -> impl Iterator<Item = Option<DType>> {
    let present = DType::ALL.iter().filter(move |&&dtype| types & set(dtype) != 0);
    present.copied().map(Some).chain((types & ABSENT != 0).then_some(None))
}

/// The extensions that bring a type, which for fp8 depend on whether it has scales.
fn extensions_of(dtype: DType, scaled: bool) -> Features {
    if let Some(values) = dtype.block_values() {
        return extensions_of(values, true) | Feature::MxCommon.into();
    }
    Features::from(match dtype {
        DType::Int64 => Feature::Int64,
        DType::Bf16 => Feature::Bf16,
        DType::Fp8E4M3 if scaled => Feature::MxFp8E4M3,
        DType::Fp8E5M2 if scaled => Feature::MxFp8E5M2,
        DType::Fp8E4M3 => Feature::Fp8E4M3,
        DType::Fp8E5M2 => Feature::Fp8E5M2,
        DType::Fp8UE8M0 => Feature::MxCommon,
        DType::Fp4E2M1 => Feature::MxFp4E2M1,
        DType::Fp6E2M3 => Feature::MxFp6E2M3,
        DType::Fp6E3M2 => Feature::MxFp6E3M2,
        DType::MxInt8 => Feature::MxInt8,
        _ => return Features::default(),
    })
}
