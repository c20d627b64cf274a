"""COCO's labels: one JSON file with the boxes, outlines, masks and key points of many images."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.labels.geometry import Movement, moved_box, moved_points, rigid, tidy
from ungarble.datasets.source import CannotKeep

PLACES = ("bbox", "segmentation", "keypoints")
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


def images_in(text: bytes) -> dict[Any, str]:
    """The file's name for the id of each image that has places marked. Nothing for other JSON."""
    if b'"annotations"' not in text or b'"file_name"' not in text:
        return {}
    try:
        record = json.loads(text)
        marked = {each["image_id"] for each in record["annotations"] if any(map(each.get, PLACES))}
        return {x["id"]: str(x["file_name"]) for x in record["images"] if x["id"] in marked}
    except _MALFORMED:
        return {}


def moved(text: bytes, movements: Mapping[Any, Movement]) -> tuple[bytes, dict[Any, str]]:
    """The new file, and why the labels of some ids cannot be moved."""
    record, objects, failed = json.loads(text), defaultdict(list), {}
    for each in record["annotations"]:
        objects[each["image_id"]].append(each)
    for image in (image for image in record["images"] if image["id"] in movements):
        movement = movements[image["id"]]
        try:
            destinations = movement.destinations()
            for each in objects[image["id"]]:
                _move(each, movement, destinations)
        except _MALFORMED as error:
            failed[image["id"]] = str(error) if isinstance(error, InputError) else "are malformed"
        image |= {
            key: n for key, n in zip(("height", "width"), movement.new, strict=True) if key in image
        }
    indent = re.match(rb"\s*\{\r?\n([ \t]+)", text)
    return json.dumps(record, indent=indent and indent[1].decode()).encode(), failed


def _move(each: dict[str, Any], movement: Movement, destinations: Array) -> None:
    if each.get("bbox"):
        left, top, width, height = each["bbox"]
        corners = moved_box(destinations, np.array([left, top, left + width, top + height], float))
        each["bbox"] = [*map(tidy, (*corners[:2], *corners[2:] - corners[:2]))]
    if isinstance(shapes := each.get("segmentation"), dict):
        each["segmentation"] = _moved_mask(shapes, movement)
    elif shapes:
        outlines = (moved_points(destinations, np.reshape(x, (-1, 2)) * 1.0) for x in shapes)
        each["segmentation"] = [[*map(tidy, outline.ravel())] for outline in outlines]
    points = np.reshape(each.get("keypoints") or [], (-1, 3)) * 1.0
    if (marked := points[:, 2] > 0).any():
        if np.linalg.det(rigid(destinations, points[marked, :2])[0]) < 0:
            raise CannotKeep("have key points, whose left and right a reflection would exchange")
        points[marked, :2] = moved_points(destinations, points[marked, :2])
        each["keypoints"] = [*map(tidy, points.ravel())]


def _moved_mask(mask: dict[str, Any], movement: Movement) -> dict[str, Any]:
    """It is the lengths of its runs, down the columns and starting with one of zeros."""
    packed = isinstance(mask["counts"], str)
    runs = _unpacked(mask["counts"]) if packed else mask["counts"]
    if tuple(mask["size"]) != movement.old or sum(runs) != np.prod(movement.old):
        raise CannotKeep("have a mask of another size than its image")
    old = np.repeat(np.arange(len(runs)) % 2, runs).reshape(movement.old, order="F")
    new = movement.move(old).ravel("F")
    runs = np.diff([0, *np.flatnonzero(np.diff(new, prepend=0)), len(new)]).tolist()
    return mask | {"size": list(movement.new), "counts": _packed(runs) if packed else runs}


def _unpacked(text: str) -> list[int]:
    """Each run is signed, in letters of five bits. From the fourth, it is told from the last of
    its colour."""
    runs: list[int] = []
    for word in re.findall(r"[P-o]*[0-O]", text):
        value = sum(((ord(letter) - 48) & 31) << 5 * k for k, letter in enumerate(word))
        value -= bool((ord(word[-1]) - 48) & 16) << 5 * len(word)
        runs.append(value + (runs[-2] if len(runs) > 2 else 0))
    return runs


def _packed(runs: list[int]) -> str:
    letters = []
    for k, run in enumerate(runs):
        value = run - (runs[k - 2] if k > 2 else 0)
        count = max(value, ~value).bit_length() // 5 + 1
        letters += [chr(48 + (value >> 5 * n & 31) + 32 * (n + 1 < count)) for n in range(count)]
    return "".join(letters)
