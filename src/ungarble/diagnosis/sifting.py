"""Find a few damaged images among very many.

In a large set, the most suspicious images are all clean oddities, and a search for a formula is too
slow to work through them. Trying a formula is quick, so the usual ones are tried on a wide crowd.
"""

import itertools

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Source, chunked, readable
from ungarble.diagnosis.casework import Casework
from ungarble.diagnosis.judge import Judge
from ungarble.diagnosis.proof import Proof
from ungarble.diagnosis.signs import Sign
from ungarble.diagnosis.workers import Chunk
from ungarble.transforms import NAMED, AlternateRows, Layout, Stride

LARGE = 5000  # images; in a smaller set the search gets far enough down its lists
CROWD = 0.02  # the share of them that is sifted
USUAL = (
    *(NAMED[name] for name in ("chw-as-hwc", "hwc-as-chw", "fortran", "swapped-sides")),
    *(NAMED[name] for name in ("fields", "interlace", "fftshift", "sign")),
    Layout("h c w", (0, 0, 0)),
    Layout("c w h", (0, 0, 0)),
    Layout("h2 w2 h1 w1 c", (2, 2, 0, 0, 0)),
    *(Layout("h1 w1 h2 w2 c", (0, 0, side, side, 0)) for side in (4, 8, 16)),
    *(AlternateRows(1, shift) for shift in (0, -2, 2)),
    *(Stride(padding) for padding in (1, 2, 3, 4)),
)


def sift(case: Casework) -> Array:
    """The unexplained images that one of the usual faults fits."""
    waiting = np.flatnonzero(case.unexplained)
    if len(waiting) < LARGE:
        return waiting[:0]
    ranked = waiting[np.argsort(-case.signs[waiting, Sign.DISORDER], kind="stable")]
    crowd = chunked(case.source, ranked[: round(CROWD * len(ranked))])
    found = case.workers.map(_fitting, case.source, crowd, "Sifting")
    return np.array([*itertools.chain.from_iterable(found)], int)


def _fitting(source: Source, chunk: Chunk) -> list[int]:
    found = []
    for batch in readable(source, chunk):
        judge = Judge(batch.images, batch.lossy)
        gains = sum(judge.gains(transform, Proof.SUPPORT) for transform in USUAL)
        found += batch.indices[np.flatnonzero(gains)].tolist()
    return found
