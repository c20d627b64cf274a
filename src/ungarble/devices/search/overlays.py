"""Finding a pattern or a watermark in what a chain leaves unexplained in all pairs alike."""

from collections.abc import Iterator

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.devices.pairs import Pairs
from ungarble.devices.search.verdict import ROUNDING, UNDER_OVERLAY, judge
from ungarble.devices.splicing import inserted, swapped
from ungarble.transforms import Mismatch
from ungarble.transforms.pipelines import Overlay, Stages
from ungarble.transforms.pipelines.overlays import ANCHORS, anchored
from ungarble.transforms.pipelines.pipeline import inputs, through
from ungarble.transforms.pipelines.placing import size_of
from ungarble.transforms.resampling.operators import Size

FEWEST_PAIRS = 2
MOST_PAIRS = 32
CLEAR = 5.0  # standard errors by which a pixel must change, to be part of an overlay


def with_overlay(stages: Stages, end: int, pairs: Pairs, white: float) -> Iterator[Stages]:
    """A chain with a fresh overlay at `end`, or before any pointwise stage that leads up to it."""
    end -= sum(isinstance(stage, Overlay) for stage in stages)
    stages = tuple(stage for stage in stages if not isinstance(stage, Overlay))
    for at in range(end, -1, -1):
        if at == end or stages[at].computes:
            if (found := _overlay_at(stages, at, pairs, white)) is None:
                return
            yield inserted(stages, at, found)
        if at and not stages[at - 1].pointwise:
            return


def predicts(stages: Stages, pairs: Pairs, white: float, unit: float) -> bool:
    """Whether any overlay holds for a pair that it is not fitted on. It absorbs one that it is."""
    at = next((at for at, stage in enumerate(stages) if isinstance(stage, Overlay)), None)
    if at is None:
        return True
    rest = swapped(stages, at)
    if (overlay := _overlay_at(rest, at, pairs.only(range(1, len(pairs.names))), white)) is None:
        return False
    mse = judge(swapped(stages, at, overlay), pairs.before[0], pairs.after[0], unit).mse
    return mse / unit**2 < 3 * UNDER_OVERLAY * overlay.added.size / pairs.after[0].size + ROUNDING


def _overlay_at(stages: Stages, at: int, pairs: Pairs, white: float) -> Overlay | None:
    """The overlay that is missing before one place in a chain, if there is one."""
    olds, news = [], []
    try:
        for before, after in zip(pairs.before[:MOST_PAIRS], pairs.after, strict=False):
            olds.append(x := through(stages[:at], before))
            for stage, given in [*inputs(stages[at:], x)][::-1]:
                after = stage.undo(after, given)
            news.append(after)
    except Mismatch:
        return None
    alike = all(
        x.shape == y.shape and x.shape[2] == olds[0].shape[2]
        for x, y in zip(olds, news, strict=True)
    )
    if not alike or len({x.tobytes() for x in olds}) < FEWEST_PAIRS:
        return None
    one_size = len({x.shape for x in olds}) == 1
    anchors = list(ANCHORS)[: 1 if one_size else None]
    found = [each for anchor in anchors if (each := _anchored(olds, news, anchor, white))]
    if not found:
        return None
    overlay = max(found, key=lambda each: each[0])[1]
    return _from_nearest_anchor(overlay, size_of(olds[0])) if one_size else overlay


def _from_nearest_anchor(overlay: Overlay, size: Size) -> Overlay:
    """One size cannot show which anchor a mark keeps to, but the nearest is the likeliest."""
    middle = overlay.offset + np.array(size_of(overlay.added)) / 2
    anchor = min(ANCHORS, key=lambda each: np.hypot(*(middle - anchored(each, size))))
    offset = overlay.offset - anchored(anchor, size)
    return overlay.but(anchor=anchor, offset=tuple(offset.tolist()))


