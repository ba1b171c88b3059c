"""One large board as a stack of overlapping bands, for noise and for measures that compare cells."""
