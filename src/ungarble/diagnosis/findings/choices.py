"""The user settles what the evidence could not: whether to repair, and which way round."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ungarble._core import Array, InputError, counted, silent
from ungarble.datasets import Images, Source, batches
from ungarble.datasets.collections import collect
from ungarble.diagnosis.faults.files import FileDamage
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.known_pairs import settle_shuffle
from ungarble.diagnosis.findings.previews import repaired_image
from ungarble.diagnosis.findings.results import Findings
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.inspection import inspect_images
from ungarble.execution.workers import Workers
from ungarble.transforms import CHANNEL_ORDERS, IDENTITIES, SYMMETRIES, TURNS, ChannelOrder, Turn
from ungarble.transforms.raw import each_frame
from ungarble.transforms.symmetries import product

SAME_PICTURE = 0.2  # 1 - correlation; a re-saved or partly repaired copy stays well below it


def with_accepted(findings: Findings, names: Iterable[str]) -> Findings:
    """Treat these groups as damaged, so that their `suspected` repairs are applied."""
    accepted = findings.named(names)
    for group in accepted:
        if group.hypothesis is None:
            raise InputError(f"the group {group.name} has no repair to accept")
    remark = "the user accepted the repair"
    groups = (
        replace(group, caveat="", remark=remark) if group in accepted and group.caveat else group
        for group in findings.groups
    )
    return replace(findings, groups=tuple(groups))


def with_annotations_told(findings: Findings, told: str | Mapping[str, str] | None) -> Findings:
    """Say what becomes of the annotations where nothing showed it: in all groups, or by name."""
    for choice in told.values() if isinstance(told, Mapping) else [told] * (told is not None):
        if choice not in ("move", "stay"):
            raise InputError(f"annotations must be 'move' or 'stay', not {choice!r}")
    if not isinstance(told, Mapping):
        told = {group.name: told for group in findings.groups} if told else {}
    asked = {group for group in findings.named(told) if group.annotations == "ask"}
    groups = (replace(g, annotations=told[g.name]) if g in asked else g for g in findings.groups)
    return replace(findings, groups=tuple(groups))


def with_orientation(findings: Findings, name: str, choice: str) -> Findings:
    """`choice` is a turn, a channel order, or one of each joined by '+', applied to the repair."""
    (group,) = findings.named([name])
    try:
        symmetries = [SYMMETRIES[part] for part in choice.lower().split("+")]
    except KeyError as error:
        options = ", ".join(SYMMETRIES)
        raise InputError(f"{error} is no orientation: choose from {options}") from None
    hypothesis = _hypothesis_of(group)
    orders = {each.name for each in symmetries if isinstance(each, ChannelOrder)}
    if findings.source and orders - {*IDENTITIES, *hypothesis.open}:
        transform = next(each_frame(hypothesis.transform))
        channels = repaired_image(transform, findings.source, int(group.indices[0])).shape[3]
        if channels not in (3, 4):
            has = counted(channels, "channel")
            raise InputError(f"{choice} needs three or four channels, and {name} has {has}")
    chosen = {type(each) for each in symmetries}
    left = (
        ()
        if choice == "as-is"
        else [n for n in hypothesis.open if type(SYMMETRIES[n]) not in chosen]
    )
    return _settled(
        findings, group, symmetries, tuple(left), f"the orientation {choice} was chosen by the user"
    )


def with_originals(findings: Findings, source: Source, known: Mapping[str, Images]) -> Findings:
    """Settle all that the true forms of some images can, which are given by the images' names."""
    by_group: dict[int, dict[int, Array]] = {}
    for name, truth in known.items():
        if name not in findings.names:
            raise InputError(f"the source has no image named {name!r}")
        if (label := findings.labels[index := findings.names.index(name)]) < 0:
            raise InputError(f"the image {name!r} is in no group, so it can settle nothing")
        if len(true := collect(truth).stacked()) > 1:
            raise InputError(f"the true form of {name!r} must be one image, not {len(true)}")
        by_group.setdefault(int(label), {})[index] = true
    unexplained: dict[int, Array] = {}
    for label, originals in by_group.items():
        if not findings.groups[label].hypothesis:
            unexplained |= originals
            continue
        for index, true in originals.items():
            findings = _orient_by(findings, source, index, true)
        findings = _settle_by(findings, source, findings.groups[label], originals)
    # Under a key, images that share a shuffle need not look alike, and so fall into several groups.
    for label in np.unique(findings.labels[[*unexplained]]).tolist():
        findings = _settle_by(findings, source, findings.groups[label], unexplained)
        if not findings.groups[label].hypothesis:
            findings = _settle_by(findings, source, findings.groups[label], by_group[label])
        _hypothesis_of(findings.groups[label])
    return findings


def _settle_by(
    findings: Findings, source: Source, group: Group, originals: Mapping[int, Array]
) -> Findings:
    """Correct a group's shuffle by some originals, or find it if the scan could not."""
    read = {
        batch.indices[k]: x
        for batch in batches(source, sorted(originals))
        for k, x in enumerate(batch.images)
    }
    if len({(x.shape[-3:], x.dtype) for x in (*read.values(), *originals.values())}) > 1:
        return findings
    pairs = np.array([read[index] for index in originals]), np.concatenate([*originals.values()])
    if not (hypothesis := settle_shuffle(group.hypothesis, *pairs)):
        return findings
    remark = f"{counted(len(originals), 'known image')} settled the order"
    settled = replace(group, hypothesis=hypothesis, caveat="", remark=remark, rivals=())
    if not group.hypothesis:
        found = inspect_images(source, group.indices, Workers(silent))
        settled = replace(
            settled,
            form=found.form,
            digests=found.digests,
            lossy=found.lossy,
            damage=group.damage[:0],
        )
    return replace(findings, groups=tuple(settled if x is group else x for x in findings.groups))


def _orient_by(findings: Findings, source: Source, index: int, true: Array) -> Findings:
    """Orient the group of an image so that its repair matches its true form."""
    group, name = findings.groups[findings.labels[index]], findings.names[index]
    repaired = repaired_image(_hypothesis_of(group).transform, source, index)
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
    if unsettled := alike.intersection(_hypothesis_of(group).open) - set(IDENTITIES):
        how = " or ".join(sorted(unsettled))
        raise InputError(f"the image {name!r} looks the same after a {how}: choose another one")
    return _settled(
        findings, group, list(best), (), f"the known image {name} settled the orientation"
    )


def _hypothesis_of(group: Group) -> Hypothesis:
    if group.hypothesis is None:
        raise InputError(f"the group {group.name} has no repair to orient")
    if isinstance(group.transform, FileDamage):
        raise InputError(f"the repair of {group.name} keeps each file's own orientation")
    return group.hypothesis


def _settled(
    findings: Findings,
    group: Group,
    symmetries: list[Turn | ChannelOrder],
    still_open: tuple[str, ...],
    remark: str,
) -> Findings:
    hypothesis = _hypothesis_of(group)
    for symmetry in symmetries:
        hypothesis = hypothesis.turned(symmetry)
    settled = replace(group, hypothesis=replace(hypothesis, open=still_open), remark=remark)
    settled = replace(settled, orientation=(*group.orientation, *(s.name for s in symmetries)))
    return replace(findings, groups=tuple(settled if g is group else g for g in findings.groups))


def _misfit(first: Array, second: Array) -> float:
    if first.shape != second.shape:  # one of them is grey, or has alpha
        first, second = first[..., :3].mean(axis=3), second[..., :3].mean(axis=3)
    one, other = (each.ravel() - each.mean(dtype=np.float64) for each in (first, second))
    return float(1 - one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-30))
