"""The orders in which GPUs store the elements of a texture, which are pixels or compressed blocks.

A texture is cut into tiles, which are stored row by row. Inside a tile, an element's address is an
interleaving of the bits of its x and y. A pattern lists those from the lowest bit of the address:
`xyxy` is Morton order in tiles of 4x4, and `xxyyy` is plain rows in tiles 4 wide and 8 high. Where
the bits of an axis are out of order or combined, each is numbered: `x0 y0 x2^y1 x1 y1`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ungarble._core import Array, InputError

LONGEST = 26  # bits of a pattern
_IN_BYTES = {
    "psp": "xxxxyyy",
    "intel-x": "xxxxxxxxxyyy",
    "intel-y": "xxxxyyyyyxxx",
    "intel-tile4": "xxxxyyxxyxyy",
    "gamecube": "xxxyy",
    **{f"switch-{1 << k}": "xxxxyxyyx" + "y" * k for k in range(6)},
}
"""The patterns whose x counts bytes. A Switch's number is its block height, in units of 8 rows."""
_XBOX_360 = {
    4: "x0 x1 y0 x2 x3 x4^y3 y1 y2 y3 y4",
    8: "x0 y0 x1 x3 x4^y3 x2 y1 y2 y4 y3",
    16: "y0 x0 x3 x4^y3 x1 x2 y1 y4 y2 y3",
}
"""By the bytes of an element."""
NAMES = ("morton", "twiddled", "3ds", "switch", *_IN_BYTES, "xbox360")


@dataclass(frozen=True)
class Tiling:
    """The order of the elements in a tile."""

    pattern: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[xy]+|([xy]\d\d?(\^[xy]\d\d?)*[ ,]?)+", self.pattern):
            raise InputError(
                f"{self.pattern!r} is no tiling: give linear, one of {', '.join(NAMES)}, or a "
                "pattern of address bits such as xxyyy"
            )
        rank = sum(size.bit_length() - 1 for size in self.shape)
        if not rank == len(self._bits) <= LONGEST or not np.bincount(self.order.ravel()).all():
            raise InputError(f"the tiling {self.pattern!r} does not give each element one address")

    @cached_property
    def _bits(self) -> list[list[tuple[str, int]]]:
        """List the bits of x and y that are combined in each bit of the address."""
        if (pattern := self.pattern).isalpha():
            return [[(axis, pattern[:k].count(axis))] for k, axis in enumerate(pattern)]
        words = pattern.replace(",", " ").split()
        return [[(axis, int(n)) for axis, n in re.findall(r"(.)(\d+)", word)] for word in words]

    @cached_property
    def shape(self) -> tuple[int, int]:
        """Return the height and width of a tile, in elements."""
        bits = [bit for each in self._bits for bit in each]
        height, width = (
            1 << max((n + 1 for a, n in bits if a == axis), default=0) for axis in "yx"
        )
        return height, width

    @cached_property
    def order(self) -> Array:
        """Return the address of each element of a tile."""
        addresses = {axis: np.zeros(n, np.int32) for axis, n in zip("yx", self.shape, strict=True)}
        for place, bits in enumerate(self._bits):
            for axis, bit in bits:
                addresses[axis] ^= (np.arange(len(addresses[axis])) >> bit & 1) << place
        return addresses["y"][:, None] ^ addresses["x"]

    def untile(self, data: Array, rows: int, columns: int) -> Array:
        """Arrange (..., rows * columns, bytes) stored elements as (..., rows, columns, bytes)."""
        *lead, _, size = data.shape
        tiles = data.reshape(*lead, rows // self.shape[0], columns // self.shape[1], -1, size)
        return tiles.take(self.order, axis=-2).swapaxes(-3, -4).reshape(*lead, rows, columns, size)

    def tile(self, grid: Array) -> Array:
        """Do the reverse of `untile`."""
        *lead, rows, columns, size = grid.shape
        places = self.untile(np.arange(rows * columns)[:, None], rows, columns).ravel()
        return grid.reshape(*lead, -1, size).take(np.argsort(places), axis=-2)

    def write_code(self, data: str, columns: int, size: int) -> str:
        """Return an expression for the bytes of a flat array in the order of rows."""
        terms = []
        for axis, name in (("x", "u"), ("y", "v")):
            shifts = [(n, k - n) for k, bits in enumerate(self._bits) for a, n in bits if a == axis]
            for shift in sorted({shift for _, shift in shifts}):
                mask = sum(1 << n for n, own in shifts if own == shift)
                moved = f" << {shift}" if shift > 0 else f" >> {-shift}" if shift else ""
                terms.append(f"({name} & {mask}){moved}")
        order = f"np.fromfunction(lambda v, u: {' ^ '.join(terms)}, {self.shape}, dtype=int)"
        tiles = f"{data}.reshape(-1, {columns // self.shape[1]}, {self.order.size}, {size})"
        return f"{tiles}[:, :, {order}].swapaxes(1, 2).ravel()"

    def shrink(self, rows: int, columns: int) -> "Tiling | None":
        """Return the pattern of a smaller mipmap level, whose tiles are no larger than it needs."""
        if not self.pattern.isalpha():
            return self
        pattern = self.pattern
        for axis, size in (("y", rows), ("x", columns)):
            while axis in pattern and 1 << pattern.count(axis) - 1 >= size:
                pattern = "".join(pattern.rsplit(axis, 1))
        return Tiling(pattern) if pattern else None


def parse_tiling(name: str, size: int, rows: int, columns: int) -> str:
    """Return the pattern that a name stands for, in a texture of elements of `size` bytes.

    It is empty for `linear`. A pattern stands for itself.
    """
    name = name.lower()
    if name == "switch":  # the driver's choice of a block height
        name = f"switch-{1 << min(max((rows + rows // 2).bit_length() - 4, 0), 4)}"
    patterns = dict(list_named_tilings(size, rows, columns))
    if name in NAMES and name not in patterns:
        raise InputError(f"the tiling {name} does not hold elements of {size} bytes")
    return "" if name == "linear" else patterns.get(name) or Tiling(name).pattern


def list_named_tilings(size: int, rows: int, columns: int) -> Iterator[tuple[str, str]]:
    """Yield the name and the pattern of each tiling that such a texture may have."""
    levels = max((min(rows, columns) - 1).bit_length(), 1)
    yield from (("morton", "xy" * levels), ("twiddled", "yx" * levels), ("3ds", "xyxyxy"))
    for name, pattern in _IN_BYTES.items():
        if size.bit_count() == 1 and pattern.startswith(within := "x" * (size.bit_length() - 1)):
            yield name, pattern.removeprefix(within)
    if size in _XBOX_360:
        yield "xbox360", _XBOX_360[size]


def name_tiling(pattern: str, size: int, rows: int, columns: int) -> str:
    """Return the name of a pattern, for a stored grid of this size, or else the pattern itself."""
    own = _simplify(pattern, columns)
    named = list_named_tilings(size, rows, columns)
    return next((name for name, other in named if _simplify(other, columns) == own), pattern)


def _simplify(pattern: str, columns: int) -> str:
    """Drop the last bits of a pattern, as far as the order of the tiles implies them."""
    if pattern.isalpha() and 1 << pattern.count("x") >= columns:
        pattern = pattern.rstrip("y")
    return pattern.rstrip("x")
