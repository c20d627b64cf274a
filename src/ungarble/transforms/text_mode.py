"""Bytes that were written to a file in text mode, as Windows has it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.transforms.protocol import Transform


@dataclass(frozen=True)
class TextMode(Transform):
    """Every byte 0A became 0D 0A, and as many bytes were read as the picture should have had.

    Example:
        >>> TextMode().apply(np.uint8([[[[1, 10, 2, 3]]]])).ravel().tolist()
        [1, 13, 10, 2]
    """

    kind: ClassVar[str] = "text-mode"
    moves: ClassVar[bool] = False  # where a sample goes depends on the values before it

    def apply(self, images: Array) -> Array:
        return _rewritten(images, lambda data: data.replace(b"\n", b"\r\n"))

    def undo(self, images: Array) -> Array:
        return _rewritten(images, lambda data: data.replace(b"\r\n", b"\n"))

    def describe(self) -> str:
        return "the bytes were written in text mode, which put 0D before every 0A"

    def code(self) -> str:
        data = r"x.tobytes().replace(b'\r\n', b'\n').ljust(x.nbytes, b'\0')"
        return f"np.frombuffer({data}, x.dtype).reshape(x.shape)"

    @property
    def bits(self) -> float:
        return 7.0

    @property
    def loss(self) -> str:
        return "the last samples were pushed out"

    def lost(self, images: Array) -> Array:
        # The very last byte may be one that was put in.
        kept = [(x.nbytes - x.tobytes().count(b"\r\n") - 1) // x.itemsize for x in images]
        return (np.arange(images[0].size) >= np.array(kept)[:, None]).reshape(images.shape)


def _rewritten(images: Array, change: Callable[[bytes], bytes]) -> Array:
    size = images[0].nbytes
    rows = [change(image.tobytes())[:size].ljust(size, b"\0") for image in images]
    return np.frombuffer(bytearray().join(rows), images.dtype).reshape(images.shape)
