"""Judge whether data of any format could hold coordinates.

Data arrive as a tree of dicts, lists, strings and numbers. The title of a field is the first
evidence: `bbox` holds coordinates, and `class_id` does not. Under any other title, the numbers
decide. The rules lean towards "could", because a false alarm only makes the user choose, while a
miss leaves labels behind.
"""

import itertools
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from enum import Enum, IntEnum, auto
from functools import lru_cache
from typing import Any

from ungarble.datasets.annotations import split_words
from ungarble.datasets.labels.geometry import Frame
from ungarble.datasets.labels.numbers import NUMBER, parse_number
from ungarble.datasets.source import CannotKeep


class Title(Enum):
    """What the title of a field says about its numbers."""

    SHAPE = auto()  # a whole shape, such as `bbox`
    AXIS = auto()  # one coordinate, such as `x_min`
    ANGLE = auto()
    SIZE = auto()
    CLASS = auto()
    PROSE = auto()
    PLAIN = auto()  # anything else that is known not to be a position
    UNKNOWN = auto()


class Evidence(IntEnum):
    """How strongly some data suggest coordinates."""

    NONE = 0
    NUMBERS = 1  # there are numbers that nothing else explains
    TITLES = 2  # there are numbers under titles that say so


def _compile(words: str) -> re.Pattern[str]:
    return re.compile(f"(?:{'|'.join(words.split())})(?:e?s)?")


# A title's last word outranks the others: `box_id` is no box.
_LAST_WORDS = {
    Title.SIZE: _compile("width height w h size shape resolution ratio"),
    Title.PLAIN: _compile(
        r"(?!centroid)\w*id "
        "idx index indice count num number score conf confidence prob probability name type "
        "format mode version length path url area visibility visible order loss color colour"
    ),
}
_ANY_WORDS = {
    Title.SHAPE: _compile(
        r"\w*box bb rect rectangle poly polygon polyline point pt keypoint kpt kp joint landmark "
        "segmentation seg rle mask counts coord coordinate region centroid center centre quad "
        "vertex vertice contour outline roi geometry wkt exterior origin corner bound position "
        "pos location loc crop"
    ),
    Title.AXIS: _compile("c?[xy](?:min|max|tl|br|c|center|centre)? left top right bottom row col"),
    Title.ANGLE: _compile("angle rotation rot theta yaw pitch roll direction heading gaze"),
    Title.CLASS: _compile("label class cls category categorie tag target attribute"),
    Title.PROSE: _compile("caption text description title comment sentence prompt alt question"),
    Title.PLAIN: _compile(
        "file filename image img frame key split fold age year month day date time timestamp "
        "duration fps depth channel byte hash sha md license licence iscrowd difficult truncated "
        "occluded segmented lat latitude lon lng longitude exif similarity aesthetic punsafe "
        "pwatermark embedding feature logit token mean std weight price rating r g b "
        "millisecond unnamed"
    ),
}
_TOKEN = re.compile(r"""[^\s,;|()\[\]{}<>"'=]+""")
# Four numbers that prose marks as a box: in brackets, after the word, or as a model's tokens.
_MARKED_BOX = re.compile(
    rf"(?:[(\[<>]|box\b)\s*{NUMBER.pattern}(?:(?:[\s,;()\[\]<>]|- )+{NUMBER.pattern}){{3}}"
    r"|(?:<[a-z]+_?\d+>\s*){4}"
)
_ASSIGNMENT = re.compile(r"\b([A-Za-z]\w*)[\"']?[ \t]*[:=][-\s\[(]*\.?\d")
_BOX_LAYOUT = re.compile(r"box_?(mode|format)", re.IGNORECASE)
_FLAGS = (-1, 0, 1)
LARGEST_CODE = 9  # two whole numbers up to this are more often classes and splits than a point
SOFT_LABEL_ERROR = 0.02  # by which rounded probabilities may miss a sum of one


