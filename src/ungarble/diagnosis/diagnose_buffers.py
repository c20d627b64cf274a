"""From raw buffers to their findings: their own search, and then the decision of every scan."""

from dataclasses import replace

import numpy as np

from ungarble._core import Progress
from ungarble.datasets import BufferSource, Hints
from ungarble.diagnosis.buffers import propose_readings
from ungarble.diagnosis.decision import decide
from ungarble.diagnosis.findings.results import Findings
from ungarble.diagnosis.rearranged_buffers import split_rearranged
from ungarble.execution.workers import Workers

UNCHECKED = "Flips and turns are not checked in raw buffers."


def scan_buffers(source: BufferSource, hints: Hints, progress: Progress) -> Findings:
    """Return a group for each reading, and one for the buffers that have none."""
    found = propose_readings(source, hints, progress)
    source = found.source
    candidates = [x for each in found.candidates for x in split_rearranged(each, source, hints)]
    groups = tuple(
        replace(group, name=f"raw-{number}" if group.hypothesis else "noise-1")
        for number, group in enumerate(decide(candidates, found, Workers(progress)), 1)
    )
    scores = np.where(found.examined, 1.001, 0).astype(np.float32)
    examined = int(found.examined.sum())
    return Findings(groups, source.names, scores, examined, found.skipped, (UNCHECKED,)).of(source)
