"""`faces enroll` and `faces identify`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import ungarble
from ungarble.cli.jobs import Answer, ReportingJob, runs

if TYPE_CHECKING:
    from ungarble.recognition import Matches

app = typer.Typer(
    name="faces", help="Match faces against a gallery. No proof of identity.", no_args_is_help=True
)


@app.command()
@runs("Enrolling")
def enroll(
    gallery: Annotated[Path, Argument(help="A folder with a subfolder for each person.")],
    out: Annotated[Path, Option("--out", "-o", help="The model to write.")],
    method: Annotated[
        Literal["discriminant", "eigenfaces"], Option(help="The face space.")
    ] = "discriminant",
    components: Annotated[int | None, Option(help="Principal components to keep.")] = None,
    *,
    job: ReportingJob,
) -> Answer:
    """Learn the people of a gallery."""
    from ungarble.cli import summaries, terminal

    job.claim_report(gallery, out=out)
    model = ungarble.recognition.enroll(
        gallery, method=method, components=components, out=out, overwrite=job.overwrite
    )

    def show() -> None:
        summaries.show_skipped(model.skipped)
        terminal.say(f"Enrolled {len(model.people)} people. {model.trial}")
        if model.warning:
            terminal.say(model.warning, "bold")
        terminal.say_next("To identify", "faces", "identify", "IMAGES", "--model", out)

    return Answer(model, show)


@app.command()
@runs("Looking for faces")
def identify(
    source: Annotated[Path, Argument(help="An image, a video, or a folder.")],
    model: Annotated[Path, Option(help="What enroll wrote.")],
    job: ReportingJob,
) -> Answer:
    """Find every face, and name those that clearly match a person of the gallery."""
    job.claim_report(source, model)
    matches = ungarble.recognition.identify(source, model)
    return Answer(matches, partial(show_matches, matches))


def show_matches(matches: "Matches") -> None:
    from ungarble.cli import summaries, terminal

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
    limit = matches.gallery.naming_distance
    terminal.say(f"No face beyond {limit:.2f} is named. A match is no proof of identity.")
