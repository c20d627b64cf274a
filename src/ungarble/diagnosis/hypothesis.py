"""A family of faults, and the hypotheses that it proposes for damaged images."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.transforms import (
    IDENTITIES,
    TURNS,
    InView,
    Symmetry,
    Transform,
    View,
    chain,
    steps_of,
)

WorksOn = Literal["image", "group"]
"""What a fault is found from: one image, or many images of one shape."""

Method = Literal["growth", "spectral"]


class OwnOdds(NamedTuple):
    """The log-odds that a repair restores nine samples in ten, and the least that it is needed."""

    repairs: float
    damaged: float = -np.inf


@dataclass(frozen=True)
class Hypothesis:
    """A transform that may have damaged some images, and what it leaves unsure.

    Attributes:
        transform: The fault. Its `undo` is the repair.
        open: The turns and channel orders of the repair that may be the true picture.
        doubt: What else may be wrong with the repair, as a clause.
        faults: The family of each step of the transform. The search fills this in.
        proof: From 0 to 1, how strongly a sign that only its family knows shows damage. It is one
            column of the evidence.
        own_odds: From a calibrated model of its family. Few need one: see `search.choice`.
        twin: As common a mistake, whose repair is this one's transposed.
        rival: The explanation that came next, as a clause. Empty if the search met none, and
            None if no search has said.
    """

    transform: Transform
    open: tuple[str, ...] = ()
    doubt: str = ""
    faults: tuple["Fault", ...] = field(default=(), compare=False, repr=False)
    proof: float = field(default=0.0, compare=False, repr=False)
    own_odds: OwnOdds | None = field(default=None, compare=False, repr=False)
    twin: Transform | None = field(default=None, compare=False, repr=False)
    rival: str | None = field(default=None, compare=False, repr=False)

    @property
    def caveat(self) -> str:
        """Say why its images may be as they are on purpose. It is then never applied unasked."""
        return self.faults[0].caveat(self.inner.transform)

    @property
    def conclusive_view(self) -> View | None:
        """Return the view that all of its faults struck in, if the samples themselves show it."""
        transform = self.transform
        return (
            transform.view if isinstance(transform, InView) and transform.view.conclusive else None
        )

    @property
    def inner(self) -> "Hypothesis":
        """Return the hypothesis as it applies to the images in that view."""
        if self.conclusive_view and isinstance(self.transform, InView):
            return replace(self, transform=self.transform.fault)
        return self

    @property
    def is_slow(self) -> bool:
        """Tell whether its gain takes many times as long to measure as that of a move."""
        return self.faults[0].rereads or any(step.infers for step in steps_of(self.transform))

    @property
    def undecided(self) -> str:
        """Say in words what is `open`."""
        turns, left = {turn.name for turn in TURNS}, set(self.open)
        words = {"which way round it is": left & turns, "the order of its colours": left - turns}
        return ", and ".join(said for said, names in words.items() if names)

    def turned(self, symmetry: Symmetry) -> "Hypothesis":
        """Return the hypothesis whose repair is this one's, followed by `symmetry`."""
        if symmetry.name in IDENTITIES:
            return self
        if self.twin and symmetry.name == "transpose":
            return replace(self, transform=self.twin, twin=self.transform)
        first, *rest = steps_of(self.transform)
        turned = chain(first.after(symmetry.inverse), *rest)
        return replace(self, transform=turned, faults=(), twin=None)


@dataclass(frozen=True)
class Suspects:
    """What a fault is asked to explain.

    Attributes:
        images: Each is (height, width, channels). The first is the one to explain, and the others
            may share its fault.
        method: How the user wants a permutation to be recovered.
        clean: Fetches clean images of the same shape, if there are enough.
        prior: The log-odds that the size of its set takes off the first image's suspicion.
    """

    images: Sequence[Array]
    method: Method = "growth"
    clean: Callable[[], Array | None] = lambda: None
    prior: float = 0.0


class Planted(NamedTuple):
    """A transform and the images that it damaged.

    `original` is the true repair, which is needed only if the transform's own `undo` may err.
    """

    transform: Transform
    damaged: Array
    original: Array | None = None

    @classmethod
    def by(cls, transform: Transform, images: Array) -> "Planted":
        """Damage some images with a transform."""
        return cls(transform, transform.apply(images))


class Fault(ABC):
    """A family of faults. It proposes transforms, and leaves the choice to the decision."""

    name: ClassVar[str]
    works_on: ClassVar[WorksOn] = "image"
    commonness: ClassVar[float] = 1.0
    """How often it is planted in training, relative to other families."""
    work: ClassVar[float] = 1.0
    """A call of `propose` is charged this much to the search's budget. A quick family sets less."""
    rereads: ClassVar[bool] = False
    """Its repair reads the bytes as other samples, so it gives its own `saving` and is never one
    of two faults in a row."""
    needs_views: ClassVar[bool] = True
    """If not, it finds the same repair in a turned picture as in the stored one. It is then asked
    about no view but a region, and only until it has found a repair."""

    @abstractmethod
    def propose(self, suspects: Suspects) -> Iterable[Hypothesis]:
        """Give the likeliest few hypotheses. Without their near rivals, a guess would be exact."""

    @abstractmethod
    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        """Damage clean (n, height, width, channels) images with one random fault of the family.

        Raises `Mismatch` if the fault that was drawn does not fit them.
        """

    def marks(self, transform: Transform, images: Array) -> Array:
        """Rate how plainly each image bears the fault's marks: from 0, which rules it out, to 1."""
        return np.ones(len(images))

    def preview(self, transform: Transform, images: Array) -> Array:
        """Return the repair in the form whose code length is measured."""
        return transform.undo(images)

    def saving(self, transform: Transform, images: Array) -> Array:
        """Measure the share of each image's code that the repair saves, if the fault rereads."""
        return np.zeros(len(images))

    def caveat(self, transform: Transform) -> str:
        """Say why images may be like this on purpose, if that keeps any repair at `suspected`."""
        return ""

    def excuses(self, images: Array) -> Array:
        """Mark the clean look-alikes of this family's faults, among images that look garbled."""
        return np.zeros(len(images), bool)

    def subsets(self, images: Array) -> list[Array]:
        """List the rows of `images` that may share one transform, if the fault works on a group."""
        return []

    def preceded_by(self, first: Transform, second: Transform, channels: int) -> list[Transform]:
        """List what `second`, which showed once `first` was undone, would be had it struck last."""
        return [second]
