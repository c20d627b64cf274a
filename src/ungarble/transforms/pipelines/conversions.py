"""The conversions of colours that Pillow and OpenCV have, in their own integer arithmetic."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble.transforms.pipelines.channels import Pointwise
from ungarble.transforms.pipelines.colours import unmixed


class Conversion(NamedTuple):
    words: str
    call: str
    # For OpenCV's YUV: where blue's difference goes, and the weights of blue's and red's.
    chroma: tuple[int, float, float] | None = None
    back: tuple[float, float, float, float] | None = None  # to blue, green, green and red


_YCRCB, _YUV = (2, 0.564, 0.713), (1, 0.492, 0.877)
CONVERSIONS = {
    "pillow-grey": Conversion("make it grey", 'np.asarray(Image.fromarray(x).convert("L"))'),
    "opencv-grey": Conversion("make it grey", "cv2.cvtColor(x, cv2.COLOR_RGB2GRAY)"),
    "pillow-ycbcr": Conversion(
        "convert to BT.601 YCbCr, full range", 'np.asarray(Image.fromarray(x).convert("YCbCr"))'
    ),
    "opencv-ycrcb": Conversion(
        "convert to BT.601 YCrCb, full range", "cv2.cvtColor(x, cv2.COLOR_RGB2YCrCb)", _YCRCB
    ),
    "opencv-yuv": Conversion(
        "convert to BT.601 YUV, as in analogue video", "cv2.cvtColor(x, cv2.COLOR_RGB2YUV)", _YUV
    ),
    "pillow-from-ycbcr": Conversion(
        "convert from BT.601 YCbCr, full range",
        'np.asarray(Image.frombytes("YCbCr", x.shape[1::-1], x.tobytes()).convert("RGB"))',
    ),
    "opencv-from-ycrcb": Conversion(
        "convert from BT.601 YCrCb, full range",
        "cv2.cvtColor(x, cv2.COLOR_YCrCb2RGB)",
        _YCRCB,
        (1.773, -0.344, -0.714, 1.403),
    ),
    "opencv-from-yuv": Conversion(
        "convert from BT.601 YUV, as in analogue video",
        "cv2.cvtColor(x, cv2.COLOR_YUV2RGB)",
        _YUV,
        (2.032, -0.395, -0.581, 1.14),
    ),
}


@dataclass(frozen=True)
class Convert(Pointwise):
    """One of the `CONVERSIONS` of 8-bit colours, in its library's own integer arithmetic."""

    name: ClassVar[str] = "convert"
    role: ClassVar[str] = "colour"
    conversion: str

    def run(self, x: Array) -> Array:
        if self.conversion == "pillow-grey":
            return self.by_pillow(x, lambda image: image.convert("L"))
        self.require_bytes(x)
        self.require(x.shape[2] == 3, "3 channels", x)
        if self.conversion == "pillow-ycbcr":
            return self.by_pillow(x, lambda image: image.convert("YCbCr"))
        if self.conversion == "pillow-from-ycbcr":
            return np.asarray(Image.frombytes("YCbCr", x.shape[1::-1], x.tobytes()).convert("RGB"))
        _, _, chroma, back = CONVERSIONS[self.conversion]
        planes = np.moveaxis(x, 2, 0).astype(np.int32)
        if chroma is None:
            return _weighted(planes, (9798, 19235, 3735), 15)[..., None].astype(np.uint8)
        at = chroma[0]
        if back is None:
            luma = _weighted(planes, (4899, 9617, 1868))
            blue, red = (
                128 + _weighted([planes[channel] - luma], [round(weight * 2**14)])
                for channel, weight in ((2, chroma[1]), (0, chroma[2]))
            )
            result = [luma, blue, red] if at == 1 else [luma, red, blue]
        else:
            blue, red, weights = planes[at] - 128, planes[3 - at] - 128, np.multiply(back, 2**14)
            parts = (([red], weights[3:]), ([blue, red], weights[1:3]), ([blue], weights[:1]))
            result = [planes[0] + _weighted(own, np.rint(w).astype(int)) for own, w in parts]
        return np.stack(result, axis=2).clip(0, 255).astype(np.uint8)

    def undo(self, y: Array, x: Array) -> Array:
        probe = np.vstack([np.eye(3) * 80 + 88, [88] * 3]).astype(np.uint8)
        rows = np.linalg.solve(np.column_stack([probe, np.ones(4)]), self.run(probe[None])[0]).T
        return np.resize(unmixed(rows, y).T, x.shape[::-1]).T

    def code(self, x: Array) -> str:
        return f"x = {CONVERSIONS[self.conversion].call}"

    def describe(self) -> str:
        return CONVERSIONS[self.conversion].words

    @property
    def method(self) -> str:
        return self.conversion.split("-")[0]

    @property
    def needs_bytes(self) -> bool:
        return True

    @property
    def gain(self) -> float:
        return 3.0 if "from" in self.conversion else 1.0


def _weighted(planes: Iterable[Array], weights: Iterable[int], bits: int = 14) -> Array:
    total = sum(plane * int(weight) for plane, weight in zip(planes, weights, strict=True))
    return np.asarray(total + (1 << bits - 1)) >> bits
