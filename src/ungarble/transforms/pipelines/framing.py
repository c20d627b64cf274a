"""Cropping, padding and flipping: the stages that copy pixels to other places."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ungarble._core import Array
from ungarble.transforms.pipelines.numbers import colour, number, numbers
from ungarble.transforms.pipelines.placing import Placing, moving, size_of
from ungarble.transforms.pipelines.sizes import SIZE_LINE
from ungarble.transforms.pipelines.stage import Dials, Stage
from ungarble.transforms.resampling.operators import Size

# Where the smaller of two lengths starts within the larger.
CENTRES: dict[str, tuple[Callable[[int, int], int], str, str]] = {
    "floor": (lambda a, b: (a - b) // 2, "({0} - {1}) // 2", ""),
    "round": (lambda a, b: round((a - b) / 2), "round(({0} - {1}) / 2)", ", halves to even"),
    "ceil": (lambda a, b: (a - b + 1) // 2, "({0} - {1} + 1) // 2", ", halves up"),
    "halves": (lambda a, b: a // 2 - b // 2, "{0} // 2 - {1} // 2", ", by halving each length"),
}
PAD_MODES = {"repeat": "edge", "mirror": "reflect", "symmetric": "symmetric", "wrap": "wrap"}


@dataclass(frozen=True)
class Frame(Placing):
    """A window on an image, or a canvas round it.

    `anchor` is one of `CENTRES`, or "start" or "end": then the smaller lies `margin` rows and
    columns from the top left or the bottom right of the larger.
    """

    computes: ClassVar[bool] = False
    rule: str
    lengths: tuple[float, ...]
    anchor: str = "floor"
    margin: tuple[int, int] = (0, 0)

    @abstractmethod
    def size(self, size: Size) -> Size: ...

    def _corner(self, outer: Size, inner: Size) -> Size:
        def start(axis: int) -> int:
            spare = outer[axis] - inner[axis]
            if self.anchor in CENTRES:
                return CENTRES[self.anchor][0](outer[axis], inner[axis])
            margin = min(self.margin[axis], spare)
            return margin if self.anchor == "start" else spare - margin

        return start(0), start(1)

    def _corner_code(self, outer: tuple[str, str], inner: tuple[str, str]) -> str:
        def start(large: str, small: str, margin: int) -> str:
            if self.anchor in CENTRES:
                return CENTRES[self.anchor][1].format(large, small)
            if self.anchor == "start":
                return f"min({margin:d}, {large} - {small})" if margin else "0"
            return f"max({large} - {small} - {margin:d}, 0)" if margin else f"{large} - {small}"

        return "top, left = " + ", ".join(map(start, outer, inner, self.margin))

    @property
    def _where(self) -> str:
        if self.anchor in CENTRES:
            return f"in the centre{CENTRES[self.anchor][2]}"
        corner = "top left" if self.anchor == "start" else "bottom right"
        return f"{self.margin} from the {corner}" if any(self.margin) else f"at the {corner}"

    def centrings(self) -> Iterator[Self]:
        """This frame with each way of finding the centre, if it is centred."""
        return (self.but(anchor=a) for a in (CENTRES if self.anchor in CENTRES else [self.anchor]))

    def variants(self, x: Array) -> Iterator[Stage]:
        return self.centrings()


@dataclass(frozen=True)
class Crop(Frame):
    """The rules: "fixed", a height and a width; "square", a share of the shorter side; "share", of
    each side; "inset", a share off each edge; "margins", rows and columns fewer; "multiple"."""

    name: ClassVar[str] = "crop"
    role: ClassVar[str] = "crop"

    def size(self, size: Size) -> Size:
        def length(old: int, value: float) -> int:
            kept = {
                "fixed": value,
                "square": min(size) * value,
                "share": old * value,
                "inset": old - 2 * int(old * value),
                "margins": old - value,
                "multiple": old - old % (value or 1),
            }
            return min(max(int(kept[self.rule]), 1), old)

        return length(size[0], self.lengths[0]), length(size[1], self.lengths[-1])

    def place(self, size: Size) -> tuple[Size, Array]:
        top, left = self._corner(size, new := self.size(size))
        return new, moving(left, top)

    def run(self, x: Array) -> Array:
        top, left = self._corner(size_of(x), new := self.size(size_of(x)))
        return x[top : top + new[0], left : left + new[1]]

    def code(self, x: Array) -> str:
        whole = self.lengths[0] == 1
        kept = {
            "fixed": "min({0}, {1})",
            "square": "min(height, width)" if whole else "int(min(height, width) * {1})",
            "share": "int({0} * {1})",
            "inset": "{0} - 2 * int({0} * {1})",
            "margins": "{0} - {1}",
            "multiple": "{0} - {0} % {1}",
        }[self.rule]
        rows = kept.format("height", number(self.lengths[0]))
        columns = kept.format("width", number(self.lengths[-1]))
        corner = self._corner_code(("height", "width"), ("rows", "columns"))
        cut = "x = x[top : top + rows, left : left + columns]"
        return f"{SIZE_LINE}\nrows, columns = {rows}, {columns}\n{corner}\n{cut}"

    def describe(self) -> str:
        first, last = number(self.lengths[0]), number(self.lengths[-1])
        share = f" of {first} times the shorter side" * (first != "1")
        what = {
            "fixed": f"{first}x{last}",
            "square": f"a square{share}",
            "share": f"{first} of the height and {last} of the width",
            "inset": f"all but {first} of the height and {last} of the width at each edge",
            "margins": f"all but {first} rows and {last} columns",
            "multiple": f"a multiple of {first}",
        }[self.rule]
        return f"crop {what}, {self._where}"


@dataclass(frozen=True)
class Pad(Frame):
    """The rules: "fixed", a height and a width; "square"; "margins", rows and columns more;
    "multiple". `border` is "fill", or one of `PAD_MODES`."""

    name: ClassVar[str] = "pad"
    role: ClassVar[str] = "pad"
    fill: tuple[float, ...] = (0.0,)
    border: str = "fill"

    def size(self, size: Size) -> Size:
        def length(old: int, value: float) -> int:
            wanted = {
                "fixed": value,
                "square": max(size),
                "margins": old + value,
                "multiple": old + -old % (value or 1),
            }
            return max(int(wanted[self.rule]), old)

        return length(size[0], self.lengths[0]), length(size[1], self.lengths[-1])

    def place(self, size: Size) -> tuple[Size, Array]:
        top, left = self._corner(new := self.size(size), size)
        return new, moving(-left, -top)

    def run(self, x: Array) -> Array:
        height, width = size_of(x)
        top, left = self._corner(new := self.size((height, width)), (height, width))
        if self.border != "fill":
            widths = [(top, new[0] - height - top), (left, new[1] - width - left), (0, 0)]
            return np.pad(x, widths, PAD_MODES[self.border])  # type: ignore[call-overload]
        canvas = np.empty((*new, x.shape[2]), x.dtype)
        canvas[:] = np.tile(colour(self.fill, x), (new[1], 1))
        canvas[top : top + height, left : left + width] = x
        return canvas

    def code(self, x: Array) -> str:
        wanted = {
            "fixed": "max({0}, {1})",
            "square": "max(height, width)",
            "margins": "{0} + {1}",
            "multiple": "{0} + -{0} % {1}",
        }[self.rule]
        rows = wanted.format("height", number(self.lengths[0]))
        columns = wanted.format("width", number(self.lengths[-1]))
        lines = [SIZE_LINE, f"rows, columns = {rows}, {columns}"]
        lines.append(self._corner_code(("rows", "columns"), ("height", "width")))
        if self.border == "fill":
            fill = numbers(
                np.resize(self.fill, x.shape[2]) if x.dtype.kind == "f" else colour(self.fill, x)
            )
            lines.append(f"canvas = np.full((rows, columns, *x.shape[2:]), {fill}, x.dtype)")
            lines += ["canvas[top : top + height, left : left + width] = x", "x = canvas"]
        else:
            lines.append(
                "widths = (top, rows - height - top), (left, columns - width - left), (0, 0)"
            )
            lines.append(f'x = np.pad(x, widths[: x.ndim], mode="{PAD_MODES[self.border]}")')
        return "\n".join(lines)

    def describe(self) -> str:
        first, last = number(self.lengths[0]), number(self.lengths[-1])
        what = {
            "fixed": f"to {first}x{last}",
            "square": "to a square",
            "margins": f"by {first} rows and {last} columns",
            "multiple": f"to a multiple of {first}",
        }[self.rule]
        how = f"with {numbers(self.fill)}"
        if self.border != "fill":
            how = f"in the mode {PAD_MODES[self.border]}"
        elif set(self.fill) == {114} and self.rule in ("fixed", "multiple"):
            how += ", as YOLO's letterbox does"
        return f"pad {what} {how}, the image {self._where}"

    def variants(self, x: Array) -> Iterator[Stage]:
        yield from self.centrings()
        yield from self.each("border", ["fill", *PAD_MODES])
        yield self.but(fill=tuple(np.resize(self.fill, x.shape[2]).tolist()))

    def dials(self, x: Array) -> Dials:
        return {"fill": 4} if self.border == "fill" else {}


# Whether the axes are exchanged, and then whether the rows and the columns are reversed.
FLIPS = {
    "mirror left to right": ((False, False, True), "x[:, ::-1]"),
    "flip upside down": ((False, True, False), "x[::-1]"),
    "turn by 180 degrees": ((False, True, True), "x[::-1, ::-1]"),
    "turn 90 degrees anticlockwise": ((True, True, False), "np.rot90(x)"),
    "turn 90 degrees clockwise": ((True, False, True), "np.rot90(x, -1)"),
    "transpose": ((True, False, False), "x.swapaxes(0, 1)"),
    "transpose about the other diagonal": ((True, True, True), "x.swapaxes(0, 1)[::-1, ::-1]"),
}


@dataclass(frozen=True)
class Flip(Placing):
    name: ClassVar[str] = "flip"
    role: ClassVar[str] = "flip"
    computes: ClassVar[bool] = False
    way: str

    def place(self, size: Size) -> tuple[Size, Array]:
        swapped, down, across = FLIPS[self.way][0]
        new = size[::-1] if swapped else size
        matrix = moving(new[1] * across, new[0] * down) @ np.diag([1 - 2 * across, 1 - 2 * down, 1])
        return new, matrix[[1, 0, 2]] if swapped else matrix

    def run(self, x: Array) -> Array:
        swapped, down, across = FLIPS[self.way][0]
        return (x.swapaxes(0, 1) if swapped else x)[:: 1 - 2 * down, :: 1 - 2 * across]

    def code(self, x: Array) -> str:
        return f"x = {FLIPS[self.way][1]}"

    def describe(self) -> str:
        return self.way

    @property
    def angle(self) -> float:
        """Degrees anticlockwise, if it is a turn."""
        turns = {(False, True, True): 180.0, (True, True, False): 90.0, (True, False, True): -90.0}
        return turns.get(FLIPS[self.way][0], 0.0)
