"""Parse a document of any kind, so that it can be judged, searched for names, and perhaps moved."""

import io
import json
import mimetypes
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ungarble._core import InputError
from ungarble._text import Text, decode
from ungarble.datasets import codecs
from ungarble.datasets.annotations import split_words
from ungarble.datasets.containers.catalogue import containers
from ungarble.datasets.containers.delimited.table import Record, Table
from ungarble.datasets.foreign import passed_over
from ungarble.datasets.form import Hints
from ungarble.datasets.labels.columns import sample_arrays
from ungarble.datasets.labels.coordinates import Evidence, Judge, judge_text
from ungarble.datasets.labels.documents import Document, translate_errors
from ungarble.datasets.labels.formats.base import Labels, Surroundings
from ungarble.datasets.labels.formats.coco import Coco
from ungarble.datasets.labels.formats.cvat import Cvat
from ungarble.datasets.labels.formats.labelme import LabelMe
from ungarble.datasets.labels.formats.rows import BoxColumns, Row, Rows, find_name_title
from ungarble.datasets.labels.formats.voc import Voc
from ungarble.datasets.labels.formats.yolo import Yolo
from ungarble.datasets.labels.json_text import dump_like, parse_json
from ungarble.datasets.labels.numbers import parse_number
from ungarble.datasets.labels.xml_text import XmlText
from ungarble.datasets.limits import check_file_size
from ungarble.datasets.origin import kind_of
from ungarble.datasets.source import CannotKeep

# Binary formats whose strings can be searched, and those that hide them.
SEARCHABLE = (
    *(".pkl", ".pickle", ".pt", ".pth", ".db", ".sqlite", ".sqlite3", ".msgpack", ".pb"),
    *(".xls", ".xlsx", ".ods", ".dbf", ".gpkg", ".roi"),
)
OPAQUE = (".mat", ".rds", ".7z", ".rar", ".zst", ".lz4", ".mdb", ".rec", ".zip", ".tar")
# A file of one of these kinds that cannot be read may hold the labels of any image.
DATA = (".json", ".jsonl", ".xml", ".csv", ".tsv", ".parquet", ".arrow", ".npy", ".npz", ".h5")
# Documentation and programs show examples of labels. Ultralytics rebuilds its `.cache` of labels
# whenever a set has been moved or changed.
NOTES = (".md", ".rst", ".py", ".ipynb", ".sh", ".cache")
PREAMBLE = 8  # lines of a table that may come before its titles
LONGEST_JSON, LONGEST_TEXT = 1 << 30, 1 << 27  # bytes; parsed, they take up to 30 times as many
_ID_WORDS = {"id", "idx", "index", "frame", "image", "img", "file", "name", "number"}


class Content:
    """A document that says nothing about positions. It is also the base of the other kinds."""

    text = ""  # in which to look for the names of images
    lists_images = False  # it may refer to images by their numbers or their order

    def __init__(self, document: Document, surroundings: Surroundings) -> None:
        self.document, self.surroundings = document, surroundings

    def judge(self, is_sidecar: bool) -> Evidence:
        """Judge whether it could hold coordinates. A sidecar is named after an image."""
        return Evidence.NONE

    def read_labels(self) -> Labels | None:
        """Return its labels, if they are in a format that can be moved."""
        return None

    def encode(self, labels: Labels) -> bytes:
        """Return the new bytes of the file, after its labels have been moved."""
        raise CannotKeep("are of a kind that is not moved")


class Unreadable(Content):
    """A document that may hold anything."""

    def judge(self, is_sidecar: bool) -> Evidence:
        return Evidence.TITLES


class Binary(Content):
    """A file of another program. Beside an image of its name, it may be a mask or a depth map."""

    def judge(self, is_sidecar: bool) -> Evidence:
        return Evidence.NUMBERS if is_sidecar else Evidence.NONE


class Searchable(Content):
    """A database, a pickle or a spreadsheet. Only its strings are seen."""

    def __init__(self, document: Document, surroundings: Surroundings, data: bytes) -> None:
        super().__init__(document, surroundings)
        if zipfile.is_zipfile(io.BytesIO(data)):
            with translate_errors(), zipfile.ZipFile(io.BytesIO(data)) as archive:
                members = [m for m in archive.infolist() if "/data/" not in m.filename]  # tensors
                check_file_size(sum(member.file_size for member in members))
                data = b"\n".join(map(archive.read, members))
        strings = re.findall(rb"[ -~]{3,}", data.replace(b"\0", b""))
        self.text = re.sub(r"(?i)\.(png|jpe?g|tiff?|bmp)", r"\g<0> ", b"\n".join(strings).decode())

    def judge(self, is_sidecar: bool) -> Evidence:
        titled = re.search(r"(?i)bbox|boxes|x_?min|keypoints|landmarks|polygon", self.text)
        return Evidence.TITLES if titled else Evidence.NUMBERS


