"""Treat the frames of one video shot as one group, so that a repaired shot does not flicker.

A codec leaves each frame different errors, so frames that share a fault may each favour a slightly
different repair, or none. Within a shot, the Viterbi algorithm gives every frame the cause that
saves most, at a high cost for each change of cause.
"""

import itertools
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.datasets import UNTOUCHED, Source, batches
from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.steps.assign import Assignment
from ungarble.diagnosis.steps.score import Scores

THUMBNAIL = 32  # samples along each side, by which frames are compared
# The difference between two frames, over their contrast, is about 1.1 if they are unrelated.
UNRELATED = 0.9  # a larger one is always a cut
CUT, SUDDEN = 0.5, 1.25  # so is one above the first, if it is the second times those nearby
NEARBY = 9  # differences. A quick pan makes them all large
CAUSES = 3  # that are tried on a shot, besides the commonest of its video
# These are in nats. A false repair costs a clean frame 2% of its code or more, and so 4 nats.
SAVING_UNIT = 0.005  # the share of a frame's code that counts for one
SWITCH = 12.0  # for a change of cause inside a shot
NEAR_MISS = 0.9  # the weight of the evidence for a cause that is not the commonest of its video


def assign_shots(scores: Scores, assignment: Assignment) -> Assignment:
    """Label anew the frames of each shot in which any frame has a cause."""
    labels = assignment.labels.copy()
    for frames in _list_videos(scores):
        if not (commonest := _rank_causes(assignment, np.array(frames))[:1]):
            continue
        for shot in _split_shots(scores, frames):
            if not (own := _rank_causes(assignment, shot)[:CAUSES]):
                continue
            tried = list(dict.fromkeys(commonest + own))
            hypotheses = [assignment.causes[label].hypothesis for label in tried]
            states = _find_best_path(_weigh_frames(scores.source, shot, hypotheses))
            labels[shot] = np.array([UNTOUCHED, *tried])[states]
    return replace(assignment, labels=labels)


def extend_over_shots(scores: Scores, garbled: Array) -> Array:
    """Add to the marked frames those of the same shots that the detector's log-odds go with."""
    extended = garbled.copy()
    for frames in (frames for frames in _list_videos(scores) if garbled[frames].any()):
        for shot in (shot for shot in _split_shots(scores, frames) if garbled[shot].any()):
            extended[shot] |= _find_best_path(np.outer(scores.log_odds[shot], [0, 1])) == 1
    return extended


def _list_videos(scores: Scores) -> list[range]:
    return [block.indices for block in scores.source.blocks if block.medium == "video"]


def _rank_causes(assignment: Assignment, frames: Array) -> list[int]:
    """List the labels of some frames, in the order of the bits that each saves on them."""
    frames = frames[assignment.labels[frames] != UNTOUCHED]
    totals = np.bincount(assignment.labels[frames], assignment.gains[frames] + 1)
    return np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)].tolist()


def _split_shots(scores: Scores, video: range) -> list[Array]:
    """Split the frames that were read at each cut, and where frames were left out."""
    frames = video.start + np.flatnonzero(scores.examined[video])
    thumbnails = (
        image[:: len(image) // THUMBNAIL + 1, :: image.shape[1] // THUMBNAIL + 1].astype(np.float32)
        for batch in batches(scores.source, frames)
        for image in batch.images
    )
    changes = np.array([_measure_change(*pair) for pair in itertools.pairwise(thumbnails)])
    usual = ndimage.median_filter(changes, NEARBY) if len(changes) else changes
    cuts = changes > np.clip(SUDDEN * usual, CUT, UNRELATED)
    return np.split(frames, np.flatnonzero(cuts | (np.diff(frames) > 1)) + 1)


def _measure_change(earlier: Array, later: Array) -> float:
    if earlier.shape != later.shape:
        return 1.0
    contrast = (earlier.std() + later.std()) / 2
    return float(np.abs(earlier - later).mean() / (contrast + 1e-6))


def _weigh_frames(source: Source, frames: Array, hypotheses: list[Hypothesis]) -> Array:
    """Return the (frames, states) evidence for being clean, and then for each hypothesis.

    A saving counts by its logarithm, but a loss in full, so that a clean frame keeps its state.
    """
    extractors = (Extractor(batch.images, batch.lossy) for batch in batches(source, frames))
    savings = np.vstack([np.transpose([*map(x.measure_savings, hypotheses)]) for x in extractors])
    units = savings / SAVING_UNIT
    evidence = np.where(units > 0, 2 * np.log1p(np.abs(units)), units)
    evidence[:, 1:] = np.minimum(evidence[:, 1:], NEAR_MISS * evidence[:, 1:])
    return np.pad(evidence, ((0, 0), (1, 0)))


def _find_best_path(evidence: Array) -> Array:
    """Return the sequence of states with the most evidence, less SWITCH for each change."""
    totals = evidence.copy()
    for k in range(1, len(totals)):
        totals[k] += np.maximum(totals[k - 1], totals[k - 1].max() - SWITCH)
    states = totals.argmax(axis=1)
    for k in reversed(range(len(totals) - 1)):
        if totals[k, states[k + 1]] >= totals[k].max() - SWITCH:
            states[k] = states[k + 1]
    return states
