"""Patterns of communication that need no trace."""
