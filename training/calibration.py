"""Fit each scope's line from log-odds to the confidence, by Platt's method."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np
from sklearn.linear_model import LogisticRegression

from training.scans import Outcome
from training.tiny import scaled
from ungarble.diagnosis.candidate import Scope

FEWEST = 10  # groups, without which a scope is left uncalibrated
FLATTEST = 0.05  # the least slope, so that more evidence never means less confidence


def fit(outcomes: Sequence[Outcome], path: Path) -> None:
    """Write the lines of the scopes that have enough groups, and print them."""
    lines = {}
    for scope in get_args(Scope):
        own = [each for each in outcomes if each.group.scope == scope]
        if len(own) >= scaled(FEWEST, 1):
            lines[scope] = fit_line(own)
            print(scope, lines[scope])
    record = {"format": "ungarble calibration", "version": 1, "scopes": lines}
    path.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def fit_line(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Fit a logistic line to Platt's soft targets, which keep it finite if no group was clean."""
    log_odds = np.array([each.group.log_odds for each in outcomes]).clip(-20, 20)
    damaged = np.array([each.damaged for each in outcomes])
    positives, negatives = int(damaged.sum()), int((~damaged).sum())
    targets = np.where(damaged, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    # Each group is given once with each label, weighted by its target.
    labels, weights = np.repeat([1, 0], len(targets)), np.concatenate([targets, 1 - targets])
    line = LogisticRegression().fit(np.tile(log_odds, 2)[:, None], labels, weights)
    slope = max(line.coef_.item(), FLATTEST)
    intercept = line.intercept_.item() + (line.coef_.item() - slope) * log_odds.mean()
    rounded = {"slope": round(slope, 3), "intercept": round(float(intercept), 3)}
    return rounded | {"damaged": positives, "clean": negatives}
