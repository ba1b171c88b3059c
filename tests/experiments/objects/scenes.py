"""Planes with several known objects."""

import numpy as np

import fastlife as fl

PULSAR = "xp3_co9nas0san9oczgoldlo0oldlogz1047210127401"
P138 = "xp138_w8gw259r84z79431y1go4iszx42rik8w12"


def scene(*parts):
    """A plane with each (name, top, left)."""
    cells = [fl.pattern(name).moved_to(top, left).coordinates() for name, top, left in parts]
    return fl.Grid.from_coordinates(np.concatenate(cells))
