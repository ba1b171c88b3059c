"""Run `fastlife run` on a random grid, and hold its peak memory against 2.2 bits a cell plus 500 MB."""

from __future__ import annotations

import argparse
import json
import resource
import subprocess
import sys

BITS_A_CELL, OVERHEAD_BYTES = 2.2, 500e6
# More than one pass over memory, so that both buffers are touched.
GENERATIONS = 128


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.memory", description=__doc__)
    parser.add_argument("--side", type=int, default=100_000, metavar="N", help="default: 100000")
    side = parser.parse_args().side
    command = f"fastlife run soup --size {side}x{side} --seed 1 --boundary wrap -g {GENERATIONS} --verify"
    # A child starts with its parent's peak, so this module imports nothing large.
    done = subprocess.run([sys.executable, "-m", *command.split(), "--json"], stdout=subprocess.PIPE)
    if done.returncode:
        return done.returncode
    record, cells = json.loads(done.stdout), side * side
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    allowed = cells * BITS_A_CELL / 8 + OVERHEAD_BYTES
    print(f"command     {command}")
    print(f"population  {record['population']}")
    print(f"speed       {record['updates_per_second'] / 1e9:.3g} G cell updates/s")
    print(f"peak        {peak / 1e6:.0f} MB, or {8 * peak / cells:.2f} bits a cell")
    print(f"allowed     {allowed / 1e6:.0f} MB")
    return int(peak > allowed)


if __name__ == "__main__":
    sys.exit(main())
