"""Every kind of transform, and the faults that can be asked for by name."""

from ungarble.transforms.layout import Layout
from ungarble.transforms.permutation import Permutation
from ungarble.transforms.protocol import Chain, Transform
from ungarble.transforms.raw import Raw
from ungarble.transforms.resampling import Canvas, Resize, Rotation
from ungarble.transforms.responses import Curve, Pattern, Sensitivity
from ungarble.transforms.rows import AlternateRows, FieldSwap, Interlace
from ungarble.transforms.shifts import FftShift, Offset, Roll, Stride, Width
from ungarble.transforms.symmetries import CHANNEL_ORDERS, TURNS, ChannelOrder, Negative, Turn
from ungarble.transforms.tiles import Tiles
from ungarble.transforms.values import ByteSwap, FloatBytes, SignBit, SignedView
from ungarble.transforms.wrapping import Doubled, Overflow

_CLASSES: list[type[Transform]] = [
    *(Chain, Permutation, Layout, Tiles, Raw),
    *(Offset, Roll, FftShift, Stride, Width, FieldSwap, Interlace, AlternateRows),
    *(ByteSwap, SignBit, SignedView, FloatBytes, Overflow, Doubled),
    *(Pattern, Sensitivity, Curve, Canvas, Rotation, Resize),
    *(Turn, ChannelOrder, Negative),
]
KINDS = {each.kind: each for each in _CLASSES}

NAMED: dict[str, Transform] = {
    **{turn.name: turn for turn in TURNS[1:]},
    **{order.name: order for order in CHANNEL_ORDERS[1:]},
    "negative": Negative(),
    "chw-as-hwc": Layout("c h w", (0, 0, 0)),
    "hwc-as-chw": Layout("h w c", (0, 0, 0), reading="chw"),
    "fortran": Layout("h w c", (0, 0, 0), reading="cwh"),
    "swapped-sides": Layout("h w c", (0, 0, 0), swapped=True),
    "fields": FieldSwap(),
    "interlace": Interlace(),
    "fftshift": FftShift(),
    "byteswap": ByteSwap(),
    "sign": SignBit(),
}
