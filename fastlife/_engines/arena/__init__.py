"""Compiled loops that settle one small pattern after another on the plane. Each pattern is called a soup.

`settling.py` runs a soup in an arena (`arena.py`) until the soup repeats, and erases its escaping ships on
the way (`ships.py`). Then `remains.py` lists the cells for a census, or `lifespans.py` finds the soup's fate.
`batches.py` prepares the soups and the memory for both.
"""
