"""`gait`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import ungarble
from ungarble.cli.jobs import Answer, ReportingJob, runs

if TYPE_CHECKING:
    from ungarble.motion import Gait

app = typer.Typer()


@app.command()
@runs("Measuring strides")
def gait(
    tracks: Annotated[list[Path], typer.Argument(help="C3D, TRC, Vicon's export, or tables.")],
    marker: Annotated[
        str | None, typer.Option(metavar="NAME", help="The marker to follow, if not the heels.")
    ] = None,
    *,
    job: ReportingJob,
) -> Answer:
    """Measure the strides of each heel in the files. Two tracks are also compared."""
    job.claim_report(*tracks)
    gaits, refused = [], []
    for done, path in enumerate(tracks):
        job.line.progress("Measuring strides", done, len(tracks))
        found, reasons = _measure(path, marker)
        gaits += found
        refused += reasons
    return about_gaits(gaits, refused)


def _measure(path: Path, marker: str | None) -> "tuple[list[Gait], list[str]]":
    """The gaits in a file, and why any other heel has none. It is an error if none has one."""
    from ungarble._core import InputError
    from ungarble.motion.files import read_markers
    from ungarble.motion.tracks import to_track

    gaits, refused = [], []
    for heel in read_markers(path, marker):
        try:
            gaits.append(ungarble.motion.fit_gait(to_track(heel)))
        except InputError as error:
            refused.append(str(error))
    if not gaits:
        raise InputError("; ".join(refused))
    return gaits, refused


def about_gaits(gaits: "list[Gait]", refused: Sequence[str] = ()) -> Answer:
    from ungarble.cli.terminal import say, table

    apart = ungarble.motion.compare(*gaits) if len(gaits) == 2 else None

    def record() -> dict[str, Any]:
        tracks = [each.as_json() for each in gaits]
        return {"tracks": tracks, "comparison": apart, "refused": list(refused)}

    def show() -> None:
        table(gaits[0].TITLES, [each.row for each in gaits])
        for reason in refused:
            say(f"Not measured: {reason}", "yellow")
        for each in gaits:
            say(each.basis)
            for start, stop in each.departures:
                say(
                    f"{each.name} leaves its own gait from {start:.2f} s to {stop:.2f} s.", "yellow"
                )
        if apart:
            say(
                "The second stride differs by {stride_length:+.2f} m and {stride_time:+.2f} s, and "
                "its shape by {shape_rms:.3f} m. This does not say who walked.".format(**apart)
            )

    return Answer(gaits, show, record)
