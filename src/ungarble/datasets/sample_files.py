"""Names for files of bare samples, whose suffix must not claim another format."""

from collections.abc import Collection

import numpy as np

from ungarble.datasets.codecs import is_image
from ungarble.datasets.foreign import passed_over
from ungarble.datasets.origin import format_of

NEUTRAL = ("", ".raw", ".bin", ".data", ".dat", ".dump")
_OF_BYTES = {1: (".gray", ".bayer"), 3: (".rgb",), 4: (".rgba",)}  # by the number of channels


def claims_no_format(name: str, source: str) -> bool:
    """Tell whether a suffix is a neutral one, or is that of the `source` and names no format."""
    own = format_of(name) == format_of(source)
    return format_of(name) in NEUTRAL or (
        own and not (is_image(name) or passed_over(name).unreadable)
    )


def describes_samples(name: str, channels: int, dtype: np.dtype[np.generic]) -> bool:
    """Tell whether a suffix such as `.rgb` is true of packed samples."""
    return dtype == np.uint8 and format_of(name) in _OF_BYTES.get(channels, ())


def with_neutral_suffix(name: str, taken: Collection[str]) -> str:
    """Append `.raw` to a name, as often as it takes to make it free."""
    name += ".raw"
    return with_neutral_suffix(name, taken) if name in taken else name
