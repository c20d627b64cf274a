"""Shuffled tiles, rows or columns: find the grid from its seams, and solve the jigsaw."""

from collections.abc import Iterator, Sequence

import numpy as np
from einops import rearrange

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.diagnosis.evidence.levels import compact_levels
from ungarble.diagnosis.faults.layout.digits import divisors
from ungarble.diagnosis.faults.layout.fault import grid_transposed
from ungarble.diagnosis.faults.tiles.jigsaw import assemble, nearest_rivals
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms import Tiles

_kernels = load_kernels("ungarble.diagnosis.faults.tiles._jigsaw_kernels")

MOST_TILES, MOST_LINES = 1024, 4096
MOST_UNEVEN = 16  # tiles along a side that they do not divide
POOLING = 1_000_000  # joins that peers may add to those of the image itself
EASY = 64  # lines; a proof shortened 1 of 300 such paths, and put none right
PROVABLE, PROOF = 500, 2_000_000  # lines whose best order is searched for, and the effort
HOPELESS = 0.15  # of the lines. If more are out of place, no proof makes a picture of them
CUT = 0.07  # the mean contrast of the seams of a grid; JPEG's own blocks stay below it
SHUFFLED_LINES = 0.93  # of the step between distant lines

Grid = tuple[int, int]


class Jigsaws(Fault):
    name = "tiles"

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        return _solutions(suspects.images[0], suspects.images[1:])

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        _, height, width, _ = images.shape
        rows, columns = (
            int(
                rng.choice([n for n in (2, 3, 4, 4, 5, 6, 7, 8, 8, 14, 16) if 4 * n <= side] or [2])
            )
            for side in (height, width)
        )
        grids = [(rows, columns), *[(min(rows, columns),) * 2] * 4, (rows, 1), (1, columns)]
        rows, columns = [*grids, (height, 1), (1, width)][rng.integers(len(grids) + 2)]
        order = tuple(rng.permutation(rows * columns).tolist())
        whole = images[:, : height - height % rows, : width - width % columns]
        return Planted.by(Tiles(rows, columns, order), whole)


FAULT = Jigsaws()


