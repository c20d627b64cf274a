"""Rows in a regular wrong order: swapped fields, passes, and alternate rows that slid."""

from collections.abc import Iterator

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import levels, some_rows
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms import AlternateRows, FieldSwap, Interlace, Passes, Transform
from ungarble.transforms.passes import ADAM7, halving, in_turn

MOST_SAMPLES = 4_000_000  # in which the shift of alternate rows is sought
PASSES = (
    *(Passes(each, inverse) for each in (halving(8), ADAM7) for inverse in (False, True)),
    *(Passes(each) for each in (halving(4), halving(16), in_turn(3), in_turn(4), in_turn(8))),
    Passes(in_turn(2), inverse=True),
)


class Rows(Fault):
    name = "rows"
    commonness = 1.5

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        yield from map(Hypothesis, (FieldSwap(), Interlace(0), Interlace(1), *PASSES))
        yield Hypothesis(AlternateRows(1, 0), ("mirror",))  # or the even rows ran backwards
        grey = levels(some_rows(suspects.images[0][None], MOST_SAMPLES))[0].sum(axis=0)
        for shift in _likely_shifts(grey):
            odd = _with_wrap_checked(grey, AlternateRows(1, shift))
            even = _with_wrap_checked(grey, AlternateRows(0, -shift))
            yield Hypothesis(odd)
            if even.wrapped:  # only the wrapped ends can show that the even rows moved
                yield Hypothesis(even)

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        parity, reach = int(rng.integers(2)), max(images.shape[2] // rng.choice([4, 16]), 3)
        shift = int(rng.integers(1, reach + 1) * rng.choice([-1, 1]))
        options: list[Transform] = [
            *(FieldSwap(), FieldSwap(), Interlace(0), Interlace(parity), Passes(halving(8))),
            *(PASSES[rng.integers(len(PASSES))], AlternateRows(parity, shift)),
            AlternateRows(parity, shift * int(rng.integers(2))),
        ]
        return Planted.by(options[rng.integers(len(options))], images)


FAULT = Rows()


def _likely_shifts(grey: Array) -> list[int]:
    """Find the shifts at which the odd rows best match the even rows above and below."""
    width = grey.shape[1]
    spectra = np.fft.rfft(np.diff(grey, axis=1, append=grey[:, -1:]), axis=1)
    pairs = spectra[1:] * spectra[:-1].conj()
    match = np.fft.irfft(pairs[::2].sum(axis=0) + pairs[1::2].sum(axis=0).conj(), width)
    best = int(match.argmax())
    # A fine weave, or a sensor's mosaic, matches as well the other way.
    if best == 0 or match[-best] > 0.7 * match[best]:
        return []
    return [(best + width // 2) % width - width // 2]


def _with_wrap_checked(grey: Array, fault: AlternateRows) -> AlternateRows:
    """Test whether what came in at one end of a row is what went out at the other."""
    lossy = AlternateRows(fault.parity, fault.shift, wrapped=False)
    image = grey[None, :, :, None]
    repaired, ends = fault.undo(image)[0, ..., 0], lossy.lost(image)[0, ..., 0].any(axis=0)
    zigzag = np.abs(np.diff(repaired, axis=0))[:, ends].mean()
    straight = np.abs(repaired[2:] - repaired[:-2])[:, ends].mean()
    return lossy if zigzag > 1.3 * straight + 0.5 else fault
