"""How one image is stored: the order of its axes, and whether they are flattened into a row."""

import itertools
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from ungarble._core import Array, InputError, PathLike, dimensions

MOST_CHANNELS = 4  # a longer axis is taken for a side, unless the user says otherwise
MOST_BANDS = 256
MOST_AXES = 6
SIDE = 16  # an axis this long may well be a side
COUNTING = "nbtzd"  # the letters that a hint may give an axis which counts images


@dataclass(frozen=True)
class Form:
    shape: tuple[int, int, int]  # height, width, channels
    axes: str = "hwc"  # in stored order; "hw" where there is no channel axis
    flat: bool = False
    batch_axis: int | None = None  # where the array counts its images; None for a single image
    rival: str = ""  # the hint for another reading, if the data fit that as well
    frame_axes: tuple[int, ...] = ()  # further axes that count images, such as time and slices

    @classmethod
    def of(cls, stored: tuple[int, ...], axes: str) -> "Form":
        """The form of an array of shape `stored`, whose axes are named by letters of 'nhwc'."""
        if len(axes) != len(stored):
            raise InputError(f"axes {axes!r} do not fit an array of shape {stored}")
        sizes = dict(zip(axes, stored, strict=True))
        shape = (sizes["h"], sizes["w"], sizes.get("c", 1))
        counting = tuple(k for k, axis in enumerate(axes) if axis == "n")
        return cls(
            shape, axes.replace("n", ""), False, next(iter(counting), None), "", counting[1:]
        )

    @classmethod
    def plain(cls, image: Array) -> "Form":
        """The form of one (height, width) or (height, width, channels) image."""
        return cls.of(image.shape, "hwc"[: image.ndim])

    def resized(self, shape: tuple[int, ...]) -> "Form":
        """This form, for images of another shape."""
        height, width, channels = shape
        axes = self.axes + "c" if channels > 1 and "c" not in self.axes else self.axes
        if channels == 1 < self.shape[2] and self.leads:  # colour has become grey
            axes = axes.replace("c", "")
        return replace(self, shape=(height, width, channels), axes=axes)

    @property
    def counting(self) -> tuple[int, ...]:
        """The axes of the array that count its images, the slowest first."""
        return () if self.batch_axis is None else (self.batch_axis, *self.frame_axes)

    @property
    def leads(self) -> bool:
        """Whether those come before all others."""
        return self.counting == tuple(range(len(self.counting)))

    @property
    def letters(self) -> str:
        """One for each axis of the whole array."""
        own = iter(self.axes)
        count = len(self.axes) + len(self.counting)
        return "".join("n" if axis in self.counting else next(own) for axis in range(count))

    @property
    def sizes(self) -> tuple[int, ...]:
        """The length of each axis, in stored order."""
        return tuple(self.shape["hwc".index(axis)] for axis in self.axes)

    @property
    def stored_shape(self) -> tuple[int, ...]:
        return (math.prod(self.shape),) if self.flat else self.sizes

    @property
    def order(self) -> tuple[int, ...]:
        """The transposition that takes one stored image to height, width, channels."""
        return tuple(self.axes.index(axis) for axis in "hwc" if axis in self.axes)

    def fits(self, stored: tuple[int, ...]) -> bool:
        """Whether an array of this shape can have this form."""
        sizes = [size for axis, size in enumerate(stored) if axis not in self.counting]
        return tuple(sizes) == self.stored_shape

    def to_rows(self, array: Array) -> Array:
        """A whole array, with its images along the first axis."""
        moved = np.moveaxis(array, self.counting, range(len(self.counting)))
        return moved.reshape(-1, *moved.shape[len(self.counting) :])

    def from_rows(self, rows: Array, counts: Sequence[int]) -> Array:
        """The whole array again, given the lengths of the axes that count its images."""
        split = rows.reshape(*counts, *rows.shape[1:])
        return np.moveaxis(split, range(len(self.counting)), self.counting)

    def to_images(self, stored: Array) -> Array:
        """Turn (n, ...) as stored into (n, height, width, channels)."""
        stored = stored.reshape(len(stored), *self.sizes)
        return stored.transpose(0, *(axis + 1 for axis in self.order)).reshape(-1, *self.shape)

    def to_stored(self, images: Array) -> Array:
        form = self.resized(images.shape[1:])
        order = ["hwc".index(axis) + 1 for axis in form.axes.ljust(3, "c")]
        return images.transpose(0, *order).reshape(len(images), *form.stored_shape)


