"""The network of the map, and its export to ONNX."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.damage_map.examples import Examples
from ungarble._core import Array
from ungarble.diagnosis.evidence.damage_map import APPEARANCES
from ungarble.diagnosis.evidence.map_inputs import CELLS, PLANES, MapInputs

FINE, COARSE = 48, 80  # channels, on a quarter and on an eighth of the grid's side
SUMMARY, CONTEXT = 128, 48
WITHHELD = 0.4  # the share of the examples for which training hides the detector's opinion


def _convolve(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Standardise(nn.Module):
    def __init__(self, sample: Array) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(sample.mean(axis=0)))
        self.spread = nn.Buffer(torch.tensor(sample.std(axis=0) + 0.05))

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) / self.spread).clamp(-6, 6)


def _whiten(grids: Array) -> nn.Conv2d:
    """Make a fixed layer that decorrelates the planes. Their small differences are what tells."""
    cells = grids[:, :, ::3, ::3].swapaxes(0, 1).reshape(PLANES, -1) / 64 - 2
    variances, axes = np.linalg.eigh(np.cov(cells))
    matrix = axes / np.sqrt(variances + 2e-3) @ axes.T
    layer = nn.Conv2d(PLANES, PLANES, 1).requires_grad_(False)
    layer.weight[..., 0, 0] = torch.from_numpy(matrix)
    layer.bias[:] = torch.from_numpy(-matrix @ cells.mean(axis=1))
    return layer


class Network(nn.Module):
    """Convolutions at three scales, pooled into the odds, and led back into a map."""

    def __init__(self, sample: Examples) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            _whiten(sample.grids),
            _convolve(PLANES, 32, 2),
            _convolve(32, FINE, 2),
            _convolve(FINE, FINE),
        )
        self.coarse = nn.Sequential(_convolve(FINE, COARSE, 2), _convolve(COARSE, COARSE))
        self.whole = _convolve(COARSE, 96, 2)
        self.facts = _Standardise(sample.facts)
        self.summary = nn.Sequential(
            nn.Linear(3 * FINE + 2 * COARSE + 2 * 96 + sample.facts.shape[1], SUMMARY), nn.ReLU()
        )
        self.opinion = nn.Sequential(
            _Standardise(sample.opinions), nn.Linear(sample.opinions.shape[1], CONTEXT), nn.ReLU()
        )
        self.head = nn.Sequential(
            nn.Linear(SUMMARY + CONTEXT, 96), nn.ReLU(), nn.Linear(96, 1 + len(APPEARANCES) + 32)
        )
        self.from_fine, self.from_coarse = nn.Conv2d(FINE, 32, 1), nn.Conv2d(COARSE, 32, 1)
        self.cells = nn.Sequential(nn.ReLU(), nn.Conv2d(32, 4, 1), nn.PixelShuffle(2))

    def forward(self, grids: Tensor, facts: Tensor, opinions: Tensor) -> tuple[Tensor, ...]:
        """Return the log-odds of damage, the logits of its appearance, and the map."""
        fine = self.fine(grids.to(torch.bfloat16 if self.training else torch.float32) / 64 - 2)
        whole = self.whole(coarse := self.coarse(fine))
        side = CELLS // 4
        pools = [
            functional.avg_pool2d(x, side // n) for x, n in ((fine, 1), (coarse, 2), (whole, 4))
        ]
        pools += [functional.max_pool2d(x, side // n) for x, n in ((coarse, 2), (whole, 4))]
        for line in ((1, side), (side, 1)):  # a seam runs along a whole row or column
            pools.append(functional.max_pool2d(functional.avg_pool2d(fine, line), line[::-1]))
        pooled = torch.cat(pools, dim=1).flatten(1)
        summary = self.summary(torch.cat([pooled, self.facts(facts).to(pooled.dtype)], dim=1))
        opinion = self.opinion(opinions)
        if self.training:
            opinion = opinion * (torch.rand(len(opinion), 1) > WITHHELD)
        outputs = self.head(torch.cat([summary, opinion], dim=1))
        log_odds, appearance, context = outputs.split([1, len(APPEARANCES), 32], dim=1)
        above = functional.interpolate(self.from_coarse(coarse), scale_factor=2)
        cells = self.cells(self.from_fine(fine) + above + context[..., None, None])
        return log_odds[:, 0], appearance if self.training else appearance.softmax(1), cells[:, 0]


def export(network: Network, sample: Examples, path: Path) -> None:
    """Write the network."""
    inputs = tuple(torch.tensor(getattr(sample, name)[:2]) for name in MapInputs._fields)
    outputs = ["log_odds", "appearances", "cells"]
    torch.onnx.export(
        network.eval().to(memory_format=torch.contiguous_format),
        inputs,
        path,
        input_names=list(MapInputs._fields),
        output_names=outputs,
        dynamic_axes={name: {0: "images"} for name in (*MapInputs._fields, *outputs)},
        opset_version=17,
        dynamo=False,
    )
