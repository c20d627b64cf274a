"""Fit the two stages of the decision, and print how they do on sources that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from training import trees
from training.cases import Case
from training.tiny import scaled
from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.assessment import GAIN, NO_GAIN, STATEMENT, Pooled, pick_best, pool
from ungarble.diagnosis.evidence.record import FIELDS

FOLDS = 3
HEDGES = [FIELDS.index(name) for name in ("loses", "doubted", "lossy_format")]  # never `exact`
HEDGED_WEIGHT = 0.2  # of such a repair in the fit of `exact`, which then only ranks its rivals
CLEAN_WEIGHT = 3.0  # a changed clean image costs more than a missed repair
NEAR_MISS_WEIGHT = 0.2  # one image often cannot tell it from the truth, where its group can
TABLE = 500  # bits of a statement. An image belongs to such a table even if a few entries are off
# More of these can only speak for a repair, or only against it. That keeps the trees sane on
# images unlike any that they were fitted on.
FOR = (
    *("agreement_after", "proof", "extent", "suits"),
    *("gain", "saving", "marks", "odds_before", "odds_drop", "family_before", "healed", "surer"),
    *("members", "share", "median_odds", "best_odds", "total_odds", "net_gain", "preferring"),
    *("lead", "lead_share", "lead_spread", "plausible_lead_share", "plausible_lead_spread"),
)
AGAINST = (
    "harm",
    "odds_after",
    "family_after",
    "major_join_contrast",
    "minor_join_contrast",
    "rival_odds",
    "steep_after",
    "steep_hue_after",
)


@dataclass(frozen=True)
class Rows:
    """Examples for one stage."""

    values: Array
    targets: Array  # (rows, outputs)
    weights: Array  # likewise. Zero leaves a row out of one output's fit
    cases: Array  # which case each row is from


class Growth(NamedTuple):
    """How the trees of one stage are grown."""

    trees: int = 260
    leaves: int = 24
    features: float = 0.35  # the share of them that each split may choose from


GROUP_GROWTH = Growth(340, 48, 0.2)  # it runs once for each search, and so may be larger


def _fit(
    rows: Rows, fields: Sequence[str], chosen: Array, growth: Growth
) -> list[HistGradientBoostingClassifier]:
    return [
        HistGradientBoostingClassifier(
            learning_rate=0.09,
            max_iter=scaled(growth.trees, 2),
            max_leaf_nodes=growth.leaves,
            min_samples_leaf=scaled(25, 2),
            l2_regularization=3.0,
            max_features=growth.features,
            monotonic_cst=[(name in FOR) - (name in AGAINST) for name in fields],
            early_stopping=False,
            random_state=0,
        ).fit(rows.values[used], target[used], weights[used])
        for target, weights in zip(rows.targets.T, rows.weights.T, strict=True)
        for used in [chosen & (weights > 0)]
    ]


def fit_stage(
    rows: Rows,
    fields: Sequence[str],
    folds: Array,
    path: Path,
    growth: Growth,
    offsets: Array | float = 0,
) -> Array:
    """Fit and export one stage. Return each row's odds from a fit that left its source out."""
    trees.export(_fit(rows, fields, np.ones(len(rows.cases), bool), growth), path, offsets)
    odds = np.zeros(rows.targets.shape, np.float32)
    for held in (folds[rows.cases] == fold for fold in range(FOLDS)):
        fitted = _fit(rows, fields, ~held, growth)
        odds[held] = np.transpose([each.decision_function(rows.values[held]) for each in fitted])
    return odds + offsets


