"""Families of faults that have a formula. Each only proposes; the judge decides."""

from collections.abc import Callable, Iterable, Sequence

from ungarble._core import Array
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.families import layouts, rolls, rows, strides, tiles, values
from ungarble.diagnosis.signs import Sign

Family = Callable[[Array, Sequence[Array]], Iterable[Cause]]
"""Proposes causes for one image of (height, width, channels). Other suspects may help."""

FAMILIES: dict[Family, tuple[Sign, ...]] = {
    values.propose: (Sign.NOISE, Sign.JUMPS),
    rows.propose: (Sign.DISORDER, Sign.DETOUR, Sign.SEAMS),
    rolls.propose: (Sign.CLOSURE, Sign.CHANNELS),
    strides.propose: (Sign.NOISE, Sign.DISORDER, Sign.DETOUR, Sign.CHANNELS),
    layouts.propose: (Sign.NOISE, Sign.DISORDER, Sign.DETOUR, Sign.SEAMS, Sign.CHANNELS),
    tiles.propose: (Sign.DISORDER, Sign.SEAMS),
}
"""Each family, with the signs that its faults tend to raise."""
