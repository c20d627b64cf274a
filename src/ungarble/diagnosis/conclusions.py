"""From causes to groups: hold each against the clean images, and report what is left over."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.casework import Casework
from ungarble.diagnosis.cause import Cause, Symmetry
from ungarble.diagnosis.comparison.orientation import orient
from ungarble.diagnosis.comparison.stretches import Examiner, Verdict, find_stretches
from ungarble.diagnosis.findings import Group
from ungarble.diagnosis.review import Review, review
from ungarble.diagnosis.signs import Sign
from ungarble.transforms import ChannelOrder, Negative, Turn, chain

NOISE_PIXELS = 200  # in a smaller image, a picture cannot be told from noise
CHANCE = 4.5  # standard errors of Moran's I that a shuffle stays within, all but once in 40,000


def repairable(cause: Cause, indices: Array, seen: Review) -> Group:
    return Group("", indices, cause, form=seen.form, digests=seen.digests, lossy=seen.lossy)


def noise_like(case: Casework) -> Array:
    """Mark the unexplained images whose pixels could as well be in random order."""
    pixels = case.survey.shapes()[:, :2].prod(axis=1)
    structure = 1 - case.signs[:, Sign.NOISE]
    return case.unexplained & (pixels >= NOISE_PIXELS) & (structure < CHANCE / np.sqrt(pixels))


def repaired_groups(case: Casework, clean: Examiner) -> Iterator[Group]:
    """A group for each cause, turned and coloured like the clean images."""
    for label, cause in enumerate(case.causes):
        if len(members := case.members(label)):
            seen = review(case.workers, case.source, members, cause.transform)
            cause, features = orient(cause, seen.features, clean.clean)
            if (verdict := clean.examine(features)) and not verdict.mixed:
                for fault in verdict.faults:
                    cause = cause.turned(_fitted(fault, seen).inverse)
                cause = replace(cause, open=tuple(dict.fromkeys(verdict.open + cause.open)))
            yield repairable(cause, members, seen)


def _fitted(fault: Symmetry, seen: Review) -> Symmetry:
    """A negative needs to know what white is."""
    if not isinstance(fault, Negative):
        return fault
    top, alpha = seen.brightest, seen.form.shape[2] in (2, 4)
    if isinstance(top, np.floating):
        return Negative(0.0 if seen.darkest < 0 else 1.0 if top <= 1 else 255.0, alpha)
    fills_type = isinstance(top, np.uint8) or seen.darkest < 0
    return Negative(None if fills_type else 2 ** max(int(top).bit_length(), 8) - 1, alpha)


def compared_groups(case: Casework, pictures: Array, reference: Examiner | None) -> Iterator[Group]:
    """Groups among `pictures`, the images that look sound, that only a comparison reveals."""
    survey, names = case.survey, case.source.names
    folders = itertools.chain([None], (names[i].rpartition("/")[0] for i in pictures))
    borders = np.array([a != b for a, b in itertools.pairwise(folders)], bool)
    found: dict[Verdict, list[Array]] = {}
    unsure = []
    for stretch in find_stretches(survey.features[pictures], borders, reference):
        found.setdefault(stretch.verdict, []).append(pictures[stretch.sure])
        unsure.append(pictures[stretch.unsure])
    suspected = sum(len(part) for parts in (*found.values(), unsure) for part in parts)
    for verdict, parts in found.items():
        members = np.sort(np.concatenate(parts))
        if any(isinstance(fault, ChannelOrder) for fault in verdict.faults):
            members = members[survey.shapes(members)[:, 2] >= 3]
        if any(isinstance(fault, Turn) for fault in verdict.faults):
            members = members[survey.upright[members]]
        what = chain(*verdict.faults).describe()
        if verdict.mixed:
            why = "for many of these images but not for all, and one image cannot tell"
            yield Group("", members, None, "mixed", f"it seems that {what}, {why}")
        elif reference is None and 3 * suspected > len(pictures):
            why = "or else the same is true of all the others: pass clean images as --reference"
            yield Group("", members, None, "disagreement", f"either {what}, {why}")
        else:
            yield from _by_type(case, members, verdict)
    if sum(map(len, unsure)):
        why = "these lie at the ends of a damaged run, and may or may not belong to it"
        yield Group("", np.sort(np.concatenate(unsure)), None, "undecided", why)


def _by_type(case: Casework, members: Array, verdict: Verdict) -> Iterator[Group]:
    negative = any(isinstance(fault, Negative) for fault in verdict.faults)
    types = np.array(
        [f"{dtype} {shape[2] in (2, 4)}" * negative for shape, dtype in case.survey.kinds]
    )
    for each in np.unique(types[case.survey.kind[members]]):
        part = members[types[case.survey.kind[members]] == each]
        seen = review(case.workers, case.source, part, None)
        faults = [_fitted(fault, seen) for fault in verdict.faults]
        yield repairable(Cause(chain(*faults), verdict.open), part, seen)


def noise_groups(noise: Array, unsolved: Mapping[int, Sequence[Array]]) -> Iterator[Group]:
    """Groups for the images marked as `noise`, given the sets that seem to share an order."""
    noise = noise.copy()
    for kin in itertools.chain.from_iterable(unsolved.values()):
        if len(members := np.sort(kin[noise[kin]])) > 2:
            noise[members] = False
            why = "no picture emerges from them: they are too few, or they never were pictures"
            yield Group(
                "", members, None, "unsolved", f"these seem to share one pixel order, but {why}"
            )
    if noise.sum() == 1:
        why = "this is noise or a scrambled picture, and one image cannot reveal a permutation"
        yield Group("", np.flatnonzero(noise), None, "noise", why)
    elif noise.any():
        why = "these are noise, or are scrambled with too few images for each permutation"
        yield Group("", np.flatnonzero(noise), None, "noise", why)


def named(groups: Iterable[Group]) -> tuple[Group, ...]:
    """Largest first, those without a repair last, each named for its fault and numbered."""
    counts: Counter[str] = Counter()
    result = []
    for group in sorted(groups, key=lambda g: (g.cause is None, -g.count, g.indices[:1].tolist())):
        if group.count:
            stem = group.fault.replace("+", "-")
            counts[stem] += 1
            result.append(replace(group, name=f"{stem}-{counts[stem]}"))
    return tuple(result)
