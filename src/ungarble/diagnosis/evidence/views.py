"""What the detector is shown of an image: a few crops, a thumbnail, and measures of the whole.

A change here needs a new training.
"""

from dataclasses import dataclass

import numpy as np

from ungarble._compiled import compiled, inner
from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.diagnosis.evidence.measures import MEASURES, measure

SIDE = 32  # of a crop
ONE_CROP = 40  # an image with no longer side than this is shown as one crop
PLANES = 16
TRAITS = MEASURES + 10
CROP, THUMBNAIL = 1, 2  # what a view's last plane holds wherever it has a pixel

_STEPS = np.arange(-510, 511)
_SIGNED_LOG = (np.sign(_STEPS) * np.log1p(np.abs(_STEPS)) / 2.5).astype(np.float32)


@dataclass(frozen=True)
class Views:
    """`crops` is (n, 1 or 4, 5, SIDE, SIDE) uint8: three colours, alpha and a mask. `traits` is
    (n, TRAITS): the measures, and then facts about the size and type."""

    crops: Array
    traits: Array


def views(images: Array) -> Views:
    """The views of (n, height, width, channels) images of any type, at least 4 pixels a side."""
    count, height, width, channels = images.shape
    shown = images[..., channels // 2 - 1 : channels // 2 + 2] if channels > 4 else images
    samples = to_bytes(shown)
    measures, seams = measure(samples)
    facts = np.zeros((count, TRAITS - MEASURES), np.float32)
    facts[:, :2] = np.log([height, width]) / 2 - 2
    facts[:, 1 + min(channels, 5)] = 1
    facts[:, 7:9] = images.itemsize > 1, images.dtype.kind == "f"
    if images.itemsize > 1:  # a picture that was once 8 bits deep repeats its values
        flat = shown[:, :: height // 32 + 1, :: width // 16 + 1, 0].reshape(count, -1)
        some = np.sort(flat)
        facts[:, 9] = (some[:, 1:] != some[:, :-1]).mean(axis=1)
    crops = _crops(samples, seams, 1 if max(height, width) <= ONE_CROP else 4)
    return Views(crops, np.hstack([measures, facts]))


@compiled("u1[nhwc], i8[n2], i8")
def _crops(images: Array, seams: Array, count: int) -> Array:
    """The crop round the strongest seams; and with four, two busy ones and a thumbnail."""
    _, height, width, channels = images.shape
    crops = np.zeros((len(images), count, 5, SIDE, SIDE), np.uint8)
    tall, wide = min(height, SIDE), min(width, SIDE)
    sources = np.array([0, 0, 0, 1] if channels < 3 else [0, 1, 2, 3])
    planes = 4 if channels in (2, 4) else 3
    for i in range(len(images)):
        image, corners = images[i], np.zeros((3, 2), np.int64)
        corners[0, 0] = min(max(seams[i, 0] - SIDE // 2, 0), height - tall)
        corners[0, 1] = min(max(seams[i, 1] - SIDE // 2, 0), width - wide)
        if count > 1:
            corners[1:] = _busy_corners(image, tall, wide)
            _shrink(image, sources[:planes], crops[i, 3])
        for k in range(min(count, 3)):
            top, left = corners[k]
            crops[i, k, 4, :tall, :wide] = CROP
            for plane, y in np.ndindex(planes, tall):
                row, target = image[top + y, left:].ravel()[sources[plane] :], crops[i, k, plane, y]
                for x in range(wide):
                    target[x] = row[np.uint64(x * channels)]
    return crops


@inner
def _busy_corners(image: Array, tall: int, wide: int) -> Array:
    """Of 25 crops on a grid: the one with most detail, and a middling one of those with any."""
    height, width, channels = image.shape
    corners, detail = np.empty((25, 2), np.int64), np.zeros(25)
    for k in range(25):
        top, left = (height - tall) * (k // 5) // 4, (width - wide) * (k % 5) // 4
        corners[k, 0], corners[k, 1] = top, left
        for y in range(top + 1, top + tall, 5):
            for x in range(left + 1, left + wide, 5):
                for channel in range(channels):
                    step = np.float32(image[y, x, channel]) - image[y - 1, x - 1, channel]
                    detail[k] += np.sqrt(abs(step))
    middling = (detail > 0.1 * detail.max()).sum() // 2
    chosen = np.empty((2, 2), np.int64)
    chosen[:] = corners[detail.argmax()]
    for k in range(25):
        if (detail > detail[k]).sum() == middling:
            chosen[1] = corners[k]
    return chosen


@inner
def _shrink(image: Array, sources: Array, target: Array) -> None:
    """Each pixel of the thumbnail is the mean of four from its cell."""
    height, width, _ = image.shape
    tall, wide = min(height, SIDE), min(width, SIDE)
    target[4, :tall, :wide] = THUMBNAIL
    lefts = (4 * np.arange(wide) + 1) * width // (4 * wide)
    rights = (4 * np.arange(wide) + 3) * width // (4 * wide)
    for y in range(tall):
        upper = image[(4 * y + 1) * height // (4 * tall)]
        lower = image[(4 * y + 3) * height // (4 * tall)]
        for plane, c in enumerate(sources):
            for x in range(wide):
                total = upper[lefts[x], c] + upper[rights[x], c]
                target[plane, y, x] = (total + lower[lefts[x], c] + lower[rights[x], c] + 2) // 4


def planes_of(crops: Array) -> Array:
    """The network's input for (n, views, 5, SIDE, SIDE) crops: (n, views, PLANES, SIDE, SIDE).

    These are the samples, the signed logarithms of their steps along both axes, of the steps in
    two colour differences and of the mixed derivative, and the mask.
    """
    flat = _planes(crops.reshape(-1, 5, SIDE, SIDE), _SIGNED_LOG)
    return flat.reshape(*crops.shape[:2], PLANES, SIDE, SIDE)


@compiled("u1[n5hw], f4[s]")
def _planes(crops: Array, signed_log: Array) -> Array:
    planes = np.zeros((len(crops), PLANES, SIDE, SIDE), np.float32)
    across = np.zeros((4, SIDE, SIDE), np.int32)
    for i in range(len(crops)):
        crop, out = crops[i], planes[i]
        tall, wide = np.count_nonzero(crop[4, :, 0]), np.count_nonzero(crop[4, 0])
        out[15, :tall, :wide] = 1 if crop[4, 0, 0] == CROP else -1
        for c in range(4 if crop[3].any() else 3):
            for y in range(tall):
                row, above, steps = crop[c, y], crop[c, max(y - 1, 0)], across[c, y]
                value, right, down = out[c, y], out[4 + c, y], out[8 + c, y]
                for x in range(wide):
                    value[x] = np.float32(row[x]) * np.float32(1 / 127.5) - np.float32(1)
                    down[x] = signed_log[np.uint32(np.int32(row[x]) - np.int32(above[x]) + 510)]
                for x in range(wide - 1):
                    steps[x] = np.int32(row[x + 1]) - np.int32(row[x])
                    right[x] = signed_log[np.uint32(steps[x] + 510)]
        for y in range(tall):
            red, green, blue, last = (
                across[0, y],
                across[1, y],
                across[2, y],
                across[1, max(y - 1, 0)],
            )
            for x in range(wide - 1):
                out[12, y, x] = signed_log[np.uint32(red[x] - green[x] + 510)]
                out[13, y, x] = signed_log[np.uint32(blue[x] - green[x] + 510)]
                out[14, y, x] = signed_log[np.uint32(green[x] - last[x] + 510)]
    return planes
