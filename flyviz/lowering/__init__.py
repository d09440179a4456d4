"""Snippets in; ROCDL, LLVM IR and ISA out. `client` is the way in, and `worker/` runs in other processes."""
