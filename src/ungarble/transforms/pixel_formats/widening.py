"""The ways in which decoders make bytes of samples that have fewer bits."""

from functools import cache
from typing import Literal

import numpy as np

from ungarble._core import Array
from ungarble.transforms.pixel_formats.format import PixelFormat

Widening = Literal["rounded", "repeated", "shifted", "floored", "bare"]
"""The five bits 00111 become 58, 57 (00111001), 56, 57 or 7."""

_CODE: dict[Widening, str] = {
    "rounded": "({v} * 510 + {top}) // {twice}",
    "repeated": "{v} * {repeater} >> {extra}",
    "shifted": "{v} << {room}",
    "floored": "{v} * 255 // {top}",
    "bare": "{v}",
}


def is_shallow(form: PixelFormat) -> bool:
    return form.bits(next(iter(form.holders))) < 8


def _terms(bits: int) -> dict[str, int]:
    top, copies = (1 << bits) - 1, -(-8 // bits)
    repeated = {"repeater": ((1 << bits * copies) - 1) // top, "extra": bits * copies - 8}
    return {"top": top, "twice": 2 * top, "room": 8 - bits, **repeated}


@cache
def levels(bits: int, widening: Widening) -> Array:
    """The byte for each sample."""
    v, t = np.arange(1 << bits), _terms(bits)
    tables = {
        "rounded": np.rint(v * 255 / t["top"]),
        "repeated": v * t["repeater"] >> t["extra"],
        "shifted": v << t["room"],
        "floored": v * 255 // t["top"],
        "bare": v,
    }
    return tables[widening].astype(np.uint8)


def widening_code(samples: str, bits: int, widening: Widening) -> str:
    """`levels` as an expression, given one for samples in a type that is wide enough."""
    return _CODE[widening].format(v=samples, **_terms(bits))


def rewidened(form: PixelFormat, pictures: Array, old: Widening, new: Widening) -> Array:
    """The pictures that a decoder would have given, had it widened in another way."""
    if old == new or not is_shallow(form):
        return pictures
    channels = []
    for name, plane in zip(form.holders, np.moveaxis(pictures, 3, 0), strict=True):
        bits = form.bits(name)
        nearest = np.abs(np.arange(256)[:, None] - levels(bits, old)).argmin(axis=1)
        channels.append(levels(bits, new)[nearest][plane])
    return np.stack(channels, axis=-1)


def widenings_of(form: PixelFormat, picture: Array) -> list[Widening]:
    """Those that give every value of a picture, the most usual first."""
    planes = list(zip(map(form.bits, form.holders), np.moveaxis(picture, 2, 0), strict=True))
    if any(len(np.unique(plane[len(plane) // 2])) > 1 << bits for bits, plane in planes):
        return []  # as one row shows of nearly any picture
    parts = [(bits, np.flatnonzero(np.bincount(plane.ravel()))) for bits, plane in planes]
    return [w for w in _CODE if all(np.isin(own, levels(bits, w)).all() for bits, own in parts)]
