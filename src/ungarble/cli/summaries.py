"""Findings, told to a person."""

from collections.abc import Sequence

from ungarble.cli.terminal import say, table
from ungarble.datasets import Skipped
from ungarble.diagnosis.findings import Findings

LISTED = 8  # skipped files; --json has them all


def show_findings(findings: Findings) -> None:
    total, damaged = len(findings.names), sum(group.count for group in findings.groups)
    found = f"{damaged:,} in {len(findings.groups)} group{'s' * (len(findings.groups) > 1)}"
    say(f"{total:,} image{'s' * (total > 1)}: {found if damaged else 'no damage found'}.", "bold")
    for form in findings.forms.values():
        if form.flat:
            say(f"Each row was read as an image of {'x'.join(map(str, form.sizes))} ({form.axes}).")
    if findings.groups:
        rows = ((g.name, f"{g.count:,}", g.repair, g.summary) for g in findings.groups)
        table(("group", "images", "repair", "what happened"), rows)
    for group in findings.groups:
        if group.code:
            say(f"{group.name}: x = {group.code}", "cyan")
    show_skipped(findings.skipped)
    for note in findings.unchecked:
        say(note, "dim")


def show_skipped(skipped: Sequence[Skipped]) -> None:
    for each in sorted(skipped, key=lambda each: not each.unreadable)[:LISTED]:
        say(f"Skipped {each.name}: {each.reason}", "yellow" if each.unreadable else "dim")
    if len(skipped) > LISTED:
        say(f"Skipped {len(skipped) - LISTED:,} more.", "dim")
