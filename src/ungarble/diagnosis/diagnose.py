"""The steps of a scan, from a source of images to its findings.

Every image is scored once. Then each search proposes candidates among the images that the earlier
ones left, and `decision.decide` turns candidates into groups.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import UNTOUCHED, Source
from ungarble.datasets.parts import parts_of
from ungarble.diagnosis.annotations import with_annotations
from ungarble.diagnosis.axes import find_mixed_axes
from ungarble.diagnosis.decision import decide
from ungarble.diagnosis.evidence.reference.comparison import Comparison
from ungarble.diagnosis.evidence.vision.loading import Blind, Vision
from ungarble.diagnosis.figures import examine_figures
from ungarble.diagnosis.findings.group import Group, list_members
from ungarble.diagnosis.findings.results import Findings
from ungarble.diagnosis.hypothesis import Method
from ungarble.diagnosis.parts import join_parts
from ungarble.diagnosis.runs import find_runs
from ungarble.diagnosis.runs.orientation import resolve_orientation
from ungarble.diagnosis.steps.alpha import split_by_alpha
from ungarble.diagnosis.steps.assign import Assignment, assign
from ungarble.diagnosis.steps.discover import Discovery, discover
from ungarble.diagnosis.steps.discover.reassess import reassess_causes
from ungarble.diagnosis.steps.files import find_damaged_files
from ungarble.diagnosis.steps.score import Scores, score
from ungarble.diagnosis.steps.sequences import (
    add_nearby_frames,
    choose_first_frames,
    complete_sequences,
)
from ungarble.diagnosis.steps.shots import assign_shots
from ungarble.diagnosis.steps.signatures import find_scaling_mistakes
from ungarble.diagnosis.steps.summarise import Summary, name_groups, summarise
from ungarble.diagnosis.steps.unexplained import find_overlaid, find_unexplained
from ungarble.execution.workers import Workers

SAMPLED = "Of long videos, {:,} frames were not read, since a sample of them showed nothing."


def diagnose(
    source: Source,
    reference: Source | None,
    like: Sequence[bytes],
    method: Method,
    vision: Vision | Blind,
    workers: Workers,
) -> Findings:
    """Examine a source, in parts if it is very large, and check what its annotations allow."""
    examine = partial(_examine, reference, like, method, vision)
    if len(parts := parts_of(source)) == 1:
        findings = examine(source, workers)
    else:
        results = workers.map_parts(examine, source, parts)
        findings = join_parts(source.names, zip(parts, results, strict=True))
    groups = with_annotations(findings.groups, source, workers)
    released = np.setdiff1d(list_members(findings.groups), list_members(groups))
    findings.scores[released] = 1  # masks, which move with their images or fit as they are
    unchecked = list(findings.unchecked)
    if unread := sum(stop - start for start, stop in findings.unsampled):
        unchecked.append(SAMPLED.format(unread))
    named = name_groups(groups)
    return replace(findings, groups=named, names=source.names, unchecked=tuple(unchecked))


def _examine(
    reference: Source | None,
    like: Sequence[bytes],
    method: Method,
    vision: Vision | Blind,
    source: Source,
    workers: Workers,
) -> Findings:
    """Score the images and explain them.

    Only a sample of a long video is read at first. Where it shows damage, more frames are added and
    the work is repeated.
    """
    clean = score(reference, workers, title="Scoring the reference") if reference else None
    if clean and not clean.examined.any():
        raise InputError("the reference holds no image that can be examined")
    wanted, read = choose_first_frames(source), np.zeros(len(source.names), bool)
    while (wanted != read).any():
        scores, read = score(source, workers, wanted), wanted
        files = decide(find_damaged_files(scores, like, workers), scores, workers)
        summary = _explain(scores.without(list_members(files)), clean, method, vision, workers)
        summary = replace(summary, groups=[*files, *summary.groups])
        wanted = add_nearby_frames(source, read, summary.groups)
    edges = np.flatnonzero(np.diff(read, prepend=True, append=True)).tolist()
    unsampled = tuple(zip(edges[::2], edges[1::2], strict=True))
    return replace(summarise(scores, summary), unsampled=unsampled, vision=vision.name)


def _explain(
    scores: Scores, clean: Scores | None, method: Method, vision: Vision | Blind, workers: Workers
) -> Summary:
    """Run every search on the images that the earlier ones left."""
    # Mixed axes, figures and mistakes in scaling would mislead the search of single images.
    groups = decide(find_mixed_axes(scores, workers), scores, workers)
    scores = scores.without(list_members(groups))
    explain_panels = partial(_explain_panels, method, vision, Workers(workers.progress))
    figures, candidates = examine_figures(scores, explain_panels, workers)
    groups += decide(candidates, scores, workers)
    scores = scores.without(figures)
    groups += decide(find_scaling_mistakes(scores, bool(clean)), scores, workers)
    scores = scores.without(list_members(groups))

    # The search of faults and views.
    assignment, related = _find_causes(scores, clean, method, workers)
    repairs = decide(assignment.propose(), scores, workers)

    # Faults that leave a good picture: turns, false colours and shared overlays.
    free = assignment.labels == UNTOUCHED
    runs = find_runs(scores, free, clean, vision, workers)
    orient = partial(resolve_orientation, scores.source, vision, workers)
    found = [orient(None, group) for group in decide(runs.candidates, scores, workers)]
    free[list_members(found)] = False
    found += [orient(runs.clean, group) for group in repairs]
    found += decide(find_overlaid(scores, free, workers), scores, workers)

    rest = find_unexplained(scores, list_members(found), related, workers)
    groups += split_by_alpha(found, scores.source, workers) + decide(rest, scores, workers)
    return Summary(groups, assignment.gains, runs.unchecked)


def _explain_panels(
    method: Method, vision: Vision | Blind, workers: Workers, panels: Source
) -> list[Group]:
    """Search the pictures that figures show, for the faults that one picture can reveal."""
    scores = score(panels, workers)
    assignment, related = _find_causes(scores, None, method, workers)
    no_clean = Comparison(scores.features[:0].sample())
    repairs = decide(assignment.propose(), scores, workers)
    repairs = [resolve_orientation(panels, vision, workers, no_clean, each) for each in repairs]
    rest = find_unexplained(scores, list_members(repairs), related, workers)
    return repairs + decide(rest, scores, workers)


def _find_causes(
    scores: Scores, clean: Scores | None, method: Method, workers: Workers
) -> tuple[Assignment, Sequence[Array]]:
    """Discover causes and assign images to them, in rounds, since one cause may hide another.

    Returns:
        The assignment, and the sets of images that seem to share a fault that was not found.
    """
    assignment, discovery = Assignment.empty(len(scores.kind)), Discovery()
    while (discovery := discover(scores, assignment, discovery, clean, method, workers)).found:
        assignment = assign(scores, assignment, discovery.found, workers)
        assignment = reassess_causes(scores, assignment, len(discovery.found), workers)
    return complete_sequences(scores, assign_shots(scores, assignment)), discovery.groups.related
