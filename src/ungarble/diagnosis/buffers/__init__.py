"""Raw buffers: from the bytes alone to a pixel format, a size, a stride and frames.

A buffer is no picture until it is read, so there is no damage to decide on, only a reading. The
dumps of one folder mostly come from one device, so a reading is found once and tried on the others.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array, Progress
from ungarble.datasets import Batch, BufferSource, Hints, Skipped
from ungarble.datasets.digests import digests
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.last_frame import with_last_frame
from ungarble.diagnosis.buffers.line_ends import without_line_ends
from ungarble.diagnosis.buffers.verdicts import explain, suits
from ungarble.diagnosis.findings.results import Findings, Group
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms import Raw

NO_READING = "no reading of these bytes gives a picture"
UNCHECKED = "Flips and turns are not checked in raw buffers."
WITNESSES = 3  # dumps of one size that are searched, to find the reading that they share

_Known = tuple[Hypothesis, int]
"""A reading, and the size of the buffer that it was found in."""


def scan_buffers(source: BufferSource, hints: Hints, progress: Progress) -> Findings:
    """A group for each reading, and one for the buffers that have none."""
    members: dict[Hypothesis | None, dict[int, int]] = {}  # each one's index and digest
    skipped, by_name = list(source.others), dict[object, list[_Known]]()
    clues = [Clues(hints, name) for name in source.names]
    for index in range(len(source.names)):
        progress("Reading buffers", index, len(source.names))
        (item,) = source.read([index])
        if isinstance(item, Skipped):
            skipped.append(item)
            continue
        data = without_line_ends(item.images.ravel())
        known = by_name.setdefault(clues[index].named, [])
        fitting = (_fitted(each, data) for each in known)
        if not (hypothesis := next(filter(None, fitting), None)):
            hypothesis = _shared_reading(source, index, clues)
            known += [(hypothesis, len(data))] if hypothesis else []
        if hypothesis:
            assert isinstance(hypothesis.transform, Raw)
            raw = with_last_frame(hypothesis.transform, data)
            raw = replace(raw, text_mode=len(data) < item.images.size)
            hypothesis = replace(hypothesis, transform=raw)
        members.setdefault(hypothesis, {})[index] = int(digests(item)[0])
    advice = "" if hints.shape else ": try --shape and --pixel-format"
    groups = [_group(each, own, NO_READING + advice) for each, own in members.items()]
    groups.sort(key=lambda group: (group.hypothesis is None, -group.count))
    named = [
        replace(g, name=f"raw-{k}" if g.hypothesis else "noise-1") for k, g in enumerate(groups, 1)
    ]
    examined, scores = sum(group.count for group in groups), np.zeros(len(source.names), np.float32)
    for group in groups:
        scores[group.indices] = 1.001
    return Findings(tuple(named), source.names, scores, examined, tuple(skipped), (UNCHECKED,))


def _group(hypothesis: Hypothesis | None, members: dict[int, int], remark: str) -> Group:
    indices, prints = np.array(list(members)), np.array(list(members.values()), np.uint64)
    if hypothesis is None:
        return Group("", indices, None, "noise", remark, confidence=0.5)
    lossy = np.zeros(len(indices), bool)
    return Group("", indices, hypothesis, confidence=1.0, digests=prints, lossy=lossy)


def _shared_reading(source: BufferSource, index: int, clues: Sequence[Clues]) -> Hypothesis | None:
    """The reading of a buffer, unless most of the next few like it agree on another."""
    sized = (k for k in range(index, len(clues)) if source.sizes[k] == source.sizes[index])
    alike = [k for k in sized if clues[k].named == clues[index].named]
    heard = alike[:: len(alike) // WITNESSES or 1][:WITNESSES]
    items = (item for item in source.read(heard) if isinstance(item, Batch))
    buffers = [without_line_ends(item.images.ravel()) for item in items]
    own, *others = (
        explain(data, clues[index])
        for data in (buffers if len(buffers) == WITNESSES else buffers[:1])
    )
    agreed = others and all(others) and len({_framing(each) for each in others if each}) == 1
    return (agreed and others[0] and _fitted((others[0], len(buffers[0])), buffers[0])) or own


def _framing(hypothesis: Hypothesis) -> object:
    assert isinstance(hypothesis.transform, Raw)
    return replace(hypothesis.transform, colours="")


def _fitted(known: _Known, data: Array) -> Hypothesis | None:
    """A known reading with as many frames as this buffer has, if that makes a picture of it."""
    hypothesis, size = known
    raw = hypothesis.transform
    assert isinstance(raw, Raw)
    more, left = divmod(len(data) - size, raw.frame_bytes)
    if (
        left
        or raw.frames + more < 1
        or not suits(data, raw := replace(raw, frames=raw.frames + more))
    ):
        return None
    return replace(hypothesis, transform=raw)
