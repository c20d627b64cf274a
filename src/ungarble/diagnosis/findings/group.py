"""A group: images that have one thing wrong with them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ungarble._core import Array, counted, printable
from ungarble.datasets import Form
from ungarble.diagnosis.candidate import Scope
from ungarble.diagnosis.evidence.record import Evidence
from ungarble.diagnosis.findings.damage import DAMAGE, describe_damage, summarise_damage
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms import Transform, Turn, list_faults, steps_of, substitute
from ungarble.transforms.raw import raw_step
from ungarble.transforms.snippets import as_function

Verdict = Literal["exact", "up-to-symmetry", "estimated", "partial", "suspected", "none"]
LONGEST_CODE = 600  # characters; nobody reads a longer expression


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
        rivals: Up to three other repairs that come close, or ten for a raw buffer. Each has a
            `transform`, and `repair` takes its number, counting from 1.
        chosen_rival: The number of the rival that the user has made the repair, or 0.
        damage: In an `unknown` group, a record for each image: the `appearance` of the damage, its
            `region` as top, left, bottom and right, and that region's `share` of the image.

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
    fix: str = field(default="", repr=False)  # of a tensor check, for the user's own type of array
    damage: Array = field(default_factory=lambda: np.zeros(0, DAMAGE), repr=False)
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
        """Say how far to trust the repair."""
        return self.verdict(lossy=bool(self.lossy.any()))

    def verdict(self, *, lossy: bool) -> Verdict:
        """Say how far to trust the repair of one image, whose format may have altered it."""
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
        """Say what happened to the images, and any doubt about it, in sentences."""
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
        return _join_sentences([*clauses, self.remark, *describe_damage(self.damage)])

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
        return code if code and (raw or len(code) <= LONGEST_CODE) else None

    @property
    def script(self) -> str | None:
        """`code` as the source of a module that defines `repair(x)`, with its imports."""
        return as_function(code) if (code := self.code) else None

    def as_json(self) -> dict[str, Any]:
        """Return its entry in what `ungarble scan --json` prints."""
        names = ("name", "count", "fault", "repair", "summary", "code")
        return {name: getattr(self, name) for name in names} | {
            "confidence": self.confidence and round(self.confidence, 4),
            "orientations": list(self.hypothesis.open if self.hypothesis else ()),
            "annotations": self.annotations or None,
            "rivals": self._describe_rivals(),
            "damage": summarise_damage(self.damage),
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


def list_members(groups: Iterable[Group]) -> Array:
    """List the indices of the images in some groups, group by group."""
    return np.concatenate([np.zeros(0, np.int64), *(group.indices for group in groups)])


def _join_sentences(clauses: Iterable[str]) -> str:
    return " ".join(f"{clause[0].upper()}{clause[1:]}." for clause in clauses if clause)
