"""Boxes in rows: a CSV file, JSON Lines, a Parquet table, or the items of a data set.

A row holds a box in four titled cells, or boxes in one cell, such as `bbox` or the `objects` of
Hugging Face. One cell does not say how its four numbers are meant, so each layout is tried on the
boxes of all rows, and only one that fits better than the others is used.
"""

import copy
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ungarble._core import Array
from ungarble.datasets.labels.coordinates import Title, check_other_fields, classify_title
from ungarble.datasets.labels.formats.base import Labels, Surroundings, resize_record
from ungarble.datasets.labels.geometry import (
    CENTRE_AND_SIZE,
    CORNER_AND_SIZE,
    CORNERS,
    OVERSHOOT,
    BoxLayout,
    Frame,
    Movement,
    Size,
    lie_within,
)
from ungarble.datasets.labels.numbers import (
    NUMBER,
    parse_number,
    read_numbers,
    replace_numbers,
    spell_all_like,
)
from ungarble.datasets.source import CannotKeep

Row = dict[str, Any]

ROWS_FIRST = BoxLayout("two corners, y before x", np.eye(4)[[1, 0, 3, 2]])
# Titles are compared in lower case, without punctuation and without a prefix such as `bbox_`.
_NAME_TITLES = [
    *("filename", "file", "filepath", "imagename", "imagepath", "imagefile", "imagefilename"),
    *("imgname", "imgpath", "path", "fname", "image", "img", "imageid", "imgid", "name", "id"),
]
_CORNER_TITLES = ["xmin ymin xmax ymax", "minx miny maxx maxy", "x1 y1 x2 y2", "x0 y0 x1 y1"]
_CORNER_TITLES += ["left top right bottom", "xtl ytl xbr ybr"]
_POINT_TITLES = {
    **dict.fromkeys(["xmin ymin", "x1 y1", "x0 y0", "left top"], (CORNER_AND_SIZE,)),
    **dict.fromkeys(["cx cy", "xc yc", "xcenter ycenter", "centerx centery"], (CENTRE_AND_SIZE,)),
    "x y": (CORNER_AND_SIZE, CENTRE_AND_SIZE),
}
_PACKED_TITLES = ("bbox", "bboxes", "box", "boxes")
_SIZE_TITLES = ["imageheight imagewidth", "imgheight imgwidth", "imgh imgw", "height width", "h w"]
_PACKED_TEXT = re.compile(rf"(?:{NUMBER.pattern}|[\s,;()\[\]])*+")
SAMPLED_ROWS = 300  # whose boxes decide the layout


def _simplify(title: str) -> str:
    return re.sub(r"[\W_]+", "", title.casefold())


def _find_titles(row: Mapping[str, Any], wanted: str, prefix: str = "") -> list[str]:
    """Return the row's own titles for some simplified ones, or nothing unless it has them all."""
    own = {}
    for title in row:  # a title with the prefix wins
        if (short := re.sub(f"^{prefix}", "", _simplify(title))) not in own or short != title:
            own[short] = title
    titles = [own.get(each) for each in wanted.split()]
    return [title for title in titles if title] if all(titles) else []


def find_name_title(rows: Sequence[Row], surroundings: Surroundings) -> str | None:
    """Return the title of the column that names the images."""
    for title in (title for wanted in _NAME_TITLES for title in _find_titles(rows[0], wanted)):
        if any(surroundings.names_image(str(row.get(title))) for row in rows):
            return title
    for title in (title for title in rows[0] if classify_title(title) == Title.PLAIN):
        names = (str(row.get(title)) for row in rows[:SAMPLED_ROWS])
        # Under such a title, a number is too likely to match by chance.
        if any(parse_number(name) is None and surroundings.names_image(name) for name in names):
            return title
    return None


