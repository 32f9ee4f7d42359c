"""Places a job on a machine, replays it, and keeps or exports the result."""
