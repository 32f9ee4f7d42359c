"""Times a run without recording it."""
