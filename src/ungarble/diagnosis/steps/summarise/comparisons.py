"""Groups that look sound, and that only a comparison with other images reveals."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array, expit
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.reference.appearance import preference
from ungarble.diagnosis.evidence.reference.stretches import Contrast, Examiner, find_stretches
from ungarble.diagnosis.faults import symmetries
from ungarble.diagnosis.findings.results import Group
from ungarble.diagnosis.steps.score import Scores
from ungarble.diagnosis.steps.summarise.review import review
from ungarble.execution.workers import Workers, gather
from ungarble.transforms import Transform, chain

CODED, CODED_SAMPLES = 200, 4_000_000  # of a group, to tell rival repairs apart by their code
MAJORITY = "only the other images say so, and they may be the wrong ones: pass --reference"
OUTVOTED = "most of the set is like this, so it may be meant: pass --reference"


def compared_groups(
    scores: Scores, pictures: Array, reference: Examiner | None, workers: Workers
) -> Iterator[Group]:
    """Flipped, turned or recoloured stretches of `pictures`, the images that look sound."""
    names, stored = scores.source.names, bool(scores.source.origin.address)
    folders = itertools.chain([None], (_folder(names[i], stored) for i in pictures))
    borders = np.array([a != b for a, b in itertools.pairwise(folders)], bool)
    found: dict[Contrast, list[Array]] = {}
    unsure = [pictures[:0]]
    for stretch in find_stretches(scores.features[pictures], borders, reference):
        found.setdefault(stretch.contrast, []).append(pictures[stretch.sure])
        unsure.append(pictures[stretch.unsure])
    differing = np.concatenate([*itertools.chain(*found.values()), *unsure])
    for contrast, parts in found.items():
        members = np.sort(np.concatenate(parts))
        if contrast.mixed:
            why = "for many of these images but not for all, and one image cannot tell"
            what = chain(*contrast.faults).describe()
            yield Group("", members, None, "mixed", f"it seems that {what}, {why}", confidence=0.5)
        elif reference:
            yield from _groups(scores, members, contrast, 1 - thresholds.FALSE_ALARM, "", workers)
        else:
            rest = np.setdiff1d(pictures, differing)
            yield from _against_majority(scores, members, rest, contrast, len(found) == 1, workers)
    why = "these lie at the ends of a run that differs, and may or may not belong to it"
    yield Group("", np.sort(np.concatenate(unsure)), None, "undecided", why, confidence=0.5)


def _folder(name: str, stored: bool) -> str:
    """For an image in memory, its split and its key stand for one, and its item does not."""
    return name.rpartition("/")[0] if stored else "".join(c for c in name if not c.isdigit())


def _against_majority(
    scores: Scores, members: Array, rest: Array, contrast: Contrast, alone: bool, workers: Workers
) -> Iterator[Group]:
    """The majority is no proof. What pictures in general look like says which side is wrong."""
    leaning = preference(scores.features[members].sample(), contrast.faults)
    confidence = float(expit(thresholds.APPLIED * abs(leaning) / thresholds.PREFERRED))
    if leaning < -thresholds.PREFERRED and alone:
        mirrored = replace(contrast, faults=tuple(each.inverse for each in contrast.faults))
        yield from _groups(scores, rest, mirrored, confidence, OUTVOTED, workers)
    elif 2 * len(members) > len(rest) or leaning < -thresholds.PREFERRED:
        why = "or else the same is true of all the others: pass clean images as --reference"
        remark = f"either {chain(*contrast.faults).describe()}, {why}"
        yield Group("", members, None, "disagreement", remark, confidence=0.5)
    else:
        caveat = MAJORITY * (leaning < thresholds.PREFERRED)
        confidence = confidence if leaning > 0 else 1 - confidence
        yield from _groups(scores, members, contrast, confidence, caveat, workers)


def _groups(
    scores: Scores,
    members: Array,
    contrast: Contrast,
    confidence: float,
    caveat: str,
    workers: Workers,
) -> Iterator[Group]:
    for group in symmetry_groups(scores, members, contrast.faults, contrast.open, caveat, workers):
        yield replace(group, confidence=confidence)


def symmetry_groups(
    scores: Scores,
    members: Array,
    faults: Sequence[Transform],
    open_: tuple[str, ...],
    caveat: str,
    workers: Workers,
) -> Iterator[Group]:
    """A group for each type of image among those that the faults can strike."""
    channels = scores.shapes(members)[:, 2]
    members = members[symmetries.can_strike(faults, channels, scores.rows["upright"][members])]
    variants = np.array([symmetries.variant(faults, *kind) for kind in scores.kinds])
    for variant in np.unique(variants[scores.kind[members]]):
        part = members[variants[scores.kind[members]] == variant]
        some = part[:: len(part) // CODED + 1]
        some = some[: np.searchsorted(scores.shapes(some).prod(axis=1).cumsum(), CODED_SAMPLES) + 1]
        images = [batch.images for batch in gather(scores.source, some)]
        seen = review(workers, scores.source, part, None)
        hypothesis = symmetries.explain(faults, open_, seen.extremes, images)
        yield seen.group(part, hypothesis, caveat)
