"""Rules, edges and noise as plain data."""
