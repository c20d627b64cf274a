"""Faults that change values where they lie: byte order, sign, overflow, and floats as bytes.

Most of them leave one mark: the picture runs across the ends of its range as if there were none.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.diagnosis.evidence.levels import some_rows, to_bytes
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms import (
    ByteSwap,
    Doubled,
    FloatBytes,
    Overflow,
    SignBit,
    SignedView,
    Transform,
    Unextended,
    UnsignedView,
)

_kernels = load_kernels("ungarble.diagnosis.faults._value_kernels")

NEAR_CUT = 24  # of 256 values
UNBROKEN = 0.5  # the proof of a sign that a phase map of over one turn cannot have
MAY_BE_SIGNED = "they may instead be signed samples, to be viewed as such"


class Values(Fault):
    name = "values"
    commonness = 2.0

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        image = some_rows((whole := suspects.images[0])[None])[0]
        depth = 8 * image.itemsize
        if depth > 8:
            yield Hypothesis(ByteSwap(), proof=float(_narrows(ByteSwap(), image[None])[0]))
        if image.dtype.kind == "i":
            yield Hypothesis(SignedView(depth))
        if image.dtype.kind == "u":
            narrows = depth > 8 and _narrows(UnsignedView(depth), image[None])[0]
            yield Hypothesis(UnsignedView(depth), proof=float(narrows))
            yield Hypothesis(Overflow(depth))
            # Wide samples may be signed in their own right, as may bytes that crowd round zero.
            signed = depth > 8 or _crowds_round_zero(image.view(np.int8) * 1.0)
            yield Hypothesis(SignBit(depth), doubt=MAY_BE_SIGNED if signed else "")
        whole_words = depth == 16 and image.dtype.kind in "ui"
        if whole_words and 8 < (used := int(whole.view(np.uint16).max()).bit_length()) < 16:
            yield Hypothesis(Unextended(used), proof=UNBROKEN * _is_unbroken(used, whole))
        if image.dtype == "uint8":
            yield Hypothesis(Doubled())
            yield from (Hypothesis(FloatBytes(n, white)) for n in (4, 8) for white in (1.0, 255.0))

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        plain = to_bytes(images)
        deep = plain.astype(np.uint16) * 256 + rng.integers(256, size=plain.shape, dtype=np.uint16)
        shallow = deep >> int(rng.integers(3, 7))
        gain, lift = rng.uniform(1.1, 1.8), rng.choice([0, 0, -40, 30])
        used, room = int(rng.integers(10, 15)), int(rng.integers(2))
        scaled = deep[..., : rng.choice([1, 1, 3])] >> 16 - used + room
        zero = np.quantile(scaled, rng.uniform(0.1, 0.7)) if room else 1 << used - 1
        options: list[tuple[Transform, Array]] = [
            (Unextended(used), (scaled - float(zero)).astype("i2")),
            (ByteSwap(), images if images.itemsize > 1 else deep),
            (ByteSwap(), shallow[..., :1]),
            (ByteSwap(), shallow if rng.random() < 0.5 else (plain / 255).astype(np.float32)),
            *((SignBit(), plain), (SignBit(), plain), (SignedView(), deep), (Doubled(), plain)),
            (UnsignedView(), (shallow - np.quantile(shallow, rng.uniform(0.1, 0.7))).astype("i2")),
            (Overflow(), plain * gain + lift),
            (FloatBytes(int(rng.choice([4, 8])), float(rng.choice([1, 255]))), plain),
        ]
        transform, true = options[rng.integers(len(options))]
        original = true.clip(0, 255).astype(np.uint8) if transform.infers else None
        return Planted(transform, transform.apply(true), original)

    def marks(self, transform: Transform, images: Array) -> Array:
        if isinstance(transform, ByteSwap):
            return 0.5 + 0.5 * _narrows(transform, images)
        if isinstance(transform, FloatBytes):
            return _holds_floats(transform, images)
        if images.dtype.kind == "f" or images.itemsize > 2:
            return np.zeros(len(images))
        images = some_rows(images)
        turn, least = 256**images.itemsize, np.iinfo(images.dtype).min
        if isinstance(transform, Unextended):
            turn, least = 1 << transform.depth, 0
        values = np.subtract(images, least, dtype=np.int32, order="C")
        marks, free = _kernels.measure_crossings(values, turn, NEAR_CUT * turn // 256)
        marks *= ((values >= 0) & (values < turn)).all(axis=(1, 2, 3))
        # Unwrapping would smooth any sharp drawing, and a change of sign any of ink on paper.
        at_ends = np.minimum(values, turn - 1 - values) < NEAR_CUT
        strict = (at_ends.mean(axis=(1, 2, 3)) > 0.5) | bool(transform.loss)
        marks *= np.where(strict, free, 1)
        for row in np.flatnonzero(marks):
            marks[row] *= _is_simplest(transform, values[row], turn)
        return marks

    def preview(self, transform: Transform, images: Array) -> Array:
        """Clipping makes anything cheaper, so wrapped values are measured before it."""
        if isinstance(transform, Overflow | Doubled):
            return transform.unwrapped(images)
        return transform.undo(images)


FAULT = Values()


def _crowds_round_zero(image: Array) -> bool:
    """Differences between pixels are small, or at least cancel out along each row or column."""
    drift = min(np.abs(image.mean(axis=axis)).mean() for axis in (0, 1))
    return bool(np.median(np.abs(image)) < NEAR_CUT / 2 or drift < NEAR_CUT / 8)


def _narrows(transform: Transform, images: Array) -> Array:
    """Whether a repair leaves whole numbers in a small part of the range that they filled, as
    measurements are."""
    if images.dtype.kind == "f":
        return np.zeros(len(images), bool)
    some = images.reshape(len(images), -1)[:, :: images[0].size // 4096 + 1]
    given, repaired = (np.ptp(each.astype(float), axis=1) for each in (some, transform.undo(some)))
    return 4 * repaired < given


def _is_unbroken(depth: int, image: Array) -> bool:
    """Whether, with its sign extended, it nowhere steps from one end of its range to the other."""
    signed = Unextended(depth).undo(image).astype(np.int32)
    return all(np.abs(np.diff(signed, axis=k)).max() < 0.85 * 2**depth for k in (0, 1))


def _holds_floats(transform: FloatBytes, images: Array) -> Array:
    floats, white = transform.floats(images), transform.white
    with np.errstate(invalid="ignore"):
        sane = (floats == 0) | ((floats > white / 1e4) & (floats <= white * 1.5))
        bright = (floats > white / 128).any(axis=1)
    return 1.0 * ((sane.mean(axis=1) > 0.98) & bright)


def _is_simplest(transform: Transform, values: Array, turn: int) -> bool:
    """Several faults wrap values round. Which values occur tells them apart."""
    # Wide samples that stay near zero were signed. An offset of half the range would fill it.
    near_zero = turn > 256 and not (np.abs(values - turn // 2) < turn // 4).any()
    used = np.bincount(values.ravel(), minlength=256) > 0
    doubled = turn == 256 and any(not used[~table].any() for table in _doubled_values())
    if isinstance(transform, UnsignedView | SignBit):
        return near_zero == isinstance(transform, UnsignedView) and not doubled
    if isinstance(transform, Overflow | Doubled):
        return doubled == isinstance(transform, Doubled) and _smooth_on_a_circle(values, turn)
    return True


@cache
def _doubled_values() -> list[Array]:
    """Masks of the bytes that doubling can give, for each way in which floats may be rounded."""
    true: list[Array] = [np.arange(256, dtype=kind) for kind in (np.float32, np.float64)]
    scaled = [v / 127.5 - 1 for v in true] + [(v / 255 - 0.5) / 0.5 for v in true]
    tables = [cut(v * 255).astype(int) % 256 for v in scaled for cut in (np.trunc, np.rint)]
    return [np.isin(np.arange(256), table) for table in tables]


def _smooth_on_a_circle(values: Array, turn: int) -> bool:
    """Unwrapping makes a rolling landscape of any noise, so noise must be turned away first."""
    points = np.exp(2j * np.pi / turn * values[:: len(values) // 64 + 1])
    chance = abs(points.mean()) ** 2
    return bool((points[:, 1:] * points[:, :-1].conj()).real.mean() > chance + 0.3 * (1 - chance))
