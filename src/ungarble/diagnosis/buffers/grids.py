"""Find the tiling and the width of a texture, from how well the edges of its elements meet.

Each bit of an address joins two equal pieces of the picture, either side by side or one above the
other. A beam search takes the bits from the lowest on, and measures both joins for each. What is
left after the last join of rows is a row of tiles, whose length is found as a stride is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble._scipy import fft
from ungarble.transforms.tilings import Tiling

PAIRS = 6000  # of elements, on which one join is measured
BEAM = 4  # patterns that are kept for each start
ENDINGS = 4  # prefixes of a pattern that are tried as a tile
CORRELATED = 1 << 17  # values of the edges of tiles, from which the width is found
WIDEST = 16  # times its height
LONGEST_HEADER = 4352  # bytes
FINALISTS = 24  # grids whose every join is measured
COMPARED = 1 << 22  # the elements of all those
LARGEST_LEVEL = 0.72  # the share of the used elements that surely holds no mipmaps
HEADER_COST = 0.8  # in the misfits of strangers, for each bit of a header's length
TRAILER_BITS = 8  # that a buffer costs which does not end with a row of tiles


class Grid(NamedTuple):
    """An arrangement of elements. Its gain is about 2 if all neighbours meet, and 0 if half do."""

    pattern: str
    start: int  # the first element
    columns: int
    gain: float


@dataclass(frozen=True, eq=False)
class Elements:
    """The (count, values) along each side of some pixels or blocks, each of `size` bytes."""

    left: Array
    right: Array
    top: Array
    bottom: Array
    size: int
    blank: Array  # marks those whose bytes are all zero, as those of padding are

    def __len__(self) -> int:
        return len(self.left)

    def measure_misfits(self, axis: str, earlier: Array, later: Array) -> Array:
        """Compare elements with those that are to lie right of them (x) or below them (y)."""
        misfits = self._compare(axis, earlier, later)
        if self._has_blanks:  # padding may lie beside any part of a picture
            is_border = self.blank.take(earlier) != self.blank.take(later)
            np.minimum(misfits, sum(self.misfits) / 2, out=misfits, where=is_border)
        return misfits

    @property
    def are_pixels(self) -> bool:
        """Tell whether they have no sides of their own, so that x and y can trade places."""
        return self.left is self.top

    @cached_property
    def _has_blanks(self) -> bool:
        return bool(self.blank.mean() > 0.02)

    @cached_property
    def largest_level(self) -> int:
        """Count the elements that surely come before any mipmaps."""
        used = np.flatnonzero(~self.blank)
        return int(used[int(LARGEST_LEVEL * len(used))]) + 1 if len(used) > 16 else len(self)

    def _compare(self, axis: str, earlier: Array, later: Array) -> Array:
        one, other = (self.right, self.left) if axis == "x" else (self.bottom, self.top)
        steps = np.subtract(one.take(earlier, 0), other.take(later, 0), dtype=np.float32)
        return np.sqrt(np.abs(steps, out=steps), out=steps) @ np.ones(steps.shape[-1], np.float32)

    @cached_property
    def places(self) -> Array:
        """Return the elements near which joins are measured: the same for every arrangement."""
        return np.sort(
            np.random.default_rng(0).integers(max(self.largest_level - 1, 1), size=PAIRS)
        )

    @cached_property
    def misfits(self) -> tuple[float, float]:
        """Return the mean misfit of true neighbours, and that of strangers."""
        places = self.places
        near = min(self._compare(axis, places, places + 1).mean() for axis in "xy")
        far = self._compare("x", places, np.roll(places, PAIRS // 37)).mean()
        return float(near), float(max(far, 1.05 * near + 1e-6))

    def rate_join(self, axis: str, earlier: Array, later: Array) -> float:
        """Rate some pairs from 1, for true neighbours, to -1, for strangers."""
        near, far = self.misfits
        return float(far + near - 2 * self.measure_misfits(axis, earlier, later).mean()) / (
            far - near
        )


class _Piece(NamedTuple):
    """The lowest bits of a pattern, with the address of each of their columns and rows."""

    pattern: str
    across: Array
    down: Array
    gain: float

    @property
    def size(self) -> int:
        return len(self.across) * len(self.down)

    @property
    def transposed(self) -> "_Piece":
        return _Piece(
            self.pattern.translate(str.maketrans("xy", "yx")), self.down, self.across, self.gain
        )

    def list_edges(self, axis: str) -> tuple[Array, Array]:
        """Return the addresses along the side that meets the next piece, and along its opposite."""
        along, last = (self.down, self.across[-1]) if axis == "x" else (self.across, self.down[-1])
        return along ^ last, along


_ELEMENT = _Piece("", np.zeros(1, int), np.zeros(1, int), 0.0)


def find_grids(elements: Elements, starts: Sequence[int], named: Sequence[str] = ()) -> list[Grid]:
    """Rank the arrangements that begin at one of the `starts`. `named` are further patterns."""
    ranked = sorted(((_grow(elements, k), k) for k in starts), key=lambda x: -x[0][0][-1].gain)
    pieces = {("", 0): _ELEMENT}
    for paths, start in (each for k, each in enumerate(ranked) if k < 2 or not each[1]):
        if elements.are_pixels:
            paths += [[piece.transposed for piece in path] for path in paths]
        for tile in (each for path in paths for each in _list_tiles(path)):
            pieces.setdefault((tile.pattern, start % tile.size), tile)
    return _rank(elements, pieces | _measure_patterns(elements, starts, named))


def find_widths(elements: Elements, starts: Sequence[int], patterns: Sequence[str]) -> list[Grid]:
    """Rank the arrangements that have one of these patterns."""
    return _rank(elements, _measure_patterns(elements, starts, patterns))


def _rank(elements: Elements, pieces: dict[tuple[str, int], _Piece]) -> list[Grid]:
    grids = (x for (_, start), tile in pieces.items() for x in _arrange(elements, tile, start))
    count = int(np.clip(COMPARED // len(elements), 3, FINALISTS))
    ranked = sorted(grids, key=lambda grid: -grid.gain)
    plain = [each for each in ranked if not each.pattern][:2]
    measured = (_measure_all(elements, each) for each in dict.fromkeys(ranked[:count] + plain))
    # A grid of pixels ties with its transpose, and most tilings take a bit of x first.
    return sorted(measured, key=lambda x: (-round(x.gain, 7), x.pattern[:1], len(x.pattern)))


def _measure_all(elements: Elements, grid: Grid) -> Grid:
    """Measure a grid's gain again, on every join of the same elements as any other grid's.

    A side that meets nothing costs halfway between a neighbour and a stranger. That is little for
    a blank side, so an arrangement gains nothing by joining blank ones.
    """
    (near, far), stop = elements.misfits, elements.largest_level
    tiles = Tiling(grid.pattern or "x")
    row = grid.columns * tiles.shape[0]
    trailer = (len(elements) - grid.start) % row
    places: Array = grid.start + np.arange(-(-(stop - grid.start) // row) * row, dtype=np.int32)
    if grid.pattern:
        places = tiles.untile(places[:, None], len(places) // grid.columns, grid.columns)
    places, cost = (
        places.reshape(-1, grid.columns),
        HEADER_COST * far * (np.log2(1 + grid.start) + TRAILER_BITS * bool(trailer)),
    )
    for axis, lines in (("x", places.T), ("y", places)):
        joined = np.maximum(lines[:-1], lines[1:]) < stop
        earlier, later = lines[:-1][joined], lines[1:][joined]
        cost += elements.measure_misfits(axis, earlier, later).sum(dtype=float)
        for way, met in ((1, earlier), (-1, later)):
            is_open = np.ones(stop, bool)
            is_open[met] = False
            pairs = np.broadcast_arrays(
                np.flatnonzero(is_open)[:, None], elements.places[:: PAIRS // 24]
            )
            cost += (
                elements.measure_misfits(axis, *pairs[::way]).mean(axis=1).sum()
                * (1 + near / far)
                / 4
            )
    return grid._replace(gain=float(2 * (far + near - cost / stop) / (far - near)))


def list_starts(elements: Elements) -> list[int]:
    """Guess where the first tile starts. The largest jumps in the picture lie between tiles."""
    count = min(len(elements) - 1, 1 << 18)
    period = min(1 << (count // 8).bit_length() - 1, LONGEST_HEADER // elements.size)
    places = np.arange(1, count // period * period + 1)
    jumps = np.minimum(*(elements.measure_misfits(axis, places - 1, places) for axis in "xy"))
    jumps, scores = np.roll(jumps.reshape(-1, period).mean(axis=0), 1), np.zeros(period)
    for length in (1 << k for k in range(1, period.bit_length()) if period % (1 << k) == 0):
        scores += np.resize(jumps.reshape(-1, length).mean(axis=0), period) / np.sqrt(length)
    return [int(scores.argmax())]


def _grow(elements: Elements, start: int) -> list[list[_Piece]]:
    """Return the best few ways to join all elements, each with every piece on the way."""
    paths = [[_ELEMENT]]
    if elements.are_pixels:
        paths[0].append(_join(elements, _ELEMENT, "x", start))
    while start + 2 * paths[0][-1].size <= len(elements):
        longer = [
            [*path, _join(elements, path[-1], axis, start)] for path in paths for axis in "xy"
        ]
        paths = sorted(longer, key=lambda path: -round(path[-1].gain, 6))[:BEAM]
    return paths


def _sample_pieces(elements: Elements, start: int, size: int, span: int) -> Array:
    """Return the first elements of pieces of a size, from each of which `span` elements exist."""
    last = (len(elements) - start - span) // size
    return start + ((elements.places - start) // size).clip(0, last) * size


def _join(elements: Elements, piece: _Piece, axis: str, start: int) -> _Piece:
    firsts = _sample_pieces(elements, start, 2 * piece.size, 2 * piece.size)
    leaving, entering = (np.resize(each, PAIRS) for each in piece.list_edges(axis))
    rating = elements.rate_join(axis, firsts + leaving, firsts + piece.size + entering)
    across, down = piece.across, piece.down
    gain = piece.gain + rating / (2 * len(across if axis == "x" else down))
    if axis == "x":
        return _Piece(piece.pattern + axis, np.r_[across, across + piece.size], down, gain)
    return _Piece(piece.pattern + axis, across, np.r_[down, down + piece.size], gain)


def _list_tiles(path: list[_Piece]) -> list[_Piece]:
    """List the last few pieces that end with a good join of rows, and are followed by columns."""
    steps = zip(path, path[1:], path[2:], strict=False)
    tiles = [b for a, b, c in steps if c.pattern.endswith("yx") and b.gain > a.gain]
    return tiles[-ENDINGS:]


def _measure_patterns(
    elements: Elements, starts: Sequence[int], patterns: Sequence[str]
) -> dict[tuple[str, int], _Piece]:
    """Rate the joins inside the tiles of some patterns, which may combine bits."""
    pieces = {}
    for pattern, start in ((pattern, start) for pattern in patterns for start in starts):
        order = Tiling(pattern).order if pattern else np.zeros((1, 1), int)
        if start + order.size > len(elements):
            continue
        firsts, gain = _sample_pieces(elements, start, order.size, order.size), 0.0
        for axis, grid in (("x", order.T), ("y", order)):
            if len(grid) > 1:
                some = np.random.default_rng(0).integers(grid[1:].size, size=PAIRS)
                pairs = (firsts + each.ravel()[some] for each in (grid[:-1], grid[1:]))
                gain += elements.rate_join(axis, *pairs) * (1 - 1 / len(grid))
        pieces[pattern, start] = _Piece(pattern, order[0], order[:, 0], gain)
    return pieces


def _arrange(elements: Elements, tile: _Piece, start: int) -> Iterator[Grid]:
    """Yield the likeliest lengths of a row of tiles, each with the start at the picture's side."""
    width, height = len(tile.across), len(tile.down)
    for length in _list_lengths(elements, tile, start):
        for first in (start + k * tile.size for k in _list_sides(elements, tile, start, length)):
            gain, rows = tile.gain, (len(elements) - first) // tile.size // length
            if (stop := first + rows * length * tile.size) < elements.largest_level:
                continue
            for axis, lag, side, count in (("x", 1, width, length), ("y", length, height, rows)):
                if count < 2:
                    continue
                firsts = _sample_pieces(elements, first, tile.size, (lag + 1) * tile.size)
                inner = ((firsts - first) // tile.size % length < length - 1) | (axis == "y")
                leaving, entering = (firsts + np.resize(x, PAIRS) for x in tile.list_edges(axis))
                if (inner := inner & (firsts + lag * tile.size < stop)).any():
                    pairs = leaving[inner], entering[inner] + lag * tile.size
                    gain += elements.rate_join(axis, *pairs) / side * (1 - 1 / count)
            yield Grid(tile.pattern, first, length * width, gain)


def _list_lengths(elements: Elements, tile: _Piece, start: int) -> list[int]:
    """List the lags at which the lower edges of tiles are most like the upper edges of others."""
    count = (len(elements) - start) // tile.size
    longest = min(int(np.sqrt(WIDEST * count * len(tile.down) / len(tile.across))), count)
    single_row = [count] * (count == longest)
    if (longest := min(longest, count // 2)) <= 8:
        return [*range(2, longest + 1), *single_row]
    leaving, entering = (each[:: len(each) // 64 + 1] for each in tile.list_edges("y"))
    used = min(count, max(CORRELATED // (len(leaving) * elements.top.shape[1]), 6 * longest))
    firsts = start + ((count - used) // 3 + np.arange(used))[:, None] * tile.size
    size, spectra = fft.next_fast_len(used + longest + 1, real=True), []
    for side, edge in ((elements.bottom, leaving), (elements.top, entering)):
        values = side.take((firsts + edge).ravel(), 0).astype(np.float32)
        signs = np.sign(np.diff(values, axis=0, prepend=values[:1])).reshape(used, -1)
        spectra.append(fft.rfft(signs - signs.mean(axis=0), size, axis=0))
    echoes = fft.irfft((spectra[0].conj() * spectra[1]).sum(axis=1), size)[: longest + 1]
    best = (1 + np.argsort(-echoes[1:])[:3]).tolist()
    related = (n for n in (best[0] // 2, 2 * best[0]) if 1 < n <= longest)
    return list(dict.fromkeys([*best, *related, *single_row]))


def _list_sides(elements: Elements, tile: _Piece, start: int, length: int) -> set[int]:
    """List the likely numbers of tiles in a header: rows break off there, and it fits no row."""
    count = (len(elements) - start) // tile.size
    reach = min((LONGEST_HEADER // elements.size - start) // tile.size + 1, length)
    if reach < 2 or (rows := min(elements.largest_level // tile.size // length - 2, 200)) < 1:
        return {0}
    firsts = (
        start + (np.arange(rows + 1)[:, None] * length + np.arange(reach))[..., None] * tile.size
    )
    leaving, entering = tile.list_edges("x")
    breaks = elements.measure_misfits("x", firsts[1:] - tile.size + leaving, firsts[1:] + entering)
    leaving, entering = tile.list_edges("y")
    junk = elements.measure_misfits("y", firsts[0] + leaving, firsts[1] + entering)
    gains = (
        breaks.sum(axis=(0, 2))
        + np.r_[0, (junk - sum(elements.misfits) / 2).sum(axis=1).cumsum()[:-1]]
    )
    return {0, int(gains.argmax()), count % length * (count % length < reach)}
