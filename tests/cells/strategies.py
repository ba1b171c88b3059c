import numpy as np
from hypothesis import strategies as st

from fastlife._cells import Box


@st.composite
def boards(draw, states=(2, 2, 3, 256)):
    """(array of states, layers), from empty to full, with widths on both sides of a word."""
    count = draw(st.sampled_from(states))
    shape = draw(st.integers(1, 70)), draw(st.integers(1, 200) | st.sampled_from([63, 64, 65, 128]))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    live = random.random(shape) < draw(st.sampled_from([0.5, 0.002, 0.05, 0.97, 0, 1]))
    return (random.integers(1, count, shape) * live).astype(np.uint8), (count - 1).bit_length()


@st.composite
def boxes(draw):
    top, left = draw(st.integers(-40, 70)), draw(st.integers(-140, 200))
    return Box(top, left, top + draw(st.integers(0, 100)), left + draw(st.integers(0, 300)))


def window_of(states, box):
    margin = 600
    return np.pad(states, margin)[box.top + margin :, box.left + margin :][: box.height, : box.width]


def bbox_of(states):
    places = np.argwhere(states)
    return Box(*places.min(axis=0), *places.max(axis=0) + 1) if len(places) else None
