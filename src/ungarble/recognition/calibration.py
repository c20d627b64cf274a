"""Try a gallery on its own pictures, to learn how near a face must be to get a name.

In each fold, a fifth of the people play the strangers, some pictures of the others play new
pictures, and a face space is learnt from the rest.
"""

from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble._scipy import special
from ungarble.recognition.descriptors import Descriptor
from ungarble.recognition.face_spaces import Described, learn_space

FOLDS = 5
STRANGERS_NAMED = 0.01  # at most, for each of the gallery's own faces that is named rightly
WEAK = 1 / 3  # a gallery that names a smaller share of its own pictures is weak
COPY = 0.7  # of the nearest stranger's distance: all that a weak gallery allows
# The rest are from galleries of 2 to 15 of the even people of ORL and Yale.
LEAD = 1.15  # the second person must be so many times as far as the nearest
SPREADS: dict[Descriptor, float] = {
    "gradients": 0.045,
    "pixels": 0.11,
}  # of strangers' log distances
UNTRIED = 2  # times as wide is that spread where most people have one picture
# The share of its threshold within which an untried gallery names a face. Farther out, the hard
# light of Yale makes two people in one light more alike than one person in two.
BEYOND_DOUBT: dict[Descriptor, float] = {"gradients": 0.75, "logs": 0.7, "pixels": 0.4}
PRIOR_PEOPLE = 10  # a gallery of so many people has half the say in its own spread
FARTHEST = 1.11  # between gradients: about 1% of strangers come nearer, at any size of gallery


@dataclass(frozen=True)
class Calibration:
    threshold: float
    recognised: (
        float | None
    )  # the share of tried pictures named rightly; None if too few were tried
    confused: list[int]  # the people whose pictures are mostly not clearly nearest to them


def clear(table: Array) -> Array:
    """Whether the nearest person leads the second, in each row of (faces, people) distances."""
    first, second = np.sort(table, axis=1)[:, :2].T
    return second > LEAD * first + 1e-3


def calibrate(faces: Described, descriptor: Descriptor, components: int | None) -> Calibration:
    """The widest threshold at which names given to strangers are rare beside right ones."""
    strangers, table, owners = _trials(faces, descriptor, components)
    right = (table.argmin(axis=1) == owners) & clear(table)
    own = np.where(right, table.min(axis=1), np.inf)
    confused = [k for k in np.unique(owners).tolist() if right[owners == k].mean() < 0.5]
    # A few confused people are mostly misfiled, and say nothing of how near strangers come.
    misfiled = confused if 2 * len(confused) < table.shape[1] else []
    sample = np.log(strangers[~np.isin(faces.owners[faces.first_rows], misfiled)] + 1e-6)
    # A normal curve gives the tail that so few strangers cannot.
    low, middle = np.quantile(sample, special.ndtr([-1, 0]))
    tried = 2 * len(np.unique(owners)) >= table.shape[1]  # a few people do not speak for all
    prior = SPREADS[descriptor] * (1 if tried else UNTRIED)
    spread = np.average([middle - low, prior], weights=[table.shape[1], PRIOR_PEOPLE])
    rates = STRANGERS_NAMED * np.linspace(1, WEAK, 25)
    limits = np.exp(middle + spread * special.ndtri(rates))
    limits = limits.clip(max=FARTHEST if descriptor == "gradients" else None)
    if not tried:
        return Calibration(float(limits[-1]), None, confused)
    named = np.mean(own <= limits[:, None], axis=1)
    for limit, rate, share in zip(limits, rates, named, strict=True):
        if rate <= STRANGERS_NAMED * share:
            return Calibration(float(limit), float(share), confused)
    return Calibration(float(min(limits[-1], COPY * strangers.min())), float(named[-1]), confused)


def _trials(
    faces: Described, descriptor: Descriptor, components: int | None
) -> tuple[Array, Array, Array]:
    """Each picture's distance as a stranger's. Then, for the people with several pictures, each
    one's distances from all people as a new picture, and its owner."""
    count = faces.owners.max() + 1
    rows, owners = faces.rows[faces.first_rows], faces.owners[faces.first_rows]
    # Two people cannot spare one of them, so further folds try their pictures.
    folds = min(FOLDS, count + 1)
    as_stranger = owners % folds
    turns = np.arange(len(owners)) - np.searchsorted(owners, owners)
    as_new = np.where(count > 2, (owners + 1 + turns % (folds - 1)) % folds, 2 + turns % FOLDS)
    as_new[np.bincount(owners)[owners] == 1] = -1
    strangers, table = np.empty(len(owners)), np.empty((len(owners), count))
    for fold in np.union1d(as_stranger, as_new[as_new >= 0]):
        strange, new = as_stranger == fold, as_new == fold
        known = faces[~(strange | new)[faces.pictures]]
        space, kept = learn_space(known, descriptor, components), known[known.kept]
        apart = space.distances(rows, space.place(kept.rows), kept.owners, count)
        strangers[strange], table[new] = apart[strange].min(axis=1), apart[new]
    return strangers, table[as_new >= 0], owners[as_new >= 0]
