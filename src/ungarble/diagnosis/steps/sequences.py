"""Choose which frames of a long video to read, and complete the faults of videos and volumes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.datasets import UNTOUCHED, Block, Source, batches
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.code_length import coding_cost
from ungarble.diagnosis.evidence.lossy_code import measure_lossy_cost, needs_coarse_code
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.steps.assign import Assignment
from ungarble.diagnosis.steps.score import Scores
from ungarble.transforms import Mismatch, Transform

AROUND = 300  # frames that are read on each side of one that shows something, at the least
FAR = 1.5  # the ratio from which one difference between frames is clearly larger than another
SHARES = {"video": 0.5, "volume": 0.2}  # that a cause must hold. A volume is written in one go


def choose_first_frames(source: Source) -> Array:
    """Mark the images to read: all, but of a long video only a sample."""
    wanted = np.ones(len(source.names), bool)
    for block in (block for block in source.blocks if block.sample):
        wanted[block.indices] = False
        wanted[np.add(block.indices.start, block.sample)] = True
    return wanted


def add_nearby_frames(source: Source, wanted: Array, groups: Sequence[Group]) -> Array:
    """Add the frames around those that are in a group, as far as the next ones that were read."""
    shows, more = np.zeros(len(wanted), bool), wanted.copy()
    for group in groups:
        shows[group.indices] = True
    for frames in (block.indices for block in source.blocks if block.sample):
        read = np.flatnonzero(wanted[frames])
        bounds, own = np.array([0, *read, len(frames)]), more[frames.start : frames.stop]
        for k in np.flatnonzero(shows[frames][read]):
            if bounds[k + 2] - bounds[k] > 2:
                own[max(bounds[k] - AROUND, 0) : bounds[k + 2] + AROUND] = True
    return more


def complete_sequences(scores: Scores, assignment: Assignment) -> Assignment:
    """Give a sequence's main cause to the runs of frames that show too little of it.

    Such are the blank slices at the ends of a volume. The repair must leave none the worse.
    """
    labels = assignment.labels.copy()
    for block in (block for block in scores.source.blocks if _find_medium(block, scores)):
        own = labels[block.indices.start : block.indices.stop]
        if (own == UNTOUCHED).all():
            continue
        label = int(np.bincount(own[own != UNTOUCHED]).argmax())
        transform = assignment.causes[label].hypothesis.transform
        if (own == label).sum() < SHARES[_find_medium(block, scores)] * len(own):
            continue
        free = np.flatnonzero(own == UNTOUCHED)
        for run in np.split(free, np.flatnonzero(np.diff(free) > 1) + 1) if len(free) else ():
            ends = ((run[0], run[0] - 1), (run[-1], run[-1] + 1))
            joins = [(a, b) for a, b in ends if 0 <= b < len(own) and own[b] == label]
            if _is_harmless(transform, scores.source, block.indices.start + run) and not any(
                _breaks_join(transform, scores, block.indices.start + np.array(j)) for j in joins
            ):
                own[run] = label
    return replace(assignment, labels=labels)


def _sample_both(transform: Transform, scores: Scores, frames: Array) -> Iterator[list[Array]]:
    """Yield some samples of each frame, as given and as repaired."""
    for batch in batches(scores.source, frames):
        for pair in zip(batch.images, transform.undo(batch.images), strict=True):
            yield [each[::4, ::4].astype(np.float32) for each in pair]


def _breaks_join(transform: Transform, scores: Scores, pair: Array) -> bool:
    """Test whether a repair would make a frame far less like its repaired neighbour.

    `pair` is the frame and then the neighbour. A blank frame costs the same to code at any level,
    so only its neighbour can show that it is right as it is.
    """
    frames = [each for k in pair for each in _sample_both(transform, scores, np.array([k]))]
    if len(frames) < 2:
        return False
    (given, repaired), (_, neighbour) = frames
    if not given.shape == repaired.shape == neighbour.shape:
        return False
    return bool(np.abs(repaired - neighbour).mean() > FAR * np.abs(given - neighbour).mean())


def _find_medium(block: Block, scores: Scores) -> str:
    """Return "video" or "volume", or "" if the images may have nothing to do with each other."""
    if block.medium in SHARES:
        return block.medium
    return "volume" * bool(scores.rows["medical"][block.indices.start : block.indices.stop].any())


def _is_harmless(transform: Transform, source: Source, indices: Array) -> bool:
    """Test whether a repair lengthens the code of none of these images beyond chance."""
    count = 0
    for batch in batches(source, indices):
        coarse = batch.lossy and needs_coarse_code(transform, batch.images)
        cost = measure_lossy_cost if coarse else coding_cost
        try:
            given, repaired = cost(batch.images), cost(transform.undo(batch.images))
        except Mismatch:
            return False
        if (repaired > given + thresholds.CLEAR_BITS + np.sqrt(given)).any():
            return False
        count += len(given)
    return count == len(indices)
