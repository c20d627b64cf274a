"""The table beside a repaired copy, which says what became of each image that is in a group."""

from collections.abc import Iterator
from pathlib import Path

from ungarble.datasets import UNTOUCHED, Outcome
from ungarble.diagnosis.annotations.following import Plan
from ungarble.diagnosis.faults.files import FileDamage
from ungarble.diagnosis.findings.results import Findings
from ungarble.diagnosis.findings.storage import write_csv

_Entry = tuple[int, str, str, str]  # an image's index, its group, its verdict and a note


def write_manifest(
    path: Path, findings: Findings, plan: Plan, outcome: Outcome, set_aside: Path
) -> None:
    """List the images in their source's order, and then moved labels and missing files."""
    entries = [*_list_images(findings, plan, outcome, set_aside), *_list_masks(findings, plan)]
    rows = [(findings.names[index], *rest) for index, *rest in sorted(entries)]
    rows += [(name, "", "exact", "labels moved with their images") for name in plan.files]
    rows += [(each.name, "", "none", f"not in the copy: {each.reason}") for each in outcome.missing]
    write_csv(path, ("name", "group", "repair", "note"), rows)


def _list_masks(findings: Findings, plan: Plan) -> Iterator[_Entry]:
    labels = findings.labels
    for mask, image in plan.masks.items():
        group, note = findings.groups[labels[image]], f"a mask, moved with {findings.names[image]}"
        yield mask, group.name, group.verdict(lossy=False), note


def _list_images(
    findings: Findings, plan: Plan, outcome: Outcome, set_aside: Path
) -> Iterator[_Entry]:
    for group in findings.groups:
        verdict = group.repair
        for row, index in enumerate(group.indices.tolist()):
            if verdict in ("none", "suspected"):
                yield index, group.name, verdict, "left unchanged"
            elif index in outcome.unwritten:
                yield index, group.name, "none", outcome.unwritten[index]
            elif plan.edit.labels[index] != UNTOUCHED:
                damage = group.transform
                note = damage.patches[row].story if isinstance(damage, FileDamage) else ""
                if index in outcome.renamed:
                    note = f"written as {outcome.renamed[index]}"
                elif index in outcome.set_aside:
                    note = f"left unchanged; its repair is in {set_aside.name}"
                yield index, group.name, group.verdict(lossy=group.lossy[row]), note
