"""The examples in the README, the changelog and the manual run, and their links lead somewhere."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from fastlife._cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# Commands that take minutes, need a terminal, or go on from such a command.
NOT_RUN = re.compile(r"--checkpoint|^fastlife (watch|bench)|100000x100000|--count 8 -g 20000")


def pages_with(text):
    return pytest.mark.parametrize(
        "page",
        [page for page in PAGES if re.search(text, page.read_text("utf-8"), re.M)],
        ids=lambda page: page.name,
    )


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    (tmp_path / "docs").mkdir()
    monkeypatch.chdir(tmp_path)


@pages_with("^>>> ")
def test_python_examples(page):
    # A closing fence ends an example's output, as a blank line does.
    text = re.sub(r"^```$", "", page.read_text("utf-8"), flags=re.M)
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed == 0


@pages_with("^fastlife ")
@pytest.mark.slow
def test_commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    for line in "".join(blocks).splitlines():
        if line.startswith("fastlife ") and not NOT_RUN.search(line):
            assert main(shlex.split(line, comments=True)[1:]) == 0, line


@pages_with(r"^\$ fastlife ")
def test_transcripts(page, capsys):
    for command, output in re.findall(
        r"^\$ fastlife (info .*)\n((?:[^`$].*\n)*)", page.read_text("utf-8"), re.M
    ):
        assert main(shlex.split(command)) == 0
        assert capsys.readouterr().out == output


@pages_with(r"\]\(")
def test_links(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert heading in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
