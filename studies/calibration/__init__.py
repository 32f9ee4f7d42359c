"""Measures a machine, fits its figures, and writes its file."""
