"""Where the samples of a raw buffer lie. `Raw` documents the fields, and reads and writes them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ungarble._core import InputError
from ungarble.transforms.colour_tables import ColourTable
from ungarble.transforms.pixel_formats import Packing, PixelFormat, colours, pixel_format
from ungarble.transforms.tilings import Tiling, name_tiling, parse_tiling


class Plane(NamedTuple):
    """Where a plane lies in a frame. All but `rows` are bytes."""

    packing: Packing
    start: int
    rows: int
    stride: int
    used: int  # of each row

    @property
    def stop(self) -> int:
        return self.start + self.rows * self.stride


@dataclass(frozen=True)
class RawLayout:
    """A header, and then frames of one or more planes."""

    shape: tuple[int, int, int]
    dtype: str
    planar: bool = False
    header: int = 0
    padding: int = 0
    pixel_format: str = ""
    frames: int = 1
    later_padding: int | None = None
    gaps: tuple[int, ...] = ()
    colours: str = "bt601 limited"
    text_mode: bool = False
    missing: int = 0
    tiling: str = ""
    palette: ColourTable | None = None
    mipmaps: bool = False

    def __post_init__(self) -> None:
        sizes = (self.header, self.padding, self.later_padding or 0, self.frames - 1, *self.gaps)
        if np.dtype(self.dtype).kind not in "uif" or min(*sizes, self.missing) < 0:
            raise InputError(f"{self} does not describe a buffer of numbers")
        if self.palette:  # a saved one is a plain tuple
            object.__setattr__(self, "palette", ColourTable(*self.palette))

    @classmethod
    def of(cls, form: PixelFormat, height: int, width: int) -> Self:
        """One frame in a format of the table, with nothing around it."""
        shape = (height, width, form.channels)
        return cls(shape, form.dtype.str, len(form.planes) > 1, pixel_format=form.name)

    def tiled(self, name: str) -> Self:
        """Return this reading with a named tiling or a pattern, and padded to whole tiles."""
        first, *others = self.planes
        size, stored = first.packing.block, self.frame_bytes // first.stride
        if not (pattern := parse_tiling(name, size, stored, first.stride // size)):
            return self
        if others:
            raise InputError(f"{self.pixel_format} has several planes, which are not read in tiles")
        height, width = Tiling(pattern).shape
        stride = first.stride + -first.stride % (width * size)
        gap = (stored + -stored % height - first.rows) * stride
        return replace(
            self, tiling=pattern, padding=stride - first.used, gaps=(gap,) if gap else ()
        )

    def with_palette(self, palette: ColourTable) -> Self:
        """Return this reading of indices with its colours."""
        return replace(self, palette=palette, shape=(*self.shape[:2], palette.channels))

    @property
    def indices(self) -> Self:
        """Return this reading without its palette."""
        return replace(self, palette=None, shape=(*self.shape[:2], 1))

    @cached_property
    def tiles(self) -> Tiling:
        return Tiling(self.tiling)

    @property
    def tiling_name(self) -> str:
        """Return the usual name of the tiling, or else its pattern. It is empty for plain rows."""
        size, stride = self.planes[0].packing.block, self.planes[0].stride
        grid = self.frame_bytes // stride, stride // size
        return self.tiling and name_tiling(self.tiling, size, *grid)

    @cached_property
    def form(self) -> PixelFormat:
        if self.pixel_format:
            return pixel_format(self.pixel_format)
        return PixelFormat("", (Packing(f"Y{8 * np.dtype(self.dtype).itemsize}", self.dtype),))

    @property
    def size(self) -> tuple[int, int]:
        """Return the rows and columns that are read. Unnamed samples are one grey picture."""
        height, width, channels = self.shape
        if self.pixel_format:
            return height, width
        return (height * channels, width) if self.planar else (height, width * channels)

    @cached_property
    def planes(self) -> list[Plane]:
        (height, width), planes, start = self.size, list[Plane](), 0
        later = self.padding if self.later_padding is None else self.later_padding
        for k, packing in enumerate(self.form.planes):
            used = packing.row_bytes(width)
            stride = used + (later if k else self.padding)
            planes.append(Plane(packing, start, packing.rows(height), stride, used))
            start = planes[-1].stop + sum(self.gaps[k : k + 1])
        return planes

    @property
    def frame_bytes(self) -> int:
        return sum(plane.rows * plane.stride for plane in self.planes) + sum(self.gaps)

    @property
    def end(self) -> int:
        """The number of bytes up to the last sample."""
        if self.tiling:
            return self.header + self.frames * self.frame_bytes
        last = self.planes[-1]
        before = self.header + (self.frames - 1) * self.frame_bytes
        return before + last.stop - last.stride + last.used

    def list_blank_planes(self) -> Iterator[tuple[list[int], int, int]]:
        """Yield each plane of a black frame: a block of bytes, its stride, and its full size."""
        black = np.zeros((1, 1, 1, self.form.channels), self.form.dtype)
        values = colours.from_picture(self.form, black, self.colours)
        for k, plane in enumerate(self.planes):
            pixels = plane.packing.pixels
            samples = {
                name: np.resize(values[name], (1, 1, len(own[:pixels])))
                for name, own in plane.packing.components.items()
                if name != "X"
            }
            size = plane.rows * plane.stride + sum(self.gaps[k : k + 1])
            yield plane.packing.pack(samples, 1, 1).ravel().tolist(), plane.stride, size

    @property
    def cut(self) -> slice:
        """Return the part of the last frame that is missing, in bytes."""
        stop = replace(self, header=0, frames=1).end
        return slice(stop - self.missing, stop)
