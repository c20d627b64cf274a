"""Resizing, as Pillow, OpenCV, SciPy and torch each do it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import ClassVar, NamedTuple

import numpy as np
from PIL import Image

from ungarble._core import Array, InputError
from ungarble._scipy import sparse
from ungarble.transforms.resampling import kernels as k
from ungarble.transforms.resampling.linear import Linear, quantise
from ungarble.transforms.resampling.operators import Operator, Size, separable, to_images, to_planes


class Span(NamedTuple):
    """One axis of a resize."""

    old: int
    new: int
    factor: float | None = None  # if the library was given one, in place of the new length

    @property
    def step(self) -> float:
        """The width of a new pixel, in old ones."""
        return 1 / (self.factor or self.new / self.old)


Axis = Callable[[Span], "sparse.csr_array"]
"""The matrix that takes one axis from its old length to its new one."""


def _single(values: Array | float) -> Array:
    """Rounded to single precision."""
    return np.asarray(values, np.float32).astype(np.float64)


def _centres(span: Span) -> Array:
    return (np.arange(span.new) + 0.5) * span.step - 0.5


def _single_centres(span: Span) -> Array:
    return _single(_centres(span))


def _corners(span: Span) -> Array:
    return np.arange(span.new) * ((span.old - 1) / max(span.new - 1, 1))


def _starts(span: Span) -> Array:
    return np.floor(np.arange(span.new) * span.step)


def _torch_centres(span: Span) -> Array:
    """torch works out places in single precision, which decides how halves are rounded."""
    return _single((np.arange(span.new) + 0.5) * _single(span.step) - 0.5)


def _torch_corners(span: Span) -> Array:
    return _single(np.arange(span.new) * _single((span.old - 1) / max(span.new - 1, 1)))


def _torch_nearest(offset: float, span: Span) -> Array:
    return np.floor(_single((np.arange(span.new) + offset) * _single(span.step)))


def _straddling(span: Span) -> Array:
    """Only a new pixel that straddles two old ones blends them."""
    starts = _starts(span)
    beyond = np.arange(1, span.new + 1) - (starts + 1) * (span.factor or span.new / span.old)
    return starts + _single(beyond).clip(0) % 1


def _sampled(kernel: k.Kernel, places: Callable[[Span], Array] = _centres, bits: int = 0) -> Axis:
    """No antialiasing. `bits` are the precision of weights that are kept as integers."""

    def axis(span: Span) -> sparse.csr_array:
        indices, weights = kernel.around(places(span))
        if kernel.spline:
            sampling = k.rows_of(k.mirrored(indices, span.old), weights, span.old)
            return sampling @ k.prefilter(kernel.spline, span.old)
        weights = np.rint(weights * 2**bits) / 2**bits if bits else weights
        return k.rows_of(indices.clip(0, span.old - 1), weights, span.old)

    return axis


def _bounded(axis: Axis, span: Span) -> sparse.csr_array:
    """In its default mode, SciPy gives black for a last place that is rounded past the edge."""
    return sparse.diags_array((_corners(span) <= span.old - 1) * 1.0, format="csr") @ axis(span)


def _stretched(kernel: k.Kernel, span: Span) -> sparse.csr_array:
    """Antialiasing: on the way down, the kernel is as much wider as the pixels are."""
    centres = _single((np.arange(span.new) + 0.5) * _single(span.step))[:, None]
    weights = kernel.weight((np.arange(span.old) + 0.5 - centres) / max(_single(span.step), 1))
    return sparse.csr_array(weights / weights.sum(axis=1, keepdims=True))


def _in_shorts(axis: Axis, span: Span) -> sparse.csr_array:
    """For 8-bit tensors, torch gives weights as many bits as let the largest fit into 16."""
    matrix = axis(span).copy()
    matrix.sum_duplicates()
    scale = 2.0 ** min(np.floor(np.log2((2**15 - 0.5) / matrix.max())), 22)
    matrix.data = np.rint(matrix.data * scale) / scale
    return matrix


def _pillow(resampling: Image.Resampling, span: Span) -> sparse.csr_array:
    """Pillow's own answer to an impulse at each place."""
    impulses = Image.fromarray(np.eye(span.old, dtype=np.float32))
    weights = np.asarray(impulses.resize((span.old, span.new), resampling), np.float64)
    return sparse.csr_array(weights)


