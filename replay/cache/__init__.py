"""Reuse distances, and the misses that follow from them."""
