//! Reports of a suite's run and of a diagnosis: the stored JSON form, and what people and CI systems read.

mod baseline;
mod causes;
mod diagnosis;
mod diagnosis_html;
mod html;
mod junit;
mod markup;
mod merge;
mod reproducer;
mod stored;
mod tally;
pub(crate) mod terminal;

pub(crate) use baseline::Baseline;
pub(crate) use diagnosis::DiagnosisReport;
pub(crate) use markup::Markup;
pub(crate) use merge::TestSet;
pub(crate) use reproducer::REPRODUCER_MLIR;
pub(crate) use stored::{Part, Report, Settings};
pub(crate) use tally::Tally;
