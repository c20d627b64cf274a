"""What speaks against a reading besides its code, as a share of the bits that tell readings apart.

They were set by trial, on buffers planted from the training photographs.
"""

from ungarble.diagnosis.buffers.columns import Extent

MISFIT = 0.08  # for each way in which the samples do not suit the format
HEADER, TRAILER = 0.012, 0.016
ROLLED = 0.05  # for a header and a trailer that happen to make whole rows
MISMATCH = 0.02  # for rows that plainly break elsewhere
PADDED = -0.015  # for leaving out idle columns, which cost nothing either way
FRAMED = -0.03  # for frames or planes, which only seams or their likeness can have shown
UNSUPPORTED = 0.02  # for planes whose seams are faint
UNNAMED = 0.02  # for a size, and for a format, other than the file name's
ELONGATED = 0.3  # for a picture that is narrower than so many pixels, or so many times too wide
NARROWEST, WIDEST = 12, 10


def scale(rate: float) -> float:
    """The bits a byte that penalties are shares of. Noise adds to the code, but tells nothing."""
    return max(min(rate, 8 - rate), 0) + 0.05


def of_extent(extent: Extent, size: int) -> float:
    rolled = bool(extent.start) and size % extent.stride == 0
    padding = extent.padded * (1 + 3 * (1 - extent.used / extent.stride))
    return MISMATCH * extent.mismatch + PADDED * padding + ROLLED * rolled
