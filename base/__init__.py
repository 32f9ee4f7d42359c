"""What every layer may use: the error type, the cache folder and whole-or-nothing output."""
