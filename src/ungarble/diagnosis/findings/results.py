"""What a scan found."""

import itertools
import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ungarble._core import Array, InputError, PathLike, counted, dimensions, printable
from ungarble._display import Displayed
from ungarble.datasets import UNTOUCHED, Form, Hints, Images, Origin, Skipped, Source
from ungarble.datasets.writing import SideFiles
from ungarble.diagnosis.candidate import Scope
from ungarble.diagnosis.evidence.record import Evidence
from ungarble.diagnosis.findings.columns import categories, pandas_module, texts
from ungarble.diagnosis.hypothesis import Hypothesis, Method
from ungarble.transforms import Symmetry, Transform, Turn, list_faults, steps_of, substitute
from ungarble.transforms.players import ffplay_command
from ungarble.transforms.raw import raw_step
from ungarble.transforms.snippets import as_function

if TYPE_CHECKING:
    import pandas

Verdict = Literal["exact", "up-to-symmetry", "estimated", "partial", "suspected", "none"]
GARBLED = ("unknown", "unsolved", "palette", "rounded", "tag")  # damage that has no repair
LONGEST_CODE = 600  # characters; nobody reads a longer expression
LISTED = 20  # groups, when findings are printed
UNSAMPLED = "it is a frame of a long video, and a sample of those showed nothing"


