"""Runnable sources of events, which double as examples of the Python API."""
