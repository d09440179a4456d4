"""The code that runs beside the MLIR bindings, in worker processes. The user's process never imports it."""
