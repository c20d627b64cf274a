"""Clean arrays that a fault could have made, or that are no pictures. Each function gives a set."""

import numpy as np
from PIL import Image
from scipy import ndimage


def _hills(rng, count, shape=(64, 64)):
    fields = ndimage.gaussian_filter(rng.normal(size=(count, *shape)), (0, 6, 6))
    return fields / fields.std()


def hsv_images(rng, pictures):
    return np.stack([Image.fromarray(x).convert("HSV") for x in pictures])


def angle_maps(rng, pictures):
    down, across = np.gradient(
        ndimage.gaussian_filter(pictures.mean(axis=3), (0, 2, 2)), axis=(1, 2)
    )
    return ((np.arctan2(down, across) / np.pi + 1) * 127.9).astype("u1")


def phase_maps(rng, pictures):
    phases = np.angle(np.exp(3j * _hills(rng, len(pictures))))
    return ((phases / np.pi + 1) * 127.9).astype("u1")


def packed_heights(rng, pictures):
    heights = (32768 + 300 * _hills(rng, len(pictures))) * 256
    return np.stack([heights // 65536, heights // 256 % 256, heights % 256], axis=3).astype("u1")


def signal_arrays(rng, pictures):
    tones = rng.uniform(1, 20, (len(pictures), 32, 1)) * np.linspace(0, 2 * np.pi, 256)
    waves = np.sin(tones + rng.uniform(0, 7, (len(pictures), 32, 1)))
    return (waves + rng.normal(0, 0.1, waves.shape)).astype("f4")


def patch_tokens(rng, pictures):
    side = pictures.shape[1] // 8
    patches = pictures.reshape(len(pictures), 8, side, 8, side, 3).swapaxes(2, 3)
    flat = patches.reshape(len(pictures), 64, -1) / 255 - 0.5
    return (flat @ rng.normal(size=(flat.shape[2], 192))).astype("f4")


SETS = [hsv_images, angle_maps, phase_maps, packed_heights, signal_arrays, patch_tokens]
