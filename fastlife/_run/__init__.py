"""A run: an engine, the one loop that drives it, and what hooks into that loop."""
