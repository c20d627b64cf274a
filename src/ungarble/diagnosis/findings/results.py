"""What a scan found."""

import itertools
import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ungarble._core import Array, InputError, PathLike, counted, dimensions, printable
from ungarble._display import Displayed
from ungarble.datasets import UNTOUCHED, Form, Hints, Images, Origin, Skipped, Source
from ungarble.datasets.byte_listings import LISTINGS
from ungarble.datasets.writing import SideFiles
from ungarble.diagnosis.candidate import MOSTLY_LOST
from ungarble.diagnosis.findings.columns import categories, pandas_module, texts
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.hypothesis import Method
from ungarble.transforms import Symmetry, steps_of
from ungarble.transforms.players import ffplay_command
from ungarble.transforms.raw import raw_step

if TYPE_CHECKING:
    import pandas

ODD = ("noise", "pattern", "mixed", "undecided", "disagreement", "exif")  # unusual, not damaged
LISTED = 20  # groups, when findings are printed
UNSAMPLED = "it is a frame of a long video, and a sample of those showed nothing"


class Tally(NamedTuple):
    """A scan in five numbers. A file that could not be opened counts as one image.

    Attributes:
        examined: The images that were really judged.
        damaged: Those that are surely damaged, with or without a repair.
        suspected: Those that have a repair, but may be as their owner wants them.
        odd: Those that are unusual, which is not to say damaged.
        not_examined: Those that are unreadable, blank, too small or not sampled.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> ungarble.scan(cifar()[:3]).tally
        Tally(examined=3, damaged=0, suspected=0, odd=0, not_examined=0)
    """

    examined: int
    damaged: int
    suspected: int
    odd: int
    not_examined: int

    def __str__(self) -> str:
        found = f"{self.damaged:,} damaged, {self.suspected:,} suspected"
        found += f", {self.odd:,} odd" * bool(self.odd)
        examined = f"{counted(self.examined, 'image')} examined"
        if not self.examined:
            return f"{examined}, {self.not_examined:,} not examined"
        if not any(self[1:]):
            return f"{examined}: no damage found"
        return f"{examined}: {found}; {self.not_examined:,} not examined"


