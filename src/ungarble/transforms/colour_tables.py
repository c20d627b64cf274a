"""The palette of a raw buffer of indices."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ungarble._core import Array, InputError
from ungarble.transforms.pixel_formats import pixel_format
from ungarble.transforms.protocol import substitute

if TYPE_CHECKING:
    from ungarble.transforms.raw import Raw


class ColourTable(NamedTuple):
    """A list of colours, which lies in the buffer itself unless its bytes are `given`."""

    pixel_format: str  # of an entry
    entries: int
    offset: int = 0
    given: str = ""  # in hexadecimal

    @property
    def channels(self) -> int:
        return pixel_format(self.pixel_format).channels

    @property
    def stop(self) -> int:
        return self.offset + self.entries * pixel_format(self.pixel_format).planes[0].block

    def read(self, buffer: Array) -> Array:
        """Return (entries, channels) colours, given the bytes of the buffer."""
        data = np.frombuffer(bytes.fromhex(self.given), np.uint8) if self.given else buffer
        if len(data) < self.stop:
            raise InputError(f"the palette would end at byte {self.stop:,}, past the buffer's end")
        return self._as_row().undo(data[None, None, :, None])[0, 0]

    def code(self) -> str:
        """Return `read` as an expression in the buffer `x`."""
        code = f"{self._as_row().code()}[0]"
        given = f"np.frombuffer(bytes.fromhex('{self.given}'), 'u1')"
        return substitute(code, given) if self.given else code

    def describe(self) -> str:
        """Say where the palette is."""
        place = (
            "that was given" if self.given else f"in {self.pixel_format} at byte {self.offset:,}"
        )
        return f"with a palette of {self.entries} colours {place}"

    def _as_row(self) -> "Raw":
        from ungarble.transforms.raw import Raw  # which holds a table in turn

        row = Raw.of(pixel_format(self.pixel_format), 1, self.entries)
        return replace(row, header=self.offset)
