"""The heads: a small network that reads each patch's token, its place and its colour."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ungarble.diagnosis.evidence.vision.backbone import TAPPED, WIDTH
from ungarble.diagnosis.evidence.vision.states import COLOURS, KINDS, NEGATIVE, TURNS

HIDDEN, SHADES, DROPOUT = 96, 24, 0.2
TO_OPPONENTS = torch.tensor([[0.3, 2.0, 1.0], [0.4, -2.0, 1.0], [0.3, 0.0, -2.0]])


class Heads(nn.Module):
    """The backbone was trained to overlook mirroring and hue, so these are put back by hand.

    A token says how high up its content belongs, and that is held against where the patch lies. It
    also says what colour to expect, and that is held against the patch with each fault undone.
    """

    def __init__(self, tokens: Tensor) -> None:
        """`tokens` are a sample, to scale the inputs by."""
        super().__init__()
        flat = tokens.movedim(1, 2).flatten(2)
        self.register_buffer("mean", flat.mean(dim=(0, 1)))
        self.register_buffer("spread", flat.std(dim=(0, 1)))
        self.register_buffer("usual", tokens[:, -1, 0].mean(dim=0))
        self.register_buffer("undoings", _undoings())
        self.register_buffer("sharpness", torch.ones(2))
        self.patch = nn.Linear(len(TAPPED) * WIDTH, HIDDEN)
        self.shade = nn.Sequential(nn.Linear(7, 32), nn.ReLU(), nn.Linear(32, SHADES))
        self.own_shade = nn.Linear(SHADES, HIDDEN)
        self.sizes = [2, len(TURNS), 1, len(COLOURS), SHADES]
        self.votes = nn.Linear(HIDDEN, sum(self.sizes))
        self.kind = nn.Sequential(
            nn.Linear(2 * len(TAPPED) * WIDTH, 48), nn.ReLU(), nn.Linear(48, len(KINDS))
        )
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, tokens: Tensor, places: Tensor, colours: Tensor) -> tuple[Tensor, ...]:
        """Logits of turn, colours and kind: those of the whole picture, and then of each patch.

        Args:
            tokens: (n, layers, 1 + patches, WIDTH).
            places: (patches, 2): down and across, from -1 to 1.
            colours: (n, patches, 4, 3), from -0.5 to 0.5.
        """
        tokens = (tokens.transpose(1, 2).flatten(2) - self.mean) / self.spread
        kept = self.dropout(torch.ones_like(tokens[:, :1]))
        whole, patches = tokens[:, 0] * kept[:, 0], tokens[:, 1:] * kept
        if self.training:  # one quarter of each patch is enough then
            colours = colours[:, :, torch.randint(4, (1,))]
        repairs = torch.einsum("npqc,fcd->npfqd", colours, self.undoings)
        shades = self.shade(_described(repairs)).mean(dim=3)
        hidden = self.patch(patches) + self.own_shade(shades[:, :, 0])
        weights, turn, height, colour, expected = self.votes(hidden.relu()).split(self.sizes, -1)
        turn = turn + 2 * height * torch.cat([-places, places], dim=1)
        colour = colour + (shades * expected[:, :, None]).sum(-1)
        weights = weights.sigmoid() / weights.sigmoid().sum(dim=1, keepdim=True)
        return (
            self.sharpness[0] * 3 * (turn * weights[..., :1]).sum(dim=1),
            self.sharpness[1] * 3 * (colour * weights[..., 1:]).sum(dim=1),
            self.kind(torch.cat([whole, patches.mean(dim=1)], dim=1)),
            turn,
            colour,
        )


def _undoings() -> Tensor:
    """For each colour fault, its repair as a matrix. No matrix repairs a mosaic."""
    basis = np.eye(3, dtype=np.float32)[None, None]
    matrices = [each.undo(basis)[0, 0] for each in COLOURS[:NEGATIVE]]
    return torch.from_numpy(np.array([*matrices, -basis[0, 0], basis[0, 0]]))


def _described(colours: Tensor) -> Tensor:
    """Brightness and two opponent colours, the hue of those, and how strong it is."""
    opponents = colours @ TO_OPPONENTS
    strength = (opponents[..., 1:].square().sum(-1, keepdim=True) + 0.003).sqrt()
    hue = opponents[..., 1:] / strength
    return torch.cat([2 * opponents, 2 * hue, strength, hue[..., :1] * hue[..., 1:] * 3], dim=-1)


class _Whole(nn.Module):
    def __init__(self, heads: Heads) -> None:
        super().__init__()
        self.heads, self.usual = heads, heads.usual

    def forward(self, tokens: Tensor, places: Tensor, colours: Tensor) -> tuple[Tensor, ...]:
        logits = self.heads(tokens, places, colours)[:3]
        gist = nn.functional.normalize(tokens[:, -1, 0] - self.usual)
        return *(each.log_softmax(-1) for each in logits), gist


def export(heads: Heads, path: Path) -> None:
    inputs = torch.zeros(2, len(TAPPED), 5, WIDTH), torch.zeros(4, 2), torch.zeros(2, 4, 4, 3)
    axes = {
        "tokens": {0: "images", 2: "tokens"},
        "places": {0: "patches"},
        "colours": {0: "images", 1: "patches"},
    }
    torch.onnx.export(
        _Whole(heads).eval(),
        inputs,
        path,
        input_names=list(axes),
        output_names=["turn", "colour", "kind", "gist"],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
