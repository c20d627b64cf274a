"""Resizing, as Pillow, OpenCV, SciPy and torch each do it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from ungarble._core import Array, InputError
from ungarble.transforms.resampling import kernels as k
from ungarble.transforms.resampling.linear import Linear, quantise
from ungarble.transforms.resampling.operators import Operator, Size, separable, to_images, to_planes

Axis = Callable[[int, int], sparse.csr_array]
"""The matrix that takes one axis from its old length to its new one."""


def _centres(old: int, new: int) -> Array:
    return (np.arange(new) + 0.5) * (old / new) - 0.5


def _corners(old: int, new: int) -> Array:
    return np.linspace(0, old - 1, new)


def _starts(old: int, new: int) -> Array:
    return np.arange(new) * old // new * 1.0


def _stepped(old: int, new: int) -> Array:
    """The centres, with the rounding errors of adding one step at a time."""
    return np.floor(np.cumsum([old / new / 2, *[old / new] * (new - 1)]))


def _straddling(old: int, new: int) -> Array:
    """On the way up, only a new pixel that straddles two old ones blends them."""
    starts = _starts(old, new)
    return starts + (np.arange(1, new + 1) - (starts + 1) * new / old).clip(0) % 1


def _sampled(
    kernel: k.Kernel, places: Callable[[int, int], Array] = _centres, bits: int = 0
) -> Axis:
    """No antialiasing. `bits` are the precision of weights that are kept as integers."""

    def axis(old: int, new: int) -> sparse.csr_array:
        indices, weights = kernel.around(places(old, new))
        if kernel.spline:
            return k.rows_of(k.mirrored(indices, old), weights, old) @ k.prefilter(
                kernel.spline, old
            )
        weights = np.rint(weights * 2**bits) / 2**bits if bits else weights
        return k.rows_of(indices.clip(0, old - 1), weights, old)

    return axis


def _stretched(kernel: k.Kernel, bits: int, old: int, new: int) -> sparse.csr_array:
    """Antialiasing: on the way down, the kernel is as much wider as the pixels are."""
    distances = np.arange(old) - _centres(old, new)[:, None]
    weights = kernel.weight(distances / max(old / new, 1))
    weights = weights / weights.sum(axis=1, keepdims=True)
    return sparse.csr_array(np.rint(weights * 2**bits) / 2**bits)


def _opencv_area(old: int, new: int) -> sparse.csr_array:
    return _sampled(k.LINEAR, _straddling, 11)(old, new) if new > old else _overlap(old, new, False)


def _overlap(old: int, new: int, whole_pixels: bool) -> sparse.csr_array:
    edges = np.arange(new + 1)[:, None] * old / new
    start, stop = (
        (np.floor(edges[:-1]), np.ceil(edges[1:])) if whole_pixels else (edges[:-1], edges[1:])
    )
    shares = (np.minimum(stop, np.arange(old) + 1) - np.maximum(start, np.arange(old))).clip(0)
    return sparse.csr_array(shares / shares.sum(axis=1, keepdims=True))


class Convention(NamedTuple):
    axis: Axis
    rounds_between: bool = False  # the first pass is stored in the images' type
    truncates: bool = False


CONVENTIONS = {
    "pillow-nearest": Convention(_sampled(k.NEAREST, _stepped)),
    "pillow-box": Convention(partial(_stretched, k.BOX, 22), True),
    "pillow-bilinear": Convention(partial(_stretched, k.LINEAR, 22), True),
    "pillow-hamming": Convention(partial(_stretched, k.HAMMING, 22), True),
    "pillow-bicubic": Convention(partial(_stretched, k.cubic(-0.5), 22), True),
    "pillow-lanczos": Convention(partial(_stretched, k.lanczos(3), 22), True),
    "opencv-nearest": Convention(_sampled(k.NEAREST, _starts)),
    "opencv-bilinear": Convention(_sampled(k.LINEAR, bits=11)),
    "opencv-bicubic": Convention(_sampled(k.cubic(-0.75), bits=11)),
    "opencv-bicubic-ipp": Convention(_sampled(k.cubic(-0.75))),
    "opencv-lanczos": Convention(_sampled(k.lanczos(4), bits=11)),
    "opencv-area": Convention(_opencv_area),
    "scipy-nearest": Convention(_sampled(k.NEAREST, _corners)),
    "scipy-bilinear": Convention(_sampled(k.LINEAR, _corners)),
    "scipy-cubic-spline": Convention(_sampled(k.spline(3), _corners)),
    "torch-nearest": Convention(_sampled(k.NEAREST, _starts)),
    "torch-nearest-exact": Convention(_sampled(k.NEAREST)),
    "torch-area": Convention(partial(_overlap, whole_pixels=True)),
    "torch-bilinear": Convention(_sampled(k.LINEAR)),
    "torch-bilinear-align-corners": Convention(_sampled(k.LINEAR, _corners)),
    "torch-bilinear-antialias": Convention(partial(_stretched, k.LINEAR, 52)),
    "torch-bicubic": Convention(_sampled(k.cubic(-0.75))),
    "torch-bicubic-align-corners": Convention(_sampled(k.cubic(-0.75), _corners)),
    "torch-bicubic-antialias": Convention(partial(_stretched, k.cubic(-0.5), 52)),
}
TIES_TO_EVEN = ("opencv-area", "opencv-bicubic-ipp")


@dataclass(frozen=True)
class Resize(Linear):
    kind: ClassVar[str] = "resize"
    conventions: ClassVar = CONVENTIONS
    source: Size
    target: Size
    kernel: str
    truncated: bool = False

    def __post_init__(self) -> None:
        if self.kernel not in CONVENTIONS:
            raise InputError(f"no resizing is called {self.kernel!r}: {', '.join(CONVENTIONS)}")

    def build(self) -> Operator:
        return Operator(separable(*map(CONVENTIONS[self.kernel].axis, self.source, self.target)))

    def apply(self, images: Array) -> Array:
        self._check(images, self.source)
        across, down = self.operator.passes
        planes = across(to_planes(images))
        if CONVENTIONS[self.kernel].rounds_between:
            planes = quantise(planes, images.dtype).astype(np.float64)
        grows = self.kernel == "opencv-area" and self.target[0] > self.source[0]
        if (self.kernel == "opencv-bilinear" or grows) and images.dtype == np.uint8:
            # Each of the two products is cut to quarters of a grey level before they are added.
            rows, weights = (
                each.reshape(-1, 2) for each in (down.matrix.indices, down.matrix.data)
            )
            products = np.floor(planes * 128)[rows] * weights[:, :, None, None] / 32
            result = np.floor(products).sum(axis=1) / 4
        else:
            result = down(planes)
            halved = self.source == (2 * self.target[0], 2 * self.target[1])
            if self.kernel in TIES_TO_EVEN and images.dtype.kind != "f" and not halved:
                result = np.rint(result)
        return quantise(to_images(result, len(images)), images.dtype, self.truncated)

    def describe(self) -> str:
        how = f"{self.kernel}, {'truncated' if self.truncated else 'rounded'}"
        return f"the image was resized to {self.target[0]}x{self.target[1]} ({how})"

    @property
    def loss(self) -> str:
        return "interpolation blurred it"
