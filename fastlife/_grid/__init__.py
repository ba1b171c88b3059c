"""The Grid: a run with the methods that users call."""
