"""Kernels for `views.py`. A change to their results needs a new training of the detector."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import sqrtf
from cython.cimports.ungarble._arithmetic import Index, f32, i32, i64, single, u8

SIDE = cython.declare(cython.const[Index], 32)  # of a crop
PLANES = cython.declare(cython.const[Index], 16)  # that the network sees of a crop
LAYOUT = SIDE, PLANES

# What a view's last plane holds wherever it has a pixel.
CROP = cython.declare(cython.const[u8], 1)
THUMBNAIL = cython.declare(cython.const[u8], 2)


def cut_crops(
    images: cython.const[u8][:, :, :, ::1], seams: cython.const[i64][:, ::1], count: Index
):
    """Cut the crop round the strongest seams. With a `count` of 4, add two busy crops and a
    thumbnail. The result is (n, count, 5, SIDE, SIDE): three colours, alpha and a mask."""
    height, width = images.shape[1], images.shape[2]
    tall, wide = min(height, SIDE), min(width, SIDE)
    result = np.zeros((images.shape[0], count, 5, SIDE, SIDE), np.uint8)
    crops: u8[:, :, :, :, ::1] = result
    with cython.nogil:
        for i in range(images.shape[0]):
            image = images[i]
            top = min(max(seams[i, 0] - SIDE // 2, 0), height - tall)
            left = min(max(seams[i, 1] - SIDE // 2, 0), width - wide)
            _copy_crop(image, top, left, crops[i, 0])
            if count > 1:
                busiest, middling = _choose_busy_crops(image)
                top, left = _locate_crop(height, width, busiest)
                _copy_crop(image, top, left, crops[i, 1])
                top, left = _locate_crop(height, width, middling)
                _copy_crop(image, top, left, crops[i, 2])
                _shrink(image, crops[i, 3])
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_channel(plane: Index, channels: Index) -> Index:
    """Return the channel that fills a plane. Grey fills all three colours, and alpha is last."""
    return plane if channels >= 3 else plane // 3


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _copy_crop(
    image: cython.const[u8][:, :, ::1], top: Index, left: Index, crop: u8[:, :, ::1]
) -> cython.void:
    """Copy a crop into its planes."""
    tall, wide, channels = min(image.shape[0], SIDE), min(image.shape[1], SIDE), image.shape[2]
    for y in range(tall):
        for plane in range(4 if channels == 2 or channels == 4 else 3):
            channel = _find_channel(plane, channels)
            for x in range(wide):
                crop[plane, y, x] = image[top + y, left + x, channel]
        for x in range(wide):
            crop[4, y, x] = CROP


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _locate_crop(height: Index, width: Index, number: Index) -> tuple[Index, Index]:
    """Return the top and left of one crop of a 5x5 grid."""
    return max(height - SIDE, 0) * (number // 5) // 4, max(width - SIDE, 0) * (number % 5) // 4


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _choose_busy_crops(image: cython.const[u8][:, :, ::1]) -> tuple[Index, Index]:
    """Choose the crop of the grid with most detail, and a middling one of those with any."""
    height, width = image.shape[0], image.shape[1]
    detail = cython.declare(double[25])
    busiest: Index = 0
    for k in range(25):
        top, left = _locate_crop(height, width, k)
        total: double = 0
        for y in range(top + 1, top + min(height, SIDE), 5):
            for x in range(left + 1, left + min(width, SIDE), 5):
                for channel in range(image.shape[2]):
                    step: f32 = image[y, x, channel] - image[y - 1, x - 1, channel]
                    total += sqrtf(abs(step))
        detail[k] = total
        if total > detail[busiest]:
            busiest = k
    busy: Index = 0
    for k in range(25):
        busy += detail[k] > 0.1 * detail[busiest]
    middling: Index = busiest
    for k in range(25):
        busier: Index = 0
        for other in range(25):
            busier += detail[other] > detail[k]
        if busier == busy // 2:
            middling = k
    return busiest, middling


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _shrink(image: cython.const[u8][:, :, ::1], thumbnail: u8[:, :, ::1]) -> cython.void:
    """Fill each pixel of the thumbnail with the mean of four pixels from its cell."""
    height, width, channels = image.shape[0], image.shape[1], image.shape[2]
    tall, wide = min(height, SIDE), min(width, SIDE)
    lefts = cython.declare(Index[32])
    rights = cython.declare(Index[32])
    for x in range(wide):
        lefts[x], rights[x] = (4 * x + 1) * width // (4 * wide), (4 * x + 3) * width // (4 * wide)
    for y in range(tall):
        upper, lower = (4 * y + 1) * height // (4 * tall), (4 * y + 3) * height // (4 * tall)
        for plane in range(4 if channels == 2 or channels == 4 else 3):
            c = _find_channel(plane, channels)
            for x in range(wide):
                total: i32 = image[upper, lefts[x], c] + image[upper, rights[x], c]
                total += image[lower, lefts[x], c] + image[lower, rights[x], c]
                thumbnail[plane, y, x] = (total + 2) // 4
        for x in range(wide):
            thumbnail[4, y, x] = THUMBNAIL


def expand_planes(crops: cython.const[u8][:, :, :, ::1], signed_log: cython.const[f32][::1]):
    """Expand (n, 5, SIDE, SIDE) crops to the network's (n, PLANES, SIDE, SIDE) input.

    `signed_log` has the value for each step from -510 to 510.
    """
    result = np.zeros((crops.shape[0], PLANES, SIDE, SIDE), np.float32)
    planes: f32[:, :, :, ::1] = result
    across: i32[:, :, ::1] = np.zeros((4, SIDE, SIDE), np.int32)
    with cython.nogil:
        for i in range(crops.shape[0]):
            _expand_crop(crops[i], signed_log, across, planes[i])
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _expand_crop(
    crop: cython.const[u8][:, :, ::1],
    signed_log: cython.const[f32][::1],
    across: i32[:, :, ::1],
    out: f32[:, :, ::1],
) -> cython.void:
    """Fill in the planes of one crop, in the order that `planes_of` describes."""
    tall: Index = 0
    wide: Index = 0
    alpha: u8 = 0
    for y in range(SIDE):
        tall += crop[4, y, 0] != 0
        wide += crop[4, 0, y] != 0
        for x in range(SIDE):
            alpha |= crop[3, y, x]
    for c in range(4 if alpha else 3):
        for y in range(tall):
            above = max(y - 1, 0)
            for x in range(wide):
                out[c, y, x] = crop[c, y, x] * single(1 / 127.5) - single(1)
            for x in range(wide):
                out[8 + c, y, x] = signed_log[crop[c, y, x] - crop[c, above, x] + 510]
            for x in range(wide - 1):
                step: i32 = crop[c, y, x + 1] - crop[c, y, x]
                across[c, y, x], out[4 + c, y, x] = step, signed_log[step + 510]
    mask: f32 = 1 if crop[4, 0, 0] == CROP else -1
    for y in range(tall):
        above = max(y - 1, 0)
        for x in range(wide - 1):
            green = across[1, y, x]
            out[12, y, x] = signed_log[across[0, y, x] - green + 510]
            out[13, y, x] = signed_log[across[2, y, x] - green + 510]
            out[14, y, x] = signed_log[green - across[1, above, x] + 510]
        for x in range(wide):
            out[15, y, x] = mask
