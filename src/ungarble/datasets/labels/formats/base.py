"""What all movable formats have in common."""

from abc import ABC, abstractmethod
from collections.abc import MutableMapping, Sequence
from typing import Any, Protocol

from ungarble.datasets.labels.geometry import Frame, Movement, Size
from ungarble.datasets.labels.numbers import read_numbers, spell_like


class Surroundings(Protocol):
    """What a format may ask about the rest of the source, where one file leaves a doubt."""

    def names_image(self, reference: str) -> bool:
        """Test whether a name in the file is that of an image."""

    def measure(self, entry: int) -> Size | None:
        """Return the size of the image of an entry, if it is known beyond doubt."""

    def read_neighbours(self) -> Sequence[str]:
        """Return the texts of some files of the same kind in the same folder."""

    def read_settings(self) -> Sequence[str]:
        """Return the texts of the source's YAML files."""


class Labels(ABC):
    """The parsed labels of one file. They form entries, each of which concerns one image."""

    references: Sequence[str]  # for each entry, the name that the file gives to its image
    sidecar = False  # the file is named after its image, and that name outranks a reference
    has_shapes = True  # otherwise it states only sizes, and does not hold a repair back

    @abstractmethod
    def move(self, entry: int, movement: Movement) -> None:
        """Move one entry. After `CannotKeep`, the entry may be half moved."""

    @abstractmethod
    def dump(self) -> str | dict[int, dict[str, Any]]:
        """Return the new text of the file, or for the rows of a table, their changed cells."""


def resize_record(
    record: MutableMapping[str, Any], movement: Movement, height: str, width: str
) -> Frame:
    """Choose the frame by the size that a record states in two fields, and update that size."""
    if all(record.get(key) in (None, "") for key in (height, width)):
        return movement.choose_frame()
    stated = read_numbers([record.get(height), record.get(width)])
    frame = movement.choose_frame((stated[0], stated[1]))
    for key, side in zip((height, width), frame.new, strict=True):
        record[key] = spell_like(record[key], side)
    return frame
