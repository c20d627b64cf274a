"""Infer the scale of each picture in a column.

Bytes keep their even spacing through a division and a normalisation, so most pictures show their
scale exactly. One that was blended or interpolated afterwards goes by its range.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.loaders.pictures import Picture
from ungarble.diagnosis.loaders.scales import (
    BYTES,
    IN_BGR,
    PER_IMAGE,
    Scale,
    explain_range,
    list_scales,
    make_deep_scale,
)

Scales = dict[Scale, list[Picture]]
"""The pictures on each scale, the commonest first."""

ASKED, FEWEST_LEVELS = 16, 6  # distinct values of a channel, and the fewest that show a spacing
ON_GRID = 0.8  # the share of them that must fit. Padding and erased boxes add a few others
TOLERANCE, LOOSEST = 0.02, 0.2  # of a step, besides the rounding of the floats, and with it
FAR = 20  # the factor between magnitudes that no augmentation explains
SLACK = 0.3  # of a scale's span, by which noise may take values past its ends
FEWEST_OWN = 0.1  # the share of pictures that may make up a scale which is known by range alone


def infer_scales(pictures: Sequence[Picture]) -> Scales:
    """Sort finite pictures that have the same number of channels by their scales."""
    found: Scales = defaultdict(list)
    for picture in (each for each in pictures if each.dtype.kind != "f"):
        whole = Scale(f"integers of the type {picture.dtype}", (0.0,), (2.0**16 - 1,), 0)
        found[BYTES if picture.dtype == np.uint8 else whole].append(picture)
    floats = [each for each in pictures if each.dtype.kind == "f"]
    if floats and np.mean([*map(_is_standardised, floats)]) > 0.9:
        found[PER_IMAGE] = floats
    elif floats:
        usual = [*list_scales(floats[0].shape[2]), make_deep_scale(max(x.high for x in floats))]
        rest = _sort_by_spacing(floats, usual, found)
        if len(rest) > FEWEST_OWN * len(floats):
            rest = _sort_by_spacing(rest, _measure_spacing(rest), found)
        for part in _split_by_magnitude(_join_by_range(rest, found)):
            is_few = len(part) < FEWEST_OWN * len(floats)
            near = [own for own in found.values() if abs(_log_ratio(own, part)) < np.log(FAR / 4)]
            (max(near, key=len) if near and is_few else found[_match_range(part)]).extend(part)
    return dict(sorted(found.items(), key=lambda each: -len(each[1])))


def _is_standardised(picture: Picture) -> bool:
    return bool(abs(picture.thumbnail.mean()) < 0.02 or abs(picture.probe.mean()) < 0.15) and bool(
        abs(picture.probe.std() - 1) < 0.2
    )


def _sort_by_spacing(
    pictures: Sequence[Picture], scales: Sequence[Scale], found: Scales
) -> list[Picture]:
    """Add to `found` the pictures whose values lie on the steps of a scale, and return the rest.

    A picture votes for the coarsest scale that it fits, and joins the most popular that it fits.
    """
    if not scales:
        return [*pictures]
    channels = pictures[0].shape[2]
    scales = sorted(scales, key=lambda each: -each.span.mean() / each.steps)
    black = np.array([np.broadcast_to(each.black, channels) for each in scales])
    step = np.array([np.broadcast_to(each.span / each.steps, channels) for each in scales])
    steps = np.array([each.steps for each in scales])
    fits = [np.flatnonzero(_mark_fitting(each, black, step, steps)) for each in pictures]
    votes, rest = Counter(own[0] for own in fits if len(own)), list[Picture]()
    for picture, own in zip(pictures, fits, strict=True):
        (found[scales[max(own, key=votes.__getitem__)]] if len(own) else rest).append(picture)
    return rest


def _mark_fitting(picture: Picture, black: Array, step: Array, steps: Array) -> Array:
    """Mark the scales, one in each row, on whose steps most of a picture's values lie."""
    some = [own[:: len(own) // ASKED + 1] for own in picture.levels]
    values = np.concatenate(some)
    if len(np.unique(values)) < FEWEST_LEVELS or max(map(len, some)) < FEWEST_LEVELS:
        return np.zeros(len(steps), bool)
    channel = np.repeat(np.arange(len(some)), [*map(len, some)])
    rounding = max(float(np.finfo(picture.dtype.name).eps), 2e-7) * np.abs(values) / 2
    tolerance = TOLERANCE + rounding / step[:, channel]
    levels = (values - black[:, channel]) / step[:, channel]
    is_on = np.abs(levels - np.rint(levels).clip(0, steps[:, None])) < tolerance
    is_spread = np.ptp(levels, axis=1) > FEWEST_LEVELS - 2  # all may lie near one coarse step
    return (is_on.mean(axis=1) >= ON_GRID) & (tolerance.mean(axis=1) < LOOSEST) & is_spread


def _measure_spacing(pictures: Sequence[Picture]) -> list[Scale]:
    """Propose the scale of bytes under an unknown normalisation, from the gaps between values."""
    blacks, steps = [], []
    for channel in range(pictures[0].shape[2]):
        levels = [each.levels[channel] for each in pictures if len(each.levels[channel]) > ASKED]
        if not levels:
            return []
        step = np.median([np.median(np.sort(np.diff(own))[: len(own) // 3]) for own in levels])
        values, counts = np.unique(np.concatenate(levels), return_counts=True)
        if len(shared := values[counts > 1]) < ASKED or (width := np.ptp(shared)) > 256 * step:
            return []
        blacks.append(shared[0])
        steps.append(width / np.rint(width / step))
    black = np.array(blacks)
    return [explain_range(black, black + 255 * np.array(steps), 255, _measure_spread(pictures))]


def _measure_spread(pictures: Sequence[Picture]) -> float:
    return float(np.concatenate([each.pixels[::8] for each in pictures]).std(dtype=float))


def _join_by_range(pictures: Sequence[Picture], found: Scales) -> list[Picture]:
    """Add each picture to the commonest scale that holds its values, and return the rest."""
    scales, rest = sorted(found, key=lambda each: -len(found[each])), []
    for picture in pictures:
        ends = np.sort(picture.pixels, axis=0)[
            [len(picture.pixels) // 20, -len(picture.pixels) // 20]
        ]
        for scale in scales:
            is_inside = (np.abs(scale.to_unit(ends) - 0.5) < 0.5 + SLACK).all()
            is_large = _measure_magnitude(picture) * FAR > np.abs([scale.black, scale.white]).max()
            if is_inside and (is_large or len(picture.levels[0]) < 2 * ASKED):
                found[scale].append(picture)
                break
        else:
            rest.append(picture)
    return rest


def _measure_magnitude(picture: Picture) -> float:
    return max(abs(picture.low), abs(picture.high))


def _log_ratio(first: Sequence[Picture], second: Sequence[Picture]) -> float:
    one, other = (np.median([*map(_measure_magnitude, each)]) for each in (first, second))
    return float(np.log(one / other))


def _split_by_magnitude(pictures: Sequence[Picture]) -> list[list[Picture]]:
    ranked = sorted(pictures, key=_measure_magnitude)
    gaps = np.diff(np.log([*map(_measure_magnitude, ranked)])) > np.log(FAR)
    starts = [0, *np.flatnonzero(gaps) + 1]
    return [ranked[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True) if ranked]


def _match_range(pictures: Sequence[Picture]) -> Scale:
    """Return the usual scale whose ends the darkest and the brightest pictures reach."""
    black = np.quantile([each.pixels.min(axis=0) for each in pictures], 0.05, axis=0).astype(float)
    white = np.quantile([each.pixels.max(axis=0) for each in pictures], 0.95, axis=0).astype(float)

    def measure_misfit(scale: Scale) -> float:
        return float(np.abs(scale.to_unit(np.array([black, white])) - [[0], [1]]).mean())

    usual = (each for each in list_scales(len(black)) if each != IN_BGR)  # a range cannot tell
    if measure_misfit(best := min(usual, key=measure_misfit)) < 0.08:
        return replace(best, name=best.name if best.mistake else f"roughly {best.name}", steps=0)
    return explain_range(black, white, 0, _measure_spread(pictures))
