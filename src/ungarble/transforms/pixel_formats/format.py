"""A pixel format: the packing of each of its planes, and what the samples mean."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ungarble.transforms.pixel_formats.packing import Packing

Model = Literal["grey", "rgb", "yuv", "bayer"]


@dataclass(frozen=True)
class PixelFormat:
    """A row of the table.

    Attributes:
        name: FFmpeg's, or else V4L2's, GenICam's or one of our own.
        planes: In the order in which a frame holds them.
        depth: The bits that a sample uses of its 16, or 0 for all of its field.
        high: Those are the high bits.
        mosaic: The colours of a Bayer filter's first two rows, such as "rggb".
        inverted: Zero is white.
        ffmpeg: FFmpeg knows it by this name.
    """

    name: str
    planes: tuple[Packing, ...]
    depth: int = 0
    high: bool = False
    mosaic: str = ""
    inverted: bool = False
    ffmpeg: bool = True

    @cached_property
    def holders(self) -> dict[str, Packing]:
        """The plane of each component, in the order of the picture's channels."""
        found = {name: plane for plane in self.planes for name in plane.components if name != "X"}
        return dict(sorted(found.items(), key=lambda item: "RGBYUVA".find(item[0])))

    @cached_property
    def model(self) -> Model:
        if self.mosaic:
            return "bayer"
        return "rgb" if "R" in self.holders else "yuv" if "U" in self.holders else "grey"

    @cached_property
    def layout(self) -> object:
        """What formats share that differ only in what their samples mean."""
        return tuple((plane.layout, plane.across, plane.down) for plane in self.planes)

    @property
    def channels(self) -> int:
        return len(self.holders)

    def bits(self, name: str) -> int:
        return self.depth or self.holders[name].bits(name)

    @cached_property
    def dtype(self) -> np.dtype[np.generic]:
        """Of the picture."""
        name, plane = next(iter(self.holders.items()))
        return plane.dtype(name)

    def steps(self, name: str) -> tuple[int, int]:
        """The rows and columns of pixels that share a sample of one component."""
        return self.holders[name].steps(name)
