"""Faults that leave a good picture, made without ungarble's own transforms."""

import cv2
import numpy as np


def u_for_v(x):
    return cv2.cvtColor(cv2.cvtColor(x, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)


def mosaic(x):
    """In the phase RGGB."""
    rows, columns = np.indices(x.shape[:2])
    return x[rows, columns, rows % 2 + columns % 2]


def out_of_phase(x):
    return cv2.cvtColor(mosaic(x), cv2.COLOR_BayerGRBG2RGB)


# The damage, and the names of the transforms that are right for it, a mirror aside.
LOOKS = {
    "BGR": (lambda x: x[..., ::-1], {"bgr"}),
    "GBR": (lambda x: x[..., [1, 2, 0]], {"gbr"}),
    "negative": (lambda x: 255 - x, {"negative"}),
    "upside down": (lambda x: x[::-1], {"flip", "half-turn"}),
    "turned left": (np.rot90, {"turn-left", "transpose"}),
    "turned right": (lambda x: np.rot90(x, -1), {"turn-right", "anti-transpose"}),
    "U for V": (u_for_v, {"u-for-v"}),
    "Bayer phase": (out_of_phase, {"rggb"}),
}


def struck(name, images):
    return [np.ascontiguousarray(LOOKS[name][0](np.ascontiguousarray(x))) for x in images]


def names(name, group):
    """Whether a group has this fault, and no other."""
    found = getattr(group.transform, "name", None) or getattr(group.transform, "written", None)
    return found in LOOKS[name][1]
