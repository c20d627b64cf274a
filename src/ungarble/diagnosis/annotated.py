"""Keep images in line with their annotations.

Those were drawn either on the right picture, and must stay, or on the damaged one, and must move
with it. A mask's outlines may show which. Otherwise the user says.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Source, batches, chunked, readable
from ungarble.datasets.labels import Annotations
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.alignment import alignment, is_mask
from ungarble.diagnosis.findings.results import Group
from ungarble.execution.workers import Chunk, Workers
from ungarble.transforms import SYMMETRIES, Mismatch, Transform, Turn
from ungarble.transforms.moves import geometry, leaves_a_picture, moves_pixels

STAY, MOVE, ASK = "stay", "move", "ask"
UNSHOWN = "nothing shows whether the annotations must move too, which --annotations then says"
REMARKS = {
    STAY: "the annotations fit the repaired pictures, and stay as they are",
    MOVE: "the masks fit the pictures as they are, so all annotations move with them",
}

Fits = dict[str, float]
"""How well a mask fits, for each thing that may be done: STAY, MOVE, or a turn of the repair."""


def with_annotations(groups: Sequence[Group], source: Source, workers: Workers) -> list[Group]:
    """The groups, parted by what is to become of their annotations. A mask that moves with its
    image is in no group of its own, and nor is one that fits as it is."""
    if not any(map(_moves, groups)):
        return list(groups)
    found = Annotations(source)
    masks = _real_masks(source, found.masks, groups)
    drawn = [mask for own in masks.values() for mask in own]
    own = {
        int(k): g.transform
        for g in filter(_moves, groups)
        for k in np.intersect1d(g.indices, drawn)
    }
    parted = []
    for group in (_part(g, ~np.isin(g.indices, list(own))) if _moves(g) else g for g in groups):
        annotated = np.array(
            [k in masks or k in found.labels for k in group.indices.tolist()], bool
        )
        if _moves(group) and annotated.any():
            parted += [_part(group, ~annotated)]
            parted += _decided(_part(group, annotated), masks, own, source, workers)
        else:
            parted.append(group)
    followers = [
        m
        for g in parted
        if g.annotations in (MOVE, ASK)
        for k in g.indices
        for m in masks.get(k, ())
    ]
    repairs = {
        int(k): g.transform for g in parted if g.transform and not g.caveat for k in g.indices
    }
    images = {mask: image for image, some in masks.items() for mask in some}
    for group in filter(_moves, groups):
        left = np.isin(group.indices, list(own)) & ~np.isin(group.indices, followers)
        left[left] = [
            _mends(group, source, mask, images[mask], repairs.get(images[mask]))
            for mask in group.indices[left].tolist()
        ]
        parted.append(_part(group, left))
    return [group for group in parted if group.count]


def _moves(group: Group) -> bool:
    return bool(group.transform and moves_pixels(group.transform))


def _part(group: Group, chosen: Array) -> Group:
    fields = {name: getattr(group, name)[chosen] for name in ("indices", "digests", "lossy")}
    return replace(group, **fields)


def _image(source: Source, index: int) -> Array | None:
    return next((batch.images[0] for batch in batches(source, [index])), None)


def _real_masks(
    source: Source, named: Mapping[int, Sequence[int]], groups: Sequence[Group]
) -> dict[int, list[int]]:
    """The masks of the images that these groups bear on, less any that are pictures themselves."""
    involved = {k for group in groups if _moves(group) for k in group.indices.tolist()}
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
    own: Mapping[int, Transform | None],
    source: Source,
    workers: Workers,
) -> Iterator[Group]:
    """An image goes by its own masks, or else by those of the others, if these agree."""
    assert group.hypothesis
    pairs = {k: [(m, own.get(m)) for m in masks.get(k, ())] for k in group.indices.tolist()}
    turns = [name for name in group.hypothesis.open if isinstance(SYMMETRIES[name], Turn)]
    step = partial(_fits_in, group.hypothesis.transform, turns, pairs)
    fits: dict[int, Fits] = defaultdict(dict)
    for part in workers.map(step, source, chunked(source, group.indices), "Checking annotations"):
        fits |= part
    followed = np.array(_choices([fits[index] for index in pairs]))
    for choice in np.unique(followed).tolist():
        yield _settled(_part(group, followed == choice), choice, turns)


def _choices(fits: Sequence[Fits]) -> list[str]:
    """An image with no clear choice takes the usual one, unless its own masks lean against that.
    To go against the others takes twice the lead, and then no choice is usual."""
    own = [_choice(each) for each in fits]
    votes = Counter(
        choice for choice, each in zip(own, fits, strict=True) if choice != ASK and len(each) > 1
    )
    usual = votes.most_common(1)[0][0] if votes else _choice(_pooled(fits))
    plain = [_choice(each, 2 * thresholds.MASK_LEAD) for each in fits]
    mixed = (
        any(choice not in (usual, ASK) for choice in plain) or votes[usual] < 0.9 * votes.total()
    )

    def follows(each: Fits) -> bool:
        return usual in each and max(each.values()) - each[usual] < thresholds.MASK_LEAD / 2

    return [
        usual if choice == usual or (not mixed and follows(each)) else sure
        for choice, sure, each in zip(own, plain, fits, strict=True)
    ]


def _settled(group: Group, choice: str, turns: Sequence[str]) -> Group:
    assert group.hypothesis
    if choice == ASK:
        why = (group.caveat, UNSHOWN)
        return replace(group, annotations=ASK, caveat="; and ".join(filter(None, why)))
    hypothesis = group.hypothesis
    if choice != MOVE:  # the masks have shown which way round the repair goes
        hypothesis = hypothesis.turned(SYMMETRIES["as-is" if choice == STAY else choice])
        hypothesis = replace(hypothesis, open=tuple(n for n in hypothesis.open if n not in turns))
    action = MOVE if choice == MOVE else STAY
    remark = "; ".join(filter(None, (group.remark, REMARKS[action])))
    return replace(group, hypothesis=hypothesis, annotations=action, remark=remark)


def _choice(fits: Fits, needed: float = thresholds.MASK_LEAD) -> str:
    """The one thing that may be done, or that fits plainly and far better than any other."""
    ranked = sorted(fits, key=lambda each: -fits[each])
    if len(ranked) < 2:
        return ranked[0] if ranked else ASK
    lead = fits[ranked[0]] - max(fits[ranked[1]], 0)
    return ranked[0] if lead > needed else ASK


def _pooled(fits: Sequence[Fits]) -> Fits:
    """Faint signs add up. But the masks of one scene err alike, so they count as a few."""
    shown = [each for each in fits if any(each.values())]
    weight = np.sqrt(min(len(shown), 9))
    names = set.intersection(*map(set, shown)) if shown else ()
    return {
        name: float(np.median([each[name] for each in shown]) * weight) for name in sorted(names)
    }


def _fits_in(
    transform: Transform,
    turns: Sequence[str],
    pairs: Mapping[int, Sequence[tuple[int, Transform | None]]],
    source: Source,
    chunk: Chunk,
) -> dict[int, Fits]:
    fits = {}
    for batch in readable(source, chunk):
        drawable = leaves_a_picture(transform, batch.images.shape[1:])
        for index, image in zip(batch.indices.tolist(), batch.images, strict=True):
            masks = [
                (x, own) for mask, own in pairs[index] if (x := _image(source, mask)) is not None
            ]
            fits[index] = _fits(transform, turns, image, masks, drawable)
    return fits


def _fits(
    transform: Transform,
    turns: Sequence[str],
    image: Array,
    masks: Sequence[tuple[Array, Transform | None]],
    drawable: bool,
) -> Fits:
    """Nobody draws on a garbled picture, but a mask may have been garbled with it. One that has a
    repair of its own stays in line by that."""
    if transform.span != 1:
        return {STAY: 0}
    repaired = transform.undo(image[None])
    pictures = {STAY: repaired[0]} | {name: SYMMETRIES[name].apply(repaired)[0] for name in turns}
    fits = dict.fromkeys([*pictures, *[MOVE] * drawable], 0.0)
    moves = geometry(transform, image.shape)
    for mask, own in masks:
        stays = mask if drawable or own is None else own.undo(mask[None])[0]
        seen = {name: alignment(picture, stays) for name, picture in pictures.items()}
        if drawable:
            seen[MOVE] = alignment(image, mask)
            with suppress(Mismatch):  # a seam in both would count for an edge
                seen[MOVE] = (
                    alignment(repaired[0], moves.undo(mask[None])[0]) if moves else seen[MOVE]
                )
        misshapen = -thresholds.MASK_LEAD * 2
        others = 2 * thresholds.MASK_LEAD * bool(np.isnan([*seen.values()]).any())
        for name, value in seen.items():
            fits[name] += (misshapen if np.isnan(value) else value + others) / np.sqrt(len(masks))
    return fits


def _mends(group: Group, source: Source, mask: int, image: int, repair: Transform | None) -> bool:
    """Whether a mask's own repair may be made. A garbled one is of no use as it is, but a turn or
    a roll must bring it into line with its image."""
    assert group.transform
    given, picture = _image(source, mask), _image(source, image)
    if given is None or picture is None or group.transform.span != 1:
        return True
    if repair and repair.span == 1:
        picture = repair.undo(picture[None])[0]
    before, after = (alignment(picture, x) for x in (given, group.transform.undo(given[None])[0]))
    lead = np.nan_to_num(after, nan=-np.inf) - np.nan_to_num(before).clip(0)
    needed = 1 if leaves_a_picture(group.transform, given.shape) else -1
    return bool(lead > needed * thresholds.MASK_LEAD)
