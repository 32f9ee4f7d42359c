"""Says what has changed between two builds of a program, as a gate for CI."""
