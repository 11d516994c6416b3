//! The specification's levels.

use std::fmt;

/// The ranges of arguments that an implementation must support.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// Enough for frames of up to 8K.
    #[default]
    EightK,
    /// Whatever the data types allow.
    None,
}

/// A level's row in the specification's table of maxima.
pub(crate) struct Maxima {
    pub rank: usize,
    pub kernel: i128,
    pub stride: i128,
    pub scale: i128,
    pub log2_size: u32,
    pub nesting: usize,
    pub tensor_list_size: usize,
    pub shape_len: usize,
}

impl Level {
    pub(crate) const fn max(self) -> &'static Maxima {
        match self {
            Self::EightK => &Maxima {
                rank: 6,
                kernel: 8192,
                stride: 8192,
                scale: 256,
                log2_size: 31,
                nesting: 6,
                tensor_list_size: 64,
                shape_len: 16,
            },
            Self::None => &Maxima {
                rank: 32,
                kernel: i32::MAX as i128,
                stride: i32::MAX as i128,
                scale: 2048,
                log2_size: 63,
                nesting: 256,
                tensor_list_size: 256,
                shape_len: 64,
            },
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::EightK => "8k",
            Self::None => "none",
        })
    }
}
