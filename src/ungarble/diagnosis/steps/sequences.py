"""What the frames of one video, or the slices of one volume, say for each other."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.datasets import UNTOUCHED, Block, Source, batches
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.code_length import coding_cost
from ungarble.diagnosis.findings.results import Group
from ungarble.diagnosis.steps.assign import Assignment
from ungarble.diagnosis.steps.score import Scores
from ungarble.transforms import Mismatch, Transform

AROUND = 300  # frames that are read on each side of one that shows something, at the least
FAR = 1.5  # the ratio from which one difference between frames is clearly larger than another
SHARES = {"video": 0.5, "volume": 0.2}  # that a cause must hold. A volume is written in one go


def first_look(source: Source) -> Array:
    """Mark the images to read: all, but of a long video only a sample."""
    wanted = np.ones(len(source.names), bool)
    for block in (block for block in source.blocks if block.sample):
        wanted[block.indices] = False
        wanted[np.add(block.indices.start, block.sample)] = True
    return wanted


def closer_look(source: Source, wanted: Array, groups: Sequence[Group]) -> Array:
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


def completed(scores: Scores, assignment: Assignment) -> Assignment:
    """Give a sequence's main cause to the shots and runs of frames that show too little of it,
    such as the blank slices at the ends of a volume. Its repair must leave none the worse."""
    labels = assignment.labels.copy()
    for block in (block for block in scores.source.blocks if _medium(block, scores)):
        own = labels[block.indices.start : block.indices.stop]
        if (own == UNTOUCHED).all():
            continue
        label = int(np.bincount(own[own != UNTOUCHED]).argmax())
        transform = assignment.causes[label].hypothesis.transform
        for shot in _shots(transform, scores, block.indices) if block.medium == "video" else ():
            free = shot[labels[shot] == UNTOUCHED]
            if (labels[shot] == label).any() and _is_harmless(transform, scores.source, free):
                labels[free] = label
        if (own == label).sum() < SHARES[_medium(block, scores)] * len(own):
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


def _shots(transform: Transform, scores: Scores, frames: range) -> list[Array]:
    """The frames that were read, in runs that have the fault throughout or not at all."""
    read = frames.start + np.flatnonzero(scores.examined[frames])
    try:
        cuts = [not _follows(*pair) for pair in itertools.pairwise(_both(transform, scores, read))]
    except Mismatch:
        return []
    if len(cuts) != len(read) - 1:
        return []
    return np.split(read, np.flatnonzero(np.array(cuts, bool) | (np.diff(read) > 1)) + 1)


def _both(transform: Transform, scores: Scores, frames: Array) -> Iterator[list[Array]]:
    """Some samples of each frame, as given and as repaired."""
    for batch in batches(scores.source, frames):
        for pair in zip(batch.images, transform.undo(batch.images), strict=True):
            yield [each[::4, ::4].astype(np.float32) for each in pair]


def _follows(earlier: list[Array], later: list[Array]) -> bool:
    """Whether a frame is far more like the one before than it would be if either were repaired."""
    if len({each.shape for each in (*earlier, *later)}) > 1:
        return False
    same, *others = (np.abs(earlier[i] - later[j]).mean() for i, j in ((0, 0), (0, 1), (1, 0)))
    return bool(FAR * same < min(others))


def _breaks_join(transform: Transform, scores: Scores, pair: Array) -> bool:
    """Test whether a repair would make a frame far less like its repaired neighbour.

    `pair` is the frame and then the neighbour. A blank frame costs the same to code at any level,
    so only its neighbour can show that it is right as it is.
    """
    frames = [each for k in pair for each in _both(transform, scores, np.array([k]))]
    if len(frames) < 2:
        return False
    (given, repaired), (_, neighbour) = frames
    if not given.shape == repaired.shape == neighbour.shape:
        return False
    return bool(np.abs(repaired - neighbour).mean() > FAR * np.abs(given - neighbour).mean())


def _medium(block: Block, scores: Scores) -> str:
    """Nothing, if its images may have nothing to do with each other."""
    if block.medium in SHARES:
        return block.medium
    return "volume" * bool(scores.rows["medical"][block.indices.start : block.indices.stop].any())


def _is_harmless(transform: Transform, source: Source, indices: Array) -> bool:
    seen = 0
    for batch in batches(source, indices):
        try:
            given, repaired = coding_cost(batch.images), coding_cost(transform.undo(batch.images))
        except Mismatch:
            return False
        if (repaired > given + thresholds.CLEAR_BITS + np.sqrt(given)).any():
            return False
        seen += len(given)
    return seen == len(indices)
