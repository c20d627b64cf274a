"""The one judge: does a repair shorten the code of an image, for the right reason?

A shorter code is not enough, since a regular picture can often be rearranged into a smoother one.
The image as given must also show the scar that the fault would leave, and the repair must heal it.
"""

import threading
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.coding import coding_cost, variation
from ungarble.diagnosis.proof import OBVIOUS, SEAM, Proof, edges_agree, rows_rejoined
from ungarble.diagnosis.regularity import is_drawing, is_ramp, is_woven, repetition
from ungarble.diagnosis.seams import Edges, compare_edges
from ungarble.diagnosis.signs import Sign, measure_signs
from ungarble.diagnosis.views import brightness, without_repeats
from ungarble.diagnosis.wraps import shows_value_fault
from ungarble.transforms import (
    Chain,
    Doubled,
    Layout,
    Mismatch,
    Overflow,
    Permutation,
    Stride,
    Tiles,
    Transform,
    Width,
    steps_of,
)

JOINS = 16.0  # bits that a known repair must save an image, for the image to join its group
FOUNDS = 48.0  # bits that a new repair must save on one image, beyond twice its statement
TABLE_RATE = 0.15  # bits a sample that a table of positions must save, being fitted to its images
TABLE_PIXELS = 48 * 48  # a smaller image cannot vouch for a table alone
RELABELLING = 0.02  # the share of its bits that a change of values must save an image
PICTURE = 0.7  # the most that a repaired image may show of the sign of noise
TEXTURE = 0.5  # the sign of disorder above which it is hardly more than a fine texture
HEALED = 0.05  # by which a repair lowers the contrast of a seam, if there was one
SLIGHT = 0.06  # the share of its bits that stripes save under a move that does not fit them
COPIES = 0.25  # the most that the parts of one photograph resemble each other


def _has(transform: Transform, *kinds: type) -> bool:
    return any(isinstance(step, kinds) for step in steps_of(transform))


def merit(transform: Transform, gain: Array | float) -> Array:
    """What a gain counts for between rivals. A table or a lossy repair must win clearly."""
    table = _has(transform, Permutation, Tiles)
    return np.asarray(gain) * (0.75 if table else 0.95 if transform.loss else 1)


@dataclass(frozen=True)
class _Trial:
    """A repair, tried on the images of a batch for which it is still in question."""

    live: Array
    repaired: Array
    before: Array
    after: Array

    def keeping(self, mask: Array) -> "_Trial":
        return _Trial(self.live[mask], self.repaired[mask], self.before[mask], self.after[mask])


class _Baseline:
    """The costs of images as they were given, each worked out once at the most."""

    def __init__(self, images: Array) -> None:
        self.images, self._bits = images, np.full(len(images), np.nan)
        self._lock = threading.Lock()

    @cached_property
    def variation(self) -> Array:
        return variation(self.images)

    def bits(self, rows: Array) -> Array:
        with self._lock:
            uncoded = rows[np.isnan(self._bits[rows])]
            self._bits[uncoded] = coding_cost(self.images[uncoded])
        return self._bits[rows]