def _solutions(image: Array, peers: Sequence[Array]) -> Iterator[Hypothesis]:
    """For each grid that the seams suggest, the best order of its tiles and two near rivals."""
    planes = compact_levels(image[None])[0]
    shuffled = {
        grid: own for grid in _grids(planes) if not _in_order(own := _misfits(planes, grid), grid)
    }
    others = [compact_levels(peer[None])[0] for peer in peers if shuffled]
    their_grids = [_grids(other) for other in others]
    for grid, own in shuffled.items():
        misfits, pooled = own.copy(), 1
        gridded = [other for other, found in zip(others, their_grids, strict=True) if grid in found]
        for other in gridded[: POOLING // own.size + 4]:
            if _same_order(own, theirs := _misfits(other, grid)):
                misfits, pooled = misfits + theirs, pooled + 1
        uneven = bool(image.shape[0] % grid[0] or image.shape[1] % grid[1])
        thin = [
            name
            for name, n, size in zip(("flip", "mirror"), grid, image.shape, strict=False)
            if n == size
        ]
        order = (
            _line_up(misfits.sum(axis=0), pooled).reshape(grid)
            if thin
            else assemble(misfits, *grid)
        )
        doubt = _unruly_lines(order.ravel(), misfits.sum(axis=0)) if thin else ""
        if transposed := _transposed_grid(order, image.shape):
            yield transposed
            continue
        contents = np.array([hash(tile.tobytes()) for tile in _cut(planes, grid)])
        for each in (order, *nearest_rivals(order, misfits, contents)):
            yield Hypothesis(Tiles(*grid, tuple(each.ravel().tolist()), uneven), tuple(thin), doubt)


def _transposed_grid(order: Array, shape: tuple[int, ...]) -> Hypothesis | None:
    """Square patches on a square grid that was transposed are no shuffle, but a layout."""
    side, rest = divmod(shape[0], len(order))
    square = shape[0] == shape[1] and order.shape[0] == order.shape[1] and not rest and side > 1
    return (
        grid_transposed(side)
        if square and (order.T.ravel() == np.arange(order.size)).all()
        else None
    )


def _line_up(misfits: Array, pooled: int) -> Array:
    """The shortest path through all lines: a tour, cut at an extra point that is near to all."""
    from ungarble.optimize.tours import Tour, solve_tour  # slow to import, and seldom needed

    steps = np.exp((misfits + misfits.T) / 2 / pooled)

    def path(nodes: int) -> Array:
        tour = solve_tour(Tour(np.pad(steps, (0, 1))), kicks=60, node_limit=nodes).solution
        return np.roll(tour, -tour.argmax())[1:]

    order = path(0)
    if not EASY < len(misfits) <= PROVABLE or _unruly(order, misfits) > HOPELESS * len(order):
        return order
    # The limit is on work and not on time, so that a scan gives the same answer on any machine.
    return path(min(PROOF // misfits.size, 50))


def _unruly(order: Array, misfits: Array) -> int:
    """In a true order, each line fits its neighbour better than it fits the line beyond."""
    path = misfits[np.ix_(order, order)]
    near, far = np.diagonal(path, 1), np.diagonal(path, 2)
    return int((far <= np.maximum(near[:-1], near[1:])).sum())


def _unruly_lines(order: Array, misfits: Array) -> str:
    count = _unruly(order, misfits)
    return f"about {count} of {len(order)} lines may be out of place" if count else ""


def _grids(planes: Array) -> set[Grid]:
    _, height, width = planes.shape
    down, across = _count(planes), _count(planes.mT)
    grids = {(down, across)}
    if down != across:  # one axis may hide its seams, or show false ones
        grids |= {(n, n) for n in (down, across) if n < min(height, width) / 2}
        grids |= {(down, 1), (1, across)}
    lines = {(height, 1), (1, width)}
    grids |= {(height, 1)} if _lines_are_shuffled(planes) else set()
    grids |= {(1, width)} if _lines_are_shuffled(planes.mT) else set()
    return {
        (rows, columns)
        for rows, columns in grids
        if (2 < rows * columns <= MOST_TILES and rows < height and columns < width)
        or ((rows, columns) in lines and rows * columns <= MOST_LINES and min(height, width) >= 16)
    }


def _in_order(misfits: Array, grid: Grid) -> bool:
    """Whether most tiles lie near ones that fit them, as in any picture, even a striped one."""
    places = np.arange(misfits.shape[1]).reshape(grid)
    for lag in range(1, 5):
        ranks = [
            (misfit[order[:-lag].ravel()] <= misfit[order[:-lag], order[lag:]].reshape(-1, 1))
            for misfit, order in zip(misfits, (places, places.T), strict=True)
        ]
        rivals = np.concatenate(ranks).sum(axis=1)
        if (lag == 1 or len(rivals) >= 10) and np.mean(rivals - 1 <= 0.15 * places.size) > 0.5:
            return True
    return False


def _count(planes: Array) -> int:
    """Into how many bands the rows seem to be cut."""
    height, planes = planes.shape[1], planes[:, :, :: planes.shape[2] // 400 * 2 + 1].astype("f4")
    steps = np.sqrt(np.abs(np.diff(planes, axis=1))).mean(axis=(0, 2))
    sides = np.convolve(np.pad(steps, 1, mode="reflect"), [0.5, 0, 0.5], "valid")
    contrast = (steps - sides) / (steps + sides + 0.2)
    counts = {*divisors(height)[1:-1], *range(2, min(MOST_UNEVEN, height // 8) + 1)}
    scores = {n: contrast[height // n - 1 :: height // n][: n - 1].mean() for n in counts}
    best = max(scores.values(), default=0)
    lines = _lines_are_shuffled(planes)
    # A coarser grid has seams just as strong, so the finest one that holds up is the true one.
    cut = [n for n, score in scores.items() if score > max(0.6 * best, CUT * (1 + 3 * lines / n))]
    return max(cut, default=height if lines else 1)


def _lines_are_shuffled(planes: Array) -> bool:
    """Whether neighbouring rows are hardly more alike than distant ones."""
    some = planes[:, :, :: planes.shape[2] // 100 * 2 + 1].astype(np.float32)
    lags = (1, 2, some.shape[1] // 3)
    near, *far = (np.sqrt(np.abs(some[:, lag:] - some[:, :-lag])).mean() for lag in lags)
    return bool(near > SHUFFLED_LINES * max(far))


def _cut(planes: Array, grid: Grid) -> Array:
    rows, columns = grid
    _, height, width = planes.shape
    covered = planes[:, : height - height % rows, : width - width % columns]
    return rearrange(covered, "c (a h) (b w) -> (a b) h w c", a=rows, b=columns)


def _misfits(planes: Array, grid: Grid) -> Array:
    """`[0, i, j]` is the cost of tile j below tile i, and `[1, i, j]` to its right."""
    tiles = _cut(planes, grid)
    misfits = np.zeros((2, len(tiles), len(tiles)), np.float32)
    for misfit, count, turned in zip(misfits, grid, (tiles, tiles.swapaxes(1, 2)), strict=True):
        if count > 1:
            misfit[:] = _below(turned)
    return misfits


def _below(tiles: Array) -> Array:
    """The log of the mean step across each join, each side's slope carried halfway over it."""
    inner = min(1, tiles.shape[1] - 1)
    sides = []
    for edge, inside in ((tiles[:, -1], tiles[:, -1 - inner]), (tiles[:, 0], tiles[:, inner])):
        side = edge + 0.3 * np.subtract(edge, inside, dtype=np.float32)
        side[..., 1:] = 2 * np.diff(side, axis=2)  # colour is smoother than brightness
        side = side[:, :: side.shape[1] // 300 + 1]
        sides.append(np.ascontiguousarray(side, np.float32).reshape(len(tiles), -1))
    return np.log(_kernels.average_distances(*sides) + 0.5)


def _same_order(own: Array, other: Array) -> bool:
    """Whether the joins that one image likes best are better than chance in another."""
    used = own.any(axis=(1, 2))
    apart = np.eye(own.shape[1]) * 1e3
    chosen = (own[used] + apart).argmin(axis=2)[..., None]
    theirs = other[used] + apart
    ranks = (theirs < np.take_along_axis(theirs, chosen, axis=2)).mean(axis=2)
    return bool(ranks.mean() < 0.5 - 1.2 / np.sqrt(ranks.size))
