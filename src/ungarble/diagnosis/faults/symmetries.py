"""Faults after which an image is still a picture: turns, channel orders and negatives.

They cost the same bits either way, so the search cannot find them. The comparison with clean images
and the backbone do, and this module turns what they find into a transform.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.code_length import coding_cost
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.thresholds import CLEAR_BITS
from ungarble.transforms import (
    BayerPhase,
    ChannelOrder,
    ChromaSwap,
    Negative,
    Rescaled,
    Transform,
    Turn,
    chain,
)

Step = TypeVar("Step", bound=Transform)

OF_COLOUR = (ChannelOrder, ChromaSwap, BayerPhase)
REACHED = 0.97  # of the white that a negative was taken from, by its brightest sample
WHITE_GUESSED = "the level of white is a guess, since no sample comes near it"
OR_RESCALED = f"it fits as well that {Rescaled().describe()}"


def _has(faults: Sequence[Transform], kind: type | tuple[type, ...]) -> bool:
    return any(isinstance(fault, kind) for fault in faults)


def can_strike(faults: Sequence[Transform], channels: Array, upright: Array) -> Array:
    """Mark the images that these faults can be undone in. An EXIF turn must not be disturbed."""
    colour = (channels == 3) | (channels == 4)
    return (colour | (not _has(faults, OF_COLOUR))) & (upright | (not _has(faults, Turn)))


def variant(faults: Sequence[Transform], shape: tuple[int, ...], dtype: str) -> str:
    """Return a word that is the same for images which one transform serves."""
    return f"{dtype} {shape[2] in (2, 4)}" if _has(faults, Negative) else ""


def fitted(fault: Step, extremes: Array) -> Step | Negative:
    """Fit a fault to images whose darkest and brightest pixels are `extremes`: (2, channels).

    A negative needs to know what white is.
    """
    if not isinstance(fault, Negative):
        return fault
    darkest, top, alpha = extremes.min(), extremes.max(), extremes.shape[1] in (2, 4)
    if extremes.dtype.kind == "f":
        return Negative(0.0 if darkest < 0 else 1.0 if top <= 1 else 255.0, alpha)
    fills_type = extremes.dtype == np.uint8 or darkest < 0
    return Negative(None if fills_type else 2 ** max(int(top).bit_length(), 8) - 1, alpha)


def explain(
    faults: Sequence[Transform], open_: tuple[str, ...], extremes: Array, batches: Sequence[Array]
) -> Hypothesis:
    """Make the transform for a group with these faults, some of whose images are in `batches`.

    Bytes that were multiplied by 255 differ from a negative by one level, and in their zeros, which
    stay zeros. So the code tells the two apart, unless there are none.
    """
    steps: list[Transform] = [fitted(fault, extremes) for fault in faults]
    if not _has(faults, Negative) or extremes.dtype != np.uint8:
        whites = [step.white for step in steps if isinstance(step, Negative) and step.white]
        guessed = any(extremes.max() < REACHED * white for white in whites)
        return Hypothesis(chain(*steps), open_, WHITE_GUESSED * guessed)
    alpha = extremes.shape[1] in (2, 4)  # left alone by both, so that the colours decide
    negative, rescaled = (
        sum(coding_cost(each.undo(images)).sum() for images in batches)
        for each in (Negative(alpha=alpha), Rescaled(alpha))
    )
    if rescaled < negative - CLEAR_BITS:
        steps = [Rescaled() if isinstance(step, Negative) else step for step in steps]
    tied = abs(negative - rescaled) <= CLEAR_BITS
    return Hypothesis(chain(*steps), open_, OR_RESCALED if tied else "")
