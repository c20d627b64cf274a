"""Text and sound repeat themselves too, and so could pass for rows of pixels."""

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers.code_length import floats

SOUND_TYPES = ("<i2", ">i2", "<i4", "<f4", "u1")
SPELL = 4096  # samples: a tenth of a second, or some rows
CENTRED = 0.1  # a spell's mean over its deviation. A normalised photograph has about 0.5
SMOOTH = 1.0  # the step between a channel's samples, likewise. Noise has 1.4
STILL = 0.2  # the share of steps that are zero, from which the samples are those of graphics


def is_text(data: Array) -> bool:
    some = np.asarray(data[: 1 << 16])
    printable = (some >= ord(" ")) | np.isin(some, list(b"\t\r\n"))
    return bool(printable.all() and (some < 127).mean() > 0.9 and (some == ord("\n")).any())


def is_sound(data: Array) -> bool:
    """Whether its samples swing smoothly about zero all the time, as no picture's do."""
    for dtype in map(np.dtype, SOUND_TYPES):
        length = SPELL * dtype.itemsize
        starts = np.arange(len(data) // length)[:: len(data) // length // 32 + 1] * length
        if len(starts) < 4:
            continue
        spells = floats(np.stack([data[start : start + length] for start in starts]).view(dtype))
        spells = spells.astype(np.float64) - 128 * (dtype == np.uint8)
        if _swings(spells[:, ::2]) and _swings(spells[:, 1::2]):  # it may be stereo
            return True
    return False


def _swings(spells: Array) -> bool:
    spells = spells[(spread := spells.std(axis=1)) > 0.05 * spread.max()]  # but for silence
    if not len(spells):
        return False
    centred = np.median(np.abs(spells.mean(axis=1)) / spells.std(axis=1)) < CENTRED
    steps = np.diff(spells)
    return bool(centred and steps.std() < SMOOTH * spells.std() and (steps == 0).mean() < STILL)
