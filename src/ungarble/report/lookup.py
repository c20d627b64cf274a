"""The section in which any file is looked up by its name."""

import base64
import gzip
import json
from collections.abc import Mapping, Sequence

import numpy as np

from ungarble._core import Array, counted
from ungarble.diagnosis.findings.results import Findings
from ungarble.report.page import Lookup, Section, Text

LARGEST = 750_000  # bytes of packed names
MOST_NAMES = 400_000  # more are not worth packing to see whether they fit

Status = tuple[str, str]
"""What is to be said of a file, and the anchor of its group's card."""


def lookup_section(
    findings: Findings, statuses: Sequence[Status], left: Mapping[int, str], elsewhere: str
) -> Section:
    """All names, or else those that are in a group or were skipped, or else where to look.

    Args:
        findings: Whose images and skipped files are listed.
        statuses: One for each group.
        left: Why some images did not take their group's repair.
        elsewhere: A sentence that says where all names are.
    """
    numbers = {status: k for k, status in enumerate([*statuses, ("in no group", "")])}
    names, labels = list(findings.names), findings.labels % len(numbers)
    for index, reason in left.items():
        status = f"in {findings.groups[labels[index]].name}, but {reason}", ""
        labels[index] = numbers.setdefault(status, len(numbers))
    reasons = {
        each.name: numbers.setdefault((f"skipped: {each.reason}", ""), len(numbers))
        for each in findings.skipped
    }
    for index in np.flatnonzero(labels == len(statuses)).tolist() if reasons else ():
        labels[index] = reasons.pop(names[index], labels[index])
    names, labels = [*names, *reasons], np.r_[labels, [*reasons.values()]].astype(int)

    about = {"statuses": list(numbers), "groups": [group.name for group in findings.groups]}

    def packed(rows: Array) -> str:
        if len(rows) > MOST_NAMES:
            return ""
        record = {"names": [names[row] for row in rows], "labels": labels[rows].tolist()}
        text = json.dumps(record | about, separators=(",", ":"))
        data = base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
        return data * (len(data) <= LARGEST)

    title, too_many = "Look up a file", f"{counted(len(names), 'name')} are too many for a page."
    if data := packed(np.arange(len(names))):
        return Section(title, [Lookup(data, "The source has no such name.")])
    if data := packed(np.flatnonzero(labels != len(statuses))):
        kept = "Only the files that are in a group, or were skipped, can be found here."
        absent = "No file of that name is in a group, or was skipped."
        return Section(title, [Text(f"{too_many} {kept} {elsewhere}"), Lookup(data, absent)])
    return Section(title, [Text(f"{too_many} {elsewhere}")])
