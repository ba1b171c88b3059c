"""One large board as a stack of overlapping bands, for noise and for the measures of a stack."""
