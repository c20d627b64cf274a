"""The frozen backbone: DINOv2-small (Oquab et al. 2023), run by PyTorch.

Its weights go into PyTorch's own encoder layers, since importing Transformers for them would take
longer than most scans do.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from ungarble._core import Array
from ungarble.diagnosis.evidence.vision.views import PATCH

WIDTH, HEADS, GRID = 384, 6, 37
TAPPED = (6, 9, 12)  # the layers whose tokens the heads read
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Backbone:
    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        """`weights` are named as on the Hugging Face hub."""
        self._device = torch.accelerator.current_accelerator(True) or torch.device("cpu")
        self._start = {
            k: v.float().to(self._device) for k, v in _under("embeddings.", weights).items()
        }
        self._layers = [
            _layer(_under(f"encoder.layer.{k}.", weights)).to(self._device)
            for k in range(max(TAPPED))
        ]

    @torch.inference_mode()
    def tokens(self, views: Array) -> Array:
        """(n, tapped layers, 1 + patches, WIDTH), of square RGB bytes. The class token is first."""
        start, tapped = self._start, []
        mean, spread = torch.tensor([MEAN, SPREAD], device=self._device)
        pixels = (torch.tensor(views, device=self._device) / 255 - mean) / spread
        kernel, bias = (start[f"patch_embeddings.projection.{part}"] for part in ("weight", "bias"))
        patches = nn.functional.conv2d(pixels.permute(0, 3, 1, 2), kernel, bias, stride=PATCH)
        first, places = start["position_embeddings"].tensor_split([1], dim=1)
        places = places.mT.reshape(1, WIDTH, GRID, GRID)
        patches += nn.functional.interpolate(places, patches.shape[2:], mode="bicubic")
        first = (first + start["cls_token"]).expand(len(views), 1, WIDTH)
        tokens = torch.cat([first, patches.flatten(2).mT], dim=1)
        for depth, layer in enumerate(self._layers, 1):
            tokens = layer(tokens)
            tapped += [tokens] * (depth in TAPPED)
        return nn.functional.layer_norm(torch.stack(tapped, dim=1), [WIDTH]).cpu().numpy()


def _under(prefix: str, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}


def _layer(weights: Mapping[str, Tensor]) -> nn.Module:
    """Build one layer, with the scale of each branch folded into its last weights."""
    state: dict[str, Tensor] = {}
    for part in ("weight", "bias"):
        inputs = [weights[f"attention.attention.{k}.{part}"] for k in ("query", "key", "value")]
        first, second = (weights[f"layer_scale{k}.lambda1"] for k in (1, 2))
        if part == "weight":
            first, second = first[:, None], second[:, None]
        state |= {
            f"self_attn.in_proj_{part}": torch.cat(inputs),
            f"self_attn.out_proj.{part}": first * weights[f"attention.output.dense.{part}"],
            f"linear1.{part}": weights[f"mlp.fc1.{part}"],
            f"linear2.{part}": second * weights[f"mlp.fc2.{part}"],
            **{f"norm{k}.{part}": weights[f"norm{k}.{part}"] for k in (1, 2)},
        }
    # On the device "meta" it draws no first weights, which would move the caller's random seed.
    layer = nn.TransformerEncoderLayer(
        WIDTH, HEADS, 4 * WIDTH, 0, "gelu", 1e-6, batch_first=True, norm_first=True, device="meta"
    )
    layer.load_state_dict(state, assign=True)
    return layer.float().eval()
