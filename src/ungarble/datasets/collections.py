"""A whole source in memory, for the jobs that need few images and all of them at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from ungarble._core import Array, InputError, dimensions
from ungarble.datasets.form import MOST_CHANNELS, Form, Hints, readings
from ungarble.datasets.opening import Images, open_source
from ungarble.datasets.origin import Origin
from ungarble.datasets.sequences import is_unfinished
from ungarble.datasets.source import Batch, Skipped, Source, chunked
from ungarble.datasets.stacks import Stored


@dataclass(frozen=True)
class Collection:
    """The readable images of a source, each (height, width, channels), as they are stored."""

    names: list[str]
    images: list[Array]
    skipped: list[Skipped]
    origin: Origin
    positions: list[int]  # of the images, in their source
    orientations: list[int]  # their EXIF tags
    axes: str  # of the first, as it is stored; "n" is one of length 1, in an array of its own

    def stacked(self, rows: Sequence[int] | None = None) -> Array:
        first, *rest = range(len(self.images)) if rows is None else rows
        for row in rest:
            if _kind(self.images[row]) != _kind(self.images[first]):
                one, other = (f"{self.names[i]} is {_kind(self.images[i])}" for i in (first, row))
                raise InputError(f"the images must be alike, but {one} and {other}")
        return np.stack([self.images[row] for row in (first, *rest)])

    def by_label(self, labels: Sequence[object] | Array | None = None) -> dict[str, list[int]]:
        """The rows of each label: those given, those of an `.npz`, or else the subfolders."""
        if labels is None and self.origin.file and self.origin.suffix.lower() == ".npz":
            labels = _npz_labels(self.origin.file.path)
        if labels is None:
            words = subfolders(self.names, self.origin, "0")
        elif len(labels) <= self.positions[-1] or len(labels) > len(self.names) + len(self.skipped):
            raise InputError(f"{len(labels)} labels do not fit {len(self.names)} images")
        else:
            words = [str(labels[position]) for position in self.positions]
        rows: dict[str, list[int]] = {}
        for row, word in enumerate(words):
            rows.setdefault(word, []).append(row)
        return rows


def subfolders(names: Sequence[str], origin: Origin, nameless: str) -> list[str]:
    """The subfolder of each name, or for one that lies at the top, the name of the source.

    An archive mostly holds the folder that it was made from, and that does not count.
    """
    paths = [PurePosixPath(name).parts for name in names]
    while not origin.folder and len({p[0] for p in paths}) == 1 and min(map(len, paths)) > 2:
        paths = [path[1:] for path in paths]
    return [path[0] if len(path) > 1 else origin.stem or nameless for path in paths]


def _kind(image: Array) -> str:
    return f"{dimensions(image.shape)} of {image.dtype}"


def _npz_labels(path: Path) -> Array | None:
    with np.load(path) as file:
        try:
            labels = file.get("labels")
            numbered = labels is not None and labels.dtype.kind in "iu" and "classes" in file
            return file["classes"][labels] if numbered else labels
        except (ValueError, IndexError) as error:
            raise InputError(f"the labels in {path} cannot be used: {error}") from error


def open_plain(images: Images, one_each: bool = False) -> Source:
    """A source whose arrays are read by their shapes alone.

    With `one_each`, an array such as 3x224x224 is one image, and not three.
    """

    def form(_: str, array: Stored) -> Form:
        if one_each and len(array.shape) == 3 and array.shape[0] <= MOST_CHANNELS < array.shape[2]:
            return Form.of(array.shape, "chw")
        if not (options := readings(array.shape)):
            raise InputError(f"cannot tell the channels of an array of shape {array.shape}")
        return Form.of(array.shape, options[0])

    source = open_source(images, Hints(), form)
    if is_unfinished(source):
        raise InputError("the stream is too long to hold in memory: pass a part of it at a time")
    return source


def pictures(
    source: Source, indices: Sequence[int] | Array, skipped: list[Skipped]
) -> Iterator[tuple[int, Array, Batch]]:
    """The index, samples and batch of each image that can be used. The rest go to `skipped`."""
    for item in (item for part in chunked(source, indices) for item in source.read(part.tolist())):
        if isinstance(item, Skipped):
            skipped.append(item)
            continue
        for index, image in zip(item.indices.tolist(), item.images, strict=True):
            if image.dtype.kind == "f" and not np.isfinite(image).all():
                skipped.append(Skipped(source.names[index], "it holds NaN or infinite values"))
            else:
                yield index, image, item


def none_usable(skipped: Sequence[Skipped]) -> InputError:
    return InputError(f"no image can be used: {skipped[-1].name}: {skipped[-1].reason}")


def collect(images: Images, one_each: bool = False) -> Collection:
    source = open_plain(images, one_each)
    skipped = list(source.others)
    found = sorted(pictures(source, range(len(source.names)), skipped), key=lambda each: each[0])
    if not found:
        raise none_usable(skipped)
    order, stored, batches = map(list, zip(*found, strict=True))
    form, tags = batches[0].form, [batch.orientation for batch in batches]
    axes = form.letters if len(source.forms) == len(source.names) else form.axes
    names = [source.names[k] for k in order]
    return Collection(names, stored, skipped, source.origin, order, tags, axes)
