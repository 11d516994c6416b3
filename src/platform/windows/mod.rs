//! Windows.

mod files;
mod pipes;
mod processes;
mod resources;
#[cfg(feature = "cli")]
mod signals;

pub(crate) use self::files::*;
pub(crate) use self::pipes::*;
pub(crate) use self::processes::*;
pub(crate) use self::resources::*;
#[cfg(feature = "cli")]
pub(crate) use self::signals::*;
