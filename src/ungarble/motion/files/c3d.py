"""C3D, the binary format of motion capture, through ezc3d."""

from pathlib import Path

import numpy as np

from ungarble._core import InputError, optional
from ungarble.motion.files.markers import Marker, choose, track_name

BLOCK = 512  # bytes; the header is one block, and gives other places in blocks
SIGNATURE = 0x50  # the header's second byte
BIG_ENDIAN = 86  # the fourth byte of the parameters, in a file from a MIPS processor
_NO_MARKERS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS")  # stored among the points


def read_c3d(path: Path, wanted: str | None) -> list[Marker]:
    frames = _declared_frames(path)
    ezc3d = optional("ezc3d", "gait", f"reading {path}")
    try:
        file = ezc3d.c3d(str(path))
    except (OSError, RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"{path} is a damaged C3D file ({error})") from error
    group, header = file["parameters"]["POINT"], file["header"]["points"]
    points = file["data"]["points"][:3].T  # (frames, markers, axes)
    if len(points) < frames:
        raise InputError(f"{path} is cut short: it has {len(points)} of its {frames} frames")
    if not header["frame_rate"] > 0:
        raise InputError(f"{path} gives no frame rate")
    # A parameter holds 255 labels at most, and the rest follow in LABELS2 and so on.
    labels = [name for key in group if key.startswith("LABELS") for name in group[key]["value"]]
    others = {name for key in _NO_MARKERS if key in group for name in group[key]["value"]}
    columns = {name: k for k, name in enumerate(labels[: points.shape[1]]) if name not in others}
    unit = "".join(group["UNITS"]["value"][:1]).strip().lower()
    time = (header["first_frame"] + np.arange(len(points))) / header["frame_rate"]
    return [
        Marker(track_name(path, name), time, points[:, columns[name]], (unit,) * 3)
        for name in choose(path, columns, wanted)
    ]


def _declared_frames(path: Path) -> int:
    """The number of frames in the header, which is checked first.

    ezc3d takes all memory for a file that ends among its parameters, and says nothing of one that
    ends among its frames.
    """
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    with path.open("rb") as file:
        header = file.read(BLOCK)
        if len(header) < BLOCK or header[1] != SIGNATURE or not header[0]:
            raise InputError(f"{path} is not a C3D file")
        file.seek((header[0] - 1) * BLOCK + 3)
        fields = np.frombuffer(header, ">u2" if file.read(1) == bytes([BIG_ENDIAN]) else "<u2")
    first, last, data_block = fields[[3, 4, 8]].tolist()
    if path.stat().st_size <= (data_block - 1) * BLOCK:
        raise InputError(f"{path} is cut short: it ends before its first frame")
    return last - first + 1