@dataclass(frozen=True, eq=False)
class Arguments:
    """What a scan was called with, besides its hints. They are not saved."""

    images: Images | None = None
    reference: Images | None = None
    method: Method = "growth"
    vision: bool | PathLike | None = None
    like: PathLike | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Findings(Displayed):
    """The groups of damaged images in a source. An examined image in no group was found clean.

    Attributes:
        groups: One for each cause.
        names: Of every image, in the source's order.
        scores: For each image: up to 1 for the detector's suspicion of a clean one, and above 1 for
            one in a group.
        examined: The number of images that were really judged.
        skipped: The images and files that were not, and why.
        unchecked: The faults that could not be looked for, and why.
        notes: Sentences about the set that are no findings, such as that it has duplicates.
        folder: Where they are saved, if they are.
        vision: The name of the backbone that looked at the pictures, if one did.
        arguments: What the scan was called with, such as its `images`. They are not saved.
        unsampled: The start and stop of each run of frames of long videos that were not read.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> images = cifar()[:6]
        >>> images[4:] = ungarble.apply("chw-as-hwc", images[4:])
        >>> findings = ungarble.scan(images)
        >>> findings.passed, findings.labels.tolist()
        (False, [-1, -1, -1, -1, 0, 0])
    """

    groups: tuple[Group, ...]
    names: Sequence[str]
    scores: Array
    examined: int
    skipped: tuple[Skipped, ...] = ()
    unchecked: tuple[str, ...] = ()
    hints: Hints = field(default_factory=Hints, repr=False)
    forms: Mapping[str, Form] = field(default_factory=dict, repr=False)
    source: Source | None = field(default=None, repr=False)  # for a report to draw from
    origin: Origin = field(default_factory=Origin, repr=False)  # unknown in files of version 1
    folder: Path | None = None
    digest: str = field(default="", repr=False)  # of a few images from all over the source
    vision: str | None = None
    arguments: Arguments = Arguments()
    scanned: "Findings | None" = field(default=None, repr=False)  # before the user's choices
    unsampled: tuple[tuple[int, int], ...] = ()
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        lines = [f"{self.tally}.", *(f"  {group!r}" for group in self.groups[:LISTED])]
        more = len(self.groups) - LISTED
        lines += [f"  and {more:,} more in .groups"] * (more > 0)
        return "\n".join([*lines, *map(printable, self.notes)])

    @property
    def labels(self) -> Array:
        """Each image's place in `groups`, or -1."""
        labels = np.full(len(self.names), UNTOUCHED)
        for label, group in enumerate(self.groups):
            labels[group.indices] = label
        return labels

    @property
    def tally(self) -> Tally:
        """How many images were examined, and what they were found to be."""
        counts = Counter[str]()
        for group in self.groups:
            damaged = group.hypothesis or group.oddity not in ODD
            doubted = group.caveat and group.caveat != MOSTLY_LOST
            counts["suspected" if doubted else "damaged" if damaged else "odd"] += group.count
        files = self.besides_images(self.unread)
        unexamined = len(self.names) - self.examined + len(files)
        return Tally(
            self.examined, counts["damaged"], counts["suspected"], counts["odd"], unexamined
        )

    def besides_images(self, skipped: Sequence[Skipped]) -> list[Skipped]:
        """Select the skipped files that are not among `names`."""
        wanted = {each.name for each in skipped}
        images = wanted.intersection(self.names) if wanted else wanted
        return [each for each in skipped if each.name not in images]

    @property
    def unread(self) -> list[Skipped]:
        """The images, and the files that may hold some, that could not be examined."""
        return [each for each in self.skipped if each.unreadable]

    @property
    def passed(self) -> bool:
        """Whether nothing was found, and nothing went unread."""
        return not self.groups and not self.unread

    def to_dataframe(self) -> "pandas.DataFrame":
        """Make a table with a row for each of `names`, in order. It needs the `tables` extra.

        Returns:
            The columns `name`; `group`, `fault`, `repair` and `confidence`, which are missing for
            an image in no group; `score`, which is missing for one that was not examined; and
            `skipped`, which says why it was not. All text but the names is categorical.

        Example:
            >>> from ungarble.demo.garbled import cifar
            >>> images = cifar()[:30]
            >>> images[:10] = ungarble.apply("chw-as-hwc", images[:10])
            >>> ungarble.scan(images).to_dataframe().value_counts("fault").to_dict()
            {'layout': 10}
        """
        labels, (reasons, places) = self.labels, self._reasons_to_skip()
        columns = {"name": texts(self.names)}
        for title, key in {"group": "name", "fault": "fault", "repair": "repair"}.items():
            columns[title] = categories([getattr(group, key) for group in self.groups], labels)
        confidences = np.array([*(group.confidence for group in self.groups), None], float)
        places[labels != UNTOUCHED] = -1  # a frame may share the fault of its shot, though unread
        return pandas_module().DataFrame(
            columns
            | {
                "confidence": confidences[labels],
                "score": np.where(places < 0, self.scores, np.float32("nan")),
                "skipped": categories(reasons, places),
            }
        )

    def _reasons_to_skip(self) -> tuple[list[str], Array]:
        """List the reasons, and for each image the place of its own among them, or -1."""
        reasons, places = [each.reason for each in self.skipped], np.full(len(self.names), -1)
        if named := {each.name: place for place, each in enumerate(self.skipped)}:
            places[:] = [named.get(name, -1) for name in self.names]
        for start, stop in self.unsampled:
            places[start:stop] = len(reasons)
        return reasons + [UNSAMPLED] * bool(self.unsampled), places

    def of(self, source: Source) -> "Findings":
        return replace(self, source=source, origin=source.origin)

    def named(self, names: Iterable[str]) -> list[Group]:
        """Return the groups with these names."""
        groups = {group.name: group for group in self.groups}
        try:
            return [groups[name] for name in names]
        except KeyError as error:
            found = ", ".join(groups) or "none was found"
            raise InputError(f"there is no group {error} ({found})") from None

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which `scan` or `repair` finds the same again."""
        given = self.arguments
        options = vars(self.hints) | {"raw": self.hints.raw or None, "reference": given.reference}
        options |= {"shape": dimensions(self.hints.shape or ()) or None, "vision": given.vision}
        options |= {"like": given.like}
        options |= {"method": None if given.method == Arguments.method else given.method}
        return {name: value for name, value in options.items() if value is not None}

    @property
    def has_command(self) -> bool:
        """Whether the command line can repair the source: all that it needs lies in files."""
        reference = None if self.folder else self.arguments.reference
        return bool(self.origin.address) and isinstance(reference, str | os.PathLike | None)

    def spare_output(self, *, idle: bool = False) -> Path:
        """Find a free name for a repaired copy: beside the source, or else in the working folder.

        A raw buffer becomes a picture, unless the repair is `idle` and changes nothing.
        """
        origin = self.origin if self.origin.address else Origin("SOURCE", "SOURCE")
        suffix, raws = origin.suffix, [*filter(None, (raw_step(g.transform) for g in self.groups))]
        if raws and not origin.folder:
            small = np.dtype(raws[0].dtype).char in "BH" and raws[0].shape[2] <= 4
            suffix = (
                ".raw" if idle else ".png" if small and raws[0].frames == len(raws) == 1 else ".tif"
            )
        first = origin.beside(f"{origin.stem}-repaired")
        first = first if os.access(first.parent, os.W_OK) else Path(first.name)
        return free_name(first, suffix, self.folder)

    def repair_command(self, out: Path | None = None) -> list[str]:
        """List the arguments that repair the source, with `SOURCE` for it if it is unknown."""
        source, out = self.origin.address or "SOURCE", out or self.spare_output()
        options = {"findings": self.folder} if self.folder else self.options
        words = (word for option in options.items() for word in _as_words(*option))
        return ["repair", _operand(source), "-o", _operand(out), *words]

    def buffer_facts(self, group: Group) -> dict[str, Any]:
        """Give the format, size and frames of raw buffers, and a command that plays one."""
        if not (raw := raw_step(group.transform)):
            return {}
        # A player cannot undo a rearrangement, but a turn or a channel order leaves a picture.
        playable = all(
            step is raw or isinstance(step, Symmetry) for step in steps_of(group.transform or raw)
        )
        path = self.origin.address or "FILE"
        if self.origin.folder:
            path = posixpath.join(path, self.names[group.indices[0]])
        playable &= posixpath.splitext(path)[1].lower() not in LISTINGS  # nor can it read source
        return {
            "pixel_format": raw.pixel_format or None,
            "shape": list(raw.shape[:2]),
            "frames": raw.frames,
            "offset": raw.header,
            "stride": raw.planes[0].stride,
            "tiling": raw.tiling_name or None,
            "command": ffplay_command(raw, path) if playable else None,
        }

    def as_json(self) -> dict[str, Any]:
        """Return what `ungarble scan --json` prints."""
        return {
            "images": len(self.names),
            **self.tally._asdict(),
            "groups": [group.as_json() | self.buffer_facts(group) for group in self.groups],
            "skipped": [vars(each) for each in self.skipped],
            "unchecked": list(self.unchecked),
            "notes": list(self.notes),
            "vision": self.vision,
            "read_as": {key: vars(form) for key, form in self.forms.items()},
        }


def free_name(stem: Path, suffix: str, taken: Path | None = None) -> Path:
    """Return the first of `stem`, `stem-2` and so on, with `suffix`, that a copy can take."""
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(
        out
        for out in (Path(f"{stem}{number}{suffix}") for number in numbers)
        if not any(map(os.path.lexists, (out, *SideFiles.of(out))))
        and not (taken and taken.absolute().is_relative_to(out.absolute()))
    )


def _as_words(keyword: str, value: object) -> Iterator[str]:
    """Spell a keyword of `repair` for the command line."""
    option = keyword.replace("_", "-")
    if isinstance(value, bool):
        yield f"--{option}" if value else f"--no-{option}"
    else:
        yield from ("--backbone" if keyword == "vision" else f"--{option}", _operand(value))


def _operand(path: object) -> str:
    """Write a path so that a command cannot take it for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)
