"""A run and its cause, which every step of the search for runs passes on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ungarble._core import Array
from ungarble.transforms import Symmetry, Transform


@dataclass(frozen=True)
class Cause:
    """The cause that the images of one candidate share.

    Attributes:
        faults: In the order in which they struck. Empty until something has named them.
        open: The turns and channel orders of the repair that fit as well.
        caveat: Why the images may be as their owner wants them.
        doubt: What else may be wrong with the repair.
        rival: Other faults that come close.
        oddity: If no repair is offered, the word for why not.
    """

    faults: tuple[Transform, ...] = ()
    open: tuple[str, ...] = ()
    caveat: str = ""
    doubt: str = ""
    rival: tuple[Transform, ...] = ()
    oddity: str = ""


@dataclass(frozen=True, eq=False)
class Run:
    """Images that seem to share a turn or false colours.

    Attributes:
        indices: The images, in the order of their source.
        log_odds: That they are damaged.
        cause: What is known of their fault.
        core: The images that are tested against clean ones, with one array for each part.
        estimate_members: Given the faults that passed that test, gives the probability that each
            image of the core has them, in the order of the source. It may be slow.
    """

    indices: Array
    log_odds: float
    cause: Cause = field(default_factory=Cause)
    core: list[Array] = field(default_factory=list)
    estimate_members: Callable[[Sequence[Symmetry]], Array] = lambda _: np.zeros(0)


def join_indices(arrays: Iterable[Array]) -> Array:
    """Return the indices of all these arrays, in order."""
    return np.sort(np.concatenate([np.zeros(0, np.int64), *arrays]))


def exclude(indices: Array, runs: Iterable[Run]) -> Array:
    """Return those of some indices that are in none of the runs."""
    return indices[~np.isin(indices, join_indices(run.indices for run in runs))]
