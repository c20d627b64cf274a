"""Where each place of one after image lies in its before image, whatever became of its colours.

Thumbnails are compared under a grid of scales, turns and shifts. The best few are refined to a
homography by Gauss-Newton steps, on sharper and sharper copies.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.transforms.pipelines.placing import mapped, moving, origins, scaling, size_of
from ungarble.transforms.resampling.operators import Size

SMALLEST = 8  # pixels along a side, of a picture that can be lined up
THUMBNAIL = 18  # points along a side, in the search
LEVELS = (28, 56, 128)  # pixels along a side, in the refinement
SURE = 0.85  # the correlation of edges at which a wider search is needless
LINED_UP = 0.6  # and the least that counts: unrelated photographs reach about 0.4
REFINED = 3  # guesses of each grid
POINTS = 6  # along each side, among the landmarks
STRETCH_ZOOMS = (1, 0.87, 0.75, 0.62, 1.15, 1.35)


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Places are (n, 2), as x and y. Colours are those of blurred copies, at many more places."""

    old_size: Size
    new_size: Size
    old: Array
    new: Array
    old_colours: Array
    new_colours: Array
    margins: tuple[int, ...]  # plain rows at the top and bottom, and columns at the left and right
    correlation: float

    @cached_property
    def step(self) -> float:
        """The width of a new pixel, in old ones."""
        return float(np.sqrt(self.old.var(axis=0).sum() / self.new.var(axis=0).sum()))


def find_landmarks(before: Array, after: Array) -> Landmarks | None:
    """None if the two images do not line up."""
    # A picture that is small within its padding is looked for by itself.
    top, bottom, left, right = margins = _margins(_plain_border(after.astype(np.float32)))
    inner = after[top : len(after) - bottom, left : after.shape[1] - right]
    if inner.size < after.size / 3 and (found := _landmarks(before, inner)):
        new = found.new + np.array([left, top])
        return replace(found, new_size=size_of(after), new=new, margins=margins)
    return _landmarks(before, after)


def _margins(padding: Array) -> tuple[int, ...]:
    plain = [np.asarray(padding.all(axis=axis)) for axis in (1, 0)]
    return tuple(int(np.argmin(each[::way])) for each in plain for way in (1, -1))


def _landmarks(before: Array, after: Array) -> Landmarks | None:
    if min(*size_of(before), *size_of(after)) < SMALLEST or not (
        np.ptp(before) and np.ptp(after * 1.0)
    ):
        return None
    pair, best = _Pair(before, after), None
    for guesses in pair.grids():
        rough = [pair.refined(guess, LEVELS[:1]) for guess in pair.likeliest(guesses)]
        for matrix, _ in sorted(rough, key=lambda each: -each[1])[:2]:
            matrix, correlation = pair.refined(matrix, LEVELS[1:])
            if best is None or correlation > best[1]:
                best = matrix, correlation
            if correlation > SURE:
                return pair.landmarks(*best)
    return pair.landmarks(*best) if best and best[1] > LINED_UP else None


def _reduced(planes: Array, size: Size) -> Array:
    """(channels, height, width) floats at another size."""
    return np.array(
        [Image.fromarray(p).resize(size[::-1], Image.Resampling.BILINEAR) for p in planes]
    )


def _blurred(planes: Array, sigma: float = 1.0) -> Array:
    return ndimage.gaussian_filter(planes, sigma, axes=(-2, -1), mode="nearest", truncate=2.5)


def _plain_border(after: Array) -> Array:
    """Mark what looks like padding: one colour that covers much of the edge, and reaches in."""
    edge = np.concatenate([after[0], after[-1], after[:, 0], after[:, -1]])
    colours, counts = np.unique(edge, axis=0, return_counts=True)
    if counts.max() < 0.08 * len(edge):
        return np.zeros(size_of(after), bool)
    near = np.abs(after - colours[counts.argmax()]).max(axis=2) < 0.01 * np.ptp(after)
    parts = ndimage.label(near)[0]
    return near & np.isin(parts, np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]]))


