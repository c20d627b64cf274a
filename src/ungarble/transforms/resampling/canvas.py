"""Padding and cropping."""

from dataclasses import dataclass
from typing import ClassVar

from ungarble._core import Array
from ungarble._scipy import sparse
from ungarble.transforms.resampling.linear import Linear, quantise
from ungarble.transforms.resampling.operators import Operator, Size, separable


@dataclass(frozen=True)
class Canvas(Linear):
    """The image is pasted on a black canvas, its corner at (`top`, `left`), perhaps outside it."""

    kind: ClassVar[str] = "canvas"
    source: Size
    target: Size
    top: int = 0
    left: int = 0
    mirrored: bool = False

    def build(self) -> Operator:
        down, across = (
            sparse.csr_array(sparse.eye_array(new + abs(at), old + abs(at), k=-at))[:new, :old]
            for new, old, at in zip(self.target, self.source, (self.top, self.left), strict=True)
        )
        return Operator(separable(down, across[:, ::-1] if self.mirrored else across))

    def undo(self, images: Array) -> Array:
        self._check(images, self.target)
        return quantise(self.operator.adjoint(images), images.dtype)

    def describe(self) -> str:
        size, place = f"{self.target[0]}x{self.target[1]}", (abs(self.top), abs(self.left))
        done = f"cropped to {size} from {place}" if self.loss else f"padded to {size} at {place}"
        if self.source == self.target:
            done = f"moved by {self.top} rows and {self.left} columns"
        return f"the image was {'mirrored and ' * self.mirrored}{done}"

    @property
    def loss(self) -> str:
        sides = zip(self.target, self.source, (self.top, self.left), strict=True)
        return "its margins were cut off" * any(at < 0 or at + old > new for new, old, at in sides)
