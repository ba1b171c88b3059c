"""The algebra of grids: the plane against dictionaries of cells, and boards against NumPy."""

import hashlib
import itertools
import operator
import pickle
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._cells.algebra import boards, search
from fastlife._engines.reference.engine import as_mapping
from fastlife._grid import algebra
from tests import strategies
from tests.strategies import random_board

RULES = {2: "Life", 3: "B2/S/C3", 4: "WireWorld", 9: "B3/S23/C9"}
FAR, LIMIT = 10**12, 2**62
OPERATORS = {
    operator.or_: operator.ior,
    operator.and_: operator.iand,
    operator.sub: operator.isub,
    operator.xor: operator.ixor,
}
# Each turn as a call, as what it does to a cell of the plane, and as what it does to an array.
TURNS = [
    (lambda grid: grid.rotated(), lambda r, c: (-c, r), np.rot90),
    (lambda grid: grid.rotated(2), lambda r, c: (-r, -c), lambda board: np.rot90(board, 2)),
    (lambda grid: grid.rotated(-1), lambda r, c: (c, -r), lambda board: np.rot90(board, -1)),
    (lambda grid: grid.rotated(4), lambda r, c: (r, c), np.copy),
    (lambda grid: grid.flipped(0), lambda r, c: (-r, c), np.flipud),
    (lambda grid: grid.flipped(-1), lambda r, c: (r, -c), np.fliplr),
    (lambda grid: grid.transposed(), lambda r, c: (c, r), np.transpose),
]

near = st.integers(-70, 70)
distances = near | st.sampled_from([0, 32, -64, FAR, -FAR - 1, 2**60])
states = st.sampled_from([2, 2, *RULES])
backends = st.sampled_from(["auto", "hashlife"])


def cells(grid):
    return as_mapping(grid._run.cells())


def plane_of(mapping, states=2, **options):
    grid = fl.Grid([[0]], boundary="expand", rule=RULES[states])
    if mapping:
        grid[tuple(np.array(list(mapping)).T)] = list(mapping.values())
    return fl.Grid(grid, **options)


@st.composite
def planes(draw, states=2, places=distances):
    """A few soups, as tiles or as a tree, on any lattice."""
    mapping = {}
    for top, left in draw(st.lists(st.tuples(places, places), max_size=3)):
        board = draw(strategies.boards(states, max_rows=40, max_columns=40))
        mapping |= {(top + r, left + c): int(board[r, c]) for r, c in np.argwhere(board).tolist()}
    return plane_of(mapping, states, backend=draw(backends)).shifted(draw(near), draw(near))


def join_arrays(function, ours, theirs):
    if function in (operator.or_, operator.xor):
        return np.where(ours == 0, theirs, ours * (theirs == 0) if function is operator.xor else ours)
    return ours * ((theirs != 0) == (function is operator.and_))


def join_mappings(function, ours, theirs):
    places = list(ours | theirs)
    joined = join_arrays(function, *(np.array([each.get(p, 0) for p in places]) for each in (ours, theirs)))
    return {place: state for place, state in zip(places, joined.tolist(), strict=True) if state}


def check_plane(grid, mapping):
    assert cells(grid) == mapping
    assert grid.population == len(mapping)
    rows, columns = zip(*mapping, strict=True) if mapping else ((), ())
    assert grid.bbox == ((min(rows), min(columns), max(rows) + 1, max(columns) + 1) if mapping else None)


@given(states.flatmap(planes), distances, distances, st.sampled_from(TURNS), near, near)
def test_the_plane_shifts_turns_and_crops(grid, down, across, turn, height, width):
    before, (call, move, _) = cells(grid), turn
    check_plane(grid.shifted(down, across), {(r + down, c + across): s for (r, c), s in before.items()})
    check_plane(call(grid), {move(*place): state for place, state in before.items()})
    if before:
        assert grid.moved_to(down, across) == grid.shifted(down - grid.bbox[0], across - grid.bbox[1])
    top, left = min(down, height), min(across, width)
    bottom, right = max(down, height) + 1, max(across, width) + 1
    inside = {(r, c): state for (r, c), state in before.items() if top <= r < bottom and left <= c < right}
    check_plane(grid.cropped((top, left, bottom, right)), inside)
    assert cells(grid) == before


