"""A reshape where a permutation of axes was meant, which moves samples from image to image."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ungarble._core import Array, InputError, dimensions
from ungarble.datasets import Form
from ungarble.transforms.layout import VIEWED
from ungarble.transforms.protocol import Mismatch, Transform, chain
from ungarble.transforms.symmetries import Turn

WORDS = {"b": "batch", "n": "batch", "t": "time", "z": "slice", "c": "channel"}
INTERLEAVES = {"chw": "by band (BSQ)", "hcw": "by line (BIL)", "hwc": "by pixel (BIP)"}


@dataclass(frozen=True)
class Axes(Transform):
    """An array was laid out with its axes in one order, and read in another. It kept its shape.

    It acts on all images of one array at once, or on whole clips if the first axis was left alone.

    Attributes:
        names: A letter for each axis of the array.
        written, read: The two orders, in those letters.
        shape: Of the array, with 0 for a length that differs from array to array.
        form: How the array holds the images, in letters of "nhwc".

    Example:
        >>> fault = Axes("nhwc", "hwcn", "nhwc", (2, 1, 3, 1), "nhwc")
        >>> fault.apply(np.arange(6).reshape(2, 1, 3, 1)).squeeze().tolist()
        [[0, 3, 1], [4, 2, 5]]
    """

    kind: ClassVar[str] = "axes"
    names: str
    written: str
    read: str
    shape: tuple[int, ...]
    form: str

    def __post_init__(self) -> None:
        named = sorted(set(self.names)) == sorted(self.written) == sorted(self.read)
        sized = len(self.names) == len(self.shape) == len(self.form) == len(self.read)
        if not (named and sized and self.names.isalpha() and all(self._counts[1:])):
            raise InputError(f"{self.written!r} and {self.read!r} are no orders of {self.names!r}")

    @property
    def _counts(self) -> list[int]:
        return [length for length, axis in zip(self.shape, self.form, strict=True) if axis == "n"]

    @property
    def _by_item(self) -> bool:
        return self.form[0] == "n" and self.names[0] == self.written[0] == self.read[0]

    @property
    def span(self) -> int:
        return math.prod(self._counts[1:]) * self._by_item

    def _moved(self, images: Array, old: str, new: str) -> Array:
        counts = [-1, *self._counts[1:]][: len(self._counts)]
        if len(images) % math.prod(counts[1:]) or (not counts and len(images) > 1):
            raise Mismatch(f"this fault needs a whole array of {dimensions(self.shape)}")
        form = replace(Form.of(self.shape, self.form), shape=images.shape[1:])
        array = form.from_rows(form.to_stored(images), counts)
        one, other = ([*map(self.names.index, order)] for order in (old, new))
        buffer = array.transpose(one).reshape([array.shape[axis] for axis in other])
        return form.to_images(form.to_rows(buffer.transpose(np.argsort(other)))).copy()

    def apply(self, images: Array) -> Array:
        return self._moved(images, self.written, self.read)

    def undo(self, images: Array) -> Array:
        return self._moved(images, self.read, self.written)

    def after(self, earlier: Transform) -> Transform:
        sides = [k for k, name in enumerate(self.names) if name in "hw"]
        sides = sides or [k for k, name in enumerate(self.names) if name in "xy"]
        if earlier != Turn("transpose") or len({self.shape[k] for k in sides} - {0}) != 1:
            return chain(earlier, self)
        pair = "".join(self.names[k] for k in sides)
        return replace(self, written=self.written.translate(str.maketrans(pair, pair[::-1])))

    def describe(self) -> str:
        names, written, read = (f"({' '.join(x)})" for x in (self.names, self.written, self.read))
        if self.read == self.names:
            what = f"an array of {written} was reshaped to {names}"
        else:
            what = f"an array of {written} was reshaped to {read}, and permuted to {names}"
        if self.written == self.read[::-1]:
            orders = ("Fortran", "C")[:: 1 if self.read == self.names else -1]
            return "samples in {} order were reshaped in {} order".format(*orders)
        if self.names == "hwc" and {self.written, self.read} <= set(INTERLEAVES):
            bands = (INTERLEAVES[self.written], INTERLEAVES[self.read])
            return "a cube that is interleaved {} was read as if {}".format(*bands)
        return f"{self._mixed()}{what}: {VIEWED}"

    def _mixed(self) -> str:
        """The axes that changed places, if they have names."""
        moved = [WORDS.get(a, "") for a, b in zip(self.read, self.written, strict=True) if a != b]
        if len(moved) == 2 and all(moved):
            return f"the {moved[0]} and {moved[1]} axes were exchanged, since "
        if self.names[0] in "bn" and not self._by_item:
            return "the batch axis was mixed in with the others, since "
        return ""

    def code(self) -> str:
        """`x` is the whole array. The line serves PyTorch's tensors too."""

        def lengths(order: str) -> str:
            axes = map(self.names.index, order)
            return ", ".join(str(self.shape[k] or f"x.shape[{k}]") if k else "-1" for k in axes)

        def rearranged(array: str, old: str, new: str) -> str:
            pattern = f"{' '.join(old)} -> {' '.join(new)}"
            return array if old == new else f"rearrange({array}, '{pattern}')"

        buffer = f"{rearranged('x', self.names, self.read)}.reshape({lengths(self.written)})"
        return rearranged(buffer, self.written, self.names)

    @property
    def bits(self) -> float:
        return 4.0 * len(self.names)
