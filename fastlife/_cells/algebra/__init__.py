"""Moves, turns, joins and searches cells without unpacking them.

On the plane, two patterns are joined on the lattice of the first. Each of its tiles then lies across four of
the second's, so a tile of the result depends on five tiles, which are its *sources*:

    +-----+-----+
    |  1  |  2  |       0 is a tile of the first pattern, and 1 to 4 are tiles of the second.
    |  +--+--+  |
    +--|  0  |--+       Lists of tiles find their sources by merging their sorted keys. Trees find
    |  +--+--+  |       theirs from the root down, and work on each distinct set of sources once.
    |  3  |  4  |
    +-----+-----+

    kernels.py    the compiled loops               plane.py     chooses between tiles and trees
    tiles.py      lists of tiles                   boards.py    boards, as views that are read in bands
    trees.py      trees                            search.py    `find`
    terms.py      the operations and the turns
"""
