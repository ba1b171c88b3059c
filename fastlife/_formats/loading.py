"""Opening a file of any format, which is told from its content alone."""

from __future__ import annotations

import contextlib
import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, BinaryIO, TextIO, cast

from fastlife._base.arguments import as_shape, printable, quote
from fastlife._base.atomic import PathLike
from fastlife._base.errors import LimitError, PatternError, RuleError, warn
from fastlife._cells import Snapshot
from fastlife._formats.arrays import checkpoint, coordinates, images, lists, npy, tables
from fastlife._formats.common import archives
from fastlife._formats.common.contents import Contents, Request, located
from fastlife._formats.common.placement import place
from fastlife._formats.common.streams import StringReader, as_text, in_memory, peek
from fastlife._formats.common.text import Text
from fastlife._formats.detect import detect
from fastlife._formats.patterns import apgcode, life, macrocell, mcell, plaintext, rle
from fastlife._rules import Rule, resolve
from fastlife._rules.places import folder

_TEXT_READERS: dict[str, Callable[[Text, Contents], None]] = {
    "RLE": rle.read,
    "plaintext": plaintext.read,
    "Life 1.05": life.read,
    "Life 1.06": life.read,
    "macrocell": macrocell.read,
    "MCell": mcell.read,
    "apgcode": apgcode.read,
    "table": tables.read,
    "coordinates": coordinates.read,
    "JSON": lists.read,
}
_BINARY_SIGNATURES = {"npz": b"PK\x03\x04", "npy": b"\x93NUMPY", "PNG": b"\x89PNG", "PBM": rb"P[1-6][\s#]"}
_UNSUPPORTED = {
    b"GIF8|\xff\xd8\xff|BM....\0\0|II\\*\0|MM\0\\*|RIFF": "images must be PNG or PBM",
    b"BZh[1-9]|\xfd7zXZ|\\(\xb5/\xfd|7z\xbc\xaf|Rar!": "only gzip and zip are read; unpack the file first",
    b"\xd0\xcf\x11\xe0|%PDF|\\{\\\\rtf": "this is an office document; save it as plain text or CSV",
}
# The most layers of compression. A browser may compress a .gz file again, but a file can also be made to
# unpack to itself for ever.
_MAX_NESTING = 2


def load(
    source: PathLike | IO[Any],
    *,
    rule: Any = None,
    boundary: Any = None,
    shape: Any = None,
    invert: bool | None = None,
) -> Snapshot:
    """Read a path or an open file. The other arguments are the user's, and override the file."""
    return load_with_format(source, rule=rule, boundary=boundary, shape=shape, invert=invert)[0]


def loads(
    text: str | bytes,
    *,
    rule: Any = None,
    boundary: Any = None,
    shape: Any = None,
    invert: bool | None = None,
) -> Snapshot:
    if not isinstance(text, str | bytes | bytearray | memoryview):
        raise PatternError(f"a pattern's text is a str or bytes, not {quote(text)}")
    return load_text(text, "the text", as_request(rule, boundary, shape, invert))


def load_with_format(
    source: PathLike | IO[Any],
    *,
    rule: Any = None,
    boundary: Any = None,
    shape: Any = None,
    invert: bool | None = None,
) -> tuple[Snapshot, str]:
    """As `load`, with the name of the format, such as "RLE" or "RLE (gzip)"."""
    contents = Contents(as_request(rule, boundary, shape, invert))
    if isinstance(source, str | os.PathLike):
        contents.nearby.append(folder(os.path.dirname(os.path.abspath(os.fsdecode(source)))))
        with contextlib.ExitStack() as stack:
            file = stack.enter_context(open(source, "rb"))
            snapshot, name = _load(file, printable(os.fsdecode(source)), contents, file.seekable())
            if isinstance(contents.cells, checkpoint.SavedBoard) and contents.cells.reads_from(file):
                stack.pop_all()
            return snapshot, name
    if not hasattr(source, "read"):
        raise PatternError(f"a pattern is loaded from a path or an open file, not {quote(source)}")
    label = getattr(source, "name", None)
    if isinstance(label, str) and os.path.isfile(label):
        contents.nearby.append(folder(os.path.dirname(os.path.abspath(label))))
    label = printable(label) if isinstance(label, str) else "the input"
    with located(label):
        file = _rest_of(source)
    return _load(file, label, contents)


