"""Train the detector, and export it to ONNX."""

import json
import time
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from training import checkpoints
from training.examples import CLASSES, Examples
from ungarble._core import Array
from ungarble.diagnosis.evidence.detector_inputs import PLANES, SIDE, TRAITS, expand_planes

CROPS = 256  # in a batch
RATE = 4e-3
CLEAN_WEIGHT = 1.5  # a false alarm costs more than a miss


def _convolution(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Network(nn.Module):
    """Four convolutions on each view, pooled over places and views, and joined with the traits."""

    def __init__(self, traits: Array) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.from_numpy(traits.mean(axis=0)))
        self.spread = nn.Buffer(torch.from_numpy(traits.std(axis=0) + 0.05))
        self.fine = nn.Sequential(_convolution(PLANES, 32, 2), _convolution(32, 48, 2))
        self.coarse = nn.Sequential(_convolution(48, 48, 1), _convolution(48, 80, 2))
        self.traits = nn.Sequential(
            nn.Linear(TRAITS, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU()
        )
        self.head = nn.Sequential(
            nn.Linear(2 * (48 + 2 * 80) + 128, 192),
            nn.ReLU(),
            nn.Linear(192, 96),
            nn.ReLU(),
            nn.Linear(96, len(CLASSES)),
        )

    def forward(self, planes: Tensor, traits: Tensor) -> Tensor:
        crops = planes.flatten(0, 1)
        if self.training:
            crops = crops.to(torch.bfloat16, memory_format=torch.channels_last)
        fine = self.fine(crops)
        coarse = self.coarse(fine)
        pools = [nn.functional.adaptive_avg_pool2d(each, 1) for each in (fine, coarse)]
        pooled = torch.cat([*pools, nn.functional.max_pool2d(coarse, SIDE // 8)], dim=1)
        views = pooled.reshape(-1, planes.shape[1], 48 + 2 * 80)
        whole = self.traits(((traits - self.mean) / self.spread).clamp(-8, 8))
        return self.head(torch.cat([views.mean(dim=1), views.amax(dim=1), whole], dim=1))


def _batches(examples: list[Examples], rng: np.random.Generator) -> list[tuple[Examples, Array]]:
    batches = [
        (each, rows)
        for each in examples
        for rows in np.array_split(
            rng.permutation(len(each.labels)), each.crops[:, :, 0, 0, 0].size // CROPS + 1
        )
    ]
    return [batches[k] for k in rng.permutation(len(batches))]


def _inputs(examples: Examples, rows: Array) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(expand_planes(examples.crops[rows])), torch.from_numpy(
        examples.traits[rows]
    )


def train(examples: list[Examples], epochs: int) -> Network:
    """Train the network for some epochs."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    network = Network(np.concatenate([each.traits for each in examples]))
    network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.08, fused=True)
    steps = epochs * len(_batches(examples, rng))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.08)
    weights = torch.tensor([CLEAN_WEIGHT] + [1.0] * (len(CLASSES) - 1))
    for epoch in checkpoints.resume(train, epochs, network, optimiser, schedule, rng, key=steps):
        network.train()
        started, losses = time.perf_counter(), []
        for each, rows in _batches(examples, rng):
            with torch.autocast("cpu", torch.bfloat16):
                logits = network(*_inputs(each, rows)).float()
            labels = torch.from_numpy(each.labels[rows])
            odds = logits[:, 1:].logsumexp(dim=1) - logits[:, 0]
            # Whether an image is damaged matters more than by which family.
            loss = nn.functional.binary_cross_entropy_with_logits(
                odds, (labels > 0).float(), weights[labels]
            )
            total = loss + 0.5 * nn.functional.cross_entropy(logits, labels)
            optimiser.zero_grad()
            total.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        print(
            f"epoch {epoch + 1}: loss {np.mean(losses):.4f}, {time.perf_counter() - started:.0f} s",
            flush=True,
        )
    return network.eval()


def export(network: Network, path: Path) -> None:
    """Write the network, with the names of its classes."""
    inputs = (torch.zeros(2, 4, PLANES, SIDE, SIDE), torch.zeros(2, TRAITS))
    axes = {"planes": {0: "images", 1: "views"}, "traits": {0: "images"}, "logits": {0: "images"}}
    torch.onnx.export(
        network,
        inputs,
        path,
        input_names=["planes", "traits"],
        output_names=["logits"],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"classes": json.dumps(CLASSES)})
    onnx.save(model, path)
