"""Damage that no family explains. It teaches the detector what garbled looks like in general, and
the decision that the best repair may still be wrong.

Each function takes (n, height, width, 3) bytes. The benchmark has further ones, which are never
trained on.
"""

from collections.abc import Callable

import numpy as np
from PIL import Image

from ungarble._core import Array

Rng = np.random.Generator


def _read_as(buffers: Array, height: int, width: int, channels: int) -> Array:
    """As many whole rows as the buffers hold, up to `height`."""
    flat = buffers.reshape(len(buffers), -1)
    rows = min(height, flat.shape[1] // (width * channels))
    return flat[:, : rows * width * channels].reshape(len(flat), rows, width, channels)


def _with_channels(images: Array, count: int) -> Array:
    colour = images if count > 2 else images[..., 1:2]
    return np.concatenate([colour, np.full_like(images[..., : 1 - count % 2], 255)], axis=3)


def other_channel_count(images: Array, rng: Rng) -> Array:
    written, read = [(4, 3), (1, 3), (3, 4), (1, 3), (3, 1), (4, 1), (1, 4), (2, 3)][
        rng.integers(8)
    ]
    _, height, width, _ = images.shape
    if written < read and rng.random() < 0.4:
        width = width * written // read
    return _read_as(_with_channels(images, written), height, width, read)


def words_as_bytes(images: Array, rng: Rng) -> Array:
    plain = images[..., 1:2] if rng.random() < 0.6 else images
    words = plain.astype(np.uint16) << 8 | rng.integers(256, size=plain.shape, dtype=np.uint16)
    _, height, width, channels = plain.shape
    return _read_as(
        (words >> int(rng.choice([0, 4, 6]))).view(np.uint8),
        height,
        width * rng.integers(1, 3),
        channels,
    )


def packed_bits_as_bytes(images: Array, rng: Rng) -> Array:
    group = int(rng.choice([2, 4]))  # pixels that share one byte of low bits
    grey = images[:, :, : images.shape[2] // group * group, 1]
    groups = grey.reshape(*grey.shape[:2], -1, group)
    low = rng.integers(256, size=(*groups.shape[:3], 1), dtype=np.uint8)
    return np.concatenate([groups, low], axis=3).reshape(*grey.shape[:2], -1, 1)


def rgb565(images: Array, rng: Rng) -> Array:
    red, green, blue = np.moveaxis(images.astype(np.uint16), 3, 0)
    words = red >> 3 << 11 | green >> 2 << 5 | blue >> 3
    if rng.random() < 0.3:
        return _read_as(words.view(np.uint8), *words.shape[1:], 3)
    words = words.byteswap()
    return np.stack([words >> 11 << 3, words >> 5 << 2, words << 3], axis=3).astype(np.uint8)


def uyvy_as_yuyv(images: Array, rng: Rng) -> Array:
    to_yuv = np.array([[0.299, -0.169, 0.5], [0.587, -0.331, -0.419], [0.114, 0.5, -0.081]])
    luma, u, v = np.moveaxis(images[:, :, : images.shape[2] // 2 * 2] @ to_yuv, 3, 0)
    chroma = np.stack([u[..., ::2], v[..., ::2]], axis=3).reshape(luma.shape) + 128
    if rng.random() < 0.25:  # it was 16-bit grey, whose low byte is noise
        chroma = rng.integers(256, size=luma.shape)
    misread = [chroma, luma[..., ::2].repeat(2, 2) - 128, luma[..., 1::2].repeat(2, 2) - 128]
    return (np.stack(misread, axis=3) @ np.linalg.inv(to_yuv)).clip(0, 255).astype(np.uint8)


def palette_indices(images: Array, rng: Rng) -> Array:
    indices = np.stack(
        [Image.fromarray(x).quantize(256, Image.Quantize.FASTOCTREE) for x in images]
    )
    return (
        rng.permutation(256).astype(np.uint8)[indices][..., None]
        if rng.random() < 0.5
        else indices[..., None]
    )


def bit_order(images: Array, rng: Rng) -> Array:
    grey = images[:, :, : images.shape[2] // 8 * 8, 1]
    bits = (grey > np.median(grey)).astype(np.uint8)
    if rng.random() < 0.3:
        unpacked = np.unpackbits((255 * bits).reshape(len(bits), -1), axis=1)
        return _read_as(255 * unpacked, *grey.shape[1:], 1)
    return 255 * bits.reshape(*grey.shape[:2], -1, 8)[..., ::-1].reshape(*grey.shape, 1)


def inserted_bytes(images: Array, rng: Rng) -> Array:
    """As when a file is written in text mode."""
    flat = images.reshape(len(images), -1)
    places = rng.integers(
        flat.shape[1], size=max(int(flat.shape[1] * rng.choice([0.0005, 0.004])), 4)
    )
    return _read_as(np.insert(flat, places, 13, axis=1), *images.shape[1:])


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


GARBLINGS: tuple[Callable[[Array, Rng], Array], ...] = (
    *(other_channel_count, other_channel_count, other_channel_count, words_as_bytes),
    *(packed_bits_as_bytes, rgb565, uyvy_as_yuyv, palette_indices, bit_order, inserted_bytes),
    *(jittered_rows, tiles_turned, values_mixed_up),
)
