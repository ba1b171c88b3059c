"""The folded layout, for boards whose rows would leave a strip's lines partly empty: most small boards.

A piece of the board is cut into eight bands, one for each lane of a line. Within its lane, a row
of n words is woven: column c is bit c // n of word c % n.

    board                      frame, for n = 3
    | band 0 |                 | ghost | line 0    | line 1    | line 2    | ghost |
    | band 1 |        lane 0:            0 3 6 ...   1 4 7 ...   2 5 8 ...     columns of a row of band 0
    |  ...   |        lane 1:            0 3 6 ...   1 4 7 ...   2 5 8 ...     and of band 1
    | band 7 |

A board of any size then wastes less than a word of each row, and fewer than eight rows. All of a cell's
neighbours are at its own place in the lines round it, so the stencil shifts nothing. Only the ghost lines
round the frame are made by shifting. The cells beyond the board's edges are set at the same time.

`frames.py` moves cells to and from a frame, `steps.py` steps it, and `plan.py` cuts a board into pieces.
"""
