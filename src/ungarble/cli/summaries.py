"""Results, told to a person."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ungarble.cli.terminal import say, say_next, table
from ungarble.datasets import Skipped
from ungarble.diagnosis.findings.readings import how_read
from ungarble.diagnosis.findings.results import Findings
from ungarble.transforms.snippets import imports

if TYPE_CHECKING:
    from ungarble.devices import Device, Difference
    from ungarble.diagnosis.apply import Applied
    from ungarble.diagnosis.repair import Repaired

LISTED, NAMED = 8, 4  # reasons for skipping, and files for each; --json has them all
MOST_RIVALS, MOST_LINES = 6, 90  # of kernels, and of a script
ABOUT_ANNOTATIONS = (
    "Add --annotations move if they were drawn on the images as they are, or --annotations stay "
    "if on the right pictures."
)


def show_findings(findings: Findings) -> None:
    say(f"{findings.tally}.", "bold")
    for remark in how_read(findings):
        say(remark, "yellow")
    if findings.groups:
        rows = ((g.name, f"{g.count:,}", g.repair, g.summary) for g in findings.groups)
        table(("group", "images", "repair", "what happened"), rows)
    for group in findings.groups:
        if group.code:
            lines = [*imports(group.code), f"x = {group.code}"]
            say(f"{group.name}: {'; '.join(lines)}", "cyan")
        if command := findings.buffer_facts(group).get("command"):
            say(f"{group.name}: {command}", "cyan")
        for number, rival in enumerate(group.as_json()["rivals"], 1):
            chosen = " (chosen)" if number == group.chosen_rival else ""
            say(f"{group.name}, rival {number}{chosen}: {rival['summary']}", "dim")
    show_skipped(findings.skipped)
    for note in (*findings.notes, *findings.unchecked):
        say(note, "dim")


def show_scan(findings: Findings, out: Path | None) -> None:
    show_findings(findings)
    if out:
        say(f"The report is {out / 'report.html'}.")
    if contested := next((group for group in findings.groups if group.rivals), None):
        say(f"To apply a rival in place of a repair, name it as in --rival {contested.name}=1.")
    command = findings.repair_command()
    if any(group.transform and not group.caveat for group in findings.groups):
        say_next("To repair", *command)
    if suspected := [group.name for group in findings.groups if group.caveat]:
        accepted = (word for name in suspected for word in ("--accept", name))
        say_next("To apply the suspected repairs too", *command, *accepted)
        if any(group.annotations == "ask" for group in findings.groups):
            say(ABOUT_ANNOTATIONS)


def show_repair(result: "Repaired") -> None:
    show_findings(result.findings)
    say(f"Repaired {result.changed:,} into {result.out}, listed in {result.manifest}.")
    show_missing(result.missing)
    if result.set_aside:
        say(f"Repairs that no longer fit their array are in {result.set_aside}.", "yellow")
    elif any(group.hypothesis and group.hypothesis.open for group in result.findings.groups):
        say("To settle an orientation, add --orient GROUP=mirror or --known NAME=FILE.")
        return
    say_next("To check the copy", "scan", result.out)


def show_applied(result: "Applied") -> None:
    missing = {each.name for each in result.missing}
    show_skipped([each for each in result.skipped if each.name not in missing])
    lossy = f" A lossy format altered {result.inexact:,} of them." * bool(result.inexact)
    say(f"Wrote {result.changed:,} images to {result.out}.{lossy}")
    show_missing(result.missing)


def show_missing(missing: Sequence[Skipped]) -> None:
    if missing:
        say(f"The copy is incomplete: {len(missing):,} files or folders could not be read.", "bold")
        show_skipped(missing, "It lacks")


def show_skipped(skipped: Sequence[Skipped], verb: str = "Skipped") -> None:
    """A line for each reason, so that the labels of a shard do not bury a broken image."""
    alike: dict[str, list[Skipped]] = {}
    for each in sorted(skipped, key=lambda each: not each.unreadable):
        alike.setdefault(each.reason, []).append(each)
    listed = list(alike.values())[:LISTED]
    for some in listed:
        names = ", ".join("image " * each.name.isdigit() + each.name for each in some[:NAMED])
        more = f" and {len(some) - NAMED:,} more" * (len(some) > NAMED)
        say(f"{verb} {names}{more}: {some[0].reason}", "yellow" if some[0].unreadable else "dim")
    if rest := len(skipped) - sum(map(len, listed)):
        say(f"{verb} {rest:,} more.", "dim")


def show_devices(devices: Sequence["Device"], script_file: Path | None = None) -> None:
    """One device is told in full, with its rival kernels and its script. Several make a table."""
    if len(devices) == 1:
        _show_device(devices[0], script_file)
    else:
        rows = [
            (d.name, f"{d.angle:g}", d.kernel or "", _residual(d), _pattern(d)) for d in devices
        ]
        table(("device", "angle", "kernel", "residual", "pattern"), rows)
    for device in devices:
        if device.left_out:
            say(f"{device.name}: left out {', '.join(device.left_out)}", "yellow")


def _show_device(device: "Device", script_file: Path | None) -> None:
    say(f"{device.name}: {device.summary}.", "bold")
    if not device.fits:
        return
    say(f"It reproduces the pairs with a mean squared error of {device.residual_mse:.3g}.")
    if device.rivals:
        table(("kernel", "mean squared error"), list(device.rivals.items())[:MOST_RIVALS])
    if device.script is None:
        say("It cannot be written as a script.")
    elif script_file:
        say(f"{script_file} does the same.")
    elif len(lines := device.script.splitlines()) > MOST_LINES:
        say("Its script holds a large table: add --script FILE.py to write it.")
    else:
        for line in ("", *lines, ""):
            say(line)


def show_difference(result: "Difference") -> None:
    from ungarble.devices.comparison import LEVELS

    say(f"{result.summary}.", "bold")
    if result.changes:
        table(("stage", *result.names, "levels"), [change.row for change in result.changes])
        say(LEVELS)


def _residual(device: "Device") -> str:
    return f"{device.residual_mse:.4f}" + ", no model fits" * (not device.fits)


def _pattern(device: "Device") -> str:
    if (pattern := device.pattern) is None:
        return ""
    height, width, _ = (zone := pattern.unknown[pattern.zone]).shape
    return f"{height}x{width}, {zone.sum()} unknown"
