"""Names the objects that a pattern leaves.

Cells are grouped into `clusters`, which cannot affect each other. A `Classifier` runs each kind of cluster
alone, splits it into objects and gives their `codes`. `census` does so for any grid. `search` does so for
many soups, which it settles in the compiled loop of `settling`.
"""
