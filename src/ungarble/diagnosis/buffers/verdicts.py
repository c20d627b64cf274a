"""Whether the best reading of a buffer is a picture at all, and what it leaves in doubt."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array, InputError, dimensions
from ungarble.diagnosis.buffers import penalties
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.code_length import floats
from ungarble.diagnosis.buffers.meanings import Meanings, excerpt
from ungarble.diagnosis.buffers.others import is_sound, is_text
from ungarble.diagnosis.buffers.search import Reading, hinted_readings
from ungarble.diagnosis.evidence.code_length import variation
from ungarble.diagnosis.evidence.damage_map import estimate_garbling
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE, detect
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import COMPRESSED, FORMATS, twin
from ungarble.transforms.pixel_formats.colours import RANGES

NEAR = 0.03  # behind the best reading's score, for a runner-up to cast doubt on it
OFFERED = 0.15  # likewise, for it to be a rival of a reading that is in doubt; set by hand
RUNNERS_UP = 3
LOOKED_AT, OF_MAP = 0.3, 0.015  # behind the best score; and the score for each unit of log-odds
MAPPED_ROWS = 2048
# The step from one row to the next, over that to a row which is shifted along. Photographs have
# 0.3 to 0.7, and sound, text and compressed bytes about 1.
COHERENT, SURELY_COHERENT, PLAINLY_COHERENT = 0.88, 0.75, 0.55
SOMEWHAT_COHERENT = 0.93  # as text and dithering may be
DENSE = 4  # bits a byte. A picture of single bits needs 1 to 3, and a program 5 or 6
SUITING, WORST_MISFIT = 0.4, 3.0
FILLED = 0.55  # the share of a buffer before its last zeros, under which they are unused room
BACKGROUND, ZERO_RUN = 1 / 3, 16  # a share of runs of so many zeros that padding seldom reaches
CHUNK, LAST_PIXELS = 1 << 22, 64  # bytes


@dataclass(frozen=True)
class Explanation:
    """The best reading of a buffer, and the others that come close. Each transform is a `Raw`."""

    hypothesis: Hypothesis
    rivals: tuple[Hypothesis, ...] = ()
    log_odds: float = np.inf  # that it is right
    lead: float = 1.0  # of its score, over the best reading with another size
    margin: float = 1.0  # likewise, over the best with other samples
    misfit: float = 0.0  # of its samples to its format

    @property
    def raw(self) -> Raw:
        return get_raw(self.hypothesis)

    def map(self, change: Callable[[Raw], Raw]) -> "Explanation":
        """Change the reading and each of its rivals."""
        best, *rivals = (
            replace(x, transform=change(get_raw(x))) for x in (self.hypothesis, *self.rivals)
        )
        return replace(self, hypothesis=best, rivals=tuple(rivals))

    def with_doubt(self, doubt: str) -> "Explanation":
        """Add a clause, which may be empty, to what is in doubt."""
        doubt = "; ".join(filter(None, [self.hypothesis.doubt, doubt]))
        return replace(self, hypothesis=replace(self.hypothesis, doubt=doubt))

    def with_rivals(self, rivals: Sequence[Hypothesis]) -> "Explanation":
        """Add further rivals, after its own."""
        return replace(self, rivals=(*self.rivals, *rivals))


def get_raw(hypothesis: Hypothesis) -> Raw:
    """Return the transform of a reading."""
    assert isinstance(hypothesis.transform, Raw)
    return hypothesis.transform


def explain_rows(data: Array, clues: Clues) -> Explanation | None:
    """Find the reading of a buffer as plain rows, or return None if its bytes fit no format."""
    if clues.hints.shape:
        found = hinted_readings(data, clues)
        return _explain_best(data, found, clues) if found else Explanation(_as_told(data, clues))
    if not clues.told_format and (is_text(data) or is_sound(data)):
        return None
    filled = _without_unused_room(data)
    found = _look_at_best(filled, hinted_readings(filled, clues))
    if not found or not _is_picture(filled, found[0], clues):
        return None
    return _explain_best(filled, found, clues, truncated=len(filled) < len(data))


def _look_at_best(data: Array, found: list[Reading]) -> list[Reading]:
    """Rank the first readings again, by how garbled the map finds the best with each stride.

    Dithering and regular patterns can be shorter to code when their rows are sheared.
    """
    odds: dict[int, float] = {}
    close = [each for each in found if each.score < found[0].score + LOOKED_AT]
    if len({each.extent.stride for each in close}) < 2:
        return found
    for each in close:
        if each.extent.stride not in odds:
            odds[each.extent.stride] = estimate_garbling_of(data, each.raw)
    least = min(odds.values())
    costs = (OF_MAP * (odds.get(each.extent.stride, 10) - least) for each in found)
    rescored = (replace(x, score=x.score + cost) for x, cost in zip(found, costs, strict=True))
    return sorted(rescored, key=lambda each: each.score)


def estimate_garbling_of(data: Array, raw: Raw) -> float:
    """Return the map's log-odds that the first frame of a reading is garbled, from -8 to 10."""
    if min(raw.shape[:2]) < SMALLEST_SIDE:
        return 10.0
    first = replace(raw, frames=1)
    if not raw.tiling and len(raw.planes) == 1:
        first = replace(first, shape=(min(raw.shape[0], MAPPED_ROWS), *raw.shape[1:]))
    frame = first.undo(data[None, None, :, None])
    return float(estimate_garbling(frame, detect(frame))[0].clip(-8, 10))


