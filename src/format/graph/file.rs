//! A whole file as a document: which form it has, and whether we can read it.

use super::binary::{self, IDENTIFIER};
use super::schema::{Attribute, CompatibilityFeature, TosaGraph, TosaOperator, blocks_mut};
use super::wire::{Choice, Table};
use super::{layout, parse};
use crate::error::{Error, Printable, Quoted, Result};
use crate::format::flatbuffer::damaged;
use crate::format::input;
use crate::ops::Version;
use crate::tensor::Buffer;

pub(crate) fn is_binary(file: &Buffer) -> bool {
    let Some((root, rest)) = file.bytes().split_first_chunk() else { return false };
    // Text can have the identifier there too, as in `/** TOSA`, but hardly an offset before it.
    let is_offset = root.contains(&0) || (u32::from_le_bytes(*root) as usize) < rest.len();
    is_offset && rest.starts_with(IDENTIFIER.as_bytes())
}

/// The document in a file of either form, with every constant in its tensor's `data`.
pub(super) fn read(file: &Buffer) -> Result<TosaGraph> {
    let mut document = if is_binary(file) {
        // The version comes first: another version's tables would look like damage.
        let hint = version(&binary::read(file, &TosaGraph::SLOTS[..1]).map_err(damaged)?)?.hint();
        binary::read(file, TosaGraph::SLOTS).map_err(|cause| damaged(cause).with_hint(hint))?
    } else {
        read_json(file.bytes())?
    };
    version(&document)?;
    check_features(&document)?;
    layout::fetch_constants(&mut document, is_binary(file).then_some(file))?;
    Ok(document)
}

fn read_json(bytes: &[u8]) -> Result<TosaGraph> {
    if bytes.is_empty() {
        return Err(Error::Format("the file is empty".into()));
    }
    let text = input::text(bytes).ok_or_else(|| {
        Error::Format(format!(
            "not a graph: it has no {IDENTIFIER} identifier, and is not UTF-8 text"
        ))
    })?;
    let checked = |mut document: TosaGraph| {
        blocks_mut(&mut document)
            .flat_map(|block| block.operators.iter().flatten())
            .try_for_each(check_attributes)?;
        Ok(document)
    };
    parse::read(&text).and_then(checked).map_err(|cause| {
        Error::Format(format!("not a graph, as .tosa, JSON or MLIR: {}", Printable(&cause)))
    })
}

/// Refuses another operator's attribute, which would have no effect.
fn check_attributes(operator: &TosaOperator) -> Result<(), String> {
    let TosaOperator { op: Some(op), attribute_type: Some(kind), attribute: Some(table), .. } =
        operator
    else {
        return Ok(());
    };
    let is_foreign = |name: &&&str| table.has_field(name) && !kind.slots().contains(name);
    // An unknown operator, or another's whole table, is a fault of the graph.
    let is_own = kind.code == op.code && op.name().is_some();
    let Some(name) = Attribute::SLOTS.iter().find(is_foreign).filter(|_| is_own) else {
        return Ok(());
    };
    let output = Quoted(operator.outputs.iter().flatten().next().map_or("", String::as_str));
    Err(format!("{op} {output} takes no attribute '{name}', only {:?}", kind.slots()))
}

/// The document's stamp, if it is 1.0 or later.
pub(super) fn version(document: &TosaGraph) -> Result<Version> {
    let stamped = document.version.as_ref().and_then(|stamp| {
        let number = |number: Option<i32>| u32::try_from(number?).ok();
        let (major, minor) = (number(stamp.major)?, number(stamp.minor)?);
        let patch = number(stamp.patch).unwrap_or(0);
        // The schema's default.
        Some(Version { major, minor, patch, draft: stamp.draft.unwrap_or(true) })
    });
    match stamped {
        Some(version) if version.includes(Version::V1_0) => Ok(version),
        Some(version) => Err(Error::Format(format!(
            "the graph is TOSA {version}, whose operators differ from those of 1.0: export it again \
             for 1.0 or later"
        ))),
        None => Err(Error::Format("the file is damaged or no graph: it has no version".into())),
    }
}

/// Refuses a file which says that a reader must know something that we do not.
fn check_features(document: &TosaGraph) -> Result<()> {
    let features = document.compatibility.as_ref().and_then(|needs| needs.features).unwrap_or(0);
    let is_unknown = |&bit: &u32| Choice::<CompatibilityFeature>::from_code(bit).name().is_none();
    match (0..u64::BITS).filter(is_unknown).find(|bit| features >> bit & 1 == 1) {
        Some(bit) => Err(Error::Format(format!(
            "the file needs a newer reader, which knows compatibility feature {bit}"
        ))),
        None => Ok(()),
    }
}
