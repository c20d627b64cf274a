"""The pages for fitted devices, attributions and readings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ungarble.devices import Attribution, Device, Readings
from ungarble.devices.pairs import Pairs
from ungarble.report.page import (
    COLOURS,
    GREY,
    INK,
    Block,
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
from ungarble.transforms import Sensitivity, chain, steps_of
from ungarble.transforms.resampling import Rotation

MOST_CARDS = 24
MOST_STRIPS = 60


@page_of.register
def _device_page(device: Device) -> Page:
    return devices_page([device])


def devices_page(devices: Sequence[Device]) -> Page:
    rows = [
        (d.name, f"{d.angle:g}°", d.kernel or "none", f"{d.residual_mse:.4f}")
        for d in devices
        if d.residual_mse is not None
    ]
    fitted = sum(device.fits for device in devices)
    headline = (
        f"{fitted} of {len(devices)} devices are modelled"
        if len(devices) > 1
        else "The device is modelled"
        if fitted
        else "No model fits"
    )
    cards = [
        Section(d.name, list(_card(d)), "" if d.fits else "no model fits")
        for d in devices[:MOST_CARDS]
    ]
    return Page(
        "device",
        headline,
        [Table(("Device", "Angle", "Kernel", "Residual"), rows)] * bool(rows),
        {},
        cards,
    )


def _card(device: Device) -> Iterator[Block]:
    yield Text(f"{device.summary[0].upper()}{device.summary[1:]}.")
    if device.left_out:
        yield Text(f"Left out: {', '.join(device.left_out[:20])}.")
    items = []
    if pairs := device.pairs:
        before = pairs.before[:1]
        items = [
            Picture("before", [address(before[0])]),
            Picture("after", [address(pairs.after[0])]),
        ]
        items.append(Picture("the model's after", [address(device.transform.apply(before)[0])]))
    if pattern := device.pattern:
        colours = signed(pattern.offsets.mean(axis=2))
        items.append(Picture("pattern: red adds, blue takes away", [address(colours)]))
        items.append(
            Picture("in pink, what no pair reveals", [address(marked(colours, pattern.unknown))])
        )
    if isinstance(device.transform, Sensitivity):
        items.append(
            Picture(
                "a corner of the sensor's noise",
                [address(signed(device.transform.gains[:96, :96]))],
            )
        )
    yield Pictures("", items, "large")
    if device.rivals:
        yield _rivals_plot(device)
    if pairs and any(isinstance(step, Rotation) for step in steps_of(device.transform)):
        yield _angle_plot(device, pairs)


def _rivals_plot(device: Device) -> Plot:
    figure, axes = new_plot("mean squared error", size=(4.6, 0.6 + 0.17 * len(device.rivals)))
    names, errors = list(device.rivals), np.array(list(device.rivals.values()))
    chosen = [COLOURS[0] if error == errors.min() else GREY for error in errors]
    axes.barh(names, errors, color=chosen)
    axes.scatter(errors, names, color=chosen, s=14, clip_on=False)
    axes.set_xscale("symlog", linthresh=0.1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlim=(0, None), ylim=(len(names), -1))
    axes.tick_params(axis="y", labelsize=8, length=0)
    return Plot(
        "The residual of each kernel", "The right kernel leaves nothing but rounding.", figure
    )


def _angle_plot(device: Device, pairs: Pairs) -> Plot:
    def error(offset: float) -> float:
        steps = [
            replace(s, angle=s.angle + offset) if isinstance(s, Rotation) else s
            for s in steps_of(device.transform)
        ]
        return float(np.mean((chain(*steps).apply(pairs.before[:4]) * 1.0 - pairs.after[:4]) ** 2))

    figure, axes = new_plot("angle, degrees anticlockwise", "root mean square error")
    offsets = np.linspace(-3, 3, 25)
    axes.plot(device.angle + offsets, np.sqrt([error(each) for each in offsets]))
    return Plot("The angle", f"The error is least at {device.angle:g}°.", figure)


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
    blocks = [Pictures("", strips, "wide"), table, *skipped_blocks(result.skipped)]
    figures = {"characters": sum(len(each.keys) for each in result.images), "unread": unread}
    return Page(
        "device read",
        f"{len(rows):,} strips are read",
        figures=figures,
        sections=[Section("Strips", blocks)],
    )
