"""The page for heel tracks."""

from collections.abc import Sequence

import numpy as np

from ungarble._core import counted
from ungarble.motion import Gait, compare
from ungarble.report.page import (
    COLOURS,
    GREY,
    Block,
    Page,
    Plot,
    Section,
    Table,
    Text,
    add_legend,
    new_plot,
    page_of,
)
from ungarble.report.samples import spread

HEADER = ("Track", "Stride", "Stride time", "Steps a minute", "Speed", "Its gait")
MOST_TRACKS = 20  # that are plotted
MOST_POINTS = 1500  # of a curve
SPELLS = 5  # of a track, that are named


@page_of.register
def _gait_page(gait: Gait) -> Page:
    return gaits_page([gait])


def gaits_page(gaits: Sequence[Gait]) -> Page:
    lead: list[Block] = [Table(HEADER, [*map(_row, gaits)])]
    if len(gaits) == 2:
        apart = f"{1000 * compare(*gaits)['shape_rms']:.0f} mm"
        lead.append(
            Text(f"Their strides differ in shape by {apart}. This does not say who walked.")
        )
    if len(gaits) > MOST_TRACKS:
        lead.append(Text(f"Only {MOST_TRACKS} are plotted, first those that leave their gait."))
    plotted = sorted(gaits, key=lambda gait: not gait.departures)[:MOST_TRACKS]
    sections = [Section(gait.name, _gait_plots(gait)) for gait in plotted]
    source = ", ".join(gait.name for gait in gaits[:MOST_TRACKS]) + ", …" * (
        len(gaits) > MOST_TRACKS
    )
    return Page("gait", _headline(gaits), lead, {}, sections, source)


def _headline(gaits: Sequence[Gait]) -> str:
    """Such as: Strides of 1.31 to 1.40 m in 1.10 s; left.csv leaves its own gait."""

    def extent(values: list[float]) -> str:
        return " to ".join(dict.fromkeys(f"{value:.2f}" for value in (min(values), max(values))))

    lengths, times = [g.stride_length for g in gaits], [g.stride_time for g in gaits]
    strides = f"Strides of {extent(lengths)} m in {extent(times)} s"
    astray = [gait.name for gait in gaits if gait.departures]
    if len(astray) > 1:
        return f"{strides}; {counted(len(astray), 'track')} leave their own gait"
    return f"{strides}; {astray[0]} leaves its own gait" if astray else strides


def _row(gait: Gait) -> tuple[str, ...]:
    spells = [f"from {start:.2f} s to {stop:.2f} s" for start, stop in gait.departures]
    more = f", and {len(spells) - SPELLS} more times" * (len(spells) > SPELLS)
    keeps = f"leaves it {', '.join(spells[:SPELLS])}{more}" if spells else "keeps to it"
    stride = f"{gait.stride_length:.2f} m", f"{gait.stride_time:.2f} s"
    return gait.name, *stride, f"{gait.cadence:.0f}", f"{gait.speed:.2f} m/s", keeps


def _gait_plots(gait: Gait) -> list[Block]:
    (path, by_place), (trace, by_time) = (
        new_plot("forward, m", "height, m"),
        new_plot("time, s", "height, m"),
    )
    shown = spread(np.arange(len(gait.time)), MOST_POINTS)
    first = spread(
        np.flatnonzero(gait.time < gait.time[0] + 2.2 * gait.stride_time), MOST_POINTS // 4
    )
    for (name, places), colour in zip(
        gait.curves.items(), (GREY, COLOURS[1], COLOURS[0]), strict=True
    ):
        style = {"color": colour, "linewidth": 3.5 if colour == GREY else 1.2, "label": name}
        by_place.plot(*places[first].T, **style)  # type: ignore[arg-type]
        by_time.plot(gait.time[shown], places[shown, 1], **style)  # type: ignore[arg-type]
    shaded = [spell for spell in gait.departures if gait.time[0] <= spell[0] <= gait.time[-1]]
    for number, (start, stop) in enumerate(shaded):
        label = None if number else "out of its gait"
        by_time.axvspan(start, stop, color=COLOURS[7], alpha=0.25, linewidth=0, label=label)
    add_legend(path)
    add_legend(trace)
    rolled, waved = 1000 * gait.trochoid_rms, 1000 * gait.rms
    errors = (
        "Up to two strides, seen from the side. Look at how closely each fit follows the track: "
        f"one cycloid misses by {rolled:.0f} mm, and six harmonics by {waved:.1f} mm."
    )
    astray = "Look for strides where the track parts from the harmonics."
    keeps = "leaves its own gait where shaded" if shaded else "keeps to its gait"
    return [
        Text(f"{gait.basis} {gait.cadence:.0f} steps a minute, at {gait.speed:.2f} m/s."),
        Plot("The heel's path", errors, path),
        Plot("Its height over time", f"{astray} In this bout, its longest, it {keeps}.", trace),
    ]
