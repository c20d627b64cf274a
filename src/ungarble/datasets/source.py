"""What every container of images looks like from outside."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.form import Form
from ungarble.datasets.origin import Origin

BATCH_SAMPLES = 1 << 22  # samples that a batch aims to hold
UNTOUCHED = -1
TOLD = 3  # things that a message names in place of images


class Tags(NamedTuple):
    """What a DICOM file says of its samples."""

    photometric: str
    planar: int | None
    signed: int | None
    contradiction: str  # what its reader found to be untrue


@dataclass(frozen=True)
class Batch:
    """Images of one shape and type, and their places in the source."""

    indices: Array
    images: Array  # (n, height, width, channels)
    form: Form  # how the source stores one of them
    lossy: bool = False
    orientation: int = 1  # the EXIF tag; the images are as stored, not as displayed
    tags: Tags | None = None
    cmyk: bool = False  # so a fourth channel is black ink, and not alpha


@dataclass(frozen=True)
class Block:
    """Images that lie together: in one array, one file of pages, one volume or one video."""

    indices: range
    medium: Literal["array", "pages", "volume", "video"] = "array"
    axes: str = ""  # of an array that may be rearranged as a whole, in letters of "nhwc"
    shape: tuple[int, ...] = ()
    sample: tuple[int, ...] = ()  # the frames to look at first, from its start; empty for all

    def moved(self, start: int) -> "Block":
        """This block, in a source that has `start` images before those of its own."""
        return replace(self, indices=range(start + self.indices.start, start + self.indices.stop))


class NoImage(InputError):
    """The input is sound, but holds no image."""


class CannotKeep(InputError):
    """A file cannot take a change without losing something else."""


@dataclass(frozen=True)
class Skipped:
    """Something that was not examined, and why.

    Attributes:
        name: Of the image or file.
        reason: Why, as a clause.
        unreadable: It is an image, or may hold some, and could not be examined. The scan then does
            not pass.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> ungarble.scan([cifar()[0], np.zeros((32, 32, 3), np.uint8)]).skipped
        (Skipped(name='1', reason='every pixel is the same', unreadable=False),)
    """

    name: str
    reason: str
    unreadable: bool = False

    @classmethod
    def because(cls, name: str, error: Exception) -> "Skipped":
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        return cls(name, reason, unreadable=not isinstance(error, NoImage))


@dataclass(frozen=True)
class FileChange:
    """A change that takes the bytes of an image file, and not its samples."""

    rewrite: Callable[[bytes], bytes]

    def __call__(self, images: Array) -> Array:
        raise InputError("the repair is for a damaged file, and these images are not files")


@dataclass(frozen=True)
class Edit:
    """Changes to make while copying: image `i` goes through `changes[labels[i]]`."""

    labels: Array  # UNTOUCHED for an image that is copied as it is
    changes: Sequence[Callable[[Array], Array]]
    advance: Callable[[int], None] = lambda count: None  # told of the images that are done
    spans: Mapping[int, int] = field(default_factory=dict)
    """For a change that takes so many images at once, or for 0, all those of an array."""
    files: Mapping[str, bytes] = field(default_factory=dict)  # new contents for files of labels
    cells: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    """For an image, new values for the labels in its row of a table, or in its item."""

    @property
    def idle(self) -> bool:
        return not self.files and bool((self.labels == UNTOUCHED).all())

    @property
    def touched(self) -> list[int]:
        return np.flatnonzero(self.labels != UNTOUCHED).tolist()

    def of_one(self, index: int) -> Callable[[Array], Array]:
        """The change for an image, as a function of (height, width[, channels])."""

        def change(pixels: Array) -> Array:
            form = Form.plain(pixels)
            return form.to_stored(self.changes[self.labels[index]](form.to_images(pixels[None])))[0]

        return change

    def of_file(self, index: int) -> FileChange | None:
        """Return the change for an image, if that takes the bytes of its file."""
        change = None if self.labels[index] == UNTOUCHED else self.changes[self.labels[index]]
        return change if isinstance(change, FileChange) else None

    def part(self, start: int, count: int) -> "Edit":
        indices = range(start, start + count) if self.cells else ()
        cells = {index - start: self.cells[index] for index in indices if index in self.cells}
        return replace(self, labels=self.labels[start : start + count], cells=cells)


@dataclass
class Outcome:
    """What could not be written as asked."""

    inexact: set[int] = field(default_factory=set)  # the format altered these images' samples
    set_aside: dict[int, Array] = field(default_factory=dict)  # these no longer fit their array
    unwritten: dict[int, str] = field(default_factory=dict)  # these are as they were, and why
    skipped: list[Skipped] = field(default_factory=list)  # the files that hold those
    missing: list[Skipped] = field(
        default_factory=list
    )  # could not be read, so the copy lacks them
    renamed: dict[int, str] = field(default_factory=dict)  # the copy's names for raw buffers

    @classmethod
    def left(cls, name: str, indices: Iterable[int], error: Exception) -> "Outcome":
        """For a file that is copied without its changes."""
        reason = f"left as it is: {Skipped.because(name, error).reason}"
        return cls(unwritten=dict.fromkeys(indices, reason), skipped=[Skipped(name, reason)])

    def include(self, other: "Outcome", start: int = 0) -> None:
        """Add the outcome for a part whose indices count from `start`."""
        self.inexact |= {start + index for index in other.inexact}
        self.unwritten |= {start + index: why for index, why in other.unwritten.items()}
        self.set_aside |= {start + index: image for index, image in other.set_aside.items()}
        self.skipped += other.skipped
        self.missing += other.missing


class Source(Protocol):
    """Named images that can be read in any order, and copied with changes."""

    @property
    def names(self) -> Sequence[str]:
        """Each image's path inside the source, or its index as text."""

    @property
    def others(self) -> Sequence[Skipped]:
        """What the source holds besides images."""

    @property
    def origin(self) -> Origin: ...

    @property
    def encoded(self) -> bool:
        """Whether it has image files to decode."""

    @property
    def forms(self) -> Mapping[str, Form]:
        """How each array in the source is read."""

    @property
    def blocks(self) -> Sequence[Block]:
        """In order."""

    @property
    def masks(self) -> Mapping[int, Sequence[int]]:
        """For an image, others that may be its masks, where more than their names says so."""

    @property
    def chunks(self) -> Sequence[range]:
        """All indices, in runs that fit in memory."""

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        """`indices` are in order. Several threads may read at once."""

    def edited(self, edit: Edit) -> Any:
        """A copy in memory: of the type that came in, or else a list with None where unreadable."""

    def save(self, target: Path, edit: Edit) -> Outcome:
        """Write an uncompressed copy of the same kind to `target`, which does not exist yet."""


