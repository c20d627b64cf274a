"""A round trip through JPEG."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble.transforms.pipelines.stage import Stage

SUBSAMPLINGS = ("4:2:0", "4:4:4", "4:2:2")


@dataclass(frozen=True)
class Jpeg(Stage):
    """With `reversed`, the encoder takes the channels for BGR, as OpenCV's does. Otherwise the two
    libraries give the same, as both use libjpeg."""

    name: ClassVar[str] = "jpeg"
    role: ClassVar[str] = "JPEG"
    quality: int
    subsampling: str = "4:2:0"
    reversed: bool = False

    def run(self, x: Array) -> Array:
        def saved(image: Image.Image) -> Image.Image:
            image.save(
                file := io.BytesIO(), "JPEG", quality=self.quality, subsampling=self.subsampling
            )
            return Image.open(file)

        self.require(x.shape[2] in (1, 3), "1 or 3 channels", x)
        order = np.s_[..., :: -1 if self.reversed else 1]
        return self.by_pillow(x[order], saved)[order]

    def code(self, x: Array) -> str:
        subsampling = SUBSAMPLINGS[SUBSAMPLINGS.index(self.subsampling)]
        if self.reversed:
            options = f"cv2.IMWRITE_JPEG_QUALITY, {self.quality:d}"
            if subsampling != "4:2:0":
                factor = "cv2.IMWRITE_JPEG_SAMPLING_FACTOR"
                options += f", {factor}, {factor}_{subsampling.replace(':', '')}"
            encoded = f'_, data = cv2.imencode(".jpg", x, ({options}))'
            return f"{encoded}\nx = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)"
        options = f'quality={self.quality:d}, subsampling="{subsampling}"'
        saved = f'file = io.BytesIO()\nImage.fromarray(x).save(file, "JPEG", {options})'
        return f"{saved}\nx = np.asarray(Image.open(file))"

    def describe(self) -> str:
        words = f"compress as JPEG at quality {self.quality}, {self.subsampling}"
        return words + ", taking the channels for BGR" * self.reversed

    @property
    def method(self) -> str:
        return "opencv" if self.reversed else "pillow"

    @property
    def needs_bytes(self) -> bool:
        return True

    @property
    def gain(self) -> float:
        """A coefficient on the edge may fall to the next step, and the steps grow so."""
        scale = 50 / self.quality if self.quality < 50 else 2 - self.quality / 50
        return 4 + 60 * scale

    def variants(self, x: Array) -> Iterator[Stage]:
        near = (self.quality + step for step in (-4, -3, -2, -1, 1, 2, 3, 4))
        qualities = dict.fromkeys([*range(10, 50, 10), *range(50, 101, 5), *near])
        yield from self.each("quality", (quality for quality in qualities if 0 < quality <= 100))
        if x.shape[2] == 3:
            yield from self.each("subsampling", SUBSAMPLINGS)
            yield self.but(reversed=not self.reversed)
