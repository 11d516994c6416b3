//! A reproducer as one file of MLIR, for a bug report.

use super::DiagnosisReport;
use crate::error::{Printable, Quoted};
use crate::format::mlir::{MlirSyntax, Style, write_with_inputs};
use crate::format::values;
use crate::tensor::Tensor;

pub(crate) const REPRODUCER_MLIR: &str = "reproducer.mlir";
/// The margin of a tensor's values.
const MARGIN: &str = "//   ";

impl DiagnosisReport {
    /// The reproducer's graph, a `main` that calls it on its inputs, and in comments what went wrong.
    pub fn reproducer_mlir(&self, syntax: MlirSyntax) -> Option<String> {
        let (diagnosis, mut text) = (&self.diagnosis, String::new());
        let (graph, inputs) = diagnosis.reproducer()?;
        let mut comment = |words: &str| {
            // No line may look like the one that separates cases, nor like one for FileCheck.
            words.lines().for_each(|line| {
                text += &format!("// | {}\n", Printable(line).to_string().replace("//", "/ /"))
            });
        };
        comment(&diagnosis.summary);
        comment(&format!("Found on: {}", self.implementation));
        if diagnosis.actual.is_empty() {
            comment(&diagnosis.backend_output);
        }
        text += "//\n// @main calls @reproducer on the inputs. To see the right outputs:\n";
        text += "//   tosa-oracle run reproducer.mlir --print\n";
        let mut list = |role: &str, name: &str, tensor: &Tensor| {
            let name = Quoted(name).to_string().replace("//", "/ /");
            let (dtype, shape, shown) =
                (tensor.dtype(), tensor.shape(), values::show(tensor, MARGIN));
            text += &format!("//\n// {role} {name}, {dtype}{shape:?}:\n{MARGIN}{shown}\n");
        };
        for (position, value) in graph.outputs().enumerate() {
            diagnosis.expected.get(position).inspect(|right| list("Expected", &value.name, right));
            diagnosis.actual.get(&value.name).inspect(|given| list("Actual", &value.name, given));
        }
        let (graph, style) =
            (graph.clone().without_locations(), Style { syntax, is_generic: false });
        Some(text + "\n" + &write_with_inputs(&graph, "reproducer", inputs, style).ok()?)
    }
}
