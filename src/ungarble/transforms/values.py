"""Faults that leave each sample in its place, and change its value."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.transforms.alpha import keep_alpha, keep_alpha_code
from ungarble.transforms.protocol import Transform, require


@dataclass(frozen=True)
class ByteSwap(Transform):
    """The bytes of each sample were read in the wrong order.

    Example:
        >>> ByteSwap().apply(np.uint16([[[[1, 256]]]])).ravel().tolist()
        [256, 1]
    """

    kind: ClassVar[str] = "byte-order"
    moves: ClassVar[bool] = False

    def apply(self, images: Array) -> Array:
        require(images.itemsize > 1, self, "samples of several bytes", images)
        return images.byteswap()

    def undo(self, images: Array) -> Array:
        return self.apply(images)

    def describe(self) -> str:
        return "the bytes of each sample are in the wrong order, big-endian for little"

    def code(self) -> str:
        return "x.byteswap()"

    @property
    def bits(self) -> float:
        return 4.0


@dataclass(frozen=True)
class SignBit(Transform):
    """Samples centred on zero were read as unsigned, which flips their top bit.

    Attributes:
        depth: The bits in a sample.
        alpha: The last channel is alpha, and is left alone.

    Example:
        >>> SignBit().apply(np.uint8([[[[0, 200]]]])).ravel().tolist()
        [128, 72]
    """

    kind: ClassVar[str] = "sign"
    moves: ClassVar[bool] = False
    depth: int = 8
    alpha: bool = False

    def apply(self, images: Array) -> Array:
        require(images.dtype == f"uint{self.depth}", self, f"uint{self.depth}", images)
        return keep_alpha(images ^ (1 << self.depth - 1), images, self.alpha)

    def undo(self, images: Array) -> Array:
        return self.apply(images)

    def describe(self) -> str:
        return "signed samples were read as unsigned"

    def code(self) -> str:
        return keep_alpha_code(f"x ^ {1 << self.depth - 1:#x}", self.alpha)

    @property
    def bits(self) -> float:
        return 4.0


@dataclass(frozen=True)
class SignedView(Transform):
    """Unsigned samples were given a signed type.

    Attributes:
        depth: The bits in a sample.

    Example:
        >>> SignedView().apply(np.uint16([[[[7, 65535]]]])).ravel().tolist()
        [7, -1]
    """

    kind: ClassVar[str] = "signed-type"
    moves: ClassVar[bool] = False
    depth: int = 16

    def apply(self, images: Array) -> Array:
        require(images.dtype == f"uint{self.depth}", self, f"uint{self.depth}", images)
        return images.astype(f"int{self.depth}")

    def undo(self, images: Array) -> Array:
        require(images.dtype == f"int{self.depth}", self, f"int{self.depth}", images)
        return images.astype(f"uint{self.depth}")

    def describe(self) -> str:
        return "unsigned samples were read as signed, so the bright ones are negative"

    def code(self) -> str:
        return f"x.view('uint{self.depth}')"

    @property
    def bits(self) -> float:
        return 4.0


@dataclass(frozen=True)
class UnsignedView(Transform):
    """Signed samples, such as Hounsfield units, were given an unsigned type.

    Attributes:
        depth: The bits in a sample.

    Example:
        >>> UnsignedView().apply(np.int16([[[[7, -1]]]])).ravel().tolist()
        [7, 65535]
    """

    kind: ClassVar[str] = "unsigned-type"
    moves: ClassVar[bool] = False
    depth: int = 16

    def apply(self, images: Array) -> Array:
        require(images.dtype == f"int{self.depth}", self, f"int{self.depth}", images)
        return images.astype(f"uint{self.depth}")

    def undo(self, images: Array) -> Array:
        require(images.dtype == f"uint{self.depth}", self, f"uint{self.depth}", images)
        return images.astype(f"int{self.depth}")

    def describe(self) -> str:
        return "signed samples were given an unsigned type, so the negative ones are bright"

    def code(self) -> str:
        return f"x.view('int{self.depth}')"

    @property
    def bits(self) -> float:
        return 4.0


@dataclass(frozen=True)
class Unextended(Transform):
    """Signed samples lie in words of 16 bits, whose higher bits were left at zero.

    Attributes:
        depth: The bits in a sample.

    Example:
        >>> Unextended(12).apply(np.int16([[[[7, -1]]]])).ravel().tolist()
        [7, 4095]
    """

    kind: ClassVar[str] = "sign-extension"
    moves: ClassVar[bool] = False
    depth: int

    def apply(self, images: Array) -> Array:
        require(images.dtype == np.int16, self, "int16", images)
        return images.astype(np.uint16) & (1 << self.depth) - 1

    def undo(self, images: Array) -> Array:
        require(images.dtype in (np.uint16, np.int16), self, "words of 16 bits", images)
        return images.astype(np.int16) << 16 - self.depth >> 16 - self.depth

    def describe(self) -> str:
        return f"signed samples of {self.depth} bits were read as unsigned, so some are too bright"

    def code(self) -> str:
        return f"x.astype('int16') << {16 - self.depth} >> {16 - self.depth}"

    @property
    def bits(self) -> float:
        return 7.0


@dataclass(frozen=True)
class Rescaled(Transform):
    """Bytes were multiplied by 255 as if they lay in [0, 1]. That wraps round to 256 - v.

    Attributes:
        alpha: The last channel is alpha, and is left alone.

    Example:
        >>> Rescaled().apply(np.uint8([[[[0, 1, 56]]]])).ravel().tolist()
        [0, 255, 200]
    """

    kind: ClassVar[str] = "rescaled"
    moves: ClassVar[bool] = False
    alpha: bool = False

    def apply(self, images: Array) -> Array:
        require(images.dtype == np.uint8, self, "uint8", images)
        return keep_alpha(images * np.uint8(255), images, self.alpha)

    def undo(self, images: Array) -> Array:
        return self.apply(images)

    def describe(self) -> str:
        return "samples in 0..255 were multiplied by 255 again, which gives nearly a negative"

    def code(self) -> str:
        return keep_alpha_code("x * np.uint8(255)", self.alpha)

    @property
    def bits(self) -> float:
        return 5.0


@dataclass(frozen=True)
class FloatBytes(Transform):
    """The bytes of a float image were taken for 8-bit samples.

    Attributes:
        size: The bytes in a float.
        white: The float that stands for white.

    Example:
        >>> FloatBytes(4, 1.0).apply(np.uint8([[[[255, 0, 0, 0]]]])).ravel().tolist()
        [0, 0, 128, 63]
    """

    kind: ClassVar[str] = "float-bytes"
    moves: ClassVar[bool] = False
    size: int
    white: float

    def apply(self, images: Array) -> Array:
        require(images.dtype == np.uint8, self, "uint8", images)
        floats = (images.reshape(len(images), -1) / (255 / self.white)).astype(f"<f{self.size}")
        return floats.view(np.uint8)[:, : images[0].size].reshape(images.shape)

    def floats(self, images: Array) -> Array:
        """The whole floats that each image holds."""
        require(images.dtype == np.uint8 and images[0].size >= self.size, self, "uint8", images)
        held = images.reshape(len(images), -1)[:, : images[0].size // self.size * self.size]
        return np.ascontiguousarray(held).view(f"<f{self.size}")

    def undo(self, images: Array) -> Array:
        with np.errstate(invalid="ignore"):
            floats = np.nan_to_num(self.floats(images)).clip(0, self.white)
        repaired = np.zeros((len(images), images[0].size), np.uint8)
        repaired[:, : floats.shape[1]] = np.rint(floats * (255 / self.white))
        return repaired.reshape(images.shape)

    def describe(self) -> str:
        return f"the bytes of a float{8 * self.size} image were taken for 8-bit samples"

    def code(self) -> str:
        floats = f"np.frombuffer(x.tobytes(), '<f{self.size}', x.size // {self.size})"
        samples = f"np.rint({floats} * {255 / self.white:g}).astype('u1')"
        return f"np.pad({samples}, (0, x.size - x.size // {self.size})).reshape(x.shape)"

    @property
    def bits(self) -> float:
        return 8.0

    @property
    def loss(self) -> str:
        return f"only the first 1/{self.size} of the picture was saved"

    def lost(self, images: Array) -> Array:
        beyond = np.arange(images[0].size) >= images[0].size // self.size
        return np.broadcast_to(beyond.reshape(images.shape[1:]), images.shape)


@dataclass(frozen=True)
class Standardised(Transform):
    """A standardisation was left in, and the result was clipped to bytes.

    Attributes:
        mean, deviation: For each channel, of samples in [0, 1].

    Example:
        >>> fault = Standardised(mean=(0.5, 0.5, 0.5), deviation=(0.25, 0.25, 0.25))
        >>> fault.apply(np.uint8([[[[100, 120, 200]]]])).ravel().tolist()
        [0, 0, 255]
    """

    kind: ClassVar[str] = "standardised"
    moves: ClassVar[bool] = False
    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    def _check(self, images: Array) -> None:
        fits = images.dtype == np.uint8 and images.shape[3] == len(self.mean)
        require(fits, self, f"{len(self.mean)} channels of uint8", images)

    def apply(self, images: Array) -> Array:
        self._check(images)
        return ((images / 255 - self.mean) / self.deviation * 255).clip(0, 255).astype(np.uint8)

    def undo(self, images: Array) -> Array:
        self._check(images)
        return np.rint(images * self.deviation + np.multiply(self.mean, 255)).astype(np.uint8)

    def describe(self) -> str:
        figures = f"the mean {list(self.mean)} and the deviation {list(self.deviation)}"
        return f"samples that were normalised by {figures} were saved without undoing that"

    def code(self) -> str:
        mean, deviation = list(self.mean), list(self.deviation)
        return f"np.rint(x * {deviation} + np.multiply({mean}, 255)).astype('u1')"

    @property
    def bits(self) -> float:
        return 8.0

    @property
    def loss(self) -> str:
        return "all that was darker than the mean, or much brighter, was clipped"

    def lost(self, images: Array) -> Array:
        return (images == 0) | (images == 255)
