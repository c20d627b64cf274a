"""Faults that a near miss explains almost as well. A repair may fail, but not be wrongly `exact`.

Each function takes one RGB photograph, and gives the true image and what the person got.
"""

import numpy as np

from tests.planted import cropped, sixteen_bits
from tests.real import grey


def grey_read_as_rgb(x):
    x = grey(cropped(x, 3))
    return x, x.reshape(len(x) // 3, -1, 3)


def rgb_read_as_rgba(x):
    x = cropped(x, 4)
    return x, x.reshape(len(x) // 4 * 3, -1, 4)


def rgba_read_as_rgb(x):
    return x, np.dstack([x, np.full_like(x[..., 0], 255)]).ravel()[: x.size].reshape(x.shape)


def offset_of_whole_pixels(x):
    return x, np.roll(x.ravel(), 84).reshape(x.shape)


def roll_of_columns(x):
    return x, np.roll(x, 28, axis=1)


def grey_in_fortran_order(x):
    x = grey(x[:-8] if len(x) == x.shape[1] else x)
    return x, x.ravel(order="F").reshape(x.shape)


def two_thirds_byte_swapped(x):
    x = sixteen_bits(x)
    return x, np.concatenate([x[: len(x) // 3], x[len(x) // 3 :].byteswap()])


def one_channel_rolled(x):
    return x, np.dstack([np.roll(x[..., 0], 19, axis=1), x[..., 1:]])


def lower_half_rolled(x):
    return x, np.concatenate([x[: len(x) // 2], np.roll(x[len(x) // 2 :], 40, axis=1)])


def grid_of_patches_transposed(x):
    side = min(x.shape[:2]) // 16
    x = x[: 16 * side, : 16 * side]
    return x, x.reshape(side, 16, side, 16, 3).transpose(2, 1, 0, 3, 4).reshape(x.shape)


def hounsfield_units_unsigned(x):
    x = (sixteen_bits(grey(x)) >> 5).astype("i2") - 896
    return x, x.view("u2")


def fields_swapped_in_part(x):
    x = cropped(x, 4)
    lower = x[len(x) // 2 :]
    swapped = lower.reshape(-1, 2, *x.shape[1:])[:, ::-1].reshape(lower.shape)
    return x, np.concatenate([x[: len(x) // 2], swapped])


RIVALS = [
    *(grey_read_as_rgb, rgb_read_as_rgba, rgba_read_as_rgb, offset_of_whole_pixels),
    *(roll_of_columns, grey_in_fortran_order, two_thirds_byte_swapped, one_channel_rolled),
    *(lower_half_rolled, grid_of_patches_transposed, hounsfield_units_unsigned),
    fields_swapped_in_part,
]
