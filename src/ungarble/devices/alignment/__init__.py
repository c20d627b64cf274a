"""Where a pipeline puts pixels: measured on each pair, and then said as a rule for any size."""

from ungarble.devices.alignment.doubts import telling_size, twins
from ungarble.devices.alignment.exif import follows_exif
from ungarble.devices.alignment.landmarks import Landmarks, find_landmarks
from ungarble.devices.alignment.placements import placements
from ungarble.devices.alignment.ranking import gives_sizes, leading
from ungarble.devices.alignment.rules import Chain
from ungarble.devices.alignment.views import agreeing

__all__ = [
    "Chain",
    "Landmarks",
    "agreeing",
    "find_landmarks",
    "follows_exif",
    "gives_sizes",
    "leading",
    "placements",
    "telling_size",
    "twins",
]
