"""Time fastlife beside Golly on every pattern that comes with Golly, loading included.

A pattern's job is the generation that Golly's quickest algorithm reaches in a second by doubling its step.
"""

from __future__ import annotations

import argparse
import re
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import fastlife as fl
from bench.contenders import GOLLY_PATTERNS

# Golly gets this many seconds to choose the job, which ends at generation LAST_GENERATION at the latest.
JOB_SECONDS, LAST_GENERATION = 1, 1 << 40
# Only a job that takes Golly this many seconds counts in the mean, as a shorter one is mostly loading.
LONG_SECONDS = 0.2
# A job is lost if fastlife takes this many seconds more than Golly, which is more than the noise.
SLACK_SECONDS = 0.02
# Either program is stopped after this many seconds.
GIVE_UP_SECONDS = 8


class Job(NamedTuple):
    path: Path
    algorithm: str
    generation: int


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m bench.collection", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the patterns whose path holds one of these")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run only every Nth file")
    args = parser.parse_args(words)
    chosen = args.words or [""]
    ratios, jobs, losses = [], 0, 0
    for path in sorted(GOLLY_PATTERNS.rglob("*.*"))[:: args.every]:
        name = path.relative_to(GOLLY_PATTERNS).as_posix()
        if any(word in name for word in chosen) and (job := choose_job(path)):
            ours, theirs = measure(job)
            is_lost = ours > theirs + SLACK_SECONDS
            jobs, losses = jobs + 1, losses + is_lost
            ratios += [theirs / ours] if theirs >= LONG_SECONDS else []
            verdict = f"{'LOST' if is_lost else 'ok':4} {theirs / ours:7.2f}x {ours:6.3f} s"
            print(verdict, job.algorithm, job.generation, name, sep="\t", flush=True)
    mean = statistics.geometric_mean(ratios or [1])
    print(f"{mean:.1f}x Golly over {len(ratios)} long jobs; {losses} of {jobs} jobs lost")


def choose_job(path: Path) -> Job | None:
    """The job for a file, or None if either program does not run the file."""
    if path.suffix == ".zip":  # bgolly would read the archive's bytes as cells.
        return None
    try:
        grid = load(path)
    except fl.FastlifeError:
        return None
    reached = []
    for algorithm in algorithms_for(grid.rule):
        stamps = run_golly(Job(path, algorithm, LAST_GENERATION), "-q", "-T", str(JOB_SECONDS))[0]
        reached += [
            (generation, -seconds, algorithm) for seconds, generation in stamps if seconds <= JOB_SECONDS
        ]
    generation, _, algorithm = max(reached, default=(0, 0, ""))
    return Job(path, algorithm, generation) if generation > grid.generation else None


def algorithms_for(rule: fl.Rule) -> list[str]:
    if rule._table:
        return ["JvN" if str(rule) in ("JvN29", "Nobili32", "Hutton32") else "RuleLoader"]
    if rule.radius > 1:
        return ["Larger than Life"]
    return ["Generations"] if rule.states > 2 else ["QuickLife", "HashLife"]


def measure(job: Job) -> tuple[float, float]:
    """The seconds of fastlife, the middle of three runs after one that compiles, and those of Golly."""
    counted, populations = run_golly(job)
    theirs = min(stamps[-1][0] for stamps in (counted, run_golly(job, "-q")[0]))
    ours = []
    for _ in range(4):
        start, grid = time.perf_counter(), load(job.path)
        try:
            population = grid.step(job.generation - grid.generation, timeout=GIVE_UP_SECONDS).population
        except TimeoutError:
            return GIVE_UP_SECONDS, theirs
        ours.append(time.perf_counter() - start)
        if counted[-1][1] == job.generation and population != populations[-1]:
            sys.exit(f"{job.path}: fastlife has {population} cells and Golly {populations[-1]}")
    return statistics.median(ours[1:]), theirs


def load(path: Path) -> fl.Grid:
    with warnings.catch_warnings(action="ignore", category=fl.FastlifeWarning):
        return fl.load(path)


def run_golly(job: Job, *flags: str) -> tuple[list[tuple[float, int]], list[int]]:
    """The seconds and the generation after each of Golly's steps, and the populations that Golly printed."""
    rules = f"{GOLLY_PATTERNS.parent}/Rules/"
    command = [
        "bgolly",
        "-a",
        job.algorithm,
        "-s",
        rules,
        "-M",
        "3000",
        "-2",
        "-b",
        "-m",
        str(job.generation),
    ]
    try:
        out = subprocess.run(
            [*command, *flags, job.path], capture_output=True, timeout=GIVE_UP_SECONDS
        ).stdout
    except subprocess.TimeoutExpired as stopped:
        out = stopped.stdout or b""
    text = out.decode("ascii", "replace").replace(",", "")
    stamps = [(float(seconds), int(at)) for seconds, at in re.findall(r"^([\d.e+-]+) (\d+)$", text, re.M)]
    return stamps, [int(count) for count in re.findall(r" pop (\d+)$", text, re.M)]


if __name__ == "__main__":
    main()
