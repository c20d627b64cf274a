"""From a source of images to its findings: which steps there are, and in what order."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import UNTOUCHED, Source
from ungarble.datasets.parts import parts_of
from ungarble.diagnosis.annotations import with_annotations
from ungarble.diagnosis.axes import across_images
from ungarble.diagnosis.evidence.vision.loading import Blind, Vision
from ungarble.diagnosis.figures import in_figures
from ungarble.diagnosis.findings.results import Findings, Group
from ungarble.diagnosis.hypothesis import Suspects
from ungarble.diagnosis.parts import joined
from ungarble.diagnosis.sight import by_sight
from ungarble.diagnosis.sight.righting import righted
from ungarble.diagnosis.steps.alpha import split_by_alpha
from ungarble.diagnosis.steps.assign import Assignment, assign
from ungarble.diagnosis.steps.discover import Discovery, discover
from ungarble.diagnosis.steps.discover.strays import reheard
from ungarble.diagnosis.steps.score import Scores, score
from ungarble.diagnosis.steps.sequences import closer_look, completed, first_look
from ungarble.diagnosis.steps.signatures import by_signature
from ungarble.diagnosis.steps.summarise import Summary, as_findings, named, summarise
from ungarble.execution.workers import Workers

SAMPLED = "Of long videos, {:,} frames were not read, since a sample of them showed nothing."


def diagnose(
    source: Source,
    reference: Source | None,
    options: Suspects,
    vision: Vision | Blind,
    workers: Workers,
) -> Findings:
    """A very large source is examined in parts, each of which hands in only what it found."""
    examine = partial(_examine, reference, options, vision)
    if len(parts := parts_of(source)) == 1:
        findings = examine(source, workers)
    else:
        results = workers.map_parts(examine, source, parts)
        findings = joined(source.names, zip(parts, results, strict=True))
    groups = with_annotations(righted(findings.groups, source, vision), source, workers)
    released = np.setdiff1d(_members(findings.groups), _members(groups))
    findings.scores[released] = 1  # masks, which move with their images or fit as they are
    unread = sum(stop - start for start, stop in findings.unsampled)
    unchecked = (*findings.unchecked, *[SAMPLED.format(unread)] * bool(unread))
    return replace(findings, groups=named(groups), names=source.names, unchecked=unchecked)


def _examine(
    reference: Source | None,
    options: Suspects,
    vision: Vision | Blind,
    source: Source,
    workers: Workers,
) -> Findings:
    """A long video is sampled, and all is done again with more of it wherever that shows damage."""
    clean = score(reference, workers, title="Scoring the reference") if reference else None
    if clean and not clean.examined.any():
        raise InputError("the reference holds no image that can be examined")
    wanted, read = first_look(source), np.zeros(len(source.names), bool)
    while (wanted != read).any():
        scores, read = score(source, workers, wanted), wanted
        summary = _explain(scores, clean, options, vision, workers)
        wanted = closer_look(source, read, summary.groups)
    edges = np.flatnonzero(np.diff(read, prepend=True, append=True)).tolist()
    unsampled = tuple(zip(edges[::2], edges[1::2], strict=True))
    return replace(as_findings(scores, summary), unsampled=unsampled, vision=vision.name)


def _explain(
    scores: Scores,
    clean: Scores | None,
    options: Suspects,
    vision: Vision | Blind,
    workers: Workers,
) -> Summary:
    """What would mislead the search of single images is taken out first."""

    def in_pictures(pictures: Source) -> Sequence[Group]:
        own = score(pictures, local := Workers(workers.progress))
        return summarise(own, *_search(own, None, options, local), None, local, None).groups

    groups = across_images(scores, workers)
    figures, shown = in_figures(scores := scores.without(_members(groups)), in_pictures, workers)
    signed = by_signature(scores := scores.without(figures), workers, bool(clean))
    scores = scores.without(_members(signed))
    assignment, related = _search(scores, clean, options, workers)
    seen = by_sight(scores, assignment.labels == UNTOUCHED, clean, vision, workers)
    summary = summarise(scores, assignment, related, clean, workers, seen.groups)
    groups = [*groups, *shown, *signed, *split_by_alpha(summary.groups, scores.source, workers)]
    return replace(summary, groups=groups, unchecked=seen.unchecked(summary.compared, bool(clean)))


def _search(
    scores: Scores, clean: Scores | None, options: Suspects, workers: Workers
) -> tuple[Assignment, Sequence[Array]]:
    """Discover causes and assign images to them, again and again, since one may hide another.

    Also gives the sets of images that seem to share a fault that was not found.
    """
    assignment, discovery = Assignment.empty(len(scores.kind)), Discovery()
    while (discovery := discover(scores, assignment, discovery, clean, options, workers)).found:
        assignment = assign(scores, assignment, discovery.found, workers)
        assignment = reheard(scores, assignment, len(discovery.found), options, workers)
    return completed(scores, assignment), discovery.groups.related


def _members(groups: Sequence[Group]) -> Array:
    return np.concatenate([np.zeros(0, np.int64), *(group.indices for group in groups)])
