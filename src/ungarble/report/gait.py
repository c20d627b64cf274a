"""The page for heel tracks."""

from collections.abc import Sequence

import numpy as np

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

COLUMNS = 3  # of the table, which must fit a phone; the other figures stand with each track


@page_of.register
def _gait_page(gait: Gait) -> Page:
    return gaits_page([gait])


def gaits_page(gaits: Sequence[Gait]) -> Page:
    lead: list[Block] = [Table(Gait.TITLES[:COLUMNS], [gait.row[:COLUMNS] for gait in gaits])]
    if len(gaits) == 2:
        apart = f"{1000 * compare(*gaits)['shape_rms']:.0f} mm"
        lead.append(
            Text(f"Their strides differ in shape by {apart}. This does not say who walked.")
        )
    astray = [gait for gait in gaits if gait.departures]
    for gait in astray:
        spells = ", ".join(f"{start:.2f} s to {stop:.2f} s" for start, stop in gait.departures)
        lead.append(Text(f"{gait.name} leaves its own gait from {spells}."))
    headline = (
        f"{len(astray)} of {len(gaits)} tracks leave their own gait"
        if astray
        else "Every track keeps to its gait"
    )
    return Page(
        "gait", headline, lead, sections=[Section(g.name, _gait_plots(g)) for g in gaits[:20]]
    )


def _gait_plots(gait: Gait) -> list[Block]:
    (path, by_place), (trace, by_time) = (
        new_plot("forward, m", "height, m"),
        new_plot("time, s", "height, m"),
    )
    shown = np.s_[:: len(gait.time) // 1500 + 1]
    for (name, places), colour in zip(
        gait.curves.items(), (GREY, COLOURS[1], COLOURS[0]), strict=True
    ):
        style = {"color": colour, "linewidth": 3.5 if colour == GREY else 1.2, "label": name}
        by_place.plot(*places[gait.time < gait.time[0] + 2.2 * gait.stride_time].T, **style)  # type: ignore[arg-type]
        by_time.plot(gait.time[shown], places[shown, 1], **style)  # type: ignore[arg-type]
    shaded = [spell for spell in gait.departures if gait.time[0] <= spell[0] <= gait.time[-1]]
    for start, stop in shaded:
        by_time.axvspan(start, stop, color=COLOURS[7], alpha=0.25, linewidth=0)
    add_legend(path)
    add_legend(trace)
    rolled, waved = 1000 * gait.trochoid_rms, 1000 * gait.rms
    errors = f"One cycloid misses by {rolled:.0f} mm, and six harmonics by {waved:.1f} mm."
    keeps = "leaves its own gait where shaded" if shaded else "keeps to its gait"
    return [
        Text(f"{gait.basis} {gait.cadence:.0f} steps a minute, at {gait.speed:.2f} m/s."),
        Plot("The heel's path", errors, path),
        Plot("Its height over time", f"In its longest bout of walking, it {keeps}.", trace),
    ]
