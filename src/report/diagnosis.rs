//! A diagnosis in the terminal and as JSON.

use std::fmt;

use serde::Serialize;

use crate::diagnose::{Conclusion, Diagnosis, Evidence, NodeRef};
use crate::error::{Printable, Quoted};

const FORMAT_VERSION: u64 = 1;
/// How many of a group's nodes the terminal shows.
const NODES_SHOWN: usize = 8;

#[derive(Serialize)]
pub(crate) struct DiagnosisReport {
    format_version: u64,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    /// False while the diagnosis goes on, and so for good if it is killed.
    pub finished: bool,
    pub test: String,
    pub implementation: String,
    /// The test folder of the smallest graph that shows the fault.
    pub reproducer: Option<String>,
    /// The command that runs it.
    pub repeat: Option<String>,
}

impl DiagnosisReport {
    pub fn new(diagnosis: Diagnosis, test: String, implementation: String) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            diagnosis,
            finished: true,
            test,
            implementation,
            reproducer: None,
            repeat: None,
        }
    }

    pub(super) fn verdict(&self) -> &'static str {
        match (self.diagnosis.verdict, self.diagnosis.evidence) {
            (Conclusion::Pass, Some(Evidence::Estimate)) => "pass (an estimate)",
            (Conclusion::Pass, _) => "pass",
            (Conclusion::Fail, Some(Evidence::Estimate)) => "fail (an estimate)",
            (Conclusion::Fail, _) => "fail",
            (Conclusion::Unpredictable, _) => "unpredictable",
            (Conclusion::Inconclusive, _) => "inconclusive",
        }
    }

    /// The reproducer's operators and the size of its data.
    pub(super) fn reproducer_size(&self) -> Option<String> {
        let smallest = self.diagnosis.smallest.as_ref()?;
        let main = smallest.graph.main();
        let tensors =
            main.values.iter().filter_map(|value| value.constant()).chain(&smallest.inputs);
        let bytes = indicatif::HumanBytes(tensors.map(|tensor| tensor.bytes().len() as u64).sum());
        let count = main.computed_nodes().count();
        Some(format!("{count} operator{}, {bytes} of data", if count == 1 { "" } else { "s" }))
    }
}

impl fmt::Display for NodeRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.op, Quoted(&self.output))?;
        self.location
            .iter()
            .try_for_each(|location| write!(f, " ({:.200})", Printable(location).to_string()))
    }
}

impl fmt::Display for DiagnosisReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Diagnosis { summary, fault, notes, backend_output, backend_runs, .. } = &self.diagnosis;
        write!(f, "{}: {summary}", self.verdict())?;
        if let Some(place) = fault {
            write!(f, "\nfault       {}", place.node)?;
            if place.nodes.len() > 1 {
                write!(f, "\nshown by    {} nodes", place.nodes.len())?;
                place
                    .nodes
                    .iter()
                    .take(NODES_SHOWN)
                    .try_for_each(|node| write!(f, "\n              {node}"))?;
            }
            place.judgement.iter().try_for_each(|judged| write!(f, "\n{judged}"))?;
        }
        super::terminal::last_lines(backend_output).try_for_each(|line| write!(f, "\n{line}"))?;
        notes.iter().try_for_each(|note| write!(f, "\nnote        {note}"))?;
        if let Some((folder, size)) = self.reproducer.as_ref().zip(self.reproducer_size()) {
            write!(f, "\nreproducer  {} ({size})", Printable(folder))?;
        }
        self.repeat
            .iter()
            .try_for_each(|command| write!(f, "\nrepeat      {}", Printable(command)))?;
        write!(f, "\nruns        {backend_runs}")
    }
}
