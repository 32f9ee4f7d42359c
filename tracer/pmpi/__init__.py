"""The PMPI wrapper: a table of calls, its generator, and the C++ that the wrappers use."""
