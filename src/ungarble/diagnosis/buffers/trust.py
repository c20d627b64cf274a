"""Weigh the evidence that the best reading of a buffer is the right one."""

from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers.verdicts import Explanation, coherence_of, estimate_garbling_of
from ungarble.transforms.pixel_formats import COMPRESSED, FORMATS


class Signs(NamedTuple):
    """What speaks for or against a reading. Each lies between about 0 and 1."""

    constant: float = 1
    garbled: float = 0  # the map's log-odds for the first frame, in tens
    incoherent: float = 0  # the step between its rows, over that between strangers
    lead: float = 0  # over the best reading with another size
    margin: float = 0  # over the best reading with other samples
    misfit: float = 0  # of the samples to the format
    thin: float = 0  # the log of the factor by which it is longer than 2 to 1
    small: float = 0  # likewise, by which its shorter side is under 64 pixels
    spare: float = 0  # it leaves bytes unexplained, besides a header and zeros
    compressed: float = 0
    tiled: float = 0
    unnamed: float = 0  # its tiling has no name
    indexed: float = 0
    headed: float = 0  # it has a header
    framed: float = 0  # it has several frames
    flat: float = 0  # the share of its bytes that repeat the pixel before, as those of graphics do
    repeats: float = 0  # how much more often a byte equals the one above than a stranger
    usual: float = 0  # both of its sides are multiples of eight
    yuv: float = 0  # its chroma was found to follow its luma, which few wrong readings share


WEIGHTS = Signs(
    constant=-2.89,
    garbled=-2.95,
    incoherent=2.13,
    lead=1.7,
    margin=1.89,
    misfit=-1.65,
    thin=-5.67,
    small=-3.85,
    spare=-1.94,
    compressed=0.72,
    tiled=-0.75,
    unnamed=-0.13,
    indexed=-0.18,
    headed=-0.43,
    framed=-0.41,
    flat=-1.03,
    repeats=0.9,
    usual=0.75,
    yuv=1.01,
)
"""In log-odds. `python -m training buffers` fits them."""


def estimate_trust(data: Array, found: Explanation) -> float:
    """Return the log-odds that a reading is right."""
    return float(np.dot(measure_signs(data, found), WEIGHTS))


def measure_signs(data: Array, found: Explanation) -> Signs:
    """Look at the first frame of a reading, and at how it was chosen."""
    raw = found.raw
    short, long = sorted(raw.shape[:2])
    some, size = data[raw.header : raw.end][: 1 << 20], raw.planes[0].packing.block
    return Signs(
        garbled=estimate_garbling_of(data, raw) / 10,
        incoherent=coherence_of(data, raw),
        lead=float(np.sqrt(np.clip(found.lead, 0, 0.2) / 0.2)),
        margin=float(np.sqrt(np.clip(found.margin, 0, 0.1) / 0.1)),
        misfit=float(np.clip(found.misfit, 0, 2)) / 2,
        thin=max(np.log(long / short / 2), 0),
        small=max(np.log(64 / short), 0),
        spare=float(
            data[raw.header + raw.frames * raw.frame_bytes :][: 1 << 20].any()
            and not (raw.mipmaps or raw.palette)
        ),
        compressed=float(raw.pixel_format in COMPRESSED),
        tiled=float(bool(raw.tiling)),
        unnamed=float(bool(raw.tiling) and raw.tiling_name == raw.tiling),
        indexed=float(bool(raw.palette)),
        headed=float(bool(raw.header)),
        framed=float(raw.frames > 1),
        flat=float(np.mean(some[size:] == some[:-size])),
        repeats=_measure_repeats(some, raw.planes[0].stride, size) * (not raw.tiling),
        usual=float(short % 8 == 0 and long % 8 == 0),
        yuv=float(raw.pixel_format in FORMATS and FORMATS[raw.pixel_format].model == "yuv"),
    )


def _measure_repeats(some: Array, stride: int, size: int) -> float:
    """Compare the edges of neighbouring rows, which needs no order among the values of indices."""
    if len(some) < 3 * stride:
        return 0.0
    is_edge = some[size:] != some[:-size]
    near, far = (
        np.sum((some[size + lag :] == some[size:-lag]) & is_edge[lag:]) + 10
        for lag in (stride, stride + stride // 3 // size * size)
    )
    return float(np.clip(np.log(near / far), -1, 3)) / 3
