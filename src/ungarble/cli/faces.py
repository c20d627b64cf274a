"""`faces enroll` and `faces identify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

import ungarble
from ungarble.cli.common import Json, Overwrite, Report, print_json, reported

if TYPE_CHECKING:
    from ungarble.recognition import Matches

app = typer.Typer(help="Match faces against a gallery. No proof of identity.", no_args_is_help=True)


@app.command()
def enroll(
    gallery: Annotated[Path, Argument(help="A folder with a subfolder for each person.")],
    out: Annotated[Path, Option("--out", "-o", help="The model to write.")],
    method: Annotated[
        Literal["discriminant", "eigenfaces"], Option(help="The face space.")
    ] = "discriminant",
    components: Annotated[int | None, Option(help="Principal components to keep.")] = None,
    overwrite: Overwrite = False,
    report: Report = None,
    json: Json = False,
) -> None:
    """Learn the people of a gallery."""
    from ungarble.cli import summaries, terminal

    with reported(report, overwrite, gallery, out=out) as results:
        model = ungarble.recognition.enroll(
            gallery, method=method, components=components, out=out, overwrite=overwrite
        )
        results.append(model)
    if json:
        print_json(model.as_json())
        return
    summaries.show_skipped(model.skipped)
    terminal.say(f"Enrolled {len(model.people)} people. {model.trial}")
    if model.warning:
        terminal.say(model.warning, "bold")
    terminal.say_next("To identify", "faces", "identify", "IMAGES", "--model", out)


@app.command()
def identify(
    source: Annotated[Path, Argument(help="An image, a video, or a folder.")],
    model: Annotated[Path, Option(help="What enroll wrote.")],
    report: Report = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Find every face, and name those that clearly match a person of the gallery."""
    with reported(report, overwrite, source, model) as results:
        matches = ungarble.recognition.identify(source, model)
        results.append(matches)
    show_matches(matches, json, {})


def show_matches(matches: "Matches", json: bool, more: dict[str, Any]) -> None:
    from ungarble.cli import summaries, terminal

    if json:
        print_json(matches.as_json() | more)
        return
    rows = [
        (
            match.name,
            ", ".join(map(str, match.box or ())),
            match.answer,
            ", ".join(f"{name} ({d:.2f})" for name, d in match.candidates[: 3 if match.box else 0]),
        )
        for match in matches.images
    ]
    terminal.table(("image", "left, top, width, height", "person", "nearest (distance)"), rows)
    summaries.show_skipped(matches.skipped)
    if matches.gallery.warning:
        terminal.say(matches.gallery.warning, "bold")
    terminal.say(
        f"No face beyond {matches.threshold:.2f} is named. A match is no proof of identity."
    )
