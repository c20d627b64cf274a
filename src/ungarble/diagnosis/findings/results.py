"""What a scan found."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ungarble._core import Array, InputError, dimensions
from ungarble._display import Displayed
from ungarble.datasets import UNTOUCHED, Form, Hints, Origin, Skipped, Source
from ungarble.diagnosis.evidence.record import Evidence
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms import Transform, steps_of, substitute
from ungarble.transforms.players import ffplay_command
from ungarble.transforms.raw import raw_step

Verdict = Literal["exact", "up-to-symmetry", "estimated", "partial", "suspected", "none"]
GARBLED = ("unknown", "unsolved", "palette", "rounded", "tag")  # damage that has no repair


@dataclass(frozen=True, eq=False)
class Group:
    """Images that have one thing wrong with them."""

    name: str
    indices: Array = field(repr=False)
    hypothesis: Hypothesis | None = field(repr=False)  # None where no repair is supported
    oddity: str = ""  # what such a group has, in a word
    remark: str = ""  # and why it cannot be repaired; or what the user has settled
    confidence: float | None = None  # the chance that they are damaged; None in version 1 files
    caveat: str = ""  # why they may be as their owner wants them, which makes a repair `suspected`
    evidence: Evidence[float] | None = field(default=None, repr=False)  # of a typical image
    form: Form | None = field(default=None, repr=False)  # how the source stores these images
    digests: Array = field(default_factory=lambda: np.zeros(0, np.uint64), repr=False)
    lossy: Array = field(default_factory=lambda: np.zeros(0, bool), repr=False)
    annotations: str = ""  # if the repair moves annotated images: "stay", "move" or "ask"

    @property
    def count(self) -> int:
        return len(self.indices)

    @property
    def transform(self) -> Transform | None:
        """The fault. Its `undo` repairs these images."""
        return self.hypothesis.transform if self.hypothesis else None

    @property
    def fault(self) -> str:
        return "+".join(s.kind for s in steps_of(self.transform)) if self.transform else self.oddity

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
        clauses = []
        if hypothesis := self.hypothesis:
            clauses = [hypothesis.transform.describe(), hypothesis.transform.loss, hypothesis.doubt]
            if self.lossy.any():
                clauses.append("a lossy format has altered the samples as well")
            if hypothesis.open:
                options = " or ".join(hypothesis.open)
                clauses.append(f"the evidence cannot rule out that the repair needs a {options}")
            if self.caveat:
                clauses.append(f"the repair is applied only with --accept: {self.caveat}")
        return " ".join(f"{c[0].upper()}{c[1:]}." for c in (*clauses, self.remark) if c)

    @property
    def code(self) -> str | None:
        """The repair as an expression in `x`, one damaged image as the source stores it."""
        if self.transform is None or self.form is None:
            return self.transform.code() if self.transform else None
        usual = self.form.axes in ("hw", "hwc")
        code = self.transform.code() if usual else self.transform.code_in(self.form.axes)
        if code and self.form.flat:
            code = substitute("x.ravel()", substitute(code, f"x.reshape{self.form.sizes}"))
        return code

    def as_json(self) -> dict[str, Any]:
        names = ("name", "count", "fault", "repair", "summary", "code")
        return {name: getattr(self, name) for name in names} | {
            "confidence": self.confidence and round(self.confidence, 4),
            "orientations": list(self.hypothesis.open if self.hypothesis else ()),
            "annotations": self.annotations or None,
        }


class Tally(NamedTuple):
    """A scan in five numbers. A file that could not be opened counts as one image."""

    examined: int
    damaged: int
    suspected: int
    odd: int  # unusual, which is not to say damaged
    not_examined: int

    def __str__(self) -> str:
        found = f"{self.damaged:,} damaged, {self.suspected:,} suspected"
        found += f", {self.odd:,} odd" * bool(self.odd)
        examined = f"{self.examined:,} image{'s' * (self.examined != 1)} examined"
        if not self.examined:
            return f"{examined}, {self.not_examined:,} not examined"
        if not any(self[1:]):
            return f"{examined}: no damage found"
        return f"{examined}: {found}; {self.not_examined:,} not examined"


@dataclass(frozen=True, eq=False)
class Findings(Displayed):
    """The groups of damaged images in a source. An image in no group was found clean."""

    groups: tuple[Group, ...]
    names: Sequence[str] = field(repr=False)
    scores: Array = field(repr=False)
    """Up to 1 for the detector's suspicion of a clean image; above 1 for an image in a group."""
    examined: int  # the number of images that were really judged
    skipped: tuple[Skipped, ...] = ()
    unchecked: tuple[str, ...] = ()  # faults that could not be looked for, and why
    hints: Hints = field(default=Hints(), repr=False)
    forms: Mapping[str, Form] = field(default_factory=dict, repr=False)
    source: Source | None = field(default=None, repr=False)  # for a report to draw from
    origin: Origin = field(default=Origin(), repr=False)  # unknown in files of version 1
    folder: Path | None = None  # where they are saved
    digest: str = field(default="", repr=False)  # of a few images from all over the source
    vision: str | None = None  # the name of the backbone that looked at the pictures

    @property
    def labels(self) -> Array:
        """Each image's place in `groups`, or -1."""
        labels = np.full(len(self.names), UNTOUCHED)
        for label, group in enumerate(self.groups):
            labels[group.indices] = label
        return labels

    @property
    def tally(self) -> Tally:
        counts = Counter[str]()
        for group in self.groups:
            damaged = group.hypothesis or group.oddity in GARBLED
            counts["suspected" if group.caveat else "damaged" if damaged else "odd"] += group.count
        names = set(self.names) if (unread := self.unread) else set()
        unexamined = len(self.names) - self.examined + sum(s.name not in names for s in unread)
        return Tally(
            self.examined, counts["damaged"], counts["suspected"], counts["odd"], unexamined
        )

    @property
    def unread(self) -> list[Skipped]:
        """The images, and the files that may hold some, that could not be examined."""
        return [each for each in self.skipped if each.unreadable]

    @property
    def passed(self) -> bool:
        """Whether nothing was found, and nothing went unread."""
        return not self.groups and not self.unread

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

    def repair_command(self) -> list[str]:
        """The arguments of the command that repairs the source, or `SOURCE` if that is unknown."""
        origin = self.origin if self.origin.address else Origin("SOURCE", "SOURCE")
        suffix, raws = origin.suffix, [*filter(None, (raw_step(g.transform) for g in self.groups))]
        if raws and not origin.folder:
            small = np.dtype(raws[0].dtype).char in "BH" and raws[0].shape[2] <= 4
            suffix = ".png" if small and raws[0].frames == 1 else ".tif"
        out = origin.beside(f"{origin.stem}-repaired{suffix}")
        words = ["repair", _operand(origin.address), "-o", _operand(out)]
        if self.folder:
            return [*words, "--findings", _operand(self.folder)]
        shape = dimensions(self.hints.shape or ())
        hints = {"--shape": shape, "--axes": self.hints.axes, "--dtype": self.hints.dtype}
        hints["--pixel-format"] = self.hints.pixel_format
        given = [word for option, value in hints.items() if value for word in (option, value)]
        return [*words, *given, *["--raw"] * self.hints.raw]

    def buffer_facts(self, group: Group) -> dict[str, Any]:
        """For a group of raw buffers: its format, size and frames, and a line that plays one."""
        if not (raw := raw_step(group.transform)):
            return {}
        path = self.origin.address or "FILE"
        if self.origin.folder:
            path = posixpath.join(path, self.names[group.indices[0]])
        return {
            "pixel_format": raw.pixel_format or None,
            "shape": list(raw.shape[:2]),
            "frames": raw.frames,
            "command": ffplay_command(raw, path),
        }

    def as_json(self) -> dict[str, Any]:
        return {
            "images": len(self.names),
            **self.tally._asdict(),
            "groups": [group.as_json() | self.buffer_facts(group) for group in self.groups],
            "skipped": [vars(each) for each in self.skipped],
            "unchecked": list(self.unchecked),
            "vision": self.vision,
            "read_as": {key: vars(form) for key, form in self.forms.items()},
        }


def _operand(path: Path | str) -> str:
    """A path that a command cannot take for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)
