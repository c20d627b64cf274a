"""Write what a `check` has to say, in terms of the user's own samples."""

import re
from collections.abc import Iterator

from ungarble._core import counted, printable
from ungarble._shell import join_command
from ungarble.datasets.streams import is_stream
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.loaders.fixes import adapt_code, holds_tensors
from ungarble.diagnosis.loaders.outcome import UNREADABLE, Outcome
from ungarble.transforms.snippets import imports

LISTED, NAMED = 8, 3  # groups and unread files; and the samples of each group


def write_failure(outcome: Outcome) -> str:
    """Say what failed and how to fix it, and then what else was and was not checked."""
    return "\n".join(map(printable, _list_failure_lines(outcome)))


def write_warning(outcome: Outcome) -> str:
    """List the findings of a check that passed, if it has any."""
    lines = [f"  {_summarise(each, outcome)}" for each in outcome.groups[:LISTED]]
    return "\n".join(map(printable, ["ungarble.check passed, but found:", *lines])) * bool(lines)


def _list_failure_lines(outcome: Outcome) -> Iterator[str]:
    findings, failing = outcome.findings, outcome.failing
    count = len(outcome.select_by_sample(failing)) + len(outcome.unread)
    total = counted(outcome.sample_count, "sample")
    yield f"{count:,} of {total} failed." if count else f"None of {total} could be examined."
    yield from outcome.examination.forms
    for group in failing[:LISTED]:
        yield from ("", _name_members(group, outcome), f"  {_describe(group, outcome)}")
        yield from (f"  {line}" for line in _list_fix_lines(group, outcome))
    if (more := len(failing) - LISTED) > 0:
        yield from ("", f"The `findings` of this error have {counted(more, 'more group')}.")
    for each in (outcome.unread if findings.examined else findings.skipped)[:LISTED]:
        name = "Image " * each.name.isdigit() + (each.name or "A part")
        yield from ("", f"{name} could not be examined: {each.reason}")
    if others := [each for each in outcome.groups if each not in failing]:
        yield from ("", "These did not fail the check:")
        yield from (f"  {_summarise(each, outcome)}" for each in others[:LISTED])
    yield from ("", *outcome.examination.notes)
    if checked := outcome.examination.checked:
        yield f"Checked: {', '.join(checked)}."
    yield from (re.sub(r"--(\w+)", r"`\1`", each) for each in findings.unchecked)
    if names := sorted({each.fault for each in failing}) + [UNREADABLE] * bool(outcome.unread):
        yield f"If this is meant, pass ignore={names}, or a share of the samples as `tolerate`."


def _name_members(group: Group, outcome: Outcome) -> str:
    members = outcome.select_by_sample([group])
    names = ", ".join(map(outcome.name_image, members[:NAMED]))
    verdict = f" ({group.repair})" * bool(group.hypothesis)
    return f"{group.name}{verdict}: {counted(len(members), 'sample')}, such as {names}"


def _summarise(group: Group, outcome: Outcome) -> str:
    return f"{_name_members(group, outcome)}. {_describe(group, outcome)}"


def _describe(group: Group, outcome: Outcome) -> str:
    """Return the summary, without the advice to accept a repair unless there is a command."""
    if outcome.findings.has_command:
        return group.summary
    return group.summary.replace("is applied only with --accept", "is only suspected")


def _list_fix_lines(group: Group, outcome: Outcome) -> Iterator[str]:
    findings, split = outcome.findings, outcome.find_split(group)
    is_tensor = bool(split and holds_tensors(split))
    if code := group.fix or (group.code and adapt_code(group.code, is_tensor)):
        yield from (f"Needs: {line}" for line in imports(code))
        is_general = group.fix or outcome.fills_split(group)
        yield f"Fix: x = {code}" + "  # for these samples alone" * (not is_general)
    elif group.transform and findings.has_command:
        accept = ["--accept", group.name] * bool(group.caveat)
        yield f"Fix: {join_command(['ungarble', *findings.repair_command(), *accept])}"
    elif group.transform and not (split and is_stream(split.given)):
        accept = [f"accept={[group.name]}"] * bool(group.caveat)
        yield f"Fix: ungarble.repair({', '.join(['images', *accept])})"
