//! Black-box tests of the library and the commands, in one binary so that they link once.

mod accuracy;
mod common;
mod conformance;
mod field_reports;
mod judging;
