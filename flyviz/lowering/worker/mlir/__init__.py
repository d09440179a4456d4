"""The MLIR bindings and their LLVM."""
