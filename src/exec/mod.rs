//! Running graphs: the session, the executors' interface, the scheduler, and the executors.

mod bounds;
mod cpu;
mod executor;
mod host;
mod interrupt;
#[cfg(feature = "opencl")]
mod opencl;
mod options;
mod reference;
mod schedule;
mod session;

pub use bounds::bounds;
pub use cpu::Cpu;
pub use executor::{Executor, Plan, Program, Run, Timing};
pub(crate) use host::{affordable_threads, cores};
#[cfg(feature = "opencl")]
pub use opencl::{DeviceInfo, OpenCl};
#[cfg(feature = "cli")]
pub(crate) use opencl::{Finding, MOST_STREAMS, Support};
pub use options::{Limits, Options};
pub use reference::Reference;
pub(crate) use schedule::{Frame, Processor, Step, interpret};
pub use session::Session;
