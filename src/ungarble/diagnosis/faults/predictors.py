"""The predictor of a PNG, a TIFF or a PDF stream was left in, so the samples are residuals."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import some_rows, to_bytes
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms.protocol import Transform, require

FILTERS = ("None", "Sub", "Up", "Average", "Paeth")  # in the order of their numbers in PNG
MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
SUMMED_AXIS = {"Sub": 1, "Up": 0}
SAMPLED = 50_000  # samples
LINES = 64  # that are summed on trial
STREAKY = 4.0  # the ratio of the steps across those lines to the steps along them
CROSSINGS = 0.002  # the share of their steps that may span half the range of 16 bits
NO_START = "the first sample of each line is zero, so the brightness that it started from is lost"


def _filter(images: Array, name: str) -> Array:
    """Subtract from each sample what one of PNG's filters predicts for it."""
    padded = np.pad(images.astype(np.int32), ((0, 0), (1, 0), (1, 0), (0, 0)))
    left, up, corner = padded[:, 1:, :-1], padded[:, :-1, 1:], padded[:, :-1, :-1]
    if name == "Paeth":
        neighbours = np.array([left, up, corner])
        guess = np.choose(np.abs(left + up - corner - neighbours).argmin(axis=0), neighbours)
    else:
        guess = {"None": 0 * left, "Sub": left, "Up": up, "Average": (left + up) // 2}[name]
    return (images - guess).astype(images.dtype)


def _unfilter(rows: Array, channels: int) -> Array:
    """Decode (n, height, bytes) rows that each start with the number of their filter."""
    mode, size = MODES[channels], ((rows.shape[2] - 1) // channels, rows.shape[1])
    streams = (zlib.compress(each.tobytes(), 0) for each in rows)
    pictures = (Image.frombytes(mode, size, stream, "zip", mode) for stream in streams)
    return np.array([np.atleast_3d(np.asarray(picture)) for picture in pictures])


@dataclass(frozen=True)
class Predictor(Transform):
    """Every row still holds the residuals of one filter.

    Attributes:
        name: That of the filter in PNG. "Sub" is also TIFF's horizontal differencing.
    """

    kind: ClassVar[str] = "predictor"
    moves: ClassVar[bool] = False
    name: str

    def _check(self, images: Array) -> None:
        if self.name in SUMMED_AXIS:
            require(images.dtype.kind in "ui", self, "whole numbers", images)
        else:
            fits = images.dtype == np.uint8 and images.shape[3] in MODES
            require(fits, self, "up to four channels of uint8", images)

    def apply(self, images: Array) -> Array:
        self._check(images)
        return _filter(images, self.name)

    def undo(self, images: Array) -> Array:
        self._check(images)
        if self.name in SUMMED_AXIS:
            return images.cumsum(axis=1 + SUMMED_AXIS[self.name], dtype=images.dtype)
        rows = np.insert(images.reshape(*images.shape[:2], -1), 0, FILTERS.index(self.name), axis=2)
        return _unfilter(rows, images.shape[3])

    def describe(self) -> str:
        also = ", which is TIFF's predictor 2," if self.name == "Sub" else ""
        return f"the samples are residuals: PNG's filter {self.name}{also} was never undone"

    def code(self) -> str | None:
        axis = SUMMED_AXIS.get(self.name)
        return None if axis is None else f"x.cumsum(axis={axis}, dtype=x.dtype)"

    @property
    def bits(self) -> float:
        return 7.0


@dataclass(frozen=True)
class Scanlines(Transform):
    """The inflated data of a PNG was taken for pixels, with a filter's number before each row.

    Attributes:
        channels: Those of the picture, if each scanline became one grey row. With 0, the data was
            cut to the picture's own shape.
    """

    kind: ClassVar[str] = "png-scanlines"
    moves: ClassVar[bool] = False
    channels: int = 0

    def apply(self, images: Array) -> Array:
        fits = images.dtype == np.uint8 and images.shape[3] in MODES
        require(fits and self.channels in (0, images.shape[3]), self, "a PNG's channels", images)
        options = np.array([_filter(images, name) for name in FILTERS])
        options = options.reshape(*options.shape[:3], -1)
        numbers = np.abs(options.view(np.int8).astype(int)).sum(axis=3).argmin(axis=0)  # as libpng
        rows = np.dstack([numbers.astype(np.uint8), np.choose(numbers[..., None], options)])
        if self.channels:
            return rows[..., None]
        return rows.reshape(len(rows), -1)[:, : images[0].size].reshape(images.shape)

    def list_filters(self, images: Array) -> Array:
        """Return the bytes that would number the filters of each image's rows."""
        length = images.shape[2] if self.channels else images[0, 0].size + 1
        return images.reshape(len(images), -1)[:, ::length]

    def undo(self, images: Array) -> Array:
        count, height, width, channels = images.shape
        fits = (channels, (width - 1) % self.channels) == (1, 0) if self.channels else channels < 5
        fits = fits and images.dtype == np.uint8 and self.list_filters(images).max() < len(FILTERS)
        require(fits, self, "bytes with a filter's number before each row", images)
        if self.channels:
            return _unfilter(images[..., 0], self.channels)
        rows = np.pad(images.reshape(count, -1), ((0, 0), (0, height))).reshape(count, height, -1)
        return _unfilter(rows, channels)

    def describe(self) -> str:
        return "the inflated data of a PNG or a PDF was taken for pixels, with its filters left in"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 7.0

    @property
    def loss(self) -> str:
        return "" if self.channels else "the last samples were cut off, one for each row"

    def lost(self, images: Array) -> Array:
        lost = super().lost(images)
        lost.reshape(len(images), -1)[:, -images.shape[1] :] = not self.channels
        return lost


class Predictors(Fault):
    name = "predictors"
    commonness = 0.5
    work = 0.1

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        image = suspects.images[0]
        if image.dtype.kind != "u":
            return
        for transform in map(Scanlines, (0, 1, 3, 4)):
            numbers = transform.list_filters(image[None])
            if 0 < numbers.max() < len(FILTERS):
                yield Hypothesis(transform, proof=1.0)
        if _holds_residuals(image):
            starts = {"Sub": image[:, 0], "Up": image[0]}
            for name in (each for each in FILTERS[1:] if _gives_picture(image, each)):
                lost = name in starts and not starts[name].any()
                yield Hypothesis(Predictor(name), doubt=NO_START if lost else "")

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        plain = to_bytes(images)
        if rng.random() < 0.3:
            return Planted.by(Scanlines(int(rng.choice([0, plain.shape[3]]))), plain)
        return Planted.by(Predictor(rng.choice(["Sub", *FILTERS[1:]]).item()), plain)


FAULT = Predictors()


def _gives_picture(image: Array, name: str) -> bool:
    """Test some summed lines. The sums of any signed samples are smooth, but they drift apart."""
    if (axis := SUMMED_AXIS.get(name)) is None:
        return True
    lines = image.swapaxes(0, 1 - axis)
    signed = lines[len(lines) // 3 :][:LINES].astype(f"i{image.itemsize}")
    sums = signed.cumsum(axis=1, dtype=signed.dtype)
    along, across = (np.abs(each * 1.0).mean() for each in (signed, np.diff(sums, axis=0)))
    # They also cross zero, which only the bytes of black ink on white paper seem to do.
    crossings = np.abs(np.diff(sums.view(image.dtype) * 1.0, axis=1)) > 1 << 15
    return bool(across < STREAKY * along and crossings.mean() < CROSSINGS)


def _holds_residuals(image: Array) -> bool:
    """Test whether the samples that are not zero are mostly small, and have both signs."""
    signed = some_rows(image[None], SAMPLED).astype(f"i{image.itemsize}").ravel()
    if not len(signed := signed[signed != 0]):
        return False
    small = np.abs(signed.astype(float)) < 256**image.itemsize / 4
    return bool(small.mean() > 0.6 and 0.2 < (signed < 0).mean() < 0.8)
