"""`device`: fit, diff, probe, fingerprint, attribute, train and read."""

import re
import runpy
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import ungarble
from ungarble.cli.jobs import Answer, ReportingJob, WritingJob, runs
from ungarble.cli.options import Source

if TYPE_CHECKING:
    from ungarble.devices import Device

app = typer.Typer(
    name="device",
    help="Recover and compare preprocessing or devices, and trace images to them.",
    no_args_is_help=True,
)

Out = Annotated[Path, Option("--out", "-o", help="The file or folder to write.")]
Devices = Annotated[Path, Option("--devices", metavar="DIR", help="A folder of saved devices.")]


@app.command()
@runs("Fitting")
def fit(
    before: Annotated[Path, Argument(help="What went in; or the pairs, with --side-by-side.")],
    out: Out,
    after: Annotated[
        Path | None, Argument(help="What came out; or FILE.py:FUNCTION, which makes that.")
    ] = None,
    side_by_side: Annotated[
        bool, Option("--side-by-side", help="Each image is a pair, and each subfolder a device.")
    ] = False,
    script: Annotated[Path | None, Option(metavar="FILE.py", help="Write it as Python.")] = None,
    *,
    job: ReportingJob,
) -> Answer:
    """Find what a device or pipeline did to some images. Exits with 1 if no model fits."""
    from ungarble.cli import summaries, terminal
    from ungarble.datasets import claim, local_paths
    from ungarble.datasets.output import check_apart
    from ungarble.devices.attribution import marked_shape

    if side_by_side == (after is not None):
        raise ungarble.InputError("give either BEFORE and AFTER, or PAIRS with --side-by-side")
    inputs = [before, *([_file_of(after)] if after else [])]
    if script and side_by_side:
        raise ungarble.InputError("--script is for one device: --json gives that of each")
    if script:
        check_apart(script, [out, *([job.report] if job.report else [])], "another output,")
    code = script and claim(script, local_paths(*inputs), overwrite=job.overwrite)
    check_apart(out, inputs[1:], "the input")
    job.claim_report(*inputs, out=out)
    if after is not None:
        devices = [ungarble.devices.fit(before, _or_function(after), out=out, **job.writing)]
    else:
        devices = ungarble.devices.fit_side_by_side(before, out=out, **job.writing)
    if code and devices[0].script:
        with code.staged() as file:
            file.write_text(devices[0].script, encoding="utf-8")

    def show() -> None:
        summaries.show_devices(devices, script)
        if any(map(marked_shape, devices)):
            terminal.say_next("To trace images", "device", "attribute", "IMAGES", "--devices", out)
        elif after and devices[0].pipeline:
            terminal.say_next("To compare it with another", "device", "diff", out, "OTHER.npz")

    return Answer(devices, show, partial(_listed, devices), not all(each.fits for each in devices))


def _listed(devices: "list[Device]") -> dict[str, Any]:
    return {"devices": [device.as_json() for device in devices]}


@app.command()
@runs("Comparing")
def diff(
    first: Annotated[Path, Argument(help="A saved device, or FILE.py:FUNCTION.")],
    second: Annotated[Path, Argument(help="Another.")],
    images: Annotated[
        Path | None, Option(help="Measure on these, not on sample photographs.")
    ] = None,
    *,
    job: ReportingJob,
) -> Answer:
    """Say in which stages two pipelines differ, and by how much. Exits with 1 if they do."""
    from ungarble.cli.summaries import show_difference

    job.claim_report(_file_of(first), _file_of(second), images)
    sides = _or_function(first), _or_function(second)
    result = ungarble.devices.diff(*sides, images, progress=job.line.progress)
    return Answer(result, partial(show_difference, result), negative=not result.same)


def _file_of(path: Path) -> Path:
    """The path without the name of a function that may follow it."""
    return Path(re.sub(r"(?<=\.py):\w+$", "", str(path)))


def _or_function(path: Path) -> Any:
    """The function that FILE.py:FUNCTION names, by default `pipeline`. Any other path as it is."""
    if (file := _file_of(path)).suffix != ".py" or file.is_dir():
        return path
    name = str(path)[len(str(file)) + 1 :] or "pipeline"
    if not file.is_file():
        raise ungarble.InputError(f"{file} does not exist")
    sys.path.insert(0, str(file.parent))  # so that it finds the modules beside it
    try:
        with redirect_stdout(sys.stderr):
            function = runpy.run_path(str(file)).get(name)
    except (Exception, SystemExit) as error:  # the user's code may raise anything
        raise ungarble.InputError(f"{file} cannot be run: {error!r}") from error
    if not callable(function):
        raise ungarble.InputError(f"{file} defines no function called {name}")

    def quietly(x: Any) -> Any:
        with redirect_stdout(sys.stderr):  # what it prints must not spoil the JSON
            return function(x)

    quietly.__name__ = str(path)
    return quietly


