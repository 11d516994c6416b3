//! The schema's tables and enums, as generated, and the names that our own types have in it.

use serde::de::MapAccess;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::binary::{Field, ReadResult, Reader, Slot, Writer};
use super::parse::parse_value;
use super::print::print_table;
use super::wire::{Bytes, Choice, Choices, Table, choices, table};

include!("../../../schema/tosa.rs");

impl Choice<AttributeType> {
    /// The fields of this attribute table. An unknown table has none.
    pub(super) fn slots(&self) -> &'static [&'static str] {
        ATTRIBUTE_SLOTS.get(self.code as usize).copied().unwrap_or_default()
    }
}

/// The names of an operator's attributes, in the schema's order.
pub(crate) fn attribute_names(op: crate::Op) -> &'static [&'static str] {
    Choice::<AttributeType>::from_code(Choice::<Op>::from_name(op.name()).code).slots()
}

impl Choice<DType> {
    pub(super) fn of_dtype(dtype: crate::DType) -> crate::Result<Self> {
        let choice = Self::from_name(&dtype.name().to_ascii_uppercase());
        let unknown = || crate::Error::Input(format!("no graph file can declare the type {dtype}"));
        choice.name().map(|_| choice).ok_or_else(unknown)
    }

    pub(super) fn to_dtype(&self) -> Option<crate::DType> {
        crate::DType::from_name(self.name()?)
    }
}

/// The blocks of a document, in the file's order.
pub(super) fn blocks_mut(document: &mut TosaGraph) -> impl Iterator<Item = &mut TosaBasicBlock> {
    document.regions.iter_mut().flatten().flat_map(|region| region.blocks.iter_mut().flatten())
}
