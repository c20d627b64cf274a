"""Pascal VOC: an XML file of boxes for each image."""

from collections.abc import Iterator

import numpy as np

from ungarble.datasets.labels.coordinates import check_other_fields
from ungarble.datasets.labels.formats.base import Labels, resize_record
from ungarble.datasets.labels.geometry import Frame, Movement
from ungarble.datasets.labels.numbers import read_numbers, spell_all_like
from ungarble.datasets.labels.xml_text import Element, XmlText
from ungarble.datasets.source import CannotKeep

CORNERS = ("xmin", "ymin", "xmax", "ymax")
OPPOSITE_POSES = {"Left": "Right", "Right": "Left", "left": "right", "right": "left"}


class Voc(Labels):
    """VOC counts pixels from 1, and a box includes its last pixel.

    Many tools count the edges of pixels from 0 instead. A file that has a 0 or a fraction among its
    corners is read in that way.
    """

    sidecar = True

    def __init__(self, xml: XmlText) -> None:
        self._xml = xml
        name = xml.root.find("filename")
        self.references = [name.text if name else ""]

    @staticmethod
    def fits(root: Element) -> bool:
        return root.tag == "annotation" and bool(root.find("size") or root.find("object"))

    def move(self, entry: int, movement: Movement) -> None:
        root = self._xml.root
        frame = self._resize(root.find("size"), movement)
        check_other_fields(root.to_tree(), ("size", "object", "folder", "source", "owner"), frame)
        objects = list(_walk_objects(root))
        for each in objects:
            check_other_fields(each.to_tree(), ("bndbox", "part", "object"), frame)
            self._move_pose(each.find("pose"), frame)
        boxes = [_find_corners(box) for each in objects for box in each.find_all("bndbox")]
        numbers = np.array([read_numbers(corner.text for corner in box) for box in boxes])
        counts_from_one = (numbers > 0).all() and not (numbers % 1).any()
        first = np.array([1, 1, 0, 0]) * counts_from_one
        for box, old in zip(boxes, numbers, strict=True):
            new = frame.move_box(old - first) + first
            for corner, text in zip(box, spell_all_like([c.text for c in box], new), strict=True):
                self._xml.set_text(corner, text)

    def _resize(self, size: Element | None, movement: Movement) -> Frame:
        sides = {child.tag: child for child in (size.children if size else ())}
        texts = {tag: child.text for tag, child in sides.items()}
        frame = resize_record(texts, movement, "height", "width")
        for tag, child in sides.items():
            self._xml.set_text(child, texts[tag])
        return frame

    def _move_pose(self, pose: Element | None, frame: Frame) -> None:
        """Update the way that an object faces."""
        if pose and (word := pose.text.strip()) in OPPOSITE_POSES:
            if frame.exchanges_axes:
                raise CannotKeep(f"have the pose {word!r}, which has no name after a quarter turn")
            if frame.matrix[0, 0] < 0:
                self._xml.set_text(pose, pose.text.replace(word, OPPOSITE_POSES[word]))

    def dump(self) -> str:
        return self._xml.dump()


def _walk_objects(parent: Element) -> Iterator[Element]:
    for child in parent.children:
        if child.tag in ("object", "part"):
            yield child
            yield from _walk_objects(child)


def _find_corners(box: Element) -> list[Element]:
    if sorted(child.tag for child in box.children) != sorted(CORNERS) or box.attributes:
        raise CannotKeep("have a box that does not consist of xmin, ymin, xmax and ymax")
    return sorted(box.children, key=lambda child: CORNERS.index(child.tag))
