"""Operations, their streams, and tables of their calls."""
