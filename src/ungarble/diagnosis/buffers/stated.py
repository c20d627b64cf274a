"""The reading that hints state in full, which needs no search."""

from dataclasses import replace

from ungarble._core import Array, InputError
from ungarble.datasets import Hints
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.indexed import find_palette
from ungarble.diagnosis.buffers.verdicts import make_hypothesis
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import PixelFormat


def read_as_stated(data: Array, clues: Clues) -> Hypothesis | None:
    """Return the reading if the hints give a format, size and offset. The rest has defaults."""
    hints, form = clues.hints, clues.told_format
    if not (form and hints.shape and hints.offset is not None):
        return None
    raw = make_raw(form, hints, len(data))
    if form.name.startswith("pal") and (table := clues.told_palette or find_palette(data)):
        raw = raw.with_palette(table)
    return make_hypothesis(data, raw, clues)


def make_raw(form: PixelFormat, hints: Hints, size: int) -> Raw:
    """Lay out a buffer of `size` bytes. Unless the hints count its frames, it has all that fit."""
    height, width = (hints.shape or ())[:2]
    raw = replace(Raw.of(form, height, width), header=hints.offset or 0)
    first, *later = raw.planes
    if hints.stride and hints.stride != first.used:
        if hints.stride < first.used:
            raise InputError(
                f"a row of {width:,} pixels in {form.name} takes {first.used:,} bytes, which is "
                f"more than the stride of {hints.stride:,}"
            )
        spare = [max(hints.stride * each.used // first.used - each.used, 0) for each in later[:1]]
        raw = replace(raw, padding=hints.stride - first.used, later_padding=next(iter(spare), None))
    raw = raw.tiled(hints.tiling or "linear")
    raw = replace(raw, frames=hints.frames or max((size - raw.end) // raw.frame_bytes + 1, 1))
    if raw.end > size:
        raise InputError(f"that reading takes {raw.end:,} bytes, and the buffer has {size:,}")
    return raw
