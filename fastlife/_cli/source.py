"""SOURCE and the options that make a grid of it, shared by the commands."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import os
import sys

from fastlife import _formats
from fastlife._base.errors import UsageError
from fastlife._cells import Snapshot, Soup
from fastlife._cli import values
from fastlife._engines import Options
from fastlife._formats.patterns import apgcode
from fastlife._grid import sources
from fastlife._jobs.claims import Claims, Kind
from fastlife._planning.table import BACKENDS
from fastlife._rules import Noise, resolve

SOUP, STDIN = "soup", "-"


def add_source_arguments(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "source",
        nargs=None if required else "?",
        metavar="SOURCE",
        help="a file, - for stdin, a built-in pattern such as glider, or soup",
    )
    group = parser.add_argument_group("the grid")
    group.add_argument(
        "-r",
        "--rule",
        type=values.rule,
        help="such as B36/S23, HighLife or FILE.rule (default: the file's, or Life)",
    )
    group.add_argument(
        "--boundary",
        type=values.boundary,
        metavar="B",
        help="dead, wrap, reflect, mirror, a ROWS,COLUMNS pair of those, expand, or a surface like K64*,64",
    )
    group.add_argument(
        "--size", type=values.shape, metavar="WxH", help="the board, width first; a pattern is centred on it"
    )
    group.add_argument("--density", type=float, metavar="D", help="of a soup, from 0 to 1 (default: 0.5)")
    group.add_argument("--seed", type=int, metavar="N", help="of a soup (default: drawn, and printed)")
    group.add_argument(
        "--invert",
        action=argparse.BooleanOptionalAction,
        help="swap live and dead cells in a picture or a table, or do not; an unclear one needs either",
    )
    add_engine_arguments(group)


def add_noise_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("noise (default: a checkpoint's, or none)").add_argument
    add("--update", type=float, metavar="P", help="the chance that a cell takes the rule's result")
    add("--birth", type=float, metavar="P", help="the chance that a dead cell then comes alive")
    add("--death", type=float, metavar="P", help="the chance that a live cell then dies")
    add("--noise-seed", type=int, metavar="N", help="default: drawn, and printed")


def read_noisy_source(args: argparse.Namespace, drawn_seed: int | None = None) -> Snapshot:
    """Read the source, and replace each part of its noise for which an option is given."""
    source = read_source(args)
    options = {"update": args.update, "birth": args.birth, "death": args.death, "seed": args.noise_seed}
    given = {name: value for name, value in options.items() if value is not None}
    if not given:
        return source
    if source.noise is None and given.keys() == {"seed"}:
        raise UsageError("--noise-seed goes only with --update, --birth or --death")
    return sources.with_noise(source, dataclasses.replace(source.noise or Noise(seed=drawn_seed), **given))


def add_engine_arguments(group: argparse._ActionsContainer) -> None:
    group.add_argument("--backend", choices=BACKENDS, default="auto", help="all give the same cells")
    group.add_argument("--threads", type=values.positive, metavar="N", help="default: one for each core")


def read_options(args: argparse.Namespace) -> Options:
    return Options(args.backend, args.threads)


def read_source(args: argparse.Namespace) -> Snapshot:
    """The source as plain data. A soup or a checkpoint has not made or read its cells yet."""
    return read_source_and_format(args)[0]


def read_source_and_format(args: argparse.Namespace) -> tuple[Snapshot, str]:
    source: str = args.source
    if args.invert and not (source == STDIN or is_file(source)):
        raise UsageError("--invert goes only with a file")
    if source == SOUP:
        return _soup(args), SOUP
    if args.density is not None or args.seed is not None:
        raise UsageError("--density and --seed go only with the source 'soup'")
    options = {"rule": args.rule, "boundary": args.boundary, "shape": args.size}
    if not (source == STDIN or is_file(source)):
        return _formats.pattern(source, **options), "built-in"
    return _formats.load_with_format(sys.stdin if source == STDIN else source, invert=args.invert, **options)


def claims_for(path: str | None, kind: Kind) -> Claims:
    """New claims for a command that reads the file at `path`, which may be STDIN."""
    claims = Claims()
    if path is not None:
        claims.reads(0 if path == STDIN else path, kind)
    return claims


def source_claims(args: argparse.Namespace) -> Claims:
    """New claims for a command that reads SOURCE, if there is one."""
    return claims_for(None if args.source == SOUP else args.source, Kind.GRID)


def blaming_source(args: argparse.Namespace) -> contextlib.AbstractContextManager[None]:
    return (
        _formats.blaming(args.source) if is_file(args.source) and not args.rule else contextlib.nullcontext()
    )


def is_file(source: str) -> bool:
    """Whether `source` means a file, present or not. A folder does not hide the pattern of its name."""
    if source in (SOUP, STDIN):
        return False
    if os.path.exists(source) and not os.path.isdir(source):
        return True
    if source.startswith(("http://", "https://")) and apgcode.LINE.match(source):
        return False
    return "." in source or bool(os.path.dirname(source))


def _soup(args: argparse.Namespace) -> Snapshot:
    shape = args.size or resolve(args.rule, args.boundary)[2]
    if shape is None:
        raise UsageError("a soup needs --size WxH")
    density = 0.5 if args.density is None else args.density
    return sources.from_soup(Soup(shape, density, args.seed), args.rule, args.boundary)
