"""The repairs that come close to a group's own: which are kept, and how the user chooses one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np

from ungarble._core import InputError, counted, silent
from ungarble.diagnosis.annotations import with_annotations
from ungarble.diagnosis.annotations.fits import ASK, MOVE, STAY
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Findings
from ungarble.execution.workers import Workers
from ungarble.transforms.moves import moves_pixels
from ungarble.transforms.raw import raw_step
from ungarble.transforms.storage import contents

MOST_RIVALS, MOST_READINGS = 3, 10  # of a repair; and of a raw buffer, whose colours may be open
CHOSEN = "the user chose this repair, and the evidence does not favour it"


def trim_rivals(groups: Sequence[Group]) -> tuple[Group, ...]:
    """Keep the closest rivals of each group that differ from its repair and from each other."""
    return tuple(_trim(group) if group.rivals else group for group in groups)


def keep_displaced(before: Sequence[Group], after: Sequence[Group]) -> list[Group]:
    """Where a later step has made a rival the repair, put the former repair in its place."""
    groups = []
    for old, new in zip(before, after, strict=True):
        former = old.hypothesis
        rivals = (former if former and r.transform == new.transform else r for r in new.rivals)
        groups.append(replace(new, rivals=tuple(rivals)))
    return groups


def with_rivals(findings: Findings, numbers: Mapping[str, int]) -> Findings:
    """Make a rival the repair of each group that is named, and accept it."""
    if not isinstance(numbers, Mapping):
        raise InputError(f"rival takes a number for each group's name, and not {numbers!r}")
    for group in findings.named(numbers):
        number, count = numbers[group.name], len(group.rivals)
        if isinstance(number, bool) or not isinstance(number, Integral) or not 1 <= number <= count:
            has = f"{counted(count, 'rival')}, numbered from 1" if count else "none"
            raise InputError(f"the group {group.name} has no rival {number!r}: it has {has}")
    chosen = _resolve(findings, numbers)
    for name, number in numbers.items():
        if name not in chosen:
            raise InputError(f"rival {number} of {name} would put masks out of line with images")
    return replace(findings, groups=tuple(chosen.get(g.name, g) for g in findings.groups))


def preview_rivals(findings: Findings) -> dict[str, dict[int, Group]]:
    """Return what choosing each rival would make of its group, by the group's name and the number.

    A rival that masks rule out is missing.
    """
    options: dict[str, dict[int, Group]] = {group.name: {} for group in findings.groups}
    for number in range(1, MOST_READINGS + 1):
        annotated = {}
        for group in (group for group in findings.groups if len(group.rivals) >= number):
            moves = moves_pixels(group.rivals[number - 1].transform)
            searched = group.transform and moves_pixels(group.transform)  # for annotations
            if group.annotations or (moves and not searched):
                annotated[group.name] = number
            else:
                options[group.name][number] = _promote(group, number)
        for name, group in _resolve(findings, annotated).items():
            options[name][number] = group
    return options


def _resolve(findings: Findings, numbers: Mapping[str, int]) -> dict[str, Group]:
    """Return each named group as it is under its rival, unless its masks rule that out.

    What the scan found out about annotations holds for its own repair only, so they are examined
    again. Findings without a source cannot be examined, and leave the choice to the user.
    """
    chosen = {g.name: _promote(g, int(numbers[g.name])) for g in findings.named(numbers)}
    if not chosen:
        return {}
    if findings.source is None:
        asking = {group.name for group in findings.groups if group.annotations}
        return {k: replace(g, annotations=ASK) if k in asking else g for k, g in chosen.items()}
    # The other groups take part because a mask is judged together with its image's repair.
    groups = [chosen.get(group.name, group) for group in findings.groups]
    parts: dict[str, list[Group]] = {}
    for part in with_annotations(groups, findings.source, Workers(silent)):
        parts.setdefault(part.name, []).append(part)
    joined = {name: _rejoin(group, parts.get(name, [])) for name, group in chosen.items()}
    return {name: group for name, group in joined.items() if group}


def _trim(group: Group) -> Group:
    distinct = {contents(group.transform): group.hypothesis} if group.transform else {}
    for rival in group.rivals:
        distinct.setdefault(contents(rival.transform), rival)
    most = MOST_READINGS if raw_step(group.transform) else MOST_RIVALS
    return replace(group, rivals=tuple(filter(None, distinct.values()))[1 : 1 + most])


def _promote(group: Group, number: int) -> Group:
    """Make a rival the repair. Its doubt keeps it from `exact`, whatever else the user settles."""
    rival = group.rivals[number - 1]
    return replace(
        group,
        hypothesis=replace(rival, doubt="; ".join(filter(None, [CHOSEN, rival.doubt]))),
        chosen_rival=number,
        caveat="",
        remark="",
        evidence=None,
        annotations="",
        orientation=(),
    )


def _rejoin(group: Group, parts: Sequence[Group]) -> Group | None:
    """Join the parts into which annotations split a group, since the user's options name it whole.

    Masks that are in no part move with their images or fit as they are, so they leave the group.
    Returns None if nothing else remains, or if the masks show the repair in several orientations.
    """
    shown = [part for part in parts if part.annotations in (MOVE, STAY)]
    if not parts or len({contents(part.transform) for part in shown if part.transform}) > 1:
        return None
    kept = np.isin(group.indices, np.concatenate([part.indices for part in parts]))
    actions = {part.annotations for part in parts}
    return replace(
        group,
        indices=group.indices[kept],
        digests=group.digests[kept],
        lossy=group.lossy[kept],
        hypothesis=shown[0].hypothesis if shown else group.hypothesis,
        remark=shown[0].remark if len(actions - {""}) == 1 and shown else "",
        annotations=next((each for each in (ASK, MOVE, STAY) if each in actions), ""),
        shown_annotations={k: part.annotations for part in shown for k in part.indices.tolist()},
    )
