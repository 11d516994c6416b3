//! Runs that are interrupted, resumed and merged.
