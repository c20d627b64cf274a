"""A buffer that was written in text mode, and so has 0D before every 0A."""

import numpy as np

from ungarble._core import Array

LONGEST = 1 << 26  # bytes. Such a buffer cannot be read a frame at a time


def without_line_ends(data: Array) -> Array:
    """The bytes that were meant, or the very same array if it bears no sign of text mode."""
    if len(data) > LONGEST:
        return data
    feeds = np.flatnonzero(data[1:] == ord("\n"))
    # A flat colour that holds these two bytes has them at the same place in every pixel.
    if len(feeds) < 3 or (data[feeds] != ord("\r")).any() or _in_step(feeds):
        return data
    return np.delete(data, feeds)


def _in_step(places: Array) -> bool:
    """Whether they are more regular as they lie than with a byte taken out at each."""
    return bool(np.gcd.reduce(np.diff(places)) > np.gcd.reduce(np.diff(places) - 1))
