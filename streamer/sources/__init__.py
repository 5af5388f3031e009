"""Users' own files and events, turned into observations."""
