"""The finder's network, and its export."""

from pathlib import Path

import torch
from torch import nn

from ungarble._core import Array
from ungarble.recognition.finding import WINDOW

LAYERS = ((2, 24, 4, 2), (24, 48, 3, 2), (48, 64, 3, 1), (64, 80, 3, 2), (80, 128, 2, 1))
"""Planes in and out, kernel and stride. None is padded, so a window may slide over any picture."""


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for before, after, kernel, stride in LAYERS:
            self.layers.extend(
                [
                    nn.Conv2d(before, after, kernel, stride, bias=False),
                    nn.BatchNorm2d(after),
                    nn.ReLU(),
                ]
            )
        self.head = nn.Conv2d(LAYERS[-1][1], 5, 1)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        """Its layers see contrast alone, on two scales, so that light matters little."""
        logs = torch.log(planes + 0.02)
        smooth = _mean(logs)
        detail = logs[..., 2:-2, 2:-2] - smooth
        fine = detail[..., 2:-2, 2:-2] / (_mean(detail.abs()) + 0.02)
        coarse = torch.tanh(3 * (logs[..., 4:-4, 4:-4] - _mean(smooth)))
        contrast = torch.cat([fine / 2, coarse], dim=1)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training):
            features = self.layers(contrast.contiguous(memory_format=torch.channels_last))
        return self.head(features.float())

    def run(self, planes: Array) -> Array:
        with torch.no_grad():
            return self.eval()(torch.from_numpy(planes)).numpy()


def _mean(planes: torch.Tensor) -> torch.Tensor:
    """Over 5 x 5 pixels. Sums of slices are several times faster than pooling one plane."""
    for _ in range(2):
        pairs = planes[..., 1:, :] + planes[..., :-1, :]
        planes = (pairs[..., :-3, :] + pairs[..., 2:-1, :] + planes[..., 4:, :]).transpose(2, 3)
    return planes / 25


def export(network: Network, path: Path) -> None:
    axes = {
        name: {0: "views", 2: f"{name}_rows", 3: f"{name}_columns"}
        for name in ("planes", "outputs")
    }
    torch.onnx.export(
        network.eval(),
        (torch.zeros(2, 1, WINDOW, WINDOW),),
        path,
        input_names=["planes"],
        output_names=["outputs"],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
