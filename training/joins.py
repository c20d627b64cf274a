"""Train the network that describes the edges of tiles, so that true neighbours cost least to join.

Each step shuffles the tiles of one picture, and asks for the neighbour of each edge among all.
"""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn import functional

from training import checkpoints
from training.made.canvas import resized
from training.sampling import Rng, Sampler, through_jpeg
from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.diagnosis.evidence.levels import to_colours
from ungarble.diagnosis.faults.tiles.edges import INSIDE, OUTSIDE, Edges, Grid, cut_edges
from ungarble.transforms import Tiles

_kernels = load_kernels("ungarble.diagnosis.faults.tiles._placement_kernels")

SOURCES = {
    "photos": 0.6,
    **dict.fromkeys(["aerial scenes", "road scenes", "receipts", "opencv-doc"], 0.05),
    **dict.fromkeys(["openclipart-png", "gimp-help-en", "wesnoth-1.16-data", "adipocytes"], 0.05),
}
SIDES = (4, 7, 8, 10, 12, 14, 16, 16, 18, 20, 20, 24, 25, 28, 28, 30, 32, 32, 35, 40, 48)
POSITIONS, RIVALS = 4000, 10  # along the edges of one step; and the wrong neighbours of each edge
HIDDEN, CONTEXT = 64, 8
TO_OPPONENTS = [[0.299, -0.169, 0.5], [0.587, -0.331, -0.419], [0.114, 0.5, -0.081]]


