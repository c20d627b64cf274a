"""`scan`, `repair` and `apply`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import ungarble
from ungarble.cli.jobs import Answer, ReportingJob, WritingJob, runs
from ungarble.cli.options import Axes, ScanOptions, Shape, Source
from ungarble.cli.quick import QuickCommand

app = typer.Typer()

ANNOTATIONS_HELP = "Whether masks and labels move with their images, where nothing shows it."

Out = Annotated[Path, Option("--out", "-o", help="The copy to write, of the source's kind.")]


@app.command(cls=QuickCommand)
@runs("Scanning")
def scan(
    source: Source,
    out: Annotated[Path | None, Option("--out", "-o", help="A folder for the findings.")] = None,
    *,
    options: ScanOptions,
    job: WritingJob,
) -> Answer:
    """Find damaged images and their causes. Exits with 1 if there are any, or unreadable ones."""
    findings = ungarble.scan(source, out=out, **options, **job.writing)

    def show() -> None:
        from ungarble.cli.summaries import show_scan

        show_scan(findings, out)

    return Answer(findings, show, negative=not findings.passed)


@app.command()
@runs("Repairing")
def repair(
    source: Source,
    out: Out,
    findings: Annotated[Path | None, Option(metavar="DIR", help="What scan -o saved.")] = None,
    only: Annotated[list[str] | None, Option(metavar="GROUP", help="Repair just this.")] = None,
    skip: Annotated[list[str] | None, Option(metavar="GROUP", help="Leave this be.")] = None,
    accept: Annotated[
        list[str] | None, Option(metavar="GROUP", help="Apply this suspected repair too.")
    ] = None,
    rival: Annotated[
        list[str] | None,
        Option(metavar="GROUP=N", help="Apply this rival in place of a group's repair."),
    ] = None,
    annotations: Annotated[
        list[str] | None, Option(metavar="[GROUP=]move|stay", help=ANNOTATIONS_HELP)
    ] = None,
    orient: Annotated[
        list[str] | None,
        Option(metavar="GROUP=mirror|as-is|...", help="Turn a group's repair, or keep it so."),
    ] = None,
    known: Annotated[
        list[str] | None,
        Option(metavar="NAME=FILE", help="One image's true form, to orient its group by."),
    ] = None,
    *,
    options: ScanOptions,
    job: ReportingJob,
) -> Answer:
    """Write a copy with the damage undone. Scans first, unless given findings."""
    truths = _pairs("--known", known)
    saved = findings.parent if findings and findings.name == "findings.json" else findings
    job.claim_report(
        source,
        saved,
        options["reference"],
        options["like"],
        options["palette"],
        *truths.values(),
        out=out,
    )
    result = ungarble.repair(
        source,
        findings,
        out=out,
        only=only or (),
        skip=skip or (),
        accept=accept or (),
        rival=_parse_rivals(rival),
        annotations=_told(annotations or []),
        orient=_pairs("--orient", orient),
        known=truths,
        **options,
        **job.writing,
    )

    def show() -> None:
        from ungarble.cli.summaries import show_repair

        show_repair(result)

    return Answer(result, show, negative=bool(result.missing))


@app.command()
@runs("Applying")
def apply(
    model: Annotated[str, Argument(help="A saved transform, its JSON, or a name such as bgr.")],
    source: Source,
    out: Out,
    undo: Annotated[bool, Option("--undo", help="Repair the fault instead of doing it.")] = False,
    annotations: Annotated[Literal["move", "stay"] | None, Option(help=ANNOTATIONS_HELP)] = None,
    shape: Shape = None,
    axes: Axes = None,
    *,
    job: ReportingJob,
) -> Answer:
    """Run one transform over every image."""
    job.claim_report(source, model, out=out)
    result = ungarble.apply(
        model,
        source,
        undo=undo,
        annotations=annotations,
        out=out,
        shape=shape,
        axes=axes,
        **job.writing,
    )

    def show() -> None:
        from ungarble.cli.summaries import show_applied

        show_applied(result)

    return Answer(result, show, negative=bool(result.missing))


def _parse_rivals(texts: list[str] | None) -> dict[str, int]:
    numbers = {}
    for text in texts or ():
        name, _, number = text.rpartition("=")
        if not name or not number.isdecimal():
            raise ungarble.InputError(f"--rival takes GROUP=NUMBER, such as roll-1=1, not {text!r}")
        numbers[name] = int(number)
    return numbers


def _told(annotations: list[str]) -> Any:
    """One word for all groups, or a word for each."""
    if len(annotations) == 1 and "=" not in annotations[0]:
        return annotations[0]
    return _pairs("--annotations", annotations)


def _pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    """A name may hold '=' itself, so the split is where a file follows, or else at the first."""
    pairs = {}
    for text in texts or ():
        cuts = [i for i, letter in enumerate(text) if letter == "="]
        if not cuts:
            raise ungarble.InputError(f"{option} takes NAME=VALUE, not {text!r}")
        cut = next((i for i in cuts if Path(text[i + 1 :]).is_file()), cuts[0])
        pairs[text[:cut]] = text[cut + 1 :]
    return pairs