@contextlib.contextmanager
def blaming(source: PathLike | IO[Any]) -> Iterator[None]:
    """Put the file's name in any RuleError from the block, as when no engine runs the rule that it names."""
    try:
        yield
    except RuleError as error:
        if not isinstance(source, str | os.PathLike):
            raise
        raise RuleError(f"{printable(os.fsdecode(source))}: {error}") from None


def _rest_of(source: Any) -> Any:
    """A reader of the rest of an open file. Bytes are preferred, since its text may be wrongly decoded."""
    if not hasattr(source, "encoding"):
        return source
    with contextlib.suppress(AttributeError, io.UnsupportedOperation):
        # `reconfigure` changes nothing here, but fails if the text layer has already read ahead.
        source.reconfigure(encoding=source.encoding, errors=source.errors)
        return source.buffer
    try:
        return _opened(source.read())
    except UnicodeDecodeError as error:
        raise PatternError(f"the file is not {error.encoding} text; open it in binary mode") from None


def as_request(rule: Any, boundary: Any, shape: Any, invert: bool | None = None) -> Request:
    """Check the user's arguments before a file is read, so that a fault in them is not blamed on the file."""
    shape = None if shape is None else as_shape(shape)
    rule = None if rule is None else Rule(rule)
    resolve(rule, boundary, shape=shape)
    return Request(rule, boundary, shape, None if invert is None else bool(invert))


def load_text(text: str | bytes, label: str, request: Request) -> Snapshot:
    return _load(_opened(text), label, Contents(request), rewindable=True)[0]


def _opened(text: str | bytes) -> io.BytesIO | StringReader:
    if not isinstance(text, str):
        return io.BytesIO(text)
    if re.match(r"P[1-3][\s#]", text):  # A plain PBM image is ASCII, but Pillow reads only bytes.
        return io.BytesIO(text.encode("ascii", "replace"))
    return StringReader(text)


def _load(file: Any, label: str, contents: Contents, rewindable: bool = False) -> tuple[Snapshot, str]:
    with located(label):
        try:
            is_text = isinstance(file, StringReader)
            name = _read_text(file, contents) if is_text else _read(file, contents, label, rewindable)
        except EOFError:
            raise PatternError("the file was cut short: its compressed data ends early") from None
        except (gzip.BadGzipFile, zlib.error):
            raise PatternError("the compressed data is damaged") from None
        snapshot = place(contents)
    for message in contents.warnings:
        warn(f"{label}: {message}")
    return snapshot, name


def _read(file: BinaryIO, contents: Contents, label: str, rewindable: bool, nesting: int = 0) -> str:
    """Fill in `contents`, and return the format's name."""
    if nesting > _MAX_NESTING:
        raise LimitError(f"a file may be compressed at most {_MAX_NESTING} times over")
    first, stream = peek(file)
    if first.startswith(b"\x1f\x8b"):
        unpacked = cast(BinaryIO, gzip.GzipFile(fileobj=stream))
        return _read(unpacked, contents, label, False, nesting + 1) + " (gzip)"
    for signature, advice in _UNSUPPORTED.items():
        if re.match(signature, first, re.DOTALL):
            raise PatternError(advice)

    name = next((name for name, signature in _BINARY_SIGNATURES.items() if re.match(signature, first)), None)
    if name is None:
        return _read_text(as_text(stream), contents)
    file = file if rewindable else in_memory(stream)
    file.seek(0)
    if name != "npz":
        (npy.read if name == "npy" else images.read)(file, contents)
        return name
    with archives.opened(file) as archive:
        if checkpoint.is_checkpoint(archive):
            checkpoint.read(archive, file, contents, label)
            return name
        contents.nearby.insert(0, archives.as_place(archive))
        with archives.only_pattern(archive) as pattern:
            return _read(cast(BinaryIO, pattern), contents, label, False, nesting + 1) + " (zip)"


def _read_text(file: TextIO, contents: Contents) -> str:
    text = Text(file)
    name = detect(text, contents)
    if name in ("table", "JSON"):  # The rule says which states a cell may have.
        contents.take_rule_line()
    _TEXT_READERS[name](text, contents)
    contents.take_rule_line()
    return name
