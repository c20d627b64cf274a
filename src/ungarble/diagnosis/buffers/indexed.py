"""Find the palette of a buffer of indices. Under it, neighbouring bytes have similar colours."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImagePalette

from ungarble._core import Array, InputError
from ungarble.datasets import codecs
from ungarble.transforms.colour_tables import ColourTable
from ungarble.transforms.pixel_formats import FORMATS

ENTRY_FORMATS = ("rgb24", "rgba", "argb", "rgb565le", "rgb555le", "rgb565be")
REACH = 1100  # bytes from either end of a buffer, within which its palette starts or stops
COMMONEST = 160  # pairs of neighbouring indices
SMOOTH, SMOOTHER = 0.72, 0.9  # of the distance between strangers, and of that under a grey ramp
LARGEST_FILE = 1 << 24  # bytes of a palette's file


def load_palette(path: str) -> ColourTable:
    """Read a bare list of up to 256 colours, a palette of GIMP, or that of an image file."""
    try:
        with Path(path).open("rb") as file:
            data, name = file.read(LARGEST_FILE), "rgb24"
        if codecs.has_signature(data):
            data = bytes(Image.open(io.BytesIO(data)).getpalette() or ())
        elif data.startswith(b"GIMP"):
            data = bytes(ImagePalette.load(path)[0])
        elif len(data) in (64, 1024):
            name = "rgba" if any(data[3::4]) else "rgb0"
    except OSError as error:
        raise InputError(f"the palette {path} cannot be read: {error}") from error
    data = data[:768] if len(data) == 772 else data  # Adobe's tables end with two counts
    entries, spare = divmod(len(data), FORMATS[name].planes[0].block)
    if spare or not 1 < entries <= 256:
        raise InputError(
            f"{path} is no palette: give up to 256 colours of three bytes, 16 or 256 of four, a "
            "palette of GIMP, or an image that has a palette"
        )
    return ColourTable(name, entries, given=data.hex())


def find_palette(data: Array) -> ColourTable | None:
    """Return the table of 256 colours, near one end of a buffer, that makes its bytes a picture."""
    if len(data) < 4 * REACH:
        return None
    inner = np.asarray(data[2 * REACH : len(data) - 2 * REACH + 1][: 1 << 20]).astype(np.int32)
    steps = np.bincount(inner[1:] << 8 | inner[:-1], minlength=1 << 16).reshape(256, 256)
    counts = np.triu(steps + steps.T, 1).ravel()
    pairs = np.argsort(-counts)[:COMMONEST]
    if not counts[pairs[-1]]:
        return None
    first, second = np.divmod(pairs, 256)
    strangers = np.random.default_rng(0).permutation(np.r_[first, second])[:COMMONEST]

    def rate(colours: Array) -> Array:
        """Divide the distance of neighbours by that of strangers, for (tables, 256, channels)."""
        near, far = (
            np.abs(colours[:, first] - colours[:, k]).sum(axis=2) for k in (second, strangers)
        )
        ratios = np.sqrt(near).mean(axis=1) / (np.sqrt(far).mean(axis=1) + 1e-9)
        is_varied = ((near > 0).mean(axis=1) > 0.95) & np.ptp(colours, axis=1).all(axis=1)
        return np.where(is_varied, ratios, 1)

    best, found = min(SMOOTH, SMOOTHER * rate(np.arange(256)[None, :, None])[0]), None
    if best < 0.3:  # the bytes are smooth as they are
        return None
    for name in ENTRY_FORMATS:
        offsets, colours = _list_tables(data, name)
        ratios = rate(colours) * np.where(offsets % 4 == 0, 0.995, 1)
        if ratios.min() < best:
            best, found = ratios.min(), ColourTable(name, 256, int(offsets[ratios.argmin()]))
    return found and _name_spare_byte(data, found)


def _list_tables(data: Array, name: str) -> tuple[Array, Array]:
    """Return the offsets at which a palette may start, and its colours at each."""
    packing = FORMATS[name].planes[0]
    length, spans = 256 * packing.block, np.r_[0:64, 64:REACH:4]
    offsets = np.r_[spans, len(data) - length - spans]
    planes = packing.unpack(np.asarray(data[offsets[:, None] + np.arange(length)]))
    return offsets, np.stack([planes[c].astype(np.int16) << 8 - packing.bits(c) for c in "RGB"], 2)


def _name_spare_byte(data: Array, table: ColourTable) -> ColourTable:
    """Call a fourth byte padding if it is always zero. A table read a byte early has none."""
    if table.channels < 4:
        return table
    if table.pixel_format == "argb" and (table.offset + 1) % 4 == 0 and table.stop < len(data):
        table = ColourTable("rgba", 256, table.offset + 1)
    is_used = table.read(data)[:, 3].any()
    return table if is_used else table._replace(pixel_format=table.pixel_format.replace("a", "0"))


def shade_indices(data: Array, table: ColourTable) -> tuple[int, Array]:
    """Return where the bytes beside a palette start, and the brightness of each under it."""
    start, stop = 0, len(data)
    if not table.given:
        start, stop = (table.stop, stop) if table.offset < len(data) // 2 else (0, table.offset)
    greys = (table.read(data)[:, :3] @ [0.3, 0.5, 0.2]).astype(np.uint8)
    return start, greys.take(data[start:stop], mode="clip")