@dataclass(frozen=True)
class BoxColumns:
    """Where the rows of a table hold their boxes."""

    titles: Sequence[str]  # four, or one
    layouts: Sequence[BoxLayout] = (CORNERS, CORNER_AND_SIZE, CENTRE_AND_SIZE, ROWS_FIRST)

    @classmethod
    def find(cls, row: Mapping[str, Any]) -> "BoxColumns | None":
        for wanted in _CORNER_TITLES:
            if titles := _find_titles(row, wanted, "(b?box|roi)"):
                return cls(titles, (CORNERS,))
        for size, point in itertools.product(("w h", "width height"), _POINT_TITLES):
            if titles := _find_titles(row, f"{point} {size}", "(b?box|roi)"):
                return cls(titles, _POINT_TITLES[point])
        titles = [title for title in row if _simplify(title) in ("objects", *_PACKED_TITLES)]
        return cls(titles[:1]) if titles else None


class Rows(Labels):
    """Each row is an entry."""

    def __init__(
        self, rows: Sequence[Row], columns: BoxColumns, name: str, surroundings: Surroundings
    ) -> None:
        """Take the rows, and the title of their column of names if they have one."""
        self._rows, self._columns, self._name = rows, columns, name
        self._surroundings = surroundings
        self.references = [str(row.get(name, "")) for row in rows]
        self.changes: dict[int, Row] = {}  # the new cells of each row that has moved

    def move(self, entry: int, movement: Movement) -> None:
        old = self._rows[entry]
        row, sides = copy.deepcopy(old), self._find_size_titles(old)
        if sides and self._sizes_are_of_boxes:
            frame = movement.choose_frame()
            if frame.exchanges_axes:
                row[sides[0]], row[sides[1]] = row[sides[1]], row[sides[0]]
        else:
            frame = resize_record(row, movement, *sides) if sides else movement.choose_frame()
        check_other_fields(row, [self._name, *sides, *self._columns.titles], frame)
        for record, titles in self._find_holders(row):
            if record is not row:
                check_other_fields(record, titles, frame)
            if len(boxes := _read_boxes(record, titles)):
                _write_boxes(record, titles, self._move_boxes(boxes, frame))
        self.changes[entry] = {
            title: row[title] for title in (*sides, *self._columns.titles) if title in row
        }

    def dump(self) -> str | dict[int, Row]:
        return self.changes

    def _find_size_titles(self, row: Row) -> list[str]:
        others = {title: row[title] for title in row if title not in self._columns.titles}
        return next(filter(None, (_find_titles(others, wanted) for wanted in _SIZE_TITLES)), [])

    @cached_property
    def _sizes_are_of_boxes(self) -> bool:
        """Test whether the width and height beside two corners always repeat the box's own."""
        if len(self._columns.titles) < 4 or self._columns.layouts[0] is not CORNERS:
            return False
        for entry, (box,), _ in self._sample:
            row = self._rows[entry]
            stated = [parse_number(row[title]) or 0 for title in self._find_size_titles(row)]
            if not stated or not np.allclose(stated[::-1], box[2:] - box[:2]):
                return False
        return any(boxes[:, :2].any() for _, boxes, _ in self._sample)  # or each fills its image

    def _find_holders(self, row: Row) -> Iterator[tuple[Row, Sequence[str]]]:
        """Yield each record that holds boxes, with their titles: the row, or its `objects`."""
        titles = self._columns.titles
        if _simplify(titles[0]) != "objects":
            yield row, titles
            return
        objects = row.get(titles[0]) or []
        for record in [objects] if isinstance(objects, dict) else objects:
            yield (record, [title for title in _PACKED_TITLES if title in record][:1] or ["bbox"])

    def _move_boxes(self, boxes: Array, frame: Frame) -> Array:
        old, new = (
            np.tile(size[::-1], 2) if self._in_shares else 1 for size in (frame.old, frame.new)
        )
        corners = self._layout.read(boxes) * old
        if (corners[:, 2:] < corners[:, :2]).any():
            raise CannotKeep("have a box of a negative size")
        return self._layout.write(np.array([frame.move_box(box) for box in corners]) / new)

    @cached_property
    def _sample(self) -> list[tuple[int, Array, Array]]:
        """Return the entry, the boxes and any stated areas of rows from all over the table."""
        sample = []
        for entry in range(0, len(self._rows), max(len(self._rows) // SAMPLED_ROWS, 1)):
            try:
                for record, titles in self._find_holders(self._rows[entry]):
                    if len(boxes := _read_boxes(record, titles)):
                        areas = [*map(parse_number, np.ravel(record.get("area", [])).tolist())]
                        sample.append((entry, boxes, np.array(areas, float)))
            except (CannotKeep, AttributeError, TypeError, ValueError):
                continue  # that row is refused if its own image moves
        return sample

    @cached_property
    def _in_shares(self) -> bool:
        """Test whether the numbers are shares of the image's sides, and not pixels."""
        return bool(self._sample) and all(b.max() <= 1 + OVERSHOOT for _, b, _ in self._sample)

    @cached_property
    def _layout(self) -> BoxLayout:
        layouts = self._columns.layouts
        if len(layouts) == 1:
            return layouts[0]
        if self._in_shares and len(self._columns.titles) == 1:
            raise CannotKeep("have boxes as four shares in one cell, which have no usual order")
        sizes = {entry: self._measure(entry) for entry, _, _ in self._sample}
        scores = [self._score(layout, sizes) for layout in layouts]
        best = [each for each, score in zip(layouts, scores, strict=True) if score == max(scores)]
        if not self._in_shares:  # in pixels the other layouts are rare, so a tie is not enough
            best = [each for each in best if each is CORNERS or each is CORNER_AND_SIZE]
        if len(best) != 1:
            raise CannotKeep(
                "do not show whether a box is two corners, a corner and a size, or a centre and a "
                "size: give its numbers the titles xmin, ymin, xmax and ymax"
            )
        return best[0]

    def _measure(self, entry: int) -> Size | None:
        if self._in_shares:
            return 1, 1
        row = self._rows[entry]
        stated = [parse_number(row[title]) for title in self._find_size_titles(row)]
        if len(stated) == 2 and stated[0] and stated[1]:
            return int(stated[0]), int(stated[1])
        return self._surroundings.measure(entry)

    def _score(self, layout: BoxLayout, sizes: Mapping[int, Size | None]) -> tuple[int, int]:
        """Count the boxes that are possible in a layout, and those that have their stated area."""
        possible = matching = 0
        for entry, boxes, areas in self._sample:
            corners = layout.read(boxes)
            sides = corners[:, 2:] - corners[:, :2]
            scale, size = (1000, (1000, 1000)) if self._in_shares else (1, sizes[entry])
            for box, own in zip(corners * scale, sides, strict=True):
                possible += own.min() > 0 and (not size or lie_within(box.reshape(2, 2), size))
            if len(areas) == len(boxes):
                matching += np.isclose(sides.prod(axis=1), areas, rtol=0.01).sum()
        return int(possible), int(matching)


def _read_boxes(record: Row, titles: Sequence[str]) -> Array:
    """Return the boxes of a record as (n, 4). A record without any has empty cells."""
    cells: list[Any] = [record.get(title) for title in titles]
    if all(
        cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())
        for cell in cells
    ):
        return np.zeros((0, 4))
    if len(cells) == 4:
        return read_numbers(cells)[None]
    if isinstance(cell := cells[0], str):
        if not _PACKED_TEXT.fullmatch(cell):
            raise CannotKeep(f"have {cell[:40]!r} where boxes belong")
        boxes = [NUMBER.findall(group) for group in re.split(r"[\])]", cell)]
    else:
        boxes = cell if cell and isinstance(cell[0], list | tuple) else [cell]
    if any(len(box) not in (0, 4) for box in boxes):
        raise CannotKeep("have a box that does not consist of four numbers")
    return read_numbers(itertools.chain.from_iterable(boxes)).reshape(-1, 4)


def _write_boxes(record: Row, titles: Sequence[str], boxes: Array) -> None:
    if len(titles) == 4:
        record |= zip(titles, spell_all_like([record[t] for t in titles], boxes), strict=True)
    elif isinstance(cell := record[titles[0]], str):
        record[titles[0]] = replace_numbers(cell, boxes)
    elif isinstance(cell[0], list | tuple):
        record[titles[0]] = list(map(spell_all_like, cell, boxes))
    else:
        record[titles[0]] = spell_all_like(cell, boxes)
