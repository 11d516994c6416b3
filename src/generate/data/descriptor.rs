//! Reads a descriptor's `meta.data_gen`, and calls the generator that it names.

use serde::Deserialize;
use serde_json::Value;

use super::type_names::dtype;
use super::{DotProduct, FixedData, FullRange, Operand, PseudoRandom, Special};
use crate::error::{Error, Quoted, Result};
use crate::format::spelling;
use crate::ops::Op;
use crate::tensor::{BLOCK_SIZE, DType, Tensor, element_count, scale_shape};

/// Makes the tensor that `data_gen` describes under `name`, or `None` if it describes none.
///
/// The entries `name` and `name_scale` of a block-scaled tensor come back as one tensor.
///
/// # Errors
/// [`Error::Format`] if the entry is malformed; [`Error::Limit`], before any memory is taken, if
/// the tensor needs more than `max_bytes`.
pub(crate) fn generate(data_gen: &Value, name: &str, max_bytes: usize) -> Result<Option<Tensor>> {
    let described = || {
        let Some(entry) = Entry::find(data_gen, name)? else { return Ok(None) };
        if entry.block_scaled_type.is_none() {
            return entry.tensor(max_bytes).map(Some);
        }
        let scales = Entry::find(data_gen, &format!("{name}_scale"))?;
        let scales = scales.ok_or_else(|| Error::Input("its scales are not described".into()))?;
        entry.with_scales(&scales, max_bytes).map(Some)
    };
    described().map_err(|error| {
        let message = format!("data_gen of {}: {error}", Quoted(name));
        if matches!(error, Error::Limit(_)) {
            Error::Limit(message)
        } else {
            Error::Format(message)
        }
    })
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Generator {
    PseudoRandom,
    DotProduct,
    FullRange,
    Special,
    FixedData,
}

/// One of `data_gen.tensors`.
#[derive(Deserialize)]
struct Entry {
    generator: Generator,
    #[serde(deserialize_with = "dtype")]
    data_type: DType,
    shape: Vec<usize>,
    op: String,
    input_pos: usize,
    #[serde(default)]
    unsigned_data: bool,
    /// Such as `BS32_FP8UE8M0_FP4E2M1`, in both entries of a block-scaled tensor.
    block_scaled_type: Option<String>,
    /// For the `*_BLOCK_SCALED` operators, whose values and scales are separate inputs.
    block_size: Option<usize>,
    pseudo_random_info: Option<PseudoRandom>,
    dot_product_info: Option<DotProduct>,
    full_range_info: Option<FullRange>,
    special_info: Option<Special>,
    fixed_data_info: Option<FixedData>,
}

impl Entry {
    fn find(data_gen: &Value, name: &str) -> Result<Option<Self>> {
        data_gen["tensors"].get(name).map(spelling::from_value).transpose().map_err(Error::Input)
    }

    fn operand(&self) -> Operand<'_> {
        // A descriptor writes the shape_t of a scalar, which has no entries, with the shape `[]`.
        let is_empty = self.data_type == DType::Shape && self.shape.is_empty();
        Operand {
            op: &self.op,
            position: self.input_pos,
            dtype: self.data_type,
            shape: if is_empty { &[0] } else { &self.shape },
            unsigned: self.unsigned_data,
        }
    }

    fn make(&self, operand: &Operand, max_bytes: usize) -> Result<Tensor> {
        let Operand { dtype, shape, .. } = *operand;
        if self.shape.contains(&0) {
            return Err(Error::Input(format!("the shape {:?} has no elements", self.shape)));
        }
        if element_count(shape).saturating_mul(dtype.width()) > max_bytes.min(isize::MAX as usize) {
            return Err(Error::Limit(format!(
                "{dtype}{shape:?} needs more than the memory limit of {max_bytes} bytes"
            )));
        }
        let missing = |key: &str| Error::Input(format!("{key} is missing"));
        match self.generator {
            Generator::PseudoRandom => {
                self.pseudo_random_info.clone().unwrap_or_default().tensor(operand)
            }
            Generator::FullRange => {
                self.full_range_info.clone().unwrap_or_default().tensor(operand)
            }
            Generator::Special => self.special_info.clone().unwrap_or_default().tensor(operand),
            Generator::DotProduct => {
                self.dot_product_info.as_ref().ok_or(missing("dot_product_info"))?.tensor(operand)
            }
            Generator::FixedData => {
                self.fixed_data_info.as_ref().ok_or(missing("fixed_data_info"))?.tensor(operand)
            }
        }
    }

    /// The tensor of an entry that stands alone.
    fn tensor(&self, max_bytes: usize) -> Result<Tensor> {
        let has_scale_inputs =
            Op::from_name(&self.op).is_some_and(|op| op.kind().has_scale_inputs());
        if self.generator != Generator::DotProduct || !has_scale_inputs {
            return self.make(&self.operand(), max_bytes);
        }
        // The inputs are values, scales, values, scales, and perhaps a bias.
        let operand = Operand { position: self.input_pos / 2, ..self.operand() };
        if operand.position >= 2 {
            return self.make(&operand, max_bytes);
        }
        if self.block_size != Some(BLOCK_SIZE) {
            return Err(Error::Input(format!("block_size is not {BLOCK_SIZE}")));
        }
        let is_scales = self.input_pos % 2 == 1;
        let other = self.dot_product_info.as_ref().and_then(|info| info.other_data_type);
        let value_type = other.filter(|_| is_scales).unwrap_or(self.data_type);
        let (values, scales) = parts(&self.blocks(operand, value_type, is_scales, max_bytes)?);
        Ok(if is_scales { scales } else { values })
    }

    /// The block-scaled tensor with this entry's values and another's scales.
    fn with_scales(&self, other: &Self, max_bytes: usize) -> Result<Tensor> {
        let operand = self.operand();
        let value_type = self.data_type;
        if !matches!(self.generator, Generator::PseudoRandom | Generator::DotProduct) {
            return Tensor::block_scaled(&self.tensor(max_bytes)?, &other.tensor(max_bytes)?);
        }
        let whole = self.blocks(operand, value_type, false, max_bytes)?;
        // The two entries nearly always describe the same numbers, which need making only once.
        let same = (self.generator, &self.op, self.input_pos, &scale_shape(&self.shape)?)
            == (other.generator, &other.op, other.input_pos, &other.shape)
            && self.pseudo_random_info == other.pseudo_random_info
            && self.dot_product_info == other.dot_product_info;
        if same {
            return Ok(whole);
        }
        let for_scales = other.blocks(other.operand(), value_type, true, max_bytes)?;
        Tensor::block_scaled(&parts(&whole).0, &parts(&for_scales).1)
    }

    /// This entry's numbers, block-scaled. `operand` has the shape of the values or of the scales.
    fn blocks(
        &self,
        operand: Operand,
        value_type: DType,
        is_scales: bool,
        max_bytes: usize,
    ) -> Result<Tensor> {
        let no_blocks = || Error::Input(format!("no block-scaled type has {value_type} values"));
        let dtype = value_type.block_scaled().ok_or_else(no_blocks)?;
        let mut shape = operand.shape.to_vec();
        if let Some(last) = shape.last_mut().filter(|_| is_scales) {
            *last = last.saturating_mul(BLOCK_SIZE);
        }
        self.make(&Operand { dtype, shape: &shape, ..operand }, max_bytes)
    }
}

fn parts(blocks: &Tensor) -> (Tensor, Tensor) {
    blocks.values_and_scales().expect("the generator was asked for a block-scaled type")
}
