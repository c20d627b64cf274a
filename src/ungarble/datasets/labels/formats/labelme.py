"""LabelMe: a JSON file of shapes for each image, often with a copy of the image inside."""

import base64
from typing import Any

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import codecs
from ungarble.datasets.labels.coordinates import check_other_fields
from ungarble.datasets.labels.formats.base import Labels, resize_record
from ungarble.datasets.labels.geometry import Frame, Movement
from ungarble.datasets.labels.json_text import dump_like
from ungarble.datasets.labels.numbers import read_numbers, spell_all_like
from ungarble.datasets.source import CannotKeep

OUTLINES = ("polygon", "rectangle", "line", "linestrip")
KNOWN = ("shapes", "imageData", "imageHeight", "imageWidth")


class LabelMe(Labels):
    """The copy of the image moves too, since LabelMe shows that copy in place of the file."""

    sidecar = True

    def __init__(self, text: str, tree: dict[str, Any]) -> None:
        self._text, self._tree = text, tree
        self.references = [str(tree.get("imagePath") or "")]

    @staticmethod
    def fits(tree: Any) -> bool:
        return (
            isinstance(tree, dict)
            and isinstance(tree.get("shapes"), list)
            and not tree.keys().isdisjoint({"imagePath", "imageHeight"})
        )

    def move(self, entry: int, movement: Movement) -> None:
        frame = resize_record(self._tree, movement, "imageHeight", "imageWidth")
        check_other_fields(self._tree, KNOWN, frame)
        for shape in self._tree["shapes"]:
            check_other_fields(shape, ("points",), frame)
            old = np.array([read_numbers(point) for point in shape["points"]])
            new = _move_shape(shape.get("shape_type") or "polygon", old, frame)
            shape["points"] = list(map(spell_all_like, shape["points"], new))
        if self._tree.get("imageData"):
            self._tree["imageData"] = _move_copy(self._tree["imageData"], frame)

    def dump(self) -> str:
        return dump_like(self._text, self._tree)


def _move_shape(kind: str, points: Array, frame: Frame) -> Array:
    if kind == "rectangle" and len(points) == 2:
        return frame.move_box(points.ravel()).reshape(2, 2)
    if kind in OUTLINES:
        return frame.move_points(points)
    if kind in ("point", "points"):
        return frame.move_key_points(points)
    if kind == "circle":  # a centre and a point on the rim; the whole disc must stay together
        radius = np.linalg.norm(points[1] - points[0])
        bounds = (points[0] + [[-radius], [radius]]).clip(0, frame.old[::-1])
        return frame.move_points(np.concatenate([points, bounds]))[:2]
    raise CannotKeep(f"have a shape of the kind {kind!r}, which is not moved")


def _move_copy(encoded: str, frame: Frame) -> str:
    try:
        data = base64.b64decode(encoded)
        picture = next(codecs.decode(data))
        if picture.pixels.shape[:2] != frame.old or picture.orientation != 1:
            raise CannotKeep("it has another size or orientation")
        return base64.b64encode(codecs.rewrite(data, {0: frame.move})[0]).decode()
    except (InputError, ValueError) as error:
        raise CannotKeep(f"hold a copy of the image that cannot be moved: {error}") from error
