"""Every choice of an engine."""