def _without_unused_room(data: Array) -> Array:
    """A capture may fill only the start of the room that was set aside for it."""
    for stop in range(len(data), 0, -CHUNK):
        if (chunk := data[max(stop - CHUNK, 0) : stop]).any():
            end = stop - int((chunk[::-1] != 0).argmax())
            unused = end < FILLED * len(data) and not _has_black_background(data[:end])
            return data[: end + LAST_PIXELS] if unused else data
    return data


def _has_black_background(data: Array) -> bool:
    """Tell whether the last rows have long runs of zeros, as the rows below would too."""
    runs = min(max(len(data) // 32, 1024), len(data), CHUNK) // ZERO_RUN
    last = data[len(data) - runs * ZERO_RUN :].reshape(runs, ZERO_RUN)
    return bool((~last.any(axis=1)).sum() > BACKGROUND * runs)


def _is_picture(data: Array, best: Reading, clues: Clues) -> bool:
    (height, width, _), form = best.raw.shape, best.raw.form
    # The code and the tables of a program repeat a little, in narrow rows or in single bits.
    dense = form.model == "grey" and form.bits("Y") == 1 and best.bits > DENSE * len(data)
    coherent = PLAINLY_COHERENT if dense or height > penalties.WIDEST * width else SOMEWHAT_COHERENT
    suiting = best.traits.misfit <= WORST_MISFIT or bool(clues.told_format)
    return suiting and coherence_of(data, best.raw) <= coherent


def _explain_best(
    data: Array, found: Sequence[Reading], clues: Clues, truncated: bool = False
) -> Explanation:
    """Word the doubts about the first of these readings, and pick its rivals among the rest."""
    best, others = found[0], _find_runners_up(data, found)
    runner_up = others[0] if others else None
    weaknesses = [*_weak_points(data, best, runner_up, clues)]
    if coherence_of(data, best.raw) > SURELY_COHERENT:
        weaknesses.append("its rows are less alike than a picture's")
    if truncated:
        weaknesses.append("most of the bytes are zeros at the end, and are left out")
    hypothesis = make_hypothesis(data, best.raw, clues, weaknesses)
    raw, rivals = best.raw, []
    # Red for blue in RGB is an orientation. In YUV or a mosaic, the twin is another repair.
    if raw.form.model != "rgb" and not clues.told_format and (other := raw.exchange_colours()):
        rivals.append(make_hypothesis(data, other, clues))
    if hypothesis.doubt:
        close = (each for each in others if each.score < best.score + OFFERED)
        rivals += [make_hypothesis(data, each.raw, clues) for each in close]
    rivals += [
        replace(hypothesis, transform=x) for x in _list_colourings(get_raw(hypothesis), clues)
    ]
    words = f"that {runner_up.raw.describe()}" if runner_up else ""
    layout = raw.planes[0].stride, raw.frames
    unlike = (x.score for x in found if (x.raw.planes[0].stride, x.raw.frames) != layout)
    lead = next(unlike, np.inf) - best.score
    hypothesis = replace(hypothesis, rival=words)
    margin = runner_up.score - best.score if runner_up else np.inf
    return Explanation(hypothesis, tuple(rivals), np.inf, lead, margin, best.traits.misfit)


def _list_colourings(raw: Raw, clues: Clues) -> Iterator[Raw]:
    """Yield a reading with each other usual matrix and range, or other phase of its mosaic."""
    twins = [raw, *filter(None, [None if clues.told_format else raw.exchange_colours()])]
    if raw.form.model == "yuv":
        for each, matrix, extent in itertools.product(twins, ("bt601", "bt709"), RANGES):
            yield _in_told_colours(replace(each, colours=f"{matrix} {extent}"), clues)
    elif raw.form.mosaic and not clues.told_format:
        alike = (
            x for x in FORMATS.values() if (x.planes, x.depth) == (raw.form.planes, raw.form.depth)
        )
        yield from (replace(raw, pixel_format=each.name) for each in alike if each.mosaic)


def _find_runners_up(data: Array, found: Sequence[Reading]) -> list[Reading]:
    """Return the next reading with other samples than the best, and any more that are close."""
    seen, others = [_essence(data, found[0].raw)], list[Reading]()
    for each in found[1:]:
        if len(others) == RUNNERS_UP or (others and each.score >= found[0].score + OFFERED):
            break
        if (essence := _essence(data, each.raw)) not in seen:
            seen.append(essence)
            others.append(each)
    return others


def make_hypothesis(data: Array, raw: Raw, clues: Clues, doubts: Sequence[str] = ()) -> Hypothesis:
    """Give a reading its matrix and range, and say what it leaves open."""
    if raw.form.model == "yuv":
        raw = _in_told_colours(Meanings(data, raw).coloured(raw), clues)
    orders = ("bgr",) if raw.form.model == "rgb" and not clues.told_format else ()
    return Hypothesis(raw, orders, "; ".join([*_open_choices(raw, clues), *doubts]))


def _in_told_colours(raw: Raw, clues: Clues) -> Raw:
    pairs = zip(clues.told_colours, raw.colours.split(), strict=True)
    return replace(raw, colours=" ".join(told or guessed for told, guessed in pairs))


def suits(data: Array, raw: Raw) -> bool:
    """Whether another buffer's reading makes a picture of this one, or this one is blank."""
    coherence = coherence_of(data, raw)
    if not coherence or not raw.pixel_format or raw.pixel_format in COMPRESSED or raw.palette:
        return coherence < COHERENT
    return coherence < SURELY_COHERENT and Meanings(data, raw).misfit(raw.form) < SUITING


def coherence_of(data: Array, raw: Raw) -> float:
    """The step between rows, over that to a row shifted along. 0 for a blank picture."""
    packing, lag = raw.planes[0].packing, 2 if raw.form.mosaic else 1
    near = far = 0.0
    planes = [*packing.unpack(excerpt(data, raw)[0]).values()]
    if raw.palette:
        planes = [raw.palette.read(data).sum(axis=1).take(planes[0], mode="clip")]
    for plane in map(floats, planes):
        if raw.form.model == "grey" and raw.form.bits("Y") == 1:  # average any dithering out
            plane = plane + np.roll(plane, 1, 2)
            plane = plane + np.roll(plane, 2, 2)
        width = plane.shape[2]
        steps = [
            np.sqrt(np.abs(plane[:, lag:] - np.roll(plane[:, :-lag], shift // 2 * 2, 2))).sum()
            for shift in (0, width // 7 + 2, width // 3 + 2)
        ]
        near, far = near + steps[0], far + np.mean(steps[1:])
    return float(near / far) if far else 0.0


def _as_told(data: Array, clues: Clues) -> Hypothesis:
    """For hints that no format of the table fits, or a picture too plain to show its rows."""
    height, width, *channels = clues.hints.shape or ()
    if clues.told_format:
        options = [_in_told_colours(Raw.of(clues.told_format, height, width), clues)]
    else:
        dtype, axes = np.dtype(clues.hints.dtype or "u1"), clues.hints.axes or ""
        count = channels[0] if channels else max(len(data) // (height * width * dtype.itemsize), 1)
        orders = [axes.endswith("chw")] if "c" in axes else [False, True][: 1 + (count > 1)]
        options = [Raw((height, width, count), dtype.str, planar) for planar in orders]
    if (spare := len(data) - options[0].end) < 0:
        shape = dimensions((height, width, *channels))
        raise InputError(f"{len(data):,} bytes are too few for a picture of {shape}")
    frames, header = divmod(len(data), options[0].frame_bytes)
    options = [replace(each, header=start) for each in options for start in {0, header}]
    best = min(options, key=lambda raw: variation(raw.undo(data[None, None, :, None]))[0])
    sure = not spare and len(options) == 1 and bool(clues.told_format or clues.hints.dtype)
    sure &= best.form.model != "yuv"
    return Hypothesis(
        replace(best, frames=frames), doubt="it rests on the hints alone" * (not sure)
    )


def _open_choices(raw: Raw, clues: Clues) -> Iterator[str]:
    """What no bytes can settle, with the hint that does."""
    form, other = raw.form, twin(raw.form)
    if not clues.told_format:
        if form.model == "yuv":
            yield "U and V may be exchanged" + (f" (--pixel-format {other.name})" if other else "")
        elif form.model == "bayer" and other:
            yield f"red and blue may be exchanged (--pixel-format {other.name})"
        elif form.model == "rgb" and len(form.planes) > 1:
            yield "the planes may be in another order, or be grey frames"
        elif form.model == "grey" and form.bits("Y") < 8:
            yield "zero may be white"
        elif form.model == "grey" and (raw.frames % 3 == 0 or raw.frames % 4 == 0):
            yield f"the frames may be the planes of colour pictures, unless told to be {form.name}"
    if form.model == "yuv" and not all(clues.told_colours):
        yield f"the matrix and the range are a guess (--pixel-format {form.name}:bt709:full)"


def _weak_points(data: Array, best: Reading, rival: Reading | None, clues: Clues) -> Iterator[str]:
    raw, told = best.raw, clues.hints.shape
    spare = len(data) - raw.frames * raw.frame_bytes
    if rival and rival.score < best.score + NEAR:
        yield f"it fits nearly as well that {rival.raw.describe()}"
    elif best.traits.misfit > 0.25 and not clues.told_format:
        yield "the samples are unusual for this format"
    elif spare and (best.extent.mismatch > 0.5 or not best.extent.plain):
        yield "the edges of the rows do not show plainly"
    yield from [best.doubt] * bool(best.doubt)
    if not clues.told_format and Meanings(data, raw).may_be_mosaic(raw.form):
        yield "it may be the mosaic of a scene with little colour"
    packing = raw.planes[0].packing
    if not told and (raw.padding >= packing.block or packing.pixels > 1):
        yield "the last columns may be a border, or padding"
    if not told and spare >= raw.planes[0].stride:
        yield "the header or trailer may be a row longer or shorter"
    elif spare > raw.header > 0:
        yield "with a header and a trailer, the start may be a little off"
    elif not told and _has_blank_end(data, raw):
        yield "the blank rows at one end may be a header or padding"


def _has_blank_end(data: Array, raw: Raw) -> bool:
    used = raw.planes[0].used
    return any(
        not np.ptp(row) for row in (data[raw.header :][:used], data[raw.end - used : raw.end])
    )


def _essence(data: Array, raw: Raw) -> object:
    """What two readings share if they give the same samples, but for red and blue, or U and V."""
    planes = [
        p.packing.unpack(rows) for p, rows in zip(raw.planes, excerpt(data, raw), strict=True)
    ]
    parts = {
        hash(floats(own[name]).tobytes()) for own in planes for name in own if name not in "AX"
    }
    return raw.shape[:2], raw.frames, raw.header, raw.form.model == "yuv", parts
