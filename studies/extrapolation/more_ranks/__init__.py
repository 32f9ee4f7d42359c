"""Predicts a regular program on more ranks than it was recorded on."""
