"""Which masks and labels belong to which image, and how labels are moved with it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from ungarble._core import InputError
from ungarble.datasets.annotations import names_mask, names_places
from ungarble.datasets.files import FileSource
from ungarble.datasets.joined import JoinedSource
from ungarble.datasets.labels import coco, voc, yolo
from ungarble.datasets.labels.geometry import Movement
from ungarble.datasets.labels.pairing import masks_among, nearest, stem_of
from ungarble.datasets.origin import kind_of
from ungarble.datasets.source import CannotKeep, Source

TEXT = (".txt", ".xml", ".json", ".jsonl", ".csv", ".tsv", ".pts")
OF_PLACES = re.compile(
    rb'"(?:shapes|b?box|b?boxes|(?:key)?points|polygon)"|<(?:polygon|box) |x_?min'
)
FOUR_NUMBERS = re.compile(rb"\d(?:[ \t,]+-?\d[\d.]*){3}")


@dataclass(frozen=True)
class Label:
    """What one file says of places in one image."""

    file: str
    format: str  # "YOLO", "COCO" or "VOC"; empty for one that cannot be moved
    key: Any = None  # the image's id in a COCO file


class Annotations:
    """Those of a source's images, by their indices."""

    def __init__(self, source: Source) -> None:
        self._names, self._strays = source.names, list[str]()
        self.masks = {**masks_among(source.names), **source.masks}
        self.labels: dict[int, list[Label]] = defaultdict(list)
        self.files = source.loose if isinstance(source, JoinedSource) else source
        for each in source.others:
            try:
                found = [*self._in(each.name)]
            except (OSError, InputError):  # what cannot be read may mark places
                found = [(index, Label(each.name, "")) for index in self._images(each.name, "")]
                self._strays += [each.name] * (not found)
            for index, label in found:
                self.labels[index].append(label)
        for index in source.boxed:
            self.labels[index].append(Label("its item", ""))
        self._note_strays()

    @cached_property
    def _pictures(self) -> list[int]:
        drawn = {mask for own in self.masks.values() for mask in own}
        return [index for index in range(len(self._names)) if index not in drawn]

    @cached_property
    def _by_stem(self) -> dict[str, list[int]]:
        """A frame is found under its own stem, and under that of its file."""
        stems = defaultdict(list)
        for index in self._pictures:
            of_frame = stem_of(self._names[index])
            for stem in {of_frame, of_frame.partition("#")[0]}:
                stems[stem].append(index)
        return stems

    def _note_strays(self) -> None:
        """What lies in a folder of annotations and has no image may belong to any that has none."""
        mark = cache(names_mask)
        marks = {index: mark(self._names[index].rpartition("/")[0]) for index in self._pictures}
        least = min(marks.values(), default=0)
        self._strays += [self._names[index] for index, own in marks.items() if own > least][:1]
        for index, own in marks.items() if self._strays else ():
            if own == least and index not in self.masks and index not in self.labels:
                self.labels[index].append(Label(self._strays[0], ""))

    def _text(self, name: str) -> bytes:
        return self.files.text_of(name) if isinstance(self.files, FileSource) else b""

    def _images(self, name: str, beside: str) -> list[int]:
        """Those that a file's name, or a name in a file that lies `beside` them, may mean."""
        return nearest(f"{beside}/{name}", self._by_stem.get(stem_of(name), ()), self._names)

    def _in(self, name: str) -> Iterator[tuple[int, Label]]:
        kind, own = kind_of(name), self._images(name, "")
        shelved = names_mask(name.rpartition("/")[0]) > 0
        if kind not in TEXT:
            everywhere = names_places(name) and not name.startswith("*/")  # an array of boxes
            chosen = range(len(self._names)) if everywhere else own * bool(names_mask(name))
            yield from ((index, Label(name, "")) for index in chosen)
            return
        text = self._text(name) if own or shelved or kind != ".txt" else b""
        plain = text.replace(b"\0", b"")  # UTF-16 is not moved, but must not be overlooked
        if kind == ".json" and (listed := coco.images_in(text)):
            for key, file in listed.items():
                yield from ((k, Label(name, "COCO", key)) for k in self._images(file, name))
        elif own and kind == ".txt" and yolo.is_labels(text):
            yield from ((index, Label(name, self._yolo(text))) for index in own)
        elif own and kind == ".xml" and voc.is_labels(text):
            yield from ((index, Label(name, "VOC")) for index in own)
        elif OF_PLACES.search(plain) or ((own or shelved) and FOUR_NUMBERS.search(plain)):
            chosen = own or self._named_in(plain)
            self._strays += [name] * (shelved and not chosen)
            yield from ((index, Label(name, "")) for index in chosen)

    def _yolo(self, text: bytes) -> str:
        """Key points look like outlines, and only a data set's YAML file tells them apart."""
        assert isinstance(self.files, FileSource)
        if yolo.has_only_boxes(text):
            return "YOLO"
        settings = (s.name for s in self.files.others if s.name.endswith((".yaml", ".yml")))
        return "" if any(b"kpt_shape" in self._text(name) for name in settings) else "YOLO"

    def _named_in(self, text: bytes) -> list[int]:
        words = set(map(stem_of, re.findall(r"[\w./-]+\.\w+", text.decode("latin-1"))))
        return [index for stem in words & set(self._by_stem) for index in self._by_stem[stem]]

    def moved(self, movements: Mapping[int, Movement]) -> tuple[dict[str, bytes], dict[int, str]]:
        """New contents for the files of labels, and why those of some images cannot move exactly.

        Such an image has none of its labels moved.
        """
        by_file: dict[tuple[str, str], dict[int, Any]] = defaultdict(dict)
        for index in movements:
            for label in self.labels.get(index, ()):
                by_file[label.file, label.format][index] = label.key
        texts, declined = dict[str, bytes](), dict[int, str]()
        for (name, format), keys in by_file.items():
            texts[name], refused = self._moved(name, format, keys, movements)
            declined |= {index: f"the labels in {name} {why}" for index, why in refused.items()}
        if declined:
            texts, more = self.moved({k: v for k, v in movements.items() if k not in declined})
            return texts, declined | more
        return texts, declined

    def _moved(
        self, name: str, format: str, keys: Mapping[int, Any], movements: Mapping[int, Movement]
    ) -> tuple[bytes, dict[int, str]]:
        sharing = self._sharing(name, format, keys)
        if refused := {k: "serve another image too" for k, n in sharing.items() if n}:
            return b"", refused
        try:
            if format == "COCO":
                text, failed = coco.moved(
                    self._text(name), {v: movements[k] for k, v in keys.items()}
                )
                return text, {index: failed[key] for index, key in keys.items() if key in failed}
            if not format:
                raise CannotKeep("are of a kind that is not moved")
            move = {"YOLO": yolo.moved, "VOC": voc.moved}[format]
            return move(self._text(name), movements[next(iter(keys))]), {}
        except InputError as error:
            return b"", dict.fromkeys(keys, str(error))

    def _sharing(self, name: str, format: str, keys: Mapping[int, Any]) -> dict[int, bool]:
        """For each image, whether its labels are also those of one that does not move."""

        def others(index: int) -> Sequence[int]:
            return [k for k in self._by_stem[stem_of(self._names[index])] if k not in keys]

        return {
            index: any(Label(name, format, key) in self.labels.get(k, ()) for k in others(index))
            for index, key in keys.items()
        }
