"""What every layer may use: the error type, the cache folder, and careful input and output."""
