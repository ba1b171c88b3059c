"""Reading rule files, and the diagrams that come from them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._rules.circuits import Cell, rule_circuit
from fastlife._rules.circuits.circuit import apply_table
from fastlife._rules.tables import diagrams, files
from fastlife.reference._arrays import step_interior
from tests import golly
from tests.strategies import random_table, random_table_text

SQUARE = "none", "permute", "rotate4", "rotate4reflect", "reflect_horizontal"
SYMMETRIES = [
    (neighborhood, symmetry)
    for neighborhood, symmetries in {
        "vonNeumann": SQUARE,
        "Moore": (*SQUARE, "rotate8", "rotate8reflect"),
        "hexagonal": ("none", "permute", "rotate2", "rotate3", "rotate6", "rotate6reflect"),
        "oneDimensional": ("none", "permute", "reflect"),
    }.items()
    for symmetry in symmetries
]
HEAD = "@RULE T\n@TABLE\nn_states:3\nneighborhood:vonNeumann\nsymmetries:rotate4\n"
TREE = "@TREE\nnum_states=2\nnum_neighbors=4\nnum_nodes=5\n1 0 0\n2 0 0\n3 1 1\n4 2 2\n"


def rule_of(text):
    return fl.Rule._of(files.parse(text, "T.rule"))


def soup(states, side=16):
    return np.random.default_rng(states).integers(0, states, (side, side), np.uint8)


@pytest.mark.parametrize(("neighborhood", "symmetries"), SYMMETRIES)
def test_the_diagram_gives_what_the_lines_do(neighborhood, symmetries):
    table, board = random_table(1, 4, neighborhood, symmetries, lines=6)._table, soup(4)
    expected = step_interior(board, table)
    assert_array_equal(table.diagram.step_interior(board), expected)
    assert (expected != board[1:-1, 1:-1]).any()


@golly.needs_bgolly
@pytest.mark.slow
@pytest.mark.parametrize("states", [2, 3, 5])
@pytest.mark.parametrize(("neighborhood", "symmetries"), SYMMETRIES)
def test_random_tables_agree_with_golly(neighborhood, symmetries, states):
    # Golly lists every permutation of a line, so it takes long over eight different neighbours.
    lines = 2 if (neighborhood, symmetries) == ("Moore", "permute") else 8
    text, board = random_table_text(states, states, neighborhood, symmetries, lines), soup(states)
    grid = fl.Grid(board, rule=rule_of(text), boundary="expand", backend="uint8").step(3)
    expected = golly.run_table(golly.cells_of(board), f"Random{states}", text, 3)
    assert golly.cells_of(grid[-3:19, -3:19], -3, -3) == expected


@pytest.mark.parametrize("fan_in", [2, 3])
@pytest.mark.parametrize(
    "rule", ["LifeHistory", "LangtonsAnt", random_table(2, 11, "hexagonal", "none", 5)], ids=str
)
def test_the_circuit_gives_what_the_diagram_does(rule, fan_in):
    table = fl.Rule(rule)._table
    board, circuit = soup(table.states, 60), rule_circuit(table, fan_in)
    values = []
    for node in circuit.nodes:
        if isinstance(node, Cell):
            values.append(np.roll(board, (-node.row, -node.column), (0, 1)).astype(int) >> node.layer & 1)
        else:
            assert len(node.inputs) <= fan_in
            values.append(apply_table(node.table, [values[source] for source in node.inputs], 1) & 1)
    stepped = sum(values[signal] << layer for layer, signal in enumerate(circuit.outputs))
    assert_array_equal(stepped[1:-1, 1:-1], table.diagram.step_interior(board))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("var a={1,2}\nvar b={0,1,2}\n0,a,b,0,0,a\n0,a,0,b,0,a", 1),
        ("var a={2,1}\nvar b={0,1,2}\n0,a,b,0,0,a\n0,a,0,b,0,a", 2),
        # The name that sorts first varies fastest, so b is still 1 when a reaches 2.
        ("var a={1,2}\nvar b={1,2}\nvar c={0}\n0,a,0,b,0,a", 1),
        ("010202 # commas may be left out\n010201", 2),
        ("0, 1,0\t2 0,2nd,surplus", 2),
        ("var 1={0}\nvar one={2}\n0,01,1,one,1,one", 2),
        ("0,1,0,0,0,1", 0),
    ],
)
def test_lines_are_read_as_golly_reads_them(lines, expected):
    table, board = rule_of(HEAD + lines)._table, np.array([[0, 1, 0], [0, 0, 0], [0, 2, 0]], np.uint8)
    assert table.diagram.step_interior(board) == step_interior(board, table) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "\n0,1,0,0,1", "line 7: a transition needs 6 entries"),
        (HEAD + "0,1,0,0,0,3", "line 6: a state must be a number from 0 to 2, not '3'"),
        (HEAD + "0,-1,0,0,0,1", "line 6: a state must be"),
        (HEAD + "0,x,0,0,0,1", "line 6: 'x' is neither a state nor a variable"),
        (HEAD + "var a={0,1}\n0,1,0,0,0,a", "line 7: the new state 'a' is a variable that no input has"),
        (HEAD + "var a={0-2}", "line 6: a table has no ranges such as '0-2'"),
        (HEAD + "0,1..2,0,0,0,1", "line 6: a table has no ranges"),
        (HEAD + "var a={}", "line 6: a variable needs"),
        (HEAD + "010001\nn_states:2", "line 7: n_states cannot change"),
        (HEAD.replace(":3", ":257"), "line 3: n_states must be a number from 2 to 256"),
        (HEAD.replace("vonN", "vonn"), "line 4: unknown neighborhood"),
        (HEAD.replace("rotate4", "rotate8"), "line 5: the vonNeumann neighborhood has no symmetries"),
        ("@TABLE\nn_states:2\n010001", "line 3: the table must give 'neighborhood:'"),
        (TREE, "line 8: the tree has 4 nodes, and num_nodes is 5"),
        (TREE + "5 3 4", "line 9: child 4 is not an earlier node of depth 4"),
        (TREE + "5 3", "line 9: a node needs its depth and 2 children"),
        (TREE + "1 0 2", "line 9: a state must be a number from 0 to 1"),
        (TREE + "1 0 1", "line 9: the last node is the root"),
        (TREE.replace("=4", "=6"), "line 3: num_neighbors must be 4 or 8"),
        ("x = 1, y = 1\no!", "there is no @TABLE or @TREE"),
    ],
)
def test_a_malformed_file_is_named_with_its_line_and_cause(tmp_path, text, message):
    (path := tmp_path / "Bad.rule").write_text(text, encoding="utf-8")
    with pytest.raises(fl.RuleError) as caught:
        fl.Rule.load(path)
    assert str(caught.value).startswith(f"{path}: {message}")


def test_a_file_may_have_a_mark_other_line_ends_and_other_sections(tmp_path):
    text = (
        HEAD.replace("@TABLE", "Caf\xe9\n@NAMES\n0 dead\n@TABLE").replace("n_states:", "N_States : ")
        + "010001"
    )
    (tmp_path / "a.rule").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode("latin-1"))
    (tmp_path / "Bare.table").write_text(HEAD.partition("@TABLE")[2] + "010001", encoding="utf-8")
    (tmp_path / "Dying.tree").write_text(TREE[6:] + "5 3 3", encoding="utf-8")
    rules = [fl.Rule.load(tmp_path / name) for name in ("a.rule", "Bare.table", "Dying.tree")]
    assert list(map(str, rules)) == ["T", "Bare", "Dying"]
    assert rules == [rule_of(HEAD + "010001"), rule_of(HEAD + "010001"), fl.Rule("B/S")]


def test_tables_past_the_limits_are_refused(monkeypatch):
    variables = "".join(f"var {name}={{{','.join(map(str, range(256)))}}}\n" for name in "abc")
    with pytest.raises(fl.LimitError, match=r"T\.rule: .* has 67,108,864 lines"):
        rule_of(HEAD.replace(":3", ":256") + variables + "a,a,b,b,c,c")
    monkeypatch.setattr(diagrams, "MOST_CHILDREN", 100)
    with pytest.raises(fl.LimitError, match="decision diagram would pass 100 entries"):
        random_table(99, 5, "Moore", "rotate8")
    monkeypatch.setattr(files, "MOST_BYTES", 10)
    with pytest.raises(fl.LimitError, match="at most 10 bytes"):
        rule_of(HEAD)


def test_colours_are_single_or_a_gradient():
    text = HEAD.replace(":3", ":4") + "@COLORS\n0 0 0 100 50 0\n0 1 2 3 dark\n3 9 9 999\n7 1 1 1\nnonsense"
    assert rule_of(text)._table.colors == {0: (1, 2, 3), 1: (0, 0, 0), 2: (50, 25, 0), 3: (9, 9, 255)}


def test_equal_behaviour_is_an_equal_rule_that_keeps_its_name():
    rotated = rule_of(HEAD + "010002")
    listed = rule_of(HEAD.replace("rotate4", "none").replace("E T", "E U") + "010002\n001002\n000102\n000012")
    assert (rotated, hash(rotated)) == (listed, hash(listed))
    assert rotated != rule_of(HEAD + "010001")
    assert [str(fl.Grid([[1]], rule=rule).rule) for rule in (rotated, listed)] == ["T", "U"]
    assert str(pickle.loads(pickle.dumps(listed))) == "U"
    assert (listed.states, listed.radius) == (3, 1)
    for name in "birth", "survival", "neighborhood":
        with pytest.raises(fl.RuleError, match="U is a rule table"):
            getattr(listed, name)
