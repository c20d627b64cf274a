"""Give a header to JPEG data that has lost its own: a sibling's, or one with standard tables.

The right Huffman tables and subsampling decode the data without errors. The width is the lag at
which the lower borders of the units best match the upper borders of later ones.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ungarble._core import Array, InputError
from ungarble._scipy import fft
from ungarble.datasets.codecs.jpeg.coefficients import (
    INVALID,
    RESTARTED,
    ZIGZAG,
    Coding,
    Units,
    make_standard_coding,
)
from ungarble.datasets.codecs.jpeg.segments import read_header
from ungarble.diagnosis.faults.files.canvas import Canvas
from ungarble.diagnosis.faults.files.patches import Splice
from ungarble.diagnosis.faults.files.seams import ACROSS, DOWN, Seams

SAMPLINGS = ((2, 2), (1, 2), (1, 1), (2, 1), (1, 4))  # of luma, down and across
CLEAR_BYTES = 3000  # without a false marker. Other data has one in every 256 or so
TRIED, MEASURED = 300, 30_000  # units, for choosing the tables and for finding the width
MOST_JUNK, FEW_UNITS = 40, 4  # at the start of the data, and those after them that may be junk too
MOST_INVALID = 0.04  # of the units
NARROWEST, FEWEST_ROWS = 4, 3  # units
CLEAR_LAG = 6.0  # standard deviations, by which the width must stand out
LEVELS = 235  # that the brightness of the blocks is taken to span, if the quantisers are unknown
MOST_LEVELS = 300  # that they may seem to span under the right quantisers, after an error
EXTREME = 2e-4  # the share of the pixels that are taken to be black, and white
_JUNK = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]|\xff{8,}|\0{8,}")
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")

Quantisers = tuple[tuple[int, ...], ...]


class Guess(NamedTuple):
    """A coding, and the byte from which the data follow it."""

    coding: Coding
    start: int
    has_tables: bool  # the quantisers are those that all siblings share
    has_size: bool


def guess_header(data: bytes, siblings: Sequence[bytes]) -> Guess | None:
    """Find a coding under which the data are a picture, or return None."""
    body = data[(start := _find_start(data)) :]
    own = list(dict.fromkeys(_read_codings(siblings)))
    interval = int(len(_RESTART.findall(body)) > 2)  # the decoder only needs to expect markers
    codings = [replace(each, interval=interval) for each in (*own, *_list_standard_codings())]
    fits = [_measure_fit(each, body) for each in codings]
    if max(fits) <= 0:
        return None
    fitting = [*(k for k in range(len(own)) if fits[k] > 0.7 * max(fits)), int(np.argmax(fits))]
    units = codings[fitting[0]].decode(body, 0, MEASURED)
    if not (width := _find_width(codings[fitting[0]], units)):
        return None
    best = min(fitting, key=lambda k: k >= len(own) or own[k].grid[1] != width)
    gaps = np.diff(np.flatnonzero(units.flags & RESTARTED))
    coding = replace(codings[best], interval=int(np.median(gaps)) if len(gaps) else 0)
    has_tables = best < len(own)
    if has_tables:
        alike = (own[k] for k in fitting if k < len(own) and own[k].sampling == coding.sampling)
        tables = {each.quantisers for each in alike}
        if not (has_tables := len(tables) == 1 and _measure_span(coding, units) < MOST_LEVELS):
            coding = replace(coding, quantisers=_choose_quantisers(coding, units, tables))
    count = len(units.flags) * 8 * len(body) / units.starts[-1]
    if best < len(own) and coding.grid[1] == width and count < 1.3 * coding.count:
        return Guess(coding, start, has_tables, True)
    if len(units.flags) == MEASURED:
        count = len(coding.decode(body, 0, int(2 * count)).flags)
    # The first units are decoded from junk, up to the last of them that is invalid.
    junk = 1 + int(np.flatnonzero(units.flags[:MOST_JUNK] & INVALID).max(initial=-1))
    gone = max(start + units.starts[junk] / 8 - len(coding.write_header()), 0)
    count, lost = count - junk, gone * count / len(body)
    rows = max(round((count + lost) / width), -(-(count - FEW_UNITS) // width))
    height, across = (coding.unit_size * (rows, width)).clip(max=0xFFFF).astype(int).tolist()
    coding = replace(coding, height=height, width=across)
    if best >= len(own):
        coding = replace(coding, quantisers=_choose_quantisers(coding, units))
    return Guess(coding, start, has_tables, False)


def correct_size(data: bytes, canvas: Canvas) -> Splice | None:
    """Find the flipped bit in the height or the width of a file whose scan has no error."""
    coding, units = canvas.coding, canvas.units
    if not canvas.ended or canvas.count == coding.count or (units.flags & INVALID).any():
        return None
    start, width = (
        read_header(data).frame.start + 5,
        _find_width(coding, Units(*(x[:MEASURED] for x in units))),
    )
    for bit in range(32):
        size = (coding.height << 16 | coding.width) ^ 1 << bit
        other = replace(coding, height=size >> 16, width=size & 0xFFFF)
        if (other.count, other.grid[1]) == (canvas.count, width):
            place = start + 3 - bit // 8
            return place, place + 1, f"{data[place] ^ 1 << bit % 8:02x}"
    return None


def estimate_offsets(coding: Coding, units: Array) -> Array:
    """Guess the DC offsets of a picture without a start.

    Most photographs reach both black and white, and have no hue where they come near either.
    """
    steps = np.array(coding.quantisers)
    spectra = np.zeros((len(units), (coding.components == 0).sum(), 8, 8), np.float32)
    spectra[..., *ZIGZAG.T] = units[:, coding.components == 0] * steps[0]
    pixels = fft.idctn(spectra, axes=(2, 3), norm="ortho")
    middle = np.quantile(pixels, [EXTREME, 1 - EXTREME]).mean()
    weights = ((128 - np.abs(pixels.mean(axis=(1, 2, 3)) - middle)).clip(0) + 5) ** -3.0
    hues = (units[:, coding.components == k, 0].mean(axis=1) for k in range(1, len(steps)))
    neutral = [np.quantile(x, 0.5, weights=weights, method="inverted_cdf") for x in hues]
    return -np.round([8 * middle / steps[0, 0], *neutral]).astype(int)


def _find_start(data: bytes) -> int:
    """Return the byte after which no false marker comes for a long way."""
    start = 0
    for junk in _JUNK.finditer(data):
        if junk.start() - start > min(CLEAR_BYTES, len(data) // 2):
            break
        start = junk.end()
        if junk[0] == b"\xff\xda" and data[start : start + 2] in (b"\0\x08", b"\0\x0c"):
            start += data[start + 1]
    return start


def _read_codings(files: Sequence[bytes]) -> Iterator[Coding]:
    for file in files:
        with suppress(InputError):
            yield Coding.read(read_header(file))


def _list_standard_codings() -> list[Coding]:
    colour = make_standard_coding()
    grey = Coding(8, 8, (1,), ((1, 1),), colour.quantisers[:1], colour.tables[:1])
    return [*(replace(colour, sampling=(each, (1, 1), (1, 1))) for each in SAMPLINGS), grey]


def _measure_fit(coding: Coding, body: bytes) -> float:
    """Return the mean log likelihood ratio that neighbouring blocks fit, or 0 if few are valid."""
    coefficients, _, flags = coding.decode(body, 8 * (len(body) // 3), TRIED)
    if len(flags) < 30 or (flags[10:-1] & INVALID > 0).mean() > MOST_INVALID:
        return 0.0
    seams = Seams(coding, coefficients[10:])
    borders = seams.measure(coefficients[10:])
    fits = seams.compare(borders[:-1], borders[1:], ACROSS) + seams.compare_within(borders[1:])
    return float(np.median(fits)) / len(coding.blocks)


def _find_width(coding: Coding, units: Units) -> int:
    """Return the number of units in a row, or 0 if no lag stands out."""
    seams, count = Seams(coding, units.coefficients), len(units.flags)
    if (longest := min(count // FEWEST_ROWS, 0xFFFF // int(coding.unit_size[1]))) <= 2 * NARROWEST:
        return 0
    borders, spectra = seams.measure(units.coefficients), []
    for side in seams.pair(borders, borders, DOWN):
        side[..., 0, 0] = np.diff(side[..., 0, 0], axis=0, prepend=0)  # which no offset changes
        signs = np.tanh(side[..., 0, :] / side[..., 1, :] / 2).reshape(count, -1)
        spectra.append(np.fft.rfft(signs - signs.mean(axis=0), 2 * count, axis=0))
    matches = np.fft.irfft((spectra[0].conj() * spectra[1]).sum(axis=1))[NARROWEST:longest]
    spread = 1.48 * np.median(np.abs(matches - np.median(matches)))
    return NARROWEST + int(matches.argmax()) if matches.max() > CLEAR_LAG * spread else 0


def _measure_span(coding: Coding, units: Units) -> float:
    """Return the levels that the brightness of the blocks spans, under a coding's quantisers."""
    span = np.ptp(np.quantile(units.coefficients[:, 0, 0], [0.002, 0.998]))
    return float(span * coding.quantisers[0][0] / 8)


def _choose_quantisers(
    coding: Coding, units: Units, known: Collection[Quantisers] = ()
) -> Quantisers:
    """Choose the quantisers at which the picture's brightness fills the usual range.

    Many cameras choose them for each picture. Those of siblings come first, if any can be right.
    """
    step = _measure_span(coding, units) / coding.quantisers[0][0]
    if possible := [each for each in known if each[0][0] * step <= 255]:
        return max(possible)
    tables = (make_standard_coding(quality).quantisers for quality in range(100, 30, -1))
    fitting = [each for each in tables if each[0][0] * step <= LEVELS or each[0][0] == 1]
    return fitting[-1][: len(coding.names)]