@lru_cache(maxsize=1 << 12)
def classify_title(title: str) -> Title:
    """Classify a field by the words of its title."""
    words = split_words(title)
    if words[:1] in (["num"], ["n"], ["is"], ["has"]):
        return Title.PLAIN
    for tested, kinds in ((words[-1:], _LAST_WORDS), (words, _ANY_WORDS)):
        for kind, pattern in kinds.items():
            if any(map(pattern.fullmatch, tested)):
                return kind
    return Title.UNKNOWN


def resemble_coordinates(numbers: Sequence[float]) -> bool:
    """Test whether untitled numbers are more than flags and small codes."""
    large = [abs(x) > LARGEST_CODE or x % 1 > 0 for x in numbers]
    if len(numbers) < 4 and not any(x % 1 for x in numbers):  # classes, or a point and a class
        return any(map(all, itertools.pairwise(large)))
    return sum(large) >= 2 or sum(x not in _FLAGS and math.isfinite(x) for x in numbers) >= 3


def _are_probabilities(numbers: Sequence[float], fewest: int = 2) -> bool:
    """Test for shares that add up to one."""
    return len(numbers) >= fewest and abs(sum(numbers) - 1) < SOFT_LABEL_ERROR


def judge_text(text: str, skip_ids: bool = False) -> Evidence:
    """Judge free text. With `skip_ids`, a whole number at the start of a line names an image."""
    assigned = [classify_title(title) for title in set(_ASSIGNMENT.findall(text))]
    found = Title.SHAPE in assigned or assigned.count(Title.AXIS) >= 2 or _MARKED_BOX.search(text)
    if found or any(_holds_coordinates(line, skip_ids) for line in text.splitlines()):
        return Evidence.NUMBERS
    return Evidence.NONE


def _holds_coordinates(line: str, skip_id: bool) -> bool:
    tokens = [token.rstrip(":") for token in _TOKEN.findall(line) if token != "-"]
    if skip_id and tokens and tokens[0].isdigit():
        del tokens[0]
    runs: list[list[float]] = [[]]
    for token in tokens:
        if NUMBER.fullmatch(token):
            runs[-1].append(float(token))
        else:
            runs.append([])
    # A caption has numbers too, but few for its words.
    words = len(runs) - 1
    dense = (run for run in runs if words <= (2 if len(run) < 4 else 1.5 * len(run)))
    return any(map(resemble_coordinates, dense))


