"""Running a Triton script behind a stand-in driver, and compiling what it launches."""