class Network(nn.Module):
    """Corrects eight plain guesses at a seam, and gives their variances.

    They are its three colours, their slopes along it, and the slopes of two across it. The layers
    see steps in units of their local size, so that they serve for any contrast.
    """

    def __init__(self) -> None:
        super().__init__()
        inputs = 3 * (INSIDE + OUTSIDE + 2) + 1 + CONTEXT
        self.first = nn.Sequential(nn.Conv1d(inputs, HIDDEN, 3, padding=1), nn.ReLU())
        self.whole = nn.Conv1d(HIDDEN, HIDDEN, 1)  # of the mean along the edge
        self.second = nn.Conv1d(HIDDEN, HIDDEN, 3, padding=2, dilation=2)
        self.last = nn.Sequential(
            *(nn.ReLU(), nn.Conv1d(HIDDEN, HIDDEN, 3, padding=1)),
            *(nn.ReLU(), nn.Conv1d(HIDDEN, 16, 1)),
        )
        self.direct = nn.Conv1d(inputs, 8, 3, padding=1)
        nn.init.zeros_(self.direct.weight)
        self.weights = nn.Parameter(torch.full((2, 8), 0.6))
        self.register_buffer("opponents", torch.tensor(TO_OPPONENTS))
        self.register_buffer("signs", torch.tensor([1.0] * 6 + [-1.0] * 2))

    def forward(
        self, lines: torch.Tensor, context: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        lines = (lines @ self.opponents).permute(0, 1, 3, 2)
        edge, across = lines[:, INSIDE - 1], lines[:, 1:] - lines[:, :-1]
        padded = torch.cat([lines[..., :1], lines, lines[..., -1:]], 3)[:, INSIDE - 2 : INSIDE]
        along = (padded[..., 2:] - padded[..., :-2]) / 2
        sizes = (across[:, INSIDE - 4 : INSIDE - 1].abs().mean(1) + along.abs().mean(1)) / 2
        scale = functional.avg_pool1d(sizes, 5, 1, 2, count_include_pad=False) + 0.3
        steps = (torch.cat([across, along], 1) / scale[:, None]).flatten(1, 2)
        squashed = steps / (1 + steps.abs() / 4)
        level, context = (edge[:, :1] / 128 - 1).abs(), context[..., None] + 0 * scale[:, :1]
        hidden = self.first(inputs := torch.cat([squashed, scale.log(), level, context], 1))
        outputs = self.last(hidden + self.second(hidden) + self.whole(hidden.mean(2, keepdim=True)))
        scales = torch.cat([scale, scale, scale[:, :2]], 1)
        guesses = torch.cat([edge, along[:, 1], across[:, INSIDE - 2, :2]], 1)
        means = guesses + scales * (outputs[:, :8] + self.direct(inputs))
        variances = (scales * outputs[:, 8:].clamp(-4, 4).exp()) ** 2 + 1e-3
        tails, spreads = self.weights[0] ** 2 / 4, self.weights[1] / 12
        terms = torch.cat([self.signs, tails, tails - spreads])
        return torch.cat([means, variances], 1).transpose(1, 2), terms


def measure_joins(ours: torch.Tensor, theirs: torch.Tensor, terms: torch.Tensor) -> torch.Tensor:
    """State the kernel's cost so that it has a gradient."""
    signs, tails, spreads = terms.split(8)
    variances = ours[..., 8:] + theirs[..., 8:]
    misfits = variances + (ours[..., :8] - signs * theirs[..., :8]) ** 2
    return misfits.log2().sum(-2) @ tails - variances.log2().sum(-2) @ spreads


def draw_picture(sampler: Sampler, rng: Rng) -> Array:
    """Draw a picture with any scale, turn and order of colours."""
    while True:
        pool = sampler.pools[rng.choice(list(SOURCES), p=list(SOURCES.values()))]
        if min((image := pool[rng.integers(len(pool))]).shape[:2]) >= 100 or len(pool) < 10:
            break
    image = to_colours(np.rot90(image, rng.integers(4))[:, :: rng.choice([1, -1])])
    if rng.random() < 0.65:
        sides = np.multiply(image.shape[:2], 2 ** rng.uniform(-0.6, 1.1)).astype(int).clip(32)
        image = resized(image, *sides, int(rng.choice([1, 2, 3, 4])))
        if rng.random() < 0.5:
            image = through_jpeg(image, int(rng.integers(70, 99)))
    if rng.random() < 0.15:
        image = image[..., rng.permutation(3)] ^ np.uint8(rng.choice([0, 255]))
    if rng.random() < 0.08:
        image = to_colours(np.asarray(Image.fromarray(image).convert("L"))[..., None])
    return image


def make_puzzle(sampler: Sampler, rng: Rng) -> tuple[Edges, Edges, int]:
    """Return the bottom and top edges of shuffled tiles, in their true order, and the columns."""
    image = draw_picture(sampler, rng)
    side = min(int(rng.choice(SIDES)), min(image.shape[:2]) // 3)
    rows = min(len(image) // side, int((POSITIONS / side) ** 0.5) + 1)
    columns = min(image.shape[1] // side, POSITIONS // side // rows)
    top, left = (
        rng.integers(n - side * k + 1) for n, k in zip(image.shape, (rows, columns), strict=False)
    )
    order = rng.permutation(rows * columns)
    part = image[None, top : top + side * rows, left : left + side * columns]
    shuffled = Tiles(rows, columns, tuple(order.tolist())).apply(part)[0]
    if rng.random() < 0.45:
        shuffled = through_jpeg(shuffled, int(rng.integers(72, 98)))
    grid = Grid(*(tuple(range(0, n + 1, side)) for n in shuffled.shape[:2]))
    bottoms, tops = (cut_edges(shuffled, grid, side).select(order) for side in (0, 2))
    return bottoms, tops, columns


def measure_loss(network: Network, bottoms: Edges, tops: Edges, columns: int) -> torch.Tensor:
    """Return the cross-entropy of the true neighbours. The kernel finds their closest rivals."""
    edges, terms = network(
        *(
            torch.from_numpy(np.concatenate(each)).float()
            for each in zip(bottoms, tops, strict=True)
        )
    )
    count, edges = len(bottoms.lines), edges.contiguous()
    uppers = np.arange(count - columns, dtype=np.int32)
    ours = np.r_[uppers, uppers + count + columns]
    truths = np.roll(ours, len(uppers))
    others = (np.arange(count) + count * (ours[:, None] < count)).astype(np.int32)
    costs = _kernels.measure_joins(edges.detach().numpy(), terms.detach().numpy(), ours, others)
    costs[others == truths[:, None]] = -np.inf
    chosen = np.take_along_axis(others, np.argsort(costs, axis=1)[:, : RIVALS + 1], 1)
    theirs = edges.index_select(0, torch.from_numpy(chosen.ravel())).unflatten(0, chosen.shape)
    scores = -measure_joins(edges[ours, None], theirs, terms)
    surprises = scores.logsumexp(1) - scores[:, 0]
    return (8 * (surprises / 8).log1p()).mean()  # an outline on a seam must not drag it along


def train(sampler: Sampler, epochs: int, steps: int) -> Network:
    """Train a new network for some epochs of so many steps."""
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), Network()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, epochs * steps, pct_start=0.05)
    for epoch in checkpoints.resume(train, epochs, network, optimiser, schedule, rng):
        losses = []
        for _ in range(steps):
            optimiser.zero_grad()
            (loss := measure_loss(network, *make_puzzle(sampler, rng))).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.3f}", flush=True)
    return network


def export(network: Network, path: Path) -> None:
    """Write the network for any number of edges of any length."""
    axes = {
        "lines": {0: "count", 2: "length"},
        "context": {0: "count"},
        "described": {0: "count", 1: "length"},
    }
    torch.onnx.export(
        network.eval(),
        (torch.zeros(2, INSIDE + OUTSIDE, 8, 3), torch.zeros(2, CONTEXT)),
        path,
        input_names=["lines", "context"],
        output_names=["described", "terms"],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
