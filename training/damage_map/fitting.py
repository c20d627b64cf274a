"""Train the map in rounds. Each dwells on the examples that the one before found hard."""

import time

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss
from torch.nn.functional import cross_entropy

from training import checkpoints
from training.damage_map.examples import CLEAN, Examples
from training.damage_map.network import Network
from training.tiny import scaled
from ungarble._core import Array

BATCH, RATE, DECAY = 128, 4e-3, 0.06
CLEAN_WEIGHT = 1.5  # a false alarm costs more than a miss
OF_CELLS, OF_APPEARANCE = 1.5, 0.15  # the weights of the other losses
HARD = 0.08  # the loss from which an example is mined
INVISIBLE = 2.5  # the loss from which a damaged one is not, since its damage may not show at all
MINED = 3.0  # how much more often such an example is drawn
MIRRORED_PLANES = [*range(12), 13, 12, 14, 15]  # the diagonals change places


def train(jobs: list[Examples], rounds: int, size: int) -> Network:
    """Train for some rounds of `size` examples each."""
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), Network(jobs[0]).to(memory_format=torch.channels_last)
    places = np.array([(k, row) for k, job in enumerate(jobs) for row in range(len(job.grids))])
    is_clean = np.concatenate([job.appearances == CLEAN for job in jobs])
    losses = np.full(len(places), np.inf, np.float32)  # so those not yet seen count as hard
    steps = size // (batch := scaled(BATCH, 8))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, rounds * steps, pct_start=0.06)
    state = network, optimiser, schedule, rng, losses
    for number in checkpoints.resume(train, rounds, *state, key=(size, len(places))):
        started, total = time.perf_counter(), 0.0
        mined = (losses > HARD) & (is_clean | (losses < INVISIBLE)) | np.isinf(losses)
        shares = np.where(mined, MINED, 1)
        for rows in rng.choice(len(places), (steps, batch), p=shares / shares.sum()):
            own, others = _measure_losses(network, _gather(jobs, places[rows], rng))
            optimiser.zero_grad()
            (own.mean() + others).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            losses[rows] = own.detach().numpy()
            total += losses[rows].mean() / steps
        hard = np.isfinite(losses) & (losses > HARD)
        said = f"{hard[is_clean].mean():.1%} of the clean examples are hard"
        print(
            f"round {number + 1}: loss {total:.3f}, {said}, {time.perf_counter() - started:.0f} s",
            flush=True,
        )
    return network.eval()


def _gather(jobs: list[Examples], places: Array, rng: np.random.Generator) -> list[Tensor]:
    """Collect a batch, with half of its pictures mirrored and half with red for blue."""
    grids, facts, opinions, appearances, struck = (
        np.array([jobs[k][column][row] for k, row in places.tolist()]) for column in range(5)
    )
    mirrored, exchanged = rng.random((2, len(grids))) < 0.5
    grids[mirrored] = grids[mirrored][:, MIRRORED_PLANES, :, ::-1]
    struck[mirrored] = struck[mirrored, :, ::-1]
    grids[exchanged, 1:3] = grids[exchanged, 2:0:-1]
    planes = torch.from_numpy(grids).contiguous(memory_format=torch.channels_last)
    return [planes, *map(torch.from_numpy, (facts, opinions, appearances, struck))]


def _measure_losses(network: Network, batch: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Return each example's loss for the odds of damage, and the sum of the other losses."""
    *inputs, appearances, struck = batch
    with torch.autocast("cpu", torch.bfloat16):
        log_odds, appearance, cells = (each.float() for each in network(*inputs))
    damaged = appearances != CLEAN
    weights = torch.where(damaged, 1, CLEAN_WEIGHT)
    own = binary_loss(log_odds, damaged.float(), weights, reduction="none")
    naming = cross_entropy(appearance, appearances, ignore_index=CLEAN, reduction="none").mean()
    return own, OF_CELLS * binary_loss(cells, struck / 255) + OF_APPEARANCE * naming
