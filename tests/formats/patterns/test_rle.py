import re
import tracemalloc

import pytest

from fastlife._base.errors import FastlifeWarning, LimitError, PatternError, RuleError
from fastlife._cells import Snapshot, Soup, Tiles, bands
from fastlife._formats import load, loads, save, to_rle
from fastlife._formats.common import builder, interpreted, run_decoder, run_encoder, text
from fastlife._rules import LIFE, Rule
from fastlife._rules.model.boundary import DEAD, PLANE
from tests.formats.helpers import GLIDER, GLIDER_RLE, array, cells_of, everything, snapshot_of
from tests.strategies import random_board


@pytest.fixture(params=["interpreted", "compiled"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(interpreted, "BUDGET", 10**18 if request.param == "interpreted" else -1)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    "rle",
    [
        "bo$2bo$3o!",
        "Bo$2bo$3o!",
        ".A$2.A$3A!",
        "x=0,y=0,rule=23/3\nbo$2bo$3o!",
        "x = 1000000000, y = 1000000000\nbo$2bo$3o!",
        "x = 3 y = 3 bo$2bo$3o!",
        "x = 3, y = 3,\nrule = B3/S23\nbo$2bo$3o!",
        "x = 3, y = 3, rule = B3/S23 bo$ 2 bo$3o!",
        "x = 3, y = 3, rule = Conway's Life\nbo$2bo$3o!",
        "X = 3, Y = 3, RULE = B3/S23\nBO$2BO$3O!",
        "x = 3, y = 3, rule = R1, C0, M0, S2..3, B3..3, NM\nbo$2bo$3o!",
        "#C fastlife: no record\nbo$2bo$3o!",
        "x = 3, y = 3\nbx$2by$3z!",
        "x = 3, y = 3\nbo$2bo$3o2!",
        "x = 3, y = 3\nbo$2\nbo$\n#C a remark: 3o!\n03o!\nFound in 1969: 3o$ok",
        "x = 3, y = 3\nbo$2bo$3o",
        "x = 3, y = 3, rule = LifeHistory\nBA$.DC$3E!",
        "x = 3, y = 3, rule = B3/S23Super\nXpA$.HG$3A!",
    ],
)
def test_spellings_of_the_glider(rle):
    snapshot = loads(rle)
    assert (array(snapshot).tolist(), snapshot.rule) == (GLIDER, LIFE)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("rle", "error", "message"),
    [
        ("#N\nx = 3, y = 3, rule = B3/S239\n3o!", RuleError, "line 2: rule 'B3/S239'"),
        ("x = 3, y = 3, rule = NoSuchRule\n3A!", RuleError, "line 1: unknown rule 'NoSuchRule'"),
        ("x = 3, y = 3, rule = B3/S23:T0,7\n3o!", RuleError, "line 1: in the grid 'T0,7'"),
        ("x = 3, y = 3\nbo$2", PatternError, "line 2: the file was cut short"),
        ("x = 3, y = 3\nbo$\n2bo$\n\n", PatternError, "line 3: the file was cut short: it ends after 2 of 3"),
        ("x = 3, y = 3\n", PatternError, "line 1: the file was cut short"),
        ("bo$2bo$3", PatternError, "line 1: the file was cut short"),
        ("x = 3, y = 3\nbo$\n2bc$3o!", PatternError, "line 3: unexpected 'c'"),
        ("x = 3, y = 3\nbo$2é!", PatternError, "line 2: unexpected 'é'"),
        ("x = 3, y = 1, rule = Conway--\n3o!", RuleError, "line 1: unknown rule 'Conway--'"),
        ("3D version=1 size=9\nx=2 y=1 z=1\n2o!", PatternError, "line 1: this is a three-dimensional"),
        ("x = 3, y = 3\n0o!", PatternError, "line 2: 'o' has a count of 0"),
        ("x = 3, y = 3\n.AB!", PatternError, "line 2: a cell is in state 2, but the rule has 2"),
        ("x = 3, y = 3, rule = /2/256\nyP!", PatternError, "line 2: a cell is in state 256"),
        ("x = 3, y = 3, rule = /2/256\npAp$!", PatternError, "line 2: a state's prefix is followed by '$'"),
        ("#CXRLE Pos=1\n3o!", PatternError, "line 1: the position"),
        ("#CXRLE Gen=-1\n3o!", PatternError, "line 1: the generation"),
        ("#C fastlife: {\n3o!", PatternError, "the record of the run is damaged"),
        (f"#CXRLE Gen={'9' * 20000}\n3o!", LimitError, "line 1: a generation has at most"),
        (f"#CXRLE Pos={2**62},0\n3o!", LimitError, "line 1: coordinates"),
        (f"#CXRLE Pos={2**62 - 2},0\n3o!", LimitError, "line 2: a run goes past the edge"),
        (f"{2**62}$o!", LimitError, "line 1: a run goes past the edge"),
        (f"{2**64 + 3}o!", LimitError, "line 1: a run goes past the edge"),
        ("1000000000000o!", LimitError, "line 1: the pattern is too large"),
        ("100000000o32$\n" * 10 + "!", LimitError, "line 6: the pattern is too large"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_faults_are_named_with_their_line(rle, error, message):
    with pytest.raises(error, match="^the text: " + re.escape(message)):
        loads(rle)


def test_the_size_limit_counts_scattered_cells_too(monkeypatch):
    monkeypatch.setattr(builder, "MAX_TILES", 10)
    monkeypatch.setattr(builder, "BATCH_WORDS", 4)
    with pytest.raises(LimitError, match="too large"):
        loads("o99b" * 20 + "!")


@pytest.mark.parametrize(
    ("rle", "warning"),
    [
        (
            "bo$2bo$3o!\n#C [[ ZOOM 4 PASTE 2o$2o! 10 10 ]]",
            "a LifeViewer script in the file adds other cells",
        ),
        ("#N Glider\n#CXRLE Gen=4\n" + GLIDER_RLE, "line 2 was ignored"),
    ],
)
def test_doubtful_files_load_with_a_warning(rle, warning):
    with pytest.warns(FastlifeWarning, match=warning):
        assert array(loads(rle)).tolist() == GLIDER


@pytest.mark.usefixtures("either_way")
@pytest.mark.filterwarnings("ignore:Golly will misread")
def test_opposite_corners_of_the_plane_come_back():
    corners = [-(2**62), 2**62 - 1]
    snapshot = Snapshot(Tiles.from_coordinates(corners, corners), LIFE, PLANE)
    assert loads(to_rle(snapshot)).cells == snapshot.cells


@pytest.mark.usefixtures("either_way")
def test_position_generation_states_and_notes():
    snapshot = loads(
        b"#CXRLE Pos=-33,5 Gen=100000000000000000000\n#N Caf\xc3\xa9\n#O Zo\xeb\n#C one\n#C\n#c  two\n"
        b"#R 1 1\nx = 0, y = 0, rule = /2/256\n.AX2$pAyO!"
    )
    assert cells_of(snapshot) == {(5, -32): 1, (5, -31): 24, (7, -33): 25, (7, -32): 255}
    assert snapshot.generation == 10**20
    assert snapshot.metadata == {"name": "Café", "author": "Zo\ufffd", "comments": ["one", "", " two"]}


@pytest.mark.parametrize(
    ("rle", "argument", "rule"),
    [
        ("#r 23/36\n3o!", None, "HighLife"),
        ("#r 23/36\nx = 3, y = 1, rule = B2/S\n3o!", None, "Seeds"),
        ("#rules are fun\n3o!", None, "Life"),
        ("x = 3, y = 1, rule = Day & Night 3o!", None, "B3678/S34678"),
        ("x = 3, y = 1, rule = R5,C0,M1,S34..58,B34..45,NM:T40,40 3o!", None, "Bosco"),
        ("x = 3, y = 1, rule = B2/S\n3o!", "/2/3", "/2/3"),
        ("x = 3, y = 1, rule = MyTable\n3A!", "Life", "Life"),
    ],
)
def test_where_the_rule_comes_from(rle, argument, rule):
    snapshot = loads(rle, rule=argument)
    assert (snapshot.rule, array(snapshot).sum()) == (Rule(rule), 3)
    assert snapshot.cells.layers == snapshot.rule._transition.layers


def test_states_are_not_lost_to_a_smaller_rule():
    with pytest.raises(PatternError, match="state 2, but the rule has 2 states"):
        loads("x = 2, y = 1, rule = /2/3\nB!", rule="Life")


@pytest.mark.usefixtures("either_way")
@pytest.mark.filterwarnings("ignore:Golly will misread")
def test_the_text_that_is_written():
    assert to_rle(loads("bo$2bo$3o!")) == GLIDER_RLE
    assert to_rle(loads("x = 0, y = 0\n!")) == "x = 0, y = 0, rule = B3/S23\n!\n"
    far = f"#CXRLE Pos={-(2**62)},{-(2**62)}\nx = {2**63 - 8}, y = {2**63 - 8}, rule = /2/256\n"
    far += f"5000yO{2**63 - 9}${2**63 - 9}.B!\n"
    assert to_rle(loads(far)) == far
    assert to_rle(snapshot_of(GLIDER, "HighLife", ("wrap", "mirror"), 7, {"name": "G", "seed": 1})) == (
        "#CXRLE Pos=-1,-1 Gen=7\n#N G\n"
        '#C fastlife: {"boundary": ["wrap", "mirror"], "metadata": {"seed": 1}}\n'
        "x = 3, y = 3, rule = B36/S23:P3,3\nbo$2bo$3o!\n"
    )


def test_a_suffix_edited_by_hand_wins_over_the_comment():
    edited = to_rle(snapshot_of(GLIDER, boundary="reflect")).replace(":P", ":T")
    assert loads(edited).boundary.public == "wrap"


def test_long_and_hostile_notes_stay_comments():
    metadata = {"name": "a\nx = 1, y = 1\no!", "comments": ["é " * 20000, "fastlife: {", "\x1b[2J"]}
    rle = to_rle(snapshot_of(GLIDER, metadata=metadata))
    assert all(line.isprintable() and len(line.encode()) < 20000 for line in rle.splitlines())
    assert everything(loads(rle)) == everything(snapshot_of(GLIDER, metadata=metadata))


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("rule", ["Life", "/2/200"])
def test_any_cut_into_chunks_and_batches_gives_the_same_cells(monkeypatch, rule):
    board = random_board((40, 1200), Rule(rule).states, density=0.02)
    board[[3, 4, 39], 7:1100] = 1
    snapshot = snapshot_of(board, rule, "expand", at=(-5, -45))
    rle = to_rle(snapshot)
    assert max(map(len, rle.splitlines())) <= 70
    for module, name, size in [
        (text, "HEAD_LENGTH", 100),
        (text, "CHUNK_LENGTH", 7),
        (builder, "BATCH_WORDS", 5),
        (run_decoder, "BATCH_WORDS", 100),
        (run_encoder, "BATCH_WORDS", 3),
    ]:
        monkeypatch.setattr(module, name, size)
    assert to_rle(snapshot) == rle
    assert everything(loads(rle)) == everything(snapshot)


@pytest.mark.slow
def test_a_large_soup_needs_less_than_a_byte_per_cell(tmp_path):
    side, path = 8192, tmp_path / "soup.rle"
    soup = Soup((side, side), 0.5, 1)
    loads(to_rle(Snapshot(Soup((999, 999), 0.5, 1), LIFE, DEAD)))  # The compiler's memory is not the point.
    tracemalloc.start()
    try:
        save(Snapshot(soup, LIFE, DEAD), path)
        loaded = load(path).cells
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < side * side
    assert all(loaded.read(band) == soup.read(band) for band in bands(soup.shape))
