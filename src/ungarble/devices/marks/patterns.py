"""Solve for a fixed pattern that was added and clipped before a linear operator.

Each stored output confines a value to an interval one step wide, or to one side if it was clipped.
Coordinate descent first finds the least-squares pattern, then one that keeps all outputs in their
intervals, and then, where that works as well, one of whole numbers.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble._scipy import ndimage, sparse, sparse_linalg
from ungarble.transforms.resampling.linear import bounds, unpack_columns
from ungarble.transforms.resampling.operators import Size

_kernels = load_kernels("ungarble.devices.marks._mark_kernels")

MOST_SOLVED = 1 << 14  # offsets for which the normal equations are factorised
PRIOR = 2e-4  # the weight of a belief that an offset is within about 20 steps of its guess
RESTARTS, DRAWS = 12, 16
MOST_STUCK = 0.2  # the share of the pixels beyond which the model is wrong, and not its minimum
STUCK = 0.3  # squared steps, where rounding leaves 0.08
LOOSE = 1.0  # steps: the standard error beyond which an offset is not known


@dataclass
class Plane:
    """One channel of the pairs, and its pattern so far. Arrays are (pixels, pairs)."""

    matrix: sparse.csc_array
    before: Array
    after: Array  # (pairs, height, width, 1), as stored
    limits: tuple[float, float]
    offsets: Array

    @property
    def step(self) -> float:
        """The size of the noise that storing an output adds."""
        return 1e-4 * float(np.ptp(self.after)) if self.after.dtype.kind == "f" else 1.0

    def descend(
        self, free: Array, sweeps: int, truncated: bool, slack: float, whole: bool = False
    ) -> None:
        inputs = (self.before + self.offsets[:, None]).clip(*self.limits)
        arrays = (
            self.offsets,
            self.before,
            self.matrix @ inputs,
            *bounds(self.after, truncated, slack),
        )
        offsets, *others = (np.ascontiguousarray(each, np.float32) for each in arrays)
        pixels = np.flatnonzero(free).astype(np.int64)
        settings = (sweeps, *self.limits, 0.002 * self.step, whole)
        _kernels.descend_offsets(offsets, *others, *unpack_columns(self.matrix), pixels, *settings)
        self.offsets[:] = offsets

    @property
    def evidence(self) -> Array:
        """For each pixel, the weight with which unclipped samples show its offset."""
        return self._visible(0.5 * self.step).sum(axis=1) * self.matrix.power(2).sum(axis=0)

    def unknown(self, truncated: bool) -> Array:
        """Mark the offsets that could be a step higher or lower without any output changing."""
        inputs = (self.before + self.offsets[:, None]).clip(*self.limits)
        outputs = self.matrix @ inputs
        lower, upper = bounds(self.after, truncated, 1)
        entries, free = self.matrix.tocoo(), np.zeros(len(self.offsets), bool)
        for step in (self.step, -self.step):
            change = (self.before + self.offsets[:, None] + step).clip(*self.limits) - inputs
            seen = np.zeros(len(free), bool)
            for pair in range(inputs.shape[1]):
                rest = np.flatnonzero(~seen[entries.col])
                row, column = entries.row[rest], entries.col[rest]
                now, least, most = outputs[row, pair], lower[row, pair], upper[row, pair]
                moved = now + entries.data[rest] * change[column, pair]
                # An output that is out of bounds as it is says nothing of a step that leaves it so.
                worse = np.abs(moved - moved.clip(least, most)) - np.abs(
                    now - now.clip(least, most)
                )
                seen[column[worse > 1e-3]] = True
            free |= ~seen
        return free

    def _visible(self, margin: Array | float) -> Array:
        """Mark the (pixels, pairs) samples that lie so far inside the range."""
        inputs = self.before + self.offsets[:, None]
        return (inputs > self.limits[0] + margin) & (inputs < self.limits[1] - margin)

    def _blame(self, truncated: bool) -> Array:
        """For each pixel, the mean squared error of the outputs that it goes into, in steps."""
        outputs = self.matrix @ (self.before + self.offsets[:, None]).clip(*self.limits)
        errors = (outputs.clip(*bounds(self.after, truncated, 0)) - outputs) / self.step
        return abs(self.matrix).T @ np.mean(errors**2, axis=1)

    def _stuck(self, zone: Array, size: Size, truncated: bool) -> Array:
        """Number the patches that fit far worse than rounding explains, if the rest fits well."""
        blame = self._blame(truncated).reshape(size)
        poor = (blame > STUCK) & (np.median(blame) < STUCK / 2)
        return ndimage.label(ndimage.maximum_filter(poor, 3) & zone.reshape(size))[0].ravel()

    def restart(self, zone: Array, size: Size, truncated: bool) -> None:
        """Descend again from random offsets in each patch that is stuck, and keep what does better.

        Clipping makes false minima, in which neighbours are wrong by turns too high and too low.
        """
        rng, reach = np.random.default_rng(0), np.quantile(np.abs(self.offsets), 0.99)
        for _ in range(RESTARTS):
            patches = self._stuck(zone, size, truncated)
            if not 0 < np.count_nonzero(patches) < MOST_STUCK * len(zone):
                return
            earlier, blame = self.offsets.copy(), np.bincount(patches, self._blame(truncated))
            self.offsets[patches > 0] = rng.uniform(-reach, reach, np.count_nonzero(patches))
            self.descend(patches > 0, 150, truncated, 0)
            worse = np.bincount(patches, self._blame(truncated)) >= blame
            self.offsets[worse[patches]] = earlier[worse[patches]]
            self.descend(zone, 3, truncated, 0)

    def loose(self, zone: Array, size: Size, truncated: bool) -> Array:
        """Mark the offsets that neighbours could make up for, or that may always be clipped.

        Rounding errors are drawn, and followed through the normal equations. Pairs that hold the
        same value at a pixel are rounded alike, and so count as one.
        """
        loose, pixels = np.zeros(len(zone), bool), np.flatnonzero(zone)
        if not 0 < len(pixels) <= MOST_SOLVED or self.matrix.nnz <= self.matrix.shape[0]:
            return loose
        values = np.sort(np.where(self._visible(0), self.before, -np.inf)[pixels], axis=1)
        fresh = np.isfinite(values) & (
            values > np.pad(values, ((0, 0), (1, 0)), constant_values=-np.inf)[:, :-1]
        )
        shown = (np.arange(values.shape[1]) < fresh.sum(axis=1, keepdims=True)).astype(np.float32)
        unclipped = ((self.after > self.limits[0]) & (self.after < self.limits[1])).mean(axis=0)
        own = sparse.csc_array(
            sparse.diags_array(np.sqrt(unclipped.ravel())) @ self.matrix[:, pixels]
        )
        noise = np.random.default_rng(0).uniform(
            -0.5, 0.5, (DRAWS, self.matrix.shape[0], shown.shape[1])
        )
        pulls = [((own.T @ each) * shown).sum(axis=1) for each in noise]
        normal = (own.T @ own).tocoo()
        normal.data *= np.einsum("ij,ij->i", shown[normal.row], shown[normal.col])
        factors = sparse_linalg.splu((normal + PRIOR * sparse.eye_array(len(pixels))).tocsc())
        spread = np.zeros(len(zone))
        spread[pixels] = np.sqrt(np.mean(factors.solve(np.transpose(pulls)) ** 2, axis=1))
        shows = self._visible(4 * self.step * spread[:, None]).any(axis=1)
        covered = self.matrix.sum(axis=0) > 0.5 * np.median(self.matrix.sum(axis=0)[pixels])
        covered = ndimage.minimum_filter(covered.reshape(size), 3).ravel()
        return zone & (
            (spread > LOOSE) | ~shows | ~covered | (self._stuck(zone, size, truncated) > 0)
        )

    def zone(self, size: Size, tight: bool) -> Array:
        """A mask of the box that holds the offsets which stand clear of zero. A `tight` one
        leaves out the strays that a shortage of evidence may have caused."""
        clear = np.abs(self.offsets) > self.step * (
            0.6 + 1.2 / np.sqrt(self.evidence + 1e-9).clip(max=2)
        )
        mask, clear = np.zeros(size, bool), clear.reshape(size)
        for axis in (0, 1) if tight else ():
            counts = clear.sum(axis=axis, keepdims=True)
            clear &= counts > counts.max() / 4
        for box in ndimage.find_objects(clear.astype(np.uint8)):
            mask[box] = True
        return mask.ravel()

    def settle(self, zone: Array, truncated: bool, whole: bool) -> None:
        self.offsets[~zone] = 0
        self.descend(zone, 30, truncated, 0)
        self.descend(zone, 40, truncated, 0.9)
        if whole:
            free = zone.copy()
            # The nearest are fixed first, which narrows down the rest.
            for nearness in (0.06, 0.12, 0.2, 0.28, 0.36, 0.43, 0.51):
                free &= np.abs(self.offsets - np.rint(self.offsets)) >= nearness
                self.offsets[~free] = np.rint(self.offsets[~free])
                self.descend(free, 15, truncated, 0.98)
            self.descend(zone, 8, truncated, 1, whole=True)
