"""Rotations, and affine and perspective warps, as Pillow, OpenCV, SciPy and torch each do them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.transforms.pipelines.numbers import listed, number
from ungarble.transforms.pipelines.placing import homography, mapped, moving, scaling, size_of
from ungarble.transforms.pipelines.sampling import Sampling, library_of
from ungarble.transforms.pipelines.sizes import SIZE_LINE
from ungarble.transforms.pipelines.stage import Dials, Stage
from ungarble.transforms.resampling.operators import Size
from ungarble.transforms.resampling.rotation import CONVENTIONS

NUDGE = 0.25  # pixels by which a dial's step moves the edge of an image
# Of two kernels that give the same output, the earlier is named. SciPy's rarer splines are slow.
KERNELS = sorted(
    (name for name in CONVENTIONS if "-qu" not in name),
    key=lambda name: ["pillow", "opencv5", "opencv", "torch", "scipy"].index(name.split("-")[0]),
)

# What OpenCV is given as the centre, which it counts from the first pixel's centre.
CENTRES: dict[str, tuple[Callable[[int], float], str]] = {
    "middle": (lambda length: (length - 1) / 2, "({} - 1) / 2"),
    "half": (lambda length: length / 2, "{} / 2"),
    "whole": (lambda length: length // 2, "{} // 2"),
}


@dataclass(frozen=True)
class Rotate(Sampling):
    """A turn of `angle` degrees anticlockwise, then a move by `shift`, right and down. With
    `expand` the frame grows to hold it all. Only OpenCV takes a `zoom` or another `centre`."""

    name: ClassVar[str] = "rotate"
    role: ClassVar[str] = "warp"
    angle: float
    expand: bool = False
    zoom: float = 1.0
    shift: tuple[float, float] = (0.0, 0.0)
    centre: str = "middle"

    def _expanded(self, length: int, other: int) -> int:
        turn = math.radians(self.angle)
        span = length * abs(round(math.cos(turn), 15)) + other * abs(round(math.sin(turn), 15))
        if self.library == "pillow":
            return math.ceil((length + span) / 2) - math.floor((length - span) / 2)
        return int(span + 0.5 * (self.library == "scipy"))

    def place(self, size: Size) -> tuple[Size, Array]:
        new = (self._expanded(*size), self._expanded(*size[::-1])) if self.expand else size
        cos, sin = (
            round(f(math.radians(self.angle)), 15) / self.zoom for f in (math.cos, math.sin)
        )
        centre = np.array([CENTRES[self.centre][0](length) + 0.5 for length in size[::-1]])
        target = centre + self.shift
        if self.expand:  # the centre goes to the new one, which is never rounded
            target = np.array(new[::-1]) / 2 + 0.5 * (self.centre != "middle")
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        return new, moving(*centre) @ turn @ moving(*-target)

    def code(self, x: Array) -> str:
        angle, options = number(self.angle), "" if self.library == "torch" else self._options(x)
        if self.library == "pillow":
            options += ", expand=True" * self.expand
            options += f", translate={listed(self.shift)}" * any(self.shift)
            return f"x = np.asarray(Image.fromarray(x).rotate({angle}, {options}))"
        if self.library == "scipy":
            return f"x = ndimage.rotate(x, {angle}, reshape={bool(self.expand)}, {options})"
        if self.library == "torch":
            turn = f"cos, sin = math.cos(math.radians({angle})), math.sin(math.radians({angle}))"
            theta = "((cos, -sin * height / width, 0), (sin * width / height, cos, 0))"
            return "\n".join([SIZE_LINE, turn, *self._torch_code(theta, "height, width", x)])
        middle = CENTRES[self.centre][1]
        lines = [SIZE_LINE, f"centre = {middle.format('width')}, {middle.format('height')}"]
        lines.append(f"matrix = cv2.getRotationMatrix2D(centre, {angle}, {number(self.zoom)})")
        if self.expand:
            middle = CENTRES["middle" if self.centre == "middle" else "half"][1]
            lines += [
                f"cos, sin = np.abs(matrix[0, :2]){f' / {number(self.zoom)}' * (self.zoom != 1)}",
                "height, width = int(height * cos + width * sin), int(width * cos + height * sin)",
                f"matrix[:, 2] += np.subtract(({middle.format('width')}, "
                f"{middle.format('height')}), centre)",
            ]
        elif any(self.shift):
            lines.append(f"matrix[:, 2] += {listed(self.shift)}")
        return "\n".join([*lines, f"x = cv2.warpAffine(x, matrix, (width, height), {options})"])

    def describe(self) -> str:
        words = f"rotate by {number(self.angle)} degrees anticlockwise"
        if self.centre != "middle":
            words += " about ({}, {})".format(*map(CENTRES[self.centre][1].format, "wh"))
        words += f", zoom by {number(self.zoom)}" * (self.zoom != 1)
        words += f", move by {listed(self.shift)}" * any(self.shift)
        return words + ", expanding the frame" * self.expand + self._outside

    def variants(self, x: Array) -> Iterator[Stage]:
        yield from super().variants(x)
        plain = {"pillow": True, "scipy": not any(self.shift)}
        plain["torch"] = plain["scipy"] and not self.expand
        for kernel in KERNELS:
            if library_of(kernel) == "opencv":
                yield self._with_kernel(kernel)
            elif plain[library_of(kernel)] and self.zoom == 1:
                yield self._with_kernel(kernel).but(centre="middle")
        opencv = self if self.library == "opencv" else self._with_kernel("opencv5-bilinear")
        yield from opencv.each("centre", CENTRES)

    def dials(self, x: Array) -> Dials:
        reach = max(size_of(x)) / 2
        dials = {"angle": math.degrees(NUDGE / reach)}
        if self.zoom != 1:
            dials["zoom"] = NUDGE / reach
        if any(self.shift):
            dials["shift"] = NUDGE
        return {**dials, **super().dials(x)}


BASES = {
    "pixels": "in pixels",
    "centre": "in pixels from the centre",
    "shares": "in shares of the size",
    "to-corners": "by which the corners move",
    "from-corners": "by which the points that go to the corners lie from them",
}


@dataclass(frozen=True)
class Warp(Sampling):
    """An affine warp of 6 `values`, or a perspective one of 8, as its library would be given them.

    `basis`, one of `BASES`, says how they hold for other sizes. With an `inset` of 1, a side ends
    at its last pixel. `size` is that of the result, if it is not that of the image.
    """

    name: ClassVar[str] = "warp"
    role: ClassVar[str] = "warp"
    values: tuple[float, ...]
    basis: str = "pixels"
    inset: int = 0
    size: Size | None = None

    @property
    def perspective(self) -> bool:
        return len(self.values) == 8

    def _frame(self, size: Size) -> Array:
        """The matrix from the coordinates that the values speak of to places in an image."""
        if self.library == "torch":
            return scaling(size[1] / 2, size[0] / 2) @ moving(1, 1)
        height, width = size[0] - self.inset, size[1] - self.inset
        own = {"centre": moving(width / 2, height / 2), "shares": scaling(width, height)}
        start = 0.0 if self.library == "pillow" else 0.5
        return moving(start, start) @ own.get(self.basis, np.eye(3))

    def _corners(self, size: Size) -> Array:
        return np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (np.array(size[::-1]) - self.inset)

    def place(self, size: Size) -> tuple[Size, Array]:
        new = self.size or size
        if self.basis.endswith("corners"):
            moves, to = np.reshape(self.values, (4, 2)), self.basis == "to-corners"
            own = homography(
                self._corners(new) + moves * to, self._corners(size) + moves * (not to)
            )
        else:
            own = np.array([*self.values, *[0] * (8 - len(self.values)), 1]).reshape(3, 3)
            own = np.linalg.pinv(own) if self.library == "opencv" else own  # it is given forwards
        matrix = self._frame(size) @ own @ np.linalg.inv(self._frame(new))
        if not self.perspective:
            matrix[2] = 0, 0, 1
        return new, matrix

    def placed(self, matrix: Array, size: Size) -> "Warp":
        """This warp, with the values that give a `matrix` for one size."""
        new = self.size or size
        own: Array = np.linalg.inv(self._frame(size)) @ matrix @ self._frame(new)
        if self.basis == "to-corners":
            values = mapped(np.linalg.inv(own), self._corners(size)) - self._corners(new)
        elif self.basis == "from-corners":
            values = mapped(own, self._corners(new)) - self._corners(size)
        else:
            own = np.linalg.inv(own) if self.library == "opencv" else own
            values = own / own[2, 2]
        return self.but(values=tuple(values.ravel()[: len(self.values)].round(12).tolist()))

    def forms(self) -> Iterator["Warp"]:
        """This warp in each basis that its library can be given. Its values are yet to be set."""
        bases = {"torch": ["shares"], "scipy": ["pixels"], "pillow": list(BASES)[:3]}
        for basis in bases.get(self.library, list(BASES)[: 5 if self.perspective else 3]):
            insets = (0, 1) if self.library == "opencv" and basis != "pixels" else (0,)
            yield from (self.but(basis=basis, inset=inset) for inset in insets)

    def _matrix_code(self) -> list[str]:
        """Lines that set `matrix`, for an image of `height` and `width`."""
        old = ("width - 1", "height - 1") if self.inset else ("width", "height")
        new = tuple(number(n - self.inset) for n in self.size[::-1]) if self.size else old
        if self.basis.endswith("corners"):
            moves = f" + np.float32({listed(np.reshape(self.values, (4, 2)))})"
            quad = "np.float32(((0, 0), ({0}, 0), ({0}, {1}), (0, {1})))"
            return [
                f"old = {quad.format(*old)}{moves * (self.basis == 'from-corners')}",
                f"new = {quad.format(*new)}{moves * (self.basis == 'to-corners')}",
                "matrix = cv2.getPerspectiveTransform(old, new)",
            ]
        own = np.array([*self.values, *[0] * (8 - len(self.values)), 1]).reshape(3, 3)
        lines = [f"matrix = np.array({listed(own)}, float)"]
        if self.basis != "pixels":
            frame = "np.diag(({}, {}, 1))"
            if self.basis == "centre":
                frame = "np.array(((1, 0, ({}) / 2), (0, 1, ({}) / 2), (0, 0, 1)))"
            first, last = (new, old) if self.library == "opencv" else (old, new)
            lines.append(f"matrix = {frame.format(*first)} @ matrix")
            lines.append(f"matrix = matrix @ np.linalg.inv({frame.format(*last)})")
        return lines

    def code(self, x: Array) -> str:
        height, width = map(number, self.size) if self.size else ("height", "width")
        if self.library == "torch":
            theta = listed(np.reshape(self.values, (2, 3)))
            return "\n".join([SIZE_LINE, *self._torch_code(theta, f"{height}, {width}", x)])
        size, options = f"({width}, {height})", self._options(x)
        if self.library == "pillow":
            how = f"Image.Transform.{'PERSPECTIVE' if self.perspective else 'AFFINE'}, data"
            call = "data = (matrix / matrix[2, 2]).ravel()[:8].tolist()\n"
            call += f"x = np.asarray(Image.fromarray(x).transform({size}, {how}, {options}))"
        elif self.library == "scipy":
            call = "matrix = matrix[[1, 0, 2]][:, [1, 0, 2]]  # rows come first\n"
            call += "planes = np.moveaxis(np.atleast_3d(x), 2, 0)\n"
            how = f"matrix, 0, ({height}, {width}), {options}"
            call += f"planes = [ndimage.affine_transform(plane, {how}) for plane in planes]\n"
            call += "x = np.stack(planes, axis=2) if x.ndim == 3 else planes[0]"
        elif self.perspective:
            call = f"x = cv2.warpPerspective(x, matrix, {size}, {options})"
        else:
            call = f"x = cv2.warpAffine(x, matrix[:2], {size}, {options})"
        return "\n".join([SIZE_LINE, *self._matrix_code(), call])

    def describe(self) -> str:
        kind = "in perspective" if self.perspective else "affinely"
        size = " to {}x{}".format(*self.size) if self.size else ""
        values = listed([float(f"{value:.5g}") for value in self.values])
        return f"warp {kind}{size}, with the values {values} {BASES[self.basis]}{self._outside}"

    def variants(self, x: Array) -> Iterator[Stage]:
        yield from super().variants(x)
        matrix = self.place(size_of(x))[1]
        for kernel in KERNELS:
            if library_of(kernel) == self.library:
                yield self.but(kernel=kernel)
            elif not self.perspective or library_of(kernel) in ("pillow", "opencv"):
                forms = list(self._with_kernel(kernel).forms())  # type: ignore[attr-defined]
                form = next((each for each in forms if each.basis == self.basis), forms[0])
                yield form.placed(matrix, size_of(x))
        yield from (form.placed(matrix, size_of(x)) for form in self.forms() if form != self)

    def dials(self, x: Array) -> Dials:
        reach = max(size_of(x))
        steps = np.array([1, 1, reach, 1, 1, reach, 1 / reach, 1 / reach]) / reach
        if self.basis == "shares":
            steps[:] = 1 / reach
        elif self.basis.endswith("corners"):
            steps[:] = 1
        return {"values": (NUDGE * steps[: len(self.values)]).tolist(), **super().dials(x)}