def readings(stored: tuple[int, ...]) -> list[str]:
    """What the axes of an array may be, going by its shape. The likeliest comes first."""
    if len(stored) == 2:
        return ["hw"]
    if len(stored) == 3:
        return ["hwc", "nhw"] if stored[2] <= MOST_CHANNELS else ["nhw", "chw"]
    if len(stored) == 4:
        _, first, middle, last = stored
        few = ["nhwc"] * (last <= MOST_CHANNELS) + ["nchw"] * (first <= MOST_CHANNELS)
        if usual := few or ["nhwc"] * (last < first == middle) + ["nchw"] * (
            first < middle == last
        ):
            return usual
    return [_by_lengths(stored)] * (len(stored) <= MOST_AXES)


def _by_lengths(stored: tuple[int, ...]) -> str:
    """The sides are two long axes in a row, the channels a short one, and the others count."""

    def merit(row: int) -> float:
        sides = stored[row : row + 2]
        square = sides[0] == sides[1] >= SIDE
        return (
            min(sides) * (1.25 if row + 2 == len(stored) else 1) * (100 if square else 1) + row / 9
        )

    row = max(range(len(stored) - 1), key=lambda row: merit(row) / (1 + (not row)))
    letters = [*"n" * row, *"hw", *"n" * (len(stored) - row - 2)]
    free = [axis for axis in range(len(stored) - 1, 0, -1) if letters[axis] == "n"]
    short = (axis for count, axis in itertools.product((3, 1, 4), free) if stored[axis] == count)
    bands = [row + 2] * (0 < row == len(stored) - 3 and stored[-1] <= MOST_BANDS)
    for axis in [*bands, *short][:1]:
        letters[axis] = "c"
    return "".join(letters)


@dataclass(frozen=True)
class Hints:
    """What the user says about a source whose shape does not explain itself."""

    shape: tuple[int, ...] | None = None  # height, width and perhaps channels
    axes: str | None = None
    raw: bool = False  # each file is a bare buffer of samples
    dtype: str | None = None  # of such a buffer
    pixel_format: str | None = None  # likewise
    limit: int | None = None  # of the images that are taken from a stream
    offset: int | None = None  # the byte at which a buffer's picture starts
    stride: int | None = None  # the bytes from one of its rows to the next
    frames: int | None = None
    tiling: str | None = None
    palette: str | None = None  # the path of a file

    @classmethod
    def parse(
        cls,
        shape: str | Sequence[int] | None,
        axes: str | None,
        raw: bool,
        dtype: str | None,
        pixel_format: str | None = None,
        limit: int | None = None,
        offset: int | None = None,
        stride: int | None = None,
        frames: int | None = None,
        tiling: str | None = None,
        palette: PathLike | None = None,
    ) -> "Hints":
        if shape is not None:
            text = shape if isinstance(shape, str) else dimensions(shape)
            if not re.fullmatch(r"[1-9]\d*([x,][1-9]\d*){1,2}", text.strip().lower()):
                raise InputError(f"shape {text!r} is not HxW or HxWxC, such as 32x32x3")
            shape = tuple(int(size) for size in re.findall(r"\d+", text))
        if axes is not None:
            given, axes = axes, re.sub(f"[{COUNTING}]", "n", axes.lower())
            if sorted(axes.replace("n", "")) not in (sorted("hw"), sorted("hwc")):
                raise InputError(
                    f"axes {given!r} must name h and w, and perhaps c, once each; and may name "
                    f"others by {', '.join(COUNTING)}"
                )
        if dtype is not None:
            try:
                if np.dtype(dtype).kind not in "uif":
                    raise TypeError(dtype)
            except (TypeError, ValueError, SyntaxError):
                raise InputError(f"dtype {dtype!r} is not a type such as uint8 or '>u2'") from None
        if limit is not None and not (isinstance(limit, int) and limit > 0):
            raise InputError(f"the limit is a number of images, 1 or more, and not {limit!r}")
        for name, value, least in (
            ("offset", offset, 0),
            ("stride", stride, 1),
            ("frames", frames, 1),
        ):
            if value is not None and not (isinstance(value, Integral) and value >= least):
                raise InputError(f"{name} takes a whole number from {least} on, and not {value!r}")
        offset, stride, frames = (None if n is None else int(n) for n in (offset, stride, frames))
        tiling, path = tiling and tiling.lower(), os.fspath(palette) if palette else None
        layout = offset, stride, frames, tiling, path
        raw = raw or any(each is not None for each in (pixel_format, *layout))
        return cls(shape, axes, raw, dtype, pixel_format, limit, *layout)
