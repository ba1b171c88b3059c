"""Hypothesis strategies for boards, edges and rules of every family.

Every rule strategy gives `Rule` objects without a suffix; `b0=False` leaves out birth on a count of 0.
"""

import base64

import numpy as np
from hypothesis import strategies as st

from fastlife._rules import Rule
from fastlife._rules.model.neighborhoods import SHAPES, count_limits, shape_weights
from fastlife._rules.notations import hensel
from fastlife._rules.tables import files
from fastlife._rules.tables.lines import NEIGHBORHOODS

EDGE_MODES = ("dead", "wrap", "reflect", "mirror")

_seeds = st.integers(0, 2**32 - 1)


def shapes(max_rows=12, max_columns=12):
    """Board shapes from 1 x 1, favouring widths next to a multiple of 64 where they fit."""
    seams = [word + offset for word in range(64, max_columns, 64) for offset in (-1, 0, 1)]
    columns = st.integers(1, max_columns)
    return st.tuples(st.integers(1, max_rows), columns | st.sampled_from(seams) if seams else columns)


def random_board(shape, states=2, seed=0, density=0.4):
    """A uint8 soup in which every state may occur and state 1 has about the given density."""
    rng = np.random.default_rng(seed)
    others = rng.integers(2, states, shape) * (rng.random(shape) < 0.3) if states > 2 else 0
    return np.where(rng.random(shape) < density, 1, others).astype(np.uint8)


@st.composite
def boards(draw, states=2, *, shape=None, max_rows=12, max_columns=12):
    shape = shape or draw(shapes(max_rows, max_columns))
    return random_board(shape, states, draw(_seeds), draw(st.sampled_from([0.4, 0.1, 0.7, 0.5, 0.0, 1.0])))


def boundaries():
    """Values of `boundary=` that suit any board: one edge mode, or one for each axis."""
    modes = st.sampled_from(EDGE_MODES)
    return modes | st.tuples(modes, modes)


@st.composite
def surfaces(draw, shape):
    """Values of `boundary=` that name one of Golly's twisted surfaces at this shape."""
    height, width = shape
    shift = draw(st.integers(-max(shape), max(shape)))
    names = [
        f"T{width}{shift:+},{height}",
        f"T{width},{height}{shift:+}",
        f"K{width}*,{height}",
        f"K{width},{height}*",
        f"K{width}*+1,{height}",
        f"K{width},{height}*+1",
        f"C{width},{height}",
    ]
    return draw(st.sampled_from([f"S{width}", *names] if width == height else names))


def state_counts():
    """Numbers of states for Generations rules, on both sides of a change in the number of bit layers."""
    return st.sampled_from([3, 4, 5, 8, 9, 24, 129, 255, 256])


@st.composite
def totalistic_rules(draw, *, b0=True, states=2, neighborhoods=("moore", "von_neumann", "hex")):
    neighborhood = draw(st.sampled_from(neighborhoods))
    most = {"moore": 8, "von_neumann": 4, "hex": 6}[neighborhood]
    birth = draw(st.sets(st.integers(0 if b0 and states == 2 else 1, most)))
    survival = draw(st.sets(st.integers(0, most)))
    return Rule(birth=birth, survival=survival, neighborhood=neighborhood, states=states)


@st.composite
def hensel_rules(draw, *, b0=True, states=2):
    rng = np.random.default_rng(draw(_seeds))
    birth, survival = (
        "".join(f"{n}{letter}" for n in range(least, 9) for letter in hensel.classes(n) if rng.random() < 0.4)
        for least in (0 if b0 and states == 2 else 1, 0)
    )
    return Rule(f"B{birth}/S{survival}/{states}")


@st.composite
def map_rules(draw, *, b0=True, states=2):
    bits = np.random.default_rng(draw(_seeds)).random(draw(st.sampled_from([512, 128, 32]))) < 0.4
    bits[0] &= b0 and states == 2
    return Rule(f"MAP{base64.b64encode(np.packbits(bits).tobytes()).decode().rstrip('=')}/{states}")


def wolfram_rules():
    return st.integers(0, 127).map(lambda half: Rule(f"W{2 * half}"))


