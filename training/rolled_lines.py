"""Fit the weights by which the starts of rolled rows are scored, by maximum likelihood."""

import numpy as np
import torch

from training.joins import draw_picture
from training.sampling import Sampler
from ungarble._core import Array
from ungarble.diagnosis.faults.rolled_lines.alignment import SLIPS, WEIGHTS, measure_features

ROWS = 24  # of one example


def measure_surprise(rows: Array, weights: list[torch.Tensor]) -> torch.Tensor:
    """Return the negative log probability that every row starts where it does."""
    alone, pairs, triples = (
        (torch.from_numpy(np.stack(np.broadcast_arrays(*own), -1)).float() @ each).unbind()
        for own, each in zip(measure_features(rows), weights, strict=True)
    )
    upper = (torch.arange(rows.shape[1]) - torch.tensor(SLIPS)[:, None]) % rows.shape[1]
    totals = (alone[0] + pairs[0]).gather(1, upper) + alone[1]
    for row, turns in enumerate(triples, 1):
        totals = (totals[:, None] + turns[..., None]).logsumexp(0) + pairs[row]
        totals = totals.gather(1, upper) + alone[row + 1]
    still = SLIPS.index(0)
    truth = (
        [x[0] for x in alone] + [x[still, 0] for x in pairs] + [x[still, still] for x in triples]
    )
    return totals.flatten().logsumexp(0) - torch.stack(truth).sum()


def fit(sampler: Sampler, steps: int) -> tuple[tuple[float, ...], ...]:
    """Fit the weights from zero, on one band of rows at each step."""
    rng = np.random.default_rng(0)
    weights = [torch.zeros(len(each), requires_grad=True) for each in WEIGHTS]
    optimiser = torch.optim.Adam(weights, 0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for _ in range(steps):
        picture = draw_picture(sampler, rng)
        top = rng.integers(len(picture) - ROWS)
        optimiser.zero_grad()
        measure_surprise(picture[top : top + ROWS], weights).log1p().backward()
        optimiser.step()
        schedule.step()
    return tuple(tuple(round(weight, 2) for weight in each.tolist()) for each in weights)
