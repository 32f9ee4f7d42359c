"""The time of compute intervals on another processor."""
