"""Comparisons of our MLIR reader with LLVM's tools and tests, and with the frameworks."""
