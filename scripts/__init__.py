"""Tools for working on streamer. They use the standard library alone."""
