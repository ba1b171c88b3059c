"""The compiled loop of a soup search, which settles one small pattern after another on the plane."""