@dataclass(frozen=True, eq=False, repr=False)
class Group:
    """Images that have one thing wrong with them.

    Attributes:
        name: Such as "layout-1". The options of `repair` take it.
        indices: The places of its images in `Findings.names`.
        confidence: The chance that they are damaged, or None where nothing has calibrated it.
        caveat: Why they may be as their owner wants them, which makes a repair `suspected`.
        evidence: The numbers behind a search's verdict, for a typical image.
        annotations: If the repair moves annotated images, what the annotations do: "stay", "move",
            or "ask" if the user must say.
        channels: Of every one of its images; 0 if they differ, or if that is unknown.
        orientation: The symmetries that the user has applied to the repair.
        rivals: Up to three other repairs that come close, the closest first. Each has a
            `transform`, and `repair` takes its number, counting from 1.
        chosen_rival: The number of the rival that the user has made the repair, or 0.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> (group,) = ungarble.scan(ungarble.apply("chw-as-hwc", cifar()[:3])).groups
        >>> group.name, group.repair, group.indices.tolist()
        ('layout-1', 'exact', [0, 1, 2])
    """

    name: str
    indices: Array
    hypothesis: Hypothesis | None = field(repr=False)  # None where no repair is supported
    oddity: str = field(default="", repr=False)  # what such a group has, in a word
    remark: str = field(default="", repr=False)  # why it has no repair; or what the user settled
    confidence: float | None = None
    caveat: str = ""
    evidence: Evidence[float] | None = None
    form: Form | None = field(default=None, repr=False)  # how the source stores these images
    digests: Array = field(default_factory=lambda: np.zeros(0, np.uint64), repr=False)
    lossy: Array = field(default_factory=lambda: np.zeros(0, bool), repr=False)
    annotations: str = ""
    channels: int = 0
    orientation: tuple[str, ...] = ()
    rivals: tuple[Hypothesis, ...] = field(default=(), repr=False)
    scope: Scope | None = field(default=None, repr=False)  # not saved, and nor is the next
    log_odds: float = field(default=0.0, repr=False)  # from which the confidence was calibrated
    chosen_rival: int = 0
    # Under a chosen rival: by index, what an image's own masks show, which overrides `annotations`.
    shown_annotations: Mapping[int, str] = field(default_factory=dict, repr=False)

    def __repr__(self) -> str:
        found = f"{self.name} ({self.repair}), {counted(self.count, 'image')}"
        return printable(f"<Group {found}: {self.summary}>")

    @property
    def count(self) -> int:
        """The number of its images."""
        return len(self.indices)

    @property
    def transform(self) -> Transform | None:
        """The fault. Its `undo` repairs these images."""
        return self.hypothesis.transform if self.hypothesis else None

    @property
    def fault(self) -> str:
        """The kind of fault, such as "roll"; several are joined by "+"."""
        return (
            "+".join(s.kind for s in list_faults(self.transform)) if self.transform else self.oddity
        )

    @property
    def repair(self) -> Verdict:
        """How far to trust the repair."""
        return self.verdict(lossy=bool(self.lossy.any()))

    def verdict(self, *, lossy: bool) -> Verdict:
        """How far to trust the repair of one image, whose format may have altered it."""
        if self.hypothesis is None:
            return "none"
        if self.caveat:
            return "suspected"
        if lossy or self.hypothesis.transform.loss:
            return "partial"
        if self.hypothesis.doubt:
            return "estimated"
        return "up-to-symmetry" if self.hypothesis.open else "exact"

    @property
    def summary(self) -> str:
        """What happened to the images, and any doubt about it, in sentences."""
        clauses = []
        if hypothesis := self.hypothesis:
            clauses = [hypothesis.transform.describe(), hypothesis.transform.loss, hypothesis.doubt]
            if self.lossy.any():
                clauses.append("a lossy format has altered the samples as well")
            if hypothesis.open:
                options = ", ".join(hypothesis.open)
                clauses.append(f"the evidence leaves open {hypothesis.undecided} ({options})")
            if self.caveat:
                clauses.append(f"the repair is applied only with --accept: {self.caveat}")
        return _join_sentences([*clauses, self.remark])

    @property
    def code(self) -> str | None:
        """The repair as an expression in `x`, one damaged image as the source stores it."""
        return self._write_code(self.transform) if self.transform else None

    def _write_code(self, transform: Transform) -> str | None:
        form, raw = self.form, raw_step(transform)
        if raw and raw.frames > 1 and any(isinstance(step, Turn) for step in steps_of(transform)):
            return None  # the code of a turn takes one frame
        code = transform.code_for(form.axes, self.channels) if form else transform.code()
        if code and form and form.flat:
            code = substitute("x.ravel()", substitute(code, f"x.reshape{form.sizes}"))
        return code if code and len(code) <= LONGEST_CODE else None

    @property
    def script(self) -> str | None:
        """`code` as the source of a module that defines `repair(x)`, with its imports."""
        return as_function(code) if (code := self.code) else None

    def as_json(self) -> dict[str, Any]:
        """Its entry in what `ungarble scan --json` prints."""
        names = ("name", "count", "fault", "repair", "summary", "code")
        return {name: getattr(self, name) for name in names} | {
            "confidence": self.confidence and round(self.confidence, 4),
            "orientations": list(self.hypothesis.open if self.hypothesis else ()),
            "annotations": self.annotations or None,
            "rivals": self._describe_rivals(),
        }

    def _describe_rivals(self) -> list[dict[str, str | None]]:
        entries, said = [], {self.transform.describe()} if self.transform else set()
        for number, rival in enumerate(self.rivals, 1):
            clauses = [rival.transform.describe(), rival.transform.loss]
            if clauses[0] in said and number != self.chosen_rival:
                clauses.append("it is another repair of the same kind")
            said.add(clauses[0])
            code = self._write_code(rival.transform)
            entries.append({"summary": _join_sentences(clauses), "code": code})
        return entries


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

    def __repr__(self) -> str:
        lines = [f"{self.tally}.", *(f"  {group!r}" for group in self.groups[:LISTED])]
        more = len(self.groups) - LISTED
        return "\n".join(lines + [f"  and {more:,} more in .groups"] * (more > 0))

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
            damaged = group.hypothesis or group.oddity in GARBLED
            counts["suspected" if group.caveat else "damaged" if damaged else "odd"] += group.count
        files = self.besides_images(self.unread)
        unexamined = len(self.names) - self.examined + len(files)
        return Tally(
            self.examined, counts["damaged"], counts["suspected"], counts["odd"], unexamined
        )

    def besides_images(self, skipped: Sequence[Skipped]) -> list[Skipped]:
        """Those of some that were skipped which are not among `names`."""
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
        """A table with a row for each of `names`, in their order. It needs the `tables` extra.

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
        """The reasons, and for each image the place of its own among them, or -1."""
        reasons, places = [each.reason for each in self.skipped], np.full(len(self.names), -1)
        if named := {each.name: place for place, each in enumerate(self.skipped)}:
            places[:] = [named.get(name, -1) for name in self.names]
        for start, stop in self.unsampled:
            places[start:stop] = len(reasons)
        return reasons + [UNSAMPLED] * bool(self.unsampled), places

    def of(self, source: Source) -> "Findings":
        return replace(self, source=source, origin=source.origin)

    def named(self, names: Iterable[str]) -> list[Group]:
        """The groups with these names."""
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
        options |= {"method": None if given.method == Arguments.method else given.method}
        return {name: value for name, value in options.items() if value is not None}

    @property
    def has_command(self) -> bool:
        """Whether the command line can repair the source: all that it needs lies in files."""
        reference = None if self.folder else self.arguments.reference
        return bool(self.origin.address) and isinstance(reference, str | os.PathLike | None)

    def spare_output(self, *, idle: bool = False) -> Path:
        """A free name for a repaired copy: beside the source, or else in the working folder.

        A raw buffer becomes a picture, unless the repair is `idle` and changes nothing.
        """
        origin = self.origin if self.origin.address else Origin("SOURCE", "SOURCE")
        suffix, raws = origin.suffix, [*filter(None, (raw_step(g.transform) for g in self.groups))]
        if raws and not origin.folder:
            small = np.dtype(raws[0].dtype).char in "BH" and raws[0].shape[2] <= 4
            suffix = ".raw" if idle else ".png" if small and raws[0].frames == 1 else ".tif"
        first = origin.beside(f"{origin.stem}-repaired")
        first = first if os.access(first.parent, os.W_OK) else Path(first.name)
        return free_name(first, suffix, self.folder)

    def repair_command(self, out: Path | None = None) -> list[str]:
        """The arguments of the command that repairs the source, or `SOURCE` if that is unknown."""
        source, out = self.origin.address or "SOURCE", out or self.spare_output()
        options = {"findings": self.folder} if self.folder else self.options
        words = (word for option in options.items() for word in _as_words(*option))
        return ["repair", _operand(source), "-o", _operand(out), *words]

    def buffer_facts(self, group: Group) -> dict[str, Any]:
        """For a group of raw buffers: its format, size and frames, and a line that plays one."""
        if not (raw := raw_step(group.transform)):
            return {}
        # A player cannot undo a rearrangement, but a turn or a channel order leaves a picture.
        playable = all(
            step is raw or isinstance(step, Symmetry) for step in steps_of(group.transform or raw)
        )
        path = self.origin.address or "FILE"
        if self.origin.folder:
            path = posixpath.join(path, self.names[group.indices[0]])
        return {
            "pixel_format": raw.pixel_format or None,
            "shape": list(raw.shape[:2]),
            "frames": raw.frames,
            "command": ffplay_command(raw, path) if playable else None,
        }

    def as_json(self) -> dict[str, Any]:
        """What `ungarble scan --json` prints."""
        return {
            "images": len(self.names),
            **self.tally._asdict(),
            "groups": [group.as_json() | self.buffer_facts(group) for group in self.groups],
            "skipped": [vars(each) for each in self.skipped],
            "unchecked": list(self.unchecked),
            "vision": self.vision,
            "read_as": {key: vars(form) for key, form in self.forms.items()},
        }


def free_name(stem: Path, suffix: str, taken: Path | None = None) -> Path:
    """The first of `stem`, `stem-2` and so on, with `suffix`, where a copy can be written."""
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(
        out
        for out in (Path(f"{stem}{number}{suffix}") for number in numbers)
        if not any(map(os.path.lexists, (out, *SideFiles.of(out))))
        and not (taken and taken.absolute().is_relative_to(out.absolute()))
    )


def _join_sentences(clauses: Iterable[str]) -> str:
    return " ".join(f"{clause[0].upper()}{clause[1:]}." for clause in clauses if clause)


def _as_words(keyword: str, value: object) -> Iterator[str]:
    """A keyword of `repair`, as the command line has it."""
    option = keyword.replace("_", "-")
    if isinstance(value, bool):
        yield f"--{option}" if value else f"--no-{option}"
    else:
        yield from ("--backbone" if keyword == "vision" else f"--{option}", _operand(value))


def _operand(path: object) -> str:
    """A path that a command cannot take for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)
