"""Bytes as a provisional picture, so that every family of faults also works on a raw buffer.

A texture in Morton order or in tiles has no stride, so the search of buffers cannot read it. Cut
into rows of a likely width, it is a picture with a wrong layout, which can be undone.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.datasets import BufferSource, Hints, readable
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.decision import is_worth_applying
from ungarble.diagnosis.evidence.code_length import coding_cost
from ungarble.diagnosis.evidence.detector import detect
from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.hypothesis import Hypothesis, Suspects
from ungarble.diagnosis.registry import registered
from ungarble.diagnosis.search import explain
from ungarble.diagnosis.steps.assign import fit
from ungarble.transforms import Raw, chain
from ungarble.transforms.pixel_formats import COMPRESSED, FORMATS

PROVISIONAL = {4: "rgba", 3: "rgb24", 1: "gray"}  # formats, by their bytes for a pixel
SMALLEST_SIDE = 32
GUESSED = "the pixel format and the width are a guess"


def split_rearranged(candidate: Candidate, source: BufferSource, hints: Hints) -> list[Candidate]:
    """Split off the buffers that share a fault with the first, which their reading did not undo."""
    (batch,) = readable(source, candidate.indices[:1])
    if hints.tiling or _looks_sound(candidate, batch.images):
        return [candidate]
    found = []
    for reading in _list_readings(batch.images.size, candidate.hypothesis, hints):
        picture = Extractor(reading.transform.undo(batch.images))
        if picture.detection.log_odds[0] < thresholds.IN_VIEW:
            continue
        faults = [fault for fault in registered("image") if not fault.rereads]
        cause = explain(faults, Suspects([*picture.images]), [picture])
        if cause and is_worth_applying(cause.assessment.damaged, cause.assessment.repairs):
            repaired = cause.hypothesis.transform.undo(picture.images)
            found.append((coding_cost(repaired)[0] / repaired.size, reading, cause))
    if not found:
        return [candidate]
    _, reading, cause = min(found, key=lambda each: each[0])
    alike = [k for k in candidate.indices.tolist() if source.sizes[k] == batch.images.size]
    pictures = (Extractor(reading.transform.undo(x.images)) for x in readable(source, alike[1:]))
    joins = [True, *(fit(cause, each).log_odds[0] > thresholds.MEMBER for each in pictures)]
    members = np.compress(joins, alike)
    hypothesis = Hypothesis(
        chain(cause.hypothesis.transform, reading.transform),
        tuple(dict.fromkeys(cause.hypothesis.open + reading.open)),
        "; ".join(filter(None, [reading.doubt, cause.hypothesis.doubt])),
    )
    rest = replace(candidate, indices=np.setdiff1d(candidate.indices, members))
    return [Candidate(members, hypothesis=hypothesis, exact=cause.assessment.exact), rest]


def _looks_sound(candidate: Candidate, data: Array) -> bool:
    """Test whether a reading is that of a texture, or has a first frame that shows no damage."""
    raw = candidate.hypothesis.transform if candidate.hypothesis else None
    if isinstance(raw, Raw) and (raw.tiling or raw.palette or raw.pixel_format in COMPRESSED):
        return True
    if not isinstance(raw, Raw) or min(raw.shape[:2]) < SMALLEST_SIDE:
        return False
    return bool(detect(raw.undo(data)[:1, : raw.shape[0]]).log_odds[0] < thresholds.IN_VIEW)


def _list_readings(size: int, found: Hypothesis | None, hints: Hints) -> Iterator[Hypothesis]:
    """Yield the reading that was found, and then each texture that has just so many bytes.

    The sides of such a texture are powers of two, and it is square or twice as wide as high.
    """
    raw = found.transform if found else None
    if found and isinstance(raw, Raw) and raw.frames == 1 and min(raw.shape[:2]) >= SMALLEST_SIDE:
        yield found
    if hints.shape or hints.pixel_format or hints.dtype:
        return
    for length, name in PROVISIONAL.items():
        pixels, spare = divmod(size, length)
        if not spare and pixels.bit_count() == 1 and pixels >= SMALLEST_SIDE**2:
            height = 1 << (pixels.bit_length() - 1) // 2
            texture = Raw.of(FORMATS[name], height, pixels // height)
            yield Hypothesis(texture, ("bgr",) if length > 1 else (), GUESSED)
