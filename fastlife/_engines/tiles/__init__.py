"""Code for tiles of 32 x 32 cells, which the plane and the sleeping board share."""