class ReadOnly:
    """The rest of a `Source` that shows some of another's images, and is never copied."""

    encoded = False
    others: Sequence[Skipped] = ()
    blocks: Sequence[Block] = ()
    forms: Mapping[str, Form] = {}
    masks: Mapping[int, Sequence[int]] = {}

    def edited(self, edit: Edit) -> Any:
        raise TypeError("a view of another source is not copied")

    def save(self, target: Path, edit: Edit) -> Outcome:
        raise TypeError("a view of another source is not copied")


def with_images(source: Source, where: str) -> Source:
    """The source itself, or an error that says what it holds in place of images."""
    if source.names:
        return source
    worst_first = sorted(source.others, key=lambda each: not each.unreadable)
    causes = [": ".join(filter(None, (each.name, each.reason))) for each in worst_first[:TOLD]]
    causes += [f"and {len(worst_first) - TOLD:,} more"] * (len(worst_first) > TOLD)
    kind = InputError if worst_first and worst_first[0].unreadable else NoImage
    raise kind(f"no images{where} ({'; '.join(causes) or 'it is empty'})")


def chunked(source: Source, indices: Sequence[int] | Array) -> list[Array]:
    """`indices` in order, cut where the source's chunks end."""
    wanted = np.sort(np.asarray(indices, np.int64))
    cuts = np.unique(np.searchsorted(wanted, [chunk.start for chunk in source.chunks]))
    return [part for part in np.split(wanted, cuts) if len(part)]


def readable(source: Source, chunk: Sequence[int] | Array) -> Iterator[Batch]:
    return (item for item in source.read(np.asarray(chunk).tolist()) if isinstance(item, Batch))


def batches(source: Source, indices: Sequence[int] | Array) -> Iterator[Batch]:
    """The readable images among `indices`, a chunk at a time."""
    for chunk in chunked(source, indices):
        yield from readable(source, chunk)


def runs(count: int, length: int) -> list[range]:
    return [range(start, min(start + length, count)) for start in range(0, count, length)]


def save_copy(source: Source, target: Path, edit: Edit) -> Outcome:
    """Write a copy, compressed as the source is.

    A file that has no changes, or cannot take them, comes through as the same bytes.
    """
    if (file := source.origin.file) is None:
        return source.save(target, edit)
    outcome = Outcome()
    if not edit.idle:
        try:
            with file.repacked(target) as plain:
                outcome = source.save(plain, edit)
        except InputError as error:
            if edit.files:  # the images of those labels may lie elsewhere, and have moved
                raise
            outcome = Outcome.left("", edit.touched, error)
    if edit.files or len(outcome.unwritten) + len(outcome.set_aside) < len(edit.touched):
        file.lend_mode(target)
    else:
        target.unlink(missing_ok=True)
        file.copy_to(target)
        edit.advance(len(edit.labels))
    return outcome
