"""Wrong decodings that leave a good picture in false colours."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array, InputError
from ungarble._scipy import ndimage
from ungarble.transforms.pixel_formats import colours, pixel_format
from ungarble.transforms.protocol import Transform, require

PHASES = ("rggb", "grbg", "gbrg", "bggr")

_TO_RGB = colours.conversion(pixel_format("YUV24"), "bt601 full")[1]
_U_FOR_V = (np.linalg.inv(_TO_RGB)[:, [0, 2, 1]] @ _TO_RGB).astype(np.float32)
_CROSS = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]) / 4
_SQUARE = np.array([[1, 2, 1], [2, 4, 2], [1, 2, 1]]) / 4


@dataclass(frozen=True)
class ChromaSwap(Transform):
    """U and V were exchanged before the conversion to RGB, as when NV21 is decoded as NV12.

    Example:
        >>> red, _, blue = ChromaSwap().apply(np.uint8([[[[160, 100, 100]]]])).ravel().tolist()
        >>> blue > red
        True
    """

    kind: ClassVar[str] = "chroma-swap"
    name: ClassVar[str] = "u-for-v"
    moves: ClassVar[bool] = False

    def apply(self, images: Array) -> Array:
        require(images.shape[3] in (3, 4), self, "three or four channels", images)
        return _with_colours(images, images[..., :3] @ _U_FOR_V)

    def undo(self, images: Array) -> Array:
        return self.apply(images)

    def describe(self) -> str:
        return "U and V were exchanged, as when NV21 is decoded as NV12"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 4.0

    @property
    def loss(self) -> str:
        return "the conversion rounded the samples, and may have clipped them"


@dataclass(frozen=True)
class BayerPhase(Transform):
    """A Bayer mosaic was interpolated as if it had another phase.

    The repair takes the sensor's own samples back out, and interpolates them bilinearly.

    Attributes:
        written, read: The true phase and the assumed one: "rggb", "grbg", "gbrg" or "bggr".

    Example:
        >>> red = np.full((1, 4, 4, 3), (200, 0, 0), np.uint8)
        >>> BayerPhase("rggb", "bggr").apply(red)[0, 1, 1].tolist()
        [0, 0, 200]
    """

    kind: ClassVar[str] = "bayer-phase"
    moves: ClassVar[bool] = False
    written: str
    read: str

    def __post_init__(self) -> None:
        if not {self.written, self.read} <= set(PHASES):
            raise InputError(f"the phase of a mosaic is one of {', '.join(PHASES)}")

    def apply(self, images: Array) -> Array:
        return self._through(images, self.written, self.read)

    def undo(self, images: Array) -> Array:
        return self._through(images, self.read, self.written)

    def _through(self, images: Array, sampled: str, interpolated: str) -> Array:
        require(images.shape[3] in (3, 4), self, "three or four channels", images)
        sites = _sites(sampled, *images.shape[1:3])[None, ..., None]
        return _with_colours(images, demosaiced(np.take_along_axis(images, sites, 3), interpolated))

    def describe(self) -> str:
        return f"a Bayer mosaic in {self.written.upper()} was interpolated as {self.read.upper()}"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 6.0

    @property
    def loss(self) -> str:
        return "two colours of each pixel are interpolated anew"

    def lost(self, images: Array) -> Array:
        channels = np.arange(images.shape[3])
        made_up = (_sites(self.written, *images.shape[1:3])[..., None] != channels) & (channels < 3)
        return np.broadcast_to(made_up, images.shape)


def show_mosaics(mosaics: Array, phase: str) -> Array:
    """Return RGB bytes that show a sensor's samples, with grey as their mean colour."""
    pictures = demosaiced(mosaics, phase)
    pictures /= pictures[:, ::4, ::4].mean(axis=(0, 1, 2)) + 1e-9
    white = np.quantile(pictures[:, ::4, ::4], 0.995) + 1e-9
    return (pictures * np.float32(255 / white)).clip(0, 255).astype(np.uint8)


def demosaiced(mosaics: Array, phase: str) -> Array:
    """RGB floats, interpolated bilinearly from (n, height, width, 1)."""
    sites, samples = _sites(phase, *mosaics.shape[1:3]), mosaics[..., 0].astype(np.float32)
    planes = [
        ndimage.convolve(samples * (sites == colour), kernel[None], mode="mirror")
        for colour, kernel in enumerate((_SQUARE, _CROSS, _SQUARE))
    ]
    return np.stack(planes, axis=-1)


def _sites(phase: str, height: int, width: int) -> Array:
    """The channel that each pixel's sensor measures."""
    cell = np.array([*map("rgb".index, phase)]).reshape(2, 2)
    return cell[np.arange(height)[:, None] % 2, np.arange(width) % 2]


def _with_colours(images: Array, rgb: Array) -> Array:
    """A copy of the images, with these floats for their first three channels."""
    if images.dtype.kind in "iu":
        rgb = np.rint(rgb).clip(np.iinfo(images.dtype).min, np.iinfo(images.dtype).max)
    return np.concatenate([rgb.astype(images.dtype), images[..., 3:]], axis=3)
