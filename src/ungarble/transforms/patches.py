"""Patches that were packed into tokens in one order, and unpacked in another."""

from dataclasses import dataclass
from typing import ClassVar

from einops import rearrange

from ungarble._core import Array, InputError
from ungarble.transforms.protocol import Transform, require

PICTURE = "(h p) (w q) c"
PLAIN = ("hpwqc", "chpwq")  # the orders in which a plain reshape fills a picture
USUAL = {"pqc": 0, "cpq": 1}  # orders within a token, and the bits to state each


@dataclass(frozen=True)
class Patches(Transform):
    """An image was packed into square patches in one order, and unpacked in another.

    Attributes:
        side: Of a patch, in pixels.
        packed, unpacked: An order names a patch's row `h` and column `w`, the row `p` and column
            `q` within it, and the channel `c`. The slowest comes first: "hwpqc" is the usual one.

    Example:
        >>> fault = Patches(2, "hwpqc", "hwqpc")
        >>> fault.apply(np.arange(8).reshape(1, 2, 4, 1)).squeeze().tolist()
        [[0, 4, 2, 6], [1, 5, 3, 7]]
    """

    kind: ClassVar[str] = "patches"
    side: int
    packed: str
    unpacked: str

    def __post_init__(self) -> None:
        if not (sorted(self.packed) == sorted(self.unpacked) == sorted("hwpqc") and self.side > 1):
            raise InputError(f"{self.packed!r} and {self.unpacked!r} are no orders of patches")

    def _repacked(self, images: Array, old: str, new: str) -> Array:
        _, height, width, channels = images.shape
        side = self.side
        require(height % side == width % side == 0, self, f"sides in multiples of {side}", images)
        sizes = {"h": height // side, "w": width // side, "p": side, "q": side, "c": channels}
        buffer = rearrange(images, f"n {PICTURE} -> n ({' '.join(old)})", **sizes)
        return rearrange(buffer, f"n ({' '.join(new)}) -> n {PICTURE}", **sizes).copy()

    def apply(self, images: Array) -> Array:
        return self._repacked(images, self.packed, self.unpacked)

    def undo(self, images: Array) -> Array:
        return self._repacked(images, self.unpacked, self.packed)

    def describe(self) -> str:
        patches = f"patches of {self.side}x{self.side} pixels"
        packed, unpacked = (" ".join(order) for order in (self.packed, self.unpacked))
        if self.unpacked in PLAIN:
            return f"{patches} were permuted to ({packed}), where ({unpacked}) was meant"
        return f"{patches} were packed as ({packed}), and unpacked as ({unpacked})"

    def code(self) -> str:
        return f"{self._code('np.atleast_3d(x)', 'hwc')}.reshape(x.shape)"

    def code_in(self, axes: str) -> str | None:
        return self._code("x", axes) if len(axes) == 3 else super().code_in(axes)

    def _code(self, image: str, axes: str) -> str:
        picture = " ".join({"h": "(h p)", "w": "(w q)", "c": "c"}[axis] for axis in axes)
        sides = f"p={self.side}, q={self.side}"
        grid = ", ".join(f"{axis}=x.shape[{axes.index(axis)}] // {self.side}" for axis in "hw")
        tokens = f"rearrange({image}, '{picture} -> ({' '.join(self.unpacked)})', {sides})"
        return f"rearrange({tokens}, '({' '.join(self.packed)}) -> {picture}', {grid}, {sides})"

    @property
    def bits(self) -> float:
        """Patches are mostly packed in a usual order, and the mistake lies in unpacking them."""
        if self.unpacked in PLAIN:
            return 22.0
        packed, unpacked = (
            USUAL.get(order[2:], 3) + 3 * order.startswith("w")
            for order in (self.packed, self.unpacked)
        )
        return 15.0 + 2 * packed + unpacked
