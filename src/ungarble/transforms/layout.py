"""Reshape bugs: the samples are all there, but the buffer's axes were read in another order."""

import math
import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from einops import rearrange

from ungarble._core import Array, InputError
from ungarble.transforms.protocol import Transform, require

VIEWED = "`view` or `reshape` where `permute` or `transpose` was meant"
_READINGS = {"hwc": "x.ravel()", "cwh": "x.ravel('F')", "whc": "x.swapaxes(0, 1).ravel()"}
_KNOWN = {
    ("hwc", "c h w"): f"planar data (CHW) was reshaped to HWC: {VIEWED}",
    ("chw", "h w c"): f"interleaved data (HWC) was reshaped to CHW: {VIEWED}",
    ("cwh", "h w c"): "a buffer in C order was reshaped in Fortran order",
    ("whc", "h w c"): "the pixels were filled in column by column, not row by row",
    ("hwc", "c w h"): "a buffer in Fortran order was reshaped in C order",
    ("hwc", "h c w"): "rows interleaved by band (BIL) were read as interleaved by pixel",
    ("hcw", "h w c"): "rows interleaved by pixel were read as interleaved by band (BIL)",
    ("hwc", "h1 w1 h2 w2 c"): "patches of {h2}x{w2} pixels were not put back in place",
    ("hwc", "h1 w1 c h2 w2"): "planar patches of {h2}x{w2} pixels were not put back in place",
    ("hwc", "h2 w2 h1 w1 c"): "a {h2}x{w2} space-to-depth (pixel unshuffle) was never undone",
    ("hwc", "c h2 w2 h1 w1"): "a planar {h2}x{w2} space-to-depth was never undone",
    ("hwc", "w1 h2 h1 w2 c"): "the grid of {h2}x{w2} patches was transposed",
    ("hwc", "h1 w2 w1 h2 c"): "each patch of {h2}x{w2} pixels was transposed in its place",
    ("hwc", "h2 h1 w c"): "the rows are stored as {h2} fields, one after another",
}


