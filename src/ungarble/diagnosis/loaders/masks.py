"""Masks that do not lie on their pictures, or that were interpolated."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble._threads import threaded
from ungarble.datasets import batches
from ungarble.datasets.items import Keys
from ungarble.diagnosis.annotations.alignment import correlate, measure_edges, trace_outlines
from ungarble.diagnosis.loaders.observations import Observation, propose
from ungarble.diagnosis.loaders.pictures import Column, Picture

MOST_PAIRS, FEWEST = 512, 3
SIDE = 96  # pixels to which the pairs are shrunk
FITS, LEAD = 4.0, 2.5  # deviations at which outlines follow edges, and by which a rival must win
ANY_SHIFT = 1.5  # further deviations for a shift, since the best of many is high by chance
TURNED, SHIFTED = 0.04, 0.125  # of the masks. One right mask in 25 fits better after some shift
NEAR = 2  # pixels, after shrinking, by which drawn outlines are off anyway
INTRICATE = 0.05  # the share of pixels on outlines, from which an unrelated mask cannot be meant
RAMPS_TO_DIRECT = 0.2  # CamVid's training masks have up to 0.12, and 0.26 or more if interpolated
JOINTLY = "pass the image and its mask through one call of the transform"
TURNS = {
    "mirrored": lambda x: x[:, :, ::-1],
    "flipped": lambda x: x[:, ::-1],
    "turned by half": lambda x: x[:, ::-1, ::-1],
    "transposed": lambda x: x[::-1].swapaxes(1, 2),
    "turned left": lambda x: x[::-1].swapaxes(1, 2)[:, :, ::-1],
    "turned right": lambda x: x[::-1].swapaxes(1, 2)[:, ::-1],
}


class Ramps(NamedTuple):
    """Changes of class. Thin objects lie `beyond` the two values as often as `between` them."""

    between: int
    beyond: int
    direct: int
    values: set[float]  # that lie between


class Pair(NamedTuple):
    """A pair records how well a mask's outlines fit its picture's edges, in deviations."""

    picture: Picture
    fit: float
    rivals: dict[str, float]  # the fit if the mask was turned in some way, or shifted
    outline: float  # the share of pixels that lie on one
    ramps: Ramps


def find_wrong_masks(column: Column, keys: Keys) -> Iterator[Observation]:
    """Compare each mask as it is with its turns and shifts."""
    some = [each for each in column.sound if len(each.sample.images.get(keys, ())) == 1]
    pairs = [*filter(None, threaded(lambda x: _measure_pair(column, x, keys), some[:MOST_PAIRS]))]
    yield from _find_interpolated(pairs)
    drawn = [each for each in pairs if each.outline]
    causes: dict[str, list[Picture]] = defaultdict(list)
    for pair in drawn:
        name = max(pair.rivals, key=pair.rivals.__getitem__)
        if pair.rivals[name] > max(FITS, np.nan_to_num(pair.fit) + LEAD):
            causes[name].append(pair.picture)
    sure = {
        name: own
        for name, own in causes.items()
        if len(own) >= max(FEWEST, len(drawn) * (SHIFTED if name == "shifted" else TURNED))
    }
    for name, pictures in sure.items():
        fault = "mask-shifted" if name == "shifted" else "mask-turned"
        yield propose(pictures, fault, f"their masks are {name} against them: {JOINTLY}")
    if not sure:
        yield from _find_unrelated(drawn)


def _find_unrelated(pairs: Sequence[Pair]) -> Iterator[Observation]:
    """Propose the masks that follow no edges, if they are too intricate to be rough labels."""
    intricate = [each for each in pairs if each.outline > INTRICATE and np.isfinite(each.fit)]
    loose = [each.picture for each in intricate if each.fit < FITS / 2]
    # Half of all unrelated masks fit below zero. A rough mask of the right picture rarely does.
    some_are = sum(each.fit < 0 for each in intricate) >= max(2 * FEWEST, 0.1 * len(intricate))
    all_are = len(intricate) >= 3 * FEWEST and np.median([x.fit for x in intricate]) < FITS / 2
    if some_are or all_are:
        advice = f"see that both lists of files have one order, and {JOINTLY}"
        yield propose(loose, "mask-mismatch", f"their masks follow none of their edges: {advice}")
    elif len(pairs) >= FEWEST and not np.median([each.fit for each in pairs]) > FITS / 2:
        yield "The masks follow too few edges of their pictures to show whether they are in line."


def _find_interpolated(pairs: Sequence[Pair]) -> Iterator[Observation]:
    """Propose masks with many ramps. Nested classes make those too, but of one or two values."""
    judged = [each for each in pairs if each.ramps.between + each.ramps.direct > 20]
    blurred = [
        each
        for each in judged
        if each.ramps.between > max(RAMPS_TO_DIRECT * each.ramps.direct, 0.7 * each.ramps.beyond)
    ]
    values = {value for each in blurred for value in each.ramps.values}
    if len(blurred) >= max(FEWEST, 0.4 * len(judged)) and len(values) > 2:
        remark = "their masks have in-between values along the outlines, which are no true classes"
        advice = "resize by the nearest neighbour"
        yield propose([x.picture for x in blurred], "mask-interpolated", f"{remark}: {advice}")


def _measure_pair(column: Column, picture: Picture, keys: Keys) -> Pair | None:
    wanted = picture.index, picture.sample.images[keys][0]
    read = [x for k in wanted for batch in batches(column.split.source, [k]) for x in batch.images]
    if len(read) < 2:
        return None
    image, mask = read
    edges = measure_edges(image, SIDE)
    size, aspect = edges.shape[1:], np.log(image.shape[0] / image.shape[1])
    fits: dict[str, float] = {}
    outlines = trace_outlines(mask, size)
    is_same, is_across = (
        abs(np.log(len(mask) / mask.shape[1]) - x) < 0.03 for x in (aspect, -aspect)
    )
    if is_across:
        across = trace_outlines(mask, size[::-1])
        fits |= {name: correlate(edges, TURNS[name](across))[0, 0] for name in [*TURNS][3:]}
    if is_same:
        fits |= {name: correlate(edges, TURNS[name](outlines))[0, 0] for name in [*TURNS][:3]}
    if not fits:
        return Pair(picture, np.nan, {}, 0, _count_ramps(mask))
    scores = np.roll(correlate(edges, outlines), (NEAR, NEAR), (0, 1))
    fit = scores[NEAR, NEAR] if is_same else np.nan
    scores[: 2 * NEAR + 1, : 2 * NEAR + 1] = -np.inf
    fits["shifted"] = scores.max() - ANY_SHIFT if is_same else 0
    return Pair(picture, fit, fits, float(outlines.mean()), _count_ramps(mask))


def _count_ramps(mask: Array) -> Ramps:
    """Count the changes between two plateaus along rows, by the values that they pass through.

    Classes with neighbouring numbers have no value between them, and are not counted.
    """
    rows = np.nan_to_num(mask[:: len(mask) // 128 + 1, :, 0].astype(float)).ravel()
    starts = np.flatnonzero(np.diff(rows, prepend=np.nan) != 0)
    values, is_plateau = rows[starts], np.diff(starts, append=len(rows)) >= 3
    plateaus = np.flatnonzero(is_plateau)
    before, after, runs = values[plateaus[:-1]], values[plateaus[1:]], np.diff(plateaus)
    has_room = np.abs(after - before) > (0 if mask.dtype.kind == "f" else 1)
    following = values[plateaus[:-1] + 1]
    is_between = (following - before) * (after - following) > 0
    is_short = (runs > 1) & (runs <= 5)
    marks = is_short & is_between, is_short & ~is_between, runs == 1
    between, beyond, direct = (int((each & has_room).sum()) for each in marks)
    return Ramps(between, beyond, direct, {*following[marks[0]].tolist()})
