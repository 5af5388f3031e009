"""The questions as an amount model answers them, one a file."""
