"""Questions and their answers: read the store, call inference."""
