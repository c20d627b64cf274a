"""Mistakes in scaling to bytes, which need no search because the sample values give them away."""

from collections.abc import Iterator

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.decision import estimate_prior
from ungarble.diagnosis.evidence.reference.appearance import preference
from ungarble.diagnosis.evidence.reference.gaussian import FEWEST_COMPARED
from ungarble.diagnosis.faults import scaling
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.steps.score import Scores
from ungarble.transforms import Negative, Rescaled

WRAPPED = (scaling.RESCALED, scaling.AT_BOTH_ENDS)  # the signatures of a second scaling by 255
NEIGHBOURS = 6  # on each side of an image that has no zeros of its own to tell by
ALL_ALIKE = 10  # how much likelier it is that a fault struck all of a set than a part
# The rest are log-odds or log likelihood ratios, and were set by hand.
CONCLUSIVE = 7.0  # of a signature that chance does not give
WRAPPED_ZEROS = 2.0  # of zeros that wrapped round, which an overflowed white leaves too
FEW_ZEROS = 3.0  # of a few zeros among whites
BOTH_ENDS = 3.0  # of samples at both ends, since a white that overflowed leaves black at 0
NEGATIVE = 0.75  # from the appearance model, that an image is a negative. Few clean ones exceed it
APPEARANCE_WEIGHT = 2.4  # turns that output into a ratio: it lies near 2 or -2, and spreads by 1.3

NO_ZEROS = "they lie among such images, but have no zeros that would show it"
SHOWN_SO = "tensors are also saved like this on purpose, to be looked at"
OR_OVERFLOWED = "they may instead be pictures whose white overflowed to 0"


def find_scaling_mistakes(scores: Scores, has_reference: bool) -> Iterator[Candidate]:
    """Propose the images that were rounded in 0..1, saved while normalised, or scaled twice."""
    rounded = _select(scores, scaling.ROUNDED)
    yield Candidate(rounded, "values", CONCLUSIVE, oddity="rounded", remark=scaling.ROUNDED_REMARK)
    for number, standard in enumerate(scaling.STANDARDS):
        members = _select(scores, scaling.STANDARDISED + number)
        yield Candidate(members, "values", CONCLUSIVE, Hypothesis(standard), caveat=SHOWN_SO)
    has_true_zeros = len(_select(scores, scaling.TRUE_ZEROS)) > 0
    if has_reference and not has_true_zeros and scores.examined.sum() >= FEWEST_COMPARED:
        return  # if the whole set may be scaled twice, the reference is the better evidence
    wrapped = _select(scores, *WRAPPED)
    # That signature lies in the neighbours of zeros, which a garbled picture may have by chance.
    orderly = (scores.rows["disorder"] < thresholds.NOISE) & (scores.log_odds < thresholds.GARBLED)
    if len(wrapped := wrapped[orderly[wrapped]]):
        yield from _propose_rescaled(scores, wrapped)


def _select(scores: Scores, *signatures: int) -> Array:
    return np.flatnonzero(scores.examined & np.isin(scores.rows["signature"], signatures))


def _measure_negativity(scores: Scores, indices: Array) -> Array:
    """Return the appearance model's log-odds that each image is a negative."""
    rows = (row for block in scores.features[indices].blocks() for row in block)
    return np.array([preference(row[None], [Negative()]) for row in rows])


def _propose_rescaled(scores: Scores, wrapped: Array) -> Iterator[Candidate]:
    """Detect uint8 images that were multiplied by 255 again, which makes all but zeros negative."""
    each_image = _measure_negativity(scores, wrapped[:: len(wrapped) // 200 + 1]).mean()
    each_image += BOTH_ENDS * np.mean(scores.rows["signature"][wrapped] == scaling.AT_BOTH_ENDS)
    appearance = each_image * np.sqrt(min(len(wrapped), 16))
    appearance += estimate_prior(len(wrapped) / scores.examined.sum())
    log_odds, hypothesis = float(WRAPPED_ZEROS + appearance), Hypothesis(Rescaled())
    if log_odds > thresholds.APPLIED:
        sure, unsure = _find_without_zeros(scores, len(wrapped))
        yield Candidate(np.union1d(wrapped, sure), "values", log_odds, hypothesis)
        yield Candidate(unsure, None, hypothesis=hypothesis, caveat=NO_ZEROS)
    elif each_image > NEGATIVE or appearance > thresholds.PREFERRED:
        yield Candidate(wrapped, "values", log_odds, hypothesis, caveat=OR_OVERFLOWED)


def _find_without_zeros(scores: Scores, wrapped_count: int) -> tuple[Array, Array]:
    """Judge the images with too few zeros to tell by, from their neighbours and their appearance.

    One without any zeros must lie among rescaled images, with no clean one near.

    Returns:
        Those that were rescaled too, and those that may have been.
    """
    of_bytes = np.array([dtype == "uint8" and shape[2] in (1, 3) for shape, dtype in scores.kinds])
    signature = np.where(scores.examined & of_bytes[scores.kind], scores.rows["signature"], -1.0)
    known = np.flatnonzero(np.isin(signature, (*WRAPPED, scaling.TRUE_ZEROS)))
    unknown = np.flatnonzero(np.isin(signature, (scaling.NONE, scaling.FAINT)))
    clean_before = np.cumsum([0, *(signature[known] == scaling.TRUE_ZEROS)])
    places = np.searchsorted(known, unknown)
    first, last = (places - NEIGHBOURS).clip(0), (places + NEIGHBOURS).clip(max=len(known))
    surrounded = (clean_before[first] == clean_before[last]) & (len(unknown) <= 4 * len(known))
    eligible = surrounded | (signature[unknown] == scaling.FAINT)
    unknown, surrounded = unknown[eligible], surrounded[eligible]
    # Most clean photographs have true zeros, so a set without any is likely to be all alike.
    support = NEIGHBOURS if clean_before[-1] else ALL_ALIKE * (wrapped_count + 2)
    log_odds = np.where(surrounded, np.log(support), -NEGATIVE)
    log_odds += FEW_ZEROS * (signature[unknown] == scaling.FAINT)
    log_odds += APPEARANCE_WEIGHT * _measure_negativity(scores, unknown)
    sure = log_odds > thresholds.APPLIED
    return unknown[sure], unknown[~sure & surrounded & (log_odds > 0)]
