"""Explains a run by replaying it with one thing changed."""
