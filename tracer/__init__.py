"""What runs on the real machine: the compiler wrappers, the recorder and its runtime."""
