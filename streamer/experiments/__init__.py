"""What is kept of each unit of an experiment, and what it adds to the results."""
