"""Bring any picture of a face into the gallery's frame, finding the face first if need be."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble.transforms import EXIF_TURNS

Box = tuple[float, float, float]
"""Where the detector puts a face: its top, left and side, as shares of the frame's width."""

USUAL_BOX: Box = (0.2, 0.05, 0.9)
UNCROPPED = 128  # a picture whose sides are shorter is taken to be a face already
FILLS = 0.55  # of its picture's shorter side, a face needs no cutting out
WORKING_SIDE = 480


def grey(stored: Array, orientation: int) -> Array:
    """(height, width) floats from 0 to about 1, as the image is displayed."""
    image = EXIF_TURNS[orientation].apply(stored[None])[0]
    plane = image[..., :3] @ [0.299, 0.587, 0.114] if image.shape[2] > 2 else image[..., 0] * 1.0
    white = 255 if image.dtype == np.uint8 else max(plane.max(), 1e-12)
    return (plane / white).clip(0).astype(np.float32)


@cache
def _detector() -> Any:
    from skimage import data, feature  # slow to import

    return feature.Cascade(data.lbp_frontal_face_cascade_filename())


def _largest_face(plane: Array) -> Box | None:
    """In pixels."""
    scale = min(WORKING_SIDE / max(plane.shape), 1)
    small = _resized(plane, (round(plane.shape[0] * scale), round(plane.shape[1] * scale)))
    least, most = max(24, min(small.shape) // 12), max(min(small.shape), 24)
    found = _detector().detect_multi_scale(small, 1.1, 1, (least, least), (most, most), 4)
    best = max(found, key=lambda each: each["width"], default=None)
    return best and (best["r"] / scale, best["c"] / scale, best["width"] / scale)


def _resized(plane: Array, size: tuple[int, int]) -> Array:
    return np.array(Image.fromarray(plane).resize(size[::-1], Image.Resampling.BILINEAR))


def find_face(plane: Array) -> Box | None:
    """The face in a picture that shows more than a face."""
    found = _largest_face(plane) if min(plane.shape) >= UNCROPPED else None
    return found if found and found[2] < FILLS * min(plane.shape) else None


def box_in_frame(faces: Sequence[Array]) -> Box:
    """Where the detector finds the face in cropped pictures, so that others can be cut alike."""
    boxes = []
    for face in faces[:: len(faces) // 8 + 1]:
        shown = _resized(face, (round(80 * face.shape[0] / face.shape[1]), 80))
        if (found := _largest_face(np.pad(shown, 24, mode="edge"))) and found[2] > 40:
            boxes.append((np.array(found) - (24, 24, 0)) / 80)
    top, left, side = np.median(boxes, axis=0).tolist() if boxes else USUAL_BOX
    return top, left, side


def framed(plane: Array, found: Box | None, box: Box, size: tuple[int, int]) -> Array:
    if found:
        width = found[2] / box[2]
        rows = np.arange(width * size[0] / size[1]) + found[0] - box[0] * width
        columns = np.arange(width) + found[1] - box[1] * width
        plane = plane.take(np.rint(rows).astype(int), 0, mode="clip").take(
            np.rint(columns).astype(int), 1, mode="clip"
        )
    return _resized(plane, size)
