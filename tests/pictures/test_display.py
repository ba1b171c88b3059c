import base64
import io
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import fastlife as fl


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = {}, ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)

    def handle_data(self, data):
        self.text += data


def test_a_small_grid_prints_as_text():
    assert str(fl.Grid([[0, 1, 0], [1, 1, 0]])) == ".O.\nOO."
    assert str(fl.pattern("glider", backend="reference").step(4)) == ".O.\n..O\nOOO"
    assert str(fl.Grid([[0, 1, 2, 9, 10, 255]], rule="/2/256", backend="reference")) == ".O29++"


@pytest.mark.parametrize(("shape", "drawn"), [((64, 80), True), ((65, 1), False), ((1, 81), False)])
def test_a_large_grid_prints_as_a_summary(shape, drawn):
    grid = fl.Grid.random(shape, seed=1)
    assert (str(grid) != repr(grid)) == drawn


def test_an_empty_plane_prints_as_a_summary():
    assert "population 0" in str(fl.Grid([[0]], boundary="expand", backend="reference"))


def test_a_notebook_shows_the_picture_and_its_caption():
    grid = fl.pattern("pulsar", backend="reference").step(3)
    page = Page(grid._repr_html_())
    assert page.text == "pulsar, B3/S23, generation 3, population 48"
    png = base64.b64decode(page.tags["img"]["src"].removeprefix("data:image/png;base64,"))
    np.testing.assert_array_equal(Image.open(io.BytesIO(png)).convert("RGB"), grid.to_image())


def test_a_name_stays_text():
    grid = fl.Grid([[1]], backend="reference")
    grid.metadata["name"] = '"><script>x</script> &amp;\x1b[2J\n'
    for shown in grid, grid.animate(1):
        page = Page(shown._repr_html_())
        assert set(page.tags) == {"figure", "img", "figcaption", "code"}
        assert page.text.startswith(r'"><script>x</script> &amp;\x1b[2J\n, B3/S23')
        assert page.tags["img"]["alt"] == page.text
        assert repr(shown).isprintable()


def test_a_long_name_is_cut():
    grid = fl.Grid([[1]])
    grid.metadata["name"] = "x" * 10_000
    assert Page(grid._repr_html_()).text == "x" * 57 + "..., B3/S23, generation 0, population 1"
