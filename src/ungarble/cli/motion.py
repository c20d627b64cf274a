"""`gait`."""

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
    tracks: Annotated[list[Path], typer.Argument(help="Tables of time, forward and height.")],
    report: Report = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Measure the strides of heel tracks. Two tracks are also compared."""
    with reported(report, overwrite, *tracks) as results:
        gaits = [ungarble.motion.fit_gait(track) for track in tracks]
        results.append(gaits)
    show_gaits(gaits, json)


def show_gaits(gaits: "list[Gait]", json: bool) -> None:
    from ungarble.cli.terminal import say, table

    apart = ungarble.motion.compare(*gaits) if len(gaits) == 2 else None
    if json:
        print_json({"tracks": [each.as_json() for each in gaits], "comparison": apart})
        return
    table(gaits[0].TITLES, [each.row for each in gaits])
    for each in gaits:
        for start, stop in each.departures:
            say(f"{each.name} leaves its own gait from {start:.2f} s to {stop:.2f} s.", "yellow")
    if apart:
        say(
            "The second stride differs by {stride_length:+.2f} m and {stride_time:+.2f} s, and its "
            "shape by {shape_rms:.3f} m. This does not say who walked.".format(**apart)
        )
