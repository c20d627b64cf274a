"""Measure what a repair does to a batch of images: to their code, their seams and the detector."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence import measures
from ungarble.diagnosis.evidence.brightness import brightness, without_repeats
from ungarble.diagnosis.evidence.code_length import coding_cost, part_variations, variation
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE, Detection, detect
from ungarble.diagnosis.evidence.record import as_rows
from ungarble.diagnosis.evidence.seams import SHORTEST_SEAM, channel_agreement, compare_edges
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.thresholds import LEAST_GAIN
from ungarble.transforms import Chain, Mismatch, Transform, steps_of

HOPELESS = 1.1  # times the variation as given: so rough a repair is not worth coding
LARGE = 4_000_000  # samples, above which an image gets a shorter hearing
WITH_EVIDENCE = 2  # times the memory of coding an image, for gathering its evidence
THINNED = 500_000  # samples of such an image on which a slow repair is tried


@dataclass(frozen=True)
class Coded:
    """A repair's effect on the code of each image. Where nothing is saved, `gains` is zero."""

    gains: Array
    before: Array
    marks: Array
    lost: float = 0.0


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
            if len(uncoded := rows[np.isnan(self._bits[rows])]):
                self._bits[uncoded] = coding_cost(_taken(self.images, uncoded))
        return self._bits[rows]


class _Trial(NamedTuple):
    """Repairs, in the form whose code is measured."""

    given: _Baseline  # the images in that form
    rows: Array  # those that the repair applies to
    marks: Array
    seen: Array
    real: float  # the share of the given samples that they hold


