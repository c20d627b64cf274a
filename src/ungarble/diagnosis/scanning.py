"""`scan`: score every image, discover causes from the suspects, and assign each image to one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from ungarble._core import Array, InputError, PathLike, Progress, silent
from ungarble.datasets import (
    BufferSource,
    Form,
    Hints,
    Images,
    Source,
    check_output,
    open_source,
    staged,
)
from ungarble.diagnosis import conclusions
from ungarble.diagnosis.casework import Casework
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.comparison.weighing import FEWEST
from ungarble.diagnosis.deciphering import decipher
from ungarble.diagnosis.findings import Findings, Group
from ungarble.diagnosis.formulas import FormulaSearch
from ungarble.diagnosis.overlays import overlaid_groups
from ungarble.diagnosis.records import write_findings
from ungarble.diagnosis.review import review
from ungarble.diagnosis.scramble.discovery import ScrambleSearch
from ungarble.diagnosis.scramble.recovery import Method
from ungarble.diagnosis.shapes import find_form
from ungarble.diagnosis.signs import Sign
from ungarble.diagnosis.survey import survey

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
        out: A new folder to save the findings and their report in.
        overwrite: Replace `out` if it exists.
        progress: Called as the work goes on.
    """
    hints = Hints.parse(shape, axes, raw, dtype)
    source, clean = open_inputs(images, reference, hints, {})
    if out is not None:
        inputs = [*source.paths, *(clean.paths if clean else ())]
        check_output(Path(out), inputs, overwrite=overwrite, folder=True)
    findings = scan_source(source, clean, hints, method, progress)
    if out is not None:
        findings = replace(findings, folder=Path(out))
        with staged(Path(out)) as folder:
            write_findings(findings, folder)
    return findings


def open_inputs(
    images: Images, reference: Images | None, hints: Hints, forms: Mapping[str, Form]
) -> tuple[Source, Source | None]:
    """The source and the reference. `forms` are those that an earlier scan found."""

    def form(key: str, array: Array) -> Form:
        return forms[key] if key in forms and forms[key].fits(array) else find_form(array, hints)

    source = open_source(images, hints, form)
    if reference is None:
        return source, None
    flat = Hints(hints.shape)  # the other hints are about the damaged images alone
    return source, open_source(
        reference, Hints(), lambda _, array: find_form(array, flat if array.ndim == 2 else Hints())
    )


def scan_source(
    source: Source, reference: Source | None, hints: Hints, method: Method, progress: Progress
) -> Findings:
    if method not in get_args(Method):
        raise InputError(f"no method is called {method!r}: choose {' or '.join(get_args(Method))}")
    if isinstance(source, BufferSource):
        return _scan_buffers(source, hints)

    case = Casework(source, survey(source, progress))
    known = (reference, survey(reference, progress, "Scoring the reference")) if reference else None

    formulas = FormulaSearch(case, progress)
    scrambles = ScrambleSearch(case, known, method, progress)
    while True:  # a large group may have hidden another from the samples
        formulas.run()
        found = case.assign(progress)
        scrambles.run()
        if not (case.assign(progress) or found):
            break

    noise = conclusions.noise_like(case)
    pictures = np.flatnonzero(case.unexplained & ~noise)
    standard = known[1].features[known[1].examined] if known else None
    if standard is not None and not len(standard):
        raise InputError("the reference holds no image that can be examined")
    compared = list(conclusions.compared_groups(case, pictures, standard))
    for group in compared:
        pictures = np.setdiff1d(pictures, group.indices)
    clean = case.survey.features[pictures] if standard is None else standard
    groups = conclusions.named(
        [
            *conclusions.repaired_groups(case, clean),
            *compared,
            *overlaid_groups(case, pictures),
            *conclusions.noise_groups(noise, scrambles.unsolved),
        ]
    )

    scores = case.survey.signs[:, Sign.NOISE].clip(0, 1)
    for group in groups:
        saved = case.merits[group.indices] / case.survey.shapes[group.indices].prod(axis=1)
        scores[group.indices] = 1.001 + saved
    unchecked = []
    if len(clean) < FEWEST or (standard is None and len(clean) < 3 * FEWEST):
        unchecked.append(NOT_COMPARED.format("at all", f"{FEWEST} or more"))
    elif standard is None:
        unchecked.append(NOT_COMPARED.format("for the set as a whole", "other"))
    skipped = tuple(case.survey.skipped)
    return Findings(
        groups, source.names, scores, skipped, tuple(unchecked), hints, source.forms, source
    )


def _scan_buffers(source: BufferSource, hints: Hints) -> Findings:
    members: dict[Cause | None, list[int]] = {}
    for index, batch in enumerate(source.read(range(len(source.names)))):
        members.setdefault(decipher(batch.images.ravel(), hints), []).append(index)
    why = "no reading of these bytes gives a picture: try --shape and --dtype"
    groups = [
        conclusions.repairable(cause, indices, review(source, indices, cause.transform))
        if cause
        else Group("", indices, None, "noise", why)
        for cause, indices in zip(members, map(np.array, members.values()), strict=True)
    ]
    unchecked = ("Flips, turns and channel orders are not checked in raw buffers.",)
    scores = np.full(len(source.names), 2, np.float32)
    return Findings(
        conclusions.named(groups), source.names, scores, (), unchecked, hints, source=source
    )
