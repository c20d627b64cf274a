"""Looking each pixel up at its origin, as Pillow, OpenCV, SciPy and torch each do it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.transforms.pipelines.numbers import (
    colour,
    is_float,
    listed,
    number,
    numbers,
    stored,
    stored_code,
)
from ungarble.transforms.pipelines.placing import (
    BORDERS,
    Placing,
    by_index,
    origins,
    sample,
    size_of,
)
from ungarble.transforms.pipelines.sizes import OPENCV_FLAGS, SPLINE_ORDERS
from ungarble.transforms.pipelines.stage import Dials, Stage
from ungarble.transforms.resampling.resizing import PILLOW
from ungarble.transforms.resampling.rotation import CONVENTIONS, opencv_origins

OPENCV_BORDERS = {"repeat": "cv2.BORDER_REPLICATE", "mirror": "cv2.BORDER_REFLECT_101"}
TORCH_BORDERS = {"fill": "zeros", "repeat": "border"}


def library_of(kernel: str) -> str:
    return kernel.split("-")[0].removesuffix("5")


@dataclass(frozen=True)
class Sampling(Placing):
    """A stage that looks up each new pixel at its origin. Beyond the edge it finds `fill`, or
    what another of the `BORDERS` gives."""

    kernel: str = field(default="opencv5-bilinear", kw_only=True)
    fill: tuple[float, ...] = field(default=(0.0,), kw_only=True)
    border: str = field(default="fill", kw_only=True)
    truncated: bool = field(default=False, kw_only=True)  # torch's floats, on their way to bytes

    @property
    def library(self) -> str:
        return library_of(self.kernel)

    @property
    def method(self) -> str:
        return self.kernel

    @property
    def gain(self) -> float:
        return 1.5

    @property
    def effort(self) -> int:
        return (
            2
            if self.library == "pillow"
            else 2 * CONVENTIONS[self.kernel].kernel.taps * (1 + (self.library == "scipy"))
        )

    @property
    def truncates_floats(self) -> bool:
        return self.truncated

    @property
    def _word(self) -> str:
        return self.kernel.split("-")[1]

    def _fill(self, x: Array) -> tuple[float, ...]:
        return tuple(colour(self.fill if self.library != "torch" else (0,), x).tolist())

    def run(self, x: Array) -> Array:
        size, matrix = self.place(size_of(x))
        if self.library == "pillow":
            method = Image.Transform.PERSPECTIVE if matrix[2, :2].any() else Image.Transform.AFFINE
            data, kernel = (matrix / matrix[2, 2]).ravel()[:8].tolist(), PILLOW[self.kernel]
            fill = self._fill(x)
            return self.by_pillow(
                x,
                lambda image: image.transform(size[::-1], method, data, kernel, fillcolor=fill),
                or_grey_floats=True,
            )
        if self.library == "scipy":
            by_rows, order = by_index(matrix)[[1, 0, 2]][:, [1, 0, 2]], SPLINE_ORDERS[self._word]
            planes = [
                ndimage.affine_transform(
                    plane, by_rows, 0, size, order=order, cval=self._fill(x)[0]
                )
                for plane in np.moveaxis(x, 2, 0)
            ]
            return np.stack(planes, axis=2)
        convention = CONVENTIONS[self.kernel]
        if convention.fixed_point:
            places = opencv_origins(by_index(matrix), size, convention.kernel.taps == 1)
        else:
            places = origins(matrix, size)
        if self.library == "torch" and self.border == "repeat" and self._word != "bicubic":
            places = places.clip(0, np.reshape(x.shape[1::-1], (2, 1, 1)) - 1)
        values = sample(x, places, convention.kernel, self.border, self._fill(x))
        rounding = (
            "truncate" if self.truncated else "half-up" if convention.fixed_point else "round"
        )
        return stored(values, x.dtype, rounding)

    def _with_kernel(self, kernel: str) -> "Sampling":
        """The same but for the kernel, and for the options that its library lacks."""
        library = library_of(kernel)
        borders = {"opencv": BORDERS, "torch": tuple(TORCH_BORDERS)}.get(library, ())
        return self.but(
            kernel=kernel,
            border=self.border if self.border in borders else "fill",
            fill={"torch": (0.0,), "scipy": self.fill[:1]}.get(library, self.fill),
            truncated=self.truncated and library == "torch",
        )

    def variants(self, x: Array) -> Iterator[Stage]:
        yield from (each._with_kernel(self.kernel) for each in self.each("border", BORDERS))
        if self.library == "torch" and not is_float(x):
            yield self.but(truncated=not self.truncated)
        elif self.library in ("pillow", "opencv"):
            yield self.but(fill=tuple(np.resize(self.fill, x.shape[2]).tolist()))

    def dials(self, x: Array) -> Dials:
        return {"fill": 4} if self.border == "fill" and self.library != "torch" else {}

    @property
    def _outside(self) -> str:
        if self.border != "fill":
            return f", {self.border}ing the edge"
        return f", filling with {numbers(self.fill)}" * any(self.fill)

    def _options(self, x: Array) -> str:
        """The last arguments of the library's call: the kernel, and what lies beyond the edge."""
        fill = self._fill(x)
        written = listed(fill) if len(fill) > 1 else number(fill[0])
        if self.library == "pillow":
            kernel = f"Image.Resampling.{PILLOW[self.kernel].name}"
            return kernel + f", fillcolor={written}" * any(fill)
        if self.library == "scipy":
            return f"order={SPLINE_ORDERS[self._word]}" + f", cval={number(fill[0])}" * any(fill)
        if self.border != "fill":
            return f"flags={OPENCV_FLAGS[self._word]}, borderMode={OPENCV_BORDERS[self.border]}"
        return f"flags={OPENCV_FLAGS[self._word]}" + f", borderValue={written}" * any(fill)

    def _torch_code(self, theta: str, size: str, x: Array) -> list[str]:
        mode = f'"{self._word}", "{TORCH_BORDERS[self.border]}"'
        return [
            f"theta = torch.tensor([{theta}], dtype=torch.float32)",
            f"grid = F.affine_grid(theta, (1, 1, {size}), align_corners=False)",
            f"warped = F.grid_sample(to_tensor(x), grid, {mode}, align_corners=False)",
            stored_code("to_array(warped)", x.dtype, "truncate" if self.truncated else "round"),
        ]