class Judge:
    """Collects the evidence of one document.

    `is_reference` tells the names of images, which some documents use as keys, from titles.
    """

    def __init__(self, is_reference: Callable[[str], bool] = lambda key: False) -> None:
        self._is_reference = lru_cache(maxsize=1 << 12)(is_reference)
        self._evidence = Evidence.NONE
        self._class_lists: dict[str, set[int]] = defaultdict(set)  # their lengths, by title

    def judge(self, records: Iterable[Any]) -> Evidence:
        """Judge records, and stop at the first that settles the matter."""
        for record in records:
            self._visit(record, "")
            if self._evidence == Evidence.TITLES:
                break
        # Lists of classes vary in length, and boxes do not.
        self._note(Evidence.NUMBERS, any(each in ({4}, {5}) for each in self._class_lists.values()))
        return self._evidence

    def _note(self, evidence: Evidence, found: object = True) -> None:
        if found:
            self._evidence = max(self._evidence, evidence)

    def _visit(self, value: Any, title: str) -> None:
        if self._evidence == Evidence.TITLES:
            return
        if isinstance(value, Mapping):
            self._visit_record(value, title)
        elif isinstance(value, list | tuple):
            self._visit_list(value, title)
        elif isinstance(value, str):
            self._visit_text(value, title)
        elif isinstance(value, bytes):
            self._visit_text(value.decode("latin-1"), title)

    def _visit_record(self, record: Mapping[Any, Any], title: str) -> None:
        numbers: dict[Title, list[float]] = defaultdict(list)
        for key, value in record.items():
            names_image = self._is_reference(key := str(key))
            own = title if names_image or key.isdigit() else key
            if (number := parse_number(value)) is None:
                self._visit(value, own)
            elif own or not names_image:
                numbers[classify_title(own)].append(number)
        self._note(Evidence.TITLES, len(numbers[Title.AXIS]) + len(numbers[Title.SHAPE]) >= 2)
        unknown = numbers[Title.UNKNOWN] + numbers[Title.AXIS]
        pixel_like = sum(x > LARGEST_CODE and x.is_integer() for x in unknown) >= 2
        enumerated = sorted(x - min(unknown) for x in unknown) == [*range(len(unknown))]
        if (pixel_like or len(unknown) >= 4) and not (_are_probabilities(unknown) or enumerated):
            self._note(Evidence.NUMBERS, resemble_coordinates(unknown))

    def _visit_list(self, values: Sequence[Any], title: str) -> None:
        kind, numbers = classify_title(title), []
        for value in values:
            if (number := parse_number(value)) is not None:
                numbers.append(number)
            else:  # rows of numbers are shapes under most titles
                rows = isinstance(value, list | tuple) and kind in (Title.CLASS, Title.SIZE)
                self._visit(value, "" if rows else title)
        if kind == Title.SHAPE:
            self._note(Evidence.TITLES, len(numbers) >= 2 and not title.startswith("attention"))
        elif kind == Title.CLASS and all(x.is_integer() for x in numbers):
            self._class_lists[title].add(len(numbers) if resemble_coordinates(numbers) else 0)
        elif kind in (Title.AXIS, Title.CLASS, Title.UNKNOWN):
            is_soft_label = _are_probabilities(numbers, fewest=6)  # a box may add up by chance
            self._note(Evidence.NUMBERS, resemble_coordinates(numbers) and not is_soft_label)

    def _visit_text(self, text: str, title: str) -> None:
        kind = classify_title(title)
        if kind == Title.PLAIN or not any(map(str.isdigit, text[:200])):
            return
        if text.lstrip().startswith(("{", "[")):
            with suppress(ValueError):
                return self._visit(json.loads(text), title)
        if kind == Title.PROSE:
            self._note(Evidence.NUMBERS, _MARKED_BOX.search(text))
        elif kind == Title.SHAPE:
            compressed_mask = title.lower().endswith(("counts", "rle"))
            self._note(Evidence.TITLES, compressed_mask or judge_text(text))
        elif kind == Title.CLASS and re.fullmatch(r"[\d\s,;|]+", text):
            self._visit_list(re.findall(r"\d+", text), title)
        else:
            self._note(judge_text(text))


def check_other_fields(record: Mapping[str, Any], known: Collection[str], frame: Frame) -> None:
    """Refuse a record if a field that is not among the `known` ones may depend on the frame."""
    harmless = {Title.CLASS, Title.PROSE, Title.PLAIN}
    if not frame.exchanges_axes:
        harmless.add(Title.SIZE)
    for title, value in record.items():
        if title not in known:
            _check_field(value, str(title), harmless, str(title))


def _check_field(value: Any, title: str, harmless: Collection[Title], path: str) -> None:
    kind = classify_title(title)
    if isinstance(value, Mapping):
        for key, each in value.items():
            _check_field(each, str(key), harmless, f"{path}.{key}")
    elif isinstance(value, list | tuple) and kind not in harmless:
        for each in value:
            _check_field(each, title, harmless, path)
    elif isinstance(value, list | tuple) and any(isinstance(each, Mapping) for each in value):
        _check_field(value, "", harmless, path)
    elif _depends_on_frame(value, title, harmless):
        raise CannotKeep(f"have the field {path!r}, which is not understood")


def _depends_on_frame(value: Any, title: str, harmless: Collection[Title]) -> bool:
    kind, number = classify_title(title), parse_number(value)
    if _BOX_LAYOUT.search(title):
        return True
    if number is None:
        is_flat = isinstance(value, list | tuple) and None not in map(parse_number, value)
        return not is_flat and bool(Judge().judge([{title: value}]))
    if kind in harmless or math.isnan(number):
        return False
    if kind == Title.UNKNOWN:
        return number not in _FLAGS
    return kind != Title.ANGLE or number != 0
