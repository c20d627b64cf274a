"""What can happen to an image. A transform is the *fault*: `apply` damages, `undo` repairs."""

import math
import re
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from ungarble._core import Array, InputError, dimensions

KINDS: dict[str, type["Transform"]] = {}


class Mismatch(InputError):
    """The transform does not fit images of this shape or type.

    Example:
        >>> ChannelOrder("bgr").apply(np.zeros((1, 2, 2, 1), np.uint8))
        Traceback (most recent call last):
        ungarble.transforms.protocol.Mismatch: this channel-order needs three or four channels, ...
    """


@runtime_checkable
class Transform(Protocol):
    """A fault: `apply` does its damage, and `undo` repairs it.

    Each is a frozen dataclass of plain values and arrays, so that it can be saved. It must be
    hashable, so one with an array needs `eq=False`. Images are (n, height, width, channels). They
    are never written to, and no result shares their memory. `apply` and `undo` raise `Mismatch`
    for any shape or type that they cannot take.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> fault, images = ungarble.transforms.Turn("flip"), cifar()[:2]
        >>> np.array_equal(fault.undo(fault.apply(images)), images), fault.code()
        (True, 'x[::-1]')
    """

    kind: ClassVar[str]
    """The name of the fault, in findings and in saved files."""

    moves: ClassVar[bool] = True
    """Whether it moves samples, as against changing their values where they lie."""

    infers: ClassVar[bool] = False
    """Whether `undo` works each value out from its neighbours, which is slow."""

    def __init_subclass__(cls) -> None:
        """Each class that names a kind can be loaded from a file, wherever it is defined."""
        super().__init_subclass__()
        if "kind" in vars(cls):
            known = KINDS.setdefault(cls.kind, cls)
            if (known.__module__, known.__qualname__) != (cls.__module__, cls.__qualname__):
                raise TypeError(f"the kind {cls.kind!r} is taken by {known.__qualname__}")

    @abstractmethod
    def apply(self, images: Array) -> Array:
        """Do the damage."""

    @abstractmethod
    def undo(self, images: Array) -> Array:
        """Repair the damage, as far as it can be."""

    @abstractmethod
    def describe(self) -> str:
        """The likely mistake in plain words, as a clause."""

    @abstractmethod
    def code(self) -> str | None:
        """`undo` as an expression in `x`, one image with or without its channel axis."""

    @property
    @abstractmethod
    def bits(self) -> float:
        """The cost of stating this transform, which a repair must earn back."""

    @property
    def loss(self) -> str:
        """What `undo` cannot bring back, as a clause. Empty if it brings back everything."""
        return ""

    def code_in(self, axes: str) -> str | None:
        """`code` for an `x` whose axes are in another order, such as "chw"."""
        if (code := self.code()) is None:
            return None
        order = tuple(map(axes.index, (axis for axis in "hwc" if axis in axes)))
        back = tuple(np.argsort(order).tolist())
        return substitute(f"x.transpose{back}", substitute(code, f"x.transpose{order}"))

    def code_for(self, axes: str, channels: int) -> str | None:
        """The shortest `code` for an `x` with these axes, and so many channels if that is not 0."""
        return self.code() if axes in ("hw", "hwc") else self.code_in(axes)

    @property
    def span(self) -> int:
        """How many images it must be given together. 0 stands for all those of one array."""
        return 1

    def lost(self, images: Array) -> Array:
        """For damaged images, a mask of the samples of their repair that are made up."""
        return np.zeros(self.undo(images).shape, bool)

    def after(self, earlier: "Transform") -> "Transform":
        """`earlier` followed by this transform, as one step where that can be."""
        return chain(earlier, self)


def require(fits: bool | np.bool_, transform: Transform, needs: str, images: Array) -> None:
    """Raise `Mismatch` unless `fits`. `needs` says what images the transform can take."""
    if not fits:
        shape = dimensions(images.shape[1:])
        raise Mismatch(f"this {transform.kind} needs {needs}, not {shape} of {images.dtype}")


def substitute(outer: str, inner: str) -> str:
    """The expression `outer`, with the expression `inner` in place of its `x`. It is written
    once, however often `outer` uses it."""
    variable = re.compile(r"(?<![\w.])x\b")
    if inner != "x" and len(variable.findall(outer)) > 1:
        return f"(lambda x: {outer})({inner})"
    bare = inner
    while (shorter := re.sub(r"\([^()]*\)|\[[^][]*\]", "", bare)) != bare:
        bare = shorter
    operand = f"({inner})" if " " in bare else inner
    return variable.sub(lambda _: operand, outer)


@dataclass(frozen=True)
class Chain(Transform):
    """Faults that struck one after another.

    Attributes:
        steps: In the order that they struck.

    Example:
        >>> Chain((Turn("flip"), Turn("mirror"))).code()
        'x[:, ::-1][::-1]'
    """

    kind: ClassVar[str] = "chain"
    steps: tuple[Transform, ...]

    def apply(self, images: Array) -> Array:
        for step in self.steps:
            images = step.apply(images)
        return images

    def undo(self, images: Array) -> Array:
        for step in reversed(self.steps):
            images = step.undo(images)
        return images

    def describe(self) -> str:
        return "; then ".join(step.describe() for step in self.steps)

    def code(self) -> str | None:
        if self.span != 1:  # `x` would be a whole array in one step, and an image in another
            return None
        code = "x"
        for step in reversed(self.steps):
            if (outer := step.code()) is None:
                return None
            code = substitute(outer, code)
        return code

    @property
    def bits(self) -> float:
        return sum(step.bits for step in self.steps)

    @property
    def loss(self) -> str:
        return " and ".join(step.loss for step in self.steps if step.loss)

    @property
    def span(self) -> int:
        return math.lcm(*(step.span for step in self.steps))

    def lost(self, images: Array) -> Array:
        """Each step's losses, followed through later steps by the samples that they change."""
        lost = np.zeros(images.shape, bool)
        for step in reversed(self.steps):
            repaired = step.undo(images)
            nudged = np.where(lost, images == 0, images).astype(images.dtype)
            images, lost = repaired, step.lost(images) | (step.undo(nudged) != repaired)
        return lost


def steps_of(transform: Transform) -> tuple[Transform, ...]:
    return transform.steps if isinstance(transform, Chain) else (transform,)


def chain(*transforms: Transform) -> Transform:
    """Join faults into one.

    Args:
        transforms: In the order that they struck.

    Returns:
        A `Chain` without nesting, or the fault itself if there is only one.

    Example:
        >>> chain(Turn("flip"), chain(Roll(1, 2), FieldSwap()))
        Chain(steps=(Turn(name='flip'), Roll(down=1, right=2), FieldSwap()))
    """
    steps = tuple(step for transform in transforms for step in steps_of(transform))
    return steps[0] if len(steps) == 1 else Chain(steps)
