"""Rotation, as Pillow, OpenCV, SciPy and torch each do it."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from ungarble._core import Array, InputError
from ungarble.transforms.resampling import kernels as k
from ungarble.transforms.resampling.linear import Linear
from ungarble.transforms.resampling.operators import Operator, Pass, Size, separable


class Convention(NamedTuple):
    kernel: k.Kernel
    border: Literal["zeros", "repeat", "mirror"]  # what a tap beyond the edge reads
    fixed_point: Literal["", "pillow", "opencv"] = ""  # how places are worked out in integers
    truncates: bool = False


CONVENTIONS = {
    "pillow-nearest": Convention(k.NEAREST, "repeat", "pillow"),
    "pillow-bilinear": Convention(k.LINEAR, "repeat", truncates=True),
    "pillow-bicubic": Convention(k.cubic(-1), "repeat", truncates=True),
    "opencv-nearest": Convention(k.NEAREST, "zeros", "opencv"),
    "opencv-bilinear": Convention(k.LINEAR, "zeros", "opencv"),
    "opencv-bicubic": Convention(k.cubic(-0.75), "zeros", "opencv"),
    "opencv-lanczos": Convention(k.lanczos(4), "zeros", "opencv"),
    # Newer releases of OpenCV work these three out in floats.
    "opencv5-nearest": Convention(k.NEAREST, "zeros"),
    "opencv5-bilinear": Convention(k.LINEAR, "zeros"),
    "opencv5-bicubic": Convention(k.cubic(-0.75), "zeros"),
    "scipy-nearest": Convention(k.NEAREST, "mirror"),
    "scipy-bilinear": Convention(k.LINEAR, "mirror"),
    "scipy-quadratic-spline": Convention(k.spline(2), "mirror"),
    "scipy-cubic-spline": Convention(k.spline(3), "mirror"),
    "scipy-quartic-spline": Convention(k.spline(4), "mirror"),
    "scipy-quintic-spline": Convention(k.spline(5), "mirror"),
    "torch-nearest": Convention(k.NEAREST, "zeros"),
    "torch-bilinear": Convention(k.LINEAR, "zeros"),
    "torch-bicubic": Convention(k.cubic(-0.75), "zeros"),
}


def opencv_origins(matrix: Array, size: Size, nearest: bool) -> Array:
    """The (2, height, width) columns and rows that OpenCV 4 works out in integers from a matrix
    on (column, row, 1). They are whole for the nearest kernel, and 32nds for the others."""
    rows, columns = np.ogrid[: size[0], : size[1]]
    parts = 1 if nearest else 32
    if matrix[2, :2].any():
        x, y, weight = (a * columns + (b * rows + c) for a, b, c in matrix)
        return np.rint(np.stack([x, y]) * parts / np.where(weight == 0, 1e-9, weight)) / parts
    fine = [np.rint(a * columns * 1024) + np.rint((b * rows + c) * 1024) for a, b, c in matrix[:2]]
    return (np.stack(fine) + 512 // parts) // (1024 // parts) / parts


@dataclass(frozen=True)
class Rotation(Linear):
    """A turn of `angle` degrees anticlockwise about the image's middle, moved by `centre`, and
    then a move by `shift`. Both are (down, right) in pixels. The middles of the frames coincide."""

    kind: ClassVar[str] = "rotation"
    conventions: ClassVar = CONVENTIONS
    source: Size
    target: Size
    angle: float
    kernel: str
    centre: tuple[float, float] = (0.0, 0.0)
    shift: tuple[float, float] = (0.0, 0.0)
    truncated: bool = False

    def __post_init__(self) -> None:
        if self.kernel not in CONVENTIONS:
            raise InputError(f"no rotation is called {self.kernel!r}: {', '.join(CONVENTIONS)}")

    @property
    def backwards(self) -> tuple[Array, Array]:
        """The matrix and the offset that take a (row, column) of the result to its origin."""
        cos, sin = (round(f(math.radians(self.angle)), 15) for f in (math.cos, math.sin))
        matrix = np.array([[cos, sin], [-sin, cos]])
        old, new = ((np.array(size) - 1) / 2 + self.centre for size in (self.source, self.target))
        return matrix, old - matrix @ (new + self.shift)

    def _origins(self, convention: Convention) -> Array:
        matrix, offset = self.backwards
        if convention.fixed_point == "opencv":
            by_columns = np.vstack([np.column_stack([matrix[::-1, ::-1], offset[::-1]]), [0, 0, 1]])
            return opencv_origins(by_columns, self.target, convention.kernel.taps == 1)[
                ::-1
            ].reshape(2, -1)
        rows, columns = np.indices(self.target).reshape(2, 1, -1)
        down, across, offset = matrix[:, :1], matrix[:, 1:], offset[:, None]
        if convention.fixed_point == "pillow":
            down, across, offset = (
                np.floor(v * 65536 + 0.5) / 65536 for v in (down, across, offset)
            )
        return down * rows + across * columns + offset

    def build(self) -> Operator:
        kernel, border, *_ = convention = CONVENTIONS[self.kernel]
        axes = []
        for places, length in zip(self._origins(convention), self.source, strict=True):
            indices, weights = kernel.around(places)
            if border == "zeros":
                weights *= (indices >= 0) & (indices < length)
            elif border == "repeat":
                weights *= ((places >= -0.5) & (places < length - 0.5))[:, None]
            else:
                weights *= ((places >= 0) & (places <= length - 1))[:, None]
                indices = k.mirrored(indices, length)
            axes.append((indices.clip(0, length - 1), weights))
        (rows, row_weights), (columns, column_weights) = axes
        indices = (rows[:, :, None] * self.source[1] + columns[:, None]).reshape(len(rows), -1)
        weights = row_weights[:, :, None] * column_weights[:, None]
        sampling = Pass(
            k.rows_of(indices, weights, math.prod(self.source)), None, self.source, self.target
        )
        if not kernel.spline:
            return Operator((sampling,))
        return Operator(
            (*separable(*(k.prefilter(kernel.spline, n) for n in self.source)), sampling)
        )

    def describe(self) -> str:
        words = [f"the image was rotated by {self.angle:g} degrees anticlockwise"]
        words += ["about a point ({:g}, {:g}) from its middle".format(*self.centre)] * any(
            self.centre
        )
        words += ["and moved by ({:g}, {:g})".format(*self.shift)] * any(self.shift)
        return f"{' '.join(words)} ({self.kernel}, {'truncated' if self.truncated else 'rounded'})"

    @property
    def loss(self) -> str:
        return "interpolation blurred it, and its corners may be cut off"
