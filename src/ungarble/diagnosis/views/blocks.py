"""Blocks that were moved whole: those of a compressed texture, or the coded units of a JPEG."""

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.views._seams import SEAM, measure_seams, measure_steps
from ungarble.transforms import Blocks

SIDES = (4, 8, 16)
FEWEST = 12  # blocks along each side, which the families need to find a row


def find_views(image: Array) -> list[Blocks]:
    """Return the blocks on whose borders the seams lie.

    A wrong width leaves a seam between all rows of blocks, and an offset one between two columns.
    """
    size = image.shape[:2]
    sides = [side for side in SIDES if all(n % side == 0 and n >= FEWEST * side for n in size)]
    if not sides:
        return []
    down, across = (measure_seams(measure_steps(each)) for each in (image, image.swapaxes(0, 1)))
    # Every other border is tested, so that larger blocks do not pass for smaller ones.
    if ruled := [side for side in sides if np.median(down[side - 1 :: 2 * side]) > SEAM / 2]:
        return [Blocks(ruled[0])]
    return [Blocks(side) for side in sides if across[side - 1 :: side].max() > SEAM]
