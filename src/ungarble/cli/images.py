"""`scan`, `repair` and `apply`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import ungarble
from ungarble.cli.common import Json, Overwrite, Report, Source, print_json, reported

app = typer.Typer()

ABOUT_ANNOTATIONS = (
    "Add --annotations move if they were drawn on the images as they are, or --annotations stay "
    "if on the right pictures."
)
ANNOTATIONS_HELP = "Whether masks and labels move with their images, where nothing shows it."

Out = Annotated[Path, Option("--out", "-o", help="The copy to write, of the source's kind.")]
Reference = Annotated[str | None, Option(metavar="CLEAN", help="Clean images to compare with.")]
Shape = Annotated[str | None, Option(metavar="HxW[xC]", help="Of flat rows or a raw buffer.")]
Axes = Annotated[str | None, Option(metavar="nhwc|btchw|hwc|...", help="An array's axes.")]
Raw = Annotated[bool, Option("--raw", help="Take each file for a bare buffer of samples.")]
Dtype = Annotated[str | None, Option(metavar="T", help="A raw buffer's type, such as '>u2'.")]
PixelFormat = Annotated[str | None, Option(metavar="NAME", help="A raw buffer's, such as nv12.")]
Method = Annotated[Literal["growth", "spectral"], Option(help="How to recover a permutation.")]
Annotations = Annotated[Literal["move", "stay"] | None, Option(help=ANNOTATIONS_HELP)]
Vision = Annotated[
    bool | None,
    Option(
        "--vision/--no-vision",
        help="Look for turns and false colours with a pretrained backbone. On if it is installed.",
    ),
]
Backbone = Annotated[Path | None, Option(metavar="DIR", help="Load it from here, not the hub.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Scan on this Dask cluster.")]


@app.command()
def scan(
    source: Source,
    out: Annotated[Path | None, Option("--out", "-o", help="A folder for the findings.")] = None,
    reference: Reference = None,
    shape: Shape = None,
    axes: Axes = None,
    raw: Raw = False,
    dtype: Dtype = None,
    pixel_format: PixelFormat = None,
    method: Method = "growth",
    vision: Vision = None,
    backbone: Backbone = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Find damaged images and their causes. Exits with 1 if there are any, or unreadable ones."""
    from ungarble.cli import summaries, terminal

    with terminal.progress_bar() as progress:
        findings = ungarble.scan(
            source,
            reference=reference,
            shape=shape,
            axes=axes,
            raw=raw,
            dtype=dtype,
            pixel_format=pixel_format,
            method=method,
            vision=_vision(vision, backbone),
            scheduler=scheduler,
            out=out,
            overwrite=overwrite,
            progress=progress,
        )
    if json:
        print_json(findings.as_json())
    else:
        summaries.show_findings(findings)
        if out:
            terminal.say(f"The report is {out / 'report.html'}.")
        command = findings.repair_command()
        if any(group.transform and not group.caveat for group in findings.groups):
            terminal.say_next("To repair", *command)
        if suspected := [group.name for group in findings.groups if group.caveat]:
            accepted = (word for name in suspected for word in ("--accept", name))
            terminal.say_next("To apply the suspected repairs too", *command, *accepted)
            if any(group.annotations == "ask" for group in findings.groups):
                terminal.say(ABOUT_ANNOTATIONS)
    raise typer.Exit(not findings.passed)


@app.command()
def repair(
    source: Source,
    out: Out,
    findings: Annotated[Path | None, Option(metavar="DIR", help="What scan -o saved.")] = None,
    only: Annotated[list[str] | None, Option(metavar="GROUP", help="Repair just this.")] = None,
    skip: Annotated[list[str] | None, Option(metavar="GROUP", help="Leave this be.")] = None,
    accept: Annotated[
        list[str] | None, Option(metavar="GROUP", help="Apply this suspected repair too.")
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
    reference: Reference = None,
    shape: Shape = None,
    axes: Axes = None,
    raw: Raw = False,
    dtype: Dtype = None,
    pixel_format: PixelFormat = None,
    method: Method = "growth",
    vision: Vision = None,
    backbone: Backbone = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    report: Report = None,
    json: Json = False,
) -> None:
    """Write a copy with the damage undone. Scans first, unless given findings."""
    from ungarble.cli import summaries, terminal

    truths = _pairs("--known", known)
    saved = findings.parent if findings and findings.name == "findings.json" else findings
    with (
        reported(report, overwrite, source, saved, reference, *truths.values(), out=out) as results,
        terminal.progress_bar() as progress,
    ):
        result = ungarble.repair(
            source,
            findings,
            out=out,
            only=only or (),
            skip=skip or (),
            accept=accept or (),
            annotations=_told(annotations or []),
            orient=_pairs("--orient", orient),
            known=truths,
            reference=reference,
            shape=shape,
            axes=axes,
            raw=raw,
            dtype=dtype,
            pixel_format=pixel_format,
            method=method,
            vision=_vision(vision, backbone),
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
        )
        results.append(result)
    if json:
        print_json(result.as_json())
    else:
        summaries.show_repair(result)
    raise typer.Exit(bool(result.missing))


@app.command()
def apply(
    model: Annotated[str, Argument(help="A saved transform, or a fault by name, such as bgr.")],
    source: Source,
    out: Out,
    undo: Annotated[bool, Option("--undo", help="Repair the fault instead of doing it.")] = False,
    annotations: Annotations = None,
    shape: Shape = None,
    axes: Axes = None,
    overwrite: Overwrite = False,
    report: Report = None,
    json: Json = False,
) -> None:
    """Run one transform over every image."""
    from ungarble.cli import summaries, terminal

    with (
        reported(report, overwrite, source, model, out=out) as results,
        terminal.progress_bar() as progress,
    ):
        result = ungarble.apply(
            model,
            source,
            undo=undo,
            annotations=annotations,
            out=out,
            shape=shape,
            axes=axes,
            overwrite=overwrite,
            progress=progress,
        )
        results.append(result)
    if json:
        print_json(result.as_json())
    else:
        missing = {each.name for each in result.missing}
        summaries.show_skipped([each for each in result.skipped if each.name not in missing])
        lossy = f" A lossy format altered {result.inexact:,} of them." * bool(result.inexact)
        terminal.say(f"Wrote {result.changed:,} images to {result.out}.{lossy}")
        summaries.show_missing(result.missing)
    raise typer.Exit(bool(result.missing))


def _vision(wanted: bool | None, backbone: Path | None) -> bool | Path | None:
    return wanted if wanted is False else backbone or wanted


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