class Lines(Content):
    """Text without a structure that we know."""

    def __init__(self, document: Document, surroundings: Surroundings, stored: Text) -> None:
        super().__init__(document, surroundings)
        self.stored, self.text = stored, stored.text
        lines = self.text[:10_000].splitlines()
        self.lists_images = 2 * sum(bool(re.match(r"\s*\d+[\s,;]", x)) for x in lines) > len(lines)

    def judge(self, is_sidecar: bool) -> Evidence:
        return judge_text(self.text, skip_ids=not is_sidecar)

    def read_labels(self) -> Labels | None:
        is_yolo = kind_of(self.document.name) == ".txt" and Yolo.fits(self.text)
        return Yolo(self.text, self.surroundings) if is_yolo else None

    def encode(self, labels: Labels) -> bytes:
        return self.document.repack(self.stored.encode(str(labels.dump())))


class Records(Content):
    """A document that has been parsed into dicts, lists, strings and numbers."""

    def __init__(
        self, document: Document, surroundings: Surroundings, records: Sequence[Any]
    ) -> None:
        super().__init__(document, surroundings)
        self.records = records

    @cached_property
    def text(self) -> str:  # type: ignore[override]
        return json.dumps(self.records, ensure_ascii=False, default=str)

    @cached_property
    def lists_images(self) -> bool:  # type: ignore[override]
        titles = set(re.findall(r'"([^"]{1,40})": "?\d', self.text))
        numbered = re.search(r'"\d+": ', self.text)
        return bool(numbered) or any(_ID_WORDS.intersection(split_words(x)[-1:]) for x in titles)

    def judge(self, is_sidecar: bool) -> Evidence:
        return Judge(self.surroundings.names_image).judge(self.records)

    def read_labels(self) -> Labels | None:
        rows = self.records
        if not rows or not all(isinstance(row, dict) for row in rows):
            return None
        titles = dict.fromkeys(title for row in rows for title in row)
        columns = BoxColumns.find(titles)
        name = columns and find_name_title([titles, *rows], self.surroundings)
        return Rows(rows, columns, name, self.surroundings) if columns and name else None


class Json(Records):
    """One JSON value. If that is a list, its members are the records."""

    def __init__(self, document: Document, surroundings: Surroundings, stored: Text) -> None:
        self._stored, self._tree = stored, parse_json(stored.text)
        super().__init__(
            document, surroundings, self._tree if isinstance(self._tree, list) else [self._tree]
        )

    def judge(self, is_sidecar: bool) -> Evidence:
        # A bare list of numbers has one for each image, unless the file is about one image.
        return Judge(self.surroundings.names_image).judge(
            [self._tree] if is_sidecar else self.records
        )

    def read_labels(self) -> Labels | None:
        for kind in (Coco, LabelMe):
            if kind.fits(self._tree):
                return kind(self._stored.text, self._tree)
        return super().read_labels()

    def encode(self, labels: Labels) -> bytes:
        if isinstance(new := labels.dump(), dict):
            for entry, cells in new.items():
                self.records[entry].update(cells)
            new = dump_like(self._stored.text, self._tree)
        return self.document.repack(self._stored.encode(new))


class JsonLines(Records):
    def __init__(self, document: Document, surroundings: Surroundings, stored: Text) -> None:
        self._stored, self._lines = stored, re.findall(r"[^\r\n]+|[\r\n]+", stored.text)
        self._filled = [number for number, line in enumerate(self._lines) if line.strip()]
        super().__init__(document, surroundings, [parse_json(self._lines[k]) for k in self._filled])

    def encode(self, labels: Labels) -> bytes:
        assert isinstance(labels, Rows)
        for entry, cells in labels.changes.items():
            line = self._filled[entry]
            self._lines[line] = dump_like(self._lines[line], self.records[entry] | cells)
        return self.document.repack(self._stored.encode("".join(self._lines)))


class Xml(Records):
    def __init__(self, document: Document, surroundings: Surroundings, stored: Text) -> None:
        self._stored, self._xml = stored, XmlText(stored.text)
        super().__init__(document, surroundings, [{self._xml.root.tag: self._xml.root.to_tree()}])

    def read_labels(self) -> Labels | None:
        return next((kind(self._xml) for kind in (Voc, Cvat) if kind.fits(self._xml.root)), None)

    def encode(self, labels: Labels) -> bytes:
        return self.document.repack(self._stored.encode(str(labels.dump())))


