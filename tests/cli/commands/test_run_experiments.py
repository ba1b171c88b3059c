"""Noise, --series and --shade on the command line."""

import signal
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import fastlife as fl
from tests import fakes

SOUP = "run soup --size 90x61 --boundary wrap --seed 1"


def soup(**options):
    return fl.Grid.random((61, 90), seed=1, boundary="wrap", **options)


def assert_series(grid, last, every=1):
    assert Path("s.csv").read_text(encoding="utf-8").startswith("generation,population,activity\n")
    expected = [range(last + 1), fl.populations(grid, last), fl.activity(grid, last)]
    assert_array_equal(np.loadtxt("s.csv", int, delimiter=",", skiprows=1), np.transpose(expected)[::every])


def test_noise_is_reported_and_kept(cli):
    record = cli.json(f"{SOUP} -g 9 --update 0.9 --death 0.01 -o a.npz")
    noise = fl.Noise(**record["noise"])
    assert (noise.update, noise.birth, noise.death) == (0.9, 0, 0.01)
    assert fl.load("a.npz") == soup(noise=noise).step(9)
    assert f"--update 0.9 --birth 0.0 --death 0.01 --noise-seed {noise.seed}" in cli("info a.npz").out
    assert "under noise" in cli.refusal("census a.npz")
    assert cli.json("run a.npz -g 5")["population"] == soup(noise=noise).step(14).population
    assert cli.json("run a.npz -g 0 --death 0")["noise"] == record["noise"] | {"death": 0}


@pytest.mark.parametrize("every", [1, 3, 35])
@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_the_series_is_that_of_the_functions(cli, every, backend):
    cli.json(f"{SOUP} -g 70 --series s.csv --series-every {every} --populations p.csv --backend {backend}")
    assert_series(soup(), 70, every)
    assert_array_equal(np.loadtxt("p.csv", delimiter=",", skiprows=1)[:, 1], fl.populations(soup(), 70))


@pytest.mark.parametrize("every", [1, 4])
def test_the_series_on_the_plane(cli, every):
    cli.json(f"run acorn -g 50 --series s.csv --series-every {every}")
    assert_series(fl.pattern("acorn"), 50, every)


@pytest.mark.parametrize("every", [1, 7, 35])
def test_a_noisy_job_resumes_with_its_series_and_its_drawn_seed(cli, every):
    line = f"{SOUP} --update 0.8 --checkpoint c.npz --series s.csv --series-every {every}"
    with fakes.at_generation(36, lambda: signal.raise_signal(signal.SIGTERM)):
        assert cli(f"{line} -g 70").status == 128 + signal.SIGTERM
    with open("s.csv", "a", encoding="utf-8") as file:
        file.write("42,1,1\n43,")  # as a killed run leaves it
    noise = fl.load("c.npz").noise
    for last in 70, 70, 110:
        cli.json(f"{line} -g {last}")
        assert_series(soup(noise=noise), last, every)
    assert "whose noise is" in cli.refusal(f"{line} -g 200 --birth 0.1")
    Path("s.csv").unlink()
    assert "leave out --series" in cli.refusal(f"{line} -g 200")


def test_shade(cli):
    cli.json(f"{SOUP} -g 9 --shade activity -o a.png -o a.gif")
    with Image.open("a.png") as picture, Image.open("a.gif") as film:
        assert_array_equal(picture, soup().step(9).to_image(shade="activity"))
        assert_array_equal(film.convert("RGB"), soup().to_image(shade="activity"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run glider -g 1 --update 0.5", "noise needs a bounded board"),
        (f"{SOUP} -g 1 --birth 2", "birth must be a number from 0 to 1"),
        (f"{SOUP} -g 1 --noise-seed 2", "goes only with --update"),
        (f"{SOUP} --until-stable --update 0.5", "under noise"),
        (f"{SOUP} -g 1 --series-every 2", "goes only with --series"),
        (f"{SOUP} -g 1 --series s.csv --populations s.csv", "--series would overwrite"),
        (f"{SOUP} -g 1 --shade activity", "--shade goes only with"),
    ],
)
def test_refusals(cli, line, message):
    assert message in cli.refusal(line)
