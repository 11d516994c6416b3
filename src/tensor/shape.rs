//! Shapes as a graph declares them, and arithmetic on known ones.

use std::fmt;

/// What a graph says of a tensor's dimensions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// Every dimension is known.
    Static(Vec<usize>),
    /// The rank is known, and at least one dimension follows from the inputs.
    Dynamic(Vec<Option<usize>>),
    /// Even the rank follows from the inputs.
    Unranked,
}

impl Shape {
    /// The shape of these dimensions, where `None` is unknown.
    pub fn with_unknowns(dims: impl IntoIterator<Item = Option<usize>>) -> Self {
        let dims: Vec<_> = dims.into_iter().collect();
        let known: Option<Vec<usize>> = dims.iter().copied().collect();
        known.map_or(Self::Dynamic(dims), Self::Static)
    }

    /// The dimensions, if all are known.
    pub fn as_static(&self) -> Option<&[usize]> {
        match self {
            Self::Static(dims) => Some(dims),
            _ => None,
        }
    }

    /// The dimensions, with `None` for those that are unknown, if the rank is known.
    pub fn dims(&self) -> Option<Vec<Option<usize>>> {
        match self {
            Self::Static(dims) => Some(dims.iter().copied().map(Some).collect()),
            Self::Dynamic(dims) => Some(dims.clone()),
            Self::Unranked => None,
        }
    }

    /// The number of dimensions, if it is known.
    pub fn rank(&self) -> Option<usize> {
        match self {
            Self::Static(dims) => Some(dims.len()),
            Self::Dynamic(dims) => Some(dims.len()),
            Self::Unranked => None,
        }
    }

    /// Whether a tensor with these dimensions has this shape.
    pub fn admits(&self, actual: &[usize]) -> bool {
        match self {
            Self::Static(dims) => dims == actual,
            Self::Dynamic(dims) => {
                dims.len() == actual.len()
                    && dims.iter().zip(actual).all(|(dim, size)| dim.is_none_or(|d| d == *size))
            }
            Self::Unranked => true,
        }
    }
}

impl From<&[usize]> for Shape {
    fn from(dims: &[usize]) -> Self {
        Self::Static(dims.to_vec())
    }
}

impl<const N: usize> From<[usize; N]> for Shape {
    fn from(dims: [usize; N]) -> Self {
        Self::Static(dims.to_vec())
    }
}

impl From<Vec<usize>> for Shape {
    fn from(dims: Vec<usize>) -> Self {
        Self::Static(dims)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Static(dims) => write!(f, "{dims:?}"),
            Self::Dynamic(dims) => {
                let show = |dim: &Option<usize>| dim.map_or("?".to_owned(), |d| d.to_string());
                write!(f, "[{}]", dims.iter().map(show).collect::<Vec<_>>().join(", "))
            }
            Self::Unranked => f.write_str("[*]"),
        }
    }
}

/// The number of elements, or `usize::MAX` if there are more.
pub(crate) fn element_count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &dim| count.saturating_mul(dim))
}

/// The coordinates of the element at `offset` in row-major order.
pub(crate) fn index_of(shape: &[usize], mut offset: usize) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (coordinate, &dim) in index.iter_mut().zip(shape).rev() {
        *coordinate = offset % dim;
        offset /= dim;
    }
    index
}
