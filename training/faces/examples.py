"""Windows for the finder: faces and other things, moved, bent, relit and set before other scenes.

A tile is the neighbourhood of a pose, twice as wide as a window, in two planes: grey levels, and
a mask of where its picture reached.
"""

import numpy as np
import torch
from torch.nn import functional

from ungarble._core import Array
from ungarble.recognition.finding import REACH, WINDOW
from ungarble.recognition.poses import Pyramid, grid, inverse

TILE = grid((2 * WINDOW, 2 * WINDOW), 2 * REACH)
VIEW = torch.from_numpy(grid((WINDOW, WINDOW), REACH).astype(np.complex64))
# The spreads of x, y, log scale and tilt. They cover the gaps between windows, and 30 degrees.
SPREADS = np.array([0.18, 0.18, 0.16, 0.26])

Rng = np.random.Generator


def tiles(picture: Pyramid, poses: Array) -> Array:
    """(n, 2, side, side) bytes."""
    places = poses[:, 0, None, None] + poses[:, 1, None, None] * TILE
    inside = (abs(places.real / picture.shape[1] - 0.5) < 0.5) & (
        abs(places.imag / picture.shape[0] - 0.5) < 0.5
    )
    return np.rint(255 * np.stack([picture.cut(poses, TILE), inside], axis=1)).astype(np.uint8)


def random_moves(rng: Rng, count: int) -> Array:
    """(count, 4) as the network gives them. Many are small, as they are once a window settles."""
    return rng.normal(0, SPREADS, (count, 4)) * rng.choice([0.3, 1], (count, 1), p=[0.4, 0.6])


def _smooth(count: int, planes: int, knots: int) -> torch.Tensor:
    """Random fields of about unit spread."""
    spread = functional.interpolate(
        torch.eye(knots)[None], WINDOW, mode="linear", align_corners=True
    )
    return spread[0].T @ torch.randn(count, planes, knots, knots) @ spread[0]


def _each(count: int, low: float = 0, high: float = 1) -> torch.Tensor:
    return torch.empty(count, 1, 1, 1).uniform_(low, high)


def windows(chosen: Array, moves: Array, scenes: Array) -> torch.Tensor:
    """Views of tiles from which `moves` lead back to their centres, each varied at random."""
    count, (x, y, scale, angle) = len(chosen), moves.T
    poses = inverse(np.column_stack([x + 1j * y, np.exp(scale + 1j * angle)]))
    centre, step = torch.from_numpy(poses.astype(np.complex64)).T[..., None, None]
    places = torch.view_as_real(centre + step * VIEW) / (2 * REACH)
    places = places + 0.014 * _smooth(count, 2, 4).permute(0, 2, 3, 1)
    places[..., 0] *= (_each(count, 0.9, 1.1) * torch.sign(_each(count, -1, 1)))[..., 0]
    views, inside = (
        functional.grid_sample(
            torch.from_numpy(chosen).float(), places, padding_mode="border", align_corners=False
        )
        .div(255)
        .split(1, dim=1)
    )
    oval = (places * torch.tensor([3.0, 2.2])).norm(dim=3)[:, None] / _each(count, 0.9, 1.3)
    inside = torch.where(_each(count) < 0.4, inside * (8 - 8 * oval).clamp(0, 1), inside)
    behind = torch.from_numpy(scenes[:, :1, :WINDOW, :WINDOW]).float() / 255
    behind = torch.where(_each(count) < 0.25, _each(count, -0.5, 1.3).clamp(0, 1), behind)
    views = torch.where(_each(count) < 0.6, torch.lerp(behind, views, inside), views)
    hidden = (_smooth(count, 1, 5) > 1.3) & (_each(count) < 0.25)
    return _relit(torch.where(hidden, behind, views))


def _relit(views: torch.Tensor) -> torch.Tensor:
    count = len(views)
    blurred = functional.avg_pool2d(views, 3, 1, 1, count_include_pad=False)
    views = torch.lerp(views, blurred, _each(count, -0.8, 1)).clamp(1e-4, 1)
    light = _each(count, -0.7, 0.4) + _each(count, 0, 0.4) * _smooth(count, 1, 3)
    views = views ** _each(count, -0.5, 0.5).exp() * light.exp() + _each(count, -0.3, 0.15).clamp(0)
    return (views + torch.randn_like(views) * 0.03 * _each(count) ** 3).clamp(0, 1)
