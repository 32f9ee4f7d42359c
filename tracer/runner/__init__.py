"""Runs motifs on real MPI."""