class TitledTable(Records):
    """CSV and its kin. Raises `ValueError` unless each column has a title of its own."""

    def __init__(self, document: Document, surroundings: Surroundings, stored: Text) -> None:
        self._table = Table.parse(stored)
        records = list(self._table.records())
        headers = [k for k, each in enumerate(records[:PREAMBLE]) if _is_header(each.cells)]
        start = max(headers, key=lambda k: len([*filter(None, records[k].cells)]), default=None)
        if start is None or not all(map(_is_note, records[:start])):
            raise ValueError("it has no row of titles")
        self._body, cells = records[start + 1 :], records[start].cells
        self._titles = [title.strip() or f"{column} index" for column, title in enumerate(cells)]
        if self._table.separator == " " and not BoxColumns.find(dict.fromkeys(self._titles)):
            raise ValueError("its first line may be a sentence")
        overlong = any(any(record.cells[len(cells) :]) for record in self._body)
        if overlong or len(set(self._titles)) < len(cells) or not self._body:
            raise ValueError("its titles do not fit its rows")
        rows = [dict(zip(self._titles, record.cells, strict=False)) for record in self._body]
        super().__init__(document, surroundings, rows)

    def encode(self, labels: Labels) -> bytes:
        assert isinstance(labels, Rows)
        revisions = (
            ((self._body[entry].start, self._body[entry].stop), partial(self._revise, entry, cells))
            for entry, cells in sorted(labels.changes.items())
        )
        return self.document.repack(self._table.content.encode(self._table.revise(revisions)))

    def _revise(self, entry: int, new: Row, cells: list[str]) -> None:
        for title, text in new.items():
            column = self._titles.index(title)
            if self._table.separator == ";" and "," in "".join(cells) and "." not in cells[column]:
                text = text.replace(".", ",")  # a whole number does not show its decimal mark
            cells[column] = cells[column].replace(self.records[entry][title], text, 1)


def _is_header(cells: Sequence[str]) -> bool:
    """Test for several words, none of which is a number or the name of a file."""
    titles = [cell.strip() for cell in cells if cell.strip()]
    is_data = any(parse_number(title) is not None or codecs.is_image(title) for title in titles)
    return len(titles) > 1 and not is_data


def _is_note(record: Record) -> bool:
    return len([*filter(None, record.cells)]) < 2 or _is_header(record.cells)


class ArrowTable(Records):
    """Parquet or Arrow without images, such as `metadata.parquet`."""

    def __init__(self, document: Document, surroundings: Surroundings) -> None:
        from ungarble.datasets.containers.parquet.arrow import open_rows  # needs an extra

        self._table = open_rows(document.open().unpacked(), kind_of(document.name))
        super().__init__(document, surroundings, list(self._table.read_rows()))

    def encode(self, labels: Labels) -> bytes:
        assert isinstance(labels, Rows)

        def write(target: Path) -> None:
            self._table.with_cells(labels.changes).write(target, [None] * len(self._table.names))

        return self.document.repack(write)


class Arrays(Records):
    """NumPy or HDF5 arrays without images. Their rows may follow the order of the images."""

    text = ""  # only the first rows are read, so the names in them say too little
    lists_images = True

    def __init__(self, document: Document, surroundings: Surroundings) -> None:
        opened: Any = containers()[kind_of(document.name)](document.open().unpacked(), Hints())
        arrays = (opened[-1] if isinstance(opened, list) else opened).arrays
        own = Path(document.name).name.partition(".")[0]
        named = {key or own: array for key, array in arrays.items()}
        super().__init__(document, surroundings, sample_arrays(named))

    def judge(self, is_sidecar: bool) -> Evidence:
        return Evidence.NUMBERS if is_sidecar else super().judge(is_sidecar)

    def read_labels(self) -> None:
        return None


def read_content(document: Document, surroundings: Surroundings) -> Content:
    """Parse a document by its suffix if it is binary, and by its text otherwise."""
    kind, arguments = kind_of(document.name), (document, surroundings)
    media = (mimetypes.guess_type(f"file{kind}")[0] or "").partition("/")[0]
    if media in ("audio", "font") or kind in NOTES or document.name.endswith("Thumbs.db"):
        return Content(*arguments)
    if kind in OPAQUE or ".tfrec" in document.name:
        return Unreadable(*arguments)
    is_picture = codecs.is_image(kind) or passed_over(document.name).unreadable
    if (is_picture and kind not in DATA) or kind == ".svg":
        return Binary(*arguments)
    try:
        with translate_errors():
            if kind in (".parquet", ".arrow", ".feather"):
                return ArrowTable(*arguments)
            if kind in (".npy", ".npz", ".h5"):
                return Arrays(*arguments)
            if kind in SEARCHABLE:
                return Searchable(*arguments, document.read())
            return _read_text(*arguments, document.read())
    except InputError:
        return Unreadable(*arguments) if kind in DATA else Binary(*arguments)


def _read_text(document: Document, surroundings: Surroundings, data: bytes) -> Content:
    if len(data) > (LONGEST_JSON if kind_of(document.name) == ".json" else LONGEST_TEXT):
        return Unreadable(document, surroundings)
    stored = decode(data, document.name)
    for parser in _list_parsers(stored.text.lstrip()[:1], kind_of(document.name)):
        with suppress(ValueError):
            return parser(document, surroundings, stored)
    return Lines(document, surroundings, stored)


def _list_parsers(first: str, kind: str) -> Iterator[type[Json | JsonLines | Xml | TitledTable]]:
    if first in ("{", "["):
        yield from (Json, JsonLines)
    if first == "<":
        yield Xml
    if kind in (".csv", ".tsv", ".txt"):
        yield TitledTable
