"""The public functions that step arrays and make grids."""
