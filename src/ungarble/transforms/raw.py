"""A buffer of bytes that holds a picture, or several frames, without saying how."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ungarble._core import Array, dimensions
from ungarble.transforms.formatted import Formatted
from ungarble.transforms.pixel_formats import colours, pixel_format, twin
from ungarble.transforms.protocol import Transform, chain, require, steps_of
from ungarble.transforms.raw_code import write_code
from ungarble.transforms.raw_layout import Plane, RawLayout
from ungarble.transforms.text_mode import TextMode


@dataclass(frozen=True)
class Raw(RawLayout, Formatted):
    """A picture was dumped as one row of bytes: a header, and then frames of one or more planes.

    In the picture, the frames lie one below another.

    Attributes:
        shape: Height, width and channels of one frame.
        dtype: Without a `pixel_format`, the samples are of this type.
        planar: Without a `pixel_format`, each channel is a plane of its own.
        header: Bytes before the first frame.
        padding: Bytes after each row.
        pixel_format: A name from the table.
        frames: How many there are.
        later_padding: Bytes after each row of the planes but the first, if that differs.
        gaps: Bytes after each plane.
        colours: For YUV, its matrix and range.
        text_mode: Then every byte 0A became 0D 0A. The sizes above are those before that.
        missing: The bytes that were cut off the last frame. Its samples there are made up.
        tiling: The pattern in which the blocks of its one plane are stored, as `tilings` explains.
            The padding and the gap then fill up its tiles.
        palette: The colours, if the samples are indices.
        mipmaps: Smaller copies of the picture follow it.

    Example:
        >>> dump = np.uint8([9, 1, 2, 0, 3, 4, 0]).reshape(1, 1, 7, 1)
        >>> Raw((2, 2, 1), "u1", header=1, padding=1).undo(dump).squeeze().tolist()
        [[1, 2], [3, 4]]
    """

    kind: ClassVar[str] = "raw"
    format_field: ClassVar[str] = "pixel_format"

    def exchange_colours(self) -> Self | None:
        if self.palette and (other := twin(pixel_format(self.palette.pixel_format))):
            return replace(self, palette=self.palette._replace(pixel_format=other.name))
        return super().exchange_colours()

    def _rows(self, buffers: Array, plane: Plane) -> Array:
        """A view of (n, frames, rows, bytes)."""
        shape = (len(buffers), self.frames, plane.rows, plane.used)
        steps = (buffers.strides[0], self.frame_bytes, plane.stride, 1)
        return as_strided(buffers[:, self.header + plane.start :], shape, steps)

    def apply(self, images: Array) -> Array:
        height, width, channels = self.shape
        stacked = (self.frames * height, width, channels)
        require(images.shape[1:] == stacked, self, f"the shape {stacked}", images)
        require(not self.palette, self, "indices, and not their colours", images)
        pictures = images.reshape(-1, *self.shape)
        if not self.pixel_format:
            pictures = np.moveaxis(pictures, 3, 1) if self.planar else pictures
            pictures = pictures.reshape(-1, *self.size, 1)
        buffers = self.pack(colours.from_picture(self.form, pictures, self.colours))
        if self.missing:
            buffers = buffers[:, : self.end - self.missing]
        if self.text_mode:
            room = (buffers == ord("\n")).sum(axis=1).max()
            buffers = TextMode().apply(np.pad(buffers, ((0, 0), (0, room))))
        return buffers[:, None, :, None]

    def pack(self, samples: Mapping[str, Array]) -> Array:
        """(n, bytes), from (n * frames, rows, columns) of each component."""
        count = len(next(iter(samples.values()))) // self.frames
        buffers = np.zeros((count, self.header + self.frames * self.frame_bytes), np.uint8)
        for plane in self.planes:
            rows = self._rows(buffers, plane)
            rows[:] = plane.packing.pack(samples, *self.size).reshape(rows.shape)
        if self.tiling:
            size, stride = self.planes[0].packing.block, self.planes[0].stride
            grid = buffers[:, self.header :].reshape(count * self.frames, -1, stride // size, size)
            buffers[:, self.header :] = self.tiles.tile(grid).reshape(count, -1)
        return buffers

    def untile(self, buffers: Array) -> tuple["Raw", Array]:
        """Return the reading and the (n, bytes) that give the same picture in plain rows."""
        if not self.tiling:
            return self, buffers
        size, stride = self.planes[0].packing.block, self.planes[0].stride
        stored = buffers[:, self.header : self.end].reshape(len(buffers) * self.frames, -1, size)
        rows = self.tiles.untile(stored, self.frame_bytes // stride, stride // size)
        return replace(self, tiling="", header=0), rows.reshape(len(buffers), -1)

    def unpack(self, buffers: Array) -> dict[str, Array]:
        """(n, frames, rows, columns) of each component, from (n, bytes)."""
        raw, buffers = self.untile(buffers)
        buffers = np.ascontiguousarray(buffers[:, : raw.end]).reshape(len(buffers), raw.end)
        planes = (plane.packing.unpack(raw._rows(buffers, plane)) for plane in raw.planes)
        return {name: samples for plane in planes for name, samples in plane.items()}

    def held(self, size: int) -> Array:
        """Marks the bytes that hold samples, among its own or so many if that is more."""
        held = np.zeros((1, max(size, self.header + self.frames * self.frame_bytes)), bool)
        for plane in self.planes:
            self._rows(held, plane)[:] = True
        return held[0]

    def undo(self, images: Array) -> Array:
        size = self.end - self.missing
        require(images.dtype == np.uint8 and images[0].size >= size, self, f"{size} bytes", images)
        buffers = images.reshape(len(images), -1)
        buffers = TextMode().undo(buffers) if self.text_mode else buffers
        if self.missing:
            filler = np.tile(self._filler(), (len(buffers), 1))
            whole = np.concatenate([buffers[:, self.header : size], filler], axis=1)
            samples = replace(self, header=0).unpack(whole)
        else:
            samples = self.unpack(buffers)
        height, width, channels = self.shape
        if self.palette:
            pairs = zip(buffers, samples["Y"][..., :height, :width], strict=True)
            pictures = np.array(
                [self.palette.read(own).take(x, 0, mode="clip") for own, x in pairs]
            )
        else:
            pictures = colours.to_picture(self.form, samples, self.size, self.colours)
        if self.planar and not self.pixel_format:
            pictures = np.moveaxis(pictures.reshape(-1, channels, height, width), 1, 3)
        return pictures.reshape(len(images), -1, width, channels)

    def _filler(self) -> Array:
        """Return the missing bytes as a black frame has them. Zeros would be green in YUV."""
        planes = (
            np.resize(np.resize(np.array(block, np.uint8), stride), size)
            for block, stride, size in self.list_blank_planes()
        )
        return np.concatenate([*planes])[self.cut]

    @property
    def loss(self) -> str:
        if not self.missing:
            return ""
        share = min(int(100 * self.cut.start / self.cut.stop), 99)
        return f"the file ends {share}% into its last frame, the rest of which is black or grey"

    def lost(self, images: Array) -> Array:
        """Mark the samples that depend on the missing bytes."""
        pictures = self.undo(images)
        if not self.missing:
            return np.zeros(pictures.shape, bool)
        whole = replace(self, missing=0, text_mode=False)
        ends = np.full((2, 1, self.end, 1), 128, np.uint8)
        ends[:, 0, -self.missing :, 0] = [[0], [255]]
        low, high = whole.undo(ends)
        return np.broadcast_to(low != high, pictures.shape)

    def describe(self) -> str:
        (height, width, _), dtype = self.shape, np.dtype(self.dtype)
        what = f"{self.frames:,} frames" if self.frames > 1 else "a picture"
        if self.pixel_format:
            words = [
                f"the bytes hold {what} in {self.pixel_format}, {width} wide and {height} high"
            ]
            words += [f"as {self.colours} range"] * (self.form.model == "yuv")
        else:
            words = [f"the bytes hold {what} of {dimensions(self.shape)} in {dtype.name}"]
            words += ["big-endian"] * (dtype.byteorder == ">") + ["plane by plane"] * self.planar
        if self.tiling:
            words.append(f"in the tiling {self.tiling_name}")
        words += [f"after a header of {self.header} bytes"] * bool(self.header)
        words += [f"with a stride of {self.planes[0].stride} bytes"] * bool(self.padding)
        if self.palette:
            words.append(self.palette.describe())
        if self.mipmaps:
            words.append("followed by its mipmaps")
        if any(self.gaps) and not self.tiling:
            words.append(f"with {' and '.join(map(str, self.gaps))} bytes after its planes")
        words += ["written in text mode, which put 0D before every 0A"] * self.text_mode
        return ", ".join(words)

    def code(self) -> str:
        return write_code(self)

    @property
    def bits(self) -> float:
        return 24.0 + 12 * (bool(self.header) + bool(self.padding)) + 4 * self.planar


@dataclass(frozen=True)
class Undoing:
    """A transform's `undo`. That of a raw buffer can also be had a frame at a time."""

    transform: Transform

    def __call__(self, images: Array) -> Array:
        return self.transform.undo(images)

    @property
    def frames(self) -> list[Callable[[Array], Array]]:
        return [each.undo for each in each_frame(self.transform)]


def raw_step(transform: Transform | None) -> Raw | None:
    """The step of a transform that made a buffer of a picture, if there is one."""
    last = steps_of(transform)[-1] if transform else None
    return last if isinstance(last, Raw) else None


def each_frame(transform: Transform) -> Iterator[Transform]:
    """For each frame of a buffer, the transform whose `undo` gives that frame alone."""
    if not (raw := raw_step(transform)):
        yield transform
        return
    for start in range(raw.header, raw.end, raw.frame_bytes):
        missing = raw.missing if start + raw.frame_bytes >= raw.end else 0
        frame = replace(raw, header=start, frames=1, missing=missing)
        yield chain(*steps_of(transform)[:-1], frame)
