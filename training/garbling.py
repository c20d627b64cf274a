"""Damage that no family explains. It teaches the detector what garbled looks like in general, and
the decision that the best repair may still be wrong.

Each function takes (n, height, width, 3) bytes. The benchmark has further ones, which are never
trained on.
"""

from collections.abc import Callable

import numpy as np
from PIL import Image

from training.made.canvas import resized
from training.sampling import Rng, through_jpeg
from ungarble._core import Array
from ungarble.diagnosis.faults import layout, pixel_formats, strides
from ungarble.transforms import Mismatch


def palette_indices(images: Array, rng: Rng) -> Array:
    """In the order of one of the usual ways to choose a palette, or in none."""
    pictures, way = [Image.fromarray(x) for x in images], int(rng.integers(5))
    if way == 4:
        dither = rng.choice([Image.Dither.NONE, Image.Dither.FLOYDSTEINBERG])
        indices = np.stack([x.convert("P", dither=Image.Dither(dither)) for x in pictures])
    else:
        method = [Image.Quantize.MEDIANCUT, Image.Quantize.FASTOCTREE][way % 2]
        indices = np.stack([x.quantize(256, method) for x in pictures])
    if min(len(np.unique(each)) for each in indices) < 24:
        raise Mismatch("so few indices look like the labels of a map")
    return (rng.permutation(256).astype(np.uint8)[indices] if way < 1 else indices)[..., None]


def inserted_bytes(images: Array, rng: Rng) -> Array:
    flat = images.reshape(len(images), -1)
    count = max(int(flat.shape[1] * rng.choice([0.0005, 0.004])), 4)
    longer = np.insert(flat, rng.integers(flat.shape[1], size=count), rng.integers(256), axis=1)
    return longer[:, : flat.shape[1]].reshape(images.shape)


def decoded_and_compressed(images: Array, rng: Rng) -> Array:
    """A wrong pixel format that has been through JPEG, as in a report of a bug."""
    damaged = pixel_formats.FAULT.plant(images, rng).damaged
    if damaged.dtype != np.uint8 or damaged.shape[3] not in (1, 3):
        raise Mismatch("JPEG cannot hold it")
    return np.array([through_jpeg(image, int(rng.integers(70, 96))) for image in damaged])


def jittered_rows(images: Array, rng: Rng) -> Array:
    _, height, width, _ = images.shape
    shifts = rng.integers(max(width // rng.choice([1, 8]), 6), size=height).repeat(
        rng.choice([1, 1, 4])
    )
    return images[:, np.arange(height)[:, None], (np.arange(width) + shifts[:height, None]) % width]


def tiles_turned(images: Array, rng: Rng) -> Array:
    side = int(rng.choice([n for n in (4, 8, 16, 32) if 3 * n <= max(min(images.shape[1:3]), 12)]))
    turned = images.copy()
    for top in range(0, images.shape[1] - side + 1, side):
        for left in range(0, images.shape[2] - side + 1, side):
            tile = np.s_[:, top : top + side, left : left + side]
            turned[tile] = np.rot90(images[tile], rng.integers(4), (1, 2))
    return turned


def values_mixed_up(images: Array, rng: Rng) -> Array:
    if rng.random() < 0.2:
        return rng.integers(256, size=images.shape, dtype=np.uint8)[..., : rng.choice([1, 3])]
    if rng.random() < 0.5:
        return images * np.uint8(rng.integers(3, 250))
    return rng.permutation(256).astype(np.uint8)[images]


def mixed_across_images(images: Array, rng: Rng) -> Array:
    """The axis of a batch, a clip or a volume, reshaped in among those of the picture."""
    count, reach = int(rng.choice([2, 3, 4, 5, 8, 12, 16, 24, 32])), rng.choice([1, 2, 50])
    images, order = images[..., : rng.choice([1, 3])], rng.permutation(4)
    if order[0] == 0 or (tuple(order[-3:]) in ((1, 2, 3), (3, 1, 2), (2, 1, 3))):
        order = np.array([1, 2, 3, 0])
    shifts = (rng.integers(-reach, reach + 1, (count, 2)) + 1).cumsum(axis=0)
    shown = rng.integers(count)

    def mixed(image: Array) -> Array:
        batch = np.array([np.roll(image, shift, (0, 1)) for shift in shifts])
        return batch.transpose(order).reshape(batch.shape)[shown]

    return np.array([*map(mixed, images)])


def garbled_and_resized(images: Array, rng: Rng) -> Array:
    """As a figure shows a large image, or as a pipeline resizes what it has garbled."""
    fault = (layout.FAULT, layout.FAULT, strides.FAULT)[rng.integers(3)]
    damaged = fault.plant(images[..., : rng.choice([1, 3, 3])], rng).damaged
    if min(damaged.shape[1:3]) < 48:
        raise Mismatch("too little would be left to see")
    sides = (
        np.array(damaged.shape[1:3])
        * rng.uniform(0.35 if min(damaged.shape[1:3]) > 200 else 0.6, 1.3)
    ).astype(int)
    return np.array([resized(image, *sides, Image.Resampling.HAMMING) for image in damaged])


GARBLINGS: tuple[Callable[[Array, Rng], Array], ...] = (
    *(palette_indices, palette_indices, palette_indices, inserted_bytes, decoded_and_compressed),
    *(jittered_rows, tiles_turned, values_mixed_up),
    *(mixed_across_images, garbled_and_resized, garbled_and_resized),
)
