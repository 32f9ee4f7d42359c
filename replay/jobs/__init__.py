"""What a replay can run besides a trace and motifs: workloads, and operations from Python."""
