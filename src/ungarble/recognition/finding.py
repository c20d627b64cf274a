"""Find every face in a picture, and align it.

One small convolutional network does both. For a window of the picture it gives the log odds of a
face, and the move that would centre, scale and level that face. It is slid over the picture at
every size, and each likely window is then moved until it settles. `training/faces/` makes it.
"""

from collections.abc import Callable

import numpy as np

from ungarble._core import Array
from ungarble.models import model
from ungarble.recognition.poses import Pyramid, compose, grid

WINDOW, STRIDE, REACH = 40, 8, 1.25  # the network's view: pixels, and half sides of a face
HALF = WINDOW / 2 / REACH  # half a face's side, in the window's pixels
MARGIN = 12  # pixels of a window that may lie beyond the picture
LONGEST = 2400  # pixels; a larger picture is searched at this size or less
POSSIBLE = -6.0  # log odds below which a window is dropped
PROPOSED = -1.0  # from which it is looked at again
FACE = 0.5  # and from which it is a face: about 1 calibration photograph in 100 gives a false one
MOVES = 3  # after which a window has settled to well under a pixel
SECOND_LOOKS = 2  # places of a picture that get one, even if they are not proposed
MOST_WINDOWS = 10_000  # of one picture that are considered: enough for about a thousand faces

Network = Callable[[Array], Array]
"""(n, 1, height, width) grey levels to (n, 5, rows, columns): log odds, and a move."""


def bundled(planes: Array) -> Array:
    return model("faces").run(None, {"planes": planes})[0]


def find_faces(
    picture: Pyramid, least: float = FACE, network: Network = bundled
) -> tuple[Array, Array]:
    """The (n, 2) poses of the faces, and their log odds, the likeliest first."""
    poses, odds = _distinct(*_windows(picture, network), overlap=0.5, least=PROPOSED)
    if not len(poses):
        return poses, odds
    for _ in range(MOVES):
        poses, odds = _moved(picture, poses, network)
    return _distinct(poses[odds > least], odds[odds > least], overlap=1, least=least)


def _read(outputs: Array) -> tuple[Array, Array]:
    """The moves and log odds in (n, 5) outputs of the network."""
    odds, x, y, log_scale, angle = outputs.T.astype(float)
    return np.column_stack([x + 1j * y, np.exp(log_scale + 1j * angle)]), odds


def _windows(picture: Pyramid, network: Network) -> tuple[Array, Array]:
    """The possible windows at every size, each moved once."""
    poses, odds = [np.empty((0, 2), complex)], [np.empty(0)]
    number = max(int(np.ceil(np.log(max(picture.shape) / LONGEST) / np.log(picture.RATIO))), -1)
    while min((plane := picture.level(number)).shape) + 2 * MARGIN >= WINDOW:
        outputs = network(np.pad(plane, MARGIN, mode="edge")[None, None])[0]
        rows, columns = np.nonzero(outputs[0] > POSSIBLE)
        down, across = np.divide(picture.shape, plane.shape)
        x, y = np.array([columns, rows]) * STRIDE + WINDOW / 2 - MARGIN
        windows = np.column_stack([x * across + 1j * y * down, np.full(len(x), HALF * across)])
        moves, found = _read(outputs[:, rows, columns].T)
        poses.append(compose(windows, moves))
        odds.append(found)
        number += 1
    return np.concatenate(poses), np.concatenate(odds)


def _moved(picture: Pyramid, poses: Array, network: Network) -> tuple[Array, Array]:
    """One step towards the face, as the mean of a look at the window and at its mirror image."""
    views = picture.cut(poses, grid((WINDOW, WINDOW), REACH))[:, None]
    plain, mirrored = np.split(network(np.concatenate([views, views[..., ::-1]]))[..., 0, 0], 2)
    moves, odds = _read((plain + mirrored * [1, -1, 1, 1, -1]) / 2)
    return compose(poses, moves), odds


def _distinct(poses: Array, odds: Array, overlap: float, least: float) -> tuple[Array, Array]:
    """Drop each pose that is within `overlap` half sides of a likelier one.

    Those with less than the `least` log odds are kept only to make up the second looks.
    """
    kept: list[int] = []
    for k in np.argsort(-odds)[:MOST_WINDOWS]:
        if odds[k] <= least and len(kept) >= SECOND_LOOKS:
            break
        halves = np.maximum(abs(poses[kept, 1]), abs(poses[k, 1]))
        apart = abs(poses[kept] - poses[k]).max(axis=1)
        if (apart > overlap * halves).all():
            kept.append(k)
    return poses[kept], odds[kept]
