"""Spells in which a heel leaves its own gait, as in a stumble."""

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage

DEPARTURE = 0.06  # metres; steady walks stray by half of this


def find_departures(time: Array, places: Array, period: float) -> list[tuple[float, float]]:
    """The start and stop of each departure in (samples, 2) of forward and height.

    Each stride is held against the one before, allowing for a drift in pace and timing. A spell
    is reported from where the heel first strays to where it is back in step. The stride after a
    stumble is unlike the stumble too, so it is also held against the one before that.
    """
    even = np.arange(time[0], time[-1], period / 100)
    seen = np.abs(time[np.searchsorted(time, even).clip(max=len(time) - 1)] - even) < period / 25
    track = np.column_stack([np.interp(even, time, each) for each in places.T])
    track[~seen] = np.nan
    moves = np.column_stack([track[10:, 0] - track[:-10, 0], 2 * track[5:-5, 1]])
    misses = np.full(len(moves), np.inf)
    for lag in (*range(96, 105), *range(194, 207)):
        misses[lag:] = np.fmin(misses[lag:], np.hypot(*(moves[lag:] - moves[:-lag]).T) / 2)
    astray = np.isfinite(misses) & (misses > DEPARTURE / 2)
    spells = ndimage.find_objects(ndimage.label(ndimage.maximum_filter1d(astray, 15))[0])
    times = even[5:-5].round(3)
    return [
        (float(times[span][astray[span]][0]), float(times[span][astray[span]][-1]))
        for (span,) in spells
        if astray[span].sum() >= 8
    ]
