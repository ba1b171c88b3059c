"""`-o`: pattern files, pictures and animations, each checked before the run."""

from __future__ import annotations

import argparse

from fastlife import _formats, _pictures
from fastlife._base.errors import UsageError
from fastlife._cells import Box, Snapshot
from fastlife._cli import values
from fastlife._cli.source import read_options
from fastlife._grid.shading import SHADES, changes_for
from fastlife._jobs.claims import Claims, Kind, same_place
from fastlife._jobs.series_file import SeriesFile
from fastlife._pictures.view import as_size, as_window, view_of
from fastlife._run.run import Run

PNG, GIF = ".png", ".gif"
_EXTENSIONS = (*_formats.EXTENSIONS, PNG, GIF)
# Without --stride, a GIF has at most this many frames after its first: a little over a minute.
_DEFAULT_STEPS = 1000
# Frames a second without --fps, as for `Grid.animate`.
_DEFAULT_FPS = 15.0

Failures = dict[str, Exception]  # by the path that could not be written


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("files and pictures")
    group.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="FILE",
        help=f"write the result, as often as you like: {' '.join(_EXTENSIONS)}",
    )
    group.add_argument("--populations", metavar="FILE.csv", help="write the population at every generation")
    add_series_arguments(group, "write the population and the cells that change")
    add_shade_argument(group)
    group.add_argument(
        "--window",
        type=values.window,
        metavar="T,L,B,R",
        help="draw rows T to B-1 and columns L to R-1 (default: everything)",
    )
    group.add_argument("--image-size", type=values.positive, metavar="N", help="pixels on the longer side")
    group.add_argument(
        "--stride",
        type=values.positive,
        metavar="N",
        help=f"generations between a GIF's frames (default: 1 for each {_DEFAULT_STEPS} in the run)",
    )
    group.add_argument("--fps", type=float, metavar="F", help=f"frames a second (default: {_DEFAULT_FPS:g})")


def add_series_arguments(group: argparse._ActionsContainer, summary: str) -> None:
    add = group.add_argument
    add("--series", metavar="FILE.csv", help=summary)
    add(
        "--series-every",
        type=values.interval,
        metavar="N|log",
        help="a row for every Nth generation, or ten for each power of ten (default: 1)",
    )
    add(
        "--lag",
        type=values.positive,
        metavar="N",
        help="activity compares generations N apart; with 2, blinkers do not count (default: 1)",
    )


def check_series_options(args: argparse.Namespace) -> None:
    for option, value in ("--series-every", args.series_every), ("--lag", args.lag):
        if value and args.series is None:
            raise UsageError(f"{option} goes only with --series")


def add_shade_argument(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--shade", choices=SHADES, default=SHADES[0], help="activity colours what is still changing"
    )


def claim_files(args: argparse.Namespace, claims: Claims) -> None:
    claims.claim("--checkpoint", args.checkpoint, Kind.CHECKPOINT)
    for path in named(args, *_EXTENSIONS):
        claims.claim("-o", path, Kind.PICTURE if path in named(args, PNG, GIF) else Kind.GRID)
    claims.claim("--populations", args.populations, Kind.SERIES)
    claims.claim("--series", args.series, Kind.SERIES)


def series_files(args: argparse.Namespace) -> list[SeriesFile]:
    files = [] if args.populations is None else [SeriesFile(args.populations)]
    if args.series is not None:
        files.append(SeriesFile(args.series, args.series_every or 1, args.lag or 1))
    return files


def named(args: argparse.Namespace, *extensions: str) -> list[str]:
    """The paths given to -o that have one of these extensions."""
    return [path for path in args.output if path.lower().endswith(extensions)]


def check_outputs(source: Snapshot, args: argparse.Namespace) -> None:
    """Raise now whatever can be known to go wrong after the run."""
    if (args.stride or args.fps is not None) and not named(args, GIF):
        raise UsageError("--stride and --fps go only with -o FILE.gif")
    if (args.window or args.image_size) and not named(args, PNG, GIF):
        raise UsageError("--window and --image-size go only with -o FILE.png or -o FILE.gif")
    if args.shade != SHADES[0] and not named(args, PNG, GIF):
        raise UsageError("--shade goes only with -o FILE.png or -o FILE.gif")
    for path in args.output:
        if path not in named(args, *_EXTENSIONS):
            raise UsageError(f"{path}: the extension must be one of {', '.join(_EXTENSIONS)}")
        if path not in named(args, PNG, GIF):
            _formats.check_writable(path, source.rule)
    if named(args, PNG):
        # Where a pattern on the plane will end up is not known, and a square takes the most pixels.
        whole = Box(0, 0, *source.cells.shape or (1, 1))
        view_of(as_window(args.window) if args.window else whole, as_size(args.image_size))


def write_animations(run: Run, generations: int, args: argparse.Namespace) -> Failures:
    stride = args.stride or max(1, -(-generations // _DEFAULT_STEPS))
    fps = _DEFAULT_FPS if args.fps is None else args.fps
    changes = changes_for(args.shade, run.options)
    failures: Failures = {}
    for path in named(args, GIF):
        try:
            _pictures.animate(
                run.replay, generations, path, stride, fps, args.window, args.image_size, changes
            )
        except OSError as error:
            failures[path] = error
    return failures


def write_result(snapshot: Snapshot, args: argparse.Namespace) -> Failures:
    """Write every output but the GIFs, and return the failures. One failure does not stop the others."""
    failures: Failures = {}
    for path in named(args, *_formats.EXTENSIONS, PNG):
        try:
            if path in named(args, PNG):
                changes = changes_for(args.shade, read_options(args))
                picture = _pictures.image(snapshot, args.window, args.image_size, changes)
                with _formats.atomic_write(path) as file:
                    picture.save(file, "PNG")
            # The checkpoint already holds these cells, and saving over it would drop the record of its job.
            elif not (args.checkpoint and same_place(path, args.checkpoint)):
                _formats.save(snapshot, path)
        except (OSError, ValueError, MemoryError) as error:
            failures[path] = error
    return failures
