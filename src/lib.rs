//! An exact, fast reference for TOSA graphs.
