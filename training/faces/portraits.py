"""The faces that the finder learns from, and their poses.

Of ORL and Extended Yale B it sees the people with even labels, and of scikit-image's sample of LFW
four faces in five. The rest are for measuring. No set marks where its faces lie, so the poses are
found by congealing: each face is moved until it agrees best with the mean of all.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage import data

from training.data import load
from training.tiny import few
from ungarble._core import Array
from ungarble.recognition.poses import Pyramid, compose, grey, grid

# Where each set's faces lie on the whole, read off its mean face.
USUAL = {"lfw": (12.5 + 12.5j, 12.5), "orl": (46 + 67j, 41), "yale": (42 + 45j, 54)}
FEATURES = grid((24, 20), 0.66)  # the eyes, nose and mouth
ROUNDS = (0.08, 0.08, 0.05, 0.05, 0.03, 0.03, 0.015, 0.015)  # the step of each, in half sides


@dataclass(frozen=True)
class Portrait:
    picture: Pyramid
    pose: Array


def portraits() -> dict[str, list[Portrait]]:
    """The faces of each set, aligned with one another."""
    lfw = [Pyramid(grey(x)) for k, x in enumerate(data.lfw_subset()[:100]) if k % 5]
    orl, yale = _even_people("faces_orl"), _even_people("faces_yale")
    # Yale's authors aligned their faces, so one pose serves all: that of their mean.
    mean = Pyramid(np.mean([each.level(0) for each in yale], axis=0))
    usual = [USUAL["lfw"]] * len(lfw) + [USUAL["orl"]] * len(orl) + [USUAL["yale"]]
    poses = _congealed([*lfw, *orl, mean], np.array(usual, complex))
    return {
        "lfw": list(map(Portrait, lfw, poses)),
        "orl": list(map(Portrait, orl, poses[len(lfw) :])),
        "yale": [Portrait(each, poses[-1]) for each in yale],
    }


def _even_people(name: str) -> list[Pyramid]:
    return [Pyramid(grey(x)) for x in load(name)[load(name, "labels") % 2 == 0]]


def _detail(views: Array) -> Array:
    """Rows of unit length, free of slow changes of light and of strong edges' sway."""
    detail = ndimage.gaussian_filter(views, (0, 0.7, 0.7)) - ndimage.gaussian_filter(
        views, (0, 3, 3)
    )
    rows = np.tanh(detail / (1.5 * detail.std(axis=(1, 2), keepdims=True))).reshape(len(views), -1)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _congealed(pictures: list[Pyramid], usual: Array) -> Array:
    poses, ways = usual.copy(), np.array(list(itertools.product((0, -1, 1), repeat=4)))
    for step in few(ROUNDS):
        views = np.concatenate([p.cut(poses[[k]], FEATURES) for k, p in enumerate(pictures)])
        template = _detail(np.concatenate([views, views[..., ::-1]])).mean(axis=0)
        x, y, scale, angle = step * ways.T
        moves = np.column_stack([x + 1j * y, np.exp(0.7 * scale + 1j * angle)])
        for k, picture in enumerate(pictures):
            tried = compose(poses[k], moves)
            strain = abs((tried - usual[k]) / usual[k, 1]) ** 2 @ [0.3, 1]
            poses[k] = tried[np.argmax(_detail(picture.cut(tried, FEATURES)) @ template - strain)]
    return poses
