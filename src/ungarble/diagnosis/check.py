"""`check`: a scan as one line of a test, or before training."""

from collections.abc import Iterator
from typing import Unpack

from ungarble._core import printable
from ungarble._shell import join_command
from ungarble.datasets import Images
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Findings
from ungarble.diagnosis.options import ScanOptions
from ungarble.diagnosis.scan import scan
from ungarble.transforms.snippets import imports

LISTED, NAMED = 8, 3  # groups and unread files; and the images of each group


def check(images: Images, **options: Unpack[ScanOptions]) -> Findings:
    """Raise an `AssertionError` that says what is wrong and how to fix it, unless a scan passes.

    It fails too if no image could be examined, as when all are blank.

    Args:
        images: Whatever `scan` takes, such as a data loader.
        options: Those of `scan`.

    Returns:
        The findings, which have no group and nothing unread.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> ungarble.check(cifar()[:10])
        10 images examined: no damage found.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    findings = scan(images, **options)
    if not (findings.passed and findings.examined):
        raise AssertionError("\n".join(map(printable, _complaint(findings))))
    return findings


def _complaint(findings: Findings) -> Iterator[str]:
    yield f"{findings.tally}."
    for group in findings.groups[:LISTED]:
        yield from ("", *_about(group, findings))
    if (more := len(findings.groups) - LISTED) > 0:
        yield from ("", f"ungarble.scan lists {more:,} more groups.")
    for each in (findings.unread if findings.examined else findings.skipped)[:LISTED]:
        name = "Image " * each.name.isdigit() + (each.name or "A part")
        yield from ("", f"{name} could not be examined: {each.reason}")


def _about(group: Group, findings: Findings) -> Iterator[str]:
    names = ", ".join(findings.names[index] for index in group.indices[:NAMED])
    yield f"{group.name} ({group.repair}): {group.count:,}, such as {names}"
    yield f"  {group.summary}"
    if group.code:
        yield from (f"  Needs: {line}" for line in imports(group.code))
        yield f"  Fix: x = {group.code}"
    elif group.transform and findings.has_command:
        accept = ["--accept", group.name] * bool(group.caveat)
        yield f"  Fix: {join_command(['ungarble', *findings.repair_command(), *accept])}"
    elif group.transform:
        accept = [f"accept={[group.name]}"] * bool(group.caveat)
        yield f"  Fix: ungarble.repair({', '.join(['images', *accept])})"
