"""The user settles what the evidence could not: by naming an orientation, or with a true image."""

import itertools
from dataclasses import replace

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import Images, Source, batches
from ungarble.datasets.collections import collect
from ungarble.diagnosis.cause import IDENTITIES, SYMMETRIES, Cause, product
from ungarble.diagnosis.findings import Findings, Group
from ungarble.transforms import CHANNEL_ORDERS, TURNS, ChannelOrder, Turn

SAME_PICTURE = 0.2  # 1 - correlation; a re-saved or partly repaired copy stays well below it


def with_orientation(findings: Findings, name: str, choice: str) -> Findings:
    """`choice` is a turn, a channel order, or one of each joined by '+', applied to the repair."""
    (group,) = findings.named([name])
    try:
        symmetries = [SYMMETRIES[part] for part in choice.lower().split("+")]
    except KeyError as error:
        options = ", ".join(SYMMETRIES)
        raise InputError(f"{error} is no orientation: choose from {options}") from None
    cause = _cause_of(group)
    chosen = {type(each) for each in symmetries}
    left = () if choice == "as-is" else [n for n in cause.open if type(SYMMETRIES[n]) not in chosen]
    return _settled(
        findings, group, symmetries, tuple(left), f"the orientation {choice} was chosen by the user"
    )


def with_known(findings: Findings, source: Source, name: str, truth: Images) -> Findings:
    """Orient the group of the image `name` so that its repair matches `truth`."""
    if name not in findings.names:
        raise InputError(f"the source has no image named {name!r}")
    index = findings.names.index(name)
    if (label := findings.labels[index]) < 0:
        raise InputError(f"the image {name!r} is in no group, so it can settle nothing")
    group = findings.groups[label]
    repaired = _cause_of(group).transform.undo(next(batches(source, [index])).images)
    if len(true := collect(truth).stacked()) > 1:
        raise InputError(f"the true form of {name!r} must be one image, not {len(true)}")
    orders = CHANNEL_ORDERS if repaired.shape[3] == true.shape[3] > 2 else CHANNEL_ORDERS[:1]
    misfits = {}
    for turn, order in itertools.product(TURNS, orders):
        candidate = turn.apply(order.apply(repaired) if len(orders) > 1 else repaired)
        if candidate.shape[1:3] == true.shape[1:3]:
            misfits[turn, order] = _misfit(candidate, true)
    if min(misfits.values(), default=1) > SAME_PICTURE:
        raise InputError(f"the known image is not the repair of {name!r} in any orientation")
    best = min(misfits, key=misfits.__getitem__)
    ties = [key for key in misfits if misfits[key] <= 1.5 * misfits[best] + 1e-9]
    alike = {product(best[k].inverse, key[k]).name for key in ties for k in (0, 1)}
    if unsettled := alike.intersection(_cause_of(group).open) - set(IDENTITIES):
        how = " or ".join(sorted(unsettled))
        raise InputError(f"the image {name!r} looks the same after a {how}: choose another one")
    return _settled(
        findings, group, list(best), (), f"the known image {name} settled the orientation"
    )


def _cause_of(group: Group) -> Cause:
    if group.cause is None:
        raise InputError(f"the group {group.name} has no repair to orient")
    return group.cause


def _settled(
    findings: Findings,
    group: Group,
    symmetries: list[Turn | ChannelOrder],
    still_open: tuple[str, ...],
    remark: str,
) -> Findings:
    cause = _cause_of(group)
    for symmetry in symmetries:
        cause = cause.turned(symmetry)
    settled = replace(group, cause=replace(cause, open=still_open), remark=remark)
    return replace(findings, groups=tuple(settled if g is group else g for g in findings.groups))


def _misfit(first: Array, second: Array) -> float:
    if first.shape != second.shape:  # one of them is grey, or has alpha
        first, second = first[..., :3].mean(axis=3), second[..., :3].mean(axis=3)
    one, other = (each.ravel() - each.mean(dtype=np.float64) for each in (first, second))
    return float(1 - one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-30))
