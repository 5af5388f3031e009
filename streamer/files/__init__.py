"""Feeding files and pipes, the models file, and exports."""
