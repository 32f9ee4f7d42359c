"""Traces, and their import into operation streams."""