@dataclass(frozen=True)
class Layout(Transform):
    """The samples were stored in one order of axes, and read in another, as by a wrong reshape.

    The repair flattens the damaged image, splits the buffer into `digits`, and sorts those.

    Attributes:
        digits: Each is named for the true axis that it belongs to, with 1 for the most significant:
            "h1 w1 h2 w2 c" is a buffer of patches.
        sizes: Of each digit. One digit of each axis has the size 0 and takes up whatever the image
            leaves, so that one layout serves images of many sizes.
        reading: The order in which the damaged image's axes are flattened.
        swapped: Its height and width changed places too.
        widths: The damaged and the true width, if those are unrelated.

    Example:
        >>> Layout("c h w", (0, 0, 0)).apply(np.arange(6).reshape(1, 1, 2, 3)).squeeze().tolist()
        [[0, 3, 1], [4, 2, 5]]
    """

    kind: ClassVar[str] = "layout"
    digits: str
    sizes: tuple[int, ...]
    reading: str = "hwc"
    swapped: bool = False
    widths: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        names = self.digits.split()
        elastic = sorted(name[0] for name, size in zip(names, self.sizes, strict=True) if not size)
        named = all(re.fullmatch(r"[hwc]\d*", name) for name in names)
        if not (named and elastic == sorted(self.reading) == sorted("hwc")):
            raise InputError(f"{self.digits!r} with the sizes {self.sizes} is not a layout")

    @property
    def _sorted(self) -> str:
        names = self.digits.split()
        return " ".join(sorted(names, key=lambda name: ("hwc".index(name[0]), int(name[1:] or 0))))

    def _fixed(self, axis: str) -> int:
        sizes = zip(self.digits.split(), self.sizes, strict=True)
        return math.prod(size for name, size in sizes if name[0] == axis and size)

    def _other_shape(self, images: Array, side: int) -> dict[str, int]:
        """The true shape of damaged images (side 0), or the damaged shape of true ones (1)."""
        _, height, width, channels = images.shape
        if self.widths:
            given, other = self.widths[side], self.widths[1 - side]
            fits = width == given and height * width % other == 0
            require(
                fits, self, f"a width of {given}, and rows that fill a width of {other}", images
            )
            height, width = height * width // other, other
        elif self.swapped:
            height, width = width, height
        return {"h": height, "w": width, "c": channels}

    def _sizes(self, true: dict[str, int], images: Array) -> dict[str, int]:
        fits = all(length % self._fixed(axis) == 0 for axis, length in true.items())
        require(fits, self, f"sides in multiples of {self._fixed('h')}x{self._fixed('w')}", images)
        sizes = zip(self.digits.split(), self.sizes, strict=True)
        return {name: size or true[name[0]] // self._fixed(name[0]) for name, size in sizes}

    def digit_sizes(self, images: Array) -> dict[str, int]:
        """The size of each digit for these damaged images, in the order of the buffer."""
        return self._sizes(self._other_shape(images, 0), images)

    def apply(self, images: Array) -> Array:
        sizes = self._sizes(dict(zip("hwc", images.shape[1:], strict=True)), images)
        flat = images.reshape(len(images), -1)
        buffer = rearrange(flat, f"n ({self._sorted}) -> n ({self.digits})", **sizes)
        damaged = self._other_shape(images, 1)
        return rearrange(buffer, f"n ({' '.join(self.reading)}) -> n h w c", **damaged).copy()

    def undo(self, images: Array) -> Array:
        true = self._other_shape(images, 0)
        buffer = rearrange(images, f"n h w c -> n ({' '.join(self.reading)})")
        sizes = self._sizes(true, images)
        flat = rearrange(buffer, f"n ({self.digits}) -> n ({self._sorted})", **sizes)
        repaired = flat.reshape(len(images), *true.values())
        return repaired.copy() if np.may_share_memory(repaired, images) else repaired

    @property
    def familiar(self) -> bool:
        """Whether this is a mistake with a name, and not its transposed twin."""
        return bool(self._name())

    def _name(self) -> str:
        names = self.digits.split()
        if (self.reading, self.digits) == ("hwc", "h w c"):
            if self.widths:
                return f"the rows are {self.widths[1]} pixels wide, not {self.widths[0]}"
            return "width and height were swapped in a reshape"
        z_order = [f"{axis}{level + 1}" for level in range(len(names) // 2) for axis in "hw"]
        if self.reading == "hwc" and names == [*z_order, "c"] and len(names) > 5:
            halving = max(self.sizes[2:]) == 2
            return (
                "the pixels are in Morton (Z) order"
                if halving
                else "the pixels are in nested tiles"
            )
        sizes = {name: size or "(rest)" for name, size in zip(names, self.sizes, strict=True)}
        name = _KNOWN.get((self.reading, self.digits), "").format(**sizes)
        grid = f"a {sizes.get('h1')}x{sizes.get('w1')} grid"  # for patches that grow with the image
        return name.replace("(rest)x(rest) pixels", grid)

    def describe(self) -> str:
        name = self._name() or f"a buffer laid out as ({self.digits}) was read in another order"
        if self.swapped and "swapped" not in name:
            return f"{name}, with width and height swapped"
        return name

    def code(self) -> str:
        order = ", ".join(str("hwc".index(axis)) for axis in self.reading)
        buffer = _READINGS.get(self.reading, f"np.atleast_3d(x).transpose({order}).ravel()")
        if self.widths:
            lengths = {"h": f"len(x) * x.shape[1] // {self.widths[1]}", "w": str(self.widths[1])}
            shape = f"-1, {self.widths[1]}, *x.shape[2:]"
        else:
            lengths = {"h": f"x.shape[{self.swapped:d}]", "w": f"x.shape[{not self.swapped:d}]"}
            shape = "x.swapaxes(0, 1).shape" if self.swapped else "x.shape"
        if self.digits == self._sorted:
            return f"{'x' if self.reading == 'hwc' else buffer}.reshape({shape})"
        pattern = f"({self.digits}) -> ({self._sorted})"
        return f"rearrange({buffer}, '{pattern}', {self._arguments(lengths)}).reshape({shape})"

    def code_in(self, axes: str) -> str | None:
        """One `rearrange` in the array's own order, which serves PyTorch's tensors too."""
        if self.swapped or self.widths or len(axes) < 3:
            return super().code_in(axes)
        flat = f"rearrange(x, '{' '.join(axes)} -> ({' '.join(self.reading)})')"
        digits = {axis: [n for n in self._sorted.split() if n[0] == axis] for axis in axes}
        merged = " ".join(
            own[0] if len(own) == 1 else f"({' '.join(own)})" for own in digits.values()
        )
        sizes = self._arguments({axis: f"x.shape[{axes.index(axis)}]" for axis in "hw"})
        buffer = "x.ravel()" if self.reading == axes else flat
        return f"rearrange({buffer}, '({self.digits}) -> {merged}', {sizes})"

    def code_for(self, axes: str, channels: int) -> str | None:
        """Where whole axes changed places, a reshape and a `rearrange` say it all."""
        digits = self.digits.replace(" ", "")
        whole = len(digits) == len(axes) == 3 and not (self.swapped or self.widths)
        if whole and channels > 1 and axes == self.reading == "hwc":
            sides = ", ".join("-1" if a == "c" else f"x.shape[{axes.index(a)}]" for a in digits)
            sides = sides.replace("x.shape[0], x.shape[1]", "*x.shape[:2]")
            return f"rearrange(x.reshape({sides}), '{self.digits} -> h w c')"
        if whole and channels > 1 and axes == digits == "hwc":
            return f"rearrange(x, 'h w c -> {' '.join(self.reading)}').reshape(x.shape)"
        return super().code_for(axes, channels)

    def _arguments(self, lengths: dict[str, str]) -> str:
        """The sizes of the digits, given an expression for the true height and width."""
        sizes = []
        for name, size in zip(self.digits.split(), self.sizes, strict=True):
            if size or name[0] != "c":
                rest = f" // {self._fixed(name[0])}".removesuffix(" // 1")
                sizes.append(f"{name}={size or lengths[name[0]] + rest}")
        return ", ".join(sizes)

    @property
    def bits(self) -> float:
        frame = 12 if self.widths else 2 * self.swapped
        return frame + (8 + len(self.sizes) if self.familiar else 16 + 5 * len(self.sizes))
