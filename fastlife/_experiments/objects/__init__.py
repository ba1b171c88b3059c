"""Names the objects that a pattern leaves.

Cells are grouped into `clusters`, which cannot affect each other. A `Classifier` runs each kind of cluster
alone, splits it into objects and gives their `codes`. `listing` does so for the cells that a grid has now,
and `census` for what a grid becomes. `search` does so for Catagolue's `soups`, in `batches`.
"""
