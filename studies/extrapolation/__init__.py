"""Predicts runs that were not recorded: on a larger input, and on more ranks."""
