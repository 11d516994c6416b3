//! All that talks to OpenCL: devices, programs, buffers and queues.

mod abilities;
mod cache;
mod device;
mod find;
mod queue;

pub(crate) use abilities::Support;
pub(super) use abilities::{Abilities, Feature};
pub(super) use cache::{Cache, SELF_TESTS};
pub(super) use device::Device;
pub use find::DeviceInfo;
pub(super) use find::list;
use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, ClError,
};
pub(super) use queue::{Buffer, Footprint, Kernel, Queue};

use crate::error::Error;

/// For `map_err`: says what was being done when the driver gave an error.
fn failed(doing: &str) -> impl FnOnce(ClError) -> Error {
    move |error| {
        let problem = match error.0 {
            CL_INVALID_BUFFER_SIZE | CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => {
                "the OpenCL device is out of memory"
            }
            _ => "OpenCL failed",
        };
        Error::Executor(format!("{problem} while {doing} ({error})"))
    }
}