class Judge:
    """Gathers evidence from (n, height, width, channels) images. It decides nothing.

    `lossy` says that they came from a lossy format.
    """

    def __init__(self, images: Array, lossy: bool = False) -> None:
        self.images, self.lossy = images, lossy
        self.is_large = math.prod(images.shape[1:]) > LARGE
        self._whole = _Baseline(images)
        self._coded: dict[Transform, Coded] = {}
        self._detections: dict[int, tuple[Array, ...]] = {}
        self._lock = threading.Lock()
        self._slow: dict[Transform, Array] = {}  # repairs of one image that infer their values

    def gains(self, hypothesis: Hypothesis) -> Array:
        """The bits that the repair saves on each image, or zero."""
        if self.thins(hypothesis.transform):  # what it saves lies along outlines
            return self._thinned.gains(hypothesis) * self._spacing
        if hypothesis.transform not in self._coded:
            try:
                coded = self._code(hypothesis)
            except Mismatch:
                coded = Coded(*np.zeros((3, len(self.images))))
            coded.gains[~(coded.gains > LEAST_GAIN)] = 0
            self._coded[hypothesis.transform] = coded
        return self._coded[hypothesis.transform].gains

    def roughness(self, hypothesis: Hypothesis) -> float:
        """The variation of the first image's repair, as a share of its own: a glance at the gain.

        It is 0 for a repair that moves nothing, whose gain a glance does not show.
        """
        if not hypothesis.transform.moves:
            return 0.0
        try:
            given, rows, _, seen, _ = self._trial(hypothesis)
        except Mismatch:
            return math.inf
        return float(variation(seen)[0] / (given.variation[0] + 1e-9)) if len(rows) else math.inf

    def evidence(self, hypothesis: Hypothesis, wanted: Array | bool = True) -> Array:
        """A row of `Evidence` for each image that is wanted and that the repair saves bits on."""
        if self.thins(transform := hypothesis.transform):
            return self._thinned.evidence(hypothesis, wanted)
        rows = np.flatnonzero(self.gains(hypothesis) * wanted)
        if not len(rows):
            return as_rows(0)
        coded, steps = self._coded[transform], steps_of(transform)
        fault, lost = hypothesis.faults[-1], coded.lost
        if fault.rereads:
            repaired = fault.preview(transform, self.images[rows])
            lost = float(transform.lost(self.images[:1])[..., 0].mean())
        else:
            repaired = self.repaired(transform, rows)
        if self.is_large and not (transform.moves or transform.loss or fault.rereads):
            # The few crops of a large image would miss the outlines that such a fault leaves.
            before, after = self._thinned._detected(rows), detect(self._thin(repaired))
        else:
            before, after = self._detected(rows), detect(repaired)
        return as_rows(
            len(rows),
            pixels=repaired[0, ..., 0].size,
            channels=repaired.shape[3],
            lossy_format=self.lossy,
            rate=coded.before[rows] / self.images[0].size,
            statement=transform.bits,
            steps=len(steps),
            moves=sum(step.moves for step in steps) / len(steps),
            loses=bool(transform.loss),
            lost=lost,
            rereads=fault.rereads,
            doubted=bool(hypothesis.doubt),
            marks=coded.marks[rows],
            gain=coded.gains[rows],
            saving=coded.gains[rows] / coded.before[rows],
            odds_before=before.odds,
            odds_after=after.odds,
            odds_drop=before.odds - after.odds,
            family_before=before.belief(fault.name),
            family_after=after.belief(fault.name),
            flatness=measures.flatness(after.measures),
            repetition_before=measures.repetition(before.measures),
            repetition_after=measures.repetition(after.measures),
            roughness_before=measures.roughness(before.measures),
            roughness_after=measures.roughness(after.measures),
            weave_before=measures.weave(before.measures),
            weave_after=measures.weave(after.measures),
            agreement_before=channel_agreement(_taken(self.images, rows)),
            agreement_after=channel_agreement(repaired),
            **self._changes(transform, rows, repaired),
        )

    def repaired(self, transform: Transform, rows: Array) -> Array:
        """Some of the images as repaired, with any gaps filled so that they look like no seam."""
        if self.thins(transform):
            return self._thinned.repaired(transform, rows)
        if len(self.images) == 1 and transform in self._slow:
            return self._slow[transform]
        repaired = transform.undo(_taken(self.images, rows))
        repaired = _filled(repaired, _lost(_moves(transform), self.images))
        if len(self.images) == 1 and transform.infers:
            self._slow[transform] = repaired
        return repaired

    def thins(self, transform: Transform) -> bool:
        """Whether a repair is tried on only some of the pixels, being too slow for them all."""
        return self.is_large and transform.infers

    @cached_property
    def _spacing(self) -> int:
        return math.isqrt(self.images[0].size // THINNED) + 1

    def _thin(self, images: Array) -> Array:
        return images[:, :: self._spacing, :: self._spacing].copy()

    @cached_property
    def _thinned(self) -> "Judge":
        judge = Judge(self._thin(self.images), self.lossy)
        judge.is_large = False
        return judge

    @cached_property
    def detection(self) -> Detection:
        """What the detector says of the images as given."""
        return detect(self.images)

    def _detected(self, rows: Array) -> Detection:
        """The same of some of them, each of which is looked at once at the most."""
        if len(self.images) == 1:
            return self.detection
        with self._lock:
            if new := [row for row in rows.tolist() if row not in self._detections]:
                columns = vars(detect(self.images[new])).values()
                self._detections.update(zip(new, zip(*columns, strict=True), strict=True))
        known = (self._detections[row] for row in rows.tolist())
        return Detection(*map(np.array, zip(*known, strict=True)))

    @cached_property
    def _bright(self) -> _Baseline:
        return _Baseline(brightness(self.images))

    def _code(self, hypothesis: Hypothesis) -> Coded:
        gains, before, marks = np.zeros((3, len(self.images)))
        if (fault := hypothesis.faults[0]).rereads:
            shares = fault.saving(hypothesis.transform, self.images)
            before[shares > 0] = self._whole.bits(np.flatnonzero(shares > 0))
            return Coded(shares.clip(0) * before, before, marks + 1)
        given, rows, marks[:], seen, real = self._trial(hypothesis)
        if not len(rows):
            return Coded(gains, before, marks)
        hopeful = np.flatnonzero(variation(seen) < HOPELESS * given.variation[rows])
        rows = rows[hopeful]
        before[rows] = given.bits(rows)
        # Samples that were dropped or made up are no saving: they cost what the others do.
        gains[rows] = before[rows] - coding_cost(_taken(seen, hopeful)) / max(real, 1e-3)
        return Coded(gains, before, marks, float(1 - real))

    def _trial(self, hypothesis: Hypothesis) -> _Trial:
        lost = _lost(move := _moves(hypothesis.transform), self.images)
        if thin := self._thinning(hypothesis.transform, move):
            given, rows, marks = (
                self._bright,
                np.arange(len(self.images)),
                np.ones(len(self.images)),
            )
            seen = thin(_filled(move.undo(given.images.repeat(3, axis=3)), lost))
        else:
            given, (rows, marks, seen) = self._whole, self._previews(hypothesis)
        if not len(rows) or min(seen.shape[1:3]) < SMALLEST_SIDE:
            return _Trial(given, rows[:0], marks, seen, 1)
        real = seen[0].size / given.images[0].size * (1 if lost is None else 1 - lost.mean())
        return _Trial(given, rows, marks, seen if thin else _filled(seen, lost), real)

    def _previews(self, hypothesis: Hypothesis) -> tuple[Array, Array, Array]:
        """The rows that bear the marks of every step, each image's marks, and those repairs."""
        rows, marks, images = np.arange(len(self.images)), np.ones(len(self.images)), self.images
        steps = list(zip(hypothesis.faults, steps_of(hypothesis.transform), strict=True))
        for fault, step in reversed(steps):
            marks[rows] *= fault.marks(step, images)
            if not (marked := marks[rows] > 0).all():
                rows, images = rows[marked], images[marked]
            if not len(rows):
                break
            images = fault.preview(step, images)
        return rows, marks, images

    def _thinning(self, transform: Transform, move: Chain) -> Callable[[Array], Array] | None:
        """How to see the repair's brightness, if it is to be judged by that alone."""
        colour = self.images.shape[3] == 3 and self.images.dtype == np.uint8
        if self.lossy and colour and len(move.steps) == len(steps_of(transform)):
            return without_repeats(move, self.images.shape[1:])
        return None

    def _changes(
        self, transform: Transform, rows: Array, repaired: Array
    ) -> dict[str, Array | float]:
        """What the repair of these rows does to their shape, their parts and their edges."""
        gains = self._coded[transform].gains[rows]
        now, then = part_variations(repaired), part_variations(_taken(self.images, rows))
        common = min(now.shape[1], then.shape[1])
        worse = np.log(now[:, :common] / then[:, :common])
        fields: dict[str, Array | float] = {
            "reshapes": abs(np.log(repaired.shape[2] / self.images.shape[2])),
            "harm": worse.max(axis=1),
        }
        if not (move := _moves(transform)).steps:
            return fields
        cut, join = compare_edges(move, self.images[0], repaired, _lost(move, self.images))
        for name, axis in zip(("major", "minor"), np.argsort(-join.count[0]), strict=True):
            fields[f"{name}_count"] = count = join.count[0, axis]
            fields[f"{name}_share"] = count / repaired[0, ..., 0].size
            for side, edges in (("join", join), ("cut", cut)) * bool(count >= SHORTEST_SEAM / 2):
                fields[f"{name}_{side}_likeness"] = edges.likeness[:, axis]
                fields[f"{name}_{side}_oddness"] = (edges.usual - edges.likeness)[:, axis]
                fields[f"{name}_{side}_sureness"] = edges.sureness[:, axis]
                fields[f"{name}_{side}_contrast"] = edges.contrast[:, axis]
        return fields | {
            "gain_per_join": gains / (join.count.sum(axis=1) + 1),
            "healed": cut.contrast.max(axis=1) - join.contrast.max(axis=1),
            "surer": (join.sureness - cut.sureness).sum(axis=1),
        }


def _taken(images: Array, rows: Array) -> Array:
    """These rows, which are in order. Large images are not worth copying if that is all."""
    return images if len(rows) == len(images) else images[rows]


def _moves(transform: Transform) -> Chain:
    return Chain(tuple(step for step in steps_of(transform) if step.moves))


def _lost(move: Chain, images: Array) -> Array | None:
    return move.lost(images[:1])[0] if move.loss else None


def _filled(repaired: Array, lost: Array | None) -> Array:
    """Fill the lost samples of a repair from the row above, in place."""
    if lost is not None:
        for row in np.flatnonzero(lost[1:].any(axis=(1, 2))) + 1:
            np.copyto(repaired[:, row], repaired[:, row - 1], where=lost[row])
    return repaired
