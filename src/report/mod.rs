//! Reports of a suite's run: the stored JSON form, and what people and CI systems read.

mod html;
mod junit;
mod markup;
mod stored;
mod tally;
pub(crate) mod terminal;

pub(crate) use stored::Report;
