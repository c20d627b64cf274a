"""Pascal VOC's labels. Only the numbers of a file are changed."""

import re

import numpy as np

from ungarble.datasets.labels.geometry import Movement, moved_box, tidy
from ungarble.datasets.source import CannotKeep

CORNERS = (b"xmin", b"ymin", b"xmax", b"ymax")
_BOX = re.compile(rb"<bndbox>.*?</bndbox>", re.DOTALL)
_SIZE = re.compile(rb"<size>.*?</size>", re.DOTALL)
_OTHER_SHAPES = re.compile(rb"<(polygon|point|pt|robndbox|keypoints?)\b")


def is_labels(text: bytes) -> bool:
    return b"<annotation" in text and bool(_BOX.search(text))


def _number(tag: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"(<%b>\s*)([-+]?\d+\.?\d*)" % tag)


def _with_numbers(text: bytes, numbers: dict[bytes, float]) -> bytes:
    for tag, number in numbers.items():
        text = _number(tag).sub(rb"\g<1>" + str(tidy(number)).encode(), text, 1)
    return text


def moved(text: bytes, movement: Movement) -> bytes:
    """VOC counts pixels from 1, and a box holds its last. A file with a 0 or a fraction counts
    their edges from 0."""
    if _OTHER_SHAPES.search(text):
        raise CannotKeep("have other shapes than boxes")
    found = [[_number(tag).search(box) for tag in CORNERS] for box in _BOX.findall(text)]
    if not all(map(all, found)):
        raise CannotKeep("have a box that lacks a corner")
    boxes = np.array([[float(each[2]) for each in box if each] for box in found])
    first = np.array([1, 1, 0, 0]) * (boxes.min() > 0 and not (boxes % 1).any())
    destinations = movement.destinations()
    new = (moved_box(destinations, box - first) + first for box in boxes)
    text = _BOX.sub(
        lambda box: _with_numbers(box[0], dict(zip(CORNERS, next(new), strict=True))), text
    )
    size: dict[bytes, float] = {b"height": movement.new[0], b"width": movement.new[1]}
    return _SIZE.sub(lambda old: _with_numbers(old[0], size), text)