def generations_rules():
    return state_counts().flatmap(
        lambda states: (
            totalistic_rules(states=states) | hensel_rules(states=states) | map_rules(states=states)
        )
    )


def radius_one_rules(*, b0=True):
    return st.one_of(
        totalistic_rules(b0=b0), hensel_rules(b0=b0), map_rules(b0=b0), wolfram_rules(), generations_rules()
    )


@st.composite
def _rules_with(draw, weights, b0):
    """One band of counts, or a scatter so that any miscount is likely to change a cell."""
    states = draw(st.just(2) | state_counts())
    rng = np.random.default_rng(draw(_seeds))
    least, most = count_limits(weights)
    counts = np.arange(least, most + 1)
    if not b0 or states > 2:
        counts = counts[counts != 0]
    if draw(st.booleans()):
        sides = [counts[rng.random(counts.size) < 0.4] for _ in range(2)]
    else:
        sides = [counts[int(rng.uniform(0, 0.4) * counts.size) :][: 1 + counts.size // 4] for _ in range(2)]
    birth, survival = (side.tolist() for side in sides)
    return Rule(birth=birth, survival=survival, neighborhood=weights, states=states)


@st.composite
def shaped_rules(draw, *, b0=True, max_radius=4, letters=tuple(SHAPES)):
    """Larger than Life and HROT rules of radius 2 or more, on the shapes with these letters."""
    weights = shape_weights(draw(st.sampled_from(letters)), draw(st.integers(2, max_radius)))
    return draw(_rules_with(weights, b0))


@st.composite
def weight_arrays(draw, *, max_radius=3):
    """Lopsided masks and weights, with negative entries and a centre."""
    side = 2 * draw(st.integers(1, max_radius)) + 1
    least, most = draw(st.sampled_from([(0, 1), (0, 3), (-7, 7), (-127, 127)]))
    return np.random.default_rng(draw(_seeds)).integers(least, most + 1, (side, side))


def weighted_rules(*, b0=True, max_radius=3):
    return weight_arrays(max_radius=max_radius).flatmap(lambda weights: _rules_with(weights, b0))


def rules(*, b0=True, max_radius=3):
    """A rule of any family."""
    wide = shaped_rules(b0=b0, max_radius=max_radius) | weighted_rules(b0=b0, max_radius=max_radius)
    return st.booleans().flatmap(lambda is_wide: wide if is_wide else radius_one_rules(b0=b0))


def random_table_text(seed, states, neighborhood, symmetries, lines=12, catches_all=False):
    """A rule file with bound and free variables, under which empty space stays empty."""
    rng, count = np.random.default_rng(seed), len(NEIGHBORHOODS[neighborhood])
    text = [f"@RULE Random{seed}", "@TABLE", f"n_states:{states}", f"neighborhood:{neighborhood}"]
    text.append(f"symmetries:{symmetries}")
    names = [f"v{number}" for number in rng.permutation(12)]
    # A bound variable multiplies the lines, so only the variables of at most three states may be bound.
    for index, name in enumerate(names):
        size = rng.integers(2, min(states, 3) + 1) if index < 3 else states - states // 3
        text.append(f"var {name}={{{','.join(map(str, rng.permutation(states)[:size]))}}}")
    text += [f"var any{place}={{{','.join(map(str, range(states)))}}}" for place in range(count + 1)]
    text.append(",".join("0" * (count + 2)))
    for _ in range(lines):
        free = iter(rng.permutation([*names[3:], *(f"any{place}" for place in range(count + 1))]))
        fixed = [*names[:3], *map(str, rng.integers(0, min(states, 4), 3))]
        inputs = [rng.choice(fixed) if rng.random() < 2 / count else next(free) for _ in range(count + 1)]
        outputs = [*(name for name in inputs if name in names[:3]), str(rng.integers(states))]
        text.append(",".join([*inputs, rng.choice(outputs)]))
    if catches_all:
        text.append(",".join([*(f"any{place}" for place in range(count + 1)), str(states - 1)]))
    return "\n".join(text) + "\n"


def random_table(*arguments, **options):
    return Rule._of(files.parse(random_table_text(*arguments, **options), "a random table"))
