"""What speaks against a reading besides its code, in shares of the bits that tell them apart."""

import re
from typing import NamedTuple

import numpy as np

from ungarble.diagnosis.buffers.columns import Extent

HEADER_BITS = 100  # a header costs these besides, which counts where a picture needs few
NARROWEST, WIDEST = 12, 10  # pixels, and times its height, of a picture that is not elongated

TALLEST_PAGES = 512  # rows of a display that is addressed in pages
OF_SCREENS = re.compile(r"gray4?|mono[bw]|pages|[a0]?(rgb|bgr)[a0]?(24|565.e|332|[1-5]{3,4}le)?")
"""The names of the formats in which flat graphics are usual."""


class Traits(NamedTuple):
    """Of a reading. Each is 0 or 1, or lies between, unless it says otherwise."""

    misfit: float = 0  # the ways in which the samples do not suit the format
    header: float = 0
    odd_header: float = 0  # of a length that is no multiple of four
    trailer: float = 0
    rolled: float = 0  # a header and a trailer happen to make whole rows
    junk: float = 0  # its first rows look like a header
    mismatch: float = 0  # its rows plainly break elsewhere
    padded: float = 0  # it leaves out idle columns, which cost nothing either way
    padding: float = 0  # their share
    odd_stride: float = 0  # it has padding, and yet no round stride
    frames: float = 0  # which only seams or their likeness can have shown
    planes: float = 0  # likewise
    unsupported: float = 0  # the seams of its planes are faint
    seamed: float = 0  # its first plane has a plain seam inside, where another may start
    small: float = 0  # under 48 pixels on a side
    unusual: float = 0  # over twice as long one way as the other
    elongated: float = 0
    unnamed: float = 0  # for each of the size and the format that a file name gives otherwise
    odd_graphics: float = 0  # the share of flat bytes, if no screen or texture has the format
    trimmed_graphics: float = 0  # the same if it has padding or a header, which may be a border
    usual: float = 0  # it fills the buffer, and both of its sides are multiples of 16

    @property
    def penalty(self) -> float:
        return float(np.dot(self, WEIGHTS))


WEIGHTS = Traits(
    misfit=0.106,
    header=0.017,
    odd_header=0.007,
    trailer=0.019,
    rolled=0.065,
    junk=0.051,
    mismatch=0.033,
    padded=-0.007,
    padding=-0.111,
    odd_stride=0.011,
    frames=0.0,
    planes=-0.022,
    unsupported=0.024,
    seamed=0.036,
    small=0.049,
    unusual=0.097,
    elongated=0.3,
    unnamed=0.02,
    odd_graphics=0.201,
    trimmed_graphics=0.096,
    usual=-0.03,
)
"""`python -m training buffers` fits them, on buffers planted from the training photographs.
That of `usual` was set by hand, since few planted sizes are usual ones."""
FITTED_ON = {"buffer_traits": 2}  # the version of the features, see docs/models.md


def scale(rate: float) -> float:
    """The bits a byte that penalties are shares of. Noise adds to the code, but tells nothing."""
    return max(min(rate, 8 - rate), 0) + 0.05


def of_extent(extent: Extent, size: int) -> Traits:
    return Traits(
        header=bool(extent.start),
        rolled=bool(extent.start) and size % extent.stride == 0,
        mismatch=extent.mismatch,
        padded=extent.padded,
        padding=extent.padded * (1 - extent.used / extent.stride),
    )
