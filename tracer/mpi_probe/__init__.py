"""A program that measures an MPI."""
