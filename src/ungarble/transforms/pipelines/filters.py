"""Blurring and sharpening, as Pillow, OpenCV, SciPy and torch each do it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from PIL import ImageFilter

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.transforms.pipelines.numbers import (
    is_float,
    listed,
    number,
    rounding_words,
    stored,
    stored_code,
)
from ungarble.transforms.pipelines.stage import Dials, Stage

WIDEST = 40.0  # a sigma beyond which a blur is not looked for
# What torch's pad and SciPy call each border. OpenCV's default is the first.
BORDERS = {
    "mirror": ("reflect", "mirror"),
    "zeros": ("constant", "constant"),
    "repeat": ("replicate", "nearest"),
}
USUAL_KERNELS = ((-1.0, 0.0), (-1.0, -1.0), (0.125, 0.0625))  # the weights of edges and corners
# The kernels that OpenCV takes for a sigma of 0, in 256ths, up to the middle.
PRESET_TAPS = {3: (64, 128), 5: (16, 64, 96), 7: (8, 28, 56, 72), 9: (4, 13, 30, 51, 60)}


@dataclass(frozen=True)
class Filter(Stage):
    """`border` and `rounding` are for torch, which leaves both to its user."""

    role: ClassVar[str] = "filter"
    library: str = field(default="opencv", kw_only=True)
    border: str = field(default="mirror", kw_only=True)
    rounding: str = field(default="round", kw_only=True)

    @property
    def method(self) -> str:
        return self.library

    @property
    def effort(self) -> int:
        return 2

    @property
    def truncates_floats(self) -> bool:
        return self.rounding == "truncate"

    def _separably(self, x: Array, weights: Array) -> Array:
        values = x.astype(np.float32)
        for axis in (1, 0):
            values = ndimage.correlate1d(values, weights, axis, mode=BORDERS[self.border][1])
        return values

    def _torch_code(self, kernel: str, taps: int) -> str:
        """Lines that set `filtered` to each channel convolved with a square kernel."""
        pads = f'({taps // 2:d},) * 4, mode="{BORDERS[self.border][0]}"'
        return (
            f"padded = F.pad(to_tensor(x), {pads}).transpose(0, 1)\n"
            f"filtered = to_array(F.conv2d(padded, {kernel}[None, None]).transpose(0, 1))"
        )

    def _in(self, library: str, **fields: object) -> "Filter":
        """The same filter in another library."""
        plain = {} if library == "torch" else {"border": "mirror", "rounding": "round"}
        return self.but(library=library, **plain, **fields)

    def variants(self, x: Array) -> Iterator[Stage]:
        if self.library == "torch":
            yield from self.each("rounding", () if is_float(x) else ("round", "truncate"))
        yield from (self.but(library="torch", border=border) for border in BORDERS)


@dataclass(frozen=True)
class Gaussian(Filter):
    """`taps` is the kernel's width, or 0 for the library's own. OpenCV can take a sigma of 0."""

    name: ClassVar[str] = "gaussian"
    sigma: float
    taps: int = 0

    @property
    def _sigma(self) -> float:
        return self.sigma or 0.3 * ((self.taps - 1) / 2 - 1) + 0.8

    def _taps(self, x: Array) -> int:
        return self.taps or round(self.sigma * (6 if x.dtype == np.uint8 else 8) + 1) | 1

    def _weights(self, x: Array) -> Array:
        taps = self._taps(x)
        if not self.sigma and self.library == "opencv" and taps in PRESET_TAPS:
            return np.array([*PRESET_TAPS[taps], *PRESET_TAPS[taps][-2::-1]]) / 256
        weights = np.exp(-0.5 * ((np.arange(taps) - taps // 2) / self._sigma) ** 2)
        weights /= weights.sum()
        if self.library == "opencv" and x.dtype == np.uint8:
            # They are 256ths, and the error of each is carried inwards.
            side = np.diff(np.rint(np.cumsum(weights[: taps // 2]) * 256), prepend=0)
            return np.array([*side, 256 - 2 * side.sum(), *side[::-1]]) / 256
        return weights

    def _blurred(self, x: Array) -> Array:
        """In the image's type, but for torch."""
        self.require(0.1 < self._sigma < WIDEST, "a sigma that it can use", x)
        if self.library == "pillow":
            return self.by_pillow(x, lambda im: im.filter(ImageFilter.GaussianBlur(self.sigma)))
        if self.library == "scipy":
            return ndimage.gaussian_filter(x, self.sigma, axes=(0, 1))
        values = self._separably(x, self._weights(x))
        return values if self.library == "torch" else stored(values, x.dtype, "half-up")

    def run(self, x: Array) -> Array:
        blurred = self._blurred(x)
        return blurred if blurred.dtype == x.dtype else stored(blurred, x.dtype, self.rounding)

    def _blur_code(self, x: Array, result: str) -> str:
        sigma, taps = number(self.sigma), self._taps(x)
        if self.library == "torch":
            places = f"torch.arange({taps:d}) - {taps // 2:d}"
            weights = (
                f"weights = torch.softmax(-0.5 * (({places}) / {number(self._sigma)}) ** 2, 0)"
            )
            return f"{weights}\n{self._torch_code('torch.outer(weights, weights)', taps)}"
        calls = {
            "pillow": f"np.asarray(Image.fromarray(x).filter(ImageFilter.GaussianBlur({sigma})))",
            "scipy": f"ndimage.gaussian_filter(x, {sigma}, axes=(0, 1))",
            "opencv": f"cv2.GaussianBlur(x, ({self.taps:d}, {self.taps:d}), {sigma})",
        }
        return f"{result} = {calls[self.library]}"

    def code(self, x: Array) -> str:
        if self.library != "torch":
            return self._blur_code(x, "x")
        return f"{self._blur_code(x, '')}\n{stored_code('filtered', x.dtype, self.rounding)}"

    @property
    def _shape(self) -> str:
        sigma = f"a sigma of {number(self.sigma)}" if self.sigma else "the default sigma"
        return sigma + f" over {self.taps} pixels" * bool(self.taps) + rounding_words(self.rounding)

    def describe(self) -> str:
        return f"blur by a Gaussian with {self._shape}"

    def variants(self, x: Array) -> Iterator[Stage]:
        """Each spreads a point about as far: a short kernel needs a wider sigma for that."""
        spread = float(_spreads(np.array([self._sigma]), self.taps or 4 * self._taps(x) + 1)[0])
        sigma = round(spread, 6) if 0 < self.taps < 6 * self._sigma else round(self._sigma, 6)
        for library in ("pillow", "opencv", "scipy"):
            yield self._in(library, sigma=sigma, taps=0)
        wider = spread * np.geomspace(1, 4, 200)
        for taps in range(max(int(2 * spread) | 1, 3), int(8 * spread) + 6, 2):
            matched = round(float(np.interp(spread, _spreads(wider, taps), wider)), 4)
            yield self._in("opencv", sigma=0.0, taps=taps)
            for each in dict.fromkeys([round(self._sigma, 6), matched]):
                yield self._in("opencv", sigma=each, taps=taps)
                if self.library == "torch" or taps == self._taps(x):
                    yield self._in("torch", sigma=each, taps=taps)
        if self.taps:
            yield from super(Gaussian, self.but(sigma=round(self._sigma, 6))).variants(x)

    def widened(self, ratio: float) -> "Gaussian":
        """The blur that does the same to an image that is so many times as large."""
        if round(ratio, 2) == 1:
            return self
        taps = max(round(self.taps * ratio) | 1, 3) if self.library == "torch" else 0
        return self.but(sigma=round(self._sigma * ratio, 3), taps=taps)

    def dials(self, x: Array) -> Dials:
        return {"sigma": 0.1 * self.sigma} if self.sigma else {}