@given(st.data(), states, states, st.sampled_from([near, distances]))
def test_planes_join(data, our_states, their_states, places):
    ours, theirs = data.draw(planes(our_states, places)), data.draw(planes(their_states, places))
    first, second = cells(ours), cells(theirs)
    for function, in_place in OPERATORS.items():
        edited = ours.copy()
        if function in (operator.or_, operator.xor) and max(second.values(), default=0) >= our_states:
            with pytest.raises(fl.BoardError, match="cannot add a cell in state"):
                in_place(edited, theirs)
            assert edited == ours
            continue
        check_plane(joined := function(ours, theirs), join_mappings(function, first, second))
        assert in_place(edited, theirs) is edited
        assert edited == joined
    assert (cells(ours), cells(theirs)) == (first, second)


@pytest.mark.parametrize("function", OPERATORS)
def test_a_small_pattern_edits_a_large_plane_in_place(function, monkeypatch):
    monkeypatch.setattr(algebra, "EDIT_TILES", 1)
    grid = fl.Grid.random((300, 300), seed=1, boundary="expand").step(3)
    patch = fl.Grid.random((30, 30), seed=2, boundary="expand").shifted(-7, 50)
    want = join_mappings(function, cells(grid), cells(patch))
    check_plane(OPERATORS[function](grid, patch), want)


@pytest.mark.parametrize("boundary", ["expand", "wrap"])
def test_a_grid_joins_itself(boundary):
    grid = fl.Grid.random((40, 70), seed=1, boundary=boundary)
    before = grid.copy()
    grid |= grid
    assert grid == before
    grid ^= grid
    assert grid.population == 0


@pytest.mark.parametrize("rule", ["Life", "B0123478/S01234", "R2,C0,M1,S5..9,B6..7,NM"])
@pytest.mark.parametrize("start", [0, 1])
def test_results_step_as_their_parts_do(rule, start):
    grid = fl.Grid.random((20, 20), seed=3, boundary="expand", rule=rule).step(start)
    made = grid.rotated().shifted(3, -5) | grid.shifted(200, 7)
    assert (made.generation, made.rule) == (start, grid.rule)
    for _ in range(7):  # Early steps drop their pool, and later ones keep it.
        grid.step(3, verify=True)
        assert made.step(3) == grid.rotated().shifted(3, -5) | grid.shifted(200, 7)
    made[0, 0:2] = made[[-400], [9]] = 1
    assert {(0, 0), (0, 1), (-400, 9)} <= cells(made).keys()


def test_an_edit_in_place_forgets_the_cycle():
    grid = fl.pattern("blinker").step(10**9)
    grid |= fl.pattern("glider").shifted(10, 10)
    assert grid.step(4000) == fl.pattern("blinker") | fl.pattern("glider").shifted(1010, 1010)


@pytest.mark.parametrize("backend", ["auto", "hashlife"])
def test_the_edge_of_the_plane(backend):
    corners = {(-LIMIT, -LIMIT): 1, (LIMIT - 1, LIMIT - 1): 1}
    grid = plane_of(corners, backend=backend)
    dot = plane_of({(-LIMIT, -LIMIT): 1})
    assert grid.find(dot).tolist() == [[0, 0], [2 * LIMIT - 1] * 2]
    assert grid.find(grid, margin=10**30).tolist() == [[0, 0]]
    assert grid.transposed() == grid == dot | dot.shifted(2 * LIMIT - 1, 2 * LIMIT - 1)
    assert grid.cropped((-LIMIT, -LIMIT, LIMIT - 1, LIMIT)) == dot
    assert grid.fingerprint() != dot.fingerprint()
    for call in grid.rotated, lambda: grid.shifted(0, 1), lambda: dot.moved_to(10**30, 0):
        with pytest.raises(fl.LimitError, match=r"2\^62"):
            call()


def test_a_vast_tree_stays_a_tree():
    gun = fl.pattern("gosper-gun").step(2**40)
    turned = gun.rotated().shifted(-1003, -2005)
    both = gun | turned
    assert both.population == 2 * gun.population
    assert both - turned == gun == both ^ turned == both & gun
    assert turned.shifted(1003, 2005).rotated(-1) == gun
    window = (2**37 + 5, 2**37, 2**37 + 105, 2**37 + 100)
    assert both.cropped(window).population == both[window[0] : window[2], window[1] : window[3]].sum() > 0
    eater = fl.loads("2o$obo$2bo$2b2o!")
    assert (both | eater.shifted(FAR, 5)).find(eater).tolist() == [[FAR, 5]]
    assert (fl.Grid(np.ones((50, 50))) & gun).population == gun[0:50, 0:50].sum()
    with pytest.raises(fl.LimitError, match="matches"):
        both.find(fl.loads("o!"), margin=0)
    with pytest.raises(fl.LimitError, match="tiles"):
        both.fingerprint()


