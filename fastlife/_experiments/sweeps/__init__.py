"""Soups for every combination of rule, density, shape and noise: their fates, and their mean series."""
