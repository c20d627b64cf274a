"""The faults that can be asked for by name."""

from ungarble.transforms.false_colours import ChromaSwap
from ungarble.transforms.layout import Layout
from ungarble.transforms.passes import ADAM7, Passes, halving
from ungarble.transforms.protocol import Transform
from ungarble.transforms.rows import FieldSwap, Interlace
from ungarble.transforms.shifts import FftShift
from ungarble.transforms.symmetries import CHANNEL_ORDERS, TURNS, Negative
from ungarble.transforms.values import ByteSwap, SignBit

NAMED: dict[str, Transform] = {
    **{turn.name: turn for turn in TURNS[1:]},
    **{order.name: order for order in CHANNEL_ORDERS[1:]},
    "negative": Negative(),
    "u-for-v": ChromaSwap(),
    "chw-as-hwc": Layout("c h w", (0, 0, 0)),
    "hwc-as-chw": Layout("h w c", (0, 0, 0), reading="chw"),
    "fortran": Layout("h w c", (0, 0, 0), reading="cwh"),
    "swapped-sides": Layout("h w c", (0, 0, 0), swapped=True),
    "fields": FieldSwap(),
    "interlace": Interlace(),
    "gif-passes": Passes(halving(8)),
    "adam7": Passes(ADAM7),
    "fftshift": FftShift(),
    "byteswap": ByteSwap(),
    "sign": SignBit(),
}
