"""Keep the last frame of a recording that was stopped in the middle of it."""

from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers.verdicts import COHERENT, coherence_of
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import COMPRESSED

FEWEST_ROWS = 4  # fewer cannot be told from a trailer
SECOND_FRAME = 0.25  # of a frame. Less than that after a single picture is taken for its padding


def with_last_frame(raw: Raw, data: Array) -> Raw:
    """Add a frame to a reading if the bytes after its whole frames are the start of another."""
    if raw.tiling or raw.mipmaps or raw.palette or raw.pixel_format in COMPRESSED:
        return raw
    rest, first = (
        data[raw.header + raw.frames * raw.frame_bytes :][: raw.frame_bytes],
        raw.planes[0],
    )
    rows = min(len(rest) // first.stride, first.rows)
    short = raw.frames == 1 and len(rest) < SECOND_FRAME * raw.frame_bytes
    if rows < FEWEST_ROWS or short or not rest.any():
        return raw
    height = min(rows * first.packing.stride_rows, raw.shape[0])
    top = replace(raw, shape=(height, *raw.shape[1:]), header=0, frames=1)
    if coherence_of(np.pad(rest, (0, raw.frame_bytes)), top) > COHERENT:
        return raw
    longer = replace(raw, frames=raw.frames + 1)
    return replace(longer, missing=max(longer.end - len(data), 0))
