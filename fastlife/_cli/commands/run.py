"""`fastlife run`."""

from __future__ import annotations

import argparse
import math
import signal
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from tqdm import tqdm

from fastlife._base.errors import UsageError
from fastlife._cells import Snapshot
from fastlife._cli import outputs, values
from fastlife._cli.hosts import host_of
from fastlife._cli.messages import BAD_INPUT, SIGNALLED, describe, say
from fastlife._cli.report import Line, grid_lines, print_json, print_lines
from fastlife._cli.source import (
    SOUP,
    STDIN,
    add_noise_arguments,
    add_source_arguments,
    blaming_source,
    is_file,
    read_noisy_source,
    read_options,
    source_claims,
)
from fastlife._engines import Problem
from fastlife._experiments.fates.verdicts import describe_fate
from fastlife._jit.notice import notice
from fastlife._jobs import checkpoints, settling
from fastlife._jobs.checkpoints import SEARCH, SERIES, Checkpoint
from fastlife._jobs.claims import same_place
from fastlife._jobs.hosts import Host
from fastlife._jobs.runs import RunJob, finish
from fastlife._jobs.settling import Settled, StoppedError
from fastlife._planning.table import capable
from fastlife._rules import resolve
from fastlife._rules.model.noise import require_none, to_record
from fastlife._run.run import Run
from fastlife._version import __version__
from fastlife.mpi._run import require_slabs

# The default limit of --until-stable, in generations. That is ample for the classic methuselahs, and a gun,
# which never settles, reaches it in seconds.
_STABLE_WITHIN = 100_000


class _Start(NamedTuple):
    """A job that is ready to be stepped."""

    run: Run
    job: RunJob
    failures: outputs.Failures  # of its animations
    fate: dict[str, Any] | None
    resumed_from: int | None
    seconds: float  # that a search for the fate took to bring the run this far


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add_noise_arguments(parser)
    group = parser.add_argument_group("the run")
    length = group.add_mutually_exclusive_group()
    length.add_argument(
        "-g",
        "--generations",
        type=values.generations,
        metavar="N",
        help="step N past the source's own generation",
    )
    length.add_argument("--to", type=values.generations, metavar="N", help="step to generation N")
    group.add_argument(
        "--until-stable",
        action="store_true",
        help=f"stop where the pattern settles; -g or --to is then a limit (default: -g {_STABLE_WITHIN})",
    )
    group.add_argument("--verify", action="store_true", help="check the kernel against the reference")
    group.add_argument(
        "--checkpoint",
        metavar="FILE.npz",
        help="save here at the end, however it comes; the same command then resumes",
    )
    group.add_argument(
        "--every",
        type=values.positive,
        metavar="N",
        help="save every N generations (default: every few minutes)",
    )
    group.add_argument("--mpi", action="store_true", help="share the board among the ranks of mpiexec")
    group.add_argument("--json", action="store_true", help="print the result as one JSON object")
    outputs.add_output_arguments(parser)


@notice.at_once()
def run(args: argparse.Namespace) -> int:
    _check_options(args)
    host = host_of(args)
    with source_claims(args) as claims:
        host.once(lambda: outputs.claim_files(args, claims))
        try:
            return _run_job(host, args, _prepare(host, args))
        except StoppedError as stop:
            return _stopped(
                stop.signal, stop.generation, f"; the same command resumes from {args.checkpoint}"
            )


def _run_job(host: Host, args: argparse.Namespace, start: _Start) -> int:
    run, job, failures = start.run, start.job, start.failures
    ending = finish(job, run, host, verify=args.verify, progress=sys.stderr.isatty())
    finished = run.generation == job.last
    if finished and ending.saved and job.checkpoint and args.until_stable:
        settling.hidden_path(job.checkpoint).unlink(missing_ok=True)
    if finished and args.output:
        failures |= run.export(lambda snapshot: outputs.write_result(snapshot, args))
    if errors := [*ending.failures, *failures.values()]:
        if isinstance(errors[0], BrokenPipeError) and not args.output:
            raise errors[0]
        for error in errors:
            say(f"error: {describe(error)}")
        copies = [path for path in outputs.named(args, ".npz") if finished and path not in failures]
        _keep_cells(run, args.checkpoint, ending.saved, copies)
    elif ending.signal:
        return _stopped(
            ending.signal, run.generation, _how_to_resume(args, job.last) if job.checkpoint else ""
        )
    if finished:
        record = _record(start, host, start.seconds + ending.seconds)
        if args.json:
            print_json(record)
        else:
            print_lines(_lines(record, args.verify))
    return BAD_INPUT if errors else 0