@app.command()
@runs("Making probes")
def probe(
    shape: Annotated[str, Argument(metavar="HxW[xC]", help="The size that the pipeline takes.")],
    out: Out,
    job: WritingJob,
) -> Answer:
    """Make test images to send through a pipeline, so that fit can identify it exactly."""
    from ungarble.cli import terminal

    images = ungarble.devices.probe(shape, out=out, overwrite=job.overwrite)
    count = len(images)

    def show() -> None:
        terminal.say(
            f"Send the {count} images in {out} through the pipeline, and keep their names."
        )
        terminal.say_next("Then", "device", "fit", out, "RESULTS", "-o", "pipeline.npz")

    return Answer(images, show, lambda: {"out": str(out), "images": count})


@app.command()
@runs("Learning fingerprints")
def fingerprint(
    photos: Annotated[Path, Argument(help="A folder with a subfolder for each camera.")],
    out: Out,
    job: ReportingJob,
) -> Answer:
    """Learn the sensor noise of cameras from their photographs."""
    from ungarble.cli import terminal

    job.claim_report(photos, out=out)
    devices = ungarble.devices.fingerprint(photos, out=out, **job.writing)

    def show() -> None:
        rows = [(device.name, device.summary, ", ".join(device.left_out)) for device in devices]
        terminal.table(("camera", "fingerprint", "unreadable"), rows)
        terminal.say_next("To trace images", "device", "attribute", "IMAGES", "--devices", out)

    return Answer(devices, show, partial(_listed, devices))


@app.command()
@runs("Attributing")
def attribute(
    source: Source,
    devices: Devices,
    false_alarm: Annotated[
        float, Option(help="The chance of naming a device for a stranger.")
    ] = 1e-3,
    *,
    job: ReportingJob,
) -> Answer:
    """Say which device made each image, or that none of them did."""
    from ungarble.cli import summaries, terminal

    job.claim_report(source, devices)
    result = ungarble.devices.attribute(
        source, devices, false_alarm=false_alarm, progress=job.line.progress
    )

    def show() -> None:
        rows = [
            (o.name, o.device or "none of these", f"{max(o.scores.values()):.1f}")
            for o in result.images
        ]
        terminal.table(("image", "device", "score"), rows)
        summaries.show_skipped(result.skipped)
        terminal.say(
            f"A score over {result.threshold:.1f} names a device (false alarms: {false_alarm:g})."
        )

    return Answer(result, show)


@app.command()
@runs("Training")
def train(
    glyphs: Annotated[Path, Argument(help="Clean glyphs, in a subfolder for each device.")],
    devices: Devices,
    out: Out,
    epochs: Annotated[int, Option(min=1, help="Passes over the glyphs.")] = 8,
    *,
    job: ReportingJob,
) -> Answer:
    """Train a network on clean glyphs pushed through the devices. Needs the cnn extra."""
    from ungarble.cli import terminal

    job.claim_report(glyphs, devices, out=out)
    classifier = ungarble.devices.train(glyphs, devices, epochs=epochs, out=out, **job.writing)

    def show() -> None:
        terminal.say(f"{classifier.accuracy:.1%} of the held-out glyphs are named rightly.")
        terminal.say_next(
            "To read", "device", "read", "STRIPS", "--devices", devices, "--classifier", out
        )

    return Answer(classifier, show)


@app.command()
@runs("Reading")
def read(
    source: Source,
    devices: Devices,
    classifier: Annotated[Path | None, Option(metavar="MODEL", help="What train wrote.")] = None,
    *,
    job: ReportingJob,
) -> Answer:
    """Cut strips into tiles, and name the key that typed each."""
    from ungarble.cli import summaries, terminal

    job.claim_report(source, devices, classifier)
    result = ungarble.devices.read(source, devices, classifier=classifier)

    def show() -> None:
        rows = [(each.name, each.text, each.majority or "a tie") for each in result.images]
        terminal.table(("image", "text", "majority"), rows)
        summaries.show_skipped(result.skipped)

    return Answer(result, show)
