"""Alert rules: which keys fire, and when they would have. Each is a pure question of the store."""
