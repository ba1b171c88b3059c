"""Finding a pattern's rule table, and carrying it in files."""

import io
import json
import pickle
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

import fastlife as fl
from fastlife._cli import main
from fastlife._formats.common import text as text_module
from tests import golly
from tests.strategies import random_board, random_table

FIXTURES = Path(__file__).parent / "fixtures"
PATTERN = "x = 1, y = 1, rule = Mine\nA!\n"


def table(result, name="Mine"):
    """A rule file under which a lone cell in state 1 becomes `result`."""
    return f"@RULE {name}\n@TABLE\nn_states:9\nneighborhood:oneDimensional\nsymmetries:none\n1,0,0,{result}\n"


def result_of(source, **options):
    return (fl.loads if isinstance(source, str) else fl.load)(source, backend="reference", **options).step()[
        0, 0
    ]


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def test_the_nearest_table_of_a_name_wins(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTLIFE_RULES", str(write(tmp_path / "listed" / "Mine.table", table(2)).parent))
    pattern = write(tmp_path / "a.rle", PATTERN)
    assert result_of(pattern) == 2
    write(tmp_path / "Mine.rule", table(3))
    assert result_of(pattern) == result_of(zipped(tmp_path / "a.zip", {"a.rle": PATTERN})) == 3
    assert (
        result_of(zipped(tmp_path / "b.zip", {"a.txt": PATTERN, "r/Mine.rule": table(4), "README.txt": ""}))
        == 4
    )
    assert result_of(write(pattern, PATTERN + table(5))) == 5
    assert result_of(pattern, rule="Mine") == 2


def test_an_edited_rule_file_is_read_again(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTLIFE_RULES", str(tmp_path))
    for result in 2, 3:
        write(tmp_path / "Mine.rule", table(result))
        assert fl.step([[1]], rule="Mine")[0, 0] == fl.Grid([[1]], rule="Mine").step()[0, 0] == result


def test_a_patterns_own_table_comes_before_a_common_name(monkeypatch):
    pattern = "x = 1, y = 1, rule = Seeds\nH!\n" + table(1, "Other") + table(2, "Seeds")
    assert fl.loads(pattern).rule.states == 9
    monkeypatch.setattr(text_module, "HEAD_LENGTH", 20)
    monkeypatch.setattr(text_module, "CHUNK_LENGTH", 30)
    assert result_of("#C first\n" + PATTERN.replace("A!", "A" + "$\n" * 40 + "!") + table(7)) == 7


@pytest.mark.parametrize("name", ["Life", "b3s23", "LifeHistory"])
@pytest.mark.parametrize("extension", ["rle", "mc"])
def test_a_carried_table_may_have_the_name_of_a_rule_with_fewer_states(tmp_path, name, extension):
    (tmp_path / "own.rule").write_text(table(8, name), encoding="utf-8")
    grid = fl.Grid(
        [[1, 0, 8]], rule=fl.Rule.load(tmp_path / "own.rule"), boundary="expand", backend="reference"
    )
    grid.save(tmp_path / f"saved.{extension}")
    assert fl.load(tmp_path / f"saved.{extension}", backend="reference") == grid


def test_a_fault_in_a_carried_table_has_its_line_in_the_pattern():
    with pytest.raises(fl.RuleError, match="its rule table: line 9: a state must be"):
        fl.loads(PATTERN + "\n" + table(9))


@pytest.mark.parametrize("name", ["../Mine", "inner/../../Mine", "..\\Mine", "{folder}/Mine"])
def test_a_name_is_never_a_path(tmp_path, monkeypatch, name):
    write(tmp_path / "Mine.rule", table(2))
    pattern = write(tmp_path / "rules" / "a.rle", PATTERN.replace("Mine", name.format(folder=tmp_path)))
    monkeypatch.setenv("FASTLIFE_RULES", str(pattern.parent))
    (pattern.parent / "inner").mkdir()
    with pytest.raises(fl.RuleError):
        fl.load(pattern)


def test_an_unknown_rule_lists_the_places_that_were_tried(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTLIFE_RULES", "listed")
    with pytest.raises(fl.RuleError, match="line 1: unknown rule 'Mine'") as caught:
        fl.load(zipped(tmp_path / "a.zip", {"a.rle": PATTERN}))
    assert f"the archive, {tmp_path}, listed, the built-in rules" in str(caught.value)


@pytest.mark.parametrize("name", ["a.rle", "a.rle.gz", "a.mc", "a.npz", "a.cells", "a.lif"])
@pytest.mark.parametrize("boundary", ["expand", "mirror"])
def test_a_saved_grid_carries_its_table(tmp_path, name, boundary):
    rule = random_table(5, 2 if name.endswith((".cells", ".lif")) else 30, "vonNeumann", "none")
    grid = fl.Grid(random_board((6, 7), rule.states), rule=rule, boundary=boundary, backend="reference")
    grid.save(tmp_path / name)
    for twin in fl.load(tmp_path / name), pickle.loads(pickle.dumps(grid)):
        assert (twin, str(twin.rule)) == (grid, "Random5")


@pytest.mark.parametrize(
    ("rule", "is_carried"),
    [("WireWorld", False), ("LifeHistory", False), ("B36/S23History", False), ("LangtonsAnt", True)],
)
def test_only_tables_that_golly_lacks_are_carried(tmp_path, rule, is_carried):
    grid = fl.Grid([[1, 2, 3]], rule=rule, boundary="expand")
    grid.save(tmp_path / "a.mc")
    assert ("@RULE" in grid.to_rle()) == is_carried
    assert fl.loads(grid.to_rle()) == fl.load(tmp_path / "a.mc") == grid


def test_stored_tables_of_version_3_open():
    """The fixtures hold `table(2)` with a colour, and are never written again."""
    grid, rule = pickle.loads((FIXTURES / "version-3-table.pickle").read_bytes())
    assert fl.load(FIXTURES / "version-3-table.npz") == grid
    assert (str(rule), rule._table.colors, rule) == ("Mine", {2: (1, 2, 3)}, grid.rule)
    assert fl.reference.step(grid).tolist() == [[2, 0, 8]]


def test_history_files_keep_their_states_only_for_walls_or_on_request():
    plain, walled = (f"x = 3, y = 1, rule = LifeHistory\nAB{last}!" for last in "CF")
    found = [
        fl.loads(plain),
        fl.loads(plain, rule="LifeHistory"),
        fl.loads(walled),
        fl.loads(walled, rule="Life"),
    ]
    assert [str(grid.rule) for grid in found] == ["B3/S23", "LifeHistory", "LifeHistory", "B3/S23"]
    assert [grid[0:1, 0:3].tolist() for grid in found] == [[[1, 0, 1]], [[1, 2, 3]], [[1, 2, 6]], [[1, 0, 0]]]


def test_a_super_file_with_walls_needs_a_rule():
    walled = "x = 3, y = 1, rule = LifeSuper\nAGF!"
    with pytest.raises(fl.RuleError, match=r"walls.*pass 'B3/S23'"):
        fl.loads(walled)
    assert fl.loads(walled, rule="Life").population == fl.loads(walled.replace("F", "B")).population == 2


def test_pictures_take_the_colours_of_the_rule_or_of_its_family(tmp_path):
    write(tmp_path / "Mine-1.rule", table(2, "Mine-1"))
    write(tmp_path / "Mine-shared.rule", "@RULE Mine-shared\n@COLORS\n0 9 9 9\n2 10 20 30")
    grid = fl.load(write(tmp_path / "a.rle", "x = 2, y = 1, rule = Mine-1\n.B!"))
    for each in grid, fl.loads(grid.to_rle()):
        picture = each.to_image(window=(0, 0, 1, 2), size=2)
        assert [picture.getpixel((x, 0)) for x in (0, 1)] == [(9, 9, 9), (10, 20, 30)]


def test_a_command_takes_a_rule_file_and_does_not_resume_under_another(tmp_path, capsys, monkeypatch):
    rule = write(tmp_path / "a.rule", table(2))
    line = ["run", "-", "-r", str(rule), "--to", "1", "--json", "--checkpoint", str(tmp_path / "a.npz")]
    monkeypatch.setattr("sys.stdin", io.StringIO("o!"))
    assert main(line) == 0
    assert json.loads(capsys.readouterr().out)["rule"] == "Mine"
    write(rule, table(3))
    monkeypatch.setattr("sys.stdin", io.StringIO("o!"))
    assert main(line) == 2
    assert "whose rule table is" in capsys.readouterr().err


@golly.needs_bgolly
@pytest.mark.slow
@pytest.mark.parametrize("backend", ["auto", "hashlife"])
@pytest.mark.parametrize(
    "name", ["Loops/Langtons-Loops.rle", "Self-Rep/Codd/coders-demo.rle", "Turmites/LangtonsAnt_LLRR.rle"]
)
def test_gollys_own_patterns_step_as_in_golly(name, backend):
    home = Path(shutil.which("bgolly")).parent.parent / "share/golly"
    path = home / "Patterns" / name
    command = ["bgolly", "-a", "RuleLoader", "-s", f"{home}/Rules/", "-i", "1", "-m", "300", path]
    printed = subprocess.check_output(command, text=True)
    expected = [int(count.replace(",", "")) for count in re.findall(r"^[\d,]+: ([\d,]+)$", printed, re.M)]
    assert fl.populations(fl.load(path, backend=backend), 300).tolist() == expected
