"""Raw buffers: from the bytes alone to a pixel format, a size, a stride and frames.

A buffer is no picture until it is read, so its candidates have no scope and no confidence. The
dumps of one folder mostly come from one device, so a reading is found once and tried on the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ungarble._core import Array, Progress
from ungarble.datasets import Batch, BufferSource, Hints, Skipped
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.explanations import explain, explain_parts
from ungarble.diagnosis.buffers.last_frame import with_last_frame
from ungarble.diagnosis.buffers.line_ends import without_line_ends
from ungarble.diagnosis.buffers.verdicts import Explanation, get_raw, suits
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
    members: dict[tuple[Hypothesis | None, bool], dict[int, Explanation | None]] = {}
    skipped, examined, counts = list(source.others), list[bool](), list[int]()
    for result in _explain_each(source, hints, progress):
        if isinstance(result, Skipped):
            skipped.append(result)
        pictures: Sequence[Explanation | None] = (
            [] if isinstance(result, Skipped) else [*result] or [None]
        )
        for found in pictures:
            key = (found.hypothesis, _is_sure(found)) if found else (None, False)
            members.setdefault(key, {})[len(examined)] = found
            examined.append(True)
        examined += [False] * isinstance(result, Skipped)
        counts.append(len(examined) - sum(counts))
    candidates = [_make_candidate(own, hints) for own in members.values()]
    candidates.sort(key=lambda each: (each.hypothesis is None, -len(each.indices)))
    return Proposals(source.split(counts), np.array(examined), tuple(skipped), tuple(candidates))


def _is_sure(found: Explanation) -> bool:
    return found.log_odds >= thresholds.SURELY_READS


def _make_candidate(members: dict[int, Explanation | None], hints: Hints) -> Candidate:
    """Propose the reading that these buffers share, with the rivals that all of them have."""
    indices = np.array(list(members))
    if not (found := list(filter(None, members.values()))):
        advice = "" if hints.shape else ": try --shape and --pixel-format"
        return Candidate(indices, oddity="noise", remark=NO_READING + advice)
    first, *rest = found
    shared = tuple(rival for rival in first.rivals if all(rival in each.rivals for each in rest))
    return Candidate(indices, hypothesis=first.hypothesis, repairs=first.log_odds, rivals=shared)


def _explain_each(
    source: BufferSource, hints: Hints, progress: Progress
) -> Iterator[list[Explanation] | Skipped]:
    """Yield the pictures of each buffer, searching only where no earlier reading suits it."""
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
        if not (found and _is_sure(found)) and (parts := _find_parts(data, clues[index], found)):
            yield parts
        elif found and found.log_odds >= thresholds.READS:
            complete = partial(_complete, data, len(data) < item.images.size)
            yield [found.map(complete) if clues[index].hints.frames is None else found]
        else:
            yield []


def _find_parts(data: Array, clues: Clues, whole: Explanation | None) -> list[Explanation]:
    """Find the pictures among a file's other contents, if any is likelier than the `whole`."""
    if clues.hints.shape or clues.hints.offset is not None or clues.hints.frames:
        return []
    least = max(whole.log_odds if whole else -np.inf, thresholds.READS)
    return [each for each in explain_parts(data, clues) if each.log_odds > least]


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
    framings = {each and replace(get_raw(each.hypothesis), colours="") for each in others}
    if others[0] and len(framings) == 1:
        return _reuse(others[0], len(buffers[0]), buffers[0]) or own
    return own


def _reuse(known: Explanation, size: int, data: Array) -> Explanation | None:
    """Adapt what explained a buffer of `size` bytes to another, if it makes a picture of that."""
    best = _add_frames(known.hypothesis, len(data) - size)
    if best is None or not suits(data, get_raw(best)):
        return None
    rivals = (_add_frames(each, len(data) - size) for each in known.rivals)
    return replace(known, hypothesis=best, rivals=tuple(filter(None, rivals)))


def _add_frames(hypothesis: Hypothesis, extra_bytes: int) -> Hypothesis | None:
    """Lengthen or shorten a reading by so many bytes, if they are whole frames."""
    raw = get_raw(hypothesis)
    more, left = divmod(extra_bytes, raw.frame_bytes)
    if left or raw.frames + more < 1 or (more and (raw.tiling or raw.mipmaps or raw.palette)):
        return None
    return replace(hypothesis, transform=replace(raw, frames=raw.frames + more))


def _complete(data: Array, text_mode: bool, raw: Raw) -> Raw:
    """Add what belongs to one buffer alone: a last frame that is cut off, and text mode."""
    return replace(with_last_frame(raw, data), text_mode=text_mode)
