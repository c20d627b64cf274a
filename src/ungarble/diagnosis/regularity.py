"""Images that are too regular for the judge to take their code at its word."""

import numpy as np
from scipy import fft

from ungarble._core import Array
from ungarble.diagnosis.levels import levels


def is_drawing(image: Array) -> bool:
    """Whether two narrow bands of brightness, paper and ink, hold most of an image."""
    grey = image[:: len(image) // 256 + 1].mean(axis=2)
    counts = np.convolve(np.histogram(grey, 48)[0], np.ones(3), "same")
    paper = counts.argmax()
    ink = np.where(abs(np.arange(len(counts)) - paper) > 2, counts, 0).argmax()
    return bool(counts[paper] + counts[ink] > 0.7 * grey.size)


def is_ramp(image: Array) -> bool:
    """Whether an image is a plain gradient, which is smooth however its axes are dealt out."""
    step = max(image.shape[:2]) // 200 + 1
    small = image[::step, ::step].astype(np.float64)
    y, x = np.indices(small.shape[:2]).reshape(2, -1) / np.array(small.shape[:2])[:, None]
    terms = np.column_stack([y**i * x**j for i in range(4) for j in range(4 - i)])
    samples = small.reshape(len(terms), -1)
    left = samples - terms @ np.linalg.lstsq(terms, samples)[0]
    return bool(left.var(axis=0).sum() < 0.03 * samples.var(axis=0).sum())


def is_woven(image: Array) -> bool:
    """Whether a fine pattern, such as a dither or a sensor's mosaic, lies over an image.

    In a plain picture, pixels differ more the farther apart they are.
    """
    grey = image.mean(axis=2) if image.size < 1e6 else image[len(image) // 3 :][:300].mean(axis=2)
    planes = [plane for plane in (grey, grey.T) if len(plane) > 8]
    steps = np.array([[np.abs(p[lag:] - p[:-lag]).mean() for lag in (1, 2, 3, 4)] for p in planes])
    return bool(planes) and bool((steps[:, 1:] < 0.97 * steps[:, :-1]).any())


def repetition(image: Array) -> float:
    """How much an image repeats itself, side by side or stacked.

    Pulling apart the phases of stripes, or of a sensor's mosaic, gives smooth copies of one
    picture. The copies may differ in sign, but their edges lie in the same places.
    """
    grey, most = levels(image[None])[0].sum(axis=0), 0.0
    for plane in (grey, grey.T):
        rows, width = plane[:: len(plane) // 256 + 1], plane.shape[1]
        if width < 16:
            continue
        change = rows[:, 2:] - rows[:, :-2]
        size = np.sqrt(np.abs(change))
        detail, edges = (_echoes(each) for each in (np.sign(change) * size, size))
        most = max(most, detail[8 : width // 2 + 1].max(), *edges[[width // 2, width // 3]] * 0.7)
    return float(most)


def _echoes(rows: Array) -> Array:
    """The correlation of rows with themselves, at each shift."""
    width = rows.shape[1]
    spectra = fft.rfft(rows - rows.mean(axis=1, keepdims=True), 2 * width)
    echoes = fft.irfft((np.abs(spectra) ** 2).sum(axis=0))[:width] / np.arange(width, 0, -1)
    return echoes / (echoes[0] + 1e-9)
