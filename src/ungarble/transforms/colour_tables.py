"""The palette of a raw buffer of indices."""

from typing import NamedTuple

import numpy as np

from ungarble._core import Array, InputError
from ungarble.transforms.pixel_formats import colours, pixel_format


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
        form = pixel_format(self.pixel_format)
        planes = form.planes[0].unpack(data[None, self.offset : self.stop])
        return colours.to_picture(form, planes, (1, self.entries), "")[0]

    def code(self) -> str:
        """Return `read` as an expression in the buffer `x`."""
        form = pixel_format(self.pixel_format)
        data = f"np.frombuffer(bytes.fromhex('{self.given}'), 'u1')" if self.given else "x.ravel()"
        words = f"{data}[{self.offset}:{self.stop}].view('{form.planes[0].word}')"
        planes = {name: form.planes[0].code(name, "table") for name in form.holders}
        return (
            f"(lambda table: {colours.picture_code(form, planes, (1, self.entries), '')})({words})"
        )

    def describe(self) -> str:
        """Say where the palette is."""
        place = (
            "that was given" if self.given else f"in {self.pixel_format} at byte {self.offset:,}"
        )
        return f"with a palette of {self.entries} colours {place}"