@st.composite
def grids_on_boards(draw, states=states, boundaries=None):
    count = draw(states)
    board = draw(strategies.boards(count, max_rows=70, max_columns=140))
    board[: draw(st.integers(0, 3))] = board[:, board.shape[1] - draw(st.integers(0, 3)) :] = 0
    edges, backend = draw(boundaries or strategies.boundaries()), draw(st.sampled_from(["auto", "uint8"]))
    return fl.Grid(board, rule=RULES[count], boundary=edges, backend=backend)


def edges_of(grid):
    return (grid.boundary,) * 2 if isinstance(grid.boundary, str) else grid.boundary


@given(grids_on_boards(), st.integers(-3, 3) | distances, st.integers(-3, 3) | distances, near, near)
def test_a_board_shifts_turns_and_crops_as_its_array_does(grid, down, across, top, left):
    board = grid.to_numpy()
    for call, _, turn in TURNS:
        turned = call(grid)
        assert_array_equal(turned.to_numpy(), turn(board))
        assert turned.population == grid.population
        assert edges_of(turned) == edges_of(grid)[:: -1 if turn(np.empty((1, 2))).shape == (2, 1) else 1]
    places = np.argwhere(board) + np.array([down, across])
    if (((places < 0) | (places >= board.shape)) & (np.array(edges_of(grid)) != "wrap")).any():
        with pytest.raises(fl.BoardError, match="would take cells past"):
            grid.shifted(down, across)
    else:
        assert_array_equal(grid.shifted(down, across).to_numpy(), np.roll(board, (down, across), (0, 1)))
    rows, columns = np.indices(board.shape)
    inside = (top <= rows) & (rows < top + 75) & (left <= columns) & (columns < left + 75)
    assert_array_equal(grid.cropped((top, left, top + 75, left + 75)).to_numpy(), board * inside)


def test_a_board_of_several_bands_turns_and_shifts(monkeypatch):
    monkeypatch.setattr(boards, "_TURNED_COLUMNS", 1000)
    grid = fl.Grid.random((3001, 3500), seed=1, boundary="wrap")
    board = grid.to_numpy()
    assert_array_equal(
        grid.rotated(-1).shifted(3, 5).to_numpy(), np.roll(np.rot90(board, -1), (3, 5), (0, 1))
    )
    assert_array_equal((grid ^ grid.rotated(2)).to_numpy(), board ^ board[::-1, ::-1])


