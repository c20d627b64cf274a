"""`check`: a scan and the tensor checks, as one line of a test or before training."""

import logging
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real

from ungarble._core import InputError, PathLike, Progress, silent
from ungarble.datasets import Hints, Images
from ungarble.datasets.streams import draw_once, is_stream
from ungarble.diagnosis.findings.results import Arguments, Findings
from ungarble.diagnosis.hypothesis import Method
from ungarble.diagnosis.loaders.messages import write_failure, write_warning
from ungarble.diagnosis.loaders.outcome import Outcome, judge_findings
from ungarble.diagnosis.scan import open_job


class CheckFailed(AssertionError):
    """The error that `check` raises. Its `findings` hold every group, also those that passed."""

    findings: Findings


def check(
    images: Images,
    *,
    ignore: str | Iterable[str] = (),
    tolerate: float = 0.0,
    reference: Images | None = None,
    limit: int | None = None,
    shape: str | Sequence[int] | None = None,
    axes: str | None = None,
    like: PathLike | None = None,
    raw: bool = False,
    dtype: str | None = None,
    pixel_format: str | None = None,
    offset: int | None = None,
    stride: int | None = None,
    frames: int | None = None,
    tiling: str | None = None,
    palette: PathLike | None = None,
    method: Method = "growth",
    vision: bool | PathLike | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Findings:
    """Raise an `AssertionError` that says what is wrong with a loader's samples and how to fix it.

    It fails on damage with a named cause, on more unexplained damage than false alarms account
    for, on an image that cannot be read, and if none could be examined. Other findings are logged
    as a warning. The error has the `findings` as an attribute.

    Args:
        images: A data loader, a data set, a dict of them by split, or whatever else `scan` takes.
        ignore: The names of faults that do not fail, such as "repeats".
        tolerate: The share of the samples that may have findings, from 0 to 1.
        reference: Samples that are known to be right, such as the training loader.
        limit: How many samples to take from each loader or data set.
        shape, axes, like, raw, dtype, pixel_format, offset, stride, frames, tiling, palette: The
            hints of `scan`.
        method, vision, scheduler, out, overwrite, progress: As for `scan`.

    Returns:
        The findings. Their `notes` state the form and the scale of the samples.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> ungarble.check(cifar()[:10] / 255).notes[0]
        '10 samples of float64 HWC, 0..1.'
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    if not (isinstance(tolerate, Real) and 0 <= tolerate <= 1):
        raise InputError(f"tolerate is a share of the samples from 0 to 1, and not {tolerate!r}")
    ignored = {ignore} if isinstance(ignore, str) else {*(ignore or ())}
    if isinstance(images, list | tuple) and any(map(is_stream, images[:1])):
        raise InputError('pass several loaders as a dict, such as {"train": ..., "val": ...}')
    layout = offset, stride, frames, tiling, palette
    hints = Hints.parse(shape, axes, raw, dtype, pixel_format, limit, *layout)
    arguments = Arguments(draw_once(images), draw_once(reference), method, vision, like)
    job = open_job(arguments, hints, out, overwrite, progress)
    scanned = replace(job.scan(scheduler), arguments=replace(arguments, images=images))
    progress("Checking the tensors", 0, 1)
    outcome = judge_findings(scanned, job.reference, ignored, tolerate)
    outcome = replace(outcome, findings=job.save(outcome.findings))
    if not outcome.passed:
        _show_in_notebook(outcome)
        error = CheckFailed(write_failure(outcome))
        error.findings = outcome.findings
        raise error
    if warning := write_warning(outcome):
        logging.getLogger("ungarble").warning(warning)
    return outcome.findings


def _show_in_notebook(outcome: Outcome) -> None:
    """Display the report, with the samples under the names that the message gives them."""
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        names = [*map(outcome.name_image, range(len(outcome.findings.names)))]
        ipython.display.display(replace(outcome.findings, names=names))
