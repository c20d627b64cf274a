"""Find runs by what the pictures show, with no clean images to go by."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble._threads import threaded
from ungarble.datasets import Source, chunked, readable
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.decision import estimate_prior, is_worth_reporting
from ungarble.diagnosis.evidence.reference.comparison import Comparison
from ungarble.diagnosis.evidence.reference.table import Features
from ungarble.diagnosis.evidence.vision.loading import Vision
from ungarble.diagnosis.evidence.vision.observer import IN_QUESTION, Observer
from ungarble.diagnosis.evidence.vision.states import AS_IS, PRIOR, State
from ungarble.diagnosis.evidence.vision.views import portrait
from ungarble.diagnosis.runs.chain import Chain, estimate_membership, locate_spans
from ungarble.diagnosis.runs.order import ImageOrder, sample_evenly
from ungarble.diagnosis.runs.run import join_indices
from ungarble.diagnosis.steps.score import Scores
from ungarble.transforms import EXIF_TURNS

CHAIN = Chain(PRIOR.ravel(), redrawn_inside=1e-3, redrawn_at_border=0.9, outliers=0.01, edge=0.5)

SMALLEST_SIDE, LONGEST = 16, 5  # in pixels, and in times as long as wide
SPREAD = 32  # first coarse passes, evenly over the source
IN_PARTS, IN_PART, MOST_PARTS = 100, 4, 256  # and in the parts: in all, in one, and in how many
CELL, CELLS = 32, 10  # images in a cell; and the most unusual cells, which get three more
SAMPLE, EXAMINED = 16, 192  # images that get a close pass: of one run, and of all
FEW = 32  # up to so many images are always judged one by one
FEWEST = 3  # images in a run; and single ones in a larger set, for the others to be looked at
MOST_SINGLES = 1000
SCATTERED = 0.05  # the share of the coarse passes that differ, from which all images get one
DOUBTFUL, MOST_DOUBTFUL = -2.0, 24  # the log-odds in a run that earn a close pass, and how many

UNSEEN_PARTS = "The backbone saw no image of {:,} subfolders that look like the rest of the set."
UNSEEN_IMAGES = "Scattered images are turned or in false colours, and {:,} were not checked for it."


@dataclass(frozen=True, eq=False)
class Detection:
    """Images in which the backbone sees one state.

    Attributes:
        indices: The images, in the order of their source.
        log_odds: Those of each state against none, as (turns, colourings).
        core: The images that surely lie in the run, by part. A single image has none.
    """

    indices: Array
    log_odds: Array
    core: list[Array] = field(default_factory=list)

    @property
    def state(self) -> State:
        """Return the likeliest fault."""
        return State.likeliest(np.where(PRIOR < 0, self.log_odds, -np.inf))


def observe(vision: Vision, source: Source) -> Observer:
    """Return an observer of a source's images, as they are displayed."""
    return Observer(vision, partial(_read_portraits, source))


def is_viewable(shapes: Array) -> Array:
    """Mark those of (n, 3) shapes that the heads were trained for."""
    short, long = shapes[..., :2].min(axis=-1), shapes[..., :2].max(axis=-1)
    return (short >= SMALLEST_SIDE) & (long <= LONGEST * short) & (shapes[..., 2] <= 4)


def mark_viewable(scores: Scores) -> Array:
    """Mark the images that may be shown to the backbone."""
    return scores.examined & scores.shaped(is_viewable) & ~scores.rows["medical"]


def detect(
    observer: Observer, order: ImageOrder, features: Features
) -> tuple[list[Detection], list[str]]:
    """Return the runs and the single images with a fault, and notes on what was left unchecked."""
    runs = [_drop_clean(observer, each) for each in _detect_runs(observer, order, features)]
    runs = [each for each in runs if len(each.indices)]
    rest = np.setdiff1d(order.indices, join_indices(each.indices for each in runs))
    singles, left = _detect_singles(observer, rest, few=len(order.indices) <= FEW)
    notes = []
    if unseen := order.count_parts_within(rest[~observer.mark_seen(rest)]):
        notes.append(UNSEEN_PARTS.format(unseen))
    if left:
        notes.append(UNSEEN_IMAGES.format(left))
    return [*runs, *singles], notes


def estimate_members(observer: Observer, state: State, count: int, indices: Array) -> Array:
    """Return the probability that each image of a run has its state.

    `count` images get a coarse pass, besides those seen so far. Any that seem clean get a
    close one.
    """
    observer.look(sample_evenly(indices, count))
    seen, ratios = observer.mark_seen(indices), np.zeros(len(indices))
    ratios[seen] = observer.compare(indices[seen], state, closely=False)
    doubtful = np.argsort(ratios)[: min((ratios < DOUBTFUL).sum(), MOST_DOUBTFUL)]
    ratios[doubtful] = observer.compare(indices[doubtful], state, closely=True)
    return estimate_membership(ratios, thresholds.MIXED_BY_BACKBONE)


