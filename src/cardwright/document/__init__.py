"""Bytes to JSON values, pointers, lines and columns. Knows nothing of cards."""
