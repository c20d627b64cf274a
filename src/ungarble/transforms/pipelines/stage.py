"""What every stage of a pipeline can do: run, print itself as code, and name its near rivals."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from PIL import Image

from ungarble._core import Array, dimensions
from ungarble.transforms.protocol import Mismatch
from ungarble.transforms.resampling.resizing import through_pillow

STAGES: dict[str, type["Stage"]] = {}
Dials = Mapping[str, float | Sequence[float]]


class Stage(ABC):
    """A frozen dataclass of plain values, so that it can be saved.

    It works on one image of (height, width, channels), and gives back the type that it got unless
    it is a cast. A stage of Pillow or SciPy calls that library. One of OpenCV or torch repeats the
    library's arithmetic, so that neither need be installed.
    """

    name: ClassVar[str]
    """The stage's name in saved files."""

    role: ClassVar[str]
    """Its job, in a word or two. Stages of one role can stand in for each other."""

    computes: ClassVar[bool] = True
    """Whether it makes new values, and so rounds, as against copying samples."""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            STAGES[cls.name] = cls

    @abstractmethod
    def run(self, x: Array) -> Array:
        """The image after this stage. It raises `Mismatch` for one that it cannot take."""

    @abstractmethod
    def code(self, x: Array) -> str:
        """Lines of Python that do as `run` does to images of the type and channels of `x`.

        In them, a grey image has no channel axis.
        """

    @abstractmethod
    def describe(self) -> str:
        """What it does, as an order, and without naming a library."""

    def undo(self, y: Array, x: Array) -> Array:
        """An image of the shape and type of `x` from which it makes about `y`."""
        return y

    @property
    def method(self) -> str:
        """The library that does it, followed by a hyphen and its kernel if it has several."""
        return ""

    @property
    def effort(self) -> int:
        """About how long it takes for each sample, against a resize."""
        return 1

    @property
    def needs_bytes(self) -> bool:
        """Whether its library takes 8-bit images alone."""
        return self.method.startswith("pillow") or self.method.endswith("uint8")

    @property
    def pointwise(self) -> bool:
        """Whether each pixel of the result depends on that pixel alone."""
        return False

    @property
    def gain(self) -> float:
        """The most that an error of one level in its input can grow to."""
        return 1.0

    @property
    def truncates_floats(self) -> bool:
        """Whether it truncates sums, which leave a flat area a hair under its level or over it."""
        return False

    @property
    def tables(self) -> Mapping[str, Array]:
        """The arrays that its code refers to by name."""
        return {}

    def variants(self, x: Array) -> Iterator["Stage"]:
        """Other ways in which people write nearly the same step, for images like `x`."""
        return iter(())

    def dials(self, x: Array) -> Dials:
        """The fields that can take any value, each with a change that shows in images like `x`."""
        return {}

    def with_halves_up(self) -> "Stage":
        """If it rounds sums of floats, whose noise decides which way a half goes: the same with
        every half going up."""
        return self

    def but(self, **fields: Any) -> Self:
        return dataclasses.replace(self, **fields)  # type: ignore[type-var]

    def each(self, field: str, values: Iterable[Any]) -> Iterator[Self]:
        """This stage with every other value of one field."""
        return (self.but(**{field: value}) for value in values if value != getattr(self, field))

    def require(self, fits: bool, needs: str, x: Array) -> None:
        if not fits:
            raise Mismatch(f"{self.role} needs {needs}, not {dimensions(x.shape)} of {x.dtype}")

    def by_pillow(
        self, x: Array, change: Callable[[Image.Image], Image.Image], or_grey_floats: bool = False
    ) -> Array:
        self.require_bytes(x, or_grey_floats)
        self.require(x.shape[2] <= 4, "at most 4 channels", x)
        return through_pillow(x[None], change)[0]

    def require_bytes(self, x: Array, or_grey_floats: bool = False) -> None:
        floats = or_grey_floats and x.dtype == np.float32 and x.shape[2] == 1
        self.require(x.dtype == np.uint8 or floats, "images of uint8", x)


Stages = tuple[Stage, ...]
