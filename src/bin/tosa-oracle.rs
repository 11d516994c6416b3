//! The `tosa-oracle` command.

fn main() {}
