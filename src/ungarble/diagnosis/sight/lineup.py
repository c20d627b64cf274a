"""Line images up so that those of one subfolder, shard, video or camera lie together."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.reference.stretches import Examiner
from ungarble.diagnosis.evidence.reference.table import Features
from ungarble.diagnosis.steps.score import Scores

FEWEST_OF_CAMERA = 8  # images whose names differ only in their numbers
_NUMBERS = re.compile(r"\d+")


@dataclass(frozen=True)
class Lineup:
    order: Array  # the index of the image at each position
    parts: Array  # the positions at which a part starts, and then the number of images
    features: Features  # of the same images, in the source's order

    @classmethod
    def of(cls, scores: Scores, pictures: Array) -> "Lineup":
        """Images are of one camera if their names are the same but for numbers, as are those of
        `7/left.png` and `8/left.png`, or of one key of many items."""
        names = [scores.source.names[index] for index in pictures.tolist()]
        patterns = [_NUMBERS.sub("#", name) for name in names]
        counts = Counter(patterns)
        cameras = _numbered([each if counts[each] >= FEWEST_OF_CAMERA else "" for each in patterns])
        folders = _numbered([_holder(name) for name in names])
        # A folder with one or two images of a camera is an item, and no part of its own.
        _, pair, sizes = np.unique([cameras, folders], False, True, True, axis=1)
        folders[(sizes[pair] < 3) & (np.bincount(cameras)[cameras] >= FEWEST_OF_CAMERA)] = -1
        order = np.argsort(cameras, kind="stable")
        changes = np.diff([cameras[order], folders[order]], prepend=-2, append=-2).any(axis=0)
        return cls(pictures[order], np.flatnonzero(changes), scores.features[pictures])

    def parts_within(self, indices: Array) -> int:
        """The number of parts that have no images but these."""
        return int(np.logical_and.reduceat(np.isin(self.order, indices), self.parts[:-1]).sum())

    def suspicion(self, cells: Array) -> Array:
        """For the cells that start at these positions: by how many standard errors the comparison
        with all of the images favours some fault."""
        if len(cells) < 3:
            return np.zeros(len(cells))
        standards = Examiner(self.features.sample()).standards
        rows = []
        for block in self.features.blocks():
            scores = (standard.scores(block) for _, standard in standards)
            rows.append(np.hstack([each[:, 1:] - each[:, :1] for each in scores], dtype="f4"))
        evidence = np.concatenate(rows)[np.searchsorted(self.features.indices, self.order)]
        evidence -= evidence.mean(axis=0)
        evidence /= evidence.std(axis=0) + 1e-3
        sizes = np.diff(cells, append=len(evidence))
        return np.add.reduceat(evidence, cells).max(axis=1) / np.sqrt(sizes)


def _holder(name: str) -> str:
    """The video of a frame, or else the folder."""
    return name.rpartition("#")[0] or name.rpartition("/")[0]


def _numbered(keys: list[str]) -> Array:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
