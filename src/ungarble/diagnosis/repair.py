"""`repair`: copy a source, with the damage that a scan found undone."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Unpack, overload

import numpy as np
from PIL import Image

from ungarble._core import (
    Array,
    InputError,
    PathLike,
    Progress,
    Samples,
    counted,
    printable,
    silent,
)
from ungarble._display import Displayed
from ungarble.datasets import (
    UNTOUCHED,
    BufferSource,
    Edit,
    Hints,
    Images,
    Outcome,
    Skipped,
    Source,
    as_given,
    local_paths,
)
from ungarble.datasets.labels import Annotations
from ungarble.datasets.sequences import check_finished, taken_from
from ungarble.datasets.source import FileChange
from ungarble.datasets.writing import Destination
from ungarble.diagnosis.annotations import ask_about_new_labels
from ungarble.diagnosis.annotations.alignment import is_mask
from ungarble.diagnosis.annotations.following import Follower
from ungarble.diagnosis.faults.files import FileDamage
from ungarble.diagnosis.findings.choices import (
    with_accepted,
    with_annotations_told,
    with_orientation,
    with_originals,
)
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.matching import check_hints, check_made_for
from ungarble.diagnosis.findings.results import LISTED, Arguments, Findings
from ungarble.diagnosis.findings.storage import load_findings
from ungarble.diagnosis.hypothesis import Method
from ungarble.diagnosis.manifest import write_manifest
from ungarble.diagnosis.options import RepairOptions
from ungarble.diagnosis.rivals import with_rivals
from ungarble.diagnosis.scan import LISTING, open_inputs, scan_source
from ungarble.transforms.raw import Undoing, raw_step


@dataclass(frozen=True, repr=False)
class Repaired(Displayed):
    """What `repair` wrote.

    Attributes:
        findings: As settled by the user, and as the output's format allowed.
        out: The copy.
        manifest: A table of what became of each image that is in a group.
        changed: The number of images that were repaired.
        set_aside: Where the repairs lie whose shape or type no longer fits their array, if any.
        missing: What could not be read, and so is not in the copy.
        applied: The names of the groups whose repair was run.
        left: For each image of those that stays as it is, by its index, the reason.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> result = ungarble.repair(ungarble.apply("chw-as-hwc", cifar()[:10]), out="fixed.npy")
        >>> result.changed, result.applied, result.manifest.name
        (10, ('layout-1',), 'fixed.npy.manifest.csv')
    """

    findings: Findings
    out: Path
    manifest: Path
    changed: int
    set_aside: Path | None
    missing: tuple[Skipped, ...] = ()
    applied: tuple[str, ...] = ()
    left: Mapping[int, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        groups = self.findings.groups[:LISTED]
        lines = [f"{counted(self.changed, 'image')} repaired in {self.out}."]
        lines += [f"  {self.done_to(group)}: {group!r}" for group in groups]
        if more := len(self.findings.groups) - len(groups):
            lines.append(f"  and {more:,} more in .findings.groups")
        return "\n".join(map(printable, lines))

    def done_to(self, group: Group) -> str:
        """Say what became of a group, in a few words."""
        if group.name not in self.applied:
            why = "not accepted" if group.caveat else "skipped" if group.transform else "no repair"
            return f"left as found ({why})"
        if left := sum(index in self.left for index in group.indices.tolist()):
            return f"{group.count - left:,} repaired, {left:,} left as found"
        return "repaired"

    def as_json(self) -> dict[str, Any]:
        """Return what `ungarble repair --json` prints."""
        files = {"out": self.out, "manifest": self.manifest, "set_aside": self.set_aside}
        written = {key: path and str(path) for key, path in files.items()}
        done = {"changed": self.changed, "missing": [vars(each) for each in self.missing]}
        return self.findings.as_json() | written | done


@overload
def repair(
    images: Images,
    findings: Findings | PathLike | None = None,
    *,
    out: PathLike,
    **options: Unpack[RepairOptions],
) -> Repaired: ...
@overload
def repair(
    images: Image.Image,
    findings: Findings | PathLike | None = None,
    *,
    out: None = None,
    **options: Unpack[RepairOptions],
) -> Image.Image: ...
@overload
def repair(
    images: PathLike,
    findings: Findings | PathLike | None = None,
    *,
    out: None = None,
    **options: Unpack[RepairOptions],
) -> Array | list[Array | None]: ...
@overload
def repair(
    images: Samples,
    findings: Findings | PathLike | None = None,
    *,
    out: None = None,
    **options: Unpack[RepairOptions],
) -> Array | list[Array]: ...
@overload
def repair(
    images: Images,
    findings: Findings | PathLike | None = None,
    *,
    out: PathLike | None = None,
    **options: Unpack[RepairOptions],
) -> Any: ...
def repair(
    images: Images,
    findings: Findings | PathLike | None = None,
    *,
    out: PathLike | None = None,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    accept: Iterable[str] = (),
    rival: Mapping[str, int] | None = None,
    annotations: Literal["move", "stay"] | Mapping[str, str] | None = None,
    orient: Mapping[str, str] | None = None,
    known: Mapping[str, Images] | None = None,
    reference: Images | None = None,
    like: PathLike | None = None,
    shape: str | Sequence[int] | None = None,
    axes: str | None = None,
    raw: bool = False,
    dtype: str | None = None,
    pixel_format: str | None = None,
    offset: int | None = None,
    stride: int | None = None,
    frames: int | None = None,
    tiling: str | None = None,
    palette: PathLike | None = None,
    limit: int | None = None,
    method: Method = "growth",
    vision: bool | PathLike | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Any:
    """Undo the damage that a scan found, in a copy. Clean images come through unchanged.

    Args:
        images: A path, an array, or a sequence of images. It is only read.
        findings: What `scan` returned or saved. Without it, the images are scanned first.
        out: Where to write the copy, with `<out>.manifest.csv` beside it.
        only: Repair just the groups with these names.
        skip: Leave the groups with these names as they are.
        accept: Apply the `suspected` repairs of the groups with these names too.
        rival: For a group's name, the number of one of its `rivals`, from 1. That is applied in
            place of its repair, also if the group is `suspected`, and is never called `exact`.
        annotations: For an accepted group whose masks and labels did not show where they were
            drawn: "move" if on the damaged pictures, and "stay" if on the right ones. A mapping
            says it for each group's name.
        orient: For a group's name, a turn or channel order to apply to its repair.
        known: For an image's name, its true form, which settles the orientation of its group.
        reference, like, shape, axes, raw, dtype, limit, method, vision, scheduler: As for `scan`,
            if there are no findings.
        pixel_format, offset, stride, frames, tiling, palette: Likewise, for raw buffers.
        overwrite: Replace `out` if it is a file, or an earlier output.
        progress: Called with a step's name, the units done and the units in all.

    Returns:
        With `out`, a `Repaired`. Without it, the images: an array where they came as one and still
        fit in one, and otherwise a list.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> damaged = ungarble.apply("chw-as-hwc", images := cifar()[:10])
        >>> np.array_equal(ungarble.repair(damaged), images)
        True
    """
    given = [
        each for each in (*(known or {}).values(), like) if isinstance(each, str | os.PathLike)
    ]
    if isinstance(findings, str | os.PathLike):
        findings = load_findings(findings)
    layout = offset, stride, frames, tiling, palette
    hints = Hints.parse(shape, axes, raw, dtype, pixel_format, limit, *layout)
    if findings:
        check_hints(hints, findings)
        hints = findings.hints
    given += [each for each in (findings and findings.folder, hints.palette) if each]
    progress(LISTING, 0, 1)
    source: Source
    if findings and (taken := taken_from(images, findings.source)):
        source, clean = taken, None
    else:
        source, clean = open_inputs(images, reference, hints, findings.forms if findings else {})
    check_finished(source, hints)
    destination = None
    if out is not None:
        protected = [*local_paths(*given), *(clean.origin.paths if clean else ())]
        destination = Destination.checked(Path(out), source, protected, overwrite)

    if findings is None:
        arguments = Arguments(images, reference, method, vision, like)
        scanned = findings = scan_source(source, clean, hints, arguments, scheduler, progress)
        source = findings.source or source
    else:
        source = source.split_as(findings.names) if isinstance(source, BufferSource) else source
        scanned = findings.scanned or findings  # the user's own object, which a report names
        progress("Checking the findings against the images", 0, 1)
        check_made_for(source, findings)
        findings = ask_about_new_labels(findings, source)
    arguments = replace(findings.arguments, images=images)
    findings = replace(findings.of(source), arguments=arguments, scanned=scanned)
    findings = with_rivals(findings, rival or {})
    findings = with_annotations_told(with_accepted(findings, _names(accept)), annotations)
    findings = with_originals(findings, source, {str(k): x for k, x in (known or {}).items()})
    for name, choice in (orient or {}).items():
        findings = with_orientation(findings, name, choice)

    wanted = [group for group in _wanted(findings, only, skip) if group.transform]
    if destination and not wanted and not findings.origin.folder:
        _refuse_doubtful_reading(findings)
    moving = {
        index: group.transform
        for group in wanted
        for index in group.indices.tolist()
        if group.shown_annotations.get(index, group.annotations) == "move" and group.transform
    }
    found = Annotations(source, moving, is_mask) if moving else None
    follower = Follower(_edit(wanted, len(source.names)), source, found, moving, undo=True)
    if destination is None:
        return as_given(images, follower.make_plan().edit_in_memory(source))

    beside = destination.beside
    with follower.writing(destination, progress) as (plan, outcome, manifest):
        changed = len(set(plan.edit.touched) - outcome.unwritten.keys())
        findings = _as_written(
            replace(findings, skipped=plan.omit_moved(findings.skipped)), outcome
        )
        write_manifest(manifest, findings, plan, outcome, beside.set_aside)
    set_aside = beside.set_aside if outcome.set_aside else None
    reshaped = f"left as it is: it no longer fits its array, so its repair is in {set_aside}"
    return Repaired(
        findings,
        destination.output.path,
        beside.manifest,
        changed,
        set_aside,
        tuple(outcome.missing),
        tuple(group.name for group in wanted),
        dict.fromkeys(outcome.set_aside, reshaped) | outcome.unwritten,
    )


def _edit(groups: Sequence[Group], count: int) -> Edit:
    labels, transforms = np.full(count, UNTOUCHED), [g.transform for g in groups if g.transform]
    for label, group in enumerate(groups):
        labels[group.indices] = label
    spans = {label: transform.span for label, transform in enumerate(transforms)}
    changes = [
        FileChange(x.restore) if isinstance(x, FileDamage) else Undoing(x) for x in transforms
    ]
    return Edit(labels, changes, spans=spans)


def _names(names: Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names


def _refuse_doubtful_reading(findings: Findings) -> None:
    """Say how to accept the reading of one raw buffer, since there is no picture without it."""
    for group in findings.groups:
        if group.repair == "suspected" and (raw := raw_step(group.transform)):
            raise InputError(
                f"it is only suspected that {raw.describe()}: add --accept {group.name}, or "
                "check it with `ungarble view`"
            )


def _wanted(findings: Findings, only: Iterable[str], skip: Iterable[str]) -> list[Group]:
    """Select the groups to repair. Asking for a `suspected` one alone is an error."""
    named, skipped = findings.named(_names(only)), findings.named(_names(skip))
    for group in named:
        if group.caveat:
            raise InputError(f"the group {group.name} is only suspected: add --accept {group.name}")
    wanted = [g for g in named or findings.groups if g not in skipped and not g.caveat]
    for group in (group for group in wanted if group.annotations == "ask"):
        raise InputError(
            f"the images of {group.name} are annotated: add --annotations move if that was done on "
            "them as they are, or --annotations stay if on the right pictures"
        )
    return wanted


def _as_written(findings: Findings, outcome: Outcome) -> Findings:
    """Mark a repair as partial where the format has altered what it was given."""

    def revised(group: Group) -> Group:
        inexact = np.isin(group.indices, list(outcome.inexact))
        return replace(group, lossy=group.lossy | inexact) if inexact.any() else group

    skipped = (*findings.skipped, *outcome.skipped)
    return replace(findings, groups=tuple(map(revised, findings.groups)), skipped=skipped)
