"""A picture file on the page. Its controls are the parameters of the chosen repair."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ungarble._core import Array, InputError
from ungarble._shell import join_command
from ungarble.datasets import batches, codecs
from ungarble.diagnosis.evidence.damage_map import map_damage, scale_cells
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE, detect
from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.faults.files import FileDamage
from ungarble.diagnosis.hypothesis import Suspects
from ungarble.diagnosis.registry import registered
from ungarble.diagnosis.search import find_finalists
from ungarble.report.pictures import tinted
from ungarble.transforms import Offset, Roll, Transform, Width
from ungarble.transforms.storage import contents
from ungarble.viewer.documents import (
    ORIENTATION,
    UPRIGHT,
    Answer,
    Control,
    Document,
    State,
    as_operand,
    read_number,
)

MOST_REPAIRS = 8
LARGEST_PARAMETER = 1 << 31
MAP = Control("map", "Damage map", "choice", ("hidden", "shown"))


@dataclass
class PictureDocument(Document):
    """The first picture of a file, and the repair behind each answer."""

    transforms: list[Transform | None] = field(default_factory=list)

    def __post_init__(self) -> None:
        repairs: dict[object, tuple[str, Transform]] = {}
        for verdict, each in self._list_repairs():
            repairs.setdefault(contents(each), (f"{verdict}: {each.describe()}", each))
        ranked = list(repairs.values())[:MOST_REPAIRS]
        is_repaired = any(group.transform and 0 in group.indices for group in self.findings.groups)
        options: list[tuple[str, Transform | None]] = [*ranked]
        options.insert(len(ranked) * is_repaired, ("As found", None))
        width = self.stored.shape[2]
        options += [
            ("By hand: another width", Width(width, width)),
            ("By hand: a roll", Roll(0, 0)),
        ]
        for label, transform in [*options, ("By hand: an offset", Offset(0))]:
            state = UPRIGHT | {"answer": len(self.answers), "map": "hidden"}
            self.answers.append(Answer(label, state | dict(_list_parameters(transform))))
            self.transforms.append(transform)

    @cached_property
    def stored(self) -> Array:
        assert self.findings.source
        return next(batches(self.findings.source, [0])).images

    def _list_repairs(self) -> Iterator[tuple[str, Transform]]:
        """Yield the scan's repair and its rivals, and then what else shortens the code."""
        for group in (x for x in self.findings.groups if 0 in x.indices):
            if group.transform and group.transform.span == 1:
                yield group.repair.capitalize(), group.transform
                yield from (("Rival", each.transform) for each in group.rivals)
            if group.repair != "exact":
                query = Extractor(self.stored)
                found = find_finalists(registered("image"), Suspects([*self.stored]), [query])
                yield from (("Unlikely", each.transform) for each in found)

    def _get_start(self, state: State) -> Transform | None:
        if (number := read_number(state, "answer", 0) or 0) >= len(self.transforms):
            raise InputError(f"there is no answer {number}")
        return self.transforms[number]

    def make_fault(self, state: State) -> Transform | None:
        start = self._get_start(state)
        return start and _set_parameters(start, state)

    def list_controls(self, state: State) -> list[Control]:
        controls = []
        for name, value in _list_parameters(self._get_start(state)):
            label = name.rpartition(".")[2].replace("_", " ").capitalize()
            is_flag = value in ("yes", "no")
            kind: Any = "choice" if is_flag else "number" if isinstance(value, int) else "text"
            controls.append(Control(name, label, kind, ("yes", "no") if is_flag else ()))
        return [*controls, *ORIENTATION, MAP]

    def show(self, state: State) -> Array:
        """Tint the picture where the map sees damage, if that is asked for."""
        picture = self.repair(state)
        if state.get("map") != "shown" or min(picture.shape[:2]) < SMALLEST_SIDE:
            return picture
        seen = map_damage(picture[None], detect(picture[None]))
        return tinted(picture, scale_cells(seen.cells[0]) * (seen.log_odds[0] > 0))


@dataclass
class DamagedFileDocument(Document):
    """A file whose bytes are damaged. It has one repair, and that has no parameters."""

    def __post_init__(self) -> None:
        group = self.findings.groups[0]
        self.answers.append(Answer(f"{group.repair.capitalize()}: {group.summary}", {"answer": 0}))

    @cached_property
    def _repaired(self) -> bytes:
        damage = self.findings.groups[0].transform
        assert isinstance(damage, FileDamage)
        return damage.restore(self.path.read_bytes())

    @cached_property
    def stored(self) -> Array:
        return np.atleast_3d(next(codecs.decode(self._repaired)).pixels)[None]

    def list_controls(self, state: State) -> list[Control]:
        return []

    def make_fault(self, state: State) -> None:
        return None

    def save_picture(self, state: State) -> tuple[str, bytes]:
        return self.name_output(self.path.suffix).name, self._repaired

    def write_commands(self, state: State) -> dict[str, str]:
        name, out = self.findings.groups[0].name, as_operand(self.name_output(self.path.suffix))
        words = ["ungarble", "repair", as_operand(self.address), "-o", out, "--accept", name]
        call = f"(picture,) = ungarble.repair({self.address!r}, accept={name!r})"
        return {"shell": join_command(words), "python": f"import ungarble\n{call}"}


def _list_parts(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Transform) and dataclasses.is_dataclass(value):
        yield from ((each.name, getattr(value, each.name)) for each in dataclasses.fields(value))
    elif isinstance(value, tuple) and all(isinstance(each, Transform) for each in value):
        yield from ((str(number), each) for number, each in enumerate(value))


def _list_parameters(value: Any, name: str = "fault") -> Iterator[tuple[str, Any]]:
    """Yield the whole numbers, flags and words of a transform and of its steps, by their paths."""
    if isinstance(value, bool):
        yield name, "yes" if value else "no"
    elif isinstance(value, int | str):
        yield name, value
    for part, inner in _list_parts(value):
        yield from _list_parameters(inner, f"{name}.{part}")


def _set_parameters(value: Any, state: State, name: str = "fault") -> Any:
    """Return a transform with the parameters that a state gives it."""
    if isinstance(value, bool):
        return state.get(name, "yes" if value else "no") == "yes"
    if isinstance(value, int | str):
        new = state.get(name, value)
        if type(new) is not type(value) or (isinstance(new, int) and abs(new) > LARGEST_PARAMETER):
            raise InputError(f"{name.rpartition('.')[2]} cannot be {new!r}")
        return new
    parts = {
        part: _set_parameters(inner, state, f"{name}.{part}") for part, inner in _list_parts(value)
    }
    if not parts:
        return value
    return tuple(parts.values()) if isinstance(value, tuple) else replace(value, **parts)
