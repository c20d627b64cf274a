"""Resizing, by a rule that gives a new size for any old one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, TypeVar

import numpy as np
from PIL import Image, ImageOps

from ungarble._core import Array
from ungarble.transforms.pipelines.numbers import (
    ROUNDINGS,
    is_float,
    number,
    rounding_words,
    stored,
    stored_code,
)
from ungarble.transforms.pipelines.placing import Placing, moving, scaling, size_of
from ungarble.transforms.pipelines.stage import Stage
from ungarble.transforms.resampling import Resize
from ungarble.transforms.resampling.operators import Size
from ungarble.transforms.resampling.resizing import CONVENTIONS, PILLOW

SIDES: dict[str, tuple[Callable[[Size], int], str, str]] = {
    "shorter": (min, "min(height, width)", "shorter side"),
    "longer": (max, "max(height, width)", "longer side"),
    "height": (lambda size: size[0], "height", "height"),
    "width": (lambda size: size[1], "width", "width"),
}
BOXES = {"within": (min, "fit within"), "covering": (max, "cover")}
WHOLE: dict[str, tuple[Callable[[float], int], str, str]] = {
    "floor": (lambda v: int(v + 1e-9), "int({} + 1e-9)", "down"),
    "round": (round, "round({})", "to the nearest"),
    "int": (int, "int({})", "down, in floats"),  # which may leave the ruling side a pixel short
    "ceil": (lambda v: math.ceil(v - 1e-9), "math.ceil({} - 1e-9)", "up"),
    "half-up": (lambda v: int(v + 0.5), "int({} + 0.5)", "to the nearest, halves up"),
}
OPENCV_FLAGS = {
    "nearest": "cv2.INTER_NEAREST",
    "bilinear": "cv2.INTER_LINEAR",
    "bicubic": "cv2.INTER_CUBIC",
    "lanczos": "cv2.INTER_LANCZOS4",
    "area": "cv2.INTER_AREA",
}
SPLINE_ORDERS = {
    "nearest": 0,
    "bilinear": 1,
    "quadratic": 2,
    "cubic": 3,
    "quartic": 4,
    "quintic": 5,
}
AnyStage = TypeVar("AnyStage", bound=Stage)
SIZE_LINE = "height, width = x.shape[:2]"


@dataclass(frozen=True)
class Scale(Placing):
    """`lengths` are a height and a width for the rules "fixed", "within" and "covering", one side
    for those in `SIDES`, the shorter and the most for the longer for "capped", and a number for
    "factor" and "multiple". The rounding "library" hands it that factor."""

    name: ClassVar[str] = "resize"
    role: ClassVar[str] = "resize"
    rule: str
    lengths: tuple[float, ...]
    rounding: str = "floor"
    grows: bool = True
    kernel: str = "pillow-bilinear"
    cast: str = "round"  # how torch's floats become whole numbers again

    def _size(self, size: Size) -> Size:
        if self.rule == "fixed":
            return int(self.lengths[0]), int(self.lengths[1])
        if self.rule == "multiple":
            whole, step = WHOLE[self.rounding][0], int(self.lengths[0])
            return max(whole(size[0] / step), 1) * step, max(whole(size[1] / step), 1) * step
        if self.rule == "capped":
            scale = min(self.lengths[0] / min(size), self.lengths[1] / max(size))
        elif self.rule in BOXES:
            scale = BOXES[self.rule][0](self.lengths[0] / size[0], self.lengths[1] / size[1])
        else:
            scale = self.lengths[0] / (SIDES[self.rule][0](size) if self.rule in SIDES else 1)
        own = "round" if self.kernel.startswith("opencv") else "int"
        whole = WHOLE[own if self.rounding == "library" else self.rounding][0]
        scale = scale if self.grows else min(scale, 1)
        return max(whole(size[0] * scale), 1), max(whole(size[1] * scale), 1)

    @property
    def _factor(self) -> float | None:
        takes_one = self.rounding == "library" and self.kernel.startswith(("opencv", "torch"))
        return self.lengths[0] if takes_one else None

    def place(self, size: Size) -> tuple[Size, Array]:
        new = self._size(size)
        steps, starts = zip(*(self._axis(size[axis], new[axis]) for axis in (1, 0)), strict=True)
        return new, moving(*starts) @ scaling(*steps)

    def _axis(self, old: int, new: int) -> tuple[float, float]:
        """The width of a new pixel, and where the first begins. Some kernels shift the picture."""
        step = 1 / (self._factor or new / old)
        if self.kernel.startswith("scipy") or self.kernel.endswith("corners"):
            step = (old - 1) / max(new - 1, 1) or step
            return step, (1 - step) / 2
        if self.kernel in ("opencv-nearest", "torch-nearest"):
            return step, float((1 - step) / 2 - (np.arange(new) * step % 1).mean())
        return step, 0.0

    def _resize(self, x: Array) -> Resize:
        if self.needs_bytes:
            self.require_bytes(x, or_grey_floats=self.kernel in PILLOW)
        return Resize(size_of(x), self._size(size_of(x)), self.kernel, factor=self._factor)

    def run(self, x: Array) -> Array:
        if _is_cast(self.kernel):
            return stored(self._resize(x).apply(x[None].astype(np.float32))[0], x.dtype, self.cast)
        return self._resize(x).apply(x[None])[0]

    def undo(self, y: Array, x: Array) -> Array:
        return self._resize(x).undo(y[None])[0]

    def _size_code(self) -> list[str]:
        first, last = number(self.lengths[0]), number(self.lengths[-1])
        if self.rule == "fixed":
            return [f"height, width = {first}, {last}"]
        if self.rule == "multiple":
            sides = (WHOLE[self.rounding][1].format(f"{v} / {first}") for v in ("height", "width"))
            return [SIZE_LINE, "height, width = " + ", ".join(f"{v} * {first}" for v in sides)]
        if self.rule in SIDES and self.rounding == "floor":
            side = SIDES[self.rule][1] if self.grows else f"max({SIDES[self.rule][1]}, {first})"
            both = f"height, width = height * {first} // side, width * {first} // side"
            return [SIZE_LINE, f"side = {side}", both]
        if self.rule == "capped":
            scale = f"min({first} / min(height, width), {last} / max(height, width))"
        elif self.rule in BOXES:
            scale = f"{BOXES[self.rule][0].__name__}({first} / height, {last} / width)"
        else:
            scale = f"{first} / {SIDES[self.rule][1]}" if self.rule in SIDES else first
        whole = WHOLE["int" if self.rounding == "library" else self.rounding][1]
        both = f"height, width = {whole.format('height * scale')}, {whole.format('width * scale')}"
        return [SIZE_LINE, f"scale = {scale if self.grows else f'min({scale}, 1)'}", both]

    def code(self, x: Array) -> str:
        library, kernel, *options = self._resize(x).kernel.split("-")
        factor = self._factor and number(self._factor)
        if library == "pillow":
            how = f"(width, height), Image.Resampling.{kernel.upper()}"
            call = f"x = np.asarray(Image.fromarray(x).resize({how}))"
        elif library == "opencv":
            size = f"None, fx={factor}, fy={factor}" if factor else "(width, height)"
            call = f"x = cv2.resize(x, {size}, interpolation={OPENCV_FLAGS[kernel]})"
        elif library == "scipy":
            mode = "" if "constant" in options else ', mode="mirror"'
            call = "zoom = (height / x.shape[0], width / x.shape[1], 1)[: x.ndim]\n"
            call += f"x = ndimage.zoom(x, zoom, order={SPLINE_ORDERS[kernel]}{mode})"
        else:
            how = f"scale_factor={factor}" if factor else "(height, width)"
            how += f', mode="{kernel}{"-exact" * ("exact" in options)}"'
            how += ", align_corners=True" * ("align" in options)
            how += ", antialias=True" * ("antialias" in options)
            if "uint8" in options:
                call = f"x = to_array(F.interpolate(to_tensor(x).byte(), {how}))"
            else:
                call = f"resized = F.interpolate(to_tensor(x), {how})\n"
                call += stored_code("to_array(resized)", x.dtype, self.cast)
        return "\n".join([*([] if factor else self._size_code()), call])

    def describe(self) -> str:
        size = "x".join(map(number, self.lengths))
        if self.rule == "fixed":
            return f"resize to {size}{rounding_words(self.cast)}"
        how = f"by a factor of {size}" if self.rule == "factor" else f"to a multiple of {size}"
        if self.rule == "capped":
            how = "the shorter side to {}, or the longer to {} if that is smaller".format(
                *size.split("x")
            )
        if self.rule in SIDES:
            how = f"the {SIDES[self.rule][2]} to {size}"
        elif self.rule in BOXES:
            how = f"to {BOXES[self.rule][1]} {size}"
        rounded = "" if self.rounding == "library" else f", rounding {WHOLE[self.rounding][2]}"
        return f"resize {how}{rounded}{', but never enlarge' * (not self.grows)}" + rounding_words(
            self.cast
        )

    @property
    def method(self) -> str:
        return self.kernel

    @property
    def gain(self) -> float:
        return 1.5

    @property
    def truncates_floats(self) -> bool:
        return self.cast == "truncate"

    def with_halves_up(self) -> Stage:
        return self.but(cast="half-up") if _is_cast(self.kernel) and self.cast == "round" else self

    def roundings(self) -> Iterator["Scale"]:
        """This rule with each way of making a length whole, the commonest first."""
        ways = [*WHOLE, *["library"] * (self.rule == "factor")]
        if self.rule in ("longer", "within", "capped", "covering", "height", "width"):
            ways.sort(key=lambda way: way != "round")  # torchvision rounds down, letterboxes do not
        return (self.but(rounding=way) for way in (ways if self.rule != "fixed" else ["floor"]))

    def variants(self, x: Array) -> Iterator[Stage]:
        for kernel in CONVENTIONS:
            yield self.but(kernel=kernel, cast=self.cast if _is_cast(kernel) else "round")
        if _is_cast(self.kernel) and not is_float(x):
            yield from self.each("cast", ROUNDINGS)
        yield from self.roundings()
        if self.rule in ("longer", "within"):
            box = (int(self.lengths[0]), int(self.lengths[-1]))
            yield from (Fitted("thumbnail", box, kernel) for kernel in PILLOW)


def with_kernel(stage: AnyStage, kernel: str | None) -> AnyStage:
    """A resize with another kernel, unless its size depends on that. Any other stage as it is."""
    changes = kernel and isinstance(stage, Scale) and stage.rounding != "library"
    return stage.but(kernel=kernel, cast="round") if changes else stage


def _is_cast(kernel: str) -> bool:
    """Whether the library gives floats, which the user must round."""
    return kernel.startswith("torch") and not kernel.endswith("uint8")


@dataclass(frozen=True)
class Fitted(Placing):
    """Pillow's `thumbnail` or `ImageOps.fit`, neither of which is a plain resize and a crop."""

    name: ClassVar[str] = "fitted"
    role: ClassVar[str] = "resize"
    function: str
    size: Size
    kernel: str = "pillow-bicubic"

    def place(self, size: Size) -> tuple[Size, Array]:
        if self.function == "thumbnail":
            new = _thumbnail_size(size, self.size)
            return new, scaling(size[1] / new[1], size[0] / new[0])
        step = min(size[0] / self.size[0], size[1] / self.size[1])
        corner = [(size[axis] - step * self.size[axis]) / 2 for axis in (1, 0)]
        return self.size, moving(*corner) @ scaling(step, step)

    def run(self, x: Array) -> Array:
        def fitted(image: Image.Image) -> Image.Image:
            if self.function != "thumbnail":
                return ImageOps.fit(image, self.size[::-1], PILLOW[self.kernel])
            image.thumbnail(self.size[::-1], PILLOW[self.kernel])
            return image

        return self.by_pillow(x, fitted)

    def code(self, x: Array) -> str:
        how = f"({self.size[1]:d}, {self.size[0]:d}), Image.Resampling.{PILLOW[self.kernel].name}"
        if self.function == "thumbnail":
            return f"image = Image.fromarray(x)\nimage.thumbnail({how})\nx = np.asarray(image)"
        return f"x = np.asarray(ImageOps.fit(Image.fromarray(x), {how}))"

    def describe(self) -> str:
        how = "make a thumbnail within" if self.function == "thumbnail" else "resize the middle to"
        return f"{how} {self.size[0]}x{self.size[1]}"

    @property
    def method(self) -> str:
        return self.kernel

    def variants(self, x: Array) -> Iterator[Stage]:
        return self.each("kernel", PILLOW)


@lru_cache(1024)
def _thumbnail_size(size: Size, box: Size) -> Size:
    image = Image.new("1", size[::-1])
    image.thumbnail(box[::-1], Image.Resampling.NEAREST)
    return image.height, image.width
