"""Bytes and Python's data into columns. Each format has a file."""
