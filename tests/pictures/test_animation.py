import base64
import re

import numpy as np
import pytest
from PIL import Image, ImageSequence

import fastlife as fl
from fastlife import _pictures


def pattern(name, **options):
    return fl.pattern(name, backend="reference", **options)


def read(path):
    """Each frame's pixels, and each frame's milliseconds."""
    with Image.open(path) as gif:
        assert gif.info["loop"] == 0
        frames = [(np.asarray(f.convert("RGB")), f.info["duration"]) for f in ImageSequence.Iterator(gif)]
    return zip(*frames, strict=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.gif"


@pytest.mark.parametrize(
    ("rule", "view"),
    [("Life", {}), ("Life", {"size": 20}), ("345/2/6", {"size": 100, "window": (-3, 5, 20, 30)})],
)
def test_frames_are_the_pictures_of_their_generations(path, rule, view):
    grid = fl.Grid.random((30, 50), seed=1, rule=rule, backend="reference").step(2)
    before = grid.copy()
    grid.animate(10, path, every=3, **view)
    assert (grid, grid.generation) == (before, 2)
    frames, _ = read(path)
    assert len(frames) == 4
    for frame in frames:
        np.testing.assert_array_equal(frame, grid.to_image(**view))
        grid.step(3)


def test_the_view_is_steady_and_holds_the_whole_run(path):
    glider = pattern("glider")
    glider.animate(40, path, every=4, size=15)
    frames, _ = read(path)
    for moved, frame in enumerate(frames):
        np.testing.assert_array_equal(np.argwhere(frame[..., 0] == 0), glider.coordinates() + 1 + moved)


def test_a_pattern_may_die_out(path):
    fl.loads("2o!", backend="reference").animate(2, path, size=4)
    frames, _ = read(path)
    assert [(frame[..., 0] == 0).sum() for frame in frames] == [2, 0, 0]


@pytest.mark.parametrize("fps", [0.01, 1, 15, np.float32(24), 50])
def test_the_frame_rate_is_exact_even_when_nothing_moves(path, fps):
    pattern("block").animate(119, path, fps=fps, size=4)
    _, durations = read(path)
    assert len(durations) == 120
    assert sum(durations) == pytest.approx(120_000 / fps)
    assert min(durations) >= 20


def test_it_plays_inline(path):
    animation = pattern("blinker").step(5).animate(3, str(path), every=2)
    source = re.search(r'<img src="data:image/gif;base64,([^"]+)"', animation._repr_html_())
    assert base64.b64decode(source[1]) == path.read_bytes()
    assert repr(animation) == "<Animation of blinker, B3/S23, generations 5 to 7>"
    assert pattern("blinker").step(5).animate(3, every=2)._repr_html_() == animation._repr_html_()
    assert [name for name in dir(animation) if not name.startswith("_")] == []


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"generations": -1}, fl.BoardError, "generations must be at least 0"),
        ({"generations": 10**30}, fl.LimitError, "at most 10,000 frames"),
        ({"generations": 10_000}, fl.LimitError, "stride.* to 2 or more"),
        ({"generations": 500, "window": (0, 0, 9, 9), "size": 8000}, fl.LimitError, "pixels in all"),
        ({"every": 0}, fl.BoardError, "every must be at least 1"),
        *[({"fps": fps}, fl.BoardError, "fps must be") for fps in (0, 60, float("nan"), "15", True, None)],
        ({"size": 0}, fl.BoardError, "size"),
        ({"window": (0, 0)}, fl.BoardError, "window"),
        ({"path": "run.mp4"}, fl.BoardError, r"ending in \.gif"),
        ({"path": 3}, fl.BoardError, r"ending in \.gif"),
        ({"path": "missing/run.gif"}, FileNotFoundError, "missing"),
    ],
)
def test_bad_arguments_are_refused_before_the_run(arguments, error, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    defaults = {"generations": 5, "path": None, "every": 1, "fps": 15, "window": None, "size": None}
    with pytest.raises(error, match=message):
        _pictures.animate(lambda _: pytest.fail("the run began"), **defaults | arguments)
    assert list(tmp_path.iterdir()) == []


def test_an_interrupt_keeps_the_previous_file(path):
    def interrupted(moments):
        yield fl.Grid([[1]])._run.snapshot()
        raise KeyboardInterrupt

    path.write_bytes(b"previous")
    with pytest.raises(KeyboardInterrupt):
        _pictures.animate(interrupted, 5, path, 1, 15, None, None)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == b"previous"
