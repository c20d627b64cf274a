"""Chroma that was sought in the wrong place: its edges are a ghost of those of the luma."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.transforms import Decoding, Raw

COLUMNS = 160  # of chroma that are looked at
FARTHEST = 3  # the ghost lies within this part of the height


class Edges:
    """Where a frame of 4:2:0 has edges, in the luma and in each plane of chroma."""

    def __init__(self, raw: Raw, data: Array, picture: Array) -> None:
        samples = {name: each[0, 0] for name, each in raw.unpack(data[None]).items()}
        height, width = (side // 2 for side in raw.shape[:2])
        luma = samples["Y"][: 2 * height, : 2 * width].reshape(height, 2, width, 2)
        chroma = [samples[name][:height, :width] for name in raw.form.holders if name != "Y"]
        chroma = chroma[:: -1 if "V" in raw.form.planes[1].fields[0] else 1]
        self._planar = len(raw.planes) > 2
        # Where a pixel clipped, the edges of the luma leak into the chroma.
        clipped = ((picture == 0) | (picture == 255))[: 2 * height, : 2 * width]
        sound = ~clipped.reshape(height, 2, width, 6).any(axis=(1, 3))
        self._luma = _strengths(luma.mean(axis=(1, 3)), sound | True)
        self._chroma = [_strengths(plane, sound) for plane in chroma]

    def likely(self, decoder: Decoding) -> Iterator[Decoding]:
        """The distances at which the edges agree best."""
        reach = len(self._luma) * 2 // FARTHEST // (1 + self._planar)
        step = 2 if self._planar else 1
        lates = [late for late in range(-reach // step * step, reach + 1, step) if late]
        lates.sort(key=lambda late: -self._agreement(late))
        yield from (replace(decoder, late=late) for late in lates[:3])

    def lead(self, decoding: Decoding) -> float:
        """By how much the edges agree better than they do now: a difference of correlations."""
        return self._agreement(decoding.late) - self._agreement(0)

    def _agreement(self, late: int) -> float:
        # A row of luma is one of interleaved chroma, or two of a plane. The planes' errors add up.
        shifts = (2 * late, 2 * late + late // 2) if self._planar else (late, late)
        total = 0.0
        for shift, chroma in zip(shifts, self._chroma, strict=True):
            rows = np.arange(max(-shift, 0), len(chroma) - max(shift, 0))
            own, luma = chroma[rows], self._luma[rows + shift]
            total += np.vdot(own, luma) / np.sqrt(np.vdot(own, own) * np.vdot(luma, luma) + 1e-9)
        return float(total / 2)


def _strengths(plane: Array, sound: Array) -> Array:
    """The size of each step along a row, less the row's usual one. 0 where it is not known."""
    some = np.s_[:, :: plane.shape[1] // COLUMNS + 1]
    steps = np.sqrt(np.abs(np.diff(plane.astype(np.float32))))[some]
    known = (sound[:, 1:] & sound[:, :-1])[some]
    usual = (steps * known).sum(axis=1, keepdims=True) / (known.sum(axis=1, keepdims=True) + 1e-9)
    return ((steps - usual) * known).astype(np.float32)
