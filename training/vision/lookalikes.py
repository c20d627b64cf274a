"""Pictures that a camera may have taken, and that have no "up" or no usual colours."""

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw
from scipy import ndimage

from training.made.canvas import Canvas, as_bytes, resized, unit
from ungarble._core import Array


def _spots(c: Canvas, count: int, radius: float) -> Array:
    """Rounded bodies of uneven size, from 0 to 1."""
    picture = Image.new("L", (c.width, c.height))
    for x, y, across, down in c.rng.random((count, 4)):
        half = radius * (0.6 + np.array([across, down]) * 0.7)
        centre = np.array([x * c.width, y * c.height])
        box = (*(centre - half), *(centre + half))
        ImageDraw.Draw(picture).ellipse(box, int(c.rng.integers(130, 256)))
    bent = c.grid() + 2 * radius * (np.array([c.field(1.7), c.field(1.7)]) - 0.5)
    spots = ndimage.map_coordinates(np.asarray(picture, np.float32), bent, order=1, mode="mirror")
    return ndimage.gaussian_filter(spots, c.style.uniform(0.4, 1.5)) / 255


def _cells(c: Canvas) -> tuple[Array, Array]:
    """The nuclei, and what lies between them."""
    radius = c.width * c.pick(0.012, 0.02, 0.035, 0.06, 0.15)
    count = int(c.pick(0.05, 0.15, 0.4) * c.width * c.height / (3 * radius**2)) + 1
    nuclei = _spots(c, count, radius) * (0.6 + 0.5 * c.field(0.7))
    bodies = _spots(c, count, 2 * radius) if c.chance(0.4) else unit(np.abs(c.field(1.4) - 0.5))
    return nuclei, bodies * (0.4 + c.field(c.style.uniform(0.5, 1.2)))


def stained_tissue(c: Canvas) -> Array:
    """By the law of Beer and Lambert, in haematoxylin with eosin, DAB or another dye."""
    second = c.pick((0.07, 0.99, 0.2), (0.2, 0.9, 0.4), (0.27, 0.57, 0.78), c.style.random(3))
    dyes = np.array([(0.65, 0.75, 0.29), second]) * c.style.uniform(0.8, 2.4, (2, 1))
    return as_bytes(c.style.uniform(200, 250) * np.exp(-np.dstack(_cells(c)) @ dyes))


def glowing_cells(c: Canvas) -> Array:
    dyes = c.style.permutation(np.eye(3))[:2] if c.chance(0.6) else np.outer([1, 0.3], [1, 1, 1])
    return as_bytes(255 * np.dstack(_cells(c)) @ dyes + c.rng.normal(10, 4, (*c.shape, 1)))


def land_from_above(c: Canvas) -> Array:
    """Plots that are filled with bits of photographs, with roads and roofs."""
    seeds = c.rng.random((c.pick(3, 8, 30), 2)) * c.shape
    plots = np.abs(c.grid().T[:, :, None] - seeds).max(axis=3).argmin(axis=2).T
    tones = c.rng.normal((95, 105, 80), 14, (len(seeds), 3)) * c.rng.uniform(
        0.5, 1.6, (len(seeds), 1)
    )
    grain = np.tile(resized(close_up(c), c.height // 2 + 1, c.width // 2 + 1), (2, 2, 1))
    ground = 0.7 * tones[plots] + 0.3 * grain[: c.height, : c.width] + 40 * c.field(0.9)[..., None]
    picture = Image.fromarray(as_bytes(ground))
    draw = ImageDraw.Draw(picture)
    for ends in c.rng.uniform(-0.3, 1.3, (c.pick(0, 2, 6), 4)) * c.width:
        draw.line(ends.tolist(), (150, 148, 145), int(c.rng.integers(1, 6)))
    for x, y, across, down in c.rng.random((c.pick(0, 10, 80), 4)) * c.width:
        box = np.array([x, y, x + across / 10 + 2, y + down / 10 + 2])
        draw.rectangle((box + 2).tolist(), (35, 40, 45))
        draw.rectangle(
            box.tolist(), tuple(as_bytes(c.rng.normal(160, 40) + c.rng.normal(0, 15, 3)))
        )
    turned = ndimage.rotate(
        np.asarray(picture), c.rng.uniform(0, 90), reshape=False, order=1, mode="mirror"
    )
    return as_bytes(turned * c.style.uniform(0.8, 1.2, 3))


def close_up(c: Canvas) -> Array:
    """A small part of a photograph, which is most often the surface of something."""
    photograph = c.photographs[c.rng.integers(len(c.photographs))]
    side = max(int(min(photograph.shape[:2]) * c.rng.uniform(0.08, 0.18)), 12)
    top, left = (c.rng.integers(length - side + 1) for length in photograph.shape[:2])
    return photograph[top : top + side, left : left + side]


def heat_maps(c: Canvas) -> Array:
    """Heat or depth in a colour map, with the shapes of a real scene."""
    shades = ndimage.gaussian_filter(c.photograph().mean(axis=2), c.pick(0.5, 1.5, 3))
    name = c.pick("jet", "turbo", "inferno", "magma", "viridis", "plasma", "hot", "coolwarm")
    return colormaps[name](unit(shades), bytes=True)[..., :3]


def through_a_scope(c: Canvas) -> Array:
    """Tissue with vessels, in the round field of a fundus camera or an endoscope."""
    vessels = np.exp(-np.abs(c.field(2.2) - 0.5) * c.style.uniform(40, 120))
    radius = np.hypot(*(c.grid() / np.reshape(c.shape, (2, 1, 1)) - 0.5))
    light = (0.5 + 0.6 * c.field()) * (1 - radius**2) * (1 - 0.5 * vessels)
    tone = c.style.normal((220, 110, 70), 25)
    return as_bytes((light * (radius < c.pick(0.48, 0.55, 1)))[..., None] * tone)


KINDS = (
    *(stained_tissue, stained_tissue, glowing_cells, land_from_above, land_from_above),
    *(close_up, close_up, heat_maps, through_a_scope),
)