def _image_rows(cases: Sequence[Case]) -> Rows:
    """Make the examples of the first stage.

    The images of one case say much the same, so only the root of their number are used.
    """
    rng, parts = np.random.default_rng(0), []
    for number, case in enumerate(cases):
        gaining = case.evidence[..., GAIN] > 0
        fits = case.right | (case.near & (case.evidence[..., STATEMENT] > TABLE))
        weights = np.where(
            case.damaged, np.where(case.near & ~fits, NEAR_MISS_WEIGHT, 1), CLEAN_WEIGHT
        )
        weights *= rng.random(gaining.shape) < gaining.sum(axis=1, keepdims=True).clip(1) ** -0.5
        numbers = np.full(gaining.sum(), number)
        parts.append((case.evidence[gaining], fits[gaining, None], weights[gaining, None], numbers))
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _group_rows(cases: Sequence[Case], odds: Sequence[Array]) -> Rows:
    """Make the examples of the second stage.

    Damage is learnt from clean images against restored ones, so that both the detector and the
    repair must show it. Whether a repair restores, and whether exactly, is learnt from damaged
    images alone.
    """
    parts = []
    for number, (case, own) in enumerate(zip(cases, odds, strict=True)):
        values, members = pool(case.evidence, own)
        targets, weights = [], []
        for k, rows in enumerate(members):
            damaged, restores = case.damaged[rows].mean() > 0.5, case.near[k, rows].mean() > 0.5
            targets.append((damaged, restores, case.right[k, rows].mean() > 0.8))
            exact_weight = HEDGED_WEIGHT if np.nansum(case.evidence[k][:, HEDGES]) else 1
            weights.append((restores, 1, exact_weight) if damaged else (CLEAN_WEIGHT, 0, 0))
        parts.append((values, targets, np.array(weights, float), [number] * len(values)))
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Calibration:
    """For each case, the hypothesis that was chosen, by models that never saw its source."""

    image_odds: list[Array]
    chosen: Array
    log_odds: Array  # (cases, 3): that the images are damaged, that it restores them, and exactly
    truths: Array


def fit(cases: Sequence[Case], folder: Path) -> Calibration:
    """Write `image.onnx` and `group.onnx`."""
    sources = np.unique([case.source for case in cases], return_inverse=True)[1]
    rows = _image_rows(cases)
    flat = fit_stage(rows, FIELDS, sources % FOLDS, folder / "image.onnx", Growth())[:, 0]
    image_odds = []
    for case, own in zip(cases, _by_case(flat, rows), strict=True):
        image_odds.append(np.full(case.right.shape, NO_GAIN, np.float32))
        image_odds[-1][case.evidence[..., GAIN] > 0] = own
    rows = _group_rows(cases, image_odds)
    fields = (*Pooled._fields, *FIELDS)
    odds = fit_stage(rows, fields, sources % FOLDS, folder / "group.onnx", GROUP_GROWTH)
    chosen = np.array([pick_best(each) for each in _by_case(odds, rows)])
    picked = np.searchsorted(rows.cases, np.arange(len(cases))) + chosen
    return Calibration(image_odds, chosen, odds[picked], rows.targets[picked])


def _by_case(values: Array, rows: Rows) -> list[Array]:
    return np.split(values, np.flatnonzero(np.diff(rows.cases)) + 1)


def print_calibration(cases: Sequence[Case], calibration: Calibration) -> None:
    """Print what would be applied, and what called exact, at each value of one threshold."""
    damaged, repairs, exact = calibration.log_odds.T
    planted, restored, right = calibration.truths.T
    chosen = (case.evidence[k] for case, k in zip(cases, calibration.chosen, strict=True))
    hedged = np.array([np.nansum(each[:, HEDGES]) > 0 for each in chosen])
    wrong = planted & ~restored
    print(f"{(~planted).sum()} clean cases, {restored.sum()} restored, {wrong.sum()} not")
    titles = ["APPLIED: clean", "restored", "SURELY_REPAIRS: wrong", "restored", "EXACT: wrong"]
    print("| Log-odds", *titles, "right |", sep=" | ")
    for least in np.arange(-1, 8, 0.5).tolist():
        by_damage = (damaged > least) & (repairs > thresholds.SURELY_REPAIRS)
        by_repair = (damaged > thresholds.APPLIED) & (repairs > least)
        sure = (damaged > thresholds.APPLIED) & (exact > least) & ~hedged
        cells = [(by_damage & ~planted).sum(), f"{by_damage[restored].mean():.1%}"]
        cells += [(by_repair & wrong).sum(), f"{by_repair[restored].mean():.1%}"]
        cells += [(sure & ~right).sum(), f"{sure[right & ~hedged].mean():.1%}"]
        print("", least, *cells, "", sep=" | ")
