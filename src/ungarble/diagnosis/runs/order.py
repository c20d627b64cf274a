"""Order images so that those of one subfolder, shard, video or camera lie together."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array

FEWEST_OF_CAMERA = 8  # images whose names differ only in their numbers
FEWEST_IN_PART = 3  # a folder with fewer images of a camera is one item of a data set
_NUMBERS = re.compile(r"\d+")


@dataclass(frozen=True)
class ImageOrder:
    """Images in a row, cut into parts: a part is the images of one camera in one folder.

    Attributes:
        indices: The index of the image at each position.
        borders: The position at which each part starts, and then the number of images.
    """

    indices: Array
    borders: Array

    def split(self, positions: Array) -> list[Array]:
        """Return the images at these ascending positions, with one array for each part."""
        pieces = np.split(self.indices[positions], np.unique(positions.searchsorted(self.borders)))
        return [each for each in pieces if len(each)]

    def arrange(self, rows: Array) -> Array:
        """Put rows that follow the order of the source into this order."""
        return rows[np.searchsorted(np.sort(self.indices), self.indices)]

    def count_parts_within(self, indices: Array) -> int:
        """Count the parts that have no images but these."""
        return int(np.logical_and.reduceat(np.isin(self.indices, indices), self.borders[:-1]).sum())


def order_images(all_names: Sequence[str], indices: Array) -> ImageOrder:
    """Order some images of a source by camera, and otherwise as they come.

    Images are of one camera if their names are the same but for numbers, as are `7/left.png` and
    `8/left.png`, or the values of one key in many items.
    """
    names = [all_names[index] for index in indices.tolist()]
    patterns = [_NUMBERS.sub("#", name) for name in names]
    counts = Counter(patterns)
    cameras = _number(each if counts[each] >= FEWEST_OF_CAMERA else "" for each in patterns)
    folders = _number(name.rpartition("#")[0] or name.rpartition("/")[0] for name in names)
    _, part, sizes = np.unique(cameras * len(names) + folders, False, True, True)
    has_camera = np.bincount(cameras)[cameras] >= FEWEST_OF_CAMERA
    folders[has_camera & (sizes[part] < FEWEST_IN_PART)] = -1
    order = np.argsort(cameras, kind="stable")
    changes = np.diff([cameras[order], folders[order]], prepend=-2, append=-2).any(axis=0)
    return ImageOrder(indices[order], np.flatnonzero(changes))


def sample_evenly(values: Array, count: int) -> Array:
    """Return up to `count` values, each from the middle of its share of the array."""
    places = np.unique((np.arange(count) + 0.5) * len(values) // count).astype(np.int64)
    return values[places] if len(values) else values


def _number(keys: Iterable[str]) -> Array:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
