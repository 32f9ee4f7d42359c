"""Scaling curves, the series of recordings behind them, and their correction by real runs."""
