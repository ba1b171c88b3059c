"""The ways in which a pattern reaches users, and things that only look like one."""

import bz2
import codecs
import gzip
import io
import re
import tarfile
import tempfile
import zipfile

import pytest

from fastlife._base.errors import BoardError, FastlifeWarning, LimitError, PatternError, RuleError
from fastlife._formats import load, load_with_format, loads
from fastlife._formats.common import text
from fastlife._rules import LIFE
from tests.formats.helpers import GLIDER, GLIDER_RLE, array

SAMPLES = {
    "RLE": "#N Glider\n" + GLIDER_RLE,
    "plaintext": "!Name: Glider\n.O\n..O\nOOO\n",
    "Life 1.05": "#Life 1.05\n#N\n#P -1 -1\n.*\n..*\n***\n",
    "Life 1.06": "#Life 1.06\n0 -1\n1 0\n-1 1\n0 1\n1 1\n",
    "macrocell": "[M2] (golly 3.3)\n#R B3/S23\n.*$..*$***$\n4 0 0 0 1\n",
    "MCell": "#MCell 4.20\n#GAME Life\n#RULE 23/3\n#L .A$..A$3A\n",
    "apgcode": "xq4_456\n",
    "table": "0,1,0\n0,0,1\n1,1,1\n",
    "coordinates": "x,y\n0,-1\n1,0\n-1,1\n0,1\n1,1\n",
    "JSON": "[\n  [0, 1, 0],\n  [0, 0, 1],\n  [1, 1, 1]\n]\n",
}


def each_line(prefix, sample):
    return "".join(prefix + line for line in sample.splitlines(keepends=True))


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for extension, content in members.items():
            archive.writestr(f"pattern.{extension}", content)
    return file.getvalue()


JOURNEYS = {
    "unchanged": lambda s: s,
    "crlf": lambda s: s.replace("\n", "\r\n"),
    "cr": lambda s: s.replace("\n", "\r"),
    "no final line end": str.rstrip,
    "dos": lambda s: s + "\x1a",
    "bom": lambda s: s.encode("utf-8-sig"),
    "utf-16": lambda s: s.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda s: codecs.BOM_UTF16_BE + s.encode("utf-16-be"),
    "utf-16 unmarked": lambda s: s.encode("utf-16-le"),
    "utf-32": lambda s: s.encode("utf-32"),
    "windows-1252": lambda s: s.replace(" ", "\xa0").encode("cp1252"),
    "gzip": lambda s: gzip.compress(s.encode(), mtime=0),
    "gzip twice": lambda s: gzip.compress(gzip.compress(s.encode(), mtime=0)),
    "zip": lambda s: zipped(rle=s, lua="-- a script"),
    "indented": lambda s: "\n" + each_line("    ", s) + "\n\n",
    "trailing blanks": lambda s: s.replace("\n", "  \n"),
    "web typography": lambda s: "\u200b" + s.replace(" ", "\xa0").replace("-", "\u2212"),
    "e-mail": lambda s: each_line("> > ", s),
    "chat": lambda s: f"Try `this`, it goes at `1` cell:\n```rle\n{s}```\nNice, isn't it?",
    "forum": lambda s: "Code: Select all\n\n" + s,
    "forum, run together": lambda s: "Code: Select all" + s,
    "bbcode": lambda s: f"[quote=Ann]Look![/quote]\n[code]{s}[/code] Thanks",
    "wiki": lambda s: f"== Glider ==\n<pre>\n{s}</pre>\n[[Category:Ships]]",
    "html": lambda s: "<html><code>" + s.replace("\n", "<br>").replace(" ", "&nbsp;") + "</code></html>",
}


@pytest.mark.parametrize("journey", JOURNEYS)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_text_format_survives_every_journey(name, journey):
    data = JOURNEYS[journey](SAMPLES[name])
    snapshot, detected = load_with_format(io.BytesIO(data if isinstance(data, bytes) else data.encode()))
    assert detected.partition(" (")[0] == name
    assert (array(snapshot).tolist(), snapshot.rule) == (GLIDER, LIFE)


@pytest.mark.parametrize(
    "paste",
    [
        "I found this at x = 5, y = 7 in a soup.\nWow!\n\n" + GLIDER_RLE + "\nIs it known?",
        "Here: x = 3, y = 3, rule = B3/S23 bo$2bo$3o! Is it known?",
        "It is `bo$2bo$3o!` of course",
        "#N Glider #C A ship. x = 3, y = 3, rule = B3/S23 bo$2bo$3o!",
        "```bo\n$2bo$3o!```",
        "#....\n" + GLIDER_RLE,
        "board = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]",
        "#MCell 4.20\n#L\t.A$..A$\n#L3A",
        zipped(txt=GLIDER_RLE),
        "#P 0 0\n" + GLIDER_RLE,
        "#Life is fun\n" + GLIDER_RLE,
        "https://catagolue.hatsya.com/object/xq4_456/b3s23",
    ],
)
def test_a_pattern_is_found_in_a_message(paste):
    assert array(loads(paste)).tolist() == GLIDER


@pytest.mark.parametrize(
    "preamble",
    [
        "```\n#CXRLE Gen=7\n#r B36/S23\n#C see `this` one\n",
        "Hello!\n#CXRLE Gen=7\n#r B36/S23\n#C a comment that\nwas wrapped\n",
        "#CXRLE Gen=7\n#R 23/36\n",
        "#CXRLE Gen=7\nrule = B36/S23\n",
        "#CXRLE Gen=7\nrule = B36/S23, ",
    ],
)
def test_a_rule_and_generation_apart_from_the_header_are_kept(preamble):
    snapshot = loads(preamble + "x = 3, y = 3\nbo$2bo$3o!")
    assert (array(snapshot).tolist(), str(snapshot.rule), snapshot.generation) == (GLIDER, "B36/S23", 7)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-be", "utf-32-le", "cp1252"])
