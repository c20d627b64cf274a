"""COCO: one JSON file with the boxes, outlines, masks and key points of many images."""

import re
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from ungarble._core import Array
from ungarble.datasets.labels.coordinates import Judge, check_other_fields
from ungarble.datasets.labels.formats.base import Labels, resize_record
from ungarble.datasets.labels.geometry import CORNER_AND_SIZE, Frame, Movement
from ungarble.datasets.labels.json_text import dump_like
from ungarble.datasets.labels.numbers import parse_number, read_numbers, spell_all_like
from ungarble.datasets.source import CannotKeep

SHAPES = ("bbox", "segmentation", "keypoints")
SECTIONS = ("images", "annotations", "categories", "info", "licenses")


class Coco(Labels):
    """Each image is an entry, even if it has no objects, since its size is stated too."""

    def __init__(self, text: str, tree: dict[str, Any]) -> None:
        self._text, self._tree, self._objects = text, tree, defaultdict(list)
        self.references = [str(image["file_name"]) for image in tree["images"]]
        self._ids = Counter(str(image["id"]) for image in tree["images"])
        for each in tree.get("annotations", ()):
            self._objects[str(each["image_id"])].append(each)
        others = {key: value for key, value in tree.items() if key not in SECTIONS}
        self._unknown = [key for key, value in others.items() if Judge().judge([{key: value}])]
        records = [*tree.get("annotations", ()), *tree["images"]]
        self.has_shapes = bool(self._unknown or Judge().judge(records))

    @staticmethod
    def fits(tree: Any) -> bool:
        """Test whether parsed JSON has COCO's lists of images and annotations."""
        return (
            isinstance(tree, dict)
            and _are_records(tree.get("images"), {"id", "file_name"})
            and _are_records(tree.get("annotations", []), {"image_id"})
        )

    def move(self, entry: int, movement: Movement) -> None:
        image = self._tree["images"][entry]
        if self._unknown:
            raise CannotKeep(f"have the section {self._unknown[0]!r}, which is not understood")
        if self._ids[str(image["id"])] > 1:
            raise CannotKeep(f"give the id {image['id']} to several images")
        frame = resize_record(image, movement, "height", "width")
        check_other_fields(image, ("file_name", "height", "width"), frame)
        for each in self._objects[str(image["id"])]:
            check_other_fields(each, SHAPES, frame)
            _move_object(each, frame)

    def dump(self) -> str:
        return dump_like(self._text, self._tree)


def _are_records(value: Any, keys: set[str]) -> bool:
    return isinstance(value, list) and all(isinstance(x, dict) and keys <= x.keys() for x in value)


def _move_object(each: dict[str, Any], frame: Frame) -> None:
    if box := each.get("bbox"):
        if len(box) != 4:
            raise CannotKeep(f"have a box of {len(box)} numbers")
        numbers = read_numbers(box)
        if _has_area_of_corners(numbers, each):
            raise CannotKeep("have a box whose area shows that it is given as two corners")
        corners = frame.move_box(CORNER_AND_SIZE.read(numbers))
        each["bbox"] = spell_all_like(box, CORNER_AND_SIZE.write(corners))
    if isinstance(shapes := each.get("segmentation"), dict):
        each["segmentation"] = _move_mask(shapes, frame)
    elif shapes:
        each["segmentation"] = [_move_outline(outline, frame) for outline in shapes]
    if triples := each.get("keypoints"):
        points = read_numbers(triples).reshape(-1, 3)
        if (marked := points.any(axis=1)).any():
            points[marked, :2] = frame.move_key_points(points[marked, :2])
        each["keypoints"] = spell_all_like(triples, points)


def _has_area_of_corners(box: Array, each: dict[str, Any]) -> bool:
    area, sides = parse_number(each.get("area")), box[2:] - box[:2]
    if not area or each.get("segmentation") or sides.min() <= 0:
        return False
    return bool(np.isclose(area, sides.prod()) and not np.isclose(area, box[2:].prod(), rtol=0.01))


def _move_outline(outline: list[Any], frame: Frame) -> list[Any]:
    if not outline:
        return outline
    return spell_all_like(outline, frame.move_points(read_numbers(outline).reshape(-1, 2)))


def _move_mask(mask: dict[str, Any], frame: Frame) -> dict[str, Any]:
    """Move a mask that is given as run lengths, down the columns and starting with zeros."""
    packed = isinstance(mask["counts"], str)
    runs = _unpack_runs(mask["counts"]) if packed else mask["counts"]
    if tuple(mask["size"]) != frame.old or sum(runs) != np.prod(frame.old):
        raise CannotKeep("have a mask of another size than its image")
    old = np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs)
    new = frame.move(old.reshape(frame.old, order="F")).ravel("F")
    runs = np.diff([0, *np.flatnonzero(np.diff(new, prepend=0)), len(new)]).tolist()
    return mask | {"size": list(frame.new), "counts": _pack_runs(runs) if packed else runs}


def _unpack_runs(text: str) -> list[int]:
    """Decode compressed run lengths.

    Each is a signed number in letters of five bits. From the fourth on, it is the difference from
    the previous run of the same colour.
    """
    runs: list[int] = []
    for word in re.findall(r"[P-o]*[0-O]", text):
        value = sum(((ord(letter) - 48) & 31) << 5 * k for k, letter in enumerate(word))
        value -= bool((ord(word[-1]) - 48) & 16) << 5 * len(word)
        runs.append(value + (runs[-2] if len(runs) > 2 else 0))
    return runs


def _pack_runs(runs: list[int]) -> str:
    """Encode run lengths in the way that `_unpack_runs` reads them."""
    letters = []
    for k, run in enumerate(runs):
        value = run - (runs[k - 2] if k > 2 else 0)
        count = max(value, ~value).bit_length() // 5 + 1
        letters += [chr(48 + (value >> 5 * n & 31) + 32 * (n + 1 < count)) for n in range(count)]
    return "".join(letters)
