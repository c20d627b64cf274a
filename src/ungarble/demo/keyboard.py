"""A broken keyboard with bundled glyphs: digits of MNIST, and letters in a wavering hand."""

from importlib import resources

import numpy as np
from PIL import Image, ImageDraw

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.devices.keyboard import Task, make_task

SIDE = 28


def letters(letter: str, count: int, rng: np.random.Generator) -> Array:
    """A printed letter, bent and thickened differently each time."""
    glyphs = []
    for _ in range(count):
        page = Image.new("L", (SIDE, SIDE))
        style = {"font_size": int(rng.integers(22, 29)), "stroke_width": int(rng.integers(2))}
        ImageDraw.Draw(page).text((SIDE / 2, SIDE / 2), letter, 255, anchor="mm", **style)  # type: ignore[arg-type]
        bend = 35 * ndimage.gaussian_filter(rng.normal(size=(2, SIDE, SIDE)), (0, 5, 5))
        glyphs.append(
            ndimage.map_coordinates(np.asarray(page), np.indices(page.size) + bend, order=1)
        )
    return np.stack(glyphs)


def glyphs(rng: np.random.Generator) -> tuple[dict[str, Array], Array]:
    """The glyphs of the twelve keys that still work, and those of other digits."""
    with (resources.files(__package__) / "mnist.npz").open("rb") as file, np.load(file) as mnist:
        images, labels = mnist["images"], mnist["labels"]
    keys = {letter: letters(letter, 120, rng) for letter in "ABEFOI"}
    keys |= {digit: images[labels == int(digit)] for digit in "012478"}
    return keys, images[np.isin(labels, (3, 5, 6, 9))]


def task() -> Task:
    rng = np.random.default_rng(0)
    return make_task(*glyphs(rng), passwords=100, rng=rng)