@given(grids_on_boards(), grids_on_boards(), st.sampled_from(["same", "other", "plane"]), near, near)
def test_boards_join(ours, theirs, kind, down, across):
    if kind == "same":
        theirs = fl.Grid(random_board(ours.shape, theirs.rule.states), rule=theirs.rule)
    elif kind == "plane":
        theirs = fl.Grid(theirs, boundary="expand").cropped((0, 0, 9, 9)).shifted(down // 4, across)
    board, added, seen = ours.to_numpy(), cells(theirs), np.zeros(ours.shape, np.uint8)
    for (row, column), state in added.items():
        if 0 <= row < len(board) and 0 <= column < board.shape[1]:
            seen[row, column] = state
    fits = np.count_nonzero(seen) == len(added) and seen.max() < ours.rule.states
    for function, in_place in OPERATORS.items():
        edited = ours.copy()
        if function in (operator.or_, operator.xor) and not fits:
            with pytest.raises(fl.BoardError, match=r"cannot add|not all on a board"):
                in_place(edited, theirs)
            assert edited == ours
            continue
        assert_array_equal((joined := function(ours, theirs)).to_numpy(), join_arrays(function, board, seen))
        assert in_place(edited, theirs) == joined
    if theirs.rule.states >= ours.rule.states:
        check_plane(fl.Grid(theirs, boundary="expand") | ours, cells(ours) | added)


@given(st.data(), strategies.shapes(7, 7) | st.just((6, 6)), st.sampled_from(TURNS))
@settings(max_examples=200)
def test_a_twisted_surface_turns_with_its_edges_or_refuses(data, shape, turn):
    grid = fl.Grid(random_board(shape), boundary=data.draw(strategies.surfaces(shape)), backend="reference")
    try:
        turned = turn[0](grid)
    except fl.BoardError:
        assert grid.boundary.startswith("S") or "*+1" in grid.boundary
    else:
        assert_array_equal(turned.step(2).to_numpy(), turn[2](grid.step(2).to_numpy()))


def test_a_twisted_surface_refuses_to_cross_its_seams():
    grid = fl.Grid(np.eye(4) * [1, 1, 0, 0], boundary="K4*,4")
    assert grid.shifted(2, 1).coordinates().tolist() == [[2, 1], [3, 2]]
    with pytest.raises(fl.BoardError, match="past the bottom edge"):
        grid.shifted(3, 0)
    with pytest.raises(fl.BoardError, match="twisted"):
        grid.find(grid)


def matches(grid, pattern, margin):
    """What `find` gives, cell by cell."""
    ours, wanted, (top, left, bottom, right) = cells(grid), cells(pattern), pattern.bbox
    sides = [
        side if edge == "wrap" else 0 for side, edge in zip(grid.shape or (0, 0), edges_of(grid), strict=True)
    ]

    def folded(*place):
        return tuple(x % side if side else x for x, side in zip(place, sides, strict=True))

    frame = [
        *wanted,
        *itertools.product(range(top - margin, bottom + margin), range(left - margin, right + margin)),
    ]
    corners = {folded(r - frame[0][0] + top, c - frame[0][1] + left) for r, c in ours}
    if any(0 < side < length for side, length in zip(sides, (bottom - top, right - left), strict=True)):
        return []
    return [
        [y - top, x - left]
        for y, x in sorted(corners)
        if all(ours.get(folded(r + y - top, c + x - left), 0) == wanted.get((r, c), 0) for r, c in frame)
    ]


@given(st.data(), states, st.sampled_from([0, 1, 1, 2, 33]), st.sampled_from([search.MOST_PIECES, 1]))
def test_find_agrees_with_a_plain_search(data, states, margin, most_pieces):
    board = data.draw(
        strategies.boards(states, max_rows=3, max_columns=3) | strategies.boards(states, max_rows=40)
    )
    board[0, 0] = states - 1
    pattern = fl.Grid(board, rule=RULES[states], boundary="expand", backend=data.draw(backends))
    pattern = pattern.shifted(data.draw(distances), data.draw(near))
    area = random_board(
        data.draw(strategies.shapes(80, 80)), 2, 1, data.draw(st.sampled_from([0, 0.001, 0.1]))
    )
    for down, across in data.draw(st.lists(st.tuples(near, near), max_size=4)):
        rows, columns = np.indices(board.shape)
        area[(rows + down) % len(area), (columns + across) % area.shape[1]] = board
    edges = data.draw(st.sampled_from(["expand", "expand", "wrap"]) | strategies.boundaries())
    grid = fl.Grid(
        area, rule=RULES[states], boundary=edges, backend=data.draw(backends) if edges == "expand" else "auto"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "MOST_PIECES", most_pieces)
        found = grid.find(pattern, margin=margin)
    assert (found.dtype, found.shape[1]) == (np.int64, 2)
    assert found.tolist() == matches(grid, pattern, margin)


@pytest.mark.parametrize("backend", ["auto", "hashlife"])
def test_find_takes_a_pattern_of_far_parts(backend):
    dot = plane_of({(0, 0): 1}, backend=backend)
    pair = dot | dot.shifted(5, FAR)
    grid = pair | pair.shifted(100, 3) | pair.shifted(200, 0) | dot.shifted(202, FAR // 2)
    assert grid.find(pair).tolist() == [[0, 0], [100, 3]]
    assert grid.find(plane_of({(0, 0): 3}, 4)).tolist() == []


def defined_fingerprint(mapping):
    """The definition in the manual."""
    top, left = (min((place[axis] for place in mapping), default=0) for axis in (0, 1))
    layers, squares = max(mapping.values(), default=1).bit_length(), {}
    for (row, column), state in mapping.items():
        (down, row), (across, column) = divmod(row - top, 32), divmod(column - left, 32)
        words = squares.setdefault((down, across), [0] * 32 * layers)
        for layer in range(layers):
            words[32 * layer + row] |= (state >> layer & 1) << column
    places = b"".join(struct.pack("<2q", *key) for key in sorted(squares))
    bits = b"".join(struct.pack(f"<{32 * layers}I", *squares[key]) for key in sorted(squares))
    return hashlib.sha256(bytes([layers]) + places + bits).digest()


@given(states.flatmap(planes) | grids_on_boards(), st.sampled_from(TURNS))
@settings(max_examples=30)
def test_a_fingerprint_is_as_the_manual_defines_it(grid, turn):
    mapping = cells(grid)
    assert grid.fingerprint() == defined_fingerprint(mapping) == plane_of(mapping, 9).fingerprint()
    images = [mapping, {(c, r): state for (r, c), state in mapping.items()}]
    for _ in range(6):
        images.append({(-c, r): state for (r, c), state in images[-2].items()})
    assert turn[0](grid).fingerprint(oriented=False) == min(map(defined_fingerprint, images))


def test_two_gliders_collide_in_71_ways():
    """The published counts: 38 at right angles and 33 head on, of which 28 leave nothing."""
    glider, found = fl.pattern("glider"), {}
    for turns, phase, row, lane in itertools.product((1, 2), range(4), (6, 7), range(-7, 8)):
        a, b = glider, glider.stepped(phase).rotated(turns).moved_to(row, 6 * (turns - 1) + lane)
        for _ in range(20):
            both, a, b = a | b, a.stepped(), b.stepped()
            if both.stepped() != a | b:
                found[both.fingerprint(oriented=False)] = turns, both.stepped(600).population
                break
    angles, populations = zip(*found.values(), strict=True)
    assert (len(found), angles.count(1), angles.count(2), populations.count(0)) == (71, 38, 33, 28)


def test_a_result_keeps_the_settings_and_shares_nothing():
    noise = fl.Noise(update=0.5, seed=1)
    grid = fl.Grid.random((8, 8), seed=1, rule="B36/S23", boundary="wrap", noise=noise, threads=1).step(3)
    for result in grid.shifted(1, 1), grid.rotated(), grid.cropped((0, 0, 4, 4)), grid & fl.pattern("block"):
        assert (result.rule, result.generation, result.noise) == (grid.rule, 3, noise)
        assert result._run.options == grid._run.options
        assert result.metadata == grid.metadata
        assert result.metadata is not grid.metadata
    glider = pickle.loads(pickle.dumps(fl.pattern("glider").shifted(1, 2)))
    twin = glider.shifted(0, 0)
    twin[1:4, 2:5] = 0
    assert (twin.population, glider) == (0, fl.pattern("glider").shifted(1, 2))


@pytest.mark.parametrize("function", [operator.ior, operator.iand, operator.isub, operator.ixor])
def test_an_operator_in_place_never_turns_a_grid_into_an_array(function):
    with pytest.raises(TypeError, match="joined with another Grid"):
        function(fl.Grid([[1, 0]]), np.array([[0, 1]], np.uint8))


def test_max_memory_refuses_a_result_and_changes_nothing():
    grid, large = (
        fl.pattern("glider", max_memory=100_000),
        fl.Grid.random((1000, 1000), seed=1, boundary="expand"),
    )
    for function in operator.or_, operator.ior, operator.ixor:
        with pytest.raises(fl.LimitError, match="max_memory"):
            function(grid, large)
    assert (grid & large | grid).step(4) == fl.pattern("glider").step(4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda grid: grid.stepped(-1), "generations must be at least 0"),
        (lambda grid: grid.shifted(0.5, 0), "rows must be an integer"),
        (lambda grid: grid.moved_to(0, None), "left must be an integer"),
        (lambda grid: grid.rotated("1"), "turns must be an integer"),
        (lambda grid: grid.flipped(2), "axis must be 0"),
        (lambda grid: grid.cropped((0, 0, 1)), "four integers"),
        (lambda grid: grid.find([[1]]), "must be a Grid"),
        (lambda grid: grid.find(grid - grid), "is empty"),
        (lambda grid: grid.find(grid, margin=-1), "margin must be at least 0"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(fl.BoardError, match=message):
        call(fl.pattern("glider"))


def test_a_borrowed_pool_keeps_nothing_of_its_last_pattern():
    glider = fl.pattern("glider")
    for last in (
        glider - glider,
        fl.Grid.random((200, 200), seed=1, boundary="expand"),
        glider.shifted(-9, 40),
    ):
        for generations in 1, 2:
            last.stepped(generations)
            later = glider.stepped(4)
            assert (later, later.generation) == (glider.shifted(1, 1), 4)


@pytest.mark.parametrize("backend", ["packed", "uint8"])
def test_a_small_grid_at_rest_takes_a_few_kilobytes(backend):
    glider = fl.pattern("glider", backend=backend)
    glider.stepped(5)
    tracemalloc.start()
    try:
        kept = [glider.copy().step(5) for _ in range(100)]
        assert tracemalloc.get_traced_memory()[0] / len(kept) < 5000
    finally:
        tracemalloc.stop()
