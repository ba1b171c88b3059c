"""The table of benchmarks: what fastlife runs, what it is held against, and the ratio to reach.

No population here came from fastlife's kernels. Those of Life on a torus are the baselines', those
on the plane and of Bosco are Golly's, and those of other rules and edges are independent programs'.
"""

from __future__ import annotations

from typing import NamedTuple

from bench import transfers
from bench.contenders import (
    TILE_SIDE,
    Contender,
    InProcess,
    Workload,
    after_hashlife,
    golly_hashlife,
    larger_than_life,
    load_and_step,
    new_arrays,
    numba_bytes,
    numba_packed,
    numpy_rolls,
    one_call,
    quicklife,
    single_steps,
    sleeping,
    stacked,
    tiled,
    two_arrays,
)
from fastlife._kernels.native import host, vector_bytes


class Case(NamedTuple):
    """`target` is for our cell updates a second over the rival's, on an idle machine."""

    ours: InProcess
    rival: Contender
    target: float | None = None


SMALL = Workload((256, 256), 64, 6_887)
CACHED = Workload((1024, 1024), 1024, 45_775)
MEDIUM = Workload((4096, 4096), 1024, 722_157)
LARGE = (TILE_SIDE, TILE_SIDE)
LARGE_64 = Workload(LARGE, 64, 29_707_184)
LARGE_128 = Workload(LARGE, 128, 23_247_092)
LARGE_256 = Workload(LARGE, 256, 18_279_838)
HUGE = Workload((8 * TILE_SIDE, 8 * TILE_SIDE), 128, 8 * 8 * 23_247_092)
BYTES = Workload((4096, 4096), 50, 2_015_894)
TINY = Workload((32, 32), 5000, 38)
GUN = Workload("gosper-gun", 100_000, 16_713, boundary="expand")
BOSCO = Workload((2048, 2048), 128, 198_390, "R5,C0,M1,S34..58,B34..45,NM")
# This rule stays chaotic, so every board costs all its generations.
STACK = Workload((65536 * 32, 32), 1024, 28_642_179, "B34/S34")
STACK_AREA = Workload((8192, 8192), 1024, 2_888_216)
# Boards that are not stepped: NumPy's soup, and fastlife's, whose stream never changes.
STILL, SEEDED = Workload(LARGE, 0, 134_224_759), Workload(LARGE, 0, 134_211_035)
# A plain read or copy sets the pace, and half of that still counts as memory speed.
NEAR_MEMORY = 0.5


def _by_width(with_avx512: float, without: float) -> float:
    return with_avx512 if vector_bytes(host()) == 64 else without


def _dense(workload: Workload, target: float | None = None) -> Case:
    return Case(one_call(workload), numba_packed(workload), target)


def _variant(population: int, target: float, rule: str = "B3/S23", boundary: str = "wrap") -> Case:
    """The baseline knows only Life on a torus, so it runs that on the same board."""
    return Case(one_call(Workload(LARGE, 128, population, rule, boundary)), numba_packed(LARGE_128), target)


def _plane(start: str | tuple[int, int], generations: int, population: int, target: float | None) -> Case:
    workload = Workload(start, generations, population, boundary="expand")
    return Case(sleeping(workload), quicklife(workload), target)


def _long(start: str | tuple[int, int], generations: int, population: int, target: float) -> Case:
    workload = Workload(start, generations, population, boundary="expand")
    return Case(load_and_step(workload), golly_hashlife(workload), target)


def _cliff(shape: tuple[int, int], generations: int, population: int, neighbour: Workload) -> Case:
    return Case(one_call(Workload(shape, generations, population)), one_call(neighbour), 0.75)


