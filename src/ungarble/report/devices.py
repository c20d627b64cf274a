"""The pages for fitted devices, their differences, attributions and readings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ungarble.devices import Attribution, Device, Difference, Readings
from ungarble.devices.comparison import LEVELS
from ungarble.devices.pairs import Pairs
from ungarble.report.page import (
    COLOURS,
    GREY,
    INK,
    Block,
    Code,
    Page,
    Picture,
    Pictures,
    Plot,
    Section,
    Table,
    Text,
    add_legend,
    new_plot,
    page_of,
)
from ungarble.report.pictures import address, marked, signed
from ungarble.report.scan import skipped_blocks
from ungarble.transforms import Pipeline, Sensitivity, chain, steps_of
from ungarble.transforms.resampling import Rotation

MOST_CARDS = 24
MOST_STRIPS = 60
MOST_RIVALS = 6
MOST_SCRIPT = 600_000  # characters, for all the scripts of a page


@page_of.register
def _device_page(device: Device) -> Page:
    return devices_page([device])


def devices_page(devices: Sequence[Device]) -> Page:
    cards = [
        Section(
            d.name, list(_card(d, MOST_SCRIPT // len(devices))), "" if d.fits else "no model fits"
        )
        for d in devices[:MOST_CARDS]
    ]
    if len(devices) == 1:
        return Page("device", _headline(devices[0]), sections=cards)
    rows = [
        (
            d.name,
            f"{d.angle:g}°",
            d.kernel or "none",
            f"{d.residual_mse:.3g}" if d.fits else "no model fits",
        )
        for d in devices
        if d.residual_mse is not None
    ]
    lead: list[Block] = [Table(("Device", "Angle", "Kernel", "Mean squared error"), rows)] * bool(
        rows
    )
    lead += [Text(f"Only the first {MOST_CARDS} have a card.")] * (len(devices) > MOST_CARDS)
    fitted = sum(device.fits for device in devices)
    return Page("device", f"{fitted} of {len(devices)} devices are modelled", lead, sections=cards)


def _headline(device: Device) -> str:
    if not device.fits:
        return "No model fits"
    if pipeline := device.pipeline:
        roles = dict.fromkeys(stage.role for stage in pipeline.stages if stage.role != "type")
        return f"The pipeline: {', '.join(roles) or 'nothing is changed'}"
    return (
        "The camera is fingerprinted" if device.residual_mse is None else "The device is modelled"
    )


def _sentence(words: str) -> Text:
    return Text(f"{words[0].upper()}{words[1:]}.")


def _card(device: Device, script_room: int) -> Iterator[Block]:
    if device.fits and isinstance(device.transform, Pipeline) and device.transform.stages:
        stages = device.transform.stages
        yield Table(("Stage", "Library"), [(s.describe(), s.method or "NumPy") for s in stages])
        yield from map(_sentence, device.doubts)
    else:
        yield _sentence(device.summary)
    if device.left_out:
        more = f", and {len(device.left_out) - 20} more" * (len(device.left_out) > 20)
        yield Text(f"Left out: {', '.join(device.left_out[:20])}{more}.")
    yield Pictures("", list(_pictures(device)), "large")
    if device.script and len(device.script) < script_room:
        yield Code("The same as a script", device.script)
    elif device.script:
        yield Text("Its script is too long for this page: --script FILE.py writes it.")
    if device.rivals:
        yield _rivals_plot(device)
    if device.pairs and any(isinstance(step, Rotation) for step in steps_of(device.transform)):
        yield _angle_plot(device, device.pairs)


def _pictures(device: Device) -> Iterator[Picture]:
    if pairs := device.pairs:
        before, after = pairs.before[0], pairs.after[0]
        yield Picture(f"before: {pairs.names[0]}", [address(before)])
        yield Picture("after", [address(after)])
        if device.fits or device.explained:
            made = device.transform.apply(before[None])[0]
            yield Picture(
                "the model's after" if device.fits else "the nearest model's", [address(made)]
            )
            if not device.fits and made.shape == after.shape:
                left = signed((after.astype(float) - made).mean(axis=2))
                yield Picture(
                    "unexplained: red is lighter than the model, blue darker", [address(left)]
                )
    if pattern := device.pattern:
        colours = signed(np.where(pattern.unknown, 0, pattern.offsets).mean(axis=2))
        yield Picture("pattern: red adds, blue takes away", [address(colours)])
        if pattern.unknown[pattern.zone].any():
            unknown = np.zeros_like(pattern.unknown)
            unknown[pattern.zone] = pattern.unknown[pattern.zone]
            yield Picture("in pink, what no pair reveals", [address(marked(colours, unknown))])
    if isinstance(device.transform, Sensitivity):
        noise = signed(device.transform.gains[:96, :96])
        yield Picture("a corner of the sensor's noise", [address(noise)])


def _rivals_plot(device: Device) -> Plot:
    names = list(device.rivals)[:MOST_RIVALS]
    errors = np.array([device.rivals[name] for name in names])
    figure, axes = new_plot("mean squared error", size=(4.6, 1.3 + 0.5 * len(names)))
    places, best = np.arange(len(names)), errors == errors.min()
    for chosen, colour, label in ((best, COLOURS[0], "fits best"), (~best, GREY, "rivals")):
        axes.barh(places[chosen], errors[chosen], 0.25, color=colour)
        axes.scatter(errors[chosen], places[chosen], color=colour, label=label, clip_on=False)
    for place, name in enumerate(names):
        axes.text(0, place - 0.25, f" {name}", color=INK)
    axes.set(xlim=(0, errors.max() * 1.05 or 1), ylim=(len(names) - 0.5, -0.9), yticks=[])
    axes.locator_params(axis="x", nbins=3)
    add_legend(figure)
    caption = (
        f"The nearest {len(names)} of {len(device.rivals)}. The right one leaves only rounding."
    )
    return Plot("The residual of each kernel", caption, figure)


def _angle_plot(device: Device, pairs: Pairs) -> Plot:
    def error(offset: float) -> float:
        steps = [
            replace(s, angle=s.angle + offset) if isinstance(s, Rotation) else s
            for s in steps_of(device.transform)
        ]
        return float(np.mean((chain(*steps).apply(before) * 1.0 - after) ** 2))

    before, after = np.stack(pairs.before[:4]), np.stack(pairs.after[:4])
    figure, axes = new_plot("degrees anticlockwise", "root mean square error")
    offsets = np.linspace(-3, 3, 25)
    axes.plot(device.angle + offsets, np.sqrt([error(each) for each in offsets]), label="error")
    axes.axvline(device.angle, color=INK, linestyle="--", linewidth=1, label="the angle found")
    add_legend(figure)
    return Plot("The angle", f"Look for one sharp dip: it is at {device.angle:g}°.", figure)


@page_of.register
def _difference_page(result: Difference) -> Page:
    before, one, other = result.results
    pictures = [Picture("before", [address(before)])]
    pictures += [
        Picture(name, [address(x)]) for name, x in zip(result.names, (one, other), strict=True)
    ]
    if one.shape == other.shape and not result.same:
        apart = signed((other.astype(float) - one).mean(axis=2))
        pictures.append(
            Picture(f"red where {result.names[1]} is higher, blue where lower", [address(apart)])
        )
    lead: list[Block] = [Text(f"{result.summary}.")]
    if result.changes:
        lead.append(
            Table(("Stage", *result.names, "Levels"), [each.row for each in result.changes])
        )
        lead.append(Text(LEVELS))
    stages = ", ".join(dict.fromkeys(change.stage for change in result.changes))
    headline = "The pipelines agree" if result.same else f"The pipelines differ in {stages}"
    return Page(
        "device diff",
        headline,
        lead,
        sections=[Section("One image through both", [Pictures("", pictures, "large")])],
    )


@page_of.register
def _attribution_page(result: Attribution) -> Page:
    best = np.array([max(trace.scores.values()) for trace in result.images])
    named = np.array([trace.device is not None for trace in result.images])
    figure, axes = new_plot("best score", "images")
    axes.hist(
        [best[~named], best[named]],
        40,
        stacked=True,
        color=[GREY, COLOURS[0]],
        label=["none of these", "traced"],
    )
    axes.axvline(result.threshold, color=INK, linestyle="--", linewidth=1, label="threshold")
    add_legend(figure)
    chance = f"with a chance of at most {result.false_alarm:g}"
    caption = f"An image from elsewhere passes {result.threshold:.1f} {chance}."
    rows = [
        (o.name, o.device or "none of these", f"{s:.1f}")
        for o, s in zip(result.images, best, strict=True)
    ]
    sections = [
        Section("Scores", [Plot("Scores and threshold", caption, figure)]),
        Section(
            "Images", [Table(("Image", "Device", "Score"), rows), *skipped_blocks(result.skipped)]
        ),
    ]
    return Page(
        "device attribute",
        f"{named.sum():,} of {len(named):,} images come from these devices",
        sections=sections,
    )


@page_of.register
def _readings_page(result: Readings) -> Page:
    strips = [
        Picture(f"{each.name}: {each.text} ({each.majority or 'a tie'})", [address(strip, 800)])
        for each, strip in zip(result.images[:MOST_STRIPS], result.strips, strict=False)
    ]
    rows = [(each.name, each.text, each.majority or "a tie") for each in result.images]
    table = Table(("Image", "Text", "Majority"), rows, folded="All readings")
    unread = sum(key is None for each in result.images for key in each.keys)
    blocks = [Pictures("", strips, "wide", total=len(rows)), table, *skipped_blocks(result.skipped)]
    figures = {"characters": sum(len(each.keys) for each in result.images), "unread": unread}
    return Page(
        "device read",
        f"{len(rows):,} strips are read",
        figures=figures,
        sections=[Section("Strips", blocks)],
    )
