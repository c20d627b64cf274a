"""`scan`: score every image, discover causes from the suspects, and assign each image to one."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
from threadpoolctl import threadpool_limits

from ungarble._core import InputError, PathLike, Progress, silent
from ungarble.datasets import (
    BufferSource,
    Form,
    Hints,
    Images,
    Source,
    Stored,
    check_output,
    open_source,
    readable,
    staged,
)
from ungarble.diagnosis import conclusions, revision
from ungarble.diagnosis.casework import Casework
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.cluster import open_workers
from ungarble.diagnosis.comparison.stretches import Examiner
from ungarble.diagnosis.comparison.weighing import FEWEST
from ungarble.diagnosis.deciphering import decipher
from ungarble.diagnosis.families import FAMILIES
from ungarble.diagnosis.findings import Findings, Group
from ungarble.diagnosis.formulas import FormulaSearch
from ungarble.diagnosis.overlays import overlaid_groups
from ungarble.diagnosis.records import write_findings
from ungarble.diagnosis.review import review, spot_check
from ungarble.diagnosis.scramble.discovery import ScrambleSearch
from ungarble.diagnosis.scramble.recovery import Method
from ungarble.diagnosis.shapes import find_form
from ungarble.diagnosis.sifting import sift
from ungarble.diagnosis.signs import Sign
from ungarble.diagnosis.survey import survey
from ungarble.diagnosis.workers import Chunk, Workers

NOT_COMPARED = (
    "Flips, turns, channel orders and negatives were not checked {}: that needs {} clean images "
    "as --reference."
)


def scan(
    images: Images,
    *,
    reference: Images | None = None,
    shape: str | Sequence[int] | None = None,
    axes: str | None = None,
    raw: bool = False,
    dtype: str | None = None,
    method: Method = "growth",
    scheduler: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Findings:
    """Find the damaged images, group them by cause, and work out each cause's transform.

    Args:
        images: A path, an array, or a sequence of images. It is only read.
        reference: Clean images of the same kind, to settle orientations and channel orders.
        shape: (height, width[, channels]) of flat rows or of a raw buffer.
        axes: The meaning of an array's axes, such as "nchw", where its shape is ambiguous.
        raw: Take each file for a bare buffer of samples.
        dtype: The type of a raw buffer's samples, if it is known.
        method: How a pixel permutation is recovered.
        scheduler: The address of a Dask scheduler, whose workers can read the source too.
        out: A new folder to save the findings and their report in.
        overwrite: Replace `out` if it exists.
        progress: Called as the work goes on.
    """
    hints = Hints.parse(shape, axes, raw, dtype)
    source, clean = open_inputs(images, reference, hints, {})
    if out is not None:
        inputs = [*source.origin.paths, *(clean.origin.paths if clean else ())]
        check_output(Path(out), inputs, overwrite=overwrite, folder=True)
    findings = scan_source(source, clean, hints, method, scheduler, progress)
    if out is not None:
        findings = replace(findings, folder=Path(out))
        with staged(Path(out)) as folder:
            write_findings(findings, folder)
    return findings


def open_inputs(
    images: Images, reference: Images | None, hints: Hints, forms: Mapping[str, Form]
) -> tuple[Source, Source | None]:
    """The source and the reference. `forms` are those that an earlier scan found."""

    def form(key: str, array: Stored) -> Form:
        return (
            forms[key] if key in forms and forms[key].fits(array.shape) else find_form(array, hints)
        )

    source = open_source(images, hints, form)
    if reference is None:
        return source, None
    flat = Hints(hints.shape)  # the other hints are about the damaged images alone
    return source, open_source(
        reference,
        Hints(),
        lambda _, array: find_form(array, flat if len(array.shape) == 2 else Hints()),
    )


def scan_source(
    source: Source,
    reference: Source | None,
    hints: Hints,
    method: Method,
    scheduler: str | None,
    progress: Progress,
) -> Findings:
    if method not in get_args(Method):
        raise InputError(f"no method is called {method!r}: choose {' or '.join(get_args(Method))}")
    # The sums of linear algebra depend on how many threads share them, and findings must not.
    with open_workers(scheduler, progress) as workers, threadpool_limits(1, "blas"):
        if isinstance(source, BufferSource):
            findings = _scan_buffers(source, hints, workers)
        else:
            findings = _scan_images(source, reference, method, workers)
    return replace(
        findings, hints=hints, forms=source.forms, source=source, digest=spot_check(source)
    )


def _scan_images(
    source: Source, reference: Source | None, method: Method, workers: Workers
) -> Findings:
    case = Casework(survey(source, workers), workers)
    known = survey(reference, workers, "Scoring the reference") if reference else None
    if known and not known.examined.any():
        raise InputError("the reference holds no image that can be examined")

    formulas, scrambles = FormulaSearch(case), ScrambleSearch(case, known, method)
    while case.grows_by(formulas.run, scrambles.run):
        pass  # a large group may have hidden another from the samples
    case.grows_by(lambda: formulas.follow(Sign.DISORDER, sift(case), FAMILIES))
    case.grows_by(lambda: revision.refit(case))
    revision.doubt_splinters(case)
    strays = revision.release_strays(case)

    noise = conclusions.noise_like(case)
    pictures = np.setdiff1d(np.flatnonzero(case.unexplained & ~noise), strays)
    standard = Examiner(known.features[known.examined].sample()) if known else None
    compared = list(conclusions.compared_groups(case, pictures, standard))
    for group in compared:
        pictures = np.setdiff1d(pictures, group.indices)
    clean = standard or Examiner(case.survey.features[pictures].sample())
    groups = conclusions.named(
        [
            *conclusions.repaired_groups(case, clean),
            *compared,
            Group("", strays[~noise[strays]], None, "undecided", revision.STRAYS),
            *overlaid_groups(case, pictures),
            *conclusions.noise_groups(noise, scrambles.unsolved),
        ]
    )

    scores = case.survey.signs[:, Sign.NOISE].clip(0, 1)
    for group in groups:
        scores[group.indices] = 1.001 + case.savings(group.indices)
    unchecked = []
    if len(clean.clean) < FEWEST or (standard is None and len(clean.clean) < 3 * FEWEST):
        unchecked.append(NOT_COMPARED.format("at all", f"{FEWEST} or more"))
    elif standard is None:
        unchecked.append(NOT_COMPARED.format("for the set as a whole", "other"))
    return Findings(groups, source.names, scores, tuple(case.survey.skipped), tuple(unchecked))


def _decipher_chunk(hints: Hints, source: Source, chunk: Chunk) -> list[Cause | None]:
    return [decipher(batch.images.ravel(), hints) for batch in readable(source, chunk)]


def _scan_buffers(source: BufferSource, hints: Hints, workers: Workers) -> Findings:
    members: dict[Cause | None, list[int]] = {}
    results = workers.map(partial(_decipher_chunk, hints), source, source.chunks, "Deciphering")
    for index, cause in enumerate(itertools.chain.from_iterable(results)):
        members.setdefault(cause, []).append(index)
    why = "no reading of these bytes gives a picture: try --shape and --dtype"
    groups = [
        conclusions.repairable(cause, indices, review(workers, source, indices, cause.transform))
        if cause
        else Group("", indices, None, "noise", why)
        for cause, indices in zip(members, map(np.array, members.values()), strict=True)
    ]
    unchecked = ("Flips, turns and channel orders are not checked in raw buffers.",)
    scores = np.full(len(source.names), 2, np.float32)
    return Findings(conclusions.named(groups), source.names, scores, (), unchecked)
