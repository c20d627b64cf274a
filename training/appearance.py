"""Fit what pictures in general look like, for the turns and colours that the majority suggests."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from training.made.canvas import resized
from training.parallel import on_all_cores
from training.sampling import Sampler
from training.tiny import scaled
from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.diagnosis.evidence.reference.features import FEATURES, describe, undoing
from ungarble.transforms import CHANNEL_ORDERS, TURNS, Negative

JOBS, IMAGES_IN_JOB = 40, 1500
STEPS, BATCH = 4000, 512
FAULTS = [*TURNS[2:], *CHANNEL_ORDERS[1:], CHANNEL_ORDERS[-1], *[Negative()] * 3]


def _examples(sampler: Sampler, seed: int) -> tuple[Array, Array]:
    """Features of images as their sources hold them, and the chance that a turn or another order
    of colours is wrong for each. For a drawing it is even, since artists use them all."""
    rng, features, chances = np.random.default_rng(seed), [], []
    for section in rng.choice(
        ["photographs", "arrays", "packages"], scaled(IMAGES_IN_JOB, 5), p=[0.5, 0.2, 0.3]
    ):
        pool = sampler.pools[sampler.source(rng, section)]
        image = to_bytes(pool[rng.integers(len(pool))][None])[0]
        if section == "photographs":
            height, width = (int(side * rng.uniform(0.5, 1)) for side in image.shape[:2])
            top, left = (
                rng.integers(len(image) - height + 1),
                rng.integers(image.shape[1] - width + 1),
            )
            image = resized(image[top : top + height, left : left + width, :3], 32, 32)
            image = image[
                :, :: rng.choice([1, -1]), slice(1, 2) if rng.random() < 0.15 else slice(3)
            ]
        features.append(describe(image[None, ..., -min(image.shape[2], 4) :])[0])
        chances.append(0.5 if section == "packages" else 0.98)
    return np.array(features), np.array(chances, np.float32)


def train(sampler: Sampler, path: Path) -> None:
    """The network scores features. The difference of two scores is the log odds between them."""
    describe(np.zeros((1, 8, 8, 3), np.uint8))  # compiles before the processes are forked
    parts = zip(*on_all_cores(partial(_examples, sampler), range(scaled(JOBS, 2))), strict=True)
    features, chances = (torch.from_numpy(np.concatenate(each)) for each in parts)
    maps = torch.from_numpy(np.stack([undoing(fault) for fault in FAULTS]))
    torch.manual_seed(0)
    steps = scaled(STEPS, 5)
    scaling = nn.BatchNorm1d(FEATURES, eps=1e-3, affine=False)
    network = nn.Sequential(
        scaling, nn.Dropout(0.1), nn.Linear(FEATURES, 64), nn.ReLU(), nn.Linear(64, 1)
    )
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, steps)
    for _ in range(steps):
        rows = torch.randint(len(features), (BATCH,))
        wrong = features[rows].reshape(16, -1, FEATURES) @ maps[torch.randint(len(maps), (16,))]
        true, false = network(torch.cat([features[rows], wrong.flatten(0, 1)]))[:, 0].chunk(2)
        loss = nn.functional.binary_cross_entropy_with_logits(true - false, chances[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    axes = {"features": {0: "images"}, "score": {0: "images"}}
    torch.onnx.export(
        network.eval(),
        (features[:2],),
        path,
        input_names=["features"],
        output_names=["score"],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
