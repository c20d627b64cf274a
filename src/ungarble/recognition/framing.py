"""The views of a face that a gallery compares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble.recognition.face_spaces import Method
from ungarble.recognition.poses import Pyramid, compose, grid, inverse

FILLING = np.array([0, 1], complex)  # the pose of a face that fills its picture
NEAR = 0.25  # half sides: a pose that is so near another may be the finder's error
CROPPED_ALIKE = 0.4  # half sides: how far the faces of ORL's crops lie from their usual place


@dataclass(frozen=True, eq=False)
class Frame:
    """A part of a face, and the pixels that it is seen at."""

    size: tuple[int, int]
    move: Array  # from the face's pose to the middle and the right edge of the part

    def cut(self, picture: Pyramid, poses: Array) -> Array:
        """(n, height, width) views of (n, 2) poses."""
        return picture.cut(compose(poses, self.move), grid(self.size))


FEATURES = Frame((56, 48), np.array([0, 0.78], complex))  # little hair, and no background
HEAD = Frame((56, 48), np.array([-0.3j, 1.2]))


def whole(picture: Pyramid) -> Array:
    """The pose whose square is as wide as the picture, and in its middle."""
    height, width = picture.shape
    return np.array([width + 1j * height, width]) / 2


def within(picture: Pyramid, pose: Array) -> Array:
    """A pose in the units of its whole picture."""
    return compose(inverse(whole(picture)), pose)


def usual_place(places: Sequence[Array]) -> Array:
    """The median of poses `within` their pictures."""
    return np.median(np.real(places), axis=0) + 1j * np.median(np.imag(places), axis=0)


def head_within(usual: Array, aspect: float) -> Frame:
    """The head, or the gallery's own crop if that shows less. `aspect` is height over width."""
    crop, width = inverse(usual), HEAD.size[1]
    return Frame((round(aspect * width), width), crop) if abs(crop[1]) < abs(HEAD.move[1]) else HEAD


def likely_poses(picture: Pyramid, found: Array, usual: Array, method: Method) -> Array:
    """The pose that was found, and the gallery's usual one if that is near.

    Careful crops are aligned better than the finder can do in poor light. Eigenfaces go by the
    outline of the head, which a crop holds still, so they take a crop just as it is.
    """
    expected = compose(whole(picture), usual)
    apart = abs(found - expected).max() / abs(expected[1])
    if method == "eigenfaces":
        return np.array([expected if apart < CROPPED_ALIKE else found])
    return np.array([found, expected] if apart < NEAR else [found])


def portrait(picture: Pyramid, pose: Array) -> Array:
    """The head, upright, as bytes to show."""
    return np.rint(255 * HEAD.cut(picture, pose[None])[0]).clip(0, 255).astype(np.uint8)
