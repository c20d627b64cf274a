"""A table of positions: the most general way to move samples."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array, InputError, dimensions
from ungarble.transforms.protocol import Transform, chain, require
from ungarble.transforms.symmetries import ChannelOrder, Turn


@dataclass(frozen=True, eq=False)
class Permutation(Transform):
    """The pixels were shuffled, in the same way in every image.

    Attributes:
        places: `places[y, x]` says where in the damaged image, counted row by row, that pixel went.
            With a third axis, the table moves single samples instead of whole pixels.

    Example:
        >>> shuffle = Permutation(np.array([[2, 0, 1]]))
        >>> shuffle.apply(np.array([10, 20, 30]).reshape(1, 1, 3, 1)).ravel().tolist()
        [20, 30, 10]
    """

    kind: ClassVar[str] = "permutation"
    places: Array

    def __post_init__(self) -> None:
        whole = np.array_equal(np.sort(self.places, axis=None), np.arange(self.places.size))
        if not (whole and self.places.ndim in (2, 3) and self.places.dtype.kind in "iu"):
            raise InputError("a permutation's table must name every place of an image once")

    @classmethod
    def random(cls, shape: tuple[int, ...], rng: np.random.Generator) -> "Permutation":
        """A shuffle of the pixels of (height, width), or of the samples if `shape` has channels."""
        return cls(rng.permutation(math.prod(shape)).reshape(shape))

    def apply(self, images: Array) -> Array:
        return self._gather(images, np.argsort(self.places, axis=None))

    def undo(self, images: Array) -> Array:
        return self._gather(images, self.places.ravel())

    def _gather(self, images: Array, origins: Array) -> Array:
        fits = images.shape[1 : 1 + self.places.ndim] == self.places.shape
        require(fits, self, "images of " + dimensions(self.places.shape), images)
        units = images.reshape(len(images), self.places.size, -1)
        return np.take(units, origins, axis=1).reshape(images.shape)

    def after(self, earlier: Transform) -> Transform:
        """A turn that keeps the shape goes into the table, as may an order of channels."""
        places = np.atleast_3d(self.places)[None]
        whole_pixels = self.places.ndim == 2
        if isinstance(earlier, Turn if whole_pixels else Turn | ChannelOrder):
            moved = earlier.undo(places)
            if moved.shape == places.shape:
                return Permutation(moved.reshape(self.places.shape))
        return chain(earlier, self)

    def describe(self) -> str:
        what = "pixels" if self.places.ndim == 2 else "pixels and channels"
        return f"the {what} were shuffled, in one order for all of these images"

    def code(self) -> str | None:
        """A formula, for the tables that arithmetic makes: a fixed step, or a map like Arnold's."""
        flat, size = self.places.ravel().astype(np.int64), self.places.size
        start, step = int(flat[0]), int(flat[1 % size] - flat[0]) % size
        if np.array_equal(flat, (start + step * np.arange(size)) % size):
            order = f"{_sum(start, {f'np.arange({size})': step})} % {size}"
            return f"x.reshape({size}, -1)[{order}].reshape(x.shape)"
        if self.places.ndim == 3 or 1 in self.places.shape:
            return None
        terms, cells = [], np.indices(self.places.shape)
        height, width = self.places.shape
        for found, side in ((self.places // width, height), (self.places % width, width)):
            start = int(found[0, 0])
            down, across = (int(found[1, 0]) - start) % side, (int(found[0, 1]) - start) % side
            if not np.array_equal(found, (start + down * cells[0] + across * cells[1]) % side):
                return None
            terms.append(f"{_sum(start, {'i': down, 'j': across})} % {side}")
        return f"x[np.fromfunction(lambda i, j: ({', '.join(terms)}), x.shape[:2], dtype=int)]"

    @property
    def bits(self) -> float:
        return math.lgamma(self.places.size + 1) / math.log(2)


@dataclass(frozen=True, eq=False)
class PixelKey(Transform):
    """Each sample was combined with a key for its position, the same in every image.

    Attributes:
        operation: "xor", or "add" for a sum that wraps round.
        key: Whole numbers in the shape and type of one image.

    Example:
        >>> PixelKey("xor", np.uint8([[[1], [6]]])).apply(np.uint8([[[[3], [3]]]])).ravel().tolist()
        [2, 5]
    """

    kind: ClassVar[str] = "pixel-key"
    moves: ClassVar[bool] = False
    operation: str
    key: Array

    def __post_init__(self) -> None:
        if self.operation not in ("xor", "add") or self.key.dtype.kind != "u":
            raise InputError("a key has unsigned numbers, and its operation is 'xor' or 'add'")

    def apply(self, images: Array) -> Array:
        return self._combine(images, self.key)

    def undo(self, images: Array) -> Array:
        return self._combine(images, self.key if self.operation == "xor" else -self.key)

    def _combine(self, images: Array, key: Array) -> Array:
        fits = images.shape[1:] == key.shape and images.dtype == key.dtype
        require(fits, self, f"images of {dimensions(key.shape)} in {key.dtype}", images)
        return images ^ key if self.operation == "xor" else images + key

    def describe(self) -> str:
        how = "XORed with" if self.operation == "xor" else "added to"
        return f"each sample was {how} a key for its position"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 8.0 * self.key.nbytes


def _sum(constant: int, factors: dict[str, int]) -> str:
    """A linear form in brackets, without its zeros and ones."""
    terms = [name if n == 1 else f"{n} * {name}" for name, n in factors.items() if n]
    return f"({' + '.join(terms + [str(constant)] * bool(constant or not terms))})"
