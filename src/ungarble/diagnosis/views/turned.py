"""Buffers that hold a picture bottom-up, as OpenGL and BMP do, or column by column."""

from ungarble._core import Array
from ungarble.transforms import Turned


def find_views(image: Array) -> list[Turned]:
    """Return both turns, since only the detector or a repair can rule one out."""
    return [Turned("flip"), Turned("transpose")]
