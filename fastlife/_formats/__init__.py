"""Pattern files, array files and checkpoints: Snapshots in and out."""

from fastlife._base.atomic import atomic_write, check_path
from fastlife._formats.library import pattern, pattern_names
from fastlife._formats.loading import blaming, load, load_with_format, loads
from fastlife._formats.saving import EXTENSIONS, check_writable, save, to_rle

__all__ = [
    "EXTENSIONS",
    "atomic_write",
    "blaming",
    "check_path",
    "check_writable",
    "load",
    "load_with_format",
    "loads",
    "pattern",
    "pattern_names",
    "save",
    "to_rle",
]
