"""The layouts that people's mistakes really give.

They are tried outright, since the search for a fold may end at a stranger one that fits as well.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.layout.digits import Fold, divisors
from ungarble.transforms import Layout, Mismatch

PATCH_SIDES = (4, 7, 8, 14, 16, 32)
PROBES = 1024  # places at which the roughness of a layout is measured
KEPT = 3

PLAIN = (
    *(Layout("c h w", (0, 0, 0)), Layout("h w c", (0, 0, 0), "chw")),
    *(Layout("h w c", (0, 0, 0), "cwh"), Layout("h w c", (0, 0, 0), swapped=True)),
    *(Layout("h c w", (0, 0, 0)), Layout("h w c", (0, 0, 0), "hcw")),
    *(Layout("c w h", (0, 0, 0)), Layout("h w c", (0, 0, 0), "whc")),
)


def _blocked(digits: str, side: int) -> Layout:
    return Layout(digits, tuple(side * name.endswith("2") for name in digits.split()))


def _morton(side: int) -> Layout:
    levels = side.bit_length() - 1
    names = [f"{axis}{level + 1}" for level in range(levels) for axis in "hw"]
    return Layout(" ".join([*names, "c"]), (0, 0, *[2] * (len(names) - 2), 0))


@lru_cache(maxsize=64)
def _familiar(height: int, width: int) -> list[Layout]:
    """Those that fit a picture of this size, as far as it is their true size too."""
    sides = [n for n in (2, 3, *PATCH_SIDES) if math.gcd(height, width) % n == 0]
    patches = [n for n in sides if n in PATCH_SIDES and n < min(height, width)]
    layouts = [*PLAIN]
    layouts += [_blocked(d, n) for d in ("h1 w1 h2 w2 c", "h1 w1 c h2 w2") for n in patches]
    layouts += [_blocked(d, n) for d in ("h2 w2 h1 w1 c", "c h2 w2 h1 w1") for n in sides if n < 5]
    if height == width:
        layouts += [_blocked("w1 h2 h1 w2 c", n) for n in patches]
        layouts += [_morton(height)] * (height.bit_count() == 1 and height >= 8)
    return layouts


def likeliest(planes: Array) -> Iterator[tuple[str, int, Fold]]:
    """The few that make an image smoothest, each as a reading, a channel stride and a fold."""
    image = np.moveaxis(planes, 0, 2)[None]
    ranked = []
    for layout in _familiar(*planes.shape[1:]):
        with suppress(Mismatch):
            sizes = layout.digit_sizes(image)
            here, below, beside = sampled(planes, layout.reading, _probes(tuple(sizes.items())))
            roughness = np.sqrt(np.abs(here - below)).sum() + np.sqrt(np.abs(here - beside)).sum()
            ranked.append((roughness, layout.reading, sizes))
    for _, reading, sizes in sorted(ranked, key=lambda each: each[0])[:KEPT]:
        yield reading, *_as_fold(sizes)


def sampled(planes: Array, reading: str, places: Array) -> Array:
    """Take samples from the buffer that holds the planes with their axes in this order.

    A place beyond the end stands for the last.
    """
    buffer = planes.transpose(["chw".index(axis) for axis in reading]).flat
    return buffer[np.minimum(places, planes.size - 1)].astype(np.float32)


def _axes(sizes: dict[str, int]) -> dict[str, list[tuple[int, int]]]:
    """For each true axis, the stride and size of its digits, least significant first."""
    strides = np.cumprod([1, *reversed(sizes.values())])[-2::-1].tolist()
    digits = sorted(zip(sizes, strides, strict=True), key=lambda each: -int(each[0][1:] or 0))
    return {a: [(stride, sizes[name]) for name, stride in digits if name[0] == a] for a in "hwc"}


@lru_cache(maxsize=512)
def _probes(sizes: tuple[tuple[str, int], ...]) -> Array:
    """Where in the buffer some samples lie, and those below and beside them: (3, PROBES)."""
    places = np.zeros((3, PROBES), np.int64)
    draws = np.random.default_rng(0).random((3, PROBES))
    for k, digits in enumerate(_axes(dict(sizes)).values()):
        length = math.prod(size for _, size in digits)
        onward = np.array([[0], [k == 0], [k == 1]])  # to the sample below, or beside
        positions = (draws[k] * (length - onward.max())).astype(int) + onward
        for stride, size in digits:
            positions, digit = np.divmod(positions, size)
            places += stride * digit
    return places


def _as_fold(sizes: dict[str, int]) -> tuple[int, Fold]:
    """The stride of the channels, and the fold of the buffer once they are summed."""
    axes = _axes(sizes)
    ((channel_stride, channels),) = axes["c"]
    down, across = (
        tuple((s // channels if s > channel_stride else s, n) for s, n in axes[axis] if n > 1)
        for axis in "hw"
    )
    return (channel_stride if channels > 1 else 1), (down, across)


def random_layout(images: Array, rng: np.random.Generator) -> tuple[Layout, Array]:
    """A layout, mostly a familiar one, and the images cropped so that it fits them."""
    _, height, width, _ = images.shape
    draw = rng.random()
    if draw < 0.5:
        return PLAIN[rng.integers(4 if rng.random() < 0.5 else len(PLAIN))], images
    if draw < 0.56:
        side = 1 << min(height, width).bit_length() - 1
        return _morton(max(side, 4)), images[:, :side, :side]
    if draw < 0.64:
        others = [n for n in divisors(height * width) if width / 4 < n < 4 * width and n != width]
        return Layout(
            "h w c", (0, 0, 0), widths=(int(rng.choice(others or [width])), width)
        ), images
    side = int(rng.choice([n for n in (2, 2, *PATCH_SIDES) if 2 * n <= min(height, width)]))
    images = images[:, : height - height % side, : width - width % side]
    if draw < 0.86 and (blocked := _familiar(*images.shape[1:3])[len(PLAIN) :]):
        return blocked[rng.integers(len(blocked))], images
    return _blocked(" ".join(rng.permutation(["h1", "h2", "w1", "w2", "c"])), side), images
