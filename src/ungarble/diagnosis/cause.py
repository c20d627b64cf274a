"""What discovery finds: a fault, with whatever is still unsure about it."""

from dataclasses import dataclass, replace

import numpy as np

from ungarble.transforms import (
    CHANNEL_ORDERS,
    TURNS,
    ChannelOrder,
    Negative,
    Permutation,
    Transform,
    Turn,
    chain,
    steps_of,
)

Symmetry = Turn | ChannelOrder | Negative
SYMMETRIES: dict[str, Turn | ChannelOrder] = {t.name: t for t in TURNS}
SYMMETRIES |= {order.name: order for order in CHANNEL_ORDERS}
IDENTITIES = ("as-is", "rgb")


@dataclass(frozen=True)
class Cause:
    transform: Transform
    open: tuple[str, ...] = ()  # turns and channel orders of the repair that may be the true one
    doubt: str = ""  # what else may be wrong with the repair, as a clause

    def turned(self, symmetry: Symmetry) -> "Cause":
        """The cause whose repair is this one's, followed by `symmetry`."""
        if symmetry.name in IDENTITIES:
            return self
        first, *rest = steps_of(self.transform)
        if isinstance(first, Permutation) and not isinstance(symmetry, Negative):
            places = np.atleast_3d(first.places)[None]
            if isinstance(symmetry, Turn) or first.places.ndim == 3:
                moved = symmetry.apply(places)
                if moved.shape == places.shape:
                    folded = Permutation(moved.reshape(first.places.shape))
                    return replace(self, transform=chain(folded, *rest))
        if type(first) is type(symmetry) and isinstance(first, Turn | ChannelOrder):
            net = product(first.inverse, symmetry)
            if net.name not in IDENTITIES or not rest:
                return replace(self, transform=chain(net.inverse, *rest))
            return replace(self, transform=chain(*rest))
        return replace(self, transform=chain(symmetry.inverse, self.transform))


def product(first: Symmetry, second: Symmetry) -> Turn | ChannelOrder:
    """The one symmetry that equals `first` followed by `second`, which is of the same kind."""
    probe = np.arange(12).reshape(1, 2, 2, 3)
    result = second.apply(first.apply(probe))
    family = [each for each in SYMMETRIES.values() if type(each) is type(second)]
    return next(each for each in family if np.array_equal(each.apply(probe), result))
