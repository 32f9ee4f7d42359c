"""Routing schemes, and bounds on their throughput."""