def test_every_encoding_gives_the_same_cells_and_rule(encoding):
    source = "#CXRLE\xa0Gen=7\n#N Café\nx\xa0=\xa03, y = 3,\xa0rule\xa0=\xa0B36/S23\nbo$2bo$3o!"
    snapshot = loads(source.encode(encoding))
    assert (array(snapshot).tolist(), str(snapshot.rule), snapshot.generation) == (GLIDER, "B36/S23", 7)
    assert snapshot.metadata["name"] == ("Caf\ufffd" if encoding == "cp1252" else "Café")


@pytest.mark.parametrize("data", ["[M2] (golly 3.3)\n#R B3/S23\n", "#MCell 4.20\n#GAME Life\n", "x,y\n"])
def test_a_file_that_ends_after_its_header_gives_a_warning(data):
    with pytest.warns(FastlifeWarning, match="ends before any cells"):
        assert loads(data).cells.population() == 0


def test_a_second_pattern_after_the_end_of_an_rle_file_is_a_comment():
    with pytest.warns(FastlifeWarning, match="only the first pattern"):
        assert array(loads(GLIDER_RLE + "x = 3, y = 1\n3o!")).tolist() == GLIDER


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n", "the file is empty"),
        (b"#C only a comment\n", "comments but no cells"),
        (b"<!DOCTYPE html>\n<html><body>404 Not Found</body></html>", "line 1: this is a web page"),
        (b"\n\nNot found \x1b[2J", r"line 3: 'Not found \x1b[2J' does not start a pattern"),
        (b".Oq\n..O\nOOO", "line 1: '.Oq' does not start"),
        (b"oXo\nooX\nX*X", "line 3: '*' is used among other marks"),
        (b"  1\tx = 3, y = 3\n  2\tbo$2bo$3o!", "line 1: the lines are numbered"),
        (tarfile.TarInfo("a.rle").tobuf() + GLIDER_RLE.encode(), "this is a tar archive"),
        (b"Title\n.Oq\n..O\nOOO", "line 2: '.Oq' does not start"),
        (b"local g = golly()\nship = [[\n" + GLIDER_RLE.encode(), "Golly script"),
        (b"\x7fELF" + bytes(range(256)), "binary file"),
        (b"\xff\xd8\xff\xe0", "PNG or PBM"),
        (bz2.compress(b"3o!"), "only gzip and zip"),
        (zipped(rle="3o!", cells="OO"), "holds 2 pattern files"),
        (zipped(rle="3o!")[:-9], "damaged or was cut short"),
        (gzip.compress(GLIDER_RLE.encode(), mtime=0)[:-9], "cut short"),
        (gzip.compress(GLIDER_RLE.encode(), mtime=0)[:-8] + bytes(8), "compressed data is damaged"),
    ],
)
def test_other_files_are_refused_by_name(tmp_path, data, message):
    path = tmp_path / "ship\n.rle"
    path.write_bytes(data)
    with pytest.raises(PatternError, match=rf"ship\\n\.rle: .*{re.escape(message)}"):
        load(path)


def test_limits_on_text(monkeypatch):
    monkeypatch.setattr(text, "HEAD_LENGTH", 50)
    monkeypatch.setattr(text, "CHUNK_LENGTH", 10)
    monkeypatch.setattr(text, "MAX_LINE_LENGTH", 100)
    with pytest.raises(LimitError, match="must start within the first"):
        loads("#C hello\n" * 20 + GLIDER_RLE)
    with pytest.raises(LimitError, match="line 2: a line has at most"):
        loads("O\n" + "O" * 200)
    with pytest.raises(LimitError, match="compressed at most"):
        loads(gzip.compress(gzip.compress(gzip.compress(b"3o!"))))


class Pipe(io.RawIOBase):
    """Cannot seek, and gives one byte at a time."""

    def __init__(self, data):
        self.data = io.BytesIO(data)

    def read(self, size):
        return self.data.read(1)


@pytest.mark.parametrize(
    "make", [lambda: Pipe(gzip.compress(b"bo$2bo$3o!")), lambda: io.StringIO(GLIDER_RLE)]
)
def test_an_open_file_is_read_and_left_open(make):
    file = make()
    assert array(load(file)).tolist() == GLIDER
    assert not file.closed


def test_a_text_file_is_read_from_where_it_stands(tmp_path):
    with tempfile.NamedTemporaryFile("w+", encoding="utf-8", dir=tmp_path) as file:
        file.write("3o!\n" + GLIDER_RLE)
        file.seek(0)
        file.readline()
        assert array(load(file)).tolist() == GLIDER
    with io.TextIOWrapper(
        io.BytesIO(gzip.compress(GLIDER_RLE.encode(), mtime=0)), encoding="utf-8"
    ) as untouched:
        assert array(load(untouched)).tolist() == GLIDER


def test_bad_arguments_are_not_blamed_on_the_file(tmp_path):
    with pytest.raises(RuleError, match=r"^rule 'B9'"):
        loads(GLIDER_RLE, rule="B9")
    with pytest.raises(BoardError, match=r"^shape"):
        loads(GLIDER_RLE, shape=64)
    with pytest.raises(PatternError, match="a path or an open file"):
        load(3)
    with pytest.raises(PatternError, match="str or bytes"):
        loads(None)
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "missing.rle")
