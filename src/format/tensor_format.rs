//! The formats in which a tensor is written.

use std::io::Write;
use std::path::Path;

use super::output::Transaction;
use super::{npy, raw};
use crate::error::Result;
use crate::tensor::Tensor;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum TensorFormat {
    /// NumPy's format
    #[default]
    Npy,
    /// The elements alone, little-endian
    Bin,
    /// Text for Verilog's $readmemh, with an element on each line
    Hex,
}

impl TensorFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Npy => "npy",
            Self::Bin => "bin",
            Self::Hex => "hex",
        }
    }

    /// Whether a file's name ends in this format's extension.
    pub fn is_named(self, path: &Path) -> bool {
        path.extension().is_some_and(|end| end.eq_ignore_ascii_case(self.extension()))
    }

    /// The name, in this format, of the file that would be `npy_file`.
    pub fn file_name(self, npy_file: &str) -> String {
        match self {
            Self::Npy => npy_file.to_owned(),
            _ => Path::new(npy_file).with_extension(self.extension()).to_string_lossy().into(),
        }
    }

    /// The second file of a block-scaled tensor.
    pub fn scale_path(self, path: &Path) -> std::path::PathBuf {
        npy::scale_path(path).with_extension(self.extension())
    }
}

impl Transaction {
    /// Stages a tensor's file and, if it is block-scaled, that of its scales.
    pub fn stage_tensor(
        &mut self,
        path: &Path,
        tensor: &Tensor,
        format: TensorFormat,
    ) -> Result<()> {
        if let Some((values, scales)) = tensor.values_and_scales() {
            self.stage_tensor(path, &values, format)?;
            return self.stage_tensor(&format.scale_path(path), &scales, format);
        }
        self.stage(path, |writer| match format {
            TensorFormat::Npy => npy::write(tensor, writer),
            TensorFormat::Bin => writer.write_all(tensor.bytes()),
            TensorFormat::Hex => raw::write_hex(tensor, writer),
        })
    }

    pub fn stage_npy(&mut self, path: &Path, tensor: &Tensor) -> Result<()> {
        self.stage_tensor(path, tensor, TensorFormat::Npy)
    }
}
