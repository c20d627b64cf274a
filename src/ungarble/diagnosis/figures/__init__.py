"""Screenshots: the pictures inside figures are diagnosed, and the figures never changed unasked."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Batch, Form, Skipped, Source, chunked, readable
from ungarble.datasets.source import ReadOnly, runs
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.decision import MAY_BE_WRONG
from ungarble.diagnosis.figures.panels import find_panels
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Chunk, Workers
from ungarble.transforms import Figure, chain

ONLY_SHOWN = "these are figures, so repair the arrays that they show"
GARBLED = "the picture in the figure looks garbled: scan the array that it shows"

Panel = tuple[int, Figure]
"""The index of an image, and a picture in it."""


class _Pictures(ReadOnly):
    """A source of the pictures in another source's figures."""

    def __init__(self, source: Source, panels: Sequence[Panel]) -> None:
        self._source, self._panels, self.origin = source, panels, source.origin
        self.names = [source.names[index] for index, _ in panels]
        self.chunks = runs(len(panels), 16)

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        for index, own in itertools.groupby(indices, lambda k: self._panels[k][0]):
            for batch, k in itertools.product(readable(self._source, [index]), own):
                _, figure = self._panels[k]
                picture = figure.undo(batch.images)
                lossy = batch.lossy or not figure.enlarged  # shrinking smooths as a codec does
                yield Batch(np.array([k]), picture, Form.plain(picture[0]), lossy)


def examine_figures(
    scores: Scores, diagnose: Callable[[Source], Sequence[Group]], workers: Workers
) -> tuple[Array, list[Candidate]]:
    """Return the images that are figures, and candidates for those that show a damaged picture."""
    chunks = chunked(scores.source, np.flatnonzero(scores.examined & scores.rows["margins"]))
    found = (
        workers.map(_find_in_chunk, scores.source, chunks, "Looking into figures") if chunks else ()
    )
    panels = sorted(itertools.chain.from_iterable(found), key=lambda panel: panel[0])
    figures = np.unique([index for index, _ in panels]).astype(np.int64)
    inner = diagnose(_Pictures(scores.source, panels)) if panels else ()
    return figures, list(_propose(panels, inner))


def _find_in_chunk(source: Source, chunk: Chunk) -> list[Panel]:
    return [
        (index, panel)
        for batch in readable(source, chunk)
        for index, image in zip(batch.indices.tolist(), batch.images, strict=True)
        for panel in find_panels(image)
    ]


def _propose(panels: Sequence[Panel], inner: Sequence[Group]) -> Iterator[Candidate]:
    """Propose each figure under the first fault that it shows.

    Noise is left out, and so are pictures that may be clean, since figures show both on purpose.
    """
    taken, garbled = set[int](), list[int]()
    for group in sorted(inner, key=lambda group: not group.hypothesis):
        meant = group.caveat and group.caveat != MAY_BE_WRONG
        if meant or not (group.hypothesis or group.oddity == "unknown"):
            continue
        alike = defaultdict[Figure, list[int]](list)
        for index, figure in map(panels.__getitem__, group.indices):
            if index not in taken:
                taken.add(index)
                alike[figure].append(index)
        for figure, members in alike.items():
            if (found := group.hypothesis) is None:
                garbled += members
                continue
            hypothesis = Hypothesis(chain(found.transform, figure), found.open, found.doubt)
            remark = f"for the array, x = {group.code}" if group.code else ""
            indices = np.array(members)
            yield Candidate(indices, hypothesis=hypothesis, remark=remark, caveat=ONLY_SHOWN)
    yield Candidate(np.sort(garbled), oddity="unknown", remark=GARBLED)
