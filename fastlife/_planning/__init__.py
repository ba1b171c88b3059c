"""Chooses the engine for every job."""
