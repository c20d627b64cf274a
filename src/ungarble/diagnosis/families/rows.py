"""Fields, interlacing and shifted alternate rows."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft

from ungarble._core import Array
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.levels import levels
from ungarble.transforms import AlternateRows, FieldSwap, Interlace


def propose(image: Array, peers: Sequence[Array]) -> Iterator[Cause]:
    yield from map(Cause, (FieldSwap(), Interlace(0), Interlace(1)))
    yield Cause(AlternateRows(1, 0), open=("mirror",))  # or it was the even rows that ran backwards
    grey = levels(image[None])[0].sum(axis=0)
    for shift in _likely_shifts(grey):
        odd, even = (
            _with_wrap_checked(grey, AlternateRows(*way)) for way in ((1, shift), (0, -shift))
        )
        yield Cause(odd)
        if even.wrapped:  # without the wrapped ends to show which rows moved, it was the odd ones
            yield Cause(even)


def _likely_shifts(grey: Array) -> list[int]:
    """The shifts of the odd rows at which they best match the even rows above and below."""
    width = grey.shape[1]
    spectra = fft.rfft(np.diff(grey, axis=1, append=grey[:, -1:]), axis=1)
    pairs = spectra[1:] * spectra[:-1].conj()
    match = fft.irfft(pairs[::2].sum(axis=0) + pairs[1::2].sum(axis=0).conj(), width)
    best = int(match.argmax())
    # A fine weave, or a sensor's mosaic, matches as well the other way.
    if best == 0 or match[-best] > 0.7 * match[best]:
        return []
    return [(best + width // 2) % width - width // 2]


def _with_wrap_checked(grey: Array, fault: AlternateRows) -> AlternateRows:
    """Whether what came in at one end of a row is what went out at the other."""
    lossy = AlternateRows(fault.parity, fault.shift, wrapped=False)
    image = grey[None, :, :, None]
    repaired, ends = fault.undo(image)[0, ..., 0], lossy.lost(image)[0, ..., 0].any(axis=0)
    zigzag = np.abs(np.diff(repaired, axis=0))[:, ends].mean()
    straight = np.abs(repaired[2:] - repaired[:-2])[:, ends].mean()
    return lossy if zigzag > 1.3 * straight + 0.5 else fault
