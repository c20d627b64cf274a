"""Compare the pictures of a split with those that the model is trained on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array, dimensions
from ungarble.diagnosis.loaders.fixes import Writer
from ungarble.diagnosis.loaders.inference import Scales
from ungarble.diagnosis.loaders.observations import Observation, propose
from ungarble.diagnosis.loaders.pictures import Column, Picture
from ungarble.diagnosis.loaders.scales import PER_IMAGE, Scale
from ungarble.diagnosis.loaders.values import differ

DIFF = "`ungarble device diff` compares the two preprocessing functions stage by stage"
REVERSED, NEGATIVE = "split-channel-order", "split-negative"
FEWEST = 16  # pictures in each split, for a comparison of colours or of sharpness
HUES, SURE = 12, 4.0  # bins, and the standard errors by which each split must lean its own way
LARGER = 1.5  # by which images may be enlarged for validation, as FixRes does
SHARPER = 0.15  # in the log ratio of `Picture.sharpness`


def compare_splits(
    first: Column, second: Column, scales: Sequence[Scales], is_tensor: bool, has_labels: bool
) -> Iterator[Observation]:
    """Propose the pictures of `second` if they were prepared otherwise than those of `first`.

    `has_labels` says that there are masks or boxes. Such models train on crops of any size.
    """
    name, (ours, theirs) = first.split.name, (next(iter(each)) for each in scales)
    one, other = first.sound[0], second.sound[0]
    if one.shape[2] != other.shape[2] or one.axes != other.axes:
        kinds = (f"{each.axes.upper()} with {each.shape[2]} channels" for each in (other, one))
        yield propose(
            second.pictures,
            "split-layout",
            "they are {}, and {name} is {}".format(*kinds, name=name),
        )
        return
    wanted, writer = ours.intended or ours, Writer(other, is_tensor)
    fault = _compare_colours(scales[0][ours], scales[1][theirs], ours, theirs)
    if fault == NEGATIVE:
        theirs = replace(theirs, black=theirs.white, white=theirs.black)
    fix = "" if PER_IMAGE in (ours, theirs) else writer.rescale(theirs, wanted, fault == REVERSED)
    if fault == NEGATIVE:
        yield propose(second.pictures, fault, f"they are negatives, beside {name}; {DIFF}", fix)
    elif fault:
        remark = f"red and blue are exchanged between these and {name}, as OpenCV reads BGR"
        yield propose(second.pictures, fault, f"{remark}; {DIFF}", fix)
    elif not theirs.mistake and differ(theirs, wanted):
        remark = f"their scale is {theirs.name}, and that of {name} is {wanted.name}"
        yield propose(second.pictures, "split-scale", f"{remark}; {DIFF}", fix)
    yield from _compare_resizing(first, second, has_labels)


def _compare_colours(first: Sequence[Picture], second: Sequence[Picture], *scales: Scale) -> str:
    """Name the fault under which the colours of each set are those of the other, if one does it.

    Both faults turn orange into blue. Only a negative also makes green purple, and dark bright.
    """
    if first[0].shape[2] != 3 or min(len(first), len(second)) < FEWEST:
        return ""
    ours, theirs = (
        np.array([_count_colours(scale.to_unit(each.pixels)) for each in pictures[:512]])
        for pictures, scale in zip((first, second), scales, strict=True)
    )
    for own, other in ((ours, theirs), (theirs, ours)):
        leans = np.tensordot(own - own[:, ::-1], other.mean(axis=0))
        if leans.mean() >= -SURE * leans.std() / np.sqrt(len(leans)):
            return ""
    wanted, found = ours.mean(axis=0), theirs.mean(axis=0)
    undone = {REVERSED: found[::-1], NEGATIVE: np.roll(found, HUES // 2, axis=0)[:, ::-1]}
    return min(undone, key=lambda fault: np.abs(undone[fault] - wanted).sum())


def _count_colours(pixels: Array) -> Array:
    """Return a histogram by hue and brightness. Exchanging red and blue reverses its rows."""
    across, along = pixels[:, 0] - pixels[:, 2], pixels[:, 1] - pixels[:, ::2].mean(axis=1)
    weights = (np.hypot(across, along) - 0.02).clip(0, 0.15)
    colours = np.arctan2(across, along), pixels.mean(axis=1).clip(0, 1)
    counts = np.histogram2d(*colours, (HUES, 3), [(-np.pi, np.pi), (0, 1)], weights=weights)[0]
    return counts / (counts.sum() + 0.002 * len(pixels))


def _compare_resizing(first: Column, second: Column, has_labels: bool) -> Iterator[Observation]:
    name, (ours, theirs) = first.split.name, (_find_size(each) for each in (first, second))
    if not (ours and theirs):
        return
    if ours != theirs:
        sizes = f"{dimensions(theirs)}, and those of {name} are {dimensions(ours)}"
        factors = np.divide(theirs, ours)
        is_usual = has_labels or (
            factors.min() > 1 and factors.max() < min(LARGER, 1.02 * factors.min())
        )
        if is_usual and ours != theirs[::-1]:
            yield f"The pictures of {second.split.name or 'the source'} are {sizes}."
        else:
            yield propose(second.pictures, "split-size", f"they are {sizes}; {DIFF}")
    elif min(len(first.sound), len(second.sound)) >= FEWEST:
        # Random crops are blurrier than whole pictures, so only the sharpest of them count.
        low, high = np.quantile([each.sharpness for each in first.sound], [0.1, 0.8])
        typical = np.median([each.sharpness for each in second.sound])
        if typical > high + SHARPER or typical < low - SHARPER:
            how = "sharper" if typical > high else "blurrier"
            remark = f"they are far {how} than those of {name}, as with another interpolation"
            yield propose(second.pictures, "split-sharpness", f"{remark} or antialiasing; {DIFF}")


def _find_size(column: Column) -> tuple[int, ...]:
    """Return the height and width of all pictures, or nothing if those vary."""
    sizes = Counter(each.shape[:2] for each in column.pictures)
    return next(iter(sizes)) if len(sizes) == 1 else ()