def _spreads(sigmas: Array, taps: int) -> Array:
    """The standard deviations of Gaussians that are cut to a width."""
    squares = (np.arange(taps) - taps // 2) ** 2
    weights = np.exp(-0.5 * squares / sigmas[:, None] ** 2)
    return np.sqrt(weights @ squares / weights.sum(axis=1))


@dataclass(frozen=True)
class Unsharp(Gaussian):
    """An image's difference from its blur is added `amount` times. Pillow has a `threshold`."""

    name: ClassVar[str] = "unsharp"
    amount: float = 1.0
    threshold: int = 0

    def run(self, x: Array) -> Array:
        self.require(self.amount > 0, "an amount above 0", x)
        if self.library == "pillow":
            self.require(0.1 < self.sigma < WIDEST, "a sigma that it can use", x)
            mask = ImageFilter.UnsharpMask(self.sigma, round(100 * self.amount), self.threshold)
            return self.by_pillow(x, lambda image: image.filter(mask))
        weights, blurred = np.array([1 + self.amount, self.amount]), self._blurred(x)
        if self.library != "opencv":
            return stored(x * weights[0] - blurred * weights[1], x.dtype, self.rounding)
        own, other = weights.astype(np.float32)  # and only the second product is rounded
        return stored((x.astype(float) * own - blurred * other).astype(np.float32), x.dtype)

    def code(self, x: Array) -> str:
        amount, more = number(self.amount), number(1 + self.amount)
        if self.library == "pillow":
            mask = f"{number(self.sigma)}, {round(100 * self.amount)}, {self.threshold:d}"
            return f"x = np.asarray(Image.fromarray(x).filter(ImageFilter.UnsharpMask({mask})))"
        last = stored_code(
            f"x * float({more}) - filtered * float({amount})", x.dtype, self.rounding
        )
        if self.library == "opencv":
            last = f"x = cv2.addWeighted(x, {more}, filtered, {number(-self.amount)}, 0)"
        return f"{self._blur_code(x, 'filtered')}\n{last}"

    def describe(self) -> str:
        words = f"sharpen by {number(self.amount)} times an unsharp mask with {self._shape}"
        return words + f" and a threshold of {self.threshold}" * bool(self.threshold)

    @property
    def gain(self) -> float:
        return 1 + 2 * abs(self.amount) + self.threshold * abs(self.amount)

    def variants(self, x: Array) -> Iterator[Stage]:
        yield from super(Unsharp, self.but(threshold=0)).variants(x)
        for threshold in (0, 1, 2, 3, 4, 5, 6, 8, 10):
            yield self._in("pillow", sigma=round(self._sigma, 6), taps=0, threshold=threshold)

    def dials(self, x: Array) -> Dials:
        return {"amount": 0.1, **super().dials(x)}


@dataclass(frozen=True)
class Box(Filter):
    """The mean over a square of `size`. Pillow's can be any number."""

    name: ClassVar[str] = "box"
    size: float

    def run(self, x: Array) -> Array:
        self.require(1 < self.size < 2 * WIDEST, "a size that it can use", x)
        if self.library == "pillow":
            blur = ImageFilter.BoxBlur((self.size - 1) / 2)
            return self.by_pillow(x, lambda image: image.filter(blur))
        size = int(self.size)
        if self.library == "scipy":
            return ndimage.uniform_filter(x, size, axes=(0, 1))
        self.require(self.library == "opencv" or size % 2 == 1, "an odd size", x)
        means = self._separably(x, np.ones(size)) / np.float32(size**2)
        if self.library == "opencv" and x.dtype == np.uint8 and size <= 16:
            # It divides in integers, in a way that leans upwards for a power of two.
            means += np.float32((size & size - 1 == 0) / size**2)
            return stored(means, x.dtype, "half-up")
        return stored(means, x.dtype, self.rounding)

    def code(self, x: Array) -> str:
        size, radius = int(self.size), number((self.size - 1) / 2)
        if self.library == "torch":
            lines = self._torch_code(f"torch.ones({size}, {size})", size)
            return f"{lines}\n{stored_code(f'filtered / {size**2}', x.dtype, self.rounding)}"
        calls = {
            "pillow": f"np.asarray(Image.fromarray(x).filter(ImageFilter.BoxBlur({radius})))",
            "scipy": f"ndimage.uniform_filter(x, {size}, axes=(0, 1))",
            "opencv": f"cv2.blur(x, ({size}, {size}))",
        }
        return f"x = {calls[self.library]}"

    def describe(self) -> str:
        return f"blur by a box of {number(self.size)} pixels{rounding_words(self.rounding)}"

    def variants(self, x: Array) -> Iterator[Stage]:
        size = round(self.size)
        for near in (size, size - 1, size + 1, size - 2, size + 2):
            yield from (self._in(library, size=near) for library in ("opencv", "pillow", "scipy"))
        yield from super(Box, self.but(size=size)).variants(x)

    def widened(self, ratio: float) -> "Box":
        """The blur that does the same to an image that is so many times as large."""
        return self.but(size=round(self.size * ratio))

    def dials(self, x: Array) -> Dials:
        return {"size": 0.3} if self.library == "pillow" else {}


@dataclass(frozen=True)
class Convolve(Filter):
    """A 3x3 kernel that sums to one, with the weights of its `edges` and of its `corners`."""

    name: ClassVar[str] = "convolve"
    edges: float
    corners: float

    @property
    def _kernel(self) -> Array:
        outer = [self.corners, self.edges, self.corners]
        return np.array(
            [outer, [self.edges, 1 - 4 * (self.edges + self.corners), self.edges], outer]
        )

    def run(self, x: Array) -> Array:
        if self.library == "pillow":
            self.require(min(x.shape[:2]) >= 3, "three rows and columns", x)
            kernel = ImageFilter.Kernel((3, 3), self._kernel.ravel().tolist(), 1)
            return self.by_pillow(x, lambda image: image.filter(kernel))
        mode = BORDERS[self.border][1]
        values = ndimage.correlate(x.astype(np.float32), self._kernel[..., None], mode=mode)
        return stored(values, x.dtype, self.rounding)

    def code(self, x: Array) -> str:
        first = f"kernel = np.float32({listed(self._kernel)})"
        if self.library == "torch":
            lines = self._torch_code("torch.tensor(kernel)", 3)
            return f"{first}\n{lines}\n{stored_code('filtered', x.dtype, self.rounding)}"
        if self.library == "pillow":
            kernel = "ImageFilter.Kernel((3, 3), kernel.ravel().tolist(), 1)"
            return f"{first}\nx = np.asarray(Image.fromarray(x).filter({kernel}))"
        return f"{first}\nx = cv2.filter2D(x, -1, kernel)"

    def describe(self) -> str:
        effect = "sharpen" if self._kernel[1, 1] > 1 else "blur"
        return (
            f"{effect} by the kernel {listed(self._kernel.round(4))}{rounding_words(self.rounding)}"
        )

    @property
    def gain(self) -> float:
        return float(np.abs(self._kernel).sum())

    def variants(self, x: Array) -> Iterator[Stage]:
        yield from (self._in("opencv"), self._in("pillow"), *super().variants(x))
        yield from (self.but(edges=edges, corners=corners) for edges, corners in USUAL_KERNELS)

    def dials(self, x: Array) -> Dials:
        return {"edges": 0.15, "corners": 0.15}


PRESETS = {
    name: getattr(ImageFilter, name)
    for name in (
        "SHARPEN",
        "DETAIL",
        "EDGE_ENHANCE",
        "EDGE_ENHANCE_MORE",
        "SMOOTH",
        "SMOOTH_MORE",
        "BLUR",
    )
}


@dataclass(frozen=True)
class Preset(Stage):
    """One of Pillow's `PRESETS`."""

    name: ClassVar[str] = "preset"
    role: ClassVar[str] = "filter"
    preset: str

    def run(self, x: Array) -> Array:
        return self.by_pillow(x, lambda image: image.filter(PRESETS[self.preset]))

    def code(self, x: Array) -> str:
        name = PRESETS[self.preset].__name__
        return f"x = np.asarray(Image.fromarray(x).filter(ImageFilter.{name}))"

    def describe(self) -> str:
        return f"{'sharpen' if self.gain > 1 else 'blur'} by the filter {self.preset}"

    @property
    def method(self) -> str:
        return "pillow"

    @property
    def gain(self) -> float:
        _, divisor, _, weights = PRESETS[self.preset].filterargs
        return float(np.abs(weights).sum() / divisor)

    def variants(self, x: Array) -> Iterator[Stage]:
        return self.each("preset", PRESETS)
