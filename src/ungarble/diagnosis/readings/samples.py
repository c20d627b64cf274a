"""Prepare an array's samples, so that a fault in their values does not hide its arrangement."""

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Form
from ungarble.datasets.stacks import examinable
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE
from ungarble.diagnosis.evidence.levels import filled

MOST_SAMPLES = 40_000_000  # of an array that is weighed whole
LONGEST = 8  # times as long as wide, for an image whose shape is guessed
PROBED = 65_536  # samples from which the byte order is judged
SMOOTHER = 0.8  # of the stored byte order's roughness, under which the other order is used
COMPONENTS = (2, 3, 4, 8)  # channels of a pixel, or bytes of a sample, that a row may interleave
INTERLEAVED = 0.9  # the step to the next pixel over that to the next value; scrambles give 1
FEWEST_PIXELS = 8  # in a row that is split into components


def is_large_enough(form: Form) -> bool:
    """Test whether a scan can examine images of this form."""
    return min(form.shape[:2]) >= SMALLEST_SIDE


def prepare_samples(samples: Array) -> Array:
    """Return finite samples of a native type, in the byte order that makes their rows smoother."""
    samples = restore_byte_order(examinable(samples))
    return filled(samples.reshape(-1, *samples.shape[-2:], 1)).reshape(samples.shape)


def restore_byte_order(samples: Array) -> Array:
    """Swap the bytes of each sample if that makes the rows far smoother."""
    if samples.itemsize == 1:
        return samples
    rows = samples.reshape(-1, samples.shape[-1])
    rows = rows[:: rows.size // PROBED + 1, :PROBED]
    swapped = _measure_rank_roughness(rows.byteswap()) < SMOOTHER * _measure_rank_roughness(rows)
    return samples.byteswap() if swapped else samples


def list_interleavings(rows: Array) -> list[Array]:
    """Return (rows, pixels, components) as stored, and split too if the rows seem interleaved.

    Channels, or the bytes of wider samples, are closer to the next pixel's than to each other.
    """
    counts = [1, *(count for count in COMPONENTS if count * FEWEST_PIXELS <= rows.shape[1])]
    some = rows[:: rows.size // PROBED + 1]
    steps = [measure_step(some, count) for count in counts]
    splits = [rows[..., None]]
    if min(steps) < INTERLEAVED * steps[0]:
        count = counts[int(np.argmin(steps))]
        splits.append(rows[:, : rows.shape[1] // count * count].reshape(len(rows), -1, count))
    return splits


def measure_step(rows: Array, lag: int) -> float:
    """Return the mean root of the difference between samples so far apart along the last axis."""
    with np.errstate(all="ignore"):
        steps = np.subtract(rows, np.roll(rows, lag, -1), dtype=np.float64)
        return float(np.sqrt(np.abs(steps, out=steps), out=steps).mean())


def measure_roughness(rows: Array) -> float:
    """Return the step between neighbours in a row over that between distant samples.

    Pictures give about 0.5, and scrambled or constant rows 1.
    """
    near, far = (measure_step(rows, lag) for lag in (1, min(37, rows.shape[1] // 2)))
    return float(near / far) if 0 < far < np.inf else 1.0


def _measure_rank_roughness(rows: Array) -> float:
    """Measure roughness on ranks, since floats in the wrong byte order have any magnitude."""
    return measure_roughness(np.unique(rows, return_inverse=True)[1].reshape(rows.shape))
