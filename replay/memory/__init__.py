"""Memory traces and their reuse profiles."""
