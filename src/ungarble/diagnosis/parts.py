"""Join the findings of the parts of a very large source, keeping rows only for what was found."""

import itertools
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Findings
from ungarble.transforms import CHANNEL_ORDERS, TURNS, Permutation, Transform
from ungarble.transforms.storage import contents

# The share of places in which two tables must agree to be one permutation. A table and its mirror
# image agree in one row, column or diagonal, and two orders of the channels in a third.
SAME_TABLE = 0.5


def join_parts(names: Sequence[str], parts: Iterable[tuple[range, Findings]]) -> Findings:
    """Merge the groups that have one repair and one verdict. Scores go to a temporary file."""
    groups: list[Group] = []
    whole = Findings((), names, np.zeros(0, np.float32), 0)
    with tempfile.TemporaryFile() as file:
        for run, own in parts:
            file.write(own.scores.astype(np.float32).tobytes())
            groups += [replace(group, indices=group.indices + run.start) for group in own.groups]
            unsampled = ((run.start + first, run.start + stop) for first, stop in own.unsampled)
            whole = replace(
                whole,
                examined=whole.examined + own.examined,
                skipped=whole.skipped + own.skipped,
                unchecked=tuple(dict.fromkeys(whole.unchecked + own.unchecked)),
                notes=whole.notes + own.notes,
                unsampled=(*whole.unsampled, *unsampled),
                vision=whole.vision or own.vision,
            )
        file.flush()
        scores = np.memmap(file, np.float32, "r+")
    alike: dict[object, list[Group]] = {}
    for group in _orient_alike(groups):
        alike.setdefault(_make_key(group), []).append(group)
    return replace(whole, groups=tuple(map(_merge, alike.values())), scores=scores)


def _orient_alike(groups: Sequence[Group]) -> list[Group]:
    """Give a permutation the same orientation in every part, since each part picked its own.

    A part that could settle the orientation sets it for the others.
    """
    oriented, tables = list(groups), list[Permutation]()
    found = {k: group.hypothesis for k, group in enumerate(groups) if group.hypothesis}
    for k, own in sorted(found.items(), key=lambda pair: len(pair[1].open)):
        if not isinstance(own.transform, Permutation):
            continue
        turns = [TURNS[0], *(each for each in TURNS if each.name in own.open)]
        orders = [CHANNEL_ORDERS[0], *(each for each in CHANNEL_ORDERS if each.name in own.open)]
        choices = (own.turned(a).turned(b).transform for a, b in itertools.product(turns, orders))
        match = next((each for each in choices if any(_agree(each, t) for t in tables)), None)
        if match is None:
            tables.append(own.transform)
        else:
            oriented[k] = replace(groups[k], hypothesis=replace(own, transform=match))
    return oriented


def _agree(transform: Transform, table: Permutation) -> bool:
    """Tell whether a transform is that permutation, but for a few places."""
    if not isinstance(transform, Permutation) or transform.places.shape != table.places.shape:
        return False
    return bool(np.mean(transform.places == table.places) > SAME_TABLE)


def _make_key(group: Group) -> object:
    said = (group.fault, group.repair, group.remark, group.form)
    return said, (own := group.hypothesis) and (contents(own.transform), frozenset(own.open))


def _merge(groups: list[Group]) -> Group:
    """Merge groups, keeping the doubts, the confidence and the evidence of the least sure."""
    rows: dict[str, Any] = {
        name: np.concatenate([getattr(group, name) for group in groups])
        for name in ("indices", "digests", "lossy", "damage")
    }
    channels = groups[0].channels * all(each.channels == groups[0].channels for each in groups)
    unsure = min(
        groups, key=lambda g: (not (g.hypothesis and g.hypothesis.doubt), g.confidence or 0)
    )
    return replace(unsure, **rows, channels=channels)
