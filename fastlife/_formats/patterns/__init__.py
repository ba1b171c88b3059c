"""The pattern formats of Life programs."""
