"""Which rank runs on which node."""