def _stopped(number: int, generation: int, advice: str) -> int:
    say(f"stopped by {signal.Signals(number).name} at generation {generation}{advice}")
    return SIGNALLED + number


def _keep_cells(run: Run, checkpoint: str | None, saved: bool, copies: list[str]) -> None:
    """After a failed write, make sure that a checkpoint holds the cells, and name it."""
    copies = [checkpoint] if checkpoint and saved else [path for path in copies if path != checkpoint]
    if path := copies[0] if copies else run.export(checkpoints.rescue):
        say(f"generation {run.generation} is kept in {path}, which fastlife run takes as a source")
    else:
        say("the cells are lost, as no checkpoint could be written here or in the temporary folder")


def _record(start: _Start, host: Host, seconds: float) -> dict[str, Any]:
    run = start.run
    # A search may have been resumed from past the generation at which the run ends.
    stepped = max(0, run.generation - (start.resumed_from or start.job.first))
    return {
        "generation": run.generation,
        "population": run.cells().population(),
        "rule": str(run.rule),
        "boundary": run.boundary.public,
        "shape": run.shape,
        "bbox": run.cells().bbox(),
        "seed": run.metadata.get("seed"),
        "density": run.metadata.get("density"),
        **to_record(run.noise),
        "backend": run.backend,
        "ranks": host.ranks,
        "resumed_from": start.resumed_from,
        "stepped": stepped,
        "seconds": seconds,
        "updates_per_second": math.prod(run.shape) * stepped / seconds if run.shape and seconds else None,
        "includes_skipped": bool(host.highest(run.has_skipped)),
        "verified": run.verified,
        "fate": start.fate,
        "version": __version__,
    }


def _check_options(args: argparse.Namespace) -> None:
    if args.generations is None and args.to is None and not args.until_stable:
        raise UsageError("say how far to run, with -g N, --to N or --until-stable")
    if args.every and args.checkpoint is None:
        raise UsageError("--every goes only with --checkpoint; for the frames of a GIF, use --stride")
    outputs.check_series_options(args)
    if args.mpi:
        unshared = {
            "--until-stable": args.until_stable,
            "a GIF": outputs.named(args, outputs.GIF),
            "--shade activity": args.shade == "activity",
            "a source on stdin": args.source == STDIN,
        }
        for feature, wanted in unshared.items():
            if wanted:
                raise UsageError(f"{feature} does not work with --mpi")
        if args.source == SOUP:  # before a soup for the plane is made whole
            require_slabs(resolve(args.rule, args.boundary)[1])


