"""`gait`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import ungarble
from ungarble.cli.common import Json, Overwrite, Report, print_json, reported

if TYPE_CHECKING:
    from ungarble.motion import Gait

app = typer.Typer()


@app.command()
def gait(
    tracks: Annotated[list[Path], typer.Argument(help="C3D, TRC, Vicon's export, or tables.")],
    marker: Annotated[
        str | None, typer.Option(metavar="NAME", help="The marker to follow, if not the heels.")
    ] = None,
    report: Report = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Measure the strides of each heel in the files. Two tracks are also compared."""
    with reported(report, overwrite, *tracks) as results:
        measured = [_measure(path, marker) for path in tracks]
        gaits = [each for found, _ in measured for each in found]
        results.append(gaits)
    show_gaits(gaits, json, [each for _, refused in measured for each in refused])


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


def show_gaits(gaits: "list[Gait]", json: bool, refused: Sequence[str] = ()) -> None:
    from ungarble.cli.terminal import say, table

    apart = ungarble.motion.compare(*gaits) if len(gaits) == 2 else None
    if json:
        tracks = [each.as_json() for each in gaits]
        print_json({"tracks": tracks, "comparison": apart, "refused": list(refused)})
        return
    table(gaits[0].TITLES, [each.row for each in gaits])
    for reason in refused:
        say(f"Not measured: {reason}", "yellow")
    for each in gaits:
        say(each.basis)
        for start, stop in each.departures:
            say(f"{each.name} leaves its own gait from {start:.2f} s to {stop:.2f} s.", "yellow")
    if apart:
        say(
            "The second stride differs by {stride_length:+.2f} m and {stride_time:+.2f} s, and its "
            "shape by {shape_rms:.3f} m. This does not say who walked.".format(**apart)
        )
