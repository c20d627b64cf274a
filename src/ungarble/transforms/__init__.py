"""What can happen to an image: apply, undo, describe, save.

`__all__` is public. A name that is imported `as` itself is for the other packages.
"""

from ungarble.transforms import resampling as resampling
from ungarble.transforms.axes import Axes
from ungarble.transforms.catalogue import NAMED as NAMED
from ungarble.transforms.decoding import Decoding
from ungarble.transforms.false_colours import BayerPhase, ChromaSwap
from ungarble.transforms.figure import Figure
from ungarble.transforms.layout import Layout
from ungarble.transforms.passes import Passes
from ungarble.transforms.patches import Patches
from ungarble.transforms.permutation import Permutation, PixelKey
from ungarble.transforms.pipelines import Pipeline
from ungarble.transforms.protocol import KINDS as KINDS
from ungarble.transforms.protocol import Chain, Mismatch, Transform, chain
from ungarble.transforms.protocol import steps_of as steps_of
from ungarble.transforms.protocol import substitute as substitute
from ungarble.transforms.raw import Raw
from ungarble.transforms.responses import Curve, Pattern, Sensitivity
from ungarble.transforms.rows import AlternateRows, FieldSwap, Interlace
from ungarble.transforms.scaling import Scaling
from ungarble.transforms.shifts import FftShift, Offset, Roll, Stride, Width
from ungarble.transforms.storage import load_transform, save_transform
from ungarble.transforms.symmetries import CHANNEL_ORDERS as CHANNEL_ORDERS
from ungarble.transforms.symmetries import EXIF_TURNS as EXIF_TURNS
from ungarble.transforms.symmetries import IDENTITIES as IDENTITIES
from ungarble.transforms.symmetries import SYMMETRIES as SYMMETRIES
from ungarble.transforms.symmetries import TURNS as TURNS
from ungarble.transforms.symmetries import ChannelOrder, Negative, Turn
from ungarble.transforms.symmetries import Symmetry as Symmetry
from ungarble.transforms.text_mode import TextMode
from ungarble.transforms.tiles import NegatedTiles, Tiles
from ungarble.transforms.values import (
    ByteSwap,
    FloatBytes,
    Rescaled,
    SignBit,
    SignedView,
    Standardised,
    Unextended,
    UnsignedView,
)
from ungarble.transforms.views import Blocks, BlueFirst, InView, Region, Turned, View
from ungarble.transforms.views import list_faults as list_faults
from ungarble.transforms.wrapping import Doubled, Overflow

__all__ = [
    "AlternateRows",
    "Axes",
    "BayerPhase",
    "Blocks",
    "BlueFirst",
    "ByteSwap",
    "Chain",
    "ChannelOrder",
    "ChromaSwap",
    "Curve",
    "Decoding",
    "Doubled",
    "FftShift",
    "FieldSwap",
    "Figure",
    "FloatBytes",
    "InView",
    "Interlace",
    "Layout",
    "Mismatch",
    "NegatedTiles",
    "Negative",
    "Offset",
    "Overflow",
    "Passes",
    "Patches",
    "Pattern",
    "Permutation",
    "Pipeline",
    "PixelKey",
    "Raw",
    "Region",
    "Rescaled",
    "Roll",
    "Scaling",
    "Sensitivity",
    "SignBit",
    "SignedView",
    "Standardised",
    "Stride",
    "TextMode",
    "Tiles",
    "Transform",
    "Turn",
    "Turned",
    "Unextended",
    "UnsignedView",
    "View",
    "Width",
    "chain",
    "load_transform",
    "save_transform",
]
