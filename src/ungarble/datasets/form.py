"""How one image is stored: the order of its axes, and whether they are flattened into a row."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array, InputError, dimensions

MOST_CHANNELS = 4  # a longer axis is taken for a side, unless the user says otherwise


@dataclass(frozen=True)
class Form:
    shape: tuple[int, int, int]  # height, width, channels
    axes: str = "hwc"  # in stored order; "hw" where there is no channel axis
    flat: bool = False
    batch_axis: int | None = None  # where the array counts its images; None for a single image
    rival: str = ""  # the hint for another reading, if the data fit that as well

    @classmethod
    def of(cls, stored: tuple[int, ...], axes: str) -> "Form":
        """The form of an array of shape `stored`, whose axes are named by letters of 'nhwc'."""
        if len(axes) != len(stored):
            raise InputError(f"axes {axes!r} do not fit an array of shape {stored}")
        sizes = dict(zip(axes, stored, strict=True))
        shape = (sizes["h"], sizes["w"], sizes.get("c", 1))
        return cls(shape, axes.replace("n", ""), False, axes.index("n") if "n" in axes else None)

    @classmethod
    def plain(cls, image: Array) -> "Form":
        """The form of one (height, width) or (height, width, channels) image."""
        return cls.of(image.shape, "hwc"[: image.ndim])

    def resized(self, shape: tuple[int, ...]) -> "Form":
        """This form, for images of another shape."""
        height, width, channels = shape
        axes = self.axes + "c" if channels > 1 and "c" not in self.axes else self.axes
        if channels == 1 < self.shape[2] and not self.batch_axis:  # colour has become grey
            axes = axes.replace("c", "")
        return replace(self, shape=(height, width, channels), axes=axes)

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
        sizes = [size for axis, size in enumerate(stored) if axis != self.batch_axis]
        return tuple(sizes) == self.stored_shape

    def to_rows(self, array: Array) -> Array:
        """A whole array, with its images along the first axis."""
        return array[None] if self.batch_axis is None else np.moveaxis(array, self.batch_axis, 0)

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
    _, first, middle, last = stored
    few = ["nhwc"] * (last <= MOST_CHANNELS) + ["nchw"] * (first <= MOST_CHANNELS)
    return few or ["nhwc"] * (last < first == middle) + ["nchw"] * (first < middle == last)


@dataclass(frozen=True)
class Hints:
    """What the user says about a source whose shape does not explain itself."""

    shape: tuple[int, ...] | None = None  # height, width and perhaps channels
    axes: str | None = None
    raw: bool = False  # each file is a bare buffer of samples
    dtype: str | None = None  # of such a buffer
    pixel_format: str | None = None  # likewise

    @classmethod
    def parse(
        cls,
        shape: str | Sequence[int] | None,
        axes: str | None,
        raw: bool,
        dtype: str | None,
        pixel_format: str | None = None,
    ) -> "Hints":
        if shape is not None:
            text = shape if isinstance(shape, str) else dimensions(shape)
            if not re.fullmatch(r"[1-9]\d*([x,][1-9]\d*){1,2}", text.strip().lower()):
                raise InputError(f"shape {text!r} is not HxW or HxWxC, such as 32x32x3")
            shape = tuple(int(size) for size in re.findall(r"\d+", text))
        if axes is not None:
            axes = axes.lower()
            if not {"h", "w"} <= set(axes) <= set("nhwc") or len(set(axes)) < len(axes):
                raise InputError(f"axes {axes!r} must name h and w, and perhaps n and c, once each")
        if dtype is not None:
            try:
                if np.dtype(dtype).kind not in "uif":
                    raise TypeError(dtype)
            except (TypeError, ValueError, SyntaxError):
                raise InputError(f"dtype {dtype!r} is not a type such as uint8 or '>u2'") from None
        return cls(shape, axes, raw or bool(pixel_format), dtype, pixel_format)
