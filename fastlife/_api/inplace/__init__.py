"""Stepping a board without a second one."""
