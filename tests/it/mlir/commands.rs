//! MLIR in the commands.
