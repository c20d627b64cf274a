"""Put single rows or columns back in order: it is the shortest path through all of them."""

from collections.abc import Iterator, Sequence

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.tiles.steps import is_in_order, measure_steps, share_order
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms import Tiles, chain

FEWEST, MOST = 16, 4096  # lines
POOLING = 1_000_000  # joins that peers may add to those of the image itself
EASY = 64  # lines; a proof shortened 1 of 300 such paths, and put none right
PROVABLE, PROOF = 500, 2_000_000  # lines whose best order is searched for, and the effort
HOPELESS = 0.15  # of the lines. If more are out of place, no proof makes a picture of them
SHUFFLED = 0.93  # of the step between distant lines


def are_shuffled(planes: Array) -> bool:
    """Test whether neighbouring rows are hardly more alike than distant ones."""
    some = planes[:, :, :: planes.shape[2] // 100 * 2 + 1].astype(np.float32)
    lags = (1, 2, some.shape[1] // 3)
    near, *far = (np.sqrt(np.abs(some[:, lag:] - some[:, :-lag])).mean() for lag in lags)
    return bool(near > SHUFFLED * max(far))


def propose_orders(planes: Array, peers: Sequence[Array]) -> Iterator[Hypothesis]:
    """Yield an order for the rows, one for the columns, and both together, where they are shuffled.

    The likeness of two rows does not depend on the order of the columns, so each is found alone.
    """
    found = []
    for axis, reversal in enumerate(("flip", "mirror")):
        own = planes.swapaxes(1, 1 + axis)
        if min(own.shape[1:]) < FEWEST or own.shape[1] > MOST or not are_shuffled(own):
            continue
        places = np.arange(own.shape[1])
        if is_in_order([misfits := _measure_lines(own)], places, places[:, None]):
            continue
        some = peers[: POOLING // misfits.size + 4]
        others = (_measure_lines(peer.swapaxes(1, 1 + axis)) for peer in some)
        pooled = np.mean([misfits, *(x for x in others if share_order([misfits], [x]))], axis=0)
        order = _find_path(pooled)
        count, grid = _count_unruly(order, pooled), (1, len(order)) if axis else (len(order), 1)
        doubt = f"about {count} of {len(order)} lines may be out of place" * bool(count)
        for each in (order, *_list_rivals(order, pooled)):
            yield (hypothesis := Hypothesis(Tiles(*grid, tuple(each.tolist())), (reversal,), doubt))
            found += [hypothesis] * (each is order)
    if len(found) == 2:
        both = chain(*(each.transform for each in found))
        yield Hypothesis(both, ("flip", "mirror", "half-turn"), found[0].doubt or found[1].doubt)


def _measure_lines(planes: Array) -> Array:
    lines = np.moveaxis(planes[:, :, :: planes.shape[2] // 300 + 1], 0, 2)
    misfits = measure_steps(lines, lines)
    np.fill_diagonal(misfits, misfits.max())
    return misfits


def _find_path(misfits: Array) -> Array:
    """Find the shortest path as a tour, which is cut at an extra point that is near to all."""
    from ungarble.optimize.tours import Tour, solve_tour  # slow to import, and seldom needed

    steps = np.pad(np.exp(misfits.astype(float)) * (1 - np.eye(len(misfits))), (0, 1))

    def solve(nodes: int) -> Array:
        tour = solve_tour(Tour(steps), kicks=60, node_limit=nodes).solution
        return np.roll(tour, -tour.argmax())[1:]

    order = solve(0)
    if not EASY < len(order) <= PROVABLE or _count_unruly(order, misfits) > HOPELESS * len(order):
        return order
    # The limit is on work and not on time, so that a scan gives the same answer on any machine.
    return solve(min(PROOF // misfits.size, 50))


def _count_unruly(order: Array, misfits: Array) -> int:
    """Count the lines that fit the next but one better than the next, as none does in a picture."""
    near, far = misfits[order[:-1], order[1:]], misfits[order[:-2], order[2:]]
    return int((far <= np.maximum(near[:-1], near[1:])).sum())


def _list_rivals(order: Array, misfits: Array) -> Iterator[Array]:
    """Yield the best other orders by a roll, and by an exchange of two different neighbours."""
    near, far = misfits[order[:-1], order[1:]], misfits[order[:-2], order[2:]]
    yield np.roll(order, -1 - near.argmax())
    extra = np.r_[0, far - near[:-1]] + np.r_[far - near[1:], 0]
    first = int(np.where(near > np.log(0.501), extra, np.inf).argmin())
    yield np.r_[order[:first], order[first + 1], order[first], order[first + 2 :]]
