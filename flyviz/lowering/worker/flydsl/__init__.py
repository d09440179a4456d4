"""Running a FlyDSL script, up to the MLIR that it builds."""
