//! A campaign: generating tests without end, and keeping a short list of the causes of their failures.
//!
//! The [`fuzzer`] runs tests until its budget is used. A failure that no known cause explains goes to
//! the [`investigator`], which finds and shrinks its nodes. What is left is a [`finding`]: a symptom,
//! and the [`traits`] that those nodes need in order to show it. Related findings make up one of the
//! [`causes`]. The [`campaign`] holds those with the counts, and its [`folder`] keeps it on disk.

mod campaign;
mod causes;
mod finding;
mod folder;
mod fuzzer;
mod investigator;
mod report;
mod traits;

pub(crate) use folder::Folder;
pub(crate) use fuzzer::{Budget, Event, Fuzzer};
pub(crate) use report::CampaignReport;
