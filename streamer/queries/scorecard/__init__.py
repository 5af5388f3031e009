"""The parts of the question `experiment`: its results, its decision and its warnings."""