def _prepare(host: Host, args: argparse.Namespace) -> _Start:
    """Check the arguments, write any animation, and make the run at the job's present generation."""
    if args.source == SOUP and args.seed is None:
        args.seed = host.once(lambda: checkpoints.seed_for_soup(args.checkpoint))
    is_noisy = any(chance is not None for chance in (args.update, args.birth, args.death))
    noise_seed = host.once(lambda: checkpoints.seed_for_noise(args.checkpoint)) if is_noisy else None
    source = host.everywhere(lambda: read_noisy_source(args, noise_seed))
    for key in checkpoints.KEYS:
        source.metadata.pop(key, None)
    first = source.generation
    last = args.to
    if last is None:
        last = first + (_STABLE_WITHIN if args.generations is None else args.generations)
    if last < first:
        raise UsageError(f"--to {last} is in the past: the source is at generation {first}")
    host.once(lambda: outputs.check_outputs(source, args))
    options, checkpoint = read_options(args), None
    with blaming_source(args):
        capable(Problem.of(source), options.backend)
    if args.checkpoint is not None:
        checkpoint = host.once(lambda: Checkpoint.of_job(source, args.checkpoint, _is_source(args)))
    resumed_from = checkpoint.generation if checkpoint else None
    if checkpoint and resumed_from == first and not _is_source(args):  # No series rows need keeping.
        checkpoint = checkpoint._replace(generation=None)
    job = RunJob(
        first, last, checkpoint, args.every, outputs.series_files(args), has_outputs=bool(args.output)
    )
    lacks_checksums = checkpoint and checkpoint.generation is not None and SERIES not in checkpoint.notes
    if job.series and lacks_checksums:
        job = job._replace(populations={first: host.once(source.cells.population)})
    settled = None
    if args.until_stable:
        job, settled = _settle(source, job, args)
    if job.checkpoint:
        job.checkpoint.require_before(job.last)
    failures = {}
    if outputs.named(args, outputs.GIF):
        failures = outputs.write_animations(Run(source, options), job.last - first, args)
    fate = settled.fate if settled else None
    if settled and not (job.series or args.verify):  # A series and --verify need the run from its start.
        return _Start(settled.run, job, failures, fate, settled.resumed_from, settled.seconds)
    del settled
    current = host.everywhere(lambda: job.checkpoint.resume(source, job.last) if job.checkpoint else source)
    return _Start(host.start(current, options), job, failures, fate, resumed_from, 0.0)


def _settle(source: Snapshot, job: RunJob, args: argparse.Namespace) -> tuple[RunJob, Settled]:
    """Search for the fate, and return it with the job that ends there."""
    file = checkpoint = job.checkpoint
    if checkpoint:
        is_free = checkpoint.generation is None or SEARCH in checkpoint.notes
        if job.series or args.verify or _is_source(args) or not is_free:
            if checkpoint.generation is None:  # Save any drawn seed, so that a resumed job finds it.
                require_none(source.noise, "settling")
                checkpoint.save(source, {})
            file = settling.hidden_checkpoint(source, settling.hidden_path(checkpoint))
    settled = settling.settle(source, read_options(args), job.last, file, job.every, sys.stderr.isatty())
    if checkpoint and file is checkpoint:
        checkpoint = checkpoint._replace(generation=settled.run.generation)
    return job._replace(last=settled.run.generation, checkpoint=checkpoint), settled


def _is_source(args: argparse.Namespace) -> bool:
    """Whether the run goes on from its own checkpoint."""
    return is_file(args.source) and same_place(args.source, args.checkpoint)


def _how_to_resume(args: argparse.Namespace, last: int) -> str:
    if args.to is None and _is_source(args):  # -g would count from where this run stopped.
        return f"; to finish, run {args.checkpoint} with --to {last}"
    return f"; the same command resumes from {args.checkpoint}"


def _lines(record: dict[str, Any], verify: bool) -> Iterator[Line]:
    yield from grid_lines(record)
    yield "fate", record["fate"] and describe_fate(record["fate"])
    yield "backend", record["backend"]
    yield "ranks", record["ranks"]
    if record["resumed_from"] is not None:
        yield "resumed", f"from generation {record['resumed_from']}"
    stepped, seconds, rate = record["stepped"], record["seconds"], record["updates_per_second"]
    if seconds and stepped:
        speed = tqdm.format_sizeof(rate or stepped / seconds)
        speed += " cell updates/s" if rate else " generations/s"
        if record["includes_skipped"]:
            speed += ", counting cells that were skipped as they did not change or only repeated"
        # A rank cannot tell its own stepping from waiting for another's checks.
        work = "stepping and checking" if verify and record["ranks"] else "stepping"
        yield "speed", f"{speed} ({seconds:.3g} s of {work})"
    if verify:
        total = math.prod(record["shape"] or [0]) * stepped
        share = f" ({100 * min(1, record['verified'] / total):.3g}% of the run)" if total else ""
        yield "verified", f"{record['verified']:,} cell updates agree with the reference{share}"
