"""Compiled loops that settle one small pattern after another on the plane. Each pattern is called a soup.

`settling` runs a soup in an `arena` until the soup repeats, and erases its escaping `ships` on the way.
Then `remains` lists the cells for a census, or `lifespans` finds the soup's fate. `batches` feeds both.
"""