def _overlap(whole_pixels: bool, span: Span) -> sparse.csr_array:
    counts, old = np.arange(span.new + 1)[:, None], np.arange(span.old)
    edges = counts * span.old / span.new if whole_pixels else counts * span.step
    start, stop = edges[:-1], edges[1:]
    if whole_pixels:
        start, stop = np.floor(start), np.ceil(stop)
    shares = (np.minimum(stop, old + 1) - np.maximum(start, old)).clip(0)
    return sparse.csr_array(shares / shares.sum(axis=1, keepdims=True))


class Convention(NamedTuple):
    axis: Axis
    ties_to_even: bool = False
    quarters: bool = False  # OpenCV's integer arithmetic for two taps
    rounds_between: bool = False  # the first pass is stored in the images' type
    truncates: bool = False


PILLOW = {f"pillow-{each.name.lower()}": each for each in Image.Resampling}
SCIPY = {
    "scipy-nearest": _sampled(k.NEAREST, _corners),
    "scipy-bilinear": _sampled(k.LINEAR, _corners),
    "scipy-cubic-spline": _sampled(k.spline(3), _corners),
}
TORCH_BYTES: dict[str, Axis] = {
    "torch-bilinear-uint8": _sampled(k.LINEAR),
    "torch-bilinear-antialias-uint8": partial(_stretched, k.LINEAR),
    "torch-bicubic-uint8": _sampled(k.cubic(-0.75)),
    "torch-bicubic-antialias-uint8": partial(_stretched, k.cubic(-0.5)),
}
CONVENTIONS = {
    **{
        name: Convention(partial(_pillow, each), rounds_between=True)
        for name, each in PILLOW.items()
    },
    "opencv-nearest": Convention(_sampled(k.NEAREST, _starts)),
    "opencv-bilinear": Convention(_sampled(k.LINEAR, _single_centres, 11), quarters=True),
    "opencv-bicubic": Convention(_sampled(k.cubic(-0.75), _single_centres, 11), True),
    "opencv-bicubic-ipp": Convention(_sampled(k.cubic(-0.75)), True),
    "opencv-lanczos": Convention(_sampled(k.lanczos(4), _single_centres, 11)),
    "opencv-area": Convention(partial(_overlap, False), True),
    "torch-nearest": Convention(_sampled(k.NEAREST, partial(_torch_nearest, 0))),
    "torch-nearest-exact": Convention(_sampled(k.NEAREST, partial(_torch_nearest, 0.5))),
    "torch-area": Convention(partial(_overlap, True)),
    "torch-bilinear": Convention(_sampled(k.LINEAR, _torch_centres)),
    "torch-bilinear-align-corners": Convention(_sampled(k.LINEAR, _torch_corners)),
    "torch-bilinear-antialias": Convention(partial(_stretched, k.LINEAR)),
    "torch-bicubic": Convention(_sampled(k.cubic(-0.75), _torch_centres)),
    "torch-bicubic-align-corners": Convention(_sampled(k.cubic(-0.75), _torch_corners)),
    "torch-bicubic-antialias": Convention(partial(_stretched, k.cubic(-0.5))),
    **{
        name: Convention(partial(_in_shorts, axis), rounds_between=True)
        for name, axis in TORCH_BYTES.items()
    },
    **{f"{name}-constant": Convention(partial(_bounded, axis)) for name, axis in SCIPY.items()},
    **{name: Convention(axis) for name, axis in SCIPY.items()},
}
# Unless both sides shrink, OpenCV's area is a kind of bilinear. For floats, it keeps all bits.
GROWING_AREA = Convention(_sampled(k.LINEAR, _straddling, 11), quarters=True)
IN_FLOATS = {
    CONVENTIONS["opencv-bilinear"]: Convention(_sampled(k.LINEAR), True),
    CONVENTIONS["opencv-bicubic"]: CONVENTIONS["opencv-bicubic-ipp"],
    CONVENTIONS["opencv-lanczos"]: Convention(_sampled(k.lanczos(4)), True),
    GROWING_AREA: Convention(_sampled(k.LINEAR, _straddling), True),
}


