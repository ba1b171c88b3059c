"""Rule tables: reading Golly's rule files, finding them by name, and making their decision diagrams.

Nothing here is imported until a table is asked for.
"""
