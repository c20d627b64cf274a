"""Measure what a repair does to a batch of images: to their code, their seams and the detector."""

import math
import threading
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence import changes, measures
from ungarble.diagnosis.evidence.code_length import coding_cost, variation
from ungarble.diagnosis.evidence.damage_map import estimate_garbling
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE, Detection, detect, families
from ungarble.diagnosis.evidence.gaps import fill_gaps, find_gaps, keep_moves
from ungarble.diagnosis.evidence.levels import some_rows
from ungarble.diagnosis.evidence.lossy_code import measure_lossy_cost, needs_coarse_code
from ungarble.diagnosis.evidence.record import as_rows
from ungarble.diagnosis.evidence.seams import channel_agreement
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.thresholds import LEAST_GAIN
from ungarble.transforms import InView, Mismatch, Transform, View, steps_of

HOPELESS = 1.1  # times the variation as given: so rough a repair is not worth coding
LARGE = 4_000_000  # samples, above which a change of values is measured on a thinned copy
THINNED = 500_000  # samples of that copy
WITH_EVIDENCE = 2  # times the memory of coding an image, for gathering its evidence


@dataclass(frozen=True)
class _Coded:
    """A repair's effect on the code of each image."""

    savings: Array  # as a share of the code
    before: Array  # the bits of each image that it saves any on
    marks: Array
    lost: float = 0.0

    @cached_property
    def gains(self) -> Array:
        """Return the bits that are saved, or zero where they are too few to consider."""
        return np.where((bits := self.savings.clip(0) * self.before) > LEAST_GAIN, bits, 0)


class _Trial(NamedTuple):
    """Repairs, in the form whose code is measured."""

    rows: Array  # those that the repair applies to
    marks: Array
    repaired: Array
    real: float  # the share of the given samples that they hold


