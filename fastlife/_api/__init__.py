"""The public functions and the Grid: they check arguments, and drive a run."""
