"""`scan`: open the inputs, diagnose them, and save the findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast, get_args

from threadpoolctl import threadpool_limits

from ungarble._core import InputError, PathLike, Progress, silent
from ungarble.datasets import (
    BufferSource,
    Form,
    Hints,
    Images,
    Source,
    Stored,
    claim,
    codecs,
    local_paths,
    open_source,
)
from ungarble.datasets.digests import spot_check
from ungarble.datasets.output import Output
from ungarble.datasets.sequences import is_unfinished
from ungarble.diagnosis.diagnose import diagnose
from ungarble.diagnosis.diagnose_buffers import scan_buffers
from ungarble.diagnosis.evidence.vision.loading import open_vision
from ungarble.diagnosis.findings.results import Arguments, Findings
from ungarble.diagnosis.findings.storage import saved_files, write_findings
from ungarble.diagnosis.hypothesis import Method
from ungarble.diagnosis.readings.forms import find_form
from ungarble.diagnosis.rivals import keep_displaced, trim_rivals
from ungarble.diagnosis.runs.orientation import resolve_orientation
from ungarble.execution.cluster import open_workers
from ungarble.execution.workers import Workers

LISTING = "Listing the images"
UNFINISHED = "Only the first images were read: pass a greater `limit` to read more."


def scan(
    images: Images,
    *,
    reference: Images | None = None,
    like: PathLike | None = None,
    shape: str | Sequence[int] | None = None,
    axes: str | None = None,
    raw: bool = False,
    dtype: str | None = None,
    pixel_format: str | None = None,
    offset: int | None = None,
    stride: int | None = None,
    frames: int | None = None,
    tiling: str | None = None,
    palette: PathLike | None = None,
    limit: int | None = None,
    method: Method = "growth",
    vision: bool | PathLike | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Findings:
    """Find the damaged images, group them by cause, and work out each cause's transform.

    Args:
        images: A path, an array, or a data set or stream of images. It is only read.
        reference: Clean images of the same kind, to settle orientations and channel orders.
        like: An intact JPEG from the same camera, for those that have lost their header.
        shape: (height, width[, channels]) of flat rows or of a raw buffer.
        axes: The meaning of an array's axes, such as "nchw", where its shape is ambiguous.
        raw: Take each file for a bare buffer of samples.
        dtype: The type of a raw buffer's samples, if it is known.
        pixel_format: That of a raw buffer, by FFmpeg's or V4L2's name, such as "nv12:bt709:full".
        offset: The byte of a raw buffer at which its picture starts.
        stride: The bytes from one of its rows to the next.
        frames: The number of its frames.
        tiling: Its tiling: "linear", a name such as "morton", or address bits such as "xxyyy".
        palette: A file with the colours, if its samples are indices.
        limit: How many images to take from a data set or a stream in Python. Without it, a
            stream is read up to 10,000 images or 1 GiB.
        method: How a pixel permutation is recovered.
        vision: Whether the pretrained backbone looks for turns and false colours, or the folder
            that holds it. By default it does if the `vision` extra is installed.
        scheduler: The address of a Dask scheduler, whose workers can read the source too.
        out: A new folder to save the findings and their report in.
        overwrite: Replace `out` if it is empty, or holds earlier findings and nothing else.
        progress: Called as the work goes on.

    Returns:
        The groups of damaged images, and what could not be examined.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> damaged = ungarble.apply("chw-as-hwc", cifar()[:10])
        >>> [(group.fault, group.repair, group.count) for group in ungarble.scan(damaged).groups]
        [('layout', 'exact', 10)]
    """
    layout = offset, stride, frames, tiling, palette
    hints = Hints.parse(shape, axes, raw, dtype, pixel_format, limit, *layout)
    arguments = Arguments(images, reference, method, vision, like)
    job = open_job(arguments, hints, out, overwrite, progress)
    return job.save(job.scan(scheduler))


@dataclass(frozen=True)
class Job:
    """The open inputs of a scan, and the place that has been claimed for its findings."""

    source: Source
    reference: Source | None
    hints: Hints
    arguments: Arguments
    output: Output | None
    progress: Progress

    def scan(self, scheduler: str | None) -> Findings:
        """Diagnose the source."""
        inputs = self.source, self.reference, self.hints, self.arguments
        return scan_source(*inputs, scheduler, self.progress)

    def save(self, findings: Findings) -> Findings:
        """Write the findings if an output was asked for, and return them with their folder."""
        if self.output:
            self.progress("Writing the findings and their report", 0, 1)
            findings = replace(findings, folder=self.output.path)
            with self.output.staged() as folder:
                write_findings(findings, folder)
        return findings


def open_job(
    arguments: Arguments, hints: Hints, out: PathLike | None, overwrite: bool, progress: Progress
) -> Job:
    """Open the inputs, and claim an output that lies apart from them."""
    progress(LISTING, 0, 1)
    source, clean = open_inputs(cast(Images, arguments.images), arguments.reference, hints, {})
    inputs = [
        *source.origin.paths,
        *(clean.origin.paths if clean else ()),
        *local_paths(*filter(None, [arguments.like, hints.palette])),
    ]
    output = None if out is None else claim(out, inputs, overwrite=overwrite, folder=saved_files)
    return Job(source, clean, hints, arguments, output, progress)


def open_inputs(
    images: Images, reference: Images | None, hints: Hints, forms: Mapping[str, Form]
) -> tuple[Source, Source | None]:
    """Open the source and the reference. `forms` are those that an earlier scan found."""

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
    arguments: Arguments,
    scheduler: str | None,
    progress: Progress,
) -> Findings:
    """Diagnose an open source, and record how it was read."""
    if (method := arguments.method) not in get_args(Method):
        raise InputError(f"no method is called {method!r}: choose {' or '.join(get_args(Method))}")
    progress("Preparing the scan", 0, 1)
    like = [_read_example(arguments.like)] if arguments.like else []
    backbone = open_vision(arguments.vision)
    if isinstance(source, BufferSource):
        findings = scan_buffers(source, hints, progress)
        source = findings.source or source  # in which a file may have several pictures
        orient = partial(resolve_orientation, source, backbone, Workers(progress), None)
        groups = keep_displaced(findings.groups, [*map(orient, findings.groups)])
        findings = replace(findings, groups=tuple(groups))
    else:
        # The sums of linear algebra depend on how many threads share them, and findings must not.
        with open_workers(scheduler, progress) as workers, threadpool_limits(1, "blas"):
            findings = diagnose(source, reference, like, method, backbone, workers)
    findings = replace(findings, groups=trim_rivals(findings.groups))
    if is_unfinished(source):
        findings = replace(findings, unchecked=(*findings.unchecked, UNFINISHED))
    findings = replace(findings, hints=hints, forms=source.forms, digest=spot_check(source))
    findings = replace(findings, vision=findings.vision or backbone.name, arguments=arguments)
    return findings.of(source)


def _read_example(path: PathLike) -> bytes:
    """Read the JPEG that the user has named as having the header which others lost."""
    try:
        if not (data := Path(path).read_bytes()).startswith(b"\xff\xd8"):
            raise InputError("it is no JPEG")
        next(codecs.decode(data))
    except (OSError, InputError) as error:
        raise InputError(f"{path} cannot serve as an intact example: {error}") from error
    return data
