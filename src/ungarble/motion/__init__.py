"""Cycloids and gait."""

from ungarble.motion.cycloids import Cycloid, Descent, brachistochrone
from ungarble.motion.gait import Gait, compare, fit_gait
from ungarble.motion.tracks import Track, read_track, read_tracks

__all__ = [
    "Cycloid",
    "Descent",
    "Gait",
    "Track",
    "brachistochrone",
    "compare",
    "fit_gait",
    "read_track",
    "read_tracks",
]
