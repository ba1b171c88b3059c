"""The packed engine for quiet boards, which computes only the tiles whose inputs have changed.

The tiles are like the plane's: 32 x 32, with a buffer for each parity of generation, the odd one
a cell down and to the right. `plane/__init__.py` says why still lifes and blinkers then cost nothing.
Here every tile exists, so neighbours are found by arithmetic, and a tile takes little beyond its cells.

    +---------------------+     The board lies MARGIN cells from the first tile's corner. A ring of ghost
    |    g g g g g g g    |     cells round it shows whatever the edges put there. A visit writes only the
    |    g +-------+ g    |     board's own cells. When it changes a tile near an edge, that tile's cells
    |    g | board | g    |     are copied to the ghosts that show them. A ghost that changes wakes its
    |    g +-------+ g    |     readers, as any cell does, and so a glider wakes the far side of a torus.
    |    g g g g g g g    |
    +---------------------+

A visit costs more than the dense engine spends on as many cells. So `_planning/watch.py` moves a run
here only while the board is quiet.
"""
