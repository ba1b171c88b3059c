"""Gosper's HashLife: the plane as a quadtree, whose nodes remember their own future.

Equal squares are one node, found in a hash table. Nothing travels faster than a cell a generation, so a
node of side 4s decides its central half for s generations. That half, s generations on, is the node's
*result*. It comes from thirteen results of the level below, each s / 2 generations long:

    +---------------+       +---------------+       +---------------+
    |               |       |  +--+--+--+   |       |               |
    |   nine parts  |       |  |  |  |  |   |       |   +---+---+   |
    |   of side 2s  |  -->  |  +--+--+--+   |  -->  |   |   |   |   |
    |  that overlap |       |  |  |  |  |   |       |   +---+---+   |
    |               |       |  +--+--+--+   |       |   |   |   |   |
    |               |       |  |  |  |  |   |       |   +---+---+   |
    +---------------+       +--+--+--+--+---+       +---------------+
                            their results, which    and their results:
                            regroup as four parts   the central half

Each result is computed once, so a pattern that repeats itself in space or time is stepped in jumps that
double at little cost. At the bottom a node of 32 x 32 cells is stepped 8 generations by the rule's circuit.

A jump may be of any length n. Where n has the binary digit s / 2, the first nine parts take that whole
step and the last four take the rest of n. Elsewhere the nine take all of it, and the four only give their
centres. So each level has just one *partial* step, n mod s, and a node has room for that result too.

    base_case.py   the circuit on 32 x 32 cells        table.py   the nodes' memory, and its collection
    kernels.py     the hash table and the recursion    jump.py    a jump, which can be paused
    engine.py      the root, and the jumps' lengths    audit.py   what verify=True checks
    small_leaves.py   the leaves and the base case of a large rule table
"""
