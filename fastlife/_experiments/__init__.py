"""Questions about whole runs: series, histories, fates, censuses and sweeps."""

from fastlife._experiments.fates.settle import Fate, settle
from fastlife._experiments.history import history
from fastlife._experiments.measures import activity, distance, heat, populations
from fastlife._experiments.objects.census import apgcode, census
from fastlife._experiments.objects.search import soup_census
from fastlife._experiments.objects.soups import catagolue_soup
from fastlife._experiments.sweeps.sweep import sweep

__all__ = [
    "Fate",
    "activity",
    "apgcode",
    "catagolue_soup",
    "census",
    "distance",
    "heat",
    "history",
    "populations",
    "settle",
    "soup_census",
    "sweep",
]
