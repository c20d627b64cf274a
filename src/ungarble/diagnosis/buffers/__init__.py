"""Raw buffers: from the bytes alone to a pixel format, a size, a stride and frames.

A buffer is no picture until it is read, so its candidates have no scope and no confidence. The
dumps of one folder mostly come from one device, so a reading is found once and tried on the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array, Progress
from ungarble.datasets import Batch, BufferSource, Hints, Skipped
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.last_frame import with_last_frame
from ungarble.diagnosis.buffers.line_ends import without_line_ends
from ungarble.diagnosis.buffers.verdicts import Explanation, explain, suits
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms import Raw

NO_READING = "no reading of these bytes gives a picture"
SEARCHED = 3  # dumps of one size that are searched, to find the reading that they share


@dataclass(frozen=True)
class Proposals:
    """The result of searching a source's raw buffers, which is handed to the decision."""

    source: BufferSource
    examined: Array  # marks the buffers that could be read
    skipped: tuple[Skipped, ...]
    candidates: tuple[Candidate, ...]


def propose_readings(source: BufferSource, hints: Hints, progress: Progress) -> Proposals:
    """Propose each reading, the commonest first, and last the buffers that have none."""
    members: dict[Hypothesis | None, dict[int, tuple[Hypothesis, ...]]] = {}  # with their rivals
    skipped, examined = list(source.others), np.zeros(len(source.names), bool)
    for index, result in enumerate(_explain_each(source, hints, progress)):
        if isinstance(result, Skipped):
            skipped.append(result)
            continue
        examined[index] = True
        hypothesis, rivals = (result.hypothesis, result.rivals) if result else (None, ())
        members.setdefault(hypothesis, {})[index] = rivals
    candidates = [_make_candidate(each, own, hints) for each, own in members.items()]
    candidates.sort(key=lambda each: (each.hypothesis is None, -len(each.indices)))
    return Proposals(source, examined, tuple(skipped), tuple(candidates))


def _make_candidate(
    hypothesis: Hypothesis | None, members: dict[int, tuple[Hypothesis, ...]], hints: Hints
) -> Candidate:
    """Propose a reading for these buffers, with the rivals that all of them have."""
    indices = np.array(list(members))
    if hypothesis is None:
        advice = "" if hints.shape else ": try --shape and --pixel-format"
        return Candidate(indices, oddity="noise", remark=NO_READING + advice)
    first, *rest = members.values()
    shared = tuple(rival for rival in first if all(rival in others for others in rest))
    return Candidate(indices, hypothesis=hypothesis, rivals=shared)


def _explain_each(
    source: BufferSource, hints: Hints, progress: Progress
) -> Iterator[Explanation | Skipped | None]:
    """Yield a result for each buffer, searching only where no earlier reading suits it."""
    clues = [Clues(hints, name) for name in source.names]
    by_name: dict[object, list[tuple[Explanation, int]]] = {}  # each with its buffer's size
    for index in range(len(source.names)):
        progress("Reading buffers", index, len(source.names))
        (item,) = source.read([index])
        if isinstance(item, Skipped):
            yield item
            continue
        data = without_line_ends(item.images.ravel())
        known = by_name.setdefault(clues[index].named, [])
        found = next(filter(None, (_reuse(each, size, data) for each, size in known)), None)
        if found is None and (found := _find_shared_reading(source, index, clues)):
            known.append((found, len(data)))
        if found:
            text_mode = len(data) < item.images.size
            rivals = tuple(_complete(each, data, text_mode) for each in found.rivals)
            found = Explanation(_complete(found.hypothesis, data, text_mode), rivals)
        yield found


def _find_shared_reading(
    source: BufferSource, index: int, clues: Sequence[Clues]
) -> Explanation | None:
    """Find the reading of a buffer, or the one on which the next few like it agree."""
    sized = (k for k in range(index, len(clues)) if source.sizes[k] == source.sizes[index])
    alike = [k for k in sized if clues[k].named == clues[index].named]
    sample = alike[:: len(alike) // SEARCHED or 1][:SEARCHED]
    items = (item for item in source.read(sample) if isinstance(item, Batch))
    buffers = [without_line_ends(item.images.ravel()) for item in items]
    if len(buffers) < SEARCHED:
        return explain(buffers[0], clues[index])
    own, *others = (explain(data, clues[index]) for data in buffers)
    framings = {each and replace(_get_raw(each.hypothesis), colours="") for each in others}
    if others[0] and len(framings) == 1:
        return _reuse(others[0], len(buffers[0]), buffers[0]) or own
    return own


def _reuse(known: Explanation, size: int, data: Array) -> Explanation | None:
    """Adapt what explained a buffer of `size` bytes to another, if it makes a picture of that."""
    best = _add_frames(known.hypothesis, len(data) - size)
    if best is None or not suits(data, _get_raw(best)):
        return None
    rivals = (_add_frames(each, len(data) - size) for each in known.rivals)
    return Explanation(best, tuple(filter(None, rivals)))


def _add_frames(hypothesis: Hypothesis, extra_bytes: int) -> Hypothesis | None:
    """Lengthen or shorten a reading by so many bytes, if they are whole frames."""
    raw = _get_raw(hypothesis)
    more, left = divmod(extra_bytes, raw.frame_bytes)
    if left or raw.frames + more < 1:
        return None
    return replace(hypothesis, transform=replace(raw, frames=raw.frames + more))


def _complete(hypothesis: Hypothesis, data: Array, text_mode: bool) -> Hypothesis:
    """Add what belongs to one buffer alone: a last frame that is cut off, and text mode."""
    raw = with_last_frame(_get_raw(hypothesis), data)
    return replace(hypothesis, transform=replace(raw, text_mode=text_mode))


def _get_raw(hypothesis: Hypothesis) -> Raw:
    assert isinstance(hypothesis.transform, Raw)
    return hypothesis.transform