class _Pair:
    """A matrix here takes a place in the after image to its origin in the before image."""

    def __init__(self, before: Array, after: Array) -> None:
        self.old_size, self.new_size = size_of(before), size_of(after)
        self._old, self._new = (
            np.moveaxis(x, 2, 0).astype("f4", order="C") for x in (before, after)
        )
        # A curve of values does not commute with blurring, so the squares are blurred as well.
        squares = (self._old[: 1 if len(self._old) < 3 else 3] ** 2).mean(axis=0, keepdims=True)
        self._old = np.concatenate([self._old, squares])
        self._padding = _plain_border(after.astype(np.float32))
        self._pyramid, self._levels = {0: self._old}, dict[int, tuple[Array, Array, Array]]()

    def _halved(self, times: int) -> Array:
        if times not in self._pyramid:
            larger = self._halved(times - 1)
            self._pyramid[times] = _reduced(
                larger, (-(-larger.shape[1] // 2), -(-larger.shape[2] // 2))
            )
        return self._pyramid[times]

    def _source(self, spacing: float) -> tuple[Array, Array]:
        """A copy of the before image for samples so far apart, and the matrix into it."""
        planes = self._halved(int(np.clip(np.log2(spacing + 1e-9) + 0.2, 0, 12)))
        return planes, scaling(
            planes.shape[2] / self.old_size[1], planes.shape[1] / self.old_size[0]
        )

    def _level(self, side: int) -> tuple[Array, Array, Array]:
        """The after image at about a size, what of it is no padding, and the matrix out of it."""
        if side not in self._levels:
            share = min(side / np.sqrt(np.prod(self.new_size)), 1)
            height, width = (max(round(length * share), 8) for length in self.new_size)
            padding = _reduced(self._padding[None].astype("f4"), (height, width))[0] > 0.05
            # A glyph is nearly all background, and its outline is all there is to go by.
            shown = ~padding if ndimage.binary_erosion(~padding).mean() > 0.3 else padding | True
            outwards = scaling(self.new_size[1] / width, self.new_size[0] / height)
            self._levels[side] = _reduced(self._new, (height, width)), shown, outwards
        return self._levels[side]

    def grids(self) -> Iterator[list[Array]]:
        """Guesses in order of likelihood. Those of one array sample the before image alike."""
        old, new = np.array(self.old_size[::-1]), np.array(self.new_size[::-1])
        flips = np.array([np.diag(signs) for signs in itertools.product((1, -1), repeat=2)])
        quarters = np.concatenate([flips, flips[:, ::-1]])
        angles = np.radians(np.arange(0, 360, 7.5))
        turns = np.array(
            [[[c, -s], [s, c]] for c, s in zip(np.cos(angles), np.sin(angles), strict=True)]
        )
        turns = np.concatenate([turns, turns @ flips[1]])
        ratios = np.concatenate([old / new, old / new[::-1]])
        steps = np.geomspace(1.6 * ratios.max(), 0.3 * ratios.min(), 20)
        even = [np.full(2, step) for step in dict.fromkeys([*ratios, 1.0, *steps])]
        stretched = [
            each * zoom
            for each in np.unique(ratios.reshape(2, 2), axis=0)
            for zoom in STRETCH_ZOOMS
        ]

        def guesses(step: Array, ways: Array, shares: Array) -> Array:
            """`shares` place the frame within the room that it has, from -1 to 1 on each axis."""
            linear = np.concatenate(
                [step[:, None] * ways, ways * step][: 1 + (len(ways) > 8 and step[0] != step[1])]
            )
            room = (old - np.abs(linear) @ new) / 2
            starts = old / 2 - linear @ new / 2 + shares[:, None] * room
            whole = np.broadcast_to(linear, (*starts.shape, 2))
            return np.concatenate([whole, starts[..., None]], axis=3).reshape(-1, 2, 3)

        corners = np.array([(0, 0), *itertools.product((-1, 1), repeat=2)])
        yield [guesses(step, quarters, corners) for step in (*even, *stretched)]
        yield [guesses(step, turns, corners[:1]) for step in (*even, *stretched)]
        anywhere = np.array(list(itertools.product(np.linspace(-1, 1, 13), repeat=2)))
        uneven = [
            step * ratio ** np.array([0.5, -0.5]) for step in even[::2] for ratio in (0.7, 1.4)
        ]
        yield [guesses(step, flips[:2], anywhere) for step in (*even, *stretched, *uneven)]

    def likeliest(self, groups: list[Array]) -> list[Array]:
        planes, shown, outwards = self._level(THUMBNAIL)
        colours = _blurred(planes, 0.6)[:, shown]
        colours = colours - colours.mean(axis=1, keepdims=True)
        values = np.linalg.svd(colours, full_matrices=False)[2][0]
        rows, columns = np.nonzero(shown)
        places = outwards @ np.array([columns + 0.5, rows + 0.5, np.ones(len(rows))])
        found = []
        for guesses in groups:
            spacing = np.sqrt(abs(np.linalg.det(guesses[0, :, :2] @ outwards[:2, :2])))
            source, inwards = self._source(spacing / 3)
            grey = _blurred(_grey(source[:-1]), 0.7 * spacing * inwards[0, 0])
            x, y = np.moveaxis((inwards[:2, :2] @ guesses).astype("f4") @ places.astype("f4"), 1, 0)
            inside = (x >= 0) & (x < grey.shape[1]) & (y >= 0) & (y < grey.shape[0])
            seen = grey.take(y.astype(np.int32) * grey.shape[1] + x.astype(np.int32), mode="clip")
            scores = _correlations(seen - grey.mean(), values, inside) * inside.mean(axis=1) ** 0.1
            found.append((scores.max(), np.vstack([guesses[scores.argmax()], [0, 0, 1]])))
        return [guess for _, guess in sorted(found, key=lambda each: -each[0])[:REFINED]]

    def _warped(self, matrix: Array, side: int) -> tuple[Array, Array]:
        """The before image in the frame of one level, blurred, and where both can be compared."""
        planes, shown, outwards = self._level(side)
        middle = np.array(self.new_size[::-1]) / 2 + np.array([[0, 0], *outwards[:2, :2]])
        start, *ends = mapped(matrix, middle)
        source, inwards = self._source(np.sqrt(abs(np.linalg.det(np.array(ends) - start))))
        x, y = places = origins(inwards @ matrix @ outwards, planes.shape[1:]).clip(-1e6, 1e6)
        inside = (x > -0.5) & (x < source.shape[2] - 0.5) & (y > -0.5) & (y < source.shape[1] - 0.5)
        warped = [ndimage.map_coordinates(p, places[::-1], order=1, mode="nearest") for p in source]
        return _blurred(np.array(warped)), ndimage.minimum_filter(
            inside & shown, 3, mode="constant"
        )

    def refined(self, matrix: Array, sides: tuple[int, ...]) -> tuple[Array, float]:
        """A better matrix, and the correlation of the two images' edges under it."""
        correlation = 0.0
        for side in sides:
            planes, _, outwards = self._level(side)
            target, reach = _blurred(planes), max(planes.shape) / 2
            centred = (
                outwards @ moving(planes.shape[2] / 2, planes.shape[1] / 2) @ scaling(reach, reach)
            )
            for _ in range(8 if side == LEVELS[0] else 5):
                warped, shared = self._warped(matrix, side)
                if shared.sum() < max(0.08 * shared.size, 30):
                    return matrix, 0.0
                step, correlation = _step(warped, target, shared, perspective=side > LEVELS[0])
                matrix = matrix @ centred @ (np.eye(3) + step) @ np.linalg.inv(centred)
                if np.abs(step).max() * reach < (0.02 if side == LEVELS[-1] else 0.15):
                    break
            if correlation < LINED_UP / 2:
                break
        return matrix / matrix[2, 2], correlation

    def landmarks(self, matrix: Array, correlation: float) -> Landmarks:
        planes, _, outwards = self._level(LEVELS[1])
        warped, shared = self._warped(matrix, LEVELS[1])
        inner = ndimage.binary_erosion(shared, iterations=2)
        inner = inner if inner.sum() > 50 else shared
        places = mapped(outwards, np.argwhere(shared)[:, ::-1] + 0.5)
        grid = np.linspace(places.min(axis=0), places.max(axis=0), POINTS).T
        wanted = np.array(list(itertools.product(*grid)))
        new = places[np.abs(places - wanted[:, None]).sum(axis=2).argmin(axis=1)]
        margins = _margins(self._padding)
        colours = warped[:-1, inner].T, _blurred(planes)[:, inner].T
        sizes = self.old_size, self.new_size
        return Landmarks(*sizes, mapped(matrix, new), new, *colours, margins, correlation)


def _grey(planes: Array) -> Array:
    """The mean of the colours, fading to their mean where there is alpha."""
    if len(planes) not in (2, 4):
        return planes.mean(axis=0)
    grey = planes[:-1].mean(axis=0)
    return (grey - grey.mean()) * planes[-1] / max(planes[-1].max(), 1e-9) + grey.mean()


def _correlations(seen: Array, values: Array, inside: Array) -> Array:
    """The size of the correlation of each row with `values`, over its places that are `inside`."""
    weights, counts = inside.astype(np.float32), inside.sum(axis=1) + 1e-9
    seen = seen * weights
    sums, totals = seen.sum(axis=1), weights @ values
    shared = seen @ values - sums * totals / counts
    spreads = ((seen**2).sum(axis=1) - sums**2 / counts) * (
        weights @ values**2 - totals**2 / counts
    )
    return np.abs(shared) / np.sqrt(spreads.clip(0) + 1e-9) * (counts > 0.25 * len(values))


def _step(warped: Array, target: Array, shared: Array, perspective: bool) -> tuple[Array, float]:
    """One Gauss-Newton step, as a change of the 3x3 identity in coordinates that run to about 1.

    Each image is first made grey by the mix of its channels that is most like the other, so that
    no change of colours counts as a move.
    """
    warped, squares = warped[:-1], warped[-1]
    planes = [*warped, *(warped[:-1] * warped[-1] if len(warped) in (2, 4) else ())]
    features = np.array([*planes, squares, _grey(warped) ** 2, np.ones(shared.shape, np.float32)])
    features /= np.abs(features).max(axis=(1, 2), keepdims=True) + 1e-12
    colours = target - target[:, shared].mean(axis=1)[:, None, None]
    mix = _solved(colours[:, shared].T, _grey(warped)[shared] - _grey(warped)[shared].mean(), 0.01)
    wanted = np.tensordot(mix, colours, 1)
    model = np.tensordot(_solved(features[:, shared].T, wanted[shared]), features, 1)
    slopes, own = (np.array(np.gradient(each))[:, shared] for each in (model, wanted))
    correlation = (slopes * own).sum() / np.sqrt((slopes**2).sum() * (own**2).sum() + 1e-30)

    reach = max(shared.shape) / 2
    y, x = (np.argwhere(shared) + 0.5 - np.array(shared.shape) / 2).T / reach
    down, across = (slopes + own) / 2 * reach
    outward = -(across * x + down * y) * perspective
    moves = [across * x, across * y, across, down * x, down * y, down, outward * x, outward * y]
    errors = (wanted - model)[shared]
    weights = 1 / np.sqrt(1 + (errors / (3 * np.median(np.abs(errors)) + 1e-12)) ** 2)
    design = np.array([*moves, *features[:, shared]]).T * weights[:, None]
    change = _solved(design, errors * weights)[:8]
    return np.append(change.clip(-0.2, 0.2), 0).reshape(3, 3), float(correlation)


def _solved(design: Array, values: Array, ridge: float = 1e-7) -> Array:
    normal = design.T.astype(np.float64) @ design
    return np.linalg.solve(normal + np.diag(ridge * normal.diagonal() + 1e-20), design.T @ values)
