"""The Faust agents, the batch driver that feeds them, and the fenced commit."""
