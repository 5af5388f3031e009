"""Counts to numbers: pure NumPy and SciPy, one topic a file."""
