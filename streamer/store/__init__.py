"""Where counts and definitions live: one protocol, on Redis and on SQLite."""
