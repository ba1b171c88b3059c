"""The format version that checkpoints and pickles share."""

# The version that is written. Every earlier version is still read.
NEWEST = 3