class Judge:
    """Hears repairs for one batch of images."""

    def __init__(self, images: Array, lossy: bool = False) -> None:
        self.images, self.lossy = images, lossy
        self._whole = _Baseline(images)
        self._gains: dict[tuple[Transform, Proof], Array] = {}
        self._after: dict[tuple[Transform, bytes], Array] = {}  # the same for every proof
        self._edges: dict[tuple[int, bool], tuple[Edges, Edges]] = {}  # by the repair's checksum

    @cached_property
    def _bright(self) -> _Baseline:
        return _Baseline(brightness(self.images))

    @cached_property
    def _grey(self) -> Array:
        return self._bright.images.repeat(3, axis=3)

    def gains(self, transform: Transform, proof: Proof = Proof.JOIN) -> Array:
        """The bits that undoing `transform` saves on each image; zero where it is refused."""
        if (transform, proof) not in self._gains:
            self._gains[transform, proof] = self._hear(transform, proof)
        return self._gains[transform, proof]

    def _hear(self, transform: Transform, proof: Proof) -> Array:
        saved = np.zeros(len(self.images))
        move = Chain(tuple(step for step in steps_of(transform) if step.moves))
        try:
            lost = move.lost(self.images[:1])[0] if move.loss else None
            trial = self._try(transform, move, lost, proof)
        except Mismatch:
            return saved
        trial = trial.keeping(trial.before - trial.after > self._margin(transform, proof))
        if proof is not Proof.LEAD and len(trial.live):
            picture = measure_signs(trial.repaired)[:, Sign.NOISE] < PICTURE
            if proof.joins and move.steps:  # the grainiest of photographs may still join
                picture |= trial.after < (1 - OBVIOUS) * trial.before
            trial = trial.keeping(picture)
            if not move.steps:
                trial = trial.keeping(trial.after < (1 - RELABELLING) * trial.before)
                if not proof.joins:
                    trial = trial.keeping(np.array([*map(repetition, trial.repaired)]) < COPIES)
            elif len(trial.live) and not _has(move, Permutation):
                trial = self._check_edges(trial, move, lost, proof)
        saved[trial.live] = trial.before - trial.after
        return saved

    def _margin(self, transform: Transform, proof: Proof) -> float:
        image = self.images[0]
        if proof is Proof.FOUND and _has(transform, Tiles) and image[..., 0].size < TABLE_PIXELS:
            return np.inf
        margin = JOINS if proof.joins else FOUNDS + 2 * transform.bits
        return max(margin, TABLE_RATE * image.size * _has(transform, Permutation))

    def _try(self, transform: Transform, move: Chain, lost: Array | None, proof: Proof) -> _Trial:
        # The other lossy moves keep every sample, even those that do not belong to the picture.
        made_up = lost if _has(move, Stride) else None
        thin = self._thinning(transform, move)
        if thin:  # which spares the colours of most images, as they fail on their brightness
            given, seen = self._bright, thin(_undo(move, self._grey, made_up))
            live = np.arange(len(self.images))
        else:
            given, (live, seen) = self._whole, self._undone(transform, move, made_up, proof)
            if not len(live):
                return _Trial(live, seen, np.zeros(0), np.zeros(0))
        # Most repairs are plainly wrong, which a cheap measure shows as well as the code.
        hopeful = variation(seen) < 1.1 * given.variation[live]
        # Samples that were dropped or made up are no saving: they cost what the others do.
        real = seen[0].size / given.images[0].size * (1 if made_up is None else 1 - made_up.mean())
        key, repaired = (transform, live.tobytes()), seen[hopeful]
        if key not in self._after:
            self._after[key] = coding_cost(repaired) / max(real, 1e-3)
        if thin and hopeful.any():
            repaired = _undo(move, self.images[hopeful], made_up)
        return _Trial(live[hopeful], repaired, given.bits(live[hopeful]), self._after[key])

    def _thinning(self, transform: Transform, move: Chain) -> Callable[[Array], Array] | None:
        """How to see the repair's brightness, if it is to be judged by that alone."""
        colour = self.images.shape[3] == 3 and self.images.dtype == np.uint8
        if self.lossy and colour and len(move.steps) == len(steps_of(transform)):
            return without_repeats(move, self.images.shape[1:])
        return None

    def _undone(
        self, transform: Transform, move: Chain, made_up: Array | None, proof: Proof
    ) -> tuple[Array, Array]:
        """The images that show the marks of any faults of value, and their repairs."""
        live, repaired = np.arange(len(self.images)), _undo(move, self.images, made_up)
        for step in reversed(steps_of(transform)):
            if not step.moves:
                marked = shows_value_fault(step, repaired, proof.joins and not step.loss)
                live, repaired = live[marked], repaired[marked]
                if not len(live):
                    break
                if isinstance(step, Overflow | Doubled):  # clipping makes anything cheaper
                    repaired = step.unwrapped(repaired)
                else:
                    repaired = step.undo(repaired)
        return live, repaired

    def _check_edges(self, trial: _Trial, move: Chain, lost: Array | None, proof: Proof) -> _Trial:
        key = zlib.crc32(np.ascontiguousarray(trial.repaired).data), lost is None
        if key not in self._edges:
            self._edges[key] = compare_edges(move, self.images[0], trial.repaired, lost)
        cut, joined = self._edges[key]
        planes = 1 if self.lossy else min(self.images.shape[3], 2)  # a third adds little
        agree = edges_agree(cut, joined, trial.before, trial.after, planes, proof)
        if _has(move, Stride, Width):
            agree &= rows_rejoined(cut, joined, proof)
        trial = trial.keeping(agree)
        wide = joined.count.max() > self.images[0, ..., 0].size / 10
        scars, seams = cut.contrast[agree].max(axis=1), joined.contrast[agree].max(axis=1)
        modest = trial.after > (1 - OBVIOUS) * trial.before
        unproven = modest & (scars < seams + HEALED)
        if proof.joins:
            return trial.keeping(~_by_chance(trial, unproven, seams, wide, proof))
        # Drawings have regularities that the code misses, so a wide move must gain clearly,
        # and be a mistake that people make. Of the countless others, one fits many a texture.
        strange = any(isinstance(step, Layout) and not step.familiar for step in move.steps)
        regular = [
            repetition(image) > COPIES
            or is_woven(image)
            or ((weak or strange) and is_drawing(image))
            or (wide and is_ramp(self.images[row]))
            for image, row, weak in zip(trial.repaired, trial.live, wide & modest, strict=True)
        ]
        return trial.keeping(~np.array(regular, bool) & ~(unproven & strange))


def _by_chance(trial: _Trial, unproven: Array, seams: Array, wide: bool, proof: Proof) -> Array:
    """Mark the `unproven` images that gain as one clean image in ten thousand does: by catching
    the beat of a fine texture, or by joining the sides of a symmetric picture with a new seam."""
    chance = unproven & (seams > (SEAM / 2 if proof is Proof.STRAY else SEAM))
    for row in np.flatnonzero(unproven & ~chance):
        image, slight = trial.repaired[row], trial.after[row] > (1 - SLIGHT) * trial.before[row]
        if measure_signs(image[None])[0, Sign.DISORDER] > TEXTURE:
            chance[row] = True
        elif wide and proof is Proof.STRAY:
            chance[row] = slight or is_woven(image)
        elif wide:
            chance[row] = slight and repetition(image) > COPIES
    return chance


def _undo(move: Chain, images: Array, made_up: Array | None) -> Array:
    """Gaps are filled from above, so that they look like no seam."""
    repaired = move.undo(images)
    if made_up is not None:
        for row in np.flatnonzero(made_up[1:].any(axis=(1, 2))) + 1:
            np.copyto(repaired[:, row], repaired[:, row - 1], where=made_up[row])
    return repaired
