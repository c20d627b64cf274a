"""What the page needs of any file that it shows."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from ungarble._core import Array, InputError
from ungarble._shell import join_command
from ungarble.diagnosis.findings.results import Findings, free_name
from ungarble.report.decisions import FAMILIES
from ungarble.report.pictures import reduced, visible
from ungarble.transforms import IDENTITIES, SYMMETRIES, Transform, chain
from ungarble.transforms.storage import write_inline

State = Mapping[str, Any]
"""The value of each control by its name, and under `answer` the number of its starting point."""

MOST_PIXELS = 1 << 26  # of a picture that is drawn


class Control(NamedTuple):
    """One input of the page. A number that is left empty is worked out from the others."""

    name: str
    label: str
    kind: Literal["number", "text", "choice"] = "number"
    options: Sequence[str] = ()  # the choices, or suggestions for a text
    lockable: bool = False
    plotted: bool = False
    automatic: int | None = None  # the value of such a number


class Answer(NamedTuple):
    """A state from which to start."""

    label: str
    state: State


@dataclass
class Document(ABC):
    """A file on the page. `address` is the path that commands name, and `path` where it is read."""

    path: Path
    address: str
    findings: Findings
    answers: list[Answer] = field(default_factory=list)

    @abstractmethod
    def list_controls(self, state: State) -> list[Control]:
        """List the controls that apply in a state."""

    @abstractmethod
    def make_fault(self, state: State) -> Transform | None:
        """Return the transform that a state undoes before its orientation, if any."""

    @property
    @abstractmethod
    def stored(self) -> Array:
        """Return the file's samples, as a batch of one image."""

    def search(self, state: State, locked: Sequence[str]) -> list[Answer]:
        """Find the best answers that agree with the locked controls."""
        raise InputError("only a raw buffer can be searched again")

    def measure_code(self, state: State, name: str) -> tuple[Array, Array]:
        """Return some values of a control, and the bits for each sample that each would give."""
        raise InputError(f"{name!r} has no plot")

    def make_transform(self, state: State) -> Transform | None:
        """Return the transform whose `undo` gives the picture of a state."""
        steps: list[Transform] = [SYMMETRIES[x].inverse for x in reversed(list_symmetries(state))]
        if fault := self.make_fault(state):
            steps.append(fault)
        return chain(*steps) if steps else None

    def repair(self, state: State) -> Array:
        """Return the (height, width, channels) picture of a state."""
        transform = self.make_transform(state)
        return (transform.undo(self.stored) if transform else self.stored)[0]

    def show(self, state: State) -> Array:
        """Return that picture as the page displays it."""
        return self.repair(state)

    def draw(self, state: State, largest: int = 0) -> bytes:
        """Return the displayed picture as a BMP file, which is quickest to write and to read."""
        picture = self.show(state)
        shown = visible(reduced(picture, largest) if largest else picture)
        Image.fromarray(np.ascontiguousarray(shown)).save(file := io.BytesIO(), "BMP")
        return file.getvalue()

    def save_picture(self, state: State) -> tuple[str, bytes]:
        """Return a name and a file that hold the samples of a state."""
        picture = self.repair(state)
        if (suffix := choose_suffix(picture.dtype, picture.shape[2])) == ".png":
            return self.name_output(suffix).name, bytes(
                imagecodecs.png_encode(np.ascontiguousarray(picture))
            )
        tifffile.imwrite(
            file := io.BytesIO(), picture.squeeze(2) if picture.shape[2] == 1 else picture
        )
        return self.name_output(suffix).name, file.getvalue()

    def name_output(self, suffix: str) -> Path:
        """Find a free name for a repaired copy, beside the file if that can be written."""
        source = Path(self.address)
        stem = source.with_name(f"{source.stem}-repaired")
        return free_name(stem if os.access(stem.parent, os.W_OK) else Path(stem.name), suffix)

    def write_commands(self, state: State) -> dict[str, str]:
        """Return a command and some Python, both of which give the picture of a state."""
        if not (transform := self.make_transform(state)):
            return {"shell": "", "python": ""}
        model, out = write_inline(transform), self.name_output(self.choose_suffix(transform))
        call = f"picture, *_ = ungarble.apply({model!r}, {self.address!r}, undo=True)"
        words = [
            "ungarble",
            "apply",
            model,
            as_operand(self.address),
            "--undo",
            "-o",
            as_operand(out),
        ]
        return {"shell": join_command(words), "python": f"import ungarble\n{call}"}

    def choose_suffix(self, transform: Transform) -> str:
        """Return the suffix of the copy that a command writes."""
        return Path(self.address).suffix


ORIENTATION = [
    Control("turn", "Turn", "choice", FAMILIES["turn"]),
    Control("order", "Channels", "choice", FAMILIES["order"]),
]
UPRIGHT = {"turn": "as-is", "order": "rgb"}


def list_symmetries(state: State) -> list[str]:
    """List the turn and the channel order of a state, unless they change nothing."""
    names = [state.get(family, names[0]) for family, names in FAMILIES.items()]
    if any(name not in own for name, own in zip(names, FAMILIES.values(), strict=True)):
        raise InputError(f"{' and '.join(map(str, names))} are no turn and channel order")
    return [name for name in names if name not in IDENTITIES]


def read_number(state: State, name: str, least: int) -> int | None:
    """Return the whole number of a control, or None if that is empty."""
    if (value := state.get(name)) in (None, ""):
        return None
    if not isinstance(value, int) or not least <= value < 1 << 48:
        raise InputError(f"the {name} takes a whole number from {least} on, and not {value!r}")
    return value


def choose_suffix(dtype: np.dtype[Any], channels: int) -> str:
    """Choose PNG for a picture, if that can hold it."""
    return ".png" if dtype in (np.uint8, np.uint16) and channels <= 4 else ".tif"


def as_operand(path: object) -> str:
    """Write a path so that a command cannot take it for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)
