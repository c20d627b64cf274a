"""A picture as a figure or a window shows it: enlarged, perhaps coloured, and framed."""

from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ungarble._core import Array, dimensions
from ungarble._scipy import linalg, sparse, spatial
from ungarble.transforms.protocol import Transform, require

STIFFNESS = 1e-3  # of a cell's tie to its neighbours, which settles those that a frame hides


class Span(NamedTuple):
    """Where a picture lies along one axis of a figure, in pixels."""

    start: float
    stop: float
    cells: int
    first: int  # the pixels that show it, and nothing of a frame
    end: int

    def matrix(self, smooth: bool) -> Any:
        """From cells to those pixels: the nearest, or by Matplotlib's raised cosine."""
        pixels = np.arange(self.end - self.first)
        places = (pixels + self.first + 0.5 - self.start) * self.cells / (
            self.stop - self.start
        ) - 0.5
        lower = np.floor(places if smooth else places + 0.5).astype(int)
        weights = (0.5 - 0.5 * np.cos(np.pi * (places - lower))) * smooth
        columns = np.concatenate([lower, lower + 1]).clip(0, self.cells - 1)
        entries = (np.concatenate([1 - weights, weights]), (np.tile(pixels, 2), columns))
        return sparse.csr_array(entries, (len(pixels), self.cells))

    def shrunk(self, pixels: Array, smooth: bool) -> Array:
        """The cells of (pixels, any) samples."""
        if smooth:
            return fitted_cells(self.matrix(smooth), pixels)
        centres = self.start + (np.arange(self.cells) + 0.5) * (self.stop - self.start) / self.cells
        return pixels[(centres - self.first).clip(0, len(pixels) - 1).astype(int)]


def fitted_cells(matrix: Any, pixels: Array) -> Array:
    """The least-squares cells for (pixels, any) samples."""
    normal = matrix.T @ matrix
    ties = STIFFNESS * np.convolve(normal.diagonal() < 0.1, [1, 1], "valid")
    diagonal = normal.diagonal() + np.convolve(ties, [1, 1]) + 1e-9
    return linalg.solveh_banded(
        [np.append(0, normal.diagonal(1) - ties), diagonal], matrix.T @ pixels
    )


@cache
def colours_of(colour_map: str) -> Array:
    from matplotlib import colormaps  # slow to import, and seldom needed

    return colormaps[colour_map](np.arange(256), bytes=True)[:, :3]


def nearest_levels(colour_map: str, colours: Array) -> tuple[Array, Array]:
    """For (..., 3) colours: how far each lies from a colour map, and at which level."""
    distinct, places = np.unique(
        np.rint(colours).clip(0, 255) @ [1 << 16, 1 << 8, 1], return_inverse=True
    )
    unpacked = distinct.astype(int)[:, None] >> np.array([16, 8, 0]) & 255
    distances, levels = spatial.KDTree(colours_of(colour_map)).query(unpacked)
    return distances[places], levels[places]


@dataclass(frozen=True)
class Figure(Transform):
    """A picture was shown in a figure or a window. `undo` gives it alone, on its own grid.

    Attributes:
        size: Height and width of the whole figure.
        down, across: Where the picture lies along each axis: its start and stop in pixels, its
            number of cells, and the first and the end of the pixels that no frame hides.
        smooth: Whether it was interpolated.
        colour_map: The name of Matplotlib's, if a grey picture was shown in one.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> figure = Figure((80, 90), (8.0, 72.0, 32, 8, 72), (20.0, 84.0, 32, 20, 84))
        >>> screenshot = figure.apply(cifar()[:1])
        >>> screenshot.shape, np.array_equal(figure.undo(screenshot), cifar()[:1])
        ((1, 80, 90, 3), True)
    """

    kind: ClassVar[str] = "figure"
    size: tuple[int, int]
    down: tuple[float, float, int, int, int]
    across: tuple[float, float, int, int, int]
    smooth: bool = False
    colour_map: str = ""

    @property
    def _spans(self) -> tuple[Span, Span]:
        return Span(*self.down), Span(*self.across)

    @property
    def _box(self) -> tuple[slice, ...]:
        return slice(None), *(slice(span.first, span.end) for span in self._spans), slice(3)

    @property
    def enlarged(self) -> bool:
        return any(span.cells < span.end - span.first for span in self._spans)

    def apply(self, images: Array) -> Array:
        shape = (*(span.cells for span in self._spans), 1 if self.colour_map else 3)
        fits = images.shape[1:] == shape and images.dtype == np.uint8
        require(fits, self, f"{dimensions(shape)} of uint8", images)
        shown = colours_of(self.colour_map)[images[..., 0]] if self.colour_map else images
        down, across = (span.matrix(self.smooth).toarray() for span in self._spans)
        figures = np.full((len(images), *self.size, 3), 255, np.uint8)
        figures[self._box] = np.rint(
            np.einsum("yh,nhwc,xw->nyxc", down, shown, across, optimize=True)
        )
        return figures

    def undo(self, images: Array) -> Array:
        fits = images.shape[1:3] == self.size and images.dtype == np.uint8 and images.shape[3] > 2
        require(fits, self, f"{dimensions(self.size)} colours of uint8", images)
        cells = images[self._box]
        for axis, span in enumerate(self._spans, 1):
            lines = np.moveaxis(cells, axis, 0)
            shrunk = span.shrunk(lines.reshape(len(lines), -1), self.smooth)
            cells = np.moveaxis(shrunk.reshape(-1, *lines.shape[1:]), 0, axis)
        if self.colour_map:
            cells = nearest_levels(self.colour_map, cells)[1][..., None]
        return (np.rint(cells).clip(0, 255) if self.smooth else cells).astype(np.uint8, order="C")

    def describe(self) -> str:
        what = f"its {dimensions(span.cells for span in self._spans)} pixels"
        colours = f" in the colours of {self.colour_map}" * bool(self.colour_map)
        return f"a figure showed {what if self.enlarged else 'that'}{colours}"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 64.0

    @property
    def loss(self) -> str:
        return "the repair is the picture alone, with the levels that the figure gave it"
