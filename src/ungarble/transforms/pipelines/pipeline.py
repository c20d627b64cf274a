"""A chain of stages, as one transform."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array, dimensions
from ungarble.transforms.pipelines.placing import place_through
from ungarble.transforms.pipelines.script import Step, module
from ungarble.transforms.pipelines.stage import Stage, Stages
from ungarble.transforms.protocol import Mismatch, Transform, require


def through(stages: Stages, x: Array) -> Array:
    """One image of (height, width, channels) after some stages."""
    for stage in stages:
        x = stage.run(x)
    return x


def inputs(stages: Stages, x: Array) -> Iterator[tuple[Stage, Array]]:
    """Each stage, with what it is given."""
    for stage in stages:
        yield stage, x
        x = stage.run(x)


def told(stage: Stage) -> str:
    """What a stage does, and by which library."""
    return stage.describe() + f" ({stage.method})" * bool(stage.method)


@dataclass(frozen=True)
class Pipeline(Transform):
    """Stages of preprocessing, one after another, as `devices.fit` recovers them.

    Attributes:
        stages: From `ungarble.transforms.pipelines`.
        shapes: Those of some images that it was fitted on.
        dtype: Their type.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> from ungarble.transforms.pipelines import Channels
        >>> only_red = Pipeline((Channels((0,)),), shapes=((32, 32, 3),))
        >>> only_red.apply(cifar()[:2]).shape
        (2, 32, 32, 1)
    """

    kind: ClassVar[str] = "pipeline"
    stages: Stages
    shapes: tuple[tuple[int, int, int], ...]
    dtype: str = "uint8"

    def apply(self, images: Array) -> Array:
        require(images.dtype == self.dtype, self, f"images of {self.dtype}", images)
        return np.array([through(self.stages, x) for x in images])

    def blanks(self, count: int = 0) -> list[Array]:
        """Black images of its `shapes`, after so many of its stages."""
        return [through(self.stages[:count], np.zeros(shape, self.dtype)) for shape in self.shapes]

    def _source(self, images: Array) -> Array:
        """A blank image like those that became `images`."""
        size = images.shape[1], images.shape[2]
        likely = [
            shape for shape in self.shapes if place_through(self.stages, shape[:2])[0] == size
        ]
        if len({shape[:2] for shape in likely}) > 1:
            sizes = " and ".join(dimensions(shape[:2]) for shape in likely[:2])
            raise Mismatch(f"this pipeline cannot be undone: it makes one size of both {sizes}")
        shape = likely[0] if likely else (*size, self.shapes[0][2])
        made = through(self.stages, blank := np.zeros(shape, self.dtype))
        fits = made.shape == images.shape[1:] and made.dtype == images.dtype
        require(fits, self, f"images of {dimensions(made.shape)} of {made.dtype}", images)
        return blank

    def undo(self, images: Array) -> Array:
        """Filters and JPEG are passed over."""
        backwards, results = [*inputs(self.stages, self._source(images))][::-1], []
        for y in images:
            for stage, x in backwards:
                y = stage.undo(y, x)
            results.append(y)
        return np.array(results)

    def describe(self) -> str:
        return "; then ".join(map(told, self.stages)) or "nothing is changed"

    def code(self) -> None:
        return None

    def steps(self) -> list[Step]:
        """The stages as paragraphs of a script."""
        blank = np.zeros(max(self.shapes, key=lambda shape: shape[2]), self.dtype)
        return [Step(s.describe(), s.code(x), s.tables) for s, x in inputs(self.stages, blank)]

    def script(self) -> str:
        """The source of a module whose `pipeline(x)` does the same, with the real libraries."""
        return module(self.steps())

    @property
    def bits(self) -> float:
        return 32.0 * len(self.stages) + 1

    @property
    def loss(self) -> str:
        return "what it cut off, blurred or rounded is lost"
