"""The command line: one command a file. Each imports its layer only when it runs."""
