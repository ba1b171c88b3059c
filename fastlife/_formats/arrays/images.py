"""Black-and-white PNG and PBM images, one pixel to a cell, in which dark is alive."""

from __future__ import annotations

import io
import struct
import zlib
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import printable
from fastlife._base.errors import FastlifeError, PatternError
from fastlife._cells import Bitmap, bands
from fastlife._formats.common.contents import Contents

if TYPE_CHECKING:
    from PIL.Image import Image

# Deflate shrinks data at most 1,032 times, and a pixel takes at least one bit.
MAX_PIXELS_PER_BYTE = 8 * 1032
# With more than two shades, each must be this close to black or to white, out of 255.
TOLERANCE = 48
# With a larger share of dark pixels than this, the dark ones may well be the background.
CROWDED = 0.6
# A stripe is a run of equal rows or columns. An image counts as magnified if no stripe is one pixel thick,
# and the thinnest times the number of stripes exceeds this many pixels. An unmagnified block has 4.
MAGNIFIED = 16
# Bytes that each pixel of a row takes while its shade is worked out.
ROW_BYTES = 24


def read(file: BinaryIO, contents: Contents) -> None:
    # The plugins are used directly: Image.open refuses large boards, and they are checked here instead.
    from PIL.PngImagePlugin import PngImageFile
    from PIL.PpmImagePlugin import PpmImageFile

    is_png = file.read(1) == b"\x89"
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    try:
        image = PngImageFile(file) if is_png else PpmImageFile(file)
        if image.width * image.height > size * (MAX_PIXELS_PER_BYTE if is_png else 8):
            raise EOFError("it is too short for the size in its header")
        if getattr(image, "n_frames", 1) > 1:
            raise PatternError("the image is an animation; save one frame of it")
        pixel_bytes = 1.25 if image.mode in ("1", "L", "P") else 4.25  # in Pillow, and then packed
        memory.require(int(image.width * (image.height * pixel_bytes + ROW_BYTES)), "the image")
        if not is_png and image.tile[0][0] == "raw":  # Pillow's own check can be switched off by the host.
            bits = {"1": 1, "L": 8, "RGB": 24, "F": 32}.get(image.mode, 16)
            if size - image.tile[0][2] < image.height * -(-image.width * bits // 8):
                raise EOFError("it is too short for the size in its header")
        if is_png:
            image.verify()  # Loading skips the checksums of the pixels.
            file.seek(0)
            image = PngImageFile(file)
        image.load()
        contents.cells = bitmap = _threshold(image, (contents.states - 1).bit_length())
    except (OSError, SyntaxError, EOFError, ValueError, IndexError, struct.error, zlib.error) as error:
        if isinstance(error, FastlifeError):
            raise
        raise PatternError(f"the image is damaged: {printable(str(error))}") from None
    if scale := _magnification(bitmap):
        raise PatternError(
            f"the image seems to be magnified about {scale} times: shrink it with "
            "image.resize((columns, rows), Image.NEAREST), or for a cell to each pixel "
            "use fl.Grid(np.asarray(image.convert('L')) < 128)"
        )
    if bitmap.population() > CROWDED * image.width * image.height and contents.request.invert is None:
        raise PatternError(
            "most of the image is dark, so it is unclear what is alive: pass invert=False or --no-invert "
            "for the dark pixels, and invert=True or --invert for the light ones"
        )


def _magnification(bitmap: Bitmap) -> int | None:
    """The factor by which the image seems to be magnified, if any: the thickness of its thinnest stripe."""
    words, width = bitmap.words[0], bitmap.shape[1]
    new_rows = (words[1:] != words[:-1]).any(axis=1)
    stripes = _stripes(new_rows, words.any(axis=1))
    if stripes.min(initial=2) < 2:
        return None
    new_columns, used_columns = np.zeros(width - 1, bool), np.zeros(width, bool)
    for band in bands(bitmap.shape, nbytes=1 << 18):
        cells = bitmap.read(band).to_states()
        new_columns |= (cells[:, 1:] != cells[:, :-1]).any(axis=0)
        used_columns |= cells.any(axis=0)
    stripes = np.concatenate([stripes, _stripes(new_columns, used_columns)])
    scale = int(stripes.min()) if len(stripes) else 0
    return scale if scale > 1 and scale * len(stripes) > MAGNIFIED else None


def _stripes(changes: NDArray[np.bool_], used: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The thickness of each stripe that has live cells. Empty stripes may be grid lines, so are left out."""
    edges = np.flatnonzero(np.concatenate([[True], changes, [True]]))
    return np.diff(edges)[used[edges[:-1]]]


def _threshold(image: Image, layers: int) -> Bitmap:
    bitmap = Bitmap.empty((image.height, image.width), layers)
    seen = np.zeros(256, bool)
    for band in bands(bitmap.shape, nbytes=1 << 18):
        shades = _shades(image.crop((0, band.top, image.width, band.bottom)))
        seen[shades] = True
        bitmap.write(band.top, 0, Bitmap.from_states(shades < 128))
    used = np.flatnonzero(seen)
    has_both = used[0] < 128 <= used[-1]
    is_crisp = not seen[TOLERANCE + 1 : 255 - TOLERANCE].any()
    if not ((has_both and (is_crisp or len(used) == 2)) or (len(used) == 1 and is_crisp)):
        raise PatternError(
            f"the image is not black and white: it has {len(used)} shade(s), from {used[0]} to {used[-1]} "
            "out of 255; threshold it first"
        )
    return bitmap


def _shades(image: Image) -> NDArray[np.uint8]:
    """The shade of each pixel, from 0 for black to 255 for white, as it would look on white paper."""
    if image.mode.startswith("I"):
        deep = np.asarray(image)
        return np.where(deep == image.info.get("transparency", -1), 255, deep >> 8).astype(np.uint8)
    if not image.has_transparency_data:
        return np.asarray(image.convert("L"))
    shade, opacity = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA"), np.uint16), -1, 0)
    on_white: NDArray[np.uint8] = (255 - (255 - shade) * opacity // 255).astype(np.uint8)
    return on_white
