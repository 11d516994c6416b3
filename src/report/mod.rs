//! Reports of a suite's run, a diagnosis and a graph: the stored JSON form, and what people and CI systems read.

mod baseline;
mod causes;
mod diagnosis;
mod diagnosis_html;
mod drawing;
mod graph_page;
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
pub(crate) use graph_page::{GraphPage, histograms};
pub(crate) use markup::Markup;
pub(crate) use merge::TestSet;
pub(crate) use reproducer::REPRODUCER_MLIR;
pub(crate) use stored::{Part, Report, Settings};
pub(crate) use tally::Tally;
