"""The page for a scan: the answer first, then a card for each group, then the evidence."""

import shlex
from collections.abc import Iterator, Sequence

import numpy as np

from ungarble.datasets import BufferSource, Skipped, Source, batches
from ungarble.diagnosis.findings.previews import repaired_image
from ungarble.diagnosis.findings.results import Findings, Group
from ungarble.diagnosis.repair import Repaired
from ungarble.report.evidence import permutation_blocks, smoothness_plot
from ungarble.report.page import (
    MOST_ROWS,
    Block,
    Code,
    Page,
    Picture,
    Pictures,
    Section,
    Table,
    Text,
    page_of,
)
from ungarble.report.pictures import address, marked
from ungarble.transforms import SYMMETRIES
from ungarble.transforms.raw import each_frame

MOST_CARDS = 16
SHOWN = 8  # images of a group; half as many if they are large
TRUST = {
    "exact": "Every sample comes back.",
    "up-to-symmetry": "Every sample comes back, but you must choose which way round.",
    "estimated": "This is the best repair found, and parts of it are a guess.",
    "partial": "Some samples were destroyed, and cannot come back.",
    "suspected": "Look at the pictures, and accept the repair only if they are better for it.",
    "none": "No repair is supported, so these images are left as they are.",
}


@page_of.register
def _findings_page(findings: Findings) -> Page:
    tally, groups = findings.tally, findings.groups
    mendable = sum(g.count for g in groups if g.hypothesis and not g.caveat)
    lead: list[Block] = []
    if groups:
        rows = [
            (g.name, f"{g.count:,}", g.repair, g.summary.split(". ")[0].rstrip(".")) for g in groups
        ]
        lead.append(Table(("Group", "Images", "Repair", "Cause"), rows))
    if mendable:
        lead.append(Code("To repair them in a copy", _command(findings)))
    figures = {name.replace("_", " "): count for name, count in tally._asdict().items()}
    figures |= {"repairable": mendable}
    sections = [Section(g.name, list(_card(findings, g)), g.repair) for g in groups[:MOST_CARDS]]
    if findings.source and groups and not isinstance(findings.source, BufferSource):
        sections.append(Section("The evidence", list(_evidence(findings, findings.source))))
    left = [*skipped_blocks(findings.skipped), *map(Text, findings.unchecked)]
    sections += [Section("Not examined", left)] * bool(left)
    return Page("scan", str(tally), lead, figures, sections)


@page_of.register
def _repair_page(result: Repaired) -> Page:
    page = page_of(result.findings)
    lead = [
        Text(f"The copy is {result.out}, and {result.manifest} lists its changes."),
        *[Text(f"It lacks {each.name}: {each.reason}.") for each in result.missing[:MOST_ROWS]],
        *page.lead[:1],
    ]
    return Page("repair", f"{result.changed:,} repaired", lead, page.figures, page.sections)


def skipped_blocks(skipped: Sequence[Skipped]) -> list[Block]:
    worst_first = sorted(skipped, key=lambda each: not each.unreadable)[:MOST_ROWS]
    rows = [(each.name, each.reason) for each in worst_first]
    return [Table(("Skipped", "Reason"), rows, len(skipped))] if rows else []


def _command(findings: Findings, **options: str) -> str:
    """The command that repairs, or for images in memory, the call."""
    if findings.origin.address:
        words = findings.repair_command()
        return shlex.join(
            ["ungarble", *words, *(w for k, v in options.items() for w in (f"--{k}", v))]
        )
    values: dict[str, object] = {
        k: dict([v.split("=")]) if k == "orient" else [v] for k, v in options.items()
    }
    values |= {k: v for k, v in options.items() if k == "annotations"}
    arguments = ["images", "findings", *(f"{key}={value!r}" for key, value in values.items())]
    return f"ungarble.repair({', '.join(arguments)})"


def _accepting(group: Group) -> dict[str, str]:
    """Only the user knows what becomes of annotations, so that word is left to fill in."""
    asked = {"annotations": "move|stay"} if group.annotations == "ask" else {}
    return {"accept": group.name} | asked if group.caveat else {}


def _card(findings: Findings, group: Group) -> Iterator[Block]:
    yield Text(f"{group.summary} {TRUST[group.repair]}")
    if group.hypothesis and group.confidence is not None:
        yield Text(
            f"The chance that these are damaged is put at {min(group.confidence, 0.999):.1%}."
        )
    if findings.source and (group.hypothesis or not isinstance(findings.source, BufferSource)):
        yield from _pictures(findings, findings.source, group)
    if player := findings.buffer_facts(group).get("command"):
        yield Code("To play it", player)
    if group.code:
        yield Code(
            f"The line that mends {'one image' if group.form else 'an array'}", f"x = {group.code}"
        )
    if group.hypothesis:
        command = _command(findings, only=group.name, **_accepting(group))
        yield Code("To repair just this group", command)
    rows = [(findings.names[i], f"{findings.scores[i]:.2f}") for i in group.indices[:MOST_ROWS]]
    yield Table(("Name", "Score"), rows, group.count, folded=f"Affected images ({group.count:,})")


def _pictures(findings: Findings, source: Source, group: Group) -> Iterator[Block]:
    indices = {findings.names[index]: int(index) for index in group.indices[:SHOWN]}
    read = batches(source, group.indices[:SHOWN])
    images = [
        (findings.names[i], x) for b in read for i, x in zip(b.indices, b.images, strict=True)
    ]
    if not images:
        return
    size = "small" if max(images[0][1].shape[:2]) <= 100 else "large"
    images = images[: SHOWN if size == "small" else SHOWN // 2]
    if (hypothesis := group.hypothesis) is None:
        yield Pictures("As found", [Picture(name, [address(x)]) for name, x in images], size)
        return

    transform, buffers = next(each_frame(hypothesis.transform)), isinstance(source, BufferSource)

    shown = {name: repaired_image(transform, source, indices[name]) for name, _ in images}
    yield Pictures(
        "As read" if buffers else "Before, above after",
        [Picture(name, [*map(address, (x, shown[name][0])[buffers:])]) for name, x in images],
        size,
    )
    first, repaired = images[0][1][None], shown[images[0][0]]
    if hypothesis.open:
        choices = [
            Picture(
                name,
                [address(SYMMETRIES[name].apply(repaired)[0], 160)],
                _command(findings, orient=f"{group.name}={name}", **_accepting(group)),
            )
            for name in ("as-is", *hypothesis.open)
        ]
        yield Pictures("Which way round is it?", choices, "large")
    if transform.loss and (lost := transform.lost(first)[0]).any():
        caption = f"{lost.mean():.1%} of the samples, in pink"
        yield Pictures(
            "What is lost", [Picture(caption, [address(marked(repaired[0], lost))])], "large"
        )


def _evidence(findings: Findings, source: Source) -> Iterator[Block]:
    yield smoothness_plot(findings, source)
    if findings.vision:
        yield Text(f"Turns and false colours were looked for with {findings.vision}.")
    for group in findings.groups:
        if group.transform and group.fault == "permutation":
            shown = group.indices[
                np.linspace(0, group.count - 1, min(group.count, 300)).astype(int)
            ]
            yield from permutation_blocks(group.name, group.transform, source, shown)
            return