class Extractor:
    """Extracts evidence from (n, height, width, channels) images, and decides nothing.

    `lossy` says that they came from a lossy format. Whatever is slow to measure is remembered.
    """

    def __init__(self, images: Array, lossy: bool = False) -> None:
        self.images, self.lossy = images, lossy
        self._bits = np.full(len(images), np.nan)  # of the images as they were given
        self._coded: dict[Transform, _Coded] = {}
        self._detections: dict[int, tuple[Array, ...]] = {}
        self._presented: dict[View, Extractor] = {}
        self._undone: dict[Transform, Extractor] = {}
        self._inferred: dict[Transform, Array] = {}  # slow repairs, if there is only one image
        self._lock = threading.Lock()

    def gains(self, hypothesis: Hypothesis) -> Array:
        """Return the bits that a repair saves on each image, or zero."""
        return self._look_up(hypothesis).gains

    def measure_savings(self, hypothesis: Hypothesis) -> Array:
        """Return the share of each image's code that a repair saves, which may be negative."""
        return self._look_up(hypothesis).savings

    def measure_roughness(self, hypothesis: Hypothesis) -> float:
        """Estimate a gain quickly, as the variation of the first image's repair over its own.

        It is 0 for a repair that moves nothing, whose gain this does not show.
        """
        if not hypothesis.transform.moves:
            return 0.0
        try:
            trial = self._try_repair(hypothesis)
        except Mismatch:
            return math.inf
        if not len(trial.rows):
            return math.inf
        if self._codes_coarsely(hypothesis.transform):
            before, after = (
                measure_lossy_cost(some_rows(x)) for x in (self.images, trial.repaired)
            )
        else:
            before, after = self._variation, variation(trial.repaired)
        return float(after[0] / (before[0] + 1e-9))

    def extract(self, hypothesis: Hypothesis, wanted: Array | bool = True) -> Array:
        """Return a row of `Evidence` for each wanted image that the repair saves bits on."""
        transform, fault = hypothesis.transform, hypothesis.faults[-1]
        if not len(rows := np.flatnonzero(saves := (self.gains(hypothesis) > 0) & wanted)):
            return as_rows(0)
        if view := hypothesis.conclusive_view:
            return self.present(view).extract(hypothesis.inner, saves)
        if self.thins(transform):
            return self._thinned.extract(hypothesis, wanted)
        coded, steps, given = self._coded[transform], steps_of(transform), _take(self.images, rows)
        if fault.rereads:
            repaired = fault.preview(transform, given)
            lost = float(transform.lost(given[:1])[..., 0].mean())
        else:
            repaired, lost = self.repair(transform, rows), coded.lost
        fields = changes.measure_parts(given, repaired)
        if (move := keep_moves(transform)).steps:
            gaps = find_gaps(move, given)
            fields |= changes.measure_edges(move, given, repaired, gaps, coded.gains[rows])
        else:
            fields |= changes.measure_values(given, repaired)
        return as_rows(
            len(rows),
            pixels=repaired[0, ..., 0].size,
            channels=repaired.shape[3],
            lossy_format=self.lossy,
            rate=coded.before[rows] / given[0].size,
            statement=transform.bits,
            steps=len(steps),
            moves=len(move.steps) / len(steps),
            loses=bool(transform.loss),
            lost=lost,
            rereads=fault.rereads,
            doubted=bool(hypothesis.doubt),
            marks=coded.marks[rows],
            proof=hypothesis.proof,
            gain=coded.gains[rows],
            saving=coded.savings[rows],
            agreement_before=channel_agreement(given),
            agreement_after=channel_agreement(repaired),
            **fields,
            **self._compare_detections(hypothesis, rows, repaired),
        )

    def repair(self, transform: Transform, rows: Array) -> Array:
        """Repair some of the images, and fill any gaps so that they look like no seam."""
        if self.thins(transform):
            return self._thinned.repair(transform, rows)
        if transform in self._inferred:
            return self._inferred[transform]
        move = keep_moves(transform)
        repaired = transform.undo(_take(self.images, rows))
        repaired = fill_gaps(repaired, find_gaps(move, self.images), move)
        if len(self.images) == 1 and transform.infers:
            self._inferred[transform] = repaired
        return repaired

    def undo(self, transform: Transform) -> "Extractor":
        """Return an extractor of the first image with this fault undone."""
        if transform not in self._undone:
            self._undone[transform] = Extractor(
                self.repair(transform, np.zeros(1, int)), self.lossy
            )
        return self._undone[transform]

    def present(self, view: View) -> "Extractor":
        """Return an extractor of the images as they look in a view."""
        with self._lock:
            if view not in self._presented:
                self._presented[view] = Extractor(view.present(self.images), self.lossy)
        return self._presented[view]

    def thins(self, transform: Transform) -> bool:
        """Tell whether a repair is tried on only some of the pixels, being too slow for all."""
        return transform.infers and self.images[0].size > LARGE

    @cached_property
    def detection(self) -> Detection:
        """Run the detector on the images as they were given."""
        return detect(self.images)

    @cached_property
    def map_odds(self) -> float:
        """Return the map's log-odds for the first image, or the detector's for a thumbnail."""
        return float(estimate_garbling(self.images, self.detection)[0])

    @property
    def suspicion(self) -> float:
        """Return the higher of the detector's and the map's log-odds for the first image."""
        return max(float(self.detection.log_odds[0]), self.map_odds)

    def estimate_odds(self, family: str) -> float:
        """Return the first image's log-odds of damage, from a network that can see this family."""
        return float(self.detection.log_odds[0]) if family in families() else self.suspicion

    @cached_property
    def _spacing(self) -> int:
        return math.isqrt(self.images[0].size // THINNED) + 1

    def _thin(self, images: Array) -> Array:
        return images[:, :: self._spacing, :: self._spacing].copy()

    @cached_property
    def _thinned(self) -> "Extractor":
        return Extractor(self._thin(self.images), self.lossy)

    @cached_property
    def _variation(self) -> Array:
        return variation(self.images)

    @cached_property
    def _lossy_bits(self) -> Array:
        return measure_lossy_cost(self.images)

    def _code_given(self, rows: Array) -> Array:
        """Return the bits of some of the images as given, each of which is coded only once."""
        with self._lock:
            if len(uncoded := rows[np.isnan(self._bits[rows])]):
                self._bits[uncoded] = coding_cost(_take(self.images, uncoded))
        return self._bits[rows]

    def _codes_coarsely(self, transform: Transform) -> bool:
        return self.lossy and needs_coarse_code(transform, self.images)

    def _detect(self, rows: Array) -> Detection:
        """Run the detector on some of the images, each of which it sees once at the most."""
        if len(self.images) == 1:
            return self.detection
        with self._lock:
            if new := [row for row in rows.tolist() if row not in self._detections]:
                columns = vars(detect(self.images[new])).values()
                self._detections.update(zip(new, zip(*columns, strict=True), strict=True))
        known = (self._detections[row] for row in rows.tolist())
        return Detection(*map(np.array, zip(*known, strict=True)))

    def _compare_detections(
        self, hypothesis: Hypothesis, rows: Array, repaired: Array
    ) -> changes.Fields:
        """Show the detector the images before and after, where the fault is plainest to see."""
        transform, fault, shown = hypothesis.transform, hypothesis.faults[-1], self
        if isinstance(last := steps_of(transform)[-1], InView) and not fault.rereads:
            shown, repaired = self.present(last.view), last.view.undo(repaired)
        extent = shown.images.size / self.images.size
        if shown.images[0].size > LARGE and not (
            transform.moves or transform.loss or fault.rereads
        ):
            # The few crops of a large image would miss the outlines that such a fault leaves.
            shown, repaired = shown._thinned, shown._thin(repaired)
        before, after = shown._detect(rows), detect(repaired)
        odds = np.array([before.log_odds, after.log_odds])
        if fault.name not in families():  # the detector was not trained on it, and may miss it
            given = _take(shown.images, rows)
            mapped = np.array(
                [estimate_garbling(given, before), estimate_garbling(repaired, after)]
            )
            odds = np.where(mapped[0] - mapped[1] > odds[0] - odds[1], mapped, odds)
        return {
            "extent": extent,
            "odds_before": odds[0],
            "odds_after": odds[1],
            "odds_drop": odds[0] - odds[1],
            "family_before": before.belief(fault.name),
            "family_after": after.belief(fault.name),
            "flatness": measures.flatness(after.measures),
            "repetition_before": measures.repetition(before.measures),
            "repetition_after": measures.repetition(after.measures),
            "roughness_before": measures.roughness(before.measures),
            "roughness_after": measures.roughness(after.measures),
            "weave_before": measures.weave(before.measures),
            "weave_after": measures.weave(after.measures),
        }

    def _look_up(self, hypothesis: Hypothesis) -> _Coded:
        if hypothesis.transform not in self._coded:
            try:
                self._coded[hypothesis.transform] = self._code(hypothesis)
            except Mismatch:
                zeros = np.zeros(len(self.images))
                self._coded[hypothesis.transform] = _Coded(zeros - 1, zeros, zeros)
        return self._coded[hypothesis.transform]

    def _code(self, hypothesis: Hypothesis) -> _Coded:
        """Measure the share of each image's code that a repair saves, and turn it into bits."""
        if view := hypothesis.conclusive_view:
            if not (fitting := view.fits(self.images)).any():
                raise Mismatch("no image was held in this view")
            coded = self.present(view)._look_up(hypothesis.inner)
            return replace(coded, savings=np.where(fitting, coded.savings, -1))
        if self.thins(hypothesis.transform):  # what it saves lies along outlines
            coded = self._thinned._look_up(hypothesis)
            return replace(coded, before=coded.before * self._spacing)
        shares, before = np.zeros((2, len(self.images)))
        marks, real = np.ones(len(self.images)), 1.0
        if (fault := hypothesis.faults[0]).rereads:
            shares = fault.saving(hypothesis.transform, self.images)
        else:
            rows, marks, repaired, real = self._try_repair(hypothesis)
            # Samples that were dropped or made up are no saving: they cost what the others do.
            if len(rows) and self._codes_coarsely(hypothesis.transform):
                shares[rows] = 1 - measure_lossy_cost(repaired) / real / (
                    self._lossy_bits[rows] + 1
                )
            elif len(rows):
                shares[rows] = 1 - HOPELESS
                hopeful = np.flatnonzero(variation(repaired) < HOPELESS * self._variation[rows])
                after = coding_cost(_take(repaired, hopeful)) / real
                shares[rows[hopeful]] = 1 - after / self._code_given(rows[hopeful]).clip(1)
        before[shares > 0] = self._code_given(np.flatnonzero(shares > 0))
        return _Coded(shares, before, marks, 1 - real)

    def _try_repair(self, hypothesis: Hypothesis) -> _Trial:
        """Repair the images that bear the marks of every step, as their family previews them."""
        rows, marks, images = np.arange(len(self.images)), np.ones(len(self.images)), self.images
        steps = list(zip(hypothesis.faults, steps_of(hypothesis.transform), strict=True))
        for fault, step in reversed(steps):
            marks[rows] *= fault.marks(step, images)
            if not (marked := marks[rows] > 0).all():
                rows, images = rows[marked], images[marked]
            images = fault.preview(step, images) if len(rows) else images
            if not len(rows) or min(images.shape[1:3]) < SMALLEST_SIDE:
                return _Trial(rows[:0], marks, images, 1)
        gaps = find_gaps(move := keep_moves(hypothesis.transform), self.images)
        real = images[0].size / self.images[0].size * (1 if gaps is None else 1 - gaps.mean())
        return _Trial(rows, marks, fill_gaps(images, gaps, move), max(float(real), 1e-3))


def _take(images: Array, rows: Array) -> Array:
    """Take these rows, which are in order. Large images are not worth copying if that is all."""
    return images if len(rows) == len(images) else images[rows]
