"""Fit the heads, and scale their odds on pictures that they have not seen."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from training import checkpoints
from training.tiny import scaled
from training.vision.examples import COLOUR_SHARES, STEP, Examples
from training.vision.network import Heads
from ungarble._core import Array
from ungarble.diagnosis.evidence.vision.backbone import TAPPED
from ungarble.diagnosis.evidence.vision.states import COLOURS, NEGATIVE
from ungarble.diagnosis.evidence.vision.views import places

EPOCHS, BATCH = 7, 64
PATCHES = 16  # of each picture in one step, which saves time and keeps it from being learnt by rote
WEIGHTS = torch.tensor([1.0, 0.5, 0.0])  # of each kind of picture, for its faults
OF_PATCHES = 0.3  # the weight of each patch's own guess
RATE, DECAY = 1.5e-3, 0.2

Part = tuple[Examples, Array]
"""Some rows of examples."""


def train(examples: Sequence[Examples]) -> Heads:
    """A first fit leaves out every fifth image, to measure how far its odds can be believed."""
    held = [each.labels["row"] % 5 == 0 for each in examples]
    trial = fit([(each, np.flatnonzero(~out)) for each, out in zip(examples, held, strict=True)])
    unseen = [(each, np.flatnonzero(out)) for each, out in zip(examples, held, strict=True)]
    heads = fit([(each, np.arange(len(each.labels))) for each in examples])
    heads.sharpness[:] = sharpness(trial, unseen)
    return heads


def fit(parts: Sequence[Part]) -> Heads:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    heads = Heads(torch.from_numpy(parts[0][0].tokens[:500] * np.float32(STEP)))
    optimiser = torch.optim.AdamW(heads.parameters(), weight_decay=DECAY)
    epochs, batch = scaled((EPOCHS, BATCH), (1, 8))
    steps = epochs * sum(len(rows) // batch for _, rows in parts)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.1)
    for _ in checkpoints.resume(fit, epochs, heads, optimiser, schedule, rng, key=steps):
        batches = [
            (each, some)
            for each, rows in parts
            for some in np.array_split(rng.permutation(rows), len(rows) // batch)
        ]
        for each, rows in (batches[k] for k in rng.permutation(len(batches))):
            patches = rng.permutation(each.tokens.shape[2] - 1)[:PATCHES]
            optimiser.zero_grad()
            _loss(_run(heads, each, rows, patches), each.labels[rows]).backward()
            optimiser.step()
            schedule.step()
    return heads.eval()


@torch.no_grad()
def predict(heads: Heads, parts: Sequence[Part]) -> tuple[list[Tensor], Array]:
    """The logits of turn, colours and kind, and the labels."""
    results = [
        _run(heads, each, some, np.arange(each.tokens.shape[2] - 1))[:3]
        for each, rows in parts
        for some in np.array_split(rows, len(rows) // BATCH + 1)
    ]
    labels = np.concatenate([each.labels[rows] for each, rows in parts])
    return [torch.cat(each) for each in zip(*results, strict=True)], labels


def sharpness(heads: Heads, parts: Sequence[Part]) -> Tensor:
    """The factors for the logits of turn and of colours that suit these photographs best."""
    (turn, colour, _), labels = predict(heads, parts)
    factors, own = torch.linspace(0.3, 1.5, 25), labels["kind"] == 0
    losses = [torch.stack(_errors(k * turn[own], k * colour[own], labels[own])) for k in factors]
    return factors[torch.stack(losses).mean(dim=2).argmin(dim=0)]


def _run(heads: Heads, examples: Examples, rows: Array, patches: Array) -> tuple[Tensor, ...]:
    tokens = (
        torch.from_numpy(
            examples.tokens[np.ix_(rows, range(len(TAPPED)), np.append(0, patches + 1))]
        )
        * STEP
    )
    colours = torch.from_numpy(examples.colours[rows])[:, patches] / 255 - 0.5
    return heads(tokens, torch.from_numpy(places(examples.colours.shape[1])[patches]), colours)


def _loss(outputs: Sequence[Tensor], labels: Array) -> Tensor:
    turn, colour, kind, *of_patches = outputs
    errors = sum(_errors(turn, colour, labels))
    errors = errors + OF_PATCHES * sum(_errors(*(x.mT for x in of_patches), labels)).mean(dim=1)
    kinds = torch.tensor(labels["kind"].tolist())
    return (errors * WEIGHTS[kinds]).mean() + cross_entropy(kind, kinds, label_smoothing=0.01)


def _errors(turn: Tensor, colour: Tensor, labels: Array) -> tuple[Tensor, Tensor]:
    """The shares of the faults are added to the logits, so that these become likelihoods."""
    wanted = np.eye(len(COLOURS))[labels["colour"]]
    blind = labels["grey"] & (labels["colour"] != NEGATIVE)
    wanted[blind] = COLOUR_SHARES * (np.arange(len(COLOURS)) != NEGATIVE)
    wanted /= wanted.sum(axis=1, keepdims=True)
    more = (..., *[None] * (turn.ndim - 2))
    turns, colours, prior = (
        torch.tensor(each, dtype=torch.float32)[more]
        for each in (np.eye(4)[labels["turn"]], wanted, np.log(COLOUR_SHARES))
    )
    return (
        -(turns * turn.log_softmax(dim=1)).sum(dim=1),
        -(colours * (colour + prior).log_softmax(dim=1)).sum(dim=1),
    )
