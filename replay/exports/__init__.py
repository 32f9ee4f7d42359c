"""Traces for other simulators."""
