"""Keep images in line with their annotations.

Those were drawn either on the right picture, and must stay, or on the damaged one, and must move
with it. A mask's outlines may show which. Otherwise the user says.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Source, batches, chunked, readable
from ungarble.datasets.labels import Annotations
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.annotations.alignment import alignment, is_mask
from ungarble.diagnosis.annotations.fits import ASK, MOVE, STAY, Fits, choices, fits_of
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Findings
from ungarble.execution.workers import Chunk, Workers
from ungarble.transforms import SYMMETRIES, Transform, Turn
from ungarble.transforms.moves import geometry, leaves_a_picture, moves_pixels

UNSHOWN = "nothing shows whether annotations such as {} must move, which --annotations then says"
REMARKS = {
    STAY: "the annotations fit the repaired pictures, and stay as they are",
    MOVE: "the masks fit the pictures as they are, so all annotations move with them",
}


def with_annotations(groups: Sequence[Group], source: Source, workers: Workers) -> list[Group]:
    """The groups, parted by what is to become of their annotations. A mask that moves with its
    image is in no group of its own, and nor is one that fits as it is."""
    moving, parted = [*filter(_moves, groups)], [group for group in groups if not _moves(group)]
    if not moving:
        return parted
    repairs = {k: group.transform for group in moving for k in group.indices.tolist()}
    found = Annotations(source, repairs, is_mask)
    masks = _real_masks(source, found.masks, moving)
    images = {mask: image for image, own in masks.items() for mask in own}
    for group in moving:
        drawn = np.isin(group.indices, [*images])
        annotated = np.isin(group.indices, [*masks, *found.labels]) & ~drawn
        parted.append(_part(group, ~annotated & ~drawn))
        if annotated.any():
            decided = _decided(_part(group, annotated), masks, repairs, source, workers)
            parted += [_explain_asking(each, found, source) for each in decided]
    leading = {k for g in parted if g.annotations in (MOVE, ASK) for k in g.indices.tolist()}
    for group in moving:
        repaired = [
            mask in images
            and images[mask] not in leading
            and _may_repair_mask(group, source, mask, images[mask], repairs.get(images[mask]))
            for mask in group.indices.tolist()
        ]
        parted.append(_part(group, np.array(repaired, bool)))
    return [group for group in parted if group.count]


def ask_about_new_labels(findings: Findings, source: Source) -> Findings:
    """Mark the groups of saved findings whose images have labels that the scan did not see.

    The labels may have been added since, or an earlier release may have made the findings.
    """
    groups = [group for group in findings.groups if _moves(group) and not group.annotations]
    if not groups:
        return findings
    labelled = Annotations(
        source, np.concatenate([g.indices for g in groups]).tolist(), is_mask
    ).labels
    asked = {
        group
        for group in groups
        if group.transform
        and is_drawable(
            group.transform, source, [k for k in group.indices.tolist() if k in labelled]
        )
    }
    if not asked:
        return findings  # the same object, by which a report finds the user's variable
    marked = (replace(g, annotations=ASK) if g in asked else g for g in findings.groups)
    return replace(findings, groups=tuple(marked))


def is_drawable(transform: Transform, source: Source, indices: Sequence[int]) -> bool:
    """Test whether labels may have been drawn on either side of a transform, for any image."""
    test = cache(partial(leaves_a_picture, transform))
    return any(test(batch.images.shape[1:]) for batch in batches(source, indices))


def _moves(group: Group) -> bool:
    """Nobody drew on an array whose axes were mixed, and its group must not be parted."""
    return bool(group.transform and group.transform.span == 1 and moves_pixels(group.transform))


def _part(group: Group, chosen: Array) -> Group:
    fields = {name: getattr(group, name)[chosen] for name in ("indices", "digests", "lossy")}
    return replace(group, **fields)


def _image(source: Source, index: int) -> Array | None:
    return next((batch.images[0] for batch in batches(source, [index])), None)


def _real_masks(
    source: Source, named: Mapping[int, Collection[int]], groups: Sequence[Group]
) -> dict[int, list[int]]:
    """The masks of the images that these groups bear on, less any that are pictures themselves."""
    involved = {k for group in groups for k in group.indices.tolist()}
    pairs = {k: own for k, own in named.items() if involved.intersection([k, *own])}
    masks = {
        index
        for batch in batches(source, sorted({mask for own in pairs.values() for mask in own}))
        for index, image in zip(batch.indices.tolist(), batch.images, strict=True)
        if is_mask(image)
    }
    return {k: some for k, own in pairs.items() if (some := [m for m in own if m in masks])}


def _decided(
    group: Group,
    masks: Mapping[int, Sequence[int]],
    repairs: Mapping[int, Transform | None],
    source: Source,
    workers: Workers,
) -> Iterator[Group]:
    """An image goes by its own masks, or else by those of the others, if these agree."""
    assert group.hypothesis
    pairs = {k: [(m, repairs.get(m)) for m in masks.get(k, ())] for k in group.indices.tolist()}
    turns = [name for name in group.hypothesis.open if isinstance(SYMMETRIES[name], Turn)]
    step = partial(_fits_in, group.hypothesis.transform, turns, pairs)
    seen: dict[int, tuple[Fits, str]] = defaultdict(lambda: ({}, ASK))
    for part in workers.map(step, source, chunked(source, group.indices), "Checking annotations"):
        seen |= part
    chosen = np.array(choices([seen[index][0] for index in pairs]))
    chosen = np.where(chosen == ASK, [seen[index][1] for index in pairs], chosen)
    for choice in np.unique(chosen).tolist():
        yield _settled(_part(group, chosen == choice), choice, turns)


def _explain_asking(group: Group, found: Annotations, source: Source) -> Group:
    """Make a group that waits for the user `suspected`, and name one of its annotations."""
    if group.annotations != ASK:
        return group
    first = int(group.indices[0])
    example = found.labels.get(first) or source.names[next(iter(found.masks[first]))]
    reasons = (group.caveat, UNSHOWN.format(example))
    return replace(group, caveat="; and ".join(filter(None, reasons)))


def _fits_in(
    transform: Transform,
    turns: Sequence[str],
    pairs: Mapping[int, Sequence[tuple[int, Transform | None]]],
    source: Source,
    chunk: Chunk,
) -> dict[int, tuple[Fits, str]]:
    """For each image, how its masks fit, and what to do if that shows nothing.

    Nobody draws on a garbled picture, but a mask may have been garbled with it. One that has a
    repair of its own is seen as repaired.
    """
    seen = {}
    for batch in readable(source, chunk):
        drawable = leaves_a_picture(transform, batch.images.shape[1:])
        movable = drawable or geometry(transform, batch.images.shape[1:])
        for index, image in zip(batch.indices.tolist(), batch.images, strict=True):
            read = ((_image(source, mask), own) for mask, own in pairs[index])
            masks = [
                x if drawable or not own else own.undo(x[None])[0]
                for x, own in read
                if x is not None
            ]
            fits = (
                fits_of(transform, turns, image, masks)
                if masks
                else dict.fromkeys([STAY, MOVE, *turns], 0.0)
            )
            fits = {name: fit for name, fit in fits.items() if name != MOVE or movable}
            seen[index] = fits, ASK if drawable or turns else STAY
    return seen


def _settled(group: Group, choice: str, turns: Sequence[str]) -> Group:
    assert group.hypothesis
    if choice == ASK:
        return replace(group, annotations=ASK)
    hypothesis = group.hypothesis
    if choice != MOVE:  # the masks have shown which way round the repair goes
        hypothesis = hypothesis.turned(SYMMETRIES["as-is" if choice == STAY else choice])
        hypothesis = replace(hypothesis, open=tuple(n for n in hypothesis.open if n not in turns))
    action = MOVE if choice == MOVE else STAY
    remark = "; ".join(filter(None, (group.remark, REMARKS[action])))
    return replace(group, hypothesis=hypothesis, annotations=action, remark=remark)


def _may_repair_mask(
    group: Group, source: Source, mask: int, image: int, repair: Transform | None
) -> bool:
    """Test whether a mask's own repair may be made.

    A garbled mask is of no use as it is, but a turn or a roll must align it with its image.
    """
    assert group.transform
    given, picture = _image(source, mask), _image(source, image)
    if given is None or picture is None:
        return True
    if repair:
        picture = repair.undo(picture[None])[0]
    before, after = (alignment(picture, x) for x in (given, group.transform.undo(given[None])[0]))
    lead = np.nan_to_num(after, nan=-np.inf) - np.nan_to_num(before).clip(0)
    needed = 1 if leaves_a_picture(group.transform, given.shape) else -1
    return bool(lead > needed * thresholds.MASK_LEAD)
