//! The `opencl` executor: the graph resident on a device.
//!
//! Preparing a graph groups its nodes, describes the kernels for each group
//! ([`lower`]) and builds them ([`steps`]). A run ([`runner`]) enqueues them all, and only then asks
//! whether one saw a `REQUIRE` fail. If so, it starts again one node at a time, so that the
//! reference can name the element. Only [`driver`] talks to OpenCL, and nothing that it claims is
//! believed before the [`self_test`].

mod check;
mod driver;
mod launch;
mod lower;
mod plan;
mod runner;
mod self_test;
mod steps;

use std::sync::Arc;

pub use driver::DeviceInfo;
use driver::{Device, Feature};
#[cfg(feature = "cli")]
pub(crate) use {driver::Support, plan::MOST_STREAMS, self_test::Finding};

use super::{Executor, Plan, Program};
use crate::error::{Error, Result};
use crate::ops::Mode;

/// Runs whole graphs on an OpenCL device, with the reference's bits and verdict. Only a
/// transcendental function's result may be a neighbour of the reference's.
///
/// OpenCL is loaded when the first of these is made, and a device is tested when it is first used.
/// Clones share the device and the programs that have been built for it.
#[derive(Clone)]
pub struct OpenCl {
    device: Arc<Device>,
    is_checked: bool,
}

impl OpenCl {
    /// The executor on the first GPU or, if there is none, on the first device.
    ///
    /// # Errors
    /// [`Error::Executor`] if there is no driver or no device.
    pub fn new() -> Result<Self> {
        Self::open(None)
    }

    /// The executor on the device with this position in [`devices`](Self::devices), or on the
    /// first that has this text in its own or its platform's name, in either case.
    ///
    /// # Errors
    /// [`Error::Executor`] if there is no driver or no such device.
    pub fn on_device(choice: &str) -> Result<Self> {
        Self::open(Some(choice))
    }

    fn open(choice: Option<&str>) -> Result<Self> {
        let device = self_test::tested(&Device::open(choice)?, &switched_off()?)?;
        Ok(Self { device: Arc::new(device), is_checked: false })
    }

    /// The executor on the same device, which it takes to lack these features too: for example
    /// `"fp64,denormals,division"`. This tests the kernels that smaller devices get.
    ///
    /// # Errors
    /// [`Error::Input`] for an unknown name, or as for [`new`](Self::new).
    pub fn without(&self, features: &str) -> Result<Self> {
        let device = self_test::tested(&self.device, &Feature::parse_list(features)?)?;
        Ok(Self { device: Arc::new(device), ..*self })
    }

    /// Tests the device at this position, whatever an earlier test found.
    #[cfg(feature = "cli")]
    pub(crate) fn test_device(index: usize) -> Result<Vec<Finding>> {
        self_test::findings(&Device::open(Some(&index.to_string()))?, &switched_off()?, false)
    }

    /// Every device, of every installed driver, that can run the kernels.
    ///
    /// # Errors
    /// [`Error::Executor`] if there is no driver or no device.
    pub fn devices() -> Result<Vec<DeviceInfo>> {
        driver::list()
    }

    /// The device that is used.
    pub fn device(&self) -> &DeviceInfo {
        &self.device.info
    }

    /// Sets whether each run compares every node with the reference, on the same inputs. The first
    /// that differs then ends the run with [`Error::Executor`].
    #[must_use]
    pub fn with_check(self, is_checked: bool) -> Self {
        Self { is_checked, ..self }
    }
}

/// The features that the user wants every device to lack.
fn switched_off() -> Result<Vec<Feature>> {
    const VARIABLE: &str = "TOSA_ORACLE_DEVICE_WITHOUT";
    let names = std::env::var_os(VARIABLE).unwrap_or_default();
    Feature::parse_list(&names.to_string_lossy())
        .map_err(|error| Error::Input(format!("{VARIABLE}: {error}")))
}

impl Executor for OpenCl {
    fn name(&self) -> &str {
        "opencl"
    }

    fn prepare(&self, program: &Arc<Program>) -> Result<Box<dyn Plan>> {
        Ok(match program.options().mode {
            Mode::Native => Box::new(plan::OnDevice::new(&self.device, program, self.is_checked)?),
            _ => Box::new(plan::OnHost::new(program)?),
        })
    }
}
