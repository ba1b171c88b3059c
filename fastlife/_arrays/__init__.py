"""Turns arrays, stacks and lists of grids into jobs, and carries the jobs out."""
