"""Join the findings of the parts of a very large source, keeping rows only for what was found."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ungarble.diagnosis.findings.results import Findings, Group
from ungarble.transforms.storage import contents


def joined(names: Sequence[str], parts: Iterable[tuple[range, Findings]]) -> Findings:
    """Groups with one repair and one verdict become one. The scores wait in a temporary file."""
    alike: dict[object, list[Group]] = {}
    whole = Findings((), names, np.zeros(0, np.float32), 0)
    with tempfile.TemporaryFile() as file:
        for run, own in parts:
            file.write(own.scores.astype(np.float32).tobytes())
            for group in own.groups:
                moved = replace(group, indices=group.indices + run.start)
                alike.setdefault(_likeness(group), []).append(moved)
            unsampled = ((run.start + first, run.start + stop) for first, stop in own.unsampled)
            whole = replace(
                whole,
                examined=whole.examined + own.examined,
                skipped=whole.skipped + own.skipped,
                unchecked=tuple(dict.fromkeys(whole.unchecked + own.unchecked)),
                unsampled=(*whole.unsampled, *unsampled),
                vision=whole.vision or own.vision,
            )
        file.flush()
        scores = np.memmap(file, np.float32, "r+")
    return replace(whole, groups=tuple(map(_as_one, alike.values())), scores=scores)


def _likeness(group: Group) -> object:
    said = (group.fault, group.repair, group.remark, group.form)
    return said, (own := group.hypothesis) and (contents(own.transform), own.open)


def _as_one(groups: list[Group]) -> Group:
    """With the doubts, the confidence and the evidence of the least sure."""
    rows: dict[str, Any] = {
        name: np.concatenate([getattr(group, name) for group in groups])
        for name in ("indices", "digests", "lossy")
    }
    channels = groups[0].channels * all(each.channels == groups[0].channels for each in groups)
    unsure = min(groups, key=lambda g: (not (g.hypothesis and g.hypothesis.doubt), g.confidence))
    return replace(unsure, **rows, channels=channels)
