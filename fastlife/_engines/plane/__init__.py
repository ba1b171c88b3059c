"""The kernels of the unbounded plane, which is a pool of 32 x 32 tiles.

Each tile has two buffers, one for even generations and one for odd. As in Golly's QuickLife, the
odd buffer lies `radius` cells down and to the right of the even one:

    +-------+-------+
    | +-------+     |       Stepping to an odd generation, a tile reads itself and its neighbours
    | |  odd  |     |       to the east, south and south-east. Stepping to an even one it reads
    +-|       |-----+       itself and those to the west, north and north-west. So a tile
    | +-------+     |       reads four tiles and not nine, and wakes at most the same four.
    | even  |       |
    +-------+-------+

A step overwrites the generation before last. If that changes nothing in a tile, the tile's readers get
the same input from it as two generations ago. A tile whose four inputs all repeat in this way already
holds its result, and *sleeps*. So only changes put tiles in the queue, and still lifes and period-2
oscillators cost nothing.
"""