GROUPS = {
    "smoke": {
        "packed": _dense(SMALL),
        "steps": Case(single_steps(SMALL), numpy_rolls(SMALL)),
        "bytes": Case(two_arrays(SMALL), numba_bytes(SMALL)),
        "acorn": _plane("acorn", 5206, 633, None),
    },
    "core": {
        "torus-4096": _dense(MEDIUM, _by_width(4.0, 3.2)),
        "torus-16384": _dense(LARGE_256, _by_width(4.5, 2.4)),
        "dead": _variant(23_229_495, _by_width(4.2, 2.2), boundary="dead"),
        "reflect": _variant(23_223_334, _by_width(4.2, 2.2), boundary="reflect"),
        "day-and-night": _variant(134_185_140, _by_width(3.5, 1.5), "B3678/S34678"),
        "uint8-in-and-out": Case(two_arrays(BYTES), numba_bytes(BYTES), 1.0),
    },
    "tuned": {
        "torus-1024": _dense(CACHED, _by_width(4.5, 3.0)),
        "single-steps": Case(single_steps(LARGE_64), numba_packed(LARGE_64), 1.0),
        "small-calls": Case(new_arrays(TINY), numpy_rolls(TINY), 4.0),
    },
    "plane": {
        "lidka": _plane("lidka", 29_055, 1625, _by_width(4.5, 3.0)),
        "soup-4096": _plane((4096, 4096), 10_000, 505_101, _by_width(9.0, 7.0)),
    },
    "quiet": {
        "torus-4096": Case(sleeping(Workload((4096, 4096), 100_000, 481_248)), numba_packed(MEDIUM), 25.0),
        "torus-16384": Case(sleeping(Workload(LARGE, 30_000, 7_704_509)), numba_packed(LARGE_64), 7.0),
    },
    "hashlife": {
        "gosper-gun": Case(after_hashlife(GUN), quicklife(GUN), 100.0),
        "turing-machine": _long("Life/Signal-Circuitry/Turing-Machine-3-state.rle", 2**20, 36_550, 3.0),
        "metapixel-galaxy": _long("HashLife/metapixel-galaxy.mc.gz", 2**20, 6_835_194, 3.0),
        "demonoid": _long("HashLife/demonoid-c512-hashlife-friendly.mc.gz", 2**18, 106_762, 2.0),
        "lidka": _long("lidka", 10**9, 1623, 6.0),
        "soup-1024": _long((1024, 1024), 2**30, 33_854, 25.0),
    },
    "rules": {
        "von-neumann": _variant(139_406_786, _by_width(4.5, 2.2), "B13/S012V"),
        "star-wars": _variant(23_942_031, _by_width(1.7, 0.7), "345/2/4"),
        "tlife": _variant(14_911_115, _by_width(1.2, 0.45), "B3/S2-i34q"),
        "bosco": Case(one_call(BOSCO), larger_than_life(BOSCO), _by_width(16.0, 9.0)),
    },
    "stacks": {"boards-of-32": Case(stacked(STACK), numba_packed(STACK_AREA), _by_width(2.0, 1.5))},
    "cliffs": {
        "odd-1024": _cliff((1023, 1025), 1024, 45_460, CACHED),
        "odd-4096": _cliff((4093, 4099), 1024, 729_943, MEDIUM),
        "odd-16384": _cliff((16383, 16385), 64, 29_666_531, LARGE_64),
        "256-columns": _cliff((65536, 256), 1024, 724_326, MEDIUM),
        "64-columns": _cliff((262144, 64), 1024, 716_226, MEDIUM),
        "256-rows": _cliff((256, 65536), 1024, 716_019, MEDIUM),
        "64-rows": _cliff((64, 262144), 1024, 717_548, MEDIUM),
        "1009-generations": _cliff((4096, 4096), 1009, 724_953, MEDIUM),
        "67-generations": _cliff(LARGE, 67, 29_231_938, LARGE_64),
    },
    "transfers": {
        "pack": Case(transfers.packing(STILL), transfers.read_bytes(STILL), NEAR_MEMORY),
        "unpack": Case(transfers.unpacking(STILL), transfers.copy_bytes(STILL), NEAR_MEMORY),
        "soup": Case(transfers.random_grid(SEEDED), transfers.copy_bits(STILL), NEAR_MEMORY),
        "population": Case(transfers.counting(STILL), transfers.read_bits(STILL), NEAR_MEMORY),
    },
    "huge": {"torus-131072": Case(tiled(HUGE), one_call(LARGE_128), 0.85)},
}
