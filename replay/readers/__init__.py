"""Finds and imports traces."""
