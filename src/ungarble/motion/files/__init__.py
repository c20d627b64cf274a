"""The files that hold marker trajectories: C3D, TRC, Vicon's export and plain tables."""

from pathlib import Path

from ungarble._core import InputError
from ungarble.motion.files.c3d import read_c3d
from ungarble.motion.files.markers import Marker
from ungarble.motion.files.tables import read_table

__all__ = ["Marker", "read_markers"]

LARGEST = 500 * 10**6  # bytes; a file is read whole, and takes several times its size


def read_markers(path: Path, wanted: str | None) -> list[Marker]:
    """The marker of this name, or else the file's heels."""
    if path.is_file() and (size := path.stat().st_size) > LARGEST:
        limit = f"the limit is {LARGEST // 10**6} MB: export the heels alone"
        raise InputError(f"{path} has {size // 10**6} MB, and {limit}")
    return (read_c3d if path.suffix.lower() == ".c3d" else read_table)(path, wanted)
