"""A family of faults as it acts in a view, so that the search treats it as any other family."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms import Chain, InView, Transform, View

NOT_ORIENTED = "the repaired part may be the wrong way round, or have its colours in another order"


@dataclass(frozen=True)
class FaultInView(Fault):
    """The faults of `family` that struck in `view`.

    Their repairs are measured on the image as it is stored, so that they compete with all others
    on equal terms.
    """

    family: Fault
    view: View

    def __post_init__(self) -> None:
        vars(self).update(name=self.family.name, rereads=self.family.rereads, work=self.family.work)

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        query = suspects.images[0][None]
        for each in self.family.propose(replace(suspects, images=[*self.view.undo(query)])):
            if isinstance(each.transform, Chain):  # a view holds one step
                continue
            carried = [self.view.carry_symmetry(name) for name in each.open]
            yield replace(
                each,
                transform=InView(self.view, each.transform),
                open=tuple(filter(None, carried)),
                doubt=each.doubt or ("" if all(carried) else NOT_ORIENTED),
                twin=None,
            )

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        fault, damaged, original = self.family.plant(self.view.undo(images), rng)
        if original is not None:
            original = self.view.restore(original, images)
        return Planted(InView(self.view, fault), self.view.restore(damaged, images), original)

    def marks(self, transform: Transform, images: Array) -> Array:
        return self.family.marks(_unwrap(transform), self.view.undo(images))

    def preview(self, transform: Transform, images: Array) -> Array:
        repaired = self.family.preview(_unwrap(transform), self.view.undo(images))
        return self.view.restore(repaired, images)

    def saving(self, transform: Transform, images: Array) -> Array:
        transform.undo(images[:1])  # raises `Mismatch` if the view cannot store the repair
        presented = self.view.undo(images)
        return self.family.saving(_unwrap(transform), presented) * presented.size / images.size

    def caveat(self, transform: Transform) -> str:
        return self.family.caveat(_unwrap(transform))


def _unwrap(transform: Transform) -> Transform:
    return transform.fault if isinstance(transform, InView) else transform
