"""The pages for a scan and for a repair: the answer, a card for each group, and one command."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ungarble._core import counted
from ungarble.datasets import BufferSource, Skipped
from ungarble.datasets.origin import suffix_of
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.readings import how_read
from ungarble.diagnosis.findings.results import Findings, free_name
from ungarble.diagnosis.repair import Repaired
from ungarble.diagnosis.rivals import preview_rivals
from ungarble.report.cards import WORDS, Card, as_sections
from ungarble.report.commands import command_bar, runs_anywhere
from ungarble.report.decisions import Decision
from ungarble.report.lookup import lookup_section
from ungarble.report.page import (
    MOST_ROWS,
    Block,
    Link,
    Page,
    Section,
    Table,
    Text,
    clipped,
    page_of,
)
from ungarble.report.permutations import permutation_sections
from ungarble.report.samples import Budget
from ungarble.transforms.raw import raw_step

UNFOLDED = 12  # groups, up to which their table is open
IN_MEMORY = "images in memory"
DECIDE = "Decide on each group below. The command at the foot of the page follows your choices."
DECIDE_AGAIN = "The choices below made this copy. Change them, and the command writes a new one."
ODD = "An odd image is unusual in its set. That does not make it damaged, and it is left as it is."
NO_PICTURES = "Findings that were loaded hold no images. The page of the scan itself has pictures."


@page_of.register
def _findings_page(findings: Findings) -> Page:
    page = _review(findings, None)
    return replace(page, lead=[*page.lead, *[Text(DECIDE)] * bool(page.command)])


@page_of.register
def _repair_page(result: Repaired) -> Page:
    page, groups = _review(result.findings, result), result.findings.groups
    left = len(result.left) + sum(g.count for g in groups if g.name not in result.applied)
    done = sum(group.count for group in groups) - left
    headline = f"{counted(done, 'image')} repaired" + f", {left:,} left as found" * bool(left)
    listed = result.manifest.absolute()
    where = f"The copy is in {result.out.absolute()}, and its changes are listed in {listed}."
    lead: list[Block] = [Text(where)]
    if result.missing:
        lead.append(Text(f"It lacks {counted(len(result.missing), 'unreadable file')}."))
        lead += skipped_blocks(result.missing, "Not in the copy")
    lead += [*page.lead, *[Text(DECIDE_AGAIN)] * bool(page.command)]
    return replace(page, job="repair", headline=headline, lead=lead)


def skipped_blocks(skipped: Sequence[Skipped], title: str = "Skipped") -> list[Block]:
    worst_first = sorted(skipped, key=lambda each: not each.unreadable)[:MOST_ROWS]
    rows = [(each.name, each.reason) for each in worst_first]
    return [Table((title, "Reason"), rows, len(skipped))] if rows else []


def _review(settled: Findings, result: Repaired | None) -> Page:
    """The page starts from the scan's own groups, with the user's choices so far as the answers."""
    scanned = settled.scanned or settled
    findings = runs_anywhere(replace(settled, groups=scanned.groups, scanned=scanned))
    decisions, rivals = {}, preview_rivals(findings)
    for own, now in zip(scanned.groups, settled.groups, strict=True):
        if own.transform:
            accepted = own.name in result.applied if result else _is_applied(now)
            decisions[own.name] = Decision(own, now, accepted, rivals[own.name])
    cards = list(_cards(findings, settled.groups, decisions, result))
    anchors = {card.group.name: card.anchor for card in cards}
    sections = list(as_sections(cards))
    if findings.source and not isinstance(findings.source, BufferSource):
        sections += permutation_sections(findings, findings.source)
    if len(findings.names) + len(findings.skipped) > 1:
        sections.insert(0, _lookup(replace(findings, groups=settled.groups), anchors, result))
    sections += _left_out(findings, scanned, bool(result))
    lead = list(_overview(settled, anchors, result))
    lead += [Text(ODD)] * bool(findings.tally.odd)
    lead += map(Text, (*how_read(findings), *findings.notes))
    lead += [Text(NO_PICTURES)] * bool(cards and not findings.source)
    source = findings.origin.address or (IN_MEMORY if findings.source else "")
    page = Page("scan", _headline(findings), lead, {}, sections, source)
    if not decisions:
        return page
    data = {card.group.name: card.data for card in cards}
    out = _another(result.out) if result else None
    return replace(page, command=command_bar(findings, [*decisions.values()], data, out))


def _headline(findings: Findings) -> str:
    """The counts; or for raw buffers, which are not damaged but unread, what they hold."""
    raws = [(group, raw) for group in findings.groups if (raw := raw_step(group.transform))]
    if not raws:
        return re.sub(r"[,;] 0 [a-z ]+", "", str(findings.tally))
    read, total = sum(group.count for group, _ in raws), len(findings.names)
    some = "The buffer holds" if total == 1 else f"{read:,} of {total:,} buffers hold"
    if len(raws) > 1:
        return f"{some} pictures, in {len(raws):,} formats or sizes"
    (height, width, _), raw = raws[0][1].shape, raws[0][1]
    what = f"{raw.frames:,} frames" if raw.frames > 1 else "a picture"
    kind = raw.pixel_format or np.dtype(raw.dtype).name
    return f"{some} {what} in {kind}, {width} wide and {height} high"


def _left_out(findings: Findings, scanned: Findings, repaired: bool) -> Iterator[Section]:
    """What holds no images, such as labels, is listed apart from the images that were missed."""
    others = findings.besides_images([each for each in scanned.skipped if not each.unreadable])
    apart = set(others)
    missed = [each for each in findings.skipped if each not in apart]
    if left := [*skipped_blocks(missed), *map(Text, findings.unchecked)]:
        yield Section("Not examined" + ", or left as it is" * repaired, left)
    if others:
        yield Section("Besides the images", skipped_blocks(others, "Name"))


def _is_applied(group: Group) -> bool:
    """By a `repair` that is told nothing of it."""
    return not group.caveat and group.annotations != "ask"


def _another(out: Path) -> Path:
    """A place beside a copy, so that a new one does not discard it."""
    suffix = "" if out.is_dir() else suffix_of(out.name)
    return free_name(out.with_name(out.name.removesuffix(suffix) or out.name), suffix)


def _cards(
    findings: Findings,
    groups: Sequence[Group],
    decisions: dict[str, Decision],
    result: Repaired | None,
) -> Iterator[Card]:
    """As many as there is room for, which is some hundreds."""
    budget = Budget(WORDS)
    for number, group in enumerate(groups, 1):
        decision = decisions.get(group.name)
        variants = decision.variants(findings) if decision else {}
        card = Card(findings, group, decision, result, f"group-{number}", variants)
        if not budget.afford(card.size):
            return
        yield card


def _overview(
    findings: Findings, anchors: dict[str, str], result: Repaired | None
) -> Iterator[Block]:
    groups, named = findings.groups, isinstance(findings.source, BufferSource)
    rows = [
        (
            Link(group.name, anchors[group.name]) if group.name in anchors else group.name,
            _name_members(findings, group) if named else f"{group.count:,}",
            *([result.done_to(group)] if result else []),
            group.repair,
            group.summary.split(". ")[0].rstrip("."),
        )
        for group in groups[:MOST_ROWS]
    ]
    header = (
        "Group",
        "Files" if named else "Images",
        *["In the copy"] * bool(result),
        "Verdict",
        "Cause",
    )
    folded = f"{len(groups):,} groups" * (len(groups) > UNFOLDED)
    if rows:
        yield Table(header, rows, len(groups), folded)
    if len(anchors) < len(groups):
        kept = "as this repair did" if result else "by their verdicts, as a plain repair does"
        yield Text(
            f"Only the first {len(anchors):,} of {len(groups):,} groups have a card. The command "
            f"treats the others {kept}. --json lists them all."
        )


def _name_members(findings: Findings, group: Group) -> str:
    first = clipped(findings.names[group.indices[0]])
    return f"{first} and {group.count - 1:,} more" if group.count > 1 else first


def _lookup(findings: Findings, anchors: dict[str, str], result: Repaired | None) -> Section:
    def status(group: Group) -> str:
        if result is None:
            return f"in {group.name} ({group.repair})"
        return f"in {group.name}, {'repaired' if group.name in result.applied else 'left as found'}"

    if findings.folder:
        elsewhere = f"{findings.folder / 'images.csv'} has every image, with its group."
    elif result:
        elsewhere = f"{result.manifest.absolute()} has every image that was changed."
    else:
        elsewhere = "The findings' names and labels have every image, as has images.csv of scan -o."
    statuses = [(status(group), anchors.get(group.name, "")) for group in findings.groups]
    return lookup_section(findings, statuses, result.left if result else {}, elsewhere)
