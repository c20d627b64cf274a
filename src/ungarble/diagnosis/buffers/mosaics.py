"""Whether grey samples are a Bayer mosaic, and where its greens lie."""

import numpy as np

from ungarble._core import Array
from ungarble.transforms.pixel_formats import PixelFormat

CHEQUERED = 2.0  # a mosaic's energy at the finest pattern, over that beside it; grey has about 1
UNEVEN = 0.2  # by which its colours may differ in `noisiness`. Low bytes are far noisier than high


def mosaic_misfit(form: PixelFormat, plane: Array) -> float:
    """A mosaic is chequered, each colour is a picture, and its greens are on one diagonal."""
    chequered = chequering(plane) > CHEQUERED
    if not form.mosaic:
        return 1.0 * chequered
    height, width = plane.shape[1] // 2 * 2, plane.shape[2] // 2 * 2
    a, b, c, d = (plane[:, y:height:2, x:width:2] for y in (0, 1) for x in (0, 1))
    noise = float(np.clip(5 * (np.ptp([*map(noisiness, (a, b, c, d))]) - UNEVEN), 0, 2))
    if not chequered:
        return 1 + noise
    falling, rising = (np.abs(_blocks(each)).mean() for each in (a - d, b - c))
    unlike_greens = np.clip(4 * min(falling, rising) / (np.abs(plane).mean() + 1e-20) - 0.6, 0, 1)
    return float(noise + unlike_greens + 0.5 * ((falling < rising) != form.mosaic.startswith("g")))


def noisiness(plane: Array) -> float:
    """The step between neighbours over that between strangers. Photographs have 0.1 to 0.6."""
    far = np.abs(plane - np.roll(plane, plane.shape[-1] // 3, axis=-1)).mean()
    return float(np.abs(np.diff(plane)).mean() / far) if far else 0.0


def _blocks(plane: Array, side: int = 4) -> Array:
    """The means of squares."""
    count, height, width = len(plane), plane.shape[1] // side, plane.shape[2] // side
    cut = plane[:, : height * side, : width * side]
    return cut.reshape(count, height, side, width, side).mean(axis=(2, 4)) if cut.size else plane


def chequering(plane: Array) -> float:
    """How far the finest patterns hold over a square, against the same with half of it reversed."""
    if min(plane.shape[1:]) < 10:
        return 0.0
    y, x = np.indices(np.array(plane.shape[1:]) - 2)
    along, down = np.diff(plane, 2, axis=2), np.diff(plane, 2, axis=1)
    patterns = [
        np.diff(along, 2, axis=1) * (-1) ** (x + y),
        along[:, 1:-1] * (-1) ** x,
        down[:, :, 1:-1] * (-1) ** y,
    ]
    turns = [(-1) ** (x // 4 + y // 4), (-1) ** (x // 4), (-1) ** (y // 4)]
    ratios = [
        np.sqrt(np.abs(_blocks(each, 8))).mean() ** 2
        / (np.sqrt(np.abs(_blocks(each * turn, 8))).mean() ** 2 + 1e-20)
        for each, turn in zip(patterns, turns, strict=True)
    ]
    return float(max(ratios[0], min(ratios[1:])))
