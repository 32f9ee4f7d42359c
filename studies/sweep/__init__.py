"""Many predictions over a grid of machines, placements and seeds."""
