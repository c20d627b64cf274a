"""A picture that was written in one pixel format, and decoded in another."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from ungarble._core import Array
from ungarble.transforms.decoding_code import bytes_code, picture_code, reordering_code, rows_code
from ungarble.transforms.formatted import Formatted
from ungarble.transforms.pixel_formats import PixelFormat, colours, pixel_format
from ungarble.transforms.pixel_formats.examples import as_picture, typical_shades
from ungarble.transforms.pixel_formats.unclipping import blocks_of, unclipped
from ungarble.transforms.pixel_formats.widening import Widening, is_shallow, rewidened
from ungarble.transforms.protocol import Mismatch, require
from ungarble.transforms.raw import Raw

Kept = Literal["size", "width", "rows"]
"""What the decoder had right: the width and the height; the width, with as many rows as the bytes
gave; or the bytes of each row, with as many pixels as they gave."""


@dataclass(frozen=True)
class Decoding(Formatted):
    """A picture was written in one pixel format, and decoded in another.

    The repair writes the picture back as it was read, and reads those bytes as they were meant.

    Attributes:
        written, read: The names of the true format and of the decoder's.
        kept: What the decoder had right: the "size", the "width", or the bytes of the "rows".
        colours: The matrix and the range, for either format that is YUV.
        widening: How the decoder made bytes of smaller samples.
        late: The rows by which it took the first plane to be longer than it is.
        opaque: The true picture has no alpha, though its format has.
        folded: The damaged image has so many channels, which are further pixels of its rows.

    Example:
        >>> Decoding("argb", "rgba").apply(np.uint8([[[[10, 20, 30, 255]]]])).ravel().tolist()
        [255, 10, 20, 30]
    """

    kind: ClassVar[str] = "pixel-format"
    format_field: ClassVar[str] = "written"
    moves: ClassVar[bool] = False
    written: str
    read: str
    kept: Kept = "size"
    colours: str = "bt601 limited"
    widening: Widening = "rounded"
    late: int = 0
    opaque: bool = False
    folded: int = 0

    @cached_property
    def true_form(self) -> PixelFormat:
        return pixel_format(self.written)

    @cached_property
    def read_form(self) -> PixelFormat:
        return pixel_format(self.read)

    def framings(self, height: int, width: int) -> tuple[Raw, Raw]:
        """For a damaged image of this size: how its bytes were read, and how they were written."""
        read = self._framed(self.read_form, height, width * (self.folded or 1), self.late)
        return read, self._beside(read, self.true_form, -self.late)

    def _framed(self, form: PixelFormat, height: int, width: int, late: int) -> Raw:
        raw = replace(Raw.of(form, height, width), colours=self.colours)
        if late <= 0:
            return raw
        return replace(raw, gaps=tuple(late // p.packing.down * p.stride for p in raw.planes[:-1]))

    def _beside(self, other: Raw, form: PixelFormat, late: int) -> Raw:
        """The framing in one format that goes with a framing in the other."""
        (height, width, _), first, padding = other.shape, form.planes[0], 0
        if self.kept == "rows":
            blocks, padding = divmod(other.planes[0].stride, first.block)
            width = blocks * first.pixels
        if self.kept != "size" and width:
            tall = max(plane.stride_rows for plane in form.planes)
            unit = replace(Raw.of(form, tall, width), padding=padding).frame_bytes
            height = other.frame_bytes // unit * tall
        if not height or not width:
            raise Mismatch(f"{other.frame_bytes} bytes hold no row of {form.name}")
        return replace(self._framed(form, height, width, late), padding=padding)

    def apply(self, images: Array) -> Array:
        form = self.true_form
        channels = form.channels - self.opaque
        fits = (images.shape[3], images.dtype) == (channels, form.dtype)
        require(fits, self, f"HxWx{channels} of {form.dtype}", images)
        read, buffers = self._stored(images)
        damaged = rewidened(self.read_form, read.undo(buffers), "rounded", self.widening)
        return damaged.reshape(*damaged.shape[:2], -1, self.folded or damaged.shape[3])

    def _stored(self, images: Array) -> tuple[Raw, Array]:
        """The decoder's framing for true pictures, and the bytes that it is given."""
        written = self._framed(self.true_form, images.shape[1], images.shape[2], -self.late)
        read = self._beside(written, self.read_form, self.late)
        if self.opaque:
            alpha = np.full_like(images[..., :1], colours.white(self.true_form))
            images = np.concatenate([images, alpha], axis=3)
        buffers = written.apply(rewidened(self.true_form, images, self._true_widening, "rounded"))
        return read, _lengthened(buffers[:, 0, :, 0], read.end)

    @property
    def _true_widening(self) -> Widening:
        return self.widening if is_shallow(self.read_form) else "rounded"

    def unfolded(self, images: Array) -> Array:
        """Damaged images as pictures of the format that they were read in."""
        form, channels = self.read_form, self.folded or self.read_form.channels
        fits = (images.shape[3], images.dtype) == (channels, form.dtype)
        require(fits, self, f"HxWx{channels} of {form.dtype}", images)
        pictures = images.reshape(*images.shape[:2], -1, form.channels)
        return rewidened(form, pictures, self.widening, "rounded")

    def undo(self, images: Array) -> Array:
        pictures, (read, written) = self.unfolded(images), self.framings(*images.shape[1:3])
        if self.read_form.model == "yuv":
            buffers = read.pack(self._unclipped(pictures, read, written))
        else:
            buffers = read.apply(pictures)[:, 0, :, 0]
        true = written.undo(self.completed(buffers, read, written))
        true = rewidened(self.true_form, true, "rounded", self._true_widening)
        return np.ascontiguousarray(true[..., :-1]) if self.opaque else true

    def completed(self, buffers: Array, read: Raw, written: Raw) -> Array:
        """(n, bytes), with those of a black picture wherever the decoder did not look."""
        if (seen := read.held(written.end)).all():
            return buffers
        black = written.apply(np.zeros((1, *written.shape), written.dtype)).reshape(1, -1)
        return np.where(seen, _lengthened(buffers, len(seen)), _lengthened(black, len(seen)))

    def _unclipped(self, pictures: Array, read: Raw, written: Raw) -> dict[str, Array]:
        example = as_picture(self.true_form, typical_shades())
        framing, buffers = replace(self, late=0, opaque=False)._stored(example)
        typical = blocks_of(self.read_form, framing.unpack(buffers))
        empty = read.unpack((~written.held(read.end)).view(np.uint8)[None])
        blank = blocks_of(self.read_form, empty)[:, -2:] > 0
        return unclipped(self.read_form, pictures, self.colours, typical, blank)

    def lost(self, images: Array) -> Array:
        read, written = self.framings(*images.shape[1:3])
        marked = written.unpack(np.uint8(255) * ~read.held(written.end)[None])
        lost = np.zeros(written.shape[:2], bool)
        for name in self.true_form.holders:
            down, across = self.true_form.steps(name)
            plane = (marked[name][0, 0] != 0).repeat(down, 0).repeat(across, 1)
            lost |= plane[: len(lost), : lost.shape[1]]
        shape = (len(images), *lost.shape, written.shape[2] - self.opaque)
        return np.broadcast_to(lost[..., None], shape)

    def describe(self) -> str:
        if self.late:
            when = f"{abs(self.late)} rows too {'late' if self.late > 0 else 'early'}"
            return f"the chroma of {self.written} was sought {when}"
        if (self.written, self.read) == ("YUV24", "rgb24"):
            return "YCbCr was never converted, and is shown as RGB"
        return f"the picture was written as {self.written}, and decoded as {self.read}"

    def code(self) -> str | None:
        """There is no line for YUV, whose repair infers what was clipped, nor for pages."""
        written, read = self.true_form, self.read_form
        if "yuv" in (written.model, read.model) or written.planes[0].upright:
            return None
        channels = written.channels - self.opaque
        if not self.folded and (line := reordering_code(written, read, channels)):
            return line
        rows = rows_code(written, self.kept, bytes_code(read, self.widening))
        return picture_code(written, rows, channels, self._true_widening)

    @property
    def bits(self) -> float:
        return 14.0 + 8 * bool(self.late)

    @property
    def loss(self) -> str:
        written, read = (Raw.of(f, 48, 48).frame_bytes for f in (self.true_form, self.read_form))
        if self.late or (self.kept == "size" and written > read):
            return f"a part of the {'colour' if self.late else 'picture'} was never read"
        if self.read_form.model == "yuv":
            return "the conversion rounded the samples, and may have clipped them"
        if "X" in self.read_form.planes[0].components:
            return "the bits that were taken for padding are gone"
        return "the last row or two may be missing" * (self.kept == "width")


def _lengthened(buffers: Array, size: int) -> Array:
    return np.pad(buffers, ((0, 0), (0, max(size - buffers.shape[1], 0))))