@lru_cache(256)
def _operator(axis: Axis, spans: tuple[Span, ...]) -> Operator:
    return Operator(separable(*map(axis, spans)))


def through_pillow(images: Array, change: Callable[[Image.Image], Image.Image]) -> Array:
    """Change each of (n, height, width, channels) 8-bit images as a Pillow image."""
    bare = images[..., 0] if images.shape[3] == 1 else images
    return np.array([np.atleast_3d(np.asarray(change(Image.fromarray(x)))) for x in bare])


@dataclass(frozen=True)
class Resize(Linear):
    kind: ClassVar[str] = "resize"
    conventions: ClassVar = CONVENTIONS
    source: Size
    target: Size
    kernel: str
    truncated: bool = False
    factor: float | None = None

    def __post_init__(self) -> None:
        if self.kernel not in CONVENTIONS:
            raise InputError(f"no resizing is called {self.kernel!r}: {', '.join(CONVENTIONS)}")

    @property
    def _spans(self) -> tuple[Span, ...]:
        return tuple(
            Span(*pair, self.factor) for pair in zip(self.source, self.target, strict=True)
        )

    @property
    def _convention(self) -> Convention:
        steps = [span.step for span in self._spans]
        if self.kernel == "opencv-area" and min(steps) < 1:
            return GROWING_AREA
        if self.kernel in ("opencv-area", "opencv-bilinear") and steps == [2, 2]:
            return CONVENTIONS["opencv-area"]._replace(ties_to_even=False)
        return CONVENTIONS[self.kernel]

    def build(self) -> Operator:
        return _operator(self._convention.axis, self._spans)

    def apply(self, images: Array) -> Array:
        self._check(images, self.source)
        convention, in_bytes = self._convention, images.dtype == np.uint8
        if in_bytes and self.kernel in PILLOW and images.shape[3] <= 4 and not self.truncated:
            return through_pillow(
                images, lambda x: x.resize(self.target[::-1], PILLOW[self.kernel])
            )
        if not in_bytes:
            convention = IN_FLOATS.get(convention, convention)
        across, down = _operator(convention.axis, self._spans).passes
        if len(used := np.unique(down.matrix.indices)) < self.source[0] / 2:
            # A kernel that does not antialias passes over most rows of a large image.
            images, taps = images[:, used], down.matrix
            places = np.searchsorted(used, taps.indices)
            matrix = sparse.csr_array(
                (taps.data, places, taps.indptr), (len(taps.indptr) - 1, len(used))
            )
            across, down = separable(matrix, across.matrix)
        planes = across(to_planes(images))
        if convention.rounds_between and images.dtype.kind != "f":
            planes = quantise(planes, images.dtype).astype(np.float64)
        if convention.quarters:
            # Each of the two products is cut to quarters of a grey level before they are added.
            rows, weights = down.matrix.indices, (down.matrix.data * 2048).astype(np.int32)
            products = (planes * 128).astype(np.int32)[rows] * weights[:, None, None] >> 16
            result = (products[::2] + products[1::2]) / 4
        else:
            result = down(planes)
        if convention.ties_to_even and images.dtype.kind != "f" and not self.truncated:
            result = np.rint(result.astype(np.float32))
        return quantise(to_images(result, len(images)), images.dtype, self.truncated)

    def describe(self) -> str:
        how = f"{self.kernel}, {'truncated' if self.truncated else 'rounded'}"
        return f"the image was resized to {self.target[0]}x{self.target[1]} ({how})"

    @property
    def loss(self) -> str:
        return "interpolation blurred it"
