"""CVAT for images: one XML file with an `image` element for each image."""

from ungarble.datasets.labels.coordinates import check_other_fields
from ungarble.datasets.labels.formats.base import Labels, resize_record
from ungarble.datasets.labels.geometry import CENTRE_AND_SIZE, Frame, Movement
from ungarble.datasets.labels.numbers import NUMBER, read_numbers, replace_numbers, spell_all_like
from ungarble.datasets.labels.xml_text import Element, XmlText
from ungarble.datasets.source import CannotKeep

COORDINATES = {
    "box": ("xtl", "ytl", "xbr", "ybr"),
    "ellipse": ("cx", "cy", "rx", "ry"),
    "polygon": ("points",),
    "polyline": ("points",),
    "points": ("points",),
    "tag": (),
}


class Cvat(Labels):
    """Masks, cuboids, skeletons, rotated shapes and the tracks of a video are not moved."""

    def __init__(self, xml: XmlText) -> None:
        self._xml, self._images = xml, list(xml.root.find_all("image"))
        self.references = [image.attributes.get("name", "") for image in self._images]
        self.has_shapes = any(
            shape.tag != "tag" for image in self._images for shape in image.children
        )

    @staticmethod
    def fits(root: Element) -> bool:
        tags = {child.tag for child in root.children} - {"version", "meta"}
        return root.tag == "annotations" and tags == {"image"}

    def move(self, entry: int, movement: Movement) -> None:
        image = self._images[entry]
        stated = dict(image.attributes)
        frame = resize_record(stated, movement, "height", "width")
        check_other_fields(stated, ("height", "width"), frame)
        for name in stated.keys() & {"height", "width"}:
            self._xml.set_attribute(image, name, stated[name])
        for shape in image.children:
            if shape.tag not in COORDINATES:
                raise CannotKeep(f"have a shape of the kind {shape.tag!r}, which is not moved")
            names = COORDINATES[shape.tag]
            check_other_fields(shape.to_tree(), names, frame)
            new = _move_shape(shape, [shape.attributes[name] for name in names], frame)
            for name, text in zip(names, new, strict=True):
                self._xml.set_attribute(shape, name, text)

    def dump(self) -> str:
        return self._xml.dump()


def _move_shape(shape: Element, texts: list[str], frame: Frame) -> list[str]:
    if shape.tag == "tag":
        return texts
    if shape.tag == "box":
        return spell_all_like(texts, frame.move_box(read_numbers(texts)))
    if shape.tag == "ellipse":
        to_diameters = [1, 1, 2, 2]
        corners = frame.move_box(CENTRE_AND_SIZE.read(read_numbers(texts) * to_diameters))
        return spell_all_like(texts, CENTRE_AND_SIZE.write(corners) / to_diameters)
    points = read_numbers(NUMBER.findall(texts[0])).reshape(-1, 2)
    move = frame.move_key_points if shape.tag == "points" else frame.move_points
    return [replace_numbers(texts[0], move(points))]
