"""`device`: fit, probe, fingerprint, attribute, train and read."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import ungarble
from ungarble.cli.common import Json, Overwrite, Report, Source, print_json, reported

app = typer.Typer(help="Reverse-engineer devices, and trace images to them.", no_args_is_help=True)

Out = Annotated[Path, Option("--out", "-o", help="The file or folder to write.")]
Devices = Annotated[Path, Option("--devices", metavar="DIR", help="A folder of saved devices.")]


@app.command()
def fit(
    before: Annotated[Path, Argument(help="What went in; or the pairs, with --side-by-side.")],
    out: Out,
    after: Annotated[Path | None, Argument(help="What came out.")] = None,
    side_by_side: Annotated[
        bool, Option("--side-by-side", help="Each image is a pair, and each subfolder a device.")
    ] = False,
    overwrite: Overwrite = False,
    report: Report = None,
    json: Json = False,
) -> None:
    """Find what a device or pipeline does, from before and after images."""
    from ungarble.cli import summaries, terminal

    with (
        reported(report, overwrite, before, after, out=out) as results,
        terminal.progress_bar() as progress,
    ):
        if side_by_side == (after is not None):
            raise ungarble.InputError("give either BEFORE and AFTER, or PAIRS with --side-by-side")
        if after is not None:
            devices = [ungarble.devices.fit(before, after, out=out, overwrite=overwrite)]
        else:
            devices = ungarble.devices.fit_side_by_side(
                before, out=out, overwrite=overwrite, progress=progress
            )
        results.append(devices)
    if json:
        print_json({"devices": [device.as_json() for device in devices]})
        return
    summaries.show_devices(devices)
    terminal.say_next("To trace images", "device", "attribute", "IMAGES", "--devices", out)


@app.command()
def probe(
    shape: Annotated[str, Argument(metavar="HxW[xC]", help="The size that the pipeline takes.")],
    out: Out,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Make test images to send through a pipeline, so that fit can identify it exactly."""
    from ungarble.cli import terminal

    count = len(ungarble.devices.probe(shape, out=out, overwrite=overwrite))
    if json:
        print_json({"out": str(out), "images": count})
        return
    terminal.say(f"Send the {count} images in {out} through the pipeline, and keep their names.")
    terminal.say_next("Then", "device", "fit", out, "RESULTS", "-o", "pipeline.npz")


@app.command()
def fingerprint(
    photos: Annotated[Path, Argument(help="A folder with a subfolder for each camera.")],
    out: Out,
    overwrite: Overwrite = False,
    report: Report = None,
    json: Json = False,
) -> None:
    """Learn the sensor noise of cameras from their photographs."""
    from ungarble.cli import terminal

    with (
        reported(report, overwrite, photos, out=out) as results,
        terminal.progress_bar() as progress,
    ):
        devices = ungarble.devices.fingerprint(
            photos, out=out, overwrite=overwrite, progress=progress
        )
        results.append(devices)
    if json:
        print_json({"devices": [device.as_json() for device in devices]})
        return
    rows = [(device.name, device.summary, ", ".join(device.left_out)) for device in devices]
    terminal.table(("camera", "fingerprint", "unreadable"), rows)
    terminal.say_next("To trace images", "device", "attribute", "IMAGES", "--devices", out)


@app.command()
def attribute(
    source: Source,
    devices: Devices,
    false_alarm: Annotated[
        float, Option(help="The chance of naming a device for a stranger.")
    ] = 1e-3,
    report: Report = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Say which device made each image, or that none of them did."""
    from ungarble.cli import summaries, terminal

    with (
        reported(report, overwrite, source, devices) as results,
        terminal.progress_bar() as progress,
    ):
        result = ungarble.devices.attribute(
            source, devices, false_alarm=false_alarm, progress=progress
        )
        results.append(result)
    if json:
        print_json(result.as_json())
        return
    rows = [
        (o.name, o.device or "none of these", f"{max(o.scores.values()):.1f}")
        for o in result.images
    ]
    terminal.table(("image", "device", "score"), rows)
    summaries.show_skipped(result.skipped)
    terminal.say(
        f"A score over {result.threshold:.1f} names a device (false alarms: {false_alarm:g})."
    )


@app.command()
def train(
    glyphs: Annotated[Path, Argument(help="Clean glyphs, in a subfolder for each device.")],
    devices: Devices,
    out: Out,
    epochs: Annotated[int, Option(min=1, help="Passes over the glyphs.")] = 8,
    overwrite: Overwrite = False,
    report: Report = None,
    json: Json = False,
) -> None:
    """Train a network on clean glyphs pushed through the devices. Needs the cnn extra."""
    from ungarble.cli import terminal

    with (
        reported(report, overwrite, glyphs, devices, out=out) as results,
        terminal.progress_bar() as progress,
    ):
        classifier = ungarble.devices.train(
            glyphs, devices, epochs=epochs, out=out, overwrite=overwrite, progress=progress
        )
        results.append(classifier)
    if json:
        print_json(classifier.as_json())
        return
    terminal.say(f"{classifier.accuracy:.1%} of the held-out glyphs are named rightly.")
    terminal.say_next(
        "To read", "device", "read", "STRIPS", "--devices", devices, "--classifier", out
    )


@app.command()
def read(
    source: Source,
    devices: Devices,
    classifier: Annotated[Path | None, Option(metavar="MODEL", help="What train wrote.")] = None,
    report: Report = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Cut strips into tiles, and name the key that typed each."""
    from ungarble.cli import summaries, terminal

    with reported(report, overwrite, source, devices, classifier) as results:
        result = ungarble.devices.read(source, devices, classifier=classifier)
        results.append(result)
    if json:
        print_json(result.as_json())
        return
    rows = [(each.name, each.text, each.majority or "a tie") for each in result.images]
    terminal.table(("image", "text", "majority"), rows)
    summaries.show_skipped(result.skipped)
