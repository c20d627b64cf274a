"""Faults that struck while a picture was held in another form, such as bottom-up or as bytes."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from einops import rearrange

from ungarble._core import Array, dimensions
from ungarble.transforms.protocol import Transform, chain, require, steps_of, substitute
from ungarble.transforms.symmetries import SYMMETRIES, ChannelOrder, Turn, product

_HELD = {"flip": "bottom-up, with its last row first", "transpose": "column by column"}


class View(Transform):
    """A change of representation, inside which a fault can strike.

    `undo` presents stored images as the fault saw them, and `apply` stores them again. `describe`
    gives the words that follow those of the fault.

    Example:
        >>> isinstance(Turned("flip"), View)
        True
    """

    conclusive: ClassVar[bool] = False
    """Whether images that `fits` marks were surely held so, and are searched in this view alone."""

    def fits(self, images: Array) -> Array:
        """Mark the images that can be presented in this view."""
        return np.ones(len(images), bool)

    def present(self, images: Array) -> Array:
        """Do as `undo` does, but give anything for an image that does not fit."""
        return self.undo(images)

    def restore(self, presented: Array, stored: Array) -> Array:
        """Store changed images again. `stored` supplies whatever the view left out."""
        return self.apply(presented)

    def describe_around(self, fault: str) -> str:
        """Say that a fault, given in words, struck in this view."""
        return f"{fault}, {self.describe()}"

    def code_around(self, repair: str) -> str | None:
        """Wrap the code of a repair, so that it takes and gives the stored image."""
        return None

    def carry_symmetry(self, name: str) -> str | None:
        """Name the symmetry of the stored image that equals one in the view, if there is one."""
        return None


@dataclass(frozen=True)
class Turned(View):
    """The picture was held turned, as in a bottom-up or column-major buffer.

    Attributes:
        name: That of the turn, such as "flip" or "transpose".

    Example:
        >>> Turned("flip").code_around("np.roll(x, 3)")
        'np.roll(x[::-1], 3)[::-1]'
    """

    kind: ClassVar[str] = "turned"
    name: str

    def apply(self, images: Array) -> Array:
        return Turn(self.name).apply(images)

    def undo(self, images: Array) -> Array:
        return Turn(self.name).undo(images)

    def describe(self) -> str:
        return f"in a buffer that held the picture {_HELD.get(self.name, 'turned')}"

    def code(self) -> str:
        return Turn(self.name).code()

    def code_around(self, repair: str) -> str:
        return substitute(Turn(self.name).inverse.code(), substitute(repair, self.code()))

    def carry_symmetry(self, name: str) -> str:
        turn, symmetry = Turn(self.name), SYMMETRIES[name]
        if not isinstance(symmetry, Turn):
            return name
        return product(product(turn.inverse, symmetry), turn).name

    @property
    def bits(self) -> float:
        return Turn(self.name).bits


@dataclass(frozen=True)
class BlueFirst(View):
    """The picture was held as BGR, as OpenCV and BMP hold it, and was converted afterwards.

    Attributes:
        bottom_up: Its last row came first too, as in BMP.

    Example:
        >>> BlueFirst(bottom_up=True).code()
        'x[::-1, :, ::-1]'
    """

    kind: ClassVar[str] = "blue-first"
    bottom_up: bool = False

    def apply(self, images: Array) -> Array:
        require(images.shape[3] == 3, self, "three channels", images)
        return images[:, :: -1 if self.bottom_up else 1, :, ::-1].copy()

    def undo(self, images: Array) -> Array:
        return self.apply(images)

    def describe(self) -> str:
        held = f", and {_HELD['flip']}" if self.bottom_up else ""
        return f"in a buffer that held the picture as BGR{held}"

    def code(self) -> str:
        return "x[::-1, :, ::-1]" if self.bottom_up else "x[..., ::-1]"

    def code_around(self, repair: str) -> str:
        return substitute(self.code(), substitute(repair, self.code()))

    @property
    def bits(self) -> float:
        return Turn("flip").bits + self.bottom_up


@dataclass(frozen=True)
class Blocks(View):
    """Square blocks were moved whole, as those of a compressed texture or a JPEG are.

    `undo` presents each block as one pixel, whose channels are all the samples of the block.

    Attributes:
        side: That of a block, in pixels.

    Example:
        >>> Blocks(4).undo(np.zeros((1, 8, 12, 3))).shape
        (1, 2, 3, 48)
    """

    kind: ClassVar[str] = "blocks"
    side: int

    def apply(self, images: Array) -> Array:
        area = self.side**2
        require(images.shape[3] % area == 0, self, f"a multiple of {area} channels", images)
        return rearrange(images, "n h w (p q c) -> n (h p) (w q) c", p=self.side, q=self.side)

    def undo(self, images: Array) -> Array:
        whole = not any(length % self.side for length in images.shape[1:3])
        require(whole, self, f"sides that are multiples of {self.side}", images)
        return rearrange(images, "n (h p) (w q) c -> n h w (p q c)", p=self.side, q=self.side)

    def describe(self) -> str:
        return f"with each block of {self.side}x{self.side} pixels taken as one pixel"

    def code(self) -> str:
        return f"rearrange(x, '(h p) (w q) ... -> h w (p q ...)', p={self.side}, q={self.side})"

    def code_around(self, repair: str) -> str:
        stored = f"rearrange(x, 'h w (p q c) -> (h p) (w q) c', p={self.side}, q={self.side})"
        return substitute(f"{stored}.squeeze()", substitute(repair, self.code()))  # grey is 2-D

    @property
    def bits(self) -> float:
        return 6.0


@dataclass(frozen=True)
class Region(View):
    """Only a rectangle of the image was struck. `undo` cuts it out, and `apply` pads it with zeros.

    Attributes:
        size: The height and width of the whole image.
        rows, columns: The start and stop of the rectangle along each axis.

    Example:
        >>> Region((8, 6), (5, 8), (0, 6)).code_around("x[::-1]")
        'np.vstack([x[:5], x[5:8][::-1]])'
    """

    kind: ClassVar[str] = "region"
    size: tuple[int, int]
    rows: tuple[int, int]
    columns: tuple[int, int]

    def apply(self, images: Array) -> Array:
        return self.restore(images, np.zeros((len(images), *self.size, images.shape[3]), bool))

    def undo(self, images: Array) -> Array:
        return self.present(images).copy()

    def present(self, images: Array) -> Array:
        require(images.shape[1:3] == self.size, self, f"{dimensions(self.size)} pixels", images)
        return images[:, slice(*self.rows), slice(*self.columns)]

    def restore(self, presented: Array, stored: Array) -> Array:
        whole = stored.astype(np.result_type(stored, presented))
        part = self.present(whole)
        require(part.shape == presented.shape, self, dimensions(part.shape[1:]), presented)
        part[:] = presented
        return whole

    def describe(self) -> str:
        spans = zip(("rows", "columns"), (self.rows, self.columns), self.size, strict=True)
        limits = [f"{axis} {a} to {b - 1}" for axis, (a, b), side in spans if b - a < side]
        return f"only in {' and '.join(limits)}"

    def code(self) -> str:
        return "x[{}:{}, {}:{}]".format(*self.rows, *self.columns)

    def code_around(self, repair: str) -> str:
        repair = _splice(repair, "np.hstack", ":, ", self.columns, self.size[1])
        return _splice(repair, "np.vstack", "", self.rows, self.size[0])

    @property
    def bits(self) -> float:
        edges = sum(0 < edge < self.size[0] for edge in self.rows)
        edges += sum(0 < edge < self.size[1] for edge in self.columns)
        return 4 + edges * float(np.log2(max(self.size)))


def _splice(repair: str, join: str, axis: str, span: tuple[int, int], side: int) -> str:
    """Write code that repairs one span of an axis, and keeps what lies before and after it."""
    start, stop = span
    parts = [substitute(repair, f"x[{axis}{start}:{stop}]")]
    if start > 0:
        parts.insert(0, f"x[{axis}:{start}]")
    if stop < side:
        parts.append(f"x[{axis}{stop}:]")
    return f"{join}([{', '.join(parts)}])" if len(parts) > 1 else repair


@dataclass(frozen=True)
class InView(Transform):
    """A fault struck while the picture was held in another form.

    Attributes:
        view: The change from that form to the one that is stored.
        fault: What happened in that form.

    Example:
        >>> InView(Turned("flip"), Offset(3)).code()
        'np.roll(x[::-1], -3)[::-1]'
    """

    kind: ClassVar[str] = "in-view"
    view: View
    fault: Transform

    def __post_init__(self) -> None:
        steps = steps_of(self.fault)
        vars(self).update(moves=any(x.moves for x in steps), infers=any(x.infers for x in steps))

    def apply(self, images: Array) -> Array:
        return self.view.restore(self.fault.apply(self.view.undo(images)), images)

    def undo(self, images: Array) -> Array:
        return self.view.restore(self.fault.undo(self.view.undo(images)), images)

    def lost(self, images: Array) -> Array:
        lost = self.fault.lost(self.view.undo(images))
        return self.view.restore(lost, np.zeros(images.shape, bool)) if self.view.moves else lost

    def after(self, earlier: Transform) -> Transform:
        """Put an exchange of channels before a scaling, since each channel kept its own mean."""
        if not self.view.moves and isinstance(earlier, ChannelOrder | Turn):
            first, *rest = steps_of(self.fault)
            return replace(self, fault=chain(first.after(earlier), *rest))
        return chain(earlier, self)

    def describe(self) -> str:
        return self.view.describe_around(self.fault.describe())

    def code(self) -> str | None:
        repair = self.fault.code()
        return repair and self.view.code_around(repair)

    @property
    def bits(self) -> float:
        return self.view.bits + self.fault.bits

    @property
    def loss(self) -> str:
        return " and ".join(filter(None, (self.fault.loss, self.view.loss)))


def list_faults(transform: Transform) -> tuple[Transform, ...]:
    """Return the steps of a transform, without the views that they struck in."""
    return tuple(
        fault
        for step in steps_of(transform)
        for fault in (list_faults(step.fault) if isinstance(step, InView) else (step,))
    )


def list_moves(transform: Transform) -> tuple[Transform, ...]:
    """Return the steps that move samples, in a form that takes arrays of any values."""
    moves: list[Transform] = []
    for step in steps_of(transform):
        if isinstance(step, InView) and not step.view.moves:
            moves += list_moves(step.fault)
        elif step.moves:
            moves.append(step)
    return tuple(moves)
