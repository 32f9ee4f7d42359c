"""What a replay returns, and how it is stored."""