def _anchored(
    olds: list[Array], news: list[Array], anchor: str, white: float
) -> tuple[float, Overlay] | None:
    """The overlay that keeps its distance from one anchor, and the error that it explains."""
    window = tuple(np.min([size_of(x) for x in olds], axis=0))
    start = -anchored(anchor, window)

    def cut(x: Array) -> Array:
        top, left = anchored(anchor, size_of(x)) + start
        return x[top : top + window[0], left : left + window[1]].astype(np.float32)

    old, new, level = np.array([*map(cut, olds)]), np.array([*map(cut, news)]), white / 255
    whole = olds[0].dtype.kind != "f"
    # A clipped sample does not tell by how much it was changed.
    bounded = whole or 0 <= new.min() <= new.max() <= white
    seen = ((new > 0) & (new < white)) | (not bounded)
    fits = [_regressed(old, new, seen, blends) for blends in (False, True)]
    left = [_misses(old, new, seen, *fit) for fit in fits]
    before, count = _misses(old, new, seen, 0.0, 0.0), len(old)
    spare = np.minimum(left[0] / (count - 1), left[1] / (count - 1.5)) + 0.02 * level**2
    clear = (before - np.minimum(*left) > CLEAR**2 * spare) & (before > 0.4 * count * level**2)
    crowded = ndimage.uniform_filter(clear * 1.0, 5) > 0.15
    clear &= crowded | (before > 50 * CLEAR**2 * spare)
    if not clear.any():
        return None
    box = ndimage.find_objects(clear.astype(np.uint8))[0]
    blends = bool(left[1][clear].mean() / (count - 1.5) < 0.5 * left[0][clear].mean() / (count - 1))
    if left[blends][box].sum() > 0.3 * before[box].sum():
        return None
    inside = (slice(None), *box)
    opacity, added = _simplest(old[inside], new[inside], seen[inside], blends, whole)
    unknown: Array = seen[inside].sum(axis=0) == 0
    added = np.where(unknown, _least(new[inside] - old[inside] * (1 - opacity)), added)
    offset = int(start[0] + box[0].start), int(start[1] + box[1].start)
    explained = float((before - left[blends])[box].sum())
    return explained, Overlay(anchor, offset, added.astype("f4"), opacity.astype("f4"), unknown)


def _least(changes: Array) -> Array:
    """The smallest value that clips every pair as it was clipped."""
    return np.take_along_axis(changes, np.abs(changes).argmax(axis=0)[None], 0)[0]


def _mean(values: Array, seen: Array) -> Array:
    return (values * seen).sum(axis=0) / seen.sum(axis=0).clip(1)


def _regressed(old: Array, new: Array, seen: Array, blends: bool) -> tuple[Array, Array]:
    """For each pixel, the opacity and the values added, by least squares over the pairs."""
    opacity = np.zeros((*old.shape[1:3], 1), np.float32)
    if blends:
        own, change = ((each - _mean(each, seen)) * seen for each in (old, old - new))
        spread = (own**2).sum(axis=(0, 3))
        slopes = (own * change).sum(axis=(0, 3)) / (spread + 1e-6 * spread.mean() + 1e-12)
        solid = ~seen.any(axis=(0, 3)) & (np.ptp(old, axis=0) > 0).any(axis=2)  # black or white
        opacity = np.where(solid, 1, slopes.clip(0, 1))[..., None]
    return opacity, _mean(new - old * (1 - opacity), seen)


def _misses(
    old: Array, new: Array, seen: Array, opacity: Array | float, added: Array | float
) -> Array:
    """For each pixel, the squared error over all pairs, as a mean over the channels."""
    counted = seen | ~seen.any(axis=0) & np.equal(added, 0).all()
    return ((old * (1 - opacity) + added - new) ** 2 * counted).sum(axis=0).mean(axis=2)


def _simplest(
    old: Array, new: Array, seen: Array, blends: bool, whole: bool
) -> tuple[Array, Array]:
    """The opacity and the values added, in as few and as round numbers as do as well."""
    free, _ = _regressed(old, new, seen, blends)
    opacities = [free]
    if blends:
        # Where all pairs held the same, as in padding, a change does not show its opacity.
        varied = np.ptp(old, axis=0).max(axis=2, keepdims=True) > 0.1 * np.ptp(old)
        changed = (old != new).any(axis=(0, 3))[..., None]
        clear = varied & (free > free[varied].max(initial=0) / 4)
        usual = float(np.median(free[clear])) if clear.any() else 0.0
        levels = (round(usual, 2), round(usual * 255) / 255, usual)
        opacities = [np.where(varied, free > level / 2, changed) * level for level in levels]
        opacities += [np.rint(free * 255) / 255, free]
    options = []
    for opacity in opacities:
        added = _mean(new - old * (1 - opacity), seen)
        if whole and blends:
            for cut in (0, 0.499):  # the mark's own samples were whole, and the blend may truncate
                mark = np.rint((added + cut) / opacity.clip(1e-3))
                options.append((opacity, mark * opacity - cut * (opacity > 0)))
        elif whole:
            options.append((opacity, np.rint(added)))
        options.append((opacity, added))

    def error(option: tuple[Array, Array]) -> float:
        made = old * (1 - option[0]) + option[1]
        return float(np.abs(((np.rint(made) if whole else made) - new) * seen).mean())

    errors = list(map(error, options))
    return next(o for o, e in zip(options, errors, strict=True) if e <= 1.2 * min(errors) + 1e-4)
