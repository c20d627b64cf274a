"""Faults of value. They are few, so all that fit the type are proposed."""

from collections.abc import Iterator, Sequence

from ungarble._core import Array
from ungarble.diagnosis.cause import Cause
from ungarble.transforms import ByteSwap, Doubled, FloatBytes, Overflow, SignBit, SignedView


def propose(image: Array, peers: Sequence[Array]) -> Iterator[Cause]:
    depth = 8 * image.itemsize
    if depth > 8:
        yield Cause(ByteSwap())
    if image.dtype.kind == "i":
        yield Cause(SignedView(depth))
    if image.dtype.kind == "u":
        yield from map(Cause, (SignBit(depth), Overflow(depth)))
    if image.dtype == "uint8":
        yield Cause(Doubled())
        yield from (Cause(FloatBytes(size, white)) for size in (4, 8) for white in (1.0, 255.0))
