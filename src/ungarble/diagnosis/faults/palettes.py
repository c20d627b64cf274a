"""The indices of a palette, taken for grey levels. Without the palette there is no repair.

In a grey picture, the usual neighbours of a level are those next to it. An index has its usual
neighbours too, but they may have any numbers.
"""

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import levels

REMARK = "the samples look like the indices of a palette, which is needed to bring the picture back"
FEWEST_INDICES, FEWEST_PIXELS = 12, 96 * 96
RESTLESS = 0.15  # the share of neighbours that differ. A map of labels has fewer
PARTNERS = 6
LEAD = 0.1  # of an index's own partners over its nearest numbers. Photographs have under 0.05
ROWS = 256


def holds_indices(image: Array) -> bool:
    """For one (height, width, 1) image."""
    if image.dtype != np.uint8 or image.size < FEWEST_PIXELS:
        return False
    ranks = levels(image[None, :: len(image) // ROWS + 1])[0, 0].astype(np.int32)
    left, right = ranks[:, :-1], ranks[:, 1:]
    differing = left != right
    if ranks.max() + 1 < FEWEST_INDICES or differing.mean() < RESTLESS:
        return False
    # The partners are chosen on some rows, and counted on the others.
    pairs, first = left * 256 + right, (np.arange(len(ranks)) // 2 % 2 == 0)[:, None]
    seen, counted = (
        np.bincount(pairs[differing & rows], minlength=1 << 16).reshape(256, 256)
        for rows in (first, ~first)
    )
    partners = np.argsort(-(seen + seen.T), axis=1)[:, :PARTNERS]
    usual = np.take_along_axis(counted, partners, axis=1).sum()
    nearest = sum(np.trace(counted, k) for k in range(-PARTNERS // 2, PARTNERS // 2 + 1))
    return bool(usual - nearest > LEAD * counted.sum())