def choose_first(borders: Array, cells: Array, oddness: Array) -> Array:
    """Return the positions of the first coarse passes: all over, in each part, and in odd cells.

    Args:
        borders: The position at which each part starts, and then the number of images.
        cells: The same for cells, which `cut_cells` gives.
        oddness: Ranks the cells.
    """
    positions = np.arange(borders[-1])
    of_parts = np.maximum.reduceat(oddness, cells.searchsorted(borders[:-1]))
    in_part = int(np.clip(IN_PARTS // len(of_parts), 1, IN_PART))
    chosen = [sample_evenly(positions, SPREAD)]
    for k in np.argsort(-of_parts, kind="stable")[:MOST_PARTS]:
        chosen.append(sample_evenly(positions[borders[k] : borders[k + 1]], in_part))
    for k in np.argsort(-oddness, kind="stable")[:CELLS]:
        chosen.append(sample_evenly(positions[cells[k] : cells[k + 1]], 3))
    return np.unique(np.concatenate(chosen))


def cut_cells(borders: Array) -> Array:
    """Cut each part into cells of about CELL images, and return their borders."""
    counts = np.append(0, np.maximum(np.diff(borders) // CELL, 1).cumsum())
    return np.interp(np.arange(counts[-1] + 1), counts, borders).astype(np.int64)


def _measure_oddness(order: ImageOrder, features: Features, cells: Array) -> Array:
    """Return the standard errors by which the comparison favours some fault in each cell."""
    if len(cells) <= 3:
        return np.zeros(len(cells) - 1)
    own = features[np.sort(order.indices)]
    ratios = order.arrange(Comparison(own.sample()).weigh_states(own.blocks()))[:, 1:]
    ratios -= ratios.mean(axis=0)
    ratios /= ratios.std(axis=0) + 1e-3
    return np.add.reduceat(ratios, cells[:-1]).max(axis=1) / np.sqrt(np.diff(cells))


def _detect_runs(observer: Observer, order: ImageOrder, features: Features) -> Iterator[Detection]:
    def measure(positions: Array) -> Array:
        return observer.look(order.indices[positions]).reshape(len(positions), -1)

    cells = cut_cells(order.borders)
    first = choose_first(order.borders, cells, _measure_oddness(order, features, cells))
    spans = locate_spans(CHAIN, order.borders, first, measure)
    spans = [span for span in spans if len(span.positions) >= FEWEST]
    size = int(np.clip(EXAMINED // (len(spans) or 1), FEWEST, SAMPLE))
    for rank, span in enumerate(spans):
        members = order.indices[span.positions]
        prior = _raise_faults(PRIOR, estimate_prior(len(members) / len(order.indices)))
        if rank * size < EXAMINED and _get_lead(observer.pool(members) + prior) > -IN_QUESTION / 2:
            observer.examine(sample_evenly(members, size), prior)
        independent = observer.compute_weights(members).sum()
        prior = _raise_faults(prior, np.interp(independent, *thresholds.RUN_PRIOR))
        if _is_reported(_get_lead(log_odds := observer.pool(members) + prior)):
            core = order.split(span.positions[span.probabilities > thresholds.IN_RUN])
            yield Detection(np.sort(members), log_odds, core)


def _drop_clean(observer: Observer, run: Detection) -> Detection:
    """Leave out a run's clean images. All are looked at, if those seen so far show some."""
    for count in (0, MOST_SINGLES):
        clean = 1 - estimate_members(observer, run.state, count, run.indices)
        if clean.mean() <= SCATTERED:
            break
    return replace(run, indices=run.indices[clean < thresholds.LEFT_OUT])


def _detect_singles(observer: Observer, indices: Array, few: bool) -> tuple[list[Detection], int]:
    """Return the images with a fault of their own, and how many more should have been looked at."""
    if few:
        return _examine_each(observer, indices, -IN_QUESTION), 0
    seen = indices[observer.mark_seen(indices)]
    if sum(_get_lead(x + PRIOR) > 0 for x in observer.look(seen)) < max(
        FEWEST, SCATTERED * len(seen)
    ):
        return [], 0
    found = join_indices(each.indices for each in _examine_each(observer, seen, 0))
    if observer.compute_weights(found).sum() <= FEWEST - 1:
        return [], 0
    asked = np.union1d(seen, sample_evenly(indices, MOST_SINGLES))
    return _examine_each(observer, asked, -IN_QUESTION / 2), len(indices) - len(asked)


def _examine_each(observer: Observer, indices: Array, least: float) -> list[Detection]:
    """Give a close pass to each image whose coarse log-odds are over `least`.

    The smaller the share of the images with a fault, the lower is the prior of each.
    """
    coarse, prior = observer.look(indices), PRIOR.copy()
    if observer.measure_agreement(indices) <= 0.5:
        prior[:, 1:] = -np.inf
    suspects = indices[[_get_lead(each + prior) > least for each in coarse]]
    found = [Detection(one, observer.examine(one, prior) + prior) for one in suspects[:, None]]
    found.sort(key=lambda each: -_get_lead(each.log_odds))
    for count in range(len(found), 0, -1):
        shift = thresholds.SINGLE_PRIOR + thresholds.CROWDING * np.log(count / len(indices))
        if _is_reported(_get_lead(found[count - 1].log_odds) + shift):
            return [replace(x, log_odds=_raise_faults(x.log_odds, shift)) for x in found[:count]]
    return []


def _raise_faults(log_odds: Array, amount: float) -> Array:
    return log_odds + amount * (PRIOR < 0)


def _get_lead(log_odds: Array) -> float:
    """Return by how much the likeliest fault beats none."""
    return float(log_odds.ravel()[1:].max() - log_odds[AS_IS])


def _is_reported(log_odds: float) -> bool:
    return is_worth_reporting(log_odds, np.inf, True)


def _read_portraits(source: Source, indices: list[int]) -> Iterator[tuple[int, Array]]:
    def read(chunk: Array) -> list[tuple[int, Array]]:
        return [
            (index, EXIF_TURNS[batch.orientation].apply(portrait(image)[None])[0])
            for batch in readable(source, chunk)
            for index, image in zip(batch.indices.tolist(), batch.images, strict=True)
        ]

    return (each for part in threaded(read, chunked(source, indices)) for each in part)
