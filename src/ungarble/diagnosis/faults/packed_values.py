"""A value of 16 or 24 bits lies in the channels of an image, one byte in each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.diagnosis.evidence.code_length import measure_unranked_cost
from ungarble.diagnosis.evidence.levels import some_rows, to_bytes
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms.protocol import Transform, require

SAMPLED = 200_000  # samples
FILLED = 200  # of the 256 values, that a byte takes if the one above it varies
ROUGHER = 1.5  # times the steps of the byte above it, that a byte has at the least
ROUGHEST = 24  # the mean step of the highest byte, which must be a picture. Noise has 64
ON_PURPOSE = "depths and heights are also packed into channels on purpose"


@dataclass(frozen=True)
class Packed(Transform):
    """The bytes of one wide sample were stored as channels.

    Attributes:
        order: The channels that hold the bytes, from the most significant.
        spare: For each of the image's channels, the constant that it holds if it is not in `order`.
    """

    kind: ClassVar[str] = "packed-values"
    moves: ClassVar[bool] = False
    order: tuple[int, ...]
    spare: tuple[int, ...]

    @property
    def _dtype(self) -> str:
        return "uint16" if len(self.order) == 2 else "uint32"

    def _list_shifts(self) -> list[tuple[int, int]]:
        return [(channel, 8 * place) for place, channel in enumerate(reversed(self.order))]

    def apply(self, images: Array) -> Array:
        fits = images.dtype == self._dtype and images.shape[3] == 1
        require(fits, self, f"one channel of {self._dtype}", images)
        packed = np.full((*images.shape[:3], len(self.spare)), self.spare, np.uint8)
        for channel, shift in self._list_shifts():
            packed[..., channel] = images[..., 0] >> shift & 255
        return packed

    def undo(self, images: Array) -> Array:
        fits = images.dtype == np.uint8 and images.shape[3] == len(self.spare)
        require(fits, self, f"{len(self.spare)} channels of uint8", images)
        parts = [images[..., [k]].astype(self._dtype) << shift for k, shift in self._list_shifts()]
        return np.bitwise_or.reduce(parts)

    def describe(self) -> str:
        channels = ", ".join(map(str, self.order))
        return (
            f"{8 * len(self.order)}-bit values are split over the channels {channels}, high first"
        )

    def code(self) -> str:
        shifts = dict(self._list_shifts())
        weights = [1 << shifts[k] if k in shifts else 0 for k in range(len(self.spare))]
        return f"x @ np.{self._dtype}({weights})"

    def code_in(self, axes: str) -> str:
        return self.code().replace("x", f"np.moveaxis(x, {axes.index('c')}, -1)", 1)

    @property
    def bits(self) -> float:
        return 8.0


class PackedValues(Fault):
    name = "packed_values"
    commonness = 0.5
    rereads = True
    work = 0.1

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        for transform in _find_packings(suspects.images[0]):
            yield Hypothesis(transform, proof=1.0)

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        count = int(rng.choice([2, 2, 3]))
        channels = int(rng.integers(count, 5))
        grey = to_bytes(images)[..., :1] + rng.random((*images.shape[:3], 1))
        smooth = ndimage.gaussian_filter(grey, rng.choice([0, 1, 3]), axes=(1, 2))
        values = smooth * 256.0 ** (count - 1) / rng.choice([1, 4, 16])
        order = rng.permutation(min(channels, 3))[:count].tolist()
        transform = Packed(tuple(order), (0, 0, 0, 255)[:channels])
        return Planted.by(transform, values.astype(f"u{2 * count - 2}"))

    def saving(self, transform: Transform, images: Array) -> Array:
        """Compare the codes of the values as they are, since ranks would drop their low bits."""
        some = some_rows(images, SAMPLED)
        joined, split = (measure_unranked_cost(each) for each in (transform.undo(some), some))
        fitting = [any(x == transform for x in _find_packings(image)) for image in images]
        return fitting * (1 - joined / split.clip(1))

    def caveat(self, transform: Transform) -> str:
        return ON_PURPOSE

    def excuses(self, images: Array) -> Array:
        return np.array([any(_find_packings(image)) for image in images])


FAULT = PackedValues()


def _find_packings(image: Array) -> Iterator[Packed]:
    """Yield the orders in which each channel that varies looks like the next byte of the last."""
    if image.dtype != np.uint8 or not 2 <= image.shape[2] <= 4:
        return
    planes = np.moveaxis(some_rows(image[None], SAMPLED)[0], 2, 0)
    counts = [np.bincount(plane.ravel(), minlength=256) for plane in planes]
    varying = [k for k, own in enumerate(counts) if np.count_nonzero(own) > 1]
    if len(varying) not in (2, 3):
        return
    steps = {k: max(map(_measure_step, (planes[k], planes[k].T))) for k in varying}
    order = sorted(varying, key=steps.__getitem__)
    if steps[order[1]] < ROUGHER * steps[order[0]] or not all(
        _is_level(counts[k]) for k in order[1:]
    ):
        return
    if steps[order[0]] > ROUGHEST:
        return
    spare = tuple(0 if k in order else int(plane[0, 0]) for k, plane in enumerate(planes))
    yield Packed(tuple(order), spare)
    if len(order) == 3 and steps[order[2]] < ROUGHER * steps[order[1]]:  # both are like noise
        yield Packed((order[0], order[2], order[1]), spare)


def _measure_step(plane: Array) -> float:
    """Return the mean step along the rows of bytes that wrap round."""
    return float(np.abs(np.diff(plane).astype(np.int8) * 1.0).mean())


def _is_level(counts: Array) -> bool:
    """Test whether a byte takes all values about as often, but for one that marks holes."""
    others = np.delete(counts, counts.argmax())
    coarse = others.reshape(15, -1).sum(axis=1)
    return bool(np.count_nonzero(others) >= FILLED and coarse.max() < 4 * coarse.min())
