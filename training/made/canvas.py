"""What the makers of clean images work with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image
from scipy import fft

from ungarble._core import Array


@dataclass(frozen=True)
class Canvas:
    """`style` draws what the images of one set have in common, and `rng` what varies."""

    height: int
    width: int
    style: np.random.Generator
    rng: np.random.Generator
    photographs: Sequence[Array]
    sprites: Sequence[Array]

    def pick(self, *options: Any) -> Any:
        """One of the options, the same for the whole set."""
        return options[self.style.integers(len(options))]

    def chance(self, probability: float) -> bool:
        return bool(self.style.random() < probability)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def grid(self) -> Array:
        return np.indices(self.shape, np.float32)

    def photograph(self, height: int = 0, width: int = 0) -> Array:
        """RGB bytes, of the canvas's size unless another is given."""
        image = self.photographs[self.rng.integers(len(self.photographs))]
        return resized(image, height or self.height, width or self.width)

    def sprite(self, height: int, width: int) -> Array:
        return resized(self.sprites[self.rng.integers(len(self.sprites))], height, width)

    def field(self, slope: float = 2.0, periodic: bool = False) -> Array:
        """Gaussian noise whose amplitude falls with frequency to this power, scaled to 0..1."""
        height, width = (
            side if periodic else fft.next_fast_len(side * 5 // 4) for side in self.shape
        )
        frequency = np.hypot(fft.fftfreq(height)[:, None], fft.rfftfreq(width)) + 1 / max(
            self.shape
        )
        spectrum = fft.rfft2(self.rng.standard_normal((height, width), np.float32))
        field = fft.irfft2(spectrum * frequency.astype(np.float32) ** -slope, (height, width))
        return unit(field[: self.height, : self.width])

    def colour(self) -> tuple[int, ...]:
        pure = self.rng.random() < 0.3
        return tuple(
            (
                self.rng.integers(2, size=3) * 255 if pure else self.rng.integers(256, size=3)
            ).tolist()
        )

    def stored(self, values: Array) -> Array:
        """Values from 0 to 1, in one of the ways that people keep them."""
        match self.pick("byte", "byte", "byte", "word", "float", "colours"):
            case "word":
                return (values * self.pick(1023, 4095, 65535)).astype(np.uint16)
            case "float":
                return (values * self.pick(1, 6.28, 100) - self.pick(0, 0, 3)).astype(np.float32)
            case "colours" if values.ndim == 2:
                stops = self.style.integers(256, size=(self.pick(2, 3, 5), 3))
                places = np.linspace(0, 255, len(stops))
                table = np.stack([np.interp(np.arange(256), places, each) for each in stops.T], -1)
                return table.astype(np.uint8)[as_bytes(values * 255)]
        return as_bytes(values * 255)


Kind = Callable[[Canvas], Array]


def unit(values: Array) -> Array:
    return (values - values.min()) / (np.ptp(values) + 1e-9)


def as_bytes(values: Array) -> Array:
    return np.rint(values).clip(0, 255).astype(np.uint8)


def resized(image: Array, height: int, width: int, kernel: int = 3) -> Array:
    """(height, width, channels) bytes, resized by one of Pillow's kernels."""
    picture = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
    return np.atleast_3d(picture.resize((width, height), kernel, reducing_gap=3))
