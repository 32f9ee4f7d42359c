"""Finds the user's LLVM and MPI, and builds the pass and the runtime against them."""
