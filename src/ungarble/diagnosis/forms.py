"""How does an array hold its images? Its shape usually says, and otherwise it is a hypothesis.

Rival readings are weighed by their code length, each with the best repair that it allows: planes
that were cut from an interleaved picture are three poor grey images, but one good colour image.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import Form, Hints, Stored
from ungarble.datasets.form import MOST_BANDS, readings
from ungarble.datasets.stacks import examinable
from ungarble.diagnosis import search, tables
from ungarble.diagnosis.evidence.code_length import coding_cost, joint_cost
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE
from ungarble.diagnosis.evidence.judge import Judge
from ungarble.diagnosis.evidence.levels import filled
from ungarble.diagnosis.evidence.seams import channel_agreement
from ungarble.diagnosis.faults.registry import registered
from ungarble.diagnosis.hypothesis import Suspects
from ungarble.diagnosis.steps.assign import fit
from ungarble.diagnosis.thresholds import CHANNELS_AGREE, FITS, SHORTER_READING

MOST_SAMPLES = 40_000_000  # of an array that is weighed whole
SEEDS = 3  # images of a reading for which a repair is searched
PLANES = (3, 4)  # so many grey images may be one picture, even if they are sound


@dataclass(frozen=True)
class _Weighed:
    form: Form
    bits: float  # of the array's code, as repaired
    repaired: bytes | None  # as stored; None if the reading finds nothing to repair


def find_form(array: Stored, hints: Hints) -> Form:
    """The reading of an array that the hints allow and the data favour.

    Its `rival` names the hint for another reading, if the data cannot decide.
    """
    stored = array.shape
    if len(stored) == 2:
        return _picture_or_table(array, hints)
    if hints.axes or hints.shape:
        for form in (
            Form.of(stored, axes) for axes in ([hints.axes] if hints.axes else _axes(stored))
        ):
            if hints.shape is None or form.shape[: len(hints.shape)] == hints.shape:
                return form
        raise InputError(f"an array of shape {stored} does not hold images of shape {hints.shape}")
    if not (options := _axes(stored)):
        raise InputError(f"cannot tell the channels of an array of shape {stored}: pass --axes")
    usual = Form.of(stored, options[0])
    if options[0] != "nhw":
        return usual
    return Form.of(stored, "hwc") if _is_cube(array) else _stack_or_planes(array, usual)


def _axes(stored: tuple[int, ...]) -> list[str]:
    options = readings(stored)
    return options + ["hwc"] * (options[:1] == ["nhw"])


def _is_cube(array: Stored) -> bool:
    """Whether its last axis holds bands: it is the shortest, and its planes share their detail."""
    *sides, bands = array.shape
    if bands > min(MOST_BANDS, min(sides) - 1) or math.prod(array.shape) > MOST_SAMPLES:
        return False
    top, left = (max(side - 128, 0) // 2 for side in sides)
    middle = array[top : top + 128, left : left + 128]
    planes = filled(examinable(middle[None, ..., np.array([2, 3, 4]) * bands // 6]))
    return all(
        channel_agreement(x)[0] > 2 * CHANNELS_AGREE for x in (planes, planes.swapaxes(1, 2))
    )


def _stack_or_planes(array: Stored, stack: Form) -> Form:
    """Grey images, unless they are few and do better as the channels of one."""
    if (
        array.shape[0] not in PLANES
        or not _can_judge(stack)
        or math.prod(array.shape) > MOST_SAMPLES
    ):
        return stack
    if max(stack.shape[:2]) > tables.LONGEST * min(stack.shape[:2]):
        return stack
    samples = _plain(array[:])
    usual, rival = _weigh(samples, stack), _weigh(samples, Form.of(array.shape, "chw"))
    explains = rival.repaired not in (None, usual.repaired)
    if rival.bits < SHORTER_READING * usual.bits and (explains or not _lacks_alpha(samples)):
        return rival.form
    if SHORTER_READING * rival.bits < usual.bits and explains:
        return replace(stack, rival="--axes chw")
    return stack


def _lacks_alpha(planes: Array) -> bool:
    """Whether there are four and all share their detail, as frames of one scene do."""
    picture = np.moveaxis(planes, 0, -1)[None]
    threes = (picture[..., :3], picture[..., 1:])
    return len(planes) == 4 and all(channel_agreement(x)[0] > CHANNELS_AGREE for x in threes)


def _picture_or_table(array: Stored, hints: Hints) -> Form:
    """One picture, or a flat image in each row."""
    picture = Form.of(array.shape, hints.axes if len(hints.axes or "") == 2 else "hw")  # type: ignore[arg-type]
    if hints.shape or hints.axes:
        single = array.shape == hints.shape if hints.shape else len(hints.axes or "") == 2
        return picture if single else tables.find_shape(array, hints)
    likely_table = tables.is_likely(array)
    if not _can_judge(picture):
        return tables.find_shape(array, hints) if likely_table else picture
    if not tables.forms(array.shape[1], hints):  # which `find_shape` says, if it is no picture
        unfit = likely_table and not tables.is_smooth(_plain(array[:64]))
        if unfit and math.prod(array.shape) <= MOST_SAMPLES:
            unfit = not _weigh(_plain(array[:]), picture).repaired
        return tables.find_shape(array, hints) if unfit else picture
    rows = max(MOST_SAMPLES // 10 // array.shape[1], SMALLEST_SIDE)
    samples = _plain(array[max(array.shape[0] - rows, 0) // 2 :][:rows])
    folds = tables.fold_well(samples)
    if not likely_table and not folds:
        return picture
    table = tables.find_shape(array, hints)
    flat = _weigh(samples, table, repair=False)
    whole = _weigh(samples, Form.of(samples.shape, "hw"), repair=not (likely_table and folds))
    if flat.bits < SHORTER_READING * whole.bits:
        # Each row of a regular picture may fold well, but separate images are no smooth sequence.
        return replace(table, rival="--axes hw") if tables.is_smooth(samples.T) else table
    if not likely_table:
        return picture
    if not (folds or whole.repaired or tables.is_smooth(samples)):
        return table  # scrambled images, which no reading shortens
    # Frames of one scene are shorter as a picture too, but so long a picture is unlikely.
    if whole.bits < SHORTER_READING * flat.bits and (tables.could_be_picture(array) or not folds):
        return picture
    return replace(table, rival="--axes hw")


def _can_judge(form: Form) -> bool:
    return min(form.shape[:2]) >= SMALLEST_SIDE


def _plain(samples: Array) -> Array:
    """Samples as the judge takes them."""
    planes = examinable(samples).reshape(-1, *samples.shape[-2:], 1)
    return filled(planes).reshape(samples.shape)


def _weigh(samples: Array, form: Form, repair: bool = True) -> _Weighed:
    """The code of an array under one reading, less the share that its repairs save."""
    judge = Judge(np.ascontiguousarray(form.to_images(form.to_rows(samples))))
    bits, gains, repaired = (
        joint_cost(judge.images),
        np.zeros(len(judge.images)),
        list(judge.images),
    )
    # Channels that were cut into grey images would each pass for a wrong pixel format.
    faults = [fault for fault in registered("image") if samples.ndim == 2 or not fault.rereads]
    for row in np.argsort(-judge.detection.odds)[:SEEDS] if repair else ():
        if gains[row] or judge.detection.odds[row] < 0:
            continue
        seed = Judge(judge.images[row : row + 1])
        finalists = search.finalists(faults, Suspects([seed.images[0]]), seed, [])
        if (cause := search.choose(finalists, [seed])) and cause.is_firm:
            _, saved, odds, _ = fit(cause, judge)
            for member in np.flatnonzero((odds > FITS) & (saved > gains)):
                gains[member] = saved[member]
                repaired[member] = cause.hypothesis.transform.undo(judge.images[member][None])[0]
    if not gains.any():
        return _Weighed(form, bits, None)
    stored = b"".join(form.to_stored(image[None]).tobytes() for image in repaired)
    return _Weighed(form, bits * (1 - gains.sum() / coding_cost(judge.images).sum()), stored)
